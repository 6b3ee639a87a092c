package rights

import (
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// AsApprover returns the fields of an object that an approval shows to the user. shown names the objects of the
// approval's record and details. A guarded field is left out, unless the user could read it on those records anyway.
func (r *Rights) AsApprover(name string, shown map[string]bool, readsRecords bool) *Object {
	w := walk{Rights: r, rowsOf: map[string]*Object{}, fieldsOf: map[expr.Read]Field{}, lent: shown}
	object, own := denied(), r.Object(name)
	object.Read, object.restricted = true, map[string]Field{}
	for field := range r.schema.Objects().Object(name).AllFields() {
		rights := own.Field(field.Name)
		if !readsRecords || !rights.Read {
			rights = w.field(name, field.Name)
		}
		object.restricted[field.Name] = Field{Read: rights.Read, Mask: rights.Mask}
	}
	return object
}

// isGuarded reports whether a field is kept from some of those who read its records.
func isGuarded(live *catalog.Catalog, object string, field *metadata.Field) bool {
	for key := range live.Dependents(metadata.Key{Type: metadata.TypeObject, Name: object}) {
		if set, ok := live.Definition(key).(*metadata.Permission); ok {
			if rule, ruled := set.Fields.Get(object + "." + field.Name); ruled && !rule.Readable.On() {
				return true
			}
		}
	}
	return field.MaskingRule != nil || len(field.RequiredPermissions) > 0
}
