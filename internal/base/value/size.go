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

const (
	// MaxLevels is how deep Remaining looks.
	MaxLevels = 256
	// RowDiscount divides a Row's size when it counts against a limit. Most rows are only passed along and never
	// encoded, so they cost less.
	RowDiscount = 4
)

// Remaining subtracts v's rough size in bytes from room, and stops counting below
// zero. A value that nests deeper than MaxLevels leaves no room.
func Remaining(v any, room int) int { return remaining(v, room, 0) }

func remaining(v any, room, depth int) int {
	const overhead = 16
	if room -= overhead; depth > MaxLevels {
		return -1
	}
	switch v := v.(type) {
	case string:
		room -= len(v)
	case []any:
		for i := 0; i < len(v) && room >= 0; i++ {
			room = remaining(v[i], room, depth+1)
		}
	case map[string]any:
		for name, member := range v {
			if room = remaining(member, room-len(name), depth+1); room < 0 {
				break
			}
		}
	case Row:
		room -= v.Size() / RowDiscount
	}
	return room
}
