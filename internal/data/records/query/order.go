package query

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
)

// Order ranks values that stand for something else, such as options and linked
// records. No index holds it, so it may change without a write. A value that it
// cannot rank comes last in either direction.
type Order interface {
	// Learn announces values that will be compared, so that all can be looked up at once.
	Learn(values []codec.Value)
	// Compare is negative if a comes before b in the given direction, and 0 only if they are equal.
	Compare(a, b codec.Value, descending bool) int
	// First returns the first n values that it ranks, or all if there are fewer.
	First(n int, descending bool) ([]codec.Value, error)
}

// Sort is one key of an order. A missing value is less than all other values.
type Sort struct {
	Column     Column
	Descending bool
	// Order, if it is not nil, replaces the column's own.
	Order Order
}

// Compare is negative if a comes before b.
func (s *Sort) Compare(a, b codec.Value) int {
	switch {
	case s.Order != nil && a != nil && b != nil:
		return s.Order.Compare(a, b, s.Descending)
	case s.Column.Words:
		return directed(codec.CompareAsWords(a, b), s.Descending)
	}
	return directed(codec.Compare(a, b), s.Descending)
}

func directed(order int, descending bool) int {
	if descending {
		return -order
	}
	return order
}

// learn announces the selected rows' values to an Order, which may be nil.
func learn(order Order, v *vector, selection []position) {
	if order == nil {
		return
	}
	var values []codec.Value
	if v.repeatsIn(selection) {
		for code := range v.distinct() {
			values = append(values, v.decode(uint16(code)))
		}
	} else {
		values = make([]codec.Value, len(selection))
		for i, at := range selection {
			values[i] = v.at(at)
		}
	}
	order.Learn(values)
}

// findByValues fetches a page one value at a time, to avoid ranking many rows. These constants tune it.
const (
	// manyRows is the fewest matches for which it is tried.
	manyRows = 2000
	// commonShare is the fraction of the table that must match, so that each value's rows are found quickly.
	commonShare = 0.05
	// loneValues is how many values are fetched singly, since one may fill the page. Later values are
	// fetched in growing groups.
	loneValues = 4
	// maxValues is how many values are tried before falling back to ranking all rows.
	maxValues = 4 * maxRanges
)

// findByValues finds a page whose leading sort has an Order, by asking an index
// for the rows of its first values. It returns no page if that does not suit the query.
func (t *Table) findByValues(tx store.Reader, f Find) (page []Row, count int, err error) {
	lead, size := f.Order[0], f.Offset+f.Limit
	if suits, err := t.suitsValues(tx, f.Where, lead.Column); !suits {
		return nil, 0, err
	}
	countTo := max(f.CountTo, size+1)
	if _, count, err = t.rank(tx, Find{Where: f.Where, CountTo: max(countTo, manyRows)}); count < max(manyRows, size) {
		return nil, 0, err
	}
	// The rows of one value are in the order of the other sorts, which an index may give.
	ties := append(slices.Clone(f.Order[1:]), Sort{Column: ID, Descending: lead.Descending})
	var values []codec.Value
	for used := 0; len(page) < size; {
		group := 1
		if used >= loneValues {
			group = min(used, maxRanges)
		}
		if used+group > len(values) {
			if values, err = lead.first(min(max(8*used, 2*size), maxValues)); used >= len(values) {
				return nil, 0, err
			}
		}
		next := values[used:min(used+group, len(values))]
		part := Find{Where: And(f.Where, In(lead.Column, next...)), Order: f.Order, Limit: size - len(page)}
		if len(next) == 1 {
			part.Order = ties
		}
		rows, _, err := t.rank(tx, part)
		if err != nil {
			return nil, 0, err
		}
		page, used = append(page, rows...), used+len(next)
	}
	return page[f.Offset:], min(count, countTo), nil
}

// first returns about the first n values in the sort's order.
func (s *Sort) first(n int) ([]codec.Value, error) {
	values, err := s.Order.First(n, s.Descending)
	if err == nil && !s.Descending {
		values = slices.Insert(values, 0, nil)
	}
	return values, err
}

// suitsValues reports whether findByValues is worthwhile: an index must find the matches for one value of
// the column, and where must match enough of the table.
func (t *Table) suitsValues(tx store.Reader, where Cond, column Column) (bool, error) {
	withValue := And(where, In(column, nil)).conjuncts()
	indexed := slices.ContainsFunc(t.Indexes, func(index *Index) bool {
		p := t.planIndex(index, withValue, demand{order: unordered})
		return p != nil && slices.ContainsFunc(p.narrowing, func(c Cond) bool { return c.column.is(column) })
	})
	if !indexed || where.IsAll() {
		return indexed, nil
	}
	s, err := t.sample(tx)
	share, _ := s.share(where)
	return err == nil && share >= commonShare, err
}

// compareGroups orders the values of a grouping. Lists go by their elements.
func (s *Sort) compareGroups(a, b codec.Value) int {
	if a.Kind() != codec.KindList || b.Kind() != codec.KindList {
		return s.Compare(a, b)
	}
	return cmp.Or(slices.CompareFunc(slices.Collect(a.Elements()), slices.Collect(b.Elements()), s.Compare), codec.Compare(a, b))
}
