package app

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/rights"
)

// object is an object together with the user's rights on it.
type object struct {
	*catalog.Object
	may *rights.Object
	// URL is the address of its list.
	URL           string
	Label, Plural string

	view         *metadata.View
	compiledView *compile.CompiledView
}

// lookup returns an item's definition and compiled form, or nils if it is missing or has errors.
func lookup[Definition, Compiled any](c *catalog.Catalog, t metadata.Type, name string) (*Definition, *Compiled) {
	if entry := c.Get(metadata.Key{Type: t, Name: name}); entry == nil || len(entry.Errors) > 0 {
		return nil, nil
	}
	return catalog.Lookup[Definition, Compiled](c, t, name)
}

// object returns nil unless the user may know of the object.
func (v *pageRequest) object(name string) *object { return v.objectWith(name, v.rights.Object(name)) }

// objectWith is like object but takes the rights to apply, such as those that an approval grants its approver.
func (v *pageRequest) objectWith(name string, may *rights.Object) *object {
	found := v.data.Catalog.Object(name)
	if found == nil || len(found.Entry.Errors) > 0 {
		return nil
	}
	o := &object{Object: found, may: may, URL: v.root + "/objects/" + name, Label: found.Def.Label.Or(words(name))}
	if !o.may.Any() {
		return nil
	}
	o.Plural = found.Def.PluralLabel.Or(o.Label)
	o.view, o.compiledView = lookup[metadata.View, compile.CompiledView](v.data.Catalog, metadata.TypeView, name)
	return o
}

// offers reports whether the user's grants and the object's definition both allow an operation. o may be nil.
func (o *object) offers(method metadata.APIMethod) bool {
	if o == nil || !o.Def.Enable.Allows(method) {
		return false
	}
	switch method {
	case "create":
		return o.may.Create
	case "update":
		return o.may.Edit
	case "delete":
		return o.may.Delete
	}
	return o.may.Read
}

// need returns an object, or a refusal if the user may not use method on it.
func (v *pageRequest) need(name string, method metadata.APIMethod) (*object, error) {
	o := v.object(name)
	if o == nil {
		return nil, notFound("kind of record")
	}
	if !o.offers(method) {
		return nil, problem.Refuse(problem.Forbidden, "", "you may not %s %s; ask an admin", strings.Replace(string(method), "get", "open", 1), o.Plural)
	}
	return o, nil
}

func (o *object) recordURL(id string) string { return o.URL + "/" + url.PathEscape(id) }

// field returns nil for a field that the user may not see.
func (o *object) field(name string) *metadata.Field {
	if f := o.Def.Field(name); f != nil && o.may.Field(name).Read {
		return f
	}
	return nil
}

// testable is like field, but also returns nil if the user cannot filter or sort by the field.
func (o *object) testable(name string) *metadata.Field {
	if f := o.field(name); f != nil && isTestable(f, o.may) {
		return f
	}
	return nil
}

func isTestable(f *metadata.Field, may *rights.Object) bool {
	return may.Field(f.Name).Plain() && !f.IsMasked() && !f.Kind().Traits().Structured
}

// ownFields are the declared fields to show where no view chooses.
func (o *object) ownFields() (fields []*metadata.Field) {
	for name, f := range o.Def.Fields.All() {
		if o.field(name) != nil && !f.Hidden {
			fields = append(fields, f)
		}
	}
	return fields
}

func labelOf(f *metadata.Field) string { return f.Label.Or(words(f.Name)) }

// list is one of an object's lists.
type list struct {
	Key string
	*compile.CompiledList
	// origin is set if the list shows the records behind a figure.
	origin *origin
}

// lists returns the object's lists, the default one first. If no default is defined, it makes one.
func (o *object) lists() []list {
	var lists []list
	for key := range o.view.Lists() {
		lists = append(lists, list{Key: key, CompiledList: o.compiledView.Lists[key]})
	}
	for _, key := range o.Def.ListViews.Keys() {
		if !slices.ContainsFunc(lists, func(l list) bool { return l.Key == key }) {
			lists = append(lists, list{Key: key, CompiledList: o.Compiled.Lists[key]})
		}
	}
	at := slices.IndexFunc(lists, func(l list) bool { return l.Key == metadata.DefaultListKey })
	if at < 0 {
		return append([]list{{Key: metadata.DefaultListKey, CompiledList: &compile.CompiledList{ListView: &metadata.ListView{}}}}, lists...)
	}
	return slices.Concat(lists[at:at+1], lists[:at], lists[at+1:])
}

// list finds a list by any of the names that metadata may call it.
func (o *object) list(name string) (list, error) {
	name = cmp.Or(strings.TrimPrefix(name, o.Name+"."), metadata.DefaultListKey)
	lists := o.lists()
	at := slices.IndexFunc(lists, func(l list) bool { return l.Key == name })
	if at < 0 {
		at = slices.IndexFunc(lists, func(l list) bool { return l.Name == name })
	}
	if at < 0 {
		return list{}, notFound("list")
	}
	return lists[at], nil
}

// form returns the form of a key, else the default form, else an empty one.
func (o *object) form(key string) *compile.CompiledForm {
	empty := &compile.CompiledForm{FormView: &metadata.FormView{}}
	if o.compiledView == nil {
		return empty
	}
	return cmp.Or(o.compiledView.Forms[strings.TrimPrefix(key, o.Name+".")], o.compiledView.DefaultForm(), empty)
}
