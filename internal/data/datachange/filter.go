package datachange

import (
	"strconv"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/filter"
)

func unchanged(name string) string { return name }

// fieldKey is what a field is called in a stored filter: its stable key, or its name if it is built in.
func fieldKey(live *catalog.Catalog, object, field string) string {
	if key := live.FieldKey(object, field); key != 0 {
		return strconv.FormatUint(uint64(key), 10)
	}
	return field
}

// storeFilter returns a bound filter in a form that survives renames.
func storeFilter(live *catalog.Catalog, object string, where *filter.Filter) *filter.Stored {
	var toKeys func(object string, node *filter.Stored)
	toKeys = func(object string, node *filter.Stored) {
		node.Field, node.Other = fieldKey(live, object, node.Field), fieldKey(live, object, node.Other)
		if node.Object != "" {
			object = node.Object
		}
		for _, child := range node.Children {
			toKeys(object, child)
		}
	}
	stored := where.Store(unchanged)
	if stored != nil {
		toKeys(object, stored)
	}
	return stored
}

// restoreFilter undoes storeFilter.
func restoreFilter(live *catalog.Catalog, object string, stored *filter.Stored) (*filter.Filter, error) {
	if stored == nil {
		return nil, nil
	}
	fits := true
	var toNames func(object string, node filter.Stored) *filter.Stored
	toNames = func(object string, node filter.Stored) *filter.Stored {
		def := live.Objects().Object(object)
		nameOf := func(key string) string {
			if key != "" && def != nil {
				for name := range def.FieldNames() {
					if fieldKey(live, object, name) == key {
						return name
					}
				}
			}
			fits = fits && key == ""
			return ""
		}
		if node.Field, node.Other = nameOf(node.Field), nameOf(node.Other); fits && node.Object != "" {
			node.Object = def.Field(node.Field).Target()
			object = node.Object
		}
		children := node.Children
		node.Children = nil
		for _, child := range children {
			node.Children = append(node.Children, toNames(object, *child))
		}
		return &node
	}
	named := toNames(object, *stored)
	if !fits {
		return nil, errOutdated
	}
	return named.Restore(unchanged)
}
