package check

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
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

// field is NeedField for a field that must also fit a use.
func (c *Context) field(at problem.Path, object *metadata.Object, name string, u use) *metadata.Field {
	field := c.NeedField(at, object, name)
	if field == nil || field.Type == "" || u.accepts(field) {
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

// capabilities checks a list of capability names.
func (c *Context) capabilities(at problem.Path, names []string) {
	for i, name := range names {
		switch {
		case metadata.IsBuiltinCapability(name) || c.Exists(metadata.TypeCapability, name):
		case c.Exists(metadata.TypePermission, name):
			c.Errorf(at.Index(i), "%s is a permission set, and this needs a capability; draft a capability, list it in the set's systemPermissions and name it here", problem.Quote(name))
		default:
			c.unknown(at.Index(i), "capability", name, c.capabilityNames())
		}
	}
}

func (c *Context) capabilityNames() iter.Seq[string] {
	return concat(c.Names(metadata.TypeCapability), slices.Values(metadata.BuiltinCapabilities))
}

// action returns an action that is offered on an object. standard names the
// built-in buttons that may stand in its place, for which it returns nil.
func (c *Context) action(at problem.Path, object *metadata.Object, name string, standard ...string) *metadata.Action {
	switch {
	case slices.Contains(standard, name):
		return nil
	case object.Action(name) != nil:
		return object.Action(name)
	case !c.Exists(metadata.TypeAction, name) && !object.ActionsInDoubt():
		c.unknown(at, "action", name, concat(c.Names(metadata.TypeAction), embeddedActions(object), slices.Values(standard)))
	}
	action := Find[metadata.Action](c, metadata.TypeAction, name)
	if action != nil && action.ObjectName != object.Name && c.Object(action.ObjectName) != nil {
		c.Errorf(at, "the action %s belongs to %s; name an action of %s, or a global one", name, action.ObjectName, object.Name)
	}
	return action
}

func embeddedActions(object *metadata.Object) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, action := range object.Actions {
			if !yield(action.Name) {
				return
			}
		}
	}
}

// anyAction finds an action by its name alone: an item, or else one that is embedded in an object.
func (c *Context) anyAction(name string) (action *metadata.Action, exists bool) {
	if c.Exists(metadata.TypeAction, name) {
		return Find[metadata.Action](c, metadata.TypeAction, name), true
	}
	for object := range c.allObjects {
		if object.Action(name) != nil {
			c.Exists(metadata.TypeObject, object.Name) // records the dependency
			return object.Action(name), true
		}
	}
	for object := range c.allObjects {
		c.Exists(metadata.TypeObject, object.Name) // a change to any may bring the action back
		exists = exists || object.ActionsInDoubt()
	}
	return nil, exists
}

// actionNames yields the names that anyAction finds.
func (c *Context) actionNames() iter.Seq[string] {
	names := []iter.Seq[string]{c.Names(metadata.TypeAction)}
	for object := range c.allObjects {
		names = append(names, embeddedActions(object))
	}
	return concat(names...)
}

// allObjects yields every object, and makes none a dependency.
func (c *Context) allObjects(yield func(*metadata.Object) bool) {
	for name := range c.Names(metadata.TypeObject) {
		definition, _ := c.resolver.Definition(metadata.Key{Type: metadata.TypeObject, Name: name})
		if object, _ := definition.(*metadata.Object); object != nil && !yield(object) {
			return
		}
	}
}

// viewOf returns an object's view, which may be nil. ok is false if the keys of
// its lists and forms are in doubt, for a reason that is reported elsewhere.
func (c *Context) viewOf(object *metadata.Object) (view *metadata.View, ok bool) {
	view = Find[metadata.View](c, metadata.TypeView, object.Name)
	if object.Unread("listViews") {
		return view, false
	}
	if view == nil {
		return nil, object.ListViews.Len() <= maxListed && !c.Exists(metadata.TypeView, object.Name)
	}
	return view, !view.IsPartial() && max(object.ListViews.Len(), view.ListViews.Len(), view.FormViews.Len()) <= maxListed
}

// listKey checks the key of one of an object's lists. Every object has a default list.
func (c *Context) listKey(at problem.Path, object *metadata.Object, key string) {
	if view, ok := c.viewOf(object); ok {
		keys := append([]string{metadata.DefaultListKey}, object.ListViews.Keys()...)
		for key, list := range view.Lists() {
			keys = append(keys, key, cmp.Or(list.Name, key))
		}
		c.viewKey(at, "list", object, key, keys)
	}
}

// formKey checks the key of one of an object's forms. Every object has a default form.
func (c *Context) formKey(at problem.Path, object *metadata.Object, key string) {
	if view, ok := c.viewOf(object); ok {
		keys := []string{metadata.DefaultFormKey}
		for key := range view.Forms() {
			keys = append(keys, key)
		}
		c.viewKey(at, "form", object, key, keys)
	}
}

func (c *Context) viewKey(at problem.Path, what string, object *metadata.Object, key string, keys []string) {
	if key = strings.TrimPrefix(key, object.Name+"."); !slices.Contains(keys, key) && !c.Full() {
		slices.Sort(keys)
		c.Errorf(at, "there is no %s of %s named %s; %s", what, object.Name, problem.Quote(key), problem.Suggest(key, slices.Values(slices.Compact(keys))))
	}
}

// nameSet reports names that are used twice among one kind of thing.
type nameSet map[string]bool

// declare checks that a name is new to the set and, if there is a rule, follows it.
func (c *Context) declare(at problem.Path, seen nameSet, name string, rule *metadata.NameRule) {
	switch {
	case name == "" && c.HasUndecodedKey(parent(at)):
	case seen[name]:
		c.Errorf(at, "%s is used twice; give each its own", problem.Quote(name))
	case rule != nil:
		c.Report(at, rule.Check("", name))
	}
	seen[name] = true
}

// key is a key of a definition that belongs to some variants only, and whether it is written.
type key struct {
	name    string
	written bool
}

// variantKeys reports each written key that the variant does not take, and each
// required one that is missing. A name in takes that ends in "*" is required.
func (c *Context) variantKeys(at problem.Path, variant string, takes []string, keys ...key) {
	for _, k := range keys {
		required := slices.Contains(takes, k.name+"*")
		switch {
		case required && !k.written:
			c.Missingf(at.Key(k.name), "this required key is missing; %s needs it", variant)
		case k.written && !required && !slices.Contains(takes, k.name):
			c.Errorf(at.Key(k.name), "%s does not take this key; remove it", variant)
		}
	}
}

// idleKeys warns of each written key, which is kept and has no effect.
func (c *Context) idleKeys(at problem.Path, advice string, keys ...key) {
	for _, k := range keys {
		if k.written {
			c.Warnf(at.Key(k.name), "this key has no effect; %s", advice)
		}
	}
}
