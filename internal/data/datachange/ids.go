package datachange

import (
	"slices"
	"strings"
)

// runLength is how many ids are sorted at a time.
const runLength = 1 << 15

// sortedIDs collects ids and gives them back in order, in a fraction of the memory of a growing list of strings.
type sortedIDs struct {
	compare func(a, b string) int
	count   int
	// runs each have sorted ids with a space after each. unsorted will be the next.
	runs     []string
	unsorted []string
}

func (s *sortedIDs) add(id string) {
	s.count++
	if s.unsorted = append(s.unsorted, id); len(s.unsorted) == runLength {
		s.endRun()
	}
}

func (s *sortedIDs) endRun() {
	if len(s.unsorted) > 0 {
		slices.SortFunc(s.unsorted, s.compare)
		s.runs, s.unsorted = append(s.runs, strings.Join(append(s.unsorted, ""), " ")), s.unsorted[:0]
	}
}

// take removes and returns the first n ids, or as many as are left.
func (s *sortedIDs) take(n int) (ids []string) {
	s.endRun()
	for len(ids) < n && len(s.runs) > 0 {
		// A space sorts before every character of an id, so runs compare as their first ids do.
		first := 0
		for i := 1; i < len(s.runs); i++ {
			if s.compare(s.runs[i], s.runs[first]) < 0 {
				first = i
			}
		}
		id, rest, _ := strings.Cut(s.runs[first], " ")
		if ids, s.runs[first] = append(ids, id), rest; rest == "" {
			s.runs = slices.Delete(s.runs, first, first+1)
		}
	}
	return ids
}
