package compile

import (
	"maps"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// formCheck checks the forms of a view.
type formCheck struct{ *Context }

func (c formCheck) compile(at problem.Path, form *metadata.FormView, object *metadata.Object) *CompiledForm {
	compiled := &CompiledForm{FormView: form}
	c.sharing(at.Key("sharing"), form)
	if after := form.SubmitBehavior; after != nil && after.Kind == "redirect" {
		c.variantKeys(at.Key("submitBehavior"), "a redirect", []string{"url*"}, key{"url", after.URL != ""})
		c.link(at.Key("submitBehavior.url"), after.URL)
		c.linkTokens(at.Key("submitBehavior.url"), after.URL, nil)
	}
	if object = c.source(at.Key("data"), form.Data, object); object == nil {
		return compiled
	}
	sections := at.Key("sections")
	if len(form.Sections) == 0 {
		sections = at.Key("groups")
	} else if len(form.Groups) > 0 {
		c.Errorf(at.Key("groups"), "groups is the old spelling of sections; put them all in sections")
	}
	for i, section := range form.AllSections() {
		at := sections.Index(i)
		compiled.SectionVisibleWhen = append(compiled.SectionVisibleWhen, c.predicate(at.Key("visibleWhen"), section.VisibleWhen, object))
		c.fieldGroup(at.Key("group"), object, section.Group)
		for j, shown := range section.Fields {
			at := at.Key("fields").Index(j)
			c.choices(at.Key("options"), c.NeedField(fieldPath(at, shown.IsBare), object, shown.Field), shown.Options)
			c.optionalField(at, "dependsOn", object, shown.DependsOn, anyField)
			putIfSet(&compiled.FieldVisibleWhen, shown.Field, c.predicate(at.Key("visibleWhen"), shown.VisibleWhen, object))
			if shown.FormFieldLimits != (metadata.FormFieldLimits{}) {
				c.Warnf(at, "a form does not set a field's bounds, target or number of values; put those keys on the object's field")
			}
		}
	}
	c.defaultTab(at.Key("defaultTab"), form)
	compiled.Initial = c.fieldValues(at.Key("defaults"), form.Defaults, object)
	for i := range form.Subforms {
		compiled.SubformLinks = append(compiled.SubformLinks, c.subform(at.Key("subforms").Index(i), &form.Subforms[i], object))
	}
	if form.IsPublic() {
		c.public(at, sections, compiled, object)
	}
	return compiled
}

// defaultTab checks the name of the section at which a form opens, if all its sections have one.
func (c formCheck) defaultTab(at problem.Path, form *metadata.FormView) {
	names := nameSet{}
	for _, section := range form.AllSections() {
		names[section.Name] = true
	}
	if form.DefaultTab != "" && len(names) > 0 && !names[form.DefaultTab] && !names[""] {
		c.unknown(at, "section", form.DefaultTab, maps.Keys(names))
	}
}

// subform returns the name of the child's link to object, or "" if it has none.
func (c formCheck) subform(at problem.Path, subform *metadata.Subform, object *metadata.Object) string {
	c.optionalField(at, "totalField", object, subform.TotalField, numberField)
	child := c.NeedObject(at.Key("childObject"), subform.ChildObject)
	if child == nil {
		return ""
	}
	if subform.MaxRows > 0 && subform.MinRows > subform.MaxRows {
		c.Errorf(at.Key("minRows"), "minRows is more than maxRows, so the form could never be saved; lower it")
	}
	link := c.childLink(at, child, object, subform.RelationshipField)
	c.optionalField(at, "amountField", child, subform.AmountField, numberField)
	for i, column := range subform.Fields() {
		c.NeedField(at.Key("columns").Index(i), child, column.Field)
	}
	if link == nil {
		return ""
	}
	return link.Name
}
