package app

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// relatedRows is how many records a related list shows.
const relatedRows = 10

// relatedList is the first records that point to one record through one field.
type relatedList struct {
	Title, Total string
	Grid         *grid
	AllURL       string
	Add          []button
}

func (v *pageRequest) relatedLists(parent *object, record *records.Record) (lists []relatedList, err error) {
	locked, err := v.data.Locked(record)
	if err != nil {
		return nil, err
	}
	for _, name := range v.possibleChildren(parent) {
		child := v.object(name)
		if !child.offers("list") {
			continue
		}
		var links []*metadata.Field
		for _, f := range child.Def.Fields.All() {
			if f.Target() == parent.Name && f.RelatedList != "false" && child.testable(f.Name) != nil {
				links = append(links, f)
			}
		}
		for _, link := range links {
			related, err := v.relatedList(parent, child, link, record.ID())
			if isRefusal(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			if locked && link.Type == metadata.FieldMasterDetail {
				related.Add = nil
			}
			related.Title += qualifier(link, links, name == parent.Name)
			lists = append(lists, related)
		}
	}
	return lists, nil
}

// possibleChildren names the objects that may have a field which points to parent.
func (v *pageRequest) possibleChildren(parent *object) []string {
	children := []string{parent.Name}
	for key := range v.data.Catalog.Dependents(metadata.Key{Type: metadata.TypeObject, Name: parent.Name}) {
		if key.Type == metadata.TypeObject {
			children = append(children, key.Name)
		}
	}
	return children
}

// qualifier returns a suffix for a related list's title, such as " by Owner". It is needed when several lookups link
// the same two objects, or an object links to itself.
func qualifier(link *metadata.Field, links []*metadata.Field, toItself bool) string {
	shares := func(text func(*metadata.Field) string) bool {
		return slices.ContainsFunc(links, func(other *metadata.Field) bool { return other != link && text(other) == text(link) })
	}
	switch hasTitle := link.RelatedListTitle != ""; {
	case hasTitle && !shares(func(f *metadata.Field) string { return string(f.RelatedListTitle) }), !hasTitle && len(links) == 1 && !toItself:
		return ""
	case shares(labelOf):
		return " by " + words(link.Name)
	}
	return " by " + labelOf(link)
}

func (v *pageRequest) relatedList(parent, child *object, link *metadata.Field, id string) (relatedList, error) {
	narrowed, _ := filter.ParseWhere(jsontext.Value(link.RelatedListFilter), child.Def, "", filter.Options{Objects: v.data.Catalog.Objects()}) // the object's check has accepted it
	found, err := v.data.Query(records.Query{Object: child.Name, Where: filter.And(filter.In(link.Name, id), narrowed), Limit: relatedRows, CountTo: countTo})
	if err != nil {
		return relatedList{}, err
	}
	title, written := relatedLook(parent, child, link)
	columns, err := v.columns(child, found.Records, written, link.Name)
	if err != nil {
		return relatedList{}, err
	}
	related := relatedList{Title: title, Total: totalOf(found), Grid: v.newGrid(child, columns, found.Records)}
	if found.HasMore {
		related.AllURL = address(child.URL, "is."+link.Name, id)
	}
	related.Add = v.actions().createButton(child, button{Label: "Add", Class: "small"}, inputPrefix+link.Name, id, "back", parent.recordURL(id))
	return related, nil
}

// relatedLook takes a related list's title and columns from its lookup, else from
// the parent's subform, else from the child's default list.
func relatedLook(parent, child *object, link *metadata.Field) (string, []metadata.Column) {
	names, title := link.RelatedListColumns, link.RelatedListTitle
	for _, subform := range parent.form("").Subforms {
		if subform.ChildObject == child.Name && len(names) == 0 {
			title = cmp.Or(title, subform.Title)
			for _, column := range subform.Fields() {
				names = append(names, column.Field)
			}
		}
	}
	if len(names) == 0 {
		return title.Or(child.Plural), child.lists()[0].Columns
	}
	return title.Or(child.Plural), columnsNamed(names)
}
