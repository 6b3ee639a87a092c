package risk

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
)

// IsOpen reports whether everyone who can read a record may see the field. That is so if the field is not guarded, and
// is not computed from a guarded field or from other records.
func IsOpen(c *catalog.Catalog, object, field string) bool {
	j := &judgement{live: c, next: c}
	return !slices.ContainsFunc(j.withSources([]expr.Read{{Object: object, Field: field}}), func(source expr.Read) bool {
		def := orZero(fieldOf(c, source))
		return def.FollowsLookups || def.SummaryOperations != nil || j.isGuarded(source)
	})
}
