package flow

import (
	"maps"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/codec"
)

// A waiting run stores some values, such as those of previous. A release may convert their fields meanwhile, so the run
// stores with them the keys under which it read them.

// keysMember holds those keys among the values, by field id. It lists only the fields that had been converted.
const keysMember = "#keys"

// withKeys returns a record's values, by field id, in the form that is stored.
func (g *segment) withKeys(object string, values map[fieldID]any) map[fieldID]any {
	o := g.data.Catalog.Object(object)
	if o == nil || o.Former == nil || values == nil {
		return values
	}
	keys, names := map[fieldID]any{}, namingIn(g.data.Catalog, object)
	for name, key := range o.Keys {
		if key != o.FirstKey(key) {
			keys[names.id(name)] = value.Int(int(key))
		}
	}
	values = maps.Clone(values)
	values[keysMember] = keys
	return values
}

// carried undoes withKeys, and converts each value as its field has been since. One that will not convert is empty.
func (g *segment) carried(object string, stored any) map[fieldID]any {
	values, _ := stored.(map[string]any)
	if values == nil {
		return nil
	}
	keys, _ := values[keysMember].(map[string]any)
	delete(values, keysMember)
	o := g.data.Catalog.Object(object)
	if o == nil || o.Former == nil {
		return values
	}
	for name, key := range o.Keys {
		id, then := namingIn(g.data.Catalog, object).id(name), o.FirstKey(key)
		if noted, ok := value.Decimal(keys[id]); ok {
			then = uint32(noted.IntPart())
		}
		if values[id] != nil && then != key {
			_, v, _ := g.data.Carry(object, codec.FirstField+codec.Slot(then), codec.Encode(values[id]))
			values[id] = v.Decode()
		}
	}
	return values
}
