package query

import (
	"bytes"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
)

// maxRanges bounds the product of the lists of values that one index serves.
const maxRanges = 1024

// demand is what a caller wants of the rows that match.
type demand struct {
	where Cond
	// columns are the columns that the caller reads. whole is set if it needs whole records instead.
	columns []Column
	whole   bool
	// order is the caller's first sort. If rows arrive in that order, the caller stops after enough of
	// them. An enough of 0 means that it never stops early.
	order  Sort
	enough int
}

// plan is one way to visit the rows that match.
type plan struct {
	table *Table
	index *Index // nil reads the records
	// ranges are the keys to scan, unless the filter names ids.
	ranges []store.Range
	ids    []Row
	// narrowing is the conditions that the ranges stand for, and residual those that rows must still pass.
	narrowing, residual []Cond
	// loads is whether each id or index entry must be replaced with its record.
	loads   bool
	ordered bool
	// packable is set if memos can hold every column that a scan of the table reads.
	packable bool
}

func (t *Table) plan(tx store.Reader, d demand) (*plan, error) {
	conjuncts := d.where.conjuncts()
	scan := &plan{table: t, residual: conjuncts, ordered: d.order.Column.isID()}
	if d.where.IsNone() {
		return scan, nil
	}
	if i := slices.IndexFunc(conjuncts, func(c Cond) bool { return c.op == opIn && c.column.isID() }); i >= 0 {
		scan.useIDs(conjuncts[i].values)
		scan.residual = slices.Delete(slices.Clone(conjuncts), i, i+1)
		return scan, nil
	}
	all := store.Prefix(t.prefix)
	all.Reverse, all.Expect = d.order.Descending, d.enough
	scan.ranges = []store.Range{all}
	scan.packable = store.MemosOf(tx) != nil && d.readsOnly(conjuncts, func(c Column) bool { return c.isPackable() })

	var candidates []*plan
	for _, index := range t.Indexes {
		p := t.planIndex(index, conjuncts, d)
		if p != nil && (len(p.narrowing) > 0 || p.ordered && d.enough > 0 || p.rowCost() < scan.rowCost()) {
			candidates = append(candidates, p)
		}
	}
	if len(candidates) == 1 && !candidates[0].loads && (candidates[0].ordered || d.enough == 0) {
		return candidates[0], nil
	}
	if p, err := narrowest(tx, candidates, fewEntries); p != nil || err != nil {
		return p, err
	}
	for _, c := range conjuncts {
		if ids, found, err := t.unionOf(tx, c); found || err != nil {
			scan.ranges = nil
			scan.useIDs(ids)
			return scan, err
		}
	}
	if len(candidates) == 0 {
		return scan, nil
	}
	return t.cheapest(tx, append(candidates, scan), d)
}

// unionOf returns a superset of the ids that match an Or. found is false unless indexes narrow every
// branch, and to few records in total.
func (t *Table) unionOf(tx store.Reader, alternative Cond) (ids []codec.Value, found bool, err error) {
	if alternative.op != opOr {
		return nil, false, nil
	}
	var branches [][]*plan
	for _, branch := range alternative.conds {
		if branch.op == opIn && branch.column.isID() {
			ids = append(ids, branch.values...)
			continue
		}
		var plans []*plan
		for _, index := range t.Indexes {
			if p := t.planIndex(index, branch.conjuncts(), demand{whole: true, order: unordered}); p != nil {
				plans = append(plans, p)
			}
		}
		if len(plans) == 0 {
			return nil, false, nil
		}
		branches = append(branches, plans)
	}
	for _, plans := range branches {
		p, err := narrowest(tx, plans, maxUnion-len(ids))
		if p == nil {
			return nil, false, err
		}
		for _, keys := range p.ranges {
			err = tx.Scan(keys, func(key, _ []byte) bool {
				ids = append(ids, codec.Text(Row{key: key}.ID()))
				return true
			})
			if err != nil {
				return nil, false, err
			}
		}
	}
	return In(ID, ids...).values, true, nil // each id once
}

func (p *plan) scansTable() bool { return p.index == nil && len(p.ranges) > 0 }

func (p *plan) useIDs(ids []codec.Value) {
	p.ordered, p.loads = false, true
	for _, id := range ids {
		if id.Kind() == codec.KindText && len(id.Bytes()) <= MaxIDBytes {
			p.ids = append(p.ids, Row{key: appendID(nil, id.Bytes())})
		}
	}
}

