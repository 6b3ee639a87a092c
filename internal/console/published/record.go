package published

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/check"
	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/filter"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/records"
)

// relatedRows is how many records a related list shows.
const relatedRows = 10

// section is a part of a record's page or form.
type section struct {
	Label, Description string
	Columns            int
	Facts              []fact
	Inputs             []*input
	// Conditional marks a section that the form's values may hide.
	Conditional, Hidden bool

	when   *expr.Program
	fields []placedField
}

// placedField is a field with what a form says of it.
type placedField struct {
	*check.CompiledField
	settings metadata.FormField
	when     *expr.Program
}

func (f placedField) label() string { return f.settings.Label.Or(labelOf(f.Field)) }

func (f placedField) isWide() bool {
	return f.settings.Span == "full" || f.settings.ColSpan > 1 || isLongText(f.Field) || f.Kind() == metadata.KindJSON
}

// sections lays out the fields that the visitor may see: as the form says, or else by the object's field groups.
func (o *object) sections(form *check.CompiledForm) (sections []*section) {
	placed := map[string]bool{}
	place := func(s *section, settings metadata.FormField) {
		if f := o.field(settings.Field); f != nil && !settings.Hidden && !placed[f.Name] {
			placed[f.Name] = true
			s.fields = append(s.fields, placedField{cmp.Or(o.Compiled.Fields[f.Name], &check.CompiledField{Field: f}), settings, form.FieldVisibleWhen[f.Name]})
		}
	}
	add := func(def metadata.FormSection, when *expr.Program, takesUngrouped bool) {
		s := &section{Label: string(def.Label), Description: string(def.Description), Columns: cmp.Or(int(def.Columns), int(form.Columns), 2), when: when}
		for _, group := range o.Def.FieldGroups {
			if group.Key == def.Group {
				s.Label, s.Description = def.Label.Or(string(group.Label)), def.Description.Or(string(group.Description))
			}
		}
		for _, settings := range def.Fields {
			place(s, settings)
		}
		for _, f := range o.ownFields() {
			if f.Group == def.Group && (def.Group != "" || takesUngrouped) {
				place(s, metadata.FormField{Field: f.Name})
			}
		}
		sections = append(sections, s)
	}
	for i, def := range form.AllSections() {
		add(def, form.SectionVisibleWhen[i], false)
	}
	if len(sections) == 0 {
		add(metadata.FormSection{}, nil, true)
		for _, group := range o.Def.FieldGroups {
			add(metadata.FormSection{Group: group.Key}, nil, false)
		}
		for _, f := range o.ownFields() { // those of a group that is not declared
			place(sections[0], metadata.FormField{Field: f.Name})
		}
	}
	return slices.DeleteFunc(sections, func(s *section) bool { return len(s.fields) == 0 })
}

// details is a record's page, less its buttons and related lists.
func (v *visit) details(o *object, record *records.Record) []*section {
	form := o.form(v.Form.Get("form"))
	sections := o.sections(form)
	rest := &section{Label: "More", Columns: 2}
	for _, other := range o.sections(&check.CompiledForm{FormView: &metadata.FormView{}}) {
		for _, f := range other.fields {
			if !isPlaced(sections, f.Name) && !hides(form, f.Name) {
				rest.fields = append(rest.fields, f)
			}
		}
	}
	sections = append(sections, rest)
	for _, s := range sections {
		for _, f := range s.fields {
			if v.shows(record, s.when, f.when, f.VisibleWhen) {
				s.Facts = append(s.Facts, fact{f.label(), v.cellOf(f.Field, record, false), f.isWide()})
			}
		}
	}
	return slices.DeleteFunc(sections, func(s *section) bool { return len(s.Facts) == 0 })
}

func isPlaced(sections []*section, name string) bool {
	return slices.ContainsFunc(sections, func(s *section) bool {
		return slices.ContainsFunc(s.fields, func(f placedField) bool { return f.Name == name })
	})
}

func hides(form *check.CompiledForm, name string) bool {
	return slices.ContainsFunc(form.AllSections(), func(s metadata.FormSection) bool {
		return slices.ContainsFunc(s.Fields, func(f metadata.FormField) bool { return f.Field == name && f.Hidden })
	})
}

func (v *visit) recordPage() (content, error) {
	o, err := v.need(v.PathValue("object"), "get")
	if err != nil {
		return content{}, err
	}
	record, err := v.data.Get(o.Name, v.PathValue("id"))
	if err != nil {
		return content{}, err
	}
	body := struct {
		Object        *object
		Title         string
		Buttons, More []button
		Sections      []*section
		About         []fact
		Related       []relatedList
	}{Object: o, Title: titleOf(o.Def, record), Sections: v.details(o, record)}
	for _, name := range []string{metadata.OwnerID, metadata.CreatedAt, metadata.CreatedBy, metadata.UpdatedAt, metadata.UpdatedBy, metadata.ID} {
		if f := o.field(name); f != nil {
			body.About = append(body.About, fact{Label: labelOf(f), Value: v.cellOf(f, record, true)})
		}
	}
	if body.Buttons, body.More, err = v.recordButtons(o, record); err != nil {
		return content{}, err
	}
	body.Related, err = v.relatedLists(o, record)
	return content{template: "record", title: body.Title, body: body, section: o.URL}, err
}

// relatedList is the first records that point to one record through one field.
type relatedList struct {
	Title, Total   string
	Grid           *grid
	AllURL, AddURL string
}

func (v *visit) relatedLists(parent *object, record *records.Record) (lists []relatedList, err error) {
	children := []string{parent.Name}
	for key := range v.data.Catalog.Dependents(metadata.Key{Type: metadata.TypeObject, Name: parent.Name}) {
		if key.Type == metadata.TypeObject {
			children = append(children, key.Name)
		}
	}
	for _, name := range children {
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
			if link.RelatedListTitle == "" && (len(links) > 1 || name == parent.Name) {
				related.Title += " by " + labelOf(link)
			}
			lists = append(lists, related)
		}
	}
	return lists, nil
}

func (v *visit) relatedList(parent, child *object, link *metadata.Field, id string) (relatedList, error) {
	narrowed, _ := filter.ParseWhere(jsontext.Value(link.RelatedListFilter), child.Def, "", filter.Options{}) // the object's check has accepted it
	found, err := v.data.Query(records.Query{Object: child.Name, Where: filter.And(filter.In(link.Name, id), narrowed), Limit: relatedRows, CountTo: countTo})
	if err != nil {
		return relatedList{}, err
	}
	names, title := link.RelatedListColumns, link.RelatedListTitle
	for _, subform := range parent.form("").Subforms {
		if subform.ChildObject == child.Name && len(names) == 0 {
			title = cmp.Or(title, subform.Title)
			for _, raw := range subform.Columns {
				column := gjson.ParseBytes(raw)
				names = append(names, cmp.Or(column.Str, column.Get("field").Str, column.Get("name").Str))
			}
		}
	}
	columns := columnsNamed(names)
	if len(columns) == 0 {
		columns = child.lists()[0].Columns
	}
	related := relatedList{Title: title.Or(child.Plural), Total: totalOf(found), Grid: v.newGrid(child, child.columns(columns, link.Name), found.Records)}
	if found.HasMore {
		related.AllURL = address(child.URL, "is."+link.Name, id)
	}
	if !v.inert && child.offers("create") && child.Def.UserActions.Create.Enabled.On() {
		related.AddURL = address(appRoot+"/create/"+child.Name, inputPrefix+link.Name, id, "back", parent.recordURL(id))
	}
	return related, nil
}
