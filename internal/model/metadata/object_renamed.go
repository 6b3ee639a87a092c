package metadata

import "github.com/draftgate/draftgate/internal/base/shape"

// WithFieldNames returns a copy of the object whose fields have other names, to check a flow
// that was written before they were renamed. Expressions in the copy are not rewritten. So each
// computed field gets the type that it has in the original, and the validations are left out.
func (o *Object) WithFieldNames(objects Objects, rename func(name string) string) *Object {
	renamed := *o
	renamed.Fields = shape.Map[*Field]{}
	for name, f := range o.Fields.All() {
		copied := *f.Typed(objects)
		if copied.Name = rename(name); copied.Name != name {
			renamed.Validations = nil
		}
		renamed.Fields.Set(copied.Name, &copied)
	}
	return &renamed
}
