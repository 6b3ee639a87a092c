// Package rights works out what a user may do with records, from the published
// permission sets, positions and sharing rules. What nothing grants is denied.
package rights

import (
	"slices"
	"sync"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// User is a user with what an admin has assigned to them.
type User struct {
	expr.User
	Admin          bool
	PermissionSets []string
	// GuestOf is set for the sender of a public form, who holds no set and may only create records of this object.
	GuestOf string
}

func (u *User) equal(other *User) bool {
	return u.Admin == other.Admin && u.Name == other.Name && u.Email == other.Email &&
		slices.Equal(u.Positions, other.Positions) && slices.Equal(u.PermissionSets, other.PermissionSets)
}

// Rights is one user's rights under one catalog. It is safe for concurrent use.
type Rights struct {
	user User
	// live is the catalog that grants the rights. schema is the one that defines the fields, and differs only in a
	// preview.
	live, schema *catalog.Catalog
	// onLive is the rights whose schema is live.
	onLive       *Rights
	sets         []heldSet
	capabilities map[string]bool
	// reads and writes say whether any of the sets allows that on any object.
	reads, writes bool
	objects       sync.Map // name to *Object
}

type heldSet struct {
	*metadata.Permission
	policies []*compile.Policy
}

// For returns a user's rights. They are kept with the catalog until the user's assignments change.
func For(live *catalog.Catalog, user User) *Rights {
	type byUser struct{}
	known := catalog.Memo(live, byUser{}, func() *sync.Map { return new(sync.Map) })
	key := [2]string{user.ID, user.GuestOf}
	if r, ok := known.Load(key); ok && r.(*Rights).user.equal(&user) {
		return r.(*Rights)
	}
	user.Positions, user.PermissionSets = slices.Clone(user.Positions), slices.Clone(user.PermissionSets)
	r := &Rights{user: user, live: live, schema: live, capabilities: map[string]bool{}}
	r.onLive = r
	for _, name := range heldNames(live, &user) {
		def, compiled := catalog.Lookup[metadata.Permission, compile.CompiledPermission](live, metadata.TypePermission, name)
		if def == nil || compiled == nil {
			continue
		}
		r.sets = append(r.sets, heldSet{def, compiled.Policies})
		for _, capability := range def.SystemPermissions {
			r.capabilities[capability] = true
		}
		for _, entry := range def.Objects.All() {
			r.reads = r.reads || entry.AllowRead || entry.ViewAllRecords || entry.ModifyAllRecords
			r.writes = r.writes || entry.AllowCreate || entry.AllowEdit || entry.AllowDelete || entry.ModifyAllRecords
		}
	}
	known.Store(key, r)
	return r
}

// heldNames names the sets that a user holds by default, directly and through positions.
func heldNames(live *catalog.Catalog, user *User) []string {
	if user.GuestOf != "" {
		return nil
	}
	type defaultSets struct{}
	names := slices.Concat(user.PermissionSets, catalog.Memo(live, defaultSets{}, func() (names []string) {
		for entry := range live.All(metadata.TypePermission) {
			if def, ok := entry.Definition().(*metadata.Permission); ok && def.IsDefault {
				names = append(names, entry.Name)
			}
		}
		return names
	}))
	for _, name := range user.Positions {
		if position, _ := catalog.Lookup[metadata.Position, struct{}](live, metadata.TypePosition, name); position != nil {
			names = append(names, position.PermissionSets...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// On returns the same rights for reading records through another schema, such
// as the draft view. A draft grants nothing: a hidden field stays hidden under
// a new name, and so does a drafted formula that reads it.
func (r *Rights) On(schema *catalog.Catalog) *Rights {
	if schema == r.schema {
		return r
	}
	return &Rights{user: r.user, live: r.live, schema: schema, onLive: r.onLive, sets: r.sets, capabilities: r.capabilities}
}

// User is the user as expressions and filters see them.
func (r *Rights) User() *expr.User { return &r.user.User }

// Has reports whether the user has all the capabilities.
func (r *Rights) Has(capabilities ...string) bool {
	return r.user.Admin || !slices.ContainsFunc(capabilities, func(name string) bool { return !r.capabilities[name] })
}

// Holds reports whether the user has a capability or a permission set of that name.
func (r *Rights) Holds(name string) bool {
	return r.Has(name) || slices.Contains(heldNames(r.live, &r.user), name)
}

// HoldsAny reports whether the user is an admin or holds a permission set. One who does not may do nothing.
func (r *Rights) HoldsAny() bool { return r.user.Admin || len(r.sets) > 0 }

// ReadsAny reports whether the user is granted reading of some object.
func (r *Rights) ReadsAny() bool { return r.user.Admin || r.onLive.reads }

// WritesAny reports whether the user is granted creating, editing or deleting in some object.
func (r *Rights) WritesAny() bool { return r.user.Admin || r.onLive.writes }

// ShowsApp reports whether an app belongs in the user's navigation: they have
// what it requires, and not every set that mentions it hides it.
func (r *Rights) ShowsApp(app *metadata.App) bool {
	hidden := false
	for _, set := range r.sets {
		if setting, ok := set.TabPermissions.Get(app.Name); ok {
			if hidden = setting == "hidden"; !hidden {
				break
			}
		}
	}
	return r.Has(app.RequiredPermissions...) && (!hidden || r.user.Admin)
}

// Object is a user's rights on one object. Whether the data API offers an
// operation at all is a separate matter: see metadata.Features.Allows.
type Object struct {
	Create, Read, Edit, Delete bool
	// Transfer allows changing owner_id, and creating a record for another owner.
	Transfer bool
	// Export offers the app's downloads of lists and reports. The data API needs only Read.
	Export bool

	// The stored records that may be read, edited and deleted. The filters are
	// bound, name the live fields, and match nothing where the operation is denied.
	ReadRows, EditRows, DeleteRows *filter.Filter
	// What a record must match once it is created or edited.
	CreateCheck, EditCheck *filter.Filter

	// restricted holds the fields that are not fully open.
	restricted map[string]Field
}

// Any reports whether the user may do anything with the object, and so may know of it.
func (o *Object) Any() bool { return o.Create || o.Read || o.Edit || o.Delete }

// Field returns the rights on a field, which apply on top of those on the object.
func (o *Object) Field(name string) Field {
	if field, ok := o.restricted[name]; ok {
		return field
	}
	return openField
}

// AllFieldsOpen reports whether no field is hidden, masked or closed to writing.
func (o *Object) AllFieldsOpen() bool { return len(o.restricted) == 0 }

// ReadsAll reports whether the user may read every record, and in full every
// field that an admin may.
func (o *Object) ReadsAll() bool {
	for _, field := range o.restricted {
		if !field.Plain() && !field.forAll {
			return false
		}
	}
	return o.Read && o.ReadRows.IsAll()
}

// Object returns the rights on an object. An unknown object has none.
func (r *Rights) Object(name string) *Object {
	if known, ok := r.objects.Load(name); ok {
		return known.(*Object)
	}
	def := r.schema.Objects().Object(name)
	if def == nil {
		return denied() // not cached, since a caller could fill the cache with made-up names
	}
	w := walk{Rights: r, rowsOf: map[string]*Object{}, fieldsOf: map[expr.Read]Field{}}
	object := *w.rows(name)
	object.restricted = map[string]Field{}
	for field := range def.AllFields() {
		if rights := w.field(name, field.Name); rights != openField {
			object.restricted[field.Name] = rights
		}
	}
	r.objects.Store(name, &object)
	return &object
}

// Hidden reports whether the user may not read a field.
func (r *Rights) Hidden(object, field string) bool { return !r.Object(object).Field(field).Read }

// Masked reports whether the user sees only a part of a field's values.
func (r *Rights) Masked(object, field string) bool { return r.Object(object).Field(field).Mask != nil }

// FilterOptions keeps a filter that the user writes to the fields that they may read in full.
func (r *Rights) FilterOptions() filter.Options {
	return filter.Options{Hidden: r.Hidden, Masked: r.Masked}
}

// walk works out one object's rights, which may depend on its master's and its
// children's. An entry is stored as denied while it is being worked out, so a
// cycle grants nothing.
type walk struct {
	*Rights
	rowsOf   map[string]*Object
	fieldsOf map[expr.Read]Field
	// seen lists the computed fields that were found readable, in order.
	seen []expr.Read
	// lent names the objects of which an approval shows records that the user might not otherwise read.
	lent map[string]bool
}
