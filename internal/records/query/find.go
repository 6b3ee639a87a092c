package query

import (
	"bytes"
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
	err = p.run(tx, func(row Row) bool {
		count++
		if collecting {
			collecting = best.offer(row, p.ordered)
		}
		return collecting || count < countTo
	})
	if err != nil {
		return nil, 0, err
	}
	page = best.from(f.Offset)
	if p.index != nil && !p.loads && len(page) > 0 {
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
	full         bool // rows[size-1] is the row to beat
}

// ranked is a row with the value of the leading sort.
type ranked struct {
	Row
	lead codec.Value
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

// offer considers a row. If rows come in the order of the leading sort, it returns
// false once no later one can be kept.
func (r *ranking) offer(row Row, ordered bool) bool {
	next := ranked{Row: row}
	if len(r.order) > 0 {
		next.lead = r.order[0].Column.Read(row)
	}
	if r.full {
		worst := &r.rows[r.size-1]
		if order := r.compareLeads(&next, worst); order > 0 {
			return !ordered || len(next.lead) > alwaysExactBytes
		} else if order == 0 && r.compareRest(&next, worst) > 0 {
			return true
		}
	}
	r.rows = append(r.rows, next)
	if len(r.rows) == 2*r.size || !r.full && len(r.rows) == r.size {
		r.trim()
		r.full = true
	}
	return true
}

func (r *ranking) compareLeads(a, b *ranked) int {
	if len(r.order) == 0 {
		return r.compareRest(a, b)
	}
	return directed(codec.Compare(a.lead, b.lead), r.order[0].Descending)
}

func (r *ranking) compareRest(a, b *ranked) int {
	for i := 1; i < len(r.order); i++ {
		sort := &r.order[i]
		if order := codec.Compare(sort.Column.Read(a.Row), sort.Column.Read(b.Row)); order != 0 {
			return directed(order, sort.Descending)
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
	slices.SortFunc(r.rows, func(a, b ranked) int {
		if order := r.compareLeads(&a, &b); order != 0 {
			return order
		}
		return r.compareRest(&a, &b)
	})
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
