package compile

import (
	"iter"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// use is what a place in a definition needs of the field that it names.
type use struct {
	needs   string
	accepts func(*metadata.Field) bool
}

func single(needs string, kinds ...metadata.Kind) use {
	return use{needs, func(f *metadata.Field) bool {
		return !f.IsList() && !f.IsMasked() && (f.Kind() == metadata.KindAny || slices.Contains(kinds, f.Kind()))
	}}
}

var (
	anyField     = use{"any field", func(*metadata.Field) bool { return true }}
	numberField  = single("a number field", metadata.KindNumber)
	dateField    = single("a date or datetime field", metadata.KindDate, metadata.KindDateTime)
	textField    = single("a text field", metadata.KindText)
	wordField    = single("a select or text field", metadata.KindOption, metadata.KindText)
	orderedField = single("a number, date or time field",
		metadata.KindNumber, metadata.KindDate, metadata.KindDateTime, metadata.KindTime)
	plainField = single("a field with one plain value", metadata.KindText, metadata.KindNumber, metadata.KindBool,
		metadata.KindDate, metadata.KindDateTime, metadata.KindTime, metadata.KindOption, metadata.KindReference)
	storedField = use{"a stored field with one plain value", func(f *metadata.Field) bool {
		return f.Type != metadata.FieldFormula && plainField.accepts(f)
	}}
	searchField = use{"a text or option field", func(f *metadata.Field) bool {
		return !f.IsMasked() && slices.Contains([]metadata.Kind{metadata.KindText, metadata.KindOption, metadata.KindAny}, f.Kind())
	}}
)

// linkTo is the use of a field as the one link from a record to a record of parent.
func linkTo(parent string) use {
	return use{"a lookup to " + parent, func(f *metadata.Field) bool { return f.Target() == parent && !f.IsList() }}
}

// fields yields the names of an object's fields that fit the use.
func (u use) fields(object *metadata.Object) iter.Seq[string] {
	return func(yield func(string) bool) {
		for f := range object.AllFields() {
			if u.accepts(f) && !yield(f.Name) {
				return
			}
		}
	}
}

// NeedField returns a field that is named at a path, and reports one that does
// not exist. For a nil object it returns nil and reports nothing.
func (c *Context) NeedField(at problem.Path, object *metadata.Object, name string) *metadata.Field {
	if object == nil {
		return nil
	}
	field := object.Field(name)
	if field == nil && !c.Full() && (name != "" || !c.HasUndecodedKey(parent(at))) {
		c.Errorf(at, "%s", object.NoField(name))
	}
	return field
}

// field is NeedField for a field that must also fit a use.
func (c *Context) field(at problem.Path, object *metadata.Object, name string, u use) *metadata.Field {
	field := c.NeedField(at, object, name)
	if field == nil || field.Type == "" {
		return field
	}
	typed := field.Typed(c)
	switch {
	case !u.accepts(typed):
		field = typed
	case field.Type != metadata.FieldFormula || u.accepts(field): // some uses take no formula
		return field
	}
	if c.Full() || field.Kind() == metadata.KindReference && field.Target() == "" { // its object's check reports that
		return nil
	}
	advice := object.Name + " has none, so add one"
	if fitting := slices.Collect(u.fields(object)); len(fitting) > 0 {
		advice = "use one of " + problem.Choices(fitting)
	}
	c.Errorf(at, "%s is %s, and this needs %s; %s", name, describeField(field), u.needs, advice)
	return nil
}

func describeField(f *metadata.Field) string {
	words := "of type " + string(f.Type)
	if target := f.Target(); target != "" {
		words += " to " + target
	}
	if f.Multiple {
		words += " with several values"
	}
	return words
}

// optionalField is field for the key of a block that may be left out.
func (c *Context) optionalField(block problem.Path, key string, object *metadata.Object, name string, u use) *metadata.Field {
	if name == "" {
		return nil
	}
	return c.field(block.Key(key), object, name, u)
}

func (c *Context) fieldList(at problem.Path, object *metadata.Object, names []string, u use) {
	for i, name := range names {
		c.field(at.Index(i), object, name, u)
	}
}

func (c *Context) fieldRefs(at problem.Path, object *metadata.Object, refs []metadata.FieldRef) {
	for i, ref := range refs {
		c.NeedField(fieldPath(at.Index(i), ref.IsBare), object, ref.Field)
	}
}

// fieldPath is where something that is written as a field's name, or as an object with one, has it.
func fieldPath(at problem.Path, isBare bool) problem.Path {
	if isBare {
		return at
	}
	return at.Key("field")
}

// fieldTokens checks the {field} tokens of a text.
func (c *Context) fieldTokens(at problem.Path, object *metadata.Object, text string) {
	for _, token := range braced.FindAllStringSubmatch(text, -1) {
		c.NeedField(at, object, strings.TrimPrefix(strings.TrimSpace(token[1]), "record."))
	}
}

// operand checks a value that is compared with a field, which may be nil.
func (c *Context) operand(at problem.Path, field *metadata.Field, v any) {
	if field == nil || c.Full() {
		return
	}
	if _, err := field.Operand(v); err != nil {
		c.Errorf(at, "%v", err)
	}
}

// childLink returns the field by which child points to parent: the one named by
// block's relationshipField, or else the only one. A master_detail comes before lookups.
func (c *Context) childLink(block problem.Path, child, parent *metadata.Object, name string) *metadata.Field {
	at, link := block.Key("relationshipField"), linkTo(parent.Name)
	if name != "" {
		return c.field(at, child, name, link)
	}
	links := slices.Collect(link.fields(child))
	masters := slices.DeleteFunc(slices.Clone(links), func(name string) bool { return child.Field(name).Type != metadata.FieldMasterDetail })
	switch {
	case len(masters) == 1:
		return child.Field(masters[0])
	case len(links) == 1:
		return child.Field(links[0])
	case len(links) > 1:
		c.Missingf(at, "%s points to %s through several fields; name one of %s", child.Name, parent.Name, problem.Choices(links))
	case !c.hasBrokenLink(child):
		c.Errorf(block, "%s has no field that points to %s; add a master_detail or lookup field to it", child.Name, parent.Name)
	}
	return nil
}

// hasBrokenLink reports whether a field that was meant to point somewhere does
// not, which the object's own check reports.
func (c *Context) hasBrokenLink(object *metadata.Object) bool {
	for _, f := range object.Fields.All() {
		if f.Type == "" || f.Kind() == metadata.KindReference && c.Object(f.Target()) == nil {
			return true
		}
	}
	return false
}

// choices checks values that are offered for a field, which may be nil.
func (c *Context) choices(at problem.Path, field *metadata.Field, choices []metadata.Choice) {
	for i, choice := range choices {
		c.operand(at.Index(i).Key("value"), field, literal(choice.Value))
	}
}
