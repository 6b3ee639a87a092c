package authoring

import (
	"fmt"
	"slices"
	"strings"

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

// Briefly shortens warnings to fit ListBudget, which leaves most of the answer for errors. A warning that stands in more
// than a few places is given once, with some of the other places.
func Briefly(warnings problem.List) []string {
	const few = 3
	places := map[string][]string{}
	for _, w := range warnings {
		places[w.Message] = append(places[w.Message], string(problem.Path(w.Type).Key(w.Name).Key(string(w.Path))))
	}
	var lines []string
	for _, w := range warnings {
		switch all, line := places[w.Message], problem.Shorten(w.String(), 4<<10); {
		case len(all) > few:
			lines = append(lines, fmt.Sprintf("%s (likewise in %d more places, such as %s)", line, len(all)-1, problem.Shorten(strings.Join(all[1:1+few], ", "), 1<<10)))
			delete(places, w.Message)
		case all != nil:
			lines = append(lines, line)
		}
	}
	return CutShort(lines)
}

// PageInput asks for a page of a list.
type PageInput struct {
	Cursor string `json:"cursor,omitzero"`
}
