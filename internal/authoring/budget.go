package authoring

import (
	"fmt"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

// ListBudget is the number of bytes allowed for each of the several lists that an answer may carry.
const ListBudget = shape.MaxAnswerBytes / 6

// Fitting returns the leading elements whose sizes add up to at most budget, and
// always the first.
func Fitting[T any](list []T, budget int, size func(T) int) []T {
	for i, element := range list {
		if budget -= size(element); budget < 0 && i > 0 {
			return slices.Clip(list[:i])
		}
	}
	return list
}

// CutShort fits lines into ListBudget, ending with how many are left out.
func CutShort(lines []string) []string {
	shown := Fitting(lines, ListBudget, shape.EncodedSize)
	if left := len(lines) - len(shown); left > 0 {
		return append(shown, fmt.Sprintf("(and %d more)", left))
	}
	return shown
}

// Briefly shortens warnings to fit ListBudget, which leaves most of the answer for errors.
func Briefly(warnings problem.List) []string {
	lines := make([]string, len(warnings))
	for i, w := range warnings {
		lines[i] = problem.Shorten(w.String(), 4<<10)
	}
	return CutShort(lines)
}

// PageInput asks for a page of a list.
type PageInput struct {
	Cursor string `json:"cursor,omitzero"`
}
