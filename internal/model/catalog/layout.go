package catalog

import (
	"cmp"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Layout gives an object and its declared fields the stable numbers under which
// records are stored. Neither an ID nor a key within an object is ever reused,
// so what a removal hides stays stored, and a new field starts empty.
type Layout struct {
	// ID counts from 1 for published objects. An object that is only drafted has
	// a provisional ID, under which no record is stored.
	ID uint64 `json:"id"`
	// Keys maps each declared field to its key. Keys count from 1.
	Keys map[string]uint32 `json:"keys"`
	// LastKey is the highest key ever given out.
	LastKey uint32 `json:"lastKey"`
	// Moved maps the key of a summary that has been computed anew to the key under which its values are stored.
	Moved map[uint32]uint32 `json:"moved,omitempty"`
	// Build is the id of the build that is reading the object's records, if any. Writers then leave it notes.
	Build string `json:"build,omitzero"`
	// Former lists the keys that conversions have replaced.
	Former []Former `json:"former,omitzero"`
}

const provisionalBit = 1 << 63

// Provisional reports whether the object has never been published.
func (l *Layout) Provisional() bool { return l.ID&provisionalBit != 0 }

// StoredKey returns the key under which a declared field's values are stored.
func (l *Layout) StoredKey(field string) uint32 { return cmp.Or(l.Moved[l.Keys[field]], l.Keys[field]) }

// Move has a field's values stored under a new key. The field keeps its own, so it is still the same field.
func (l *Layout) Move(field string) {
	l.LastKey++
	moved := map[uint32]uint32{}
	maps.Copy(moved, l.Moved) // other catalogs share the old map
	moved[l.Keys[field]] = l.LastKey
	l.Moved = moved
}

// Object is a checked object with its layout.
type Object struct {
	Name string
	Def  *metadata.Object
	// Compiled holds its formulas, defaults and validation rules.
	Compiled *compile.CompiledObject
	*Layout
	Entry *Entry
}

// FieldKey returns the key of a declared field, or 0.
func (c *Catalog) FieldKey(object, field string) uint32 {
	if item, ok := c.Item(metadata.Key{Type: metadata.TypeObject, Name: object}); ok {
		return item.Layout.Keys[field]
	}
	return 0
}

// NextLayout returns the layout of the object item if it replaces the one of the
// same name in c. A field keeps its key, or takes that of the field that it was
// renamed from; any other gets a new one, as does a field whose values must be converted.
func (c *Catalog) NextLayout(item Item) *Layout {
	var (
		before    = &Layout{ID: provisionalID(item.Name)}
		beforeDef *metadata.Object
	)
	old, ok := c.Item(item.Key)
	if ok {
		before = old.Layout
		beforeDef, _ = old.Definition().(*metadata.Object)
		before = before.withAttachments(beforeDef)
	}
	next := &Layout{ID: before.ID, LastKey: before.LastKey, Moved: before.Moved, Former: slices.Clone(before.Former), Keys: map[string]uint32{}}
	def, _ := item.Definition().(*metadata.Object)
	if def == nil {
		return next
	}
	taken := map[uint32]bool{}
	for name, field := range def.Fields.All() {
		if key, ok := before.Keys[field.RenamedFrom]; ok && !taken[key] && !renameIsPublished(beforeDef, name, field.RenamedFrom) {
			next.Keys[name], taken[key] = key, true
		}
	}
	for name, field := range def.Fields.All() {
		if _, renamed := next.Keys[name]; renamed {
			continue
		}
		key, ok := before.Keys[name]
		if from := before.Keys[field.RenamedFrom]; taken[key] && from != 0 && next.Keys[field.RenamedFrom] == key {
			key = from // two fields swap names
		}
		if !ok || taken[key] {
			next.LastKey++
			key = next.LastKey
		}
		next.Keys[name] = key
	}
	if beforeDef != nil {
		next.giveNewKeys(old, beforeDef, def)
	}
	return next
}

// withAttachments lists the key of the attachments of an object that had enable.files in store format 1. That gave
// them none, so they are stored under 0, which no other field has.
func (l *Layout) withAttachments(def *metadata.Object) *Layout {
	if _, listed := l.Keys[metadata.AttachmentsField]; listed || def == nil || !def.Enable.Files {
		return l
	}
	completed := *l
	completed.Keys = map[string]uint32{metadata.AttachmentsField: 0}
	maps.Copy(completed.Keys, l.Keys)
	return &completed
}

// renameIsPublished reports whether a renamedFrom has already taken effect and was merely left in the definition. Such a
// one must not take the values of a newer field that has the old name.
func renameIsPublished(before *metadata.Object, name, from string) bool {
	if before == nil {
		return false
	}
	field, ok := before.Fields.Get(name)
	return ok && field.RenamedFrom == from
}

func provisionalID(name string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(name))
	return h.Sum64() | provisionalBit
}
