package catalog

import "github.com/draftgate/draftgate/internal/model/metadata"

// FieldID identifies a field's values in every catalog, whatever the field is called there, and through conversions.
type FieldID struct {
	// Object is the ID of the object's layout, and Key the field's first key in it.
	Object uint64
	Key    uint32
	// BuiltIn is the name of a field that has no key, such as created_at.
	BuiltIn string
}

// FieldID returns the identity of a field, or false if there is no such field.
func (c *Catalog) FieldID(object, field string) (FieldID, bool) {
	def := c.Objects().Object(object)
	if def == nil || def.Field(field) == nil {
		return FieldID{}, false
	}
	item, declared := c.Item(metadata.Key{Type: metadata.TypeObject, Name: object})
	switch {
	case !declared:
		return FieldID{BuiltIn: field}, true
	case def.Field(field).IsSystem():
		return FieldID{Object: item.Layout.ID, BuiltIn: field}, true
	}
	return FieldID{Object: item.Layout.ID, Key: item.Layout.FirstKey(item.Layout.Keys[field])}, true
}

// FieldIn returns the field that holds, in another catalog, the values of one in c. It is nil if either is missing.
func (c *Catalog) FieldIn(other *Catalog, object, field string) *metadata.Field {
	id, ok := c.FieldID(object, field)
	def := other.Objects().Object(object)
	if !ok || def == nil {
		return nil
	}
	if same, _ := other.FieldID(object, field); same == id {
		return def.Field(field)
	}
	for name, renamed := range def.Fields.All() {
		if same, _ := other.FieldID(object, name); same == id {
			return renamed
		}
	}
	return nil
}
