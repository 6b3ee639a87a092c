package query

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/draftgate/draftgate/internal/records/codec"
	"github.com/draftgate/draftgate/store"
)

// Sort is one key of an order.
type Sort struct {
	Column     Column
	Descending bool
}

// CountAll is the CountTo that counts every match.
const CountAll = math.MaxInt

// Find asks for a page of records. Ties in its order go by id, so pages are
// stable. They go in the direction of the leading sort, as the scan does, so that
// a tie never displaces a row that was kept.
type Find struct {
	Where         Cond
	Order         []Sort
	Offset, Limit int
	// CountTo is how many matches are worth counting.
	CountTo int
}

// Find returns the page, and the number of matches. That stops at CountTo, or at
// one beyond the page if that is more. It holds at most twice Offset+Limit rows.
func (t *Table) Find(tx store.Reader, f Find) (page []Row, count int, err error) {
	best := newRanking(f.Order, f.Offset+f.Limit)
	countTo := max(f.CountTo, best.size+1)
	d := demand{where: f.Where, order: unordered}
	if countTo != CountAll {
		d.enough = countTo
	}
	collecting := f.Limit > 0
	if collecting {
		d.order = best.leading()
		for _, sort := range best.order {
			d.columns = append(d.columns, sort.Column)
		}
	}
	p, err := t.plan(tx, d)
	if err != nil {
		return nil, 0, err
	}
	err = p.run(tx, cmp.Or(d.enough, maxBatch), func(b *batch, selection []position) bool {
		count += len(selection)
		collecting = collecting && best.offer(b, selection, p.ordered)
		return collecting || count < countTo
	})
	if err != nil {
		return nil, 0, err
	}
	page = best.from(f.Offset)
	onlyEntries := p.index != nil && !p.loads
	if slices.ContainsFunc(page, func(row Row) bool { return onlyEntries || row.Data == nil }) {
		err = t.load(tx, page)
	}
	return page, min(count, countTo), err
}

// ranking keeps the first size rows in an order. It gathers those that beat the
// worst one kept, and sorts when they have doubled.
type ranking struct {
	order        []Sort
	idDescending bool
	size         int
	rows         []ranked
	full         bool          // rows[size-1] is the row to beat
	spare        []codec.Value // the rest of the last row that was not kept, for reuse
}

// ranked is a row with its values in the leading sort and in the rest.
type ranked struct {
	Row
	lead codec.Value
	rest []codec.Value
}

func newRanking(order []Sort, size int) *ranking {
	r := &ranking{order: order, size: size, rows: make([]ranked, 0, min(2*size, 128))}
	r.idDescending = len(order) > 0 && order[0].Descending
	if i := slices.IndexFunc(order, func(s Sort) bool { return s.Column.isID() }); i >= 0 {
		r.order, r.idDescending = order[:i], order[i].Descending
	}
	return r
}

func (r *ranking) leading() Sort {
	if len(r.order) == 0 {
		return Sort{ID, r.idDescending}
	}
	return r.order[0]
}

// alwaysExactBytes is a length of value whose part in an index key is never cut.
const alwaysExactBytes = 40

// offer considers the selected rows. If rows come in the order of the leading
// sort, it returns false once no later one can be kept.
func (r *ranking) offer(b *batch, selection []position, ordered bool) bool {
	if len(r.order) == 0 {
		for _, at := range selection {
			if !r.consider(b, at, nil) && ordered {
				return false
			}
		}
		return true
	}
	leading := &r.order[0]
	leads := b.column(0, &leading.Column, selection)
	for _, at := range selection {
		lead := leads.at(at)
		if !r.full || directed(codec.Compare(lead, r.rows[r.size-1].lead), leading.Descending) <= 0 {
			r.consider(b, at, lead)
		} else if ordered && len(lead) <= alwaysExactBytes {
			return false
		}
	}
	return true
}

// consider keeps a row if it beats the worst one kept, and reports whether it did.
func (r *ranking) consider(b *batch, at position, lead codec.Value) bool {
	next := ranked{Row: b.identify(at), lead: lead, rest: r.spare[:0]}
	for i := 1; i < len(r.order); i++ {
		next.rest = append(next.rest, b.value(&r.order[i].Column, at))
	}
	if r.full && r.compare(&next, &r.rows[r.size-1]) > 0 {
		r.spare = next.rest
		return false
	}
	r.rows, r.spare = append(r.rows, next), nil
	if len(r.rows) == 2*r.size || !r.full && len(r.rows) == r.size {
		r.trim()
		r.full = true
	}
	return true
}

func (r *ranking) compare(a, b *ranked) int {
	if len(r.order) > 0 {
		if order := codec.Compare(a.lead, b.lead); order != 0 {
			return directed(order, r.order[0].Descending)
		}
	}
	for i := range a.rest {
		if order := codec.Compare(a.rest[i], b.rest[i]); order != 0 {
			return directed(order, r.order[i+1].Descending)
		}
	}
	return directed(bytes.Compare(a.ID(), b.ID()), r.idDescending)
}

func directed(order int, descending bool) int {
	if descending {
		return -order
	}
	return order
}

func (r *ranking) trim() {
	slices.SortFunc(r.rows, func(a, b ranked) int { return r.compare(&a, &b) })
	r.rows = r.rows[:min(len(r.rows), r.size)]
}

// from returns the kept rows in order, without the first offset.
func (r *ranking) from(offset int) []Row {
	r.trim()
	kept := r.rows[min(offset, len(r.rows)):]
	rows := make([]Row, len(kept))
	for i := range kept {
		rows[i] = kept[i].Row
	}
	return rows
}