// planIndex returns nil if the index is of no use.
func (t *Table) planIndex(index *Index, conjuncts []Cond, d demand) *plan {
	leads := func(c Cond) bool { return c.op > opNot && c.column.is(index.Columns[0]) }
	if !slices.ContainsFunc(conjuncts, leads) && !d.order.Column.is(index.Columns[0]) && !index.covers(conjuncts, d) {
		return nil
	}
	p := &plan{table: t, index: index, residual: slices.Clone(conjuncts)}
	prefixes, rest := [][]byte{index.prefix}, index.keyedColumns()
	for len(rest) > 0 {
		longer := p.narrowByValues(prefixes, rest[0])
		if longer == nil {
			break
		}
		prefixes, rest = longer, rest[1:]
	}
	low, high := p.narrowByBounds(rest)
	for _, prefix := range prefixes {
		keys := store.Prefix(prefix)
		if low != nil {
			keys = store.Range{Start: slices.Concat(prefix, low), End: slices.Concat(prefix, high)}
		}
		keys.Reverse, keys.Expect = d.order.Descending, d.enough
		p.ranges = append(p.ranges, keys)
	}
	p.loads = !index.covers(p.residual, d)
	if len(prefixes) == 1 {
		p.ordered = len(rest) == 0 && d.order.Column.isID() || len(rest) > 0 && d.order.Column.is(rest[0])
	}
	switch {
	case len(p.narrowing) > 0:
		return p
	case index.Each, p.loads && (!p.ordered || d.enough == 0):
		return nil
	case d.order.Column.isID() && len(conjuncts) == 0:
		return nil // the records themselves are in this order
	}
	return p
}

// covers reports whether the index's copies hold all that conds and the caller read.
func (ix *Index) covers(conds []Cond, d demand) bool {
	return !d.whole && d.readsOnly(conds, ix.has)
}

// readsOnly reports whether has accepts each column of conds and of the caller.
func (d *demand) readsOnly(conds []Cond, has func(Column) bool) bool {
	return Cond{conds: conds}.readsOnly(has) && !slices.ContainsFunc(d.columns, func(c Column) bool { return !has(c) })
}

func (ix *Index) has(c Column) bool {
	return c.isID() || !ix.Each && slices.ContainsFunc(ix.Columns, c.is)
}

// narrowByValues extends each prefix with each value that a condition allows in
// the column. It returns nil if there is no such condition.
func (p *plan) narrowByValues(prefixes [][]byte, column Column) (longer [][]byte) {
	i := slices.IndexFunc(p.residual, func(c Cond) bool {
		if p.index.Each { // with several values, a record would come up once for each
			return c.op == opHasAny && c.column.is(column) && len(c.values) == 1
		}
		return (c.op == opIn || c.op == opAlike) && c.column.is(column) && (len(prefixes) == 1 || len(prefixes)*len(c.values) <= maxRanges)
	})
	if i < 0 {
		return nil
	}
	c, allExact := p.residual[i], true
	for _, prefix := range prefixes {
		for _, v := range c.values {
			key, exact := column.appendKey(slices.Clip(prefix), v)
			longer, allExact = append(longer, key), allExact && exact
		}
	}
	p.narrowing = append(p.narrowing, c)
	if allExact {
		p.residual = slices.Delete(p.residual, i, i+1)
		return longer
	}
	slices.SortFunc(longer, bytes.Compare) // values may share a key, and no row must come up twice
	return slices.CompactFunc(longer, bytes.Equal)
}

// narrowByBounds turns the range conditions on the first of columns into key parts: at least low, and less
// than high. Both are nil if there is no such condition.
func (p *plan) narrowByBounds(columns []Column) (low, high []byte) {
	if len(columns) == 0 || p.index.Each {
		return nil, nil
	}
	p.residual = slices.DeleteFunc(p.residual, func(c Cond) bool {
		if c.op != opRange && c.op != opPrefix || !c.column.is(columns[0]) {
			return false
		}
		keys, exact := c.keyRange()
		if low == nil || bytes.Compare(keys.Start, low) > 0 {
			low = keys.Start
		}
		if high == nil || bytes.Compare(keys.End, high) < 0 {
			high = keys.End
		}
		p.narrowing = append(p.narrowing, c)
		return exact
	})
	if bytes.Compare(low, high) > 0 {
		high = low
	}
	return low, high
}

// keyRange returns a range of key parts that covers every value that a range or prefix condition selects.
// exact reports whether it covers no other values.
func (c Cond) keyRange() (keys store.Range, exact bool) {
	if c.op == opPrefix {
		return c.low.Value.WordKeysFrom(), false
	}
	first, beyond := c.rangeKind().KeyBounds()
	keys, exact = store.Range{Start: []byte{first}, End: []byte{beyond}}, true
	if c.low.Value != nil {
		key, alone := c.column.orderedKey(c.low.Value)
		if keys.Start, exact = key, alone; alone && c.low.Exclusive {
			keys.Start = store.Prefix(key).End
		}
	}
	if c.high.Value != nil {
		key, alone := c.column.orderedKey(c.high.Value)
		if keys.End, exact = key, exact && alone; !alone || !c.high.Exclusive {
			keys.End = store.Prefix(key).End
		}
	}
	return keys, exact
}
