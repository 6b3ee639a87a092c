package importer

import (
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// parentsFirst passes rows on in the file's order, but holds one back until the rows that it points to have passed.
type parentsFirst struct {
	emit func(Row) error
	// passed holds the rows that others point to, and whether each was free of problems.
	passed map[int]bool
	// waiting holds rows by the row that each waits for.
	waiting map[int][]child
}

type child struct {
	Row
	parents []int
}

func newParentsFirst(emit func(Row) error) *parentsFirst {
	return &parentsFirst{emit: emit, passed: map[int]bool{}, waiting: map[int][]child{}}
}

func (o *parentsFirst) add(row Row, parents []int) error {
	for queue := []child{{row, parents}}; len(queue) > 0; queue = queue[1:] {
		c := queue[0]
		if at := slices.IndexFunc(c.parents, func(parent int) bool { _, passed := o.passed[parent]; return !passed }); at >= 0 {
			o.waiting[c.parents[at]] = append(o.waiting[c.parents[at]], c)
			continue
		}
		if at := slices.IndexFunc(c.parents, func(parent int) bool { return !o.passed[parent] }); at >= 0 {
			c.Problems.Add(problem.Invalid, "", "this row points to row %d, which is refused; mend that one", c.parents[at])
		}
		if err := o.emit(c.Row); err != nil {
			return err
		}
		if c.NewID != "" {
			o.passed[c.Number] = len(c.Problems) == 0
			queue = append(queue, o.waiting[c.Number]...)
			delete(o.waiting, c.Number)
		}
	}
	return nil
}

// finish refuses the rows that still wait.
func (o *parentsFirst) finish() error {
	for _, parent := range slices.Sorted(maps.Keys(o.waiting)) {
		for _, c := range o.waiting[parent] {
			c.Problems.Add(problem.Invalid, "", "this row points to row %d, and the rows point on in a circle; empty one of those cells, and set it after the import", parent)
			if err := o.emit(c.Row); err != nil {
				return err
			}
		}
	}
	return nil
}
