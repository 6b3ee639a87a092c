package problem

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const (
	maxNameBytes = 128
	maxChoices   = 20
)

// Nearest returns the candidate that name most likely misspells, or "".
func Nearest(name string, candidates iter.Seq[string]) string {
	if len(name) > maxNameBytes {
		return ""
	}
	name = Fold(name)
	best, bestCost := "", 0
	for candidate := range candidates {
		cost, ok := editCost(name, Fold(candidate))
		if ok && (best == "" || cost < bestCost || cost == bestCost && candidate < best) {
			best, bestCost = candidate, cost
		}
	}
	return best
}

// Fold makes dueDate, due_date and "Due date" the same name.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// editCost ranks a candidate. Typing slips come first, then names that differ by a prefix, such as a missing namespace,
// or by a suffix. One edit costs 4, and smaller amounts break ties.
func editCost(name, candidate string) (cost int, ok bool) {
	allowed := min(1+len(name)/4, 4)
	gap := max(len(name)-len(candidate), len(candidate)-len(name))
	if gap <= allowed {
		if isSwap(name, candidate) {
			return 4, true
		}
		if distance := levenshtein.ComputeDistance(name, candidate); distance <= allowed && distance < len(candidate) {
			if name != "" && name[0] != candidate[0] { // few slips are in the first letter
				return 8*distance + 1, true
			}
			return 8 * distance, true
		}
	}
	short, long := name, candidate
	if len(short) > len(long) {
		short, long = long, short
	}
	switch {
	case len(short) < 3:
	case strings.HasSuffix(long, short):
		return 4 * (4 + gap), true
	case strings.HasPrefix(long, short):
		return 4*(4+gap) + 1, true
	}
	return 0, false
}

// isSwap reports whether a and b differ by two neighbouring letters.
func isSwap(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := 0; i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

// Suggest is the "how to fix it" half of a message about an unknown name: the
// nearest candidate if there is one, else the candidates to choose from.
func Suggest(name string, candidates iter.Seq[string]) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		return "did you mean " + strconv.Quote(nearest) + "?"
	}
	choices := slices.Sorted(candidates)
	if len(choices) == 0 {
		return "there are none yet"
	}
	return "use one of " + Choices(choices)
}

// Choices lists names for a message, cutting a long list short.
func Choices(names []string) string {
	if len(names) <= maxChoices {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:maxChoices], ", ") + " and " + strconv.Itoa(len(names)-maxChoices) + " more"
}

// Quote quotes a caller's text for a message, shortened if it is long.
func Quote(text string) string { return `"` + Shorten(text, maxNameBytes) + `"` }

// Shorten cuts text to about limit bytes without splitting a character.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return strings.TrimSuffix(text[:end], "\u200d") + "…"
}
