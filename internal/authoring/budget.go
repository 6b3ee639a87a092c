package authoring

import (
	"fmt"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

// listBudget is the number of bytes allowed for each of the several lists that an answer may carry.
const listBudget = shape.MaxAnswerBytes / 6

// fitting returns the leading elements whose sizes add up to at most budget, and
// always the first.
func fitting[T any](list []T, budget int, size func(T) int) []T {
	for i, element := range list {
		if budget -= size(element); budget < 0 && i > 0 {
			return slices.Clip(list[:i])
		}
	}
	return list
}

// cutShort fits lines into listBudget, ending with how many are left out.
func cutShort(lines []string) []string {
	shown := fitting(lines, listBudget, shape.EncodedSize)
	if left := len(lines) - len(shown); left > 0 {
		return append(shown, fmt.Sprintf("(and %d more)", left))
	}
	return shown
}

// briefly shortens warnings to fit listBudget, which leaves most of the answer for errors.
func briefly(warnings problem.List) []string {
	lines := make([]string, len(warnings))
	for i, w := range warnings {
		lines[i] = problem.Shorten(w.String(), 4<<10)
	}
	return cutShort(lines)
}
