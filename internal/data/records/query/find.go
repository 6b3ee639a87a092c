package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/draftgate/draftgate/store"
)

// CountAll is the CountTo that counts every match.
const CountAll = math.MaxInt

// Find asks for a page of records. Ties are broken by id, so pages are stable. Ids sort in the direction
// of the first sort, as the scan does, so a tie never displaces a row that was already kept.
type Find struct {
	Where         Cond
	Order         []Sort
	Offset, Limit int
	// CountTo is how many matches are worth counting.
	CountTo int
}

// Find returns the page and the number of matches. Counting stops at CountTo, or one past the end of the
// page if that is larger. At most Offset+Limit rows are kept in memory.
func (t *Table) Find(tx store.Reader, f Find) (page []Row, count int, err error) {
	if f.Limit > 0 && len(f.Order) > 0 && f.Order[0].Order != nil {
		if page, count, err = t.findByValues(tx, f); page != nil || err != nil {
			return page, count, err
		}
	}
	if f.Limit > 0 && f.CountTo == CountAll && f.Where.IsAll() && len(f.Order) > 0 && f.Order[0].Column.Words && t.hasIndexOn(f.Order[0].Column) {
		// The index gives the page at once, but its long keys are the slowest way to count everything.
		if _, count, err = t.rank(tx, Find{CountTo: CountAll}); err == nil {
			f.CountTo = 0
			page, _, err = t.rank(tx, f)
		}
		return page, count, err
	}
	return t.rank(tx, f)
}

func (t *Table) hasIndexOn(column Column) bool {
	return slices.ContainsFunc(t.Indexes, func(index *Index) bool { return column.is(index.Columns[0]) })
}

// rank finds a page by ranking the matches. It stops once no later row can be on the page and enough have
// been counted.
func (t *Table) rank(tx store.Reader, f Find) (page []Row, count int, err error) {
	best := newRanking(f.Order, f.Offset+f.Limit)
	countTo := max(f.CountTo, best.size+1)
	d := demand{where: f.Where, order: unordered}
	if countTo != CountAll {
		d.enough = countTo
	}
	collecting := f.Limit > 0
	if collecting {
		if d.order = best.leading(); d.order.Order != nil {
			d.order.Column = unordered.Column // no index has this order, but its direction still breaks ties
		}
		for _, sort := range best.order {
			d.columns = append(d.columns, sort.Column)
		}
	}
	p, err := t.plan(tx, d)
	if err != nil {
		return nil, 0, err
	}
	expected := cmp.Or(d.enough, maxBatch)
	needsRowsToCount := p.loads || len(p.residual) > 0
	if p.ordered && p.index != nil && !needsRowsToCount {
		expected = best.size + 1
	}
	err = p.run(tx, expected, func(b *batch, selection []position) bool {
		count += len(selection)
		collecting = collecting && best.offer(b, selection, p)
		b.sizeOnly = !collecting && !needsRowsToCount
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
