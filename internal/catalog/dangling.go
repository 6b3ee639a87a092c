package catalog

import "github.com/draftgate/draftgate/internal/metadata"

// withoutDanglingLinks returns those of the objects among keys that have a field
// which points to a missing object, each with such links left open, and the keys
// of what is missing. The field's own error is then the only one that it causes.
func (c *Catalog) withoutDanglingLinks(keys []metadata.Key) (objects map[metadata.Key]any, missing []metadata.Key) {
	dangles := func(target string) bool {
		key := metadata.Key{Type: metadata.TypeObject, Name: target}
		if _, exists := c.Item(key); exists || target == metadata.SysUserName {
			return false
		}
		missing = append(missing, key)
		return true
	}
	objects = map[metadata.Key]any{}
	for _, key := range keys {
		if object := definitionOf[metadata.Object](c, key); object != nil {
			if opened := object.WithoutTargets(dangles); opened != object {
				objects[key] = opened
			}
		}
	}
	return objects, missing
}
