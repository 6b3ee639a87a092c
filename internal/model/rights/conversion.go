package rights

import (
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// ReadsSources reports whether the user may read, in every record, all that a conversion is made from.
func (r *Rights) ReadsSources(live *catalog.Catalog, c *catalog.Conversion) bool {
	for _, source := range append(c.Sources(live), expr.Read{Object: c.Object, Field: metadata.ID}) {
		granted := r.Object(source.Object)
		if !granted.Read || !granted.ReadRows.IsAll() || !granted.Field(source.Field).Plain() || source.Field == "" && !granted.AllFieldsOpen() {
			return false
		}
		// Such a formula shows each reader only what they may read, while a conversion reads everything.
		if f := live.Objects().Object(source.Object).Field(source.Field); f != nil && f.FollowsLookups && !r.user.Admin {
			return false
		}
	}
	return true
}

// EditsTarget reports whether the user may write, in every record, the field that a conversion writes.
func (r *Rights) EditsTarget(next *catalog.Catalog, c *catalog.Conversion) bool {
	isLocked := func(f *metadata.Field) bool { return f != nil && (f.Readonly || !f.ReadonlyWhen.IsZero()) }
	granted := r.Object(c.Object)
	return granted.Edit && granted.EditRows.IsAll() && r.On(next).Object(c.Object).Field(c.To.Name).Edit && !isLocked(c.From) && !isLocked(c.To)
}
