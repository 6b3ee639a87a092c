package query

import (
	"cmp"

	"github.com/draftgate/draftgate/store"
)

// unordered is the order of a caller that has none.
var unordered = Sort{Column: Column{Slot: idSlot - 1}}

// Scan visits the records that match, in no set order, until visit returns false.
// visit may read but must not write.
func (t *Table) Scan(tx store.Reader, where Cond, visit func(Row) bool) error {
	p, err := t.plan(tx, demand{where: where, whole: true, order: unordered})
	if err != nil {
		return err
	}
	return p.run(tx, visit)
}

// run visits the rows that match until visit returns false.
func (p *plan) run(tx store.Reader, visit func(Row) bool) error {
	if p.ids != nil || p.loads {
		return p.runLoading(tx, visit)
	}
	return scanRanges(tx, p.ranges, And(p.residual...), visit)
}

func scanRanges(tx store.Reader, ranges []store.Range, where Cond, visit func(Row) bool) error {
	more := true
	each := func(key, data []byte) bool {
		more = visit(Row{key, data})
		return more
	}
	if !where.IsAll() {
		match := where.Matcher()
		each = func(key, data []byte) bool {
			if match(Row{key, data}) {
				more = visit(Row{key, data})
			}
			return more
		}
	}
	for _, keys := range ranges {
		if err := tx.Scan(keys, each); err != nil || !more {
			return err
		}
	}
	return nil
}

// Records are loaded in batches, which grow so that a caller who stops early wastes little.
const firstBatch, largestBatch = 64, 1024

// runLoading tests what it can on index entries, and the rest on their records.
func (p *plan) runLoading(tx store.Reader, visit func(Row) bool) error {
	var onEntry, onRecord []Cond
	for _, c := range p.residual {
		if p.index != nil && c.readsOnly(p.index.has) {
			onEntry = append(onEntry, c)
		} else {
			onRecord = append(onRecord, c)
		}
	}
	var (
		match   = And(onRecord...).Matcher()
		batch   = p.ids
		size    = firstBatch
		loadErr error
	)
	flush := func() bool {
		rows := batch
		batch, size = batch[:0], min(2*size, largestBatch)
		if loadErr = p.table.load(tx, rows); loadErr != nil {
			return false
		}
		for _, row := range rows {
			if row.Data != nil && match(row) && !visit(row) {
				return false
			}
		}
		return true
	}
	err := scanRanges(tx, p.ranges, And(onEntry...), func(entry Row) bool {
		batch = append(batch, entry)
		return len(batch) < size || flush()
	})
	if err == nil && len(batch) > 0 {
		flush()
	}
	return cmp.Or(err, loadErr)
}
