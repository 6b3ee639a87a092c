package compact

import (
	"slices"
	"strings"
)

// runLength is how many ids are sorted at a time.
const runLength = 1 << 15

// IDs collects ids and gives them back in order, in a fraction of the memory of a growing list of strings.
type IDs struct {
	Compare func(a, b string) int
	count   int
	// runs each have sorted ids with a space after each. unsorted will be the next.
	runs     []string
	unsorted []string
}

// Len is how many ids have been added.
func (s *IDs) Len() int { return s.count }

// Add takes an id, which must hold no space.
func (s *IDs) Add(id string) {
	s.count++
	if s.unsorted = append(s.unsorted, id); len(s.unsorted) == runLength {
		s.endRun()
	}
}

func (s *IDs) endRun() {
	if len(s.unsorted) > 0 {
		slices.SortFunc(s.unsorted, s.Compare)
		s.runs, s.unsorted = append(s.runs, strings.Join(append(s.unsorted, ""), " ")), s.unsorted[:0]
	}
}

// Take removes and returns the first n ids, or as many as are left.
func (s *IDs) Take(n int) (ids []string) {
	s.endRun()
	for len(ids) < n && len(s.runs) > 0 {
		// A space sorts before every character of an id, so runs compare as their first ids do.
		first := 0
		for i := 1; i < len(s.runs); i++ {
			if s.Compare(s.runs[i], s.runs[first]) < 0 {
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
