package value

import (
	"iter"
	"maps"
	"slices"
)

// DeeperThan reports whether lists, maps and records nest more than levels deep in v.
func DeeperThan(v any, levels int) bool {
	var members iter.Seq2[string, any]
	switch v := v.(type) {
	case []any:
		return levels == 0 || slices.ContainsFunc(v, func(element any) bool { return DeeperThan(element, levels-1) })
	case map[string]any:
		members = maps.All(v)
	case Row:
		members = v.Fields()
	default:
		return false
	}
	for _, member := range members {
		if levels > 0 && DeeperThan(member, levels-1) {
			return true
		}
	}
	return levels == 0
}
