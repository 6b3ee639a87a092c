package risk

import (
	"slices"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/expr"
)

// IsOpen reports whether all who read a record may see a field of it: it is not
// guarded, and is not computed from a guarded field or from other objects.
func IsOpen(c *catalog.Catalog, object, field string) bool {
	j := &judgement{live: c, next: c}
	return !slices.ContainsFunc(j.withSources([]expr.Read{{Object: object, Field: field}}), func(source expr.Read) bool {
		def := orZero(fieldOf(c, source))
		return def.FollowsLookups || def.SummaryOperations != nil || j.isGuarded(source)
	})
}
