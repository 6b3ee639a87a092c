package query

import (
	"bytes"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
)

// ranking keeps the first size rows in an order. Once it has that many they are a
// heap, with the worst on top.
type ranking struct {
	order        []Sort
	idDescending bool
	size         int
	rows         []*ranked
	// unused holds preallocated rows. The first is the row being considered.
	unused []ranked
}

// ranked is a row with its values in the leading sort and in the rest.
type ranked struct {
	Row
	lead codec.Value
	rest []codec.Value
}

func newRanking(order []Sort, size int) *ranking {
	r := &ranking{order: order, size: size, rows: make([]*ranked, 0, min(size, 64))}
	r.idDescending = len(order) > 0 && order[0].Descending
	if i := slices.IndexFunc(order, func(s Sort) bool { return s.Column.isID() }); i >= 0 {
		r.order, r.idDescending = order[:i], order[i].Descending
	}
	return r
}

func (r *ranking) leading() Sort {
	if len(r.order) == 0 {
		return Sort{Column: ID, Descending: r.idDescending}
	}
	return r.order[0]
}

func (r *ranking) isFull() bool { return len(r.rows) == r.size }

// offer considers the selected rows of a plan, and reports whether a later row might still be kept.
func (r *ranking) offer(b *batch, selection []position, p *plan) bool {
	if len(r.order) == 0 {
		for _, at := range selection {
			if !r.consider(b, at, nil) && p.ordered {
				return false
			}
		}
		return true
	}
	leading := &r.order[0]
	leads := b.column(0, &leading.Column, selection)
	learn(leading.Order, leads, selection)
	// A table scan returns ids in order, so a later row loses a tie unless a further sort breaks it.
	tiesLose := p.scansTable() && len(r.order) == 1 && r.idDescending == leading.Descending
	mayWin := func(lead codec.Value) bool {
		if !r.isFull() {
			return true
		}
		order := leading.Compare(lead, r.rows[0].lead)
		return order < 0 || order == 0 && !tiesLose
	}
	if !p.ordered && leads.repeatsIn(selection) {
		selection = leads.sift(selection, mayWin)
	}
	for i := 1; i < len(r.order); i++ {
		if s := &r.order[i]; s.Order != nil && len(selection) > 0 {
			learn(s.Order, b.column(1, &s.Column, selection), selection)
		}
	}
	for _, at := range selection {
		if lead := leads.at(at); mayWin(lead) {
			r.consider(b, at, lead)
		} else if p.ordered && r.isPast(lead) {
			return false
		}
	}
	return true
}

// isPast reports whether all later entries of an index must lose too, given that the entry with this value lost.
func (r *ranking) isPast(lead codec.Value) bool {
	column := &r.order[0].Column
	key, alone := column.orderedKey(lead)
	if alone {
		return true
	}
	worst, _ := column.orderedKey(r.rows[0].lead)
	return !bytes.Equal(key, worst)
}

// consider keeps a row if it beats the worst one kept, and reports whether it did.
func (r *ranking) consider(b *batch, at position, lead codec.Value) bool {
	if len(r.unused) == 0 {
		r.unused = make([]ranked, min(r.size+1, 128))
	}
	next := &r.unused[0]
	*next = ranked{Row: b.identify(at), lead: lead, rest: next.rest[:0]}
	for i := 1; i < len(r.order); i++ {
		next.rest = append(next.rest, b.value(&r.order[i].Column, at))
	}
	if !r.isFull() {
		if r.rows, r.unused = append(r.rows, next), r.unused[1:]; r.isFull() {
			slices.SortFunc(r.rows, func(a, b *ranked) int { return r.compare(b, a) })
		}
		return true
	}
	worst := r.rows[0]
	if r.compare(next, worst) > 0 {
		return false
	}
	*worst, *next = *next, *worst
	r.sink(0)
	return true
}

// sink moves a row down the heap until none below it is worse.
func (r *ranking) sink(i int) {
	for child := 2*i + 1; child < len(r.rows); i, child = child, 2*child+1 {
		if child+1 < len(r.rows) && r.compare(r.rows[child+1], r.rows[child]) > 0 {
			child++
		}
		if r.compare(r.rows[child], r.rows[i]) < 0 {
			return
		}
		r.rows[i], r.rows[child] = r.rows[child], r.rows[i]
	}
}

func (r *ranking) compare(a, b *ranked) int {
	if len(r.order) > 0 {
		if order := r.order[0].Compare(a.lead, b.lead); order != 0 {
			return order
		}
	}
	for i := range a.rest {
		if order := r.order[i+1].Compare(a.rest[i], b.rest[i]); order != 0 {
			return order
		}
	}
	return directed(bytes.Compare(a.ID(), b.ID()), r.idDescending)
}

// from returns the kept rows in order, without the first offset.
func (r *ranking) from(offset int) []Row {
	slices.SortFunc(r.rows, r.compare)
	kept := r.rows[min(offset, len(r.rows)):]
	rows := make([]Row, len(kept))
	for i := range kept {
		rows[i] = kept[i].Row
	}
	return rows
}
