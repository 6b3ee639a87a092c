package records

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/rights"
)

// view is an object as one actor may use it. It never changes.
type view struct {
	*object
	// granted are the actor's rights on the object.
	granted *rights.Object
	// limits has an element for each field, and shown the fields that are not hidden.
	limits []rights.Field
	shown  []*field
}

// everything is the system's rights.
var everything = &rights.Object{Create: true, Read: true, Edit: true, Delete: true, Transfer: true}

func newView(o *object, granted *rights.Object, limit func(*field) rights.Field) *view {
	v := &view{object: o, granted: granted, limits: make([]rights.Field, len(o.fields)), shown: o.fields}
	for i, f := range o.fields {
		v.limits[i] = limit(f)
	}
	if slices.ContainsFunc(o.fields, v.hides) {
		v.shown = slices.DeleteFunc(slices.Clone(o.fields), v.hides)
	}
	return v
}

func (v *view) hides(f *field) bool { return !v.limits[f.index].Read }

// userView is a user's view, with the rights from which it was made.
type userView struct {
	from *rights.Rights
	*view
}

// viewFor returns a user's view of o, an object of schema.
func (o *object) viewFor(all *rights.Rights, schema *catalog.Catalog) *view {
	if known, ok := o.views.Load(all.User().ID); ok && known.(userView).from == all {
		return known.(userView).view
	}
	granted := all.On(schema).Object(o.name)
	v := newView(o, granted, func(f *field) rights.Field { return granted.Field(f.Name) })
	// Rights refer to their catalog. Caching them on an object of another catalog would keep every earlier
	// release in memory.
	if all.On(schema) == all {
		o.views.Store(all.User().ID, userView{all, v})
	}
	return v
}

// seenBy returns the view with its read access limited to that of reader.
func (v *view) seenBy(reader *view) *view {
	return newView(v.object, v.granted, func(f *field) rights.Field {
		limit, readers := v.limits[f.index], reader.limits[f.index]
		limit.Read = limit.Read && readers.Read
		if readers.Mask != nil {
			limit.Mask = readers.Mask
		}
		return limit
	})
}

// idOnly is the view of a record that the actor wrote but may not read.
func (v *view) idOnly() *view {
	return newView(v.object, v.granted, func(f *field) rights.Field { return rights.Field{Read: f.isID()} })
}
