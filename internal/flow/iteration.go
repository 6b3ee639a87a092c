package flow

import (
	"fmt"
	"maps"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// This file holds what loop and map nodes have in common.

func beginIteration(g *segment, f *frame, step *flowplan.Iteration) error {
	// The list is exempt from the size limit of a value, because a waiting run stores only the ids of its records.
	collection, err := step.Collection.Eval(&g.env)
	if err = g.checked(nil, err); err != nil {
		return err
	}
	items, isList := collection.([]any)
	switch {
	case !isList:
		return fault("the collection is %s, not a list", describe(collection))
	case len(items) > step.Max:
		return fault("the collection has %d items, and the node takes at most %d", len(items), step.Max)
	}
	f.items, f.writesBefore = items, maps.Clone(g.Writes)
	return g.proceed(f)
}

// skipLeftOut moves past the items that the node must leave out. It yields if the node has had its turn.
func skipLeftOut(g *segment, f *frame) (yielded bool, err error) {
	for ; f.index < len(f.items); f.index, f.leftOut = f.index+1, f.leftOut+1 {
		if f.index > 0 && g.hasHadTurn(f) {
			return true, g.yield()
		}
		if leftOut, err := leavesOut(g, f, f.items[f.index]); !leftOut || err != nil {
			return false, err
		}
	}
	return false, nil
}

func completeIteration(g *segment, f *frame) error {
	leftOut := f.leftOut
	err := g.complete(f)
	if err == nil && leftOut > 0 {
		g.note(fmt.Sprintf("records left out, since they were deleted meanwhile or no longer matched: %d", leftOut))
	}
	return err
}

// leavesOut reports whether a loop passes over an item: a record that is gone, or that no
// longer matches the filter that found it. If the run itself wrote such records before
// the loop began, as by marking those that it found, the filter is not applied again.
func leavesOut(g *segment, f *frame, item any) (bool, error) {
	r, isRow := item.(*row)
	switch {
	case !isRow || r.isFresh():
		return false, nil
	case isGone(r):
		return true, g.misreading
	case r.Where == nil || r.Writes != f.writesBefore[r.Object] || r.snapshot().record == nil || g.dry != nil:
		return false, nil
	}
	if matches, known := g.matching[r]; known {
		return !matches, nil
	}
	where, err := r.Where.Restore(namingIn(g.data.Catalog, r.Object).name)
	if err != nil { // a field that it tested has been removed
		return false, nil
	}
	rows, ids := r.ahead()
	matching, err := stillMatching(g.reader(g.base, r.table), r.Object, where, ids)
	if err != nil {
		return false, asFatal(err)
	}
	g.matching = make(map[*row]bool, len(rows))
	for _, r := range rows {
		g.matching[r] = matching[r.id]
	}
	return !matching[r.id], nil
}

func (f *frame) nextItem(step *flowplan.Iteration) bool {
	if f.index >= len(f.items) {
		return false
	}
	f.set(step.Item, f.items[f.index])
	f.set(step.Index, value.Int(f.index))
	return true
}

// dropGoneItem abandons the current iteration of the outermost loop whose record was deleted during a
// pause. It reports whether there was such a loop.
func (r *run) dropGoneItem() bool {
	for depth, f := range r.frames[:len(r.frames)-1] {
		if f.index < len(f.items) && isGone(f.items[f.index]) {
			r.frames, f.index, f.leftOut = r.frames[:depth+1], f.index+1, f.leftOut+1
			return true
		}
	}
	return false
}
