package app

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// subform says which children a form edits as lines, and how.
type subform struct {
	metadata.Subform
	child  *object
	link   *metadata.Field
	fields []metadata.FormField
}

// subforms returns those of the form, and then those for which a child's link asks with inlineEdit.
func (e *editor) subforms() (all []subform) {
	add := func(def metadata.Subform, child *object, linkName string) {
		if !child.offers("list") || child.testable(linkName) == nil || child.field(linkName).IsList() {
			return
		}
		link := child.field(linkName)
		if slices.ContainsFunc(all, func(known subform) bool { return known.link == link }) {
			return
		}
		def.Title = cmp.Or(def.Title, link.InlineTitle, link.RelatedListTitle, metadata.Label(child.Plural))
		def.AmountField = cmp.Or(def.AmountField, link.InlineAmountField, e.summedField(child, link))
		all = append(all, subform{def, child, link, lineFields(child, link, def.Fields())})
	}
	for i, def := range e.form.Subforms {
		add(def, e.pageRequest.object(def.ChildObject), e.form.SubformLinks[i])
	}
	for _, name := range e.possibleChildren(e.object) {
		if child := e.pageRequest.object(name); child != nil {
			for _, f := range child.Def.Fields.All() {
				if f.Target() == e.object.Name && f.InlineEdit != "" && f.InlineEdit != "false" {
					add(metadata.Subform{}, child, f.Name)
				}
			}
		}
	}
	return all
}

// summedField names the child's field that the record's first plain sum adds up, or is "".
func (e *editor) summedField(child *object, link *metadata.Field) string {
	for name := range e.object.Def.Fields.All() {
		if s := e.object.Compiled.Fields[name].Summary; s != nil && s.Function == "sum" && s.Object == child.Name && s.Link == link.Name && s.Filter.IsAll() {
			return s.Field
		}
	}
	return ""
}

// lineFields returns the columns of a child's lines: those written, else the link's inlineColumns, else its short
// fields. The fields without which a line could not be saved are added.
func lineFields(child *object, link *metadata.Field, written []metadata.FormField) []metadata.FormField {
	fields := written
	for _, c := range link.InlineColumns {
		if len(written) == 0 && !c.DefaultHidden {
			fields = append(fields, metadata.FormField{Field: c.Name, Label: c.Label, Required: c.Required, Options: c.Options})
		}
	}
	isChosen := len(fields) > 0
	for _, f := range child.ownFields() {
		isShort := f.Kind() != metadata.KindJSON && f.Kind() != metadata.KindFile && !f.IsMasked()
		if f.IsRequired() && !f.HasDefault() || !isChosen && isShort {
			fields = append(fields, metadata.FormField{Field: f.Name})
		}
	}
	return slices.DeleteFunc(fields, func(f metadata.FormField) bool { return f.Field == link.Name })
}

// layOut returns the columns as the one section of a line. The amount is always among them.
func (s subform) layOut() *layout {
	section := metadata.FormSection{Fields: append(slices.Clip(s.fields), metadata.FormField{Field: s.AmountField})}
	return s.child.layOut(&compile.CompiledForm{
		FormView:           &metadata.FormView{Sections: []metadata.FormSection{section}},
		SectionVisibleWhen: make([]*expr.Program, 1),
	})
}
