package compile

import (
	"iter"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// use says which fields may be named at a place in a definition. A calendar's start, for example, must be a date.
type use struct {
	// needs describes those fields in a message.
	needs   string
	accepts func(*metadata.Field) bool
}

// single is a use that takes one unmasked value of a kind that fits, or of a kind that is not known.
func single(needs string, fits func(*metadata.Traits) bool) use {
	return use{needs, func(f *metadata.Field) bool {
		return !f.IsList() && !f.IsMasked() && (f.Kind() == metadata.KindAny || fits(f.Kind().Traits()))
	}}
}

func basedOn(bases ...metadata.Kind) func(*metadata.Traits) bool {
	return func(t *metadata.Traits) bool { return slices.Contains(bases, t.Base) }
}

var (
	anyField     = use{"any field", func(*metadata.Field) bool { return true }}
	numberField  = single("a number field", basedOn(metadata.KindNumber))
	dateField    = single("a date or datetime field", basedOn(metadata.KindDate, metadata.KindDateTime))
	textField    = single("a text field", func(t *metadata.Traits) bool { return t.FreeText })
	wordField    = single("a select or text field", func(t *metadata.Traits) bool { return t.Words })
	orderedField = single("a number, date or time field", func(t *metadata.Traits) bool { return t.Scaled })
	plainField   = single("a field with one plain value", func(t *metadata.Traits) bool { return !t.Structured })
	storedField  = use{"a stored field with one plain value", func(f *metadata.Field) bool {
		return f.Type != metadata.FieldFormula && plainField.accepts(f)
	}}
	searchField = use{"a text or option field", func(f *metadata.Field) bool {
		return !f.IsMasked() && (f.Kind() == metadata.KindAny || f.Kind().Traits().Words)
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

// field is like NeedField, and also reports a field that does not fit a use.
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

// optionalField is like field, for a key of a block that may be left out.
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

// fieldPath is the path of the field's name in an entry that is written as "name" or as {"field": "name"}.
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

// childLink returns the field by which child points to parent. name is the relationshipField written
// in block. If it is empty, the link is the only master_detail to parent, or else the only link of any type.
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

// hasBrokenLink reports whether the object has a field of unknown type, or a lookup to a
// missing object. The object's own check reports that mistake.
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
