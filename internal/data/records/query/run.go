package query

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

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
	return p.run(tx, smallBatch, func(b *batch, selection []position) bool {
		for _, at := range selection {
			if row := b.row(at); b.err != nil || !visit(row) {
				return false
			}
		}
		return true
	})
}

const (
	// smallBatch is the size of the first batch for a caller that may stop at any row.
	smallBatch = 16
	// loadedBatch is the smallest batch whose records are worth a round trip.
	loadedBatch = 128
	// leastMemo is the fewest rows that are worth a memo.
	leastMemo = 128
)

// runner carries out one plan.
type runner struct {
	batch
	plan *plan
	// onRow tests the rows that are scanned, and onRecord the records loaded for them.
	onRow, onRecord batchFilter
	visit           func(*batch, []position) bool

	// wanted is the size of the next batch. It grows with the rows seen, so that a
	// caller who stops early wastes little.
	wanted, seen int
	done         bool
	selection    [maxBatch]position
}

var runners = sync.Pool{New: func() any { return new(runner) }}

// run passes the rows that match to visit, a batch at a time, until it returns
// false. The first batch reads about as many rows as visit is expected to need.
func (p *plan) run(tx store.Reader, expected int, visit func(b *batch, selection []position) bool) error {
	r := runners.Get().(*runner)
	r.tx, r.plan, r.visit, r.wanted, r.seen = tx, p, visit, min(expected, maxBatch), 0
	r.done, r.sizeOnly = false, false
	onRow, onRecord := p.splitResidual()
	r.onRow, r.onRecord = onRow.batchFilter(), onRecord.batchFilter()
	err := cmp.Or(r.readAll(), r.err)
	r.reset()
	r.tx, r.plan, r.visit, r.onRow, r.onRecord, r.err = nil, nil, nil, nil, nil, nil
	runners.Put(r)
	return err
}

// splitResidual separates the conditions that can be tested on index entries from those that need the record.
func (p *plan) splitResidual() (onRow, onRecord Cond) {
	if !p.loads {
		return Cond{conds: p.residual}, Cond{}
	}
	for _, c := range p.residual {
		if p.index != nil && c.readsOnly(p.index.has) {
			onRow.conds = append(onRow.conds, c)
		} else {
			onRecord.conds = append(onRecord.conds, c)
		}
	}
	return onRow, onRecord
}

func (r *runner) readAll() (err error) {
	p := r.plan
	if memos := store.MemosOf(r.tx); memos != nil && p.scansTable() {
		return r.readWith(memos, p.ranges[0])
	}
	for i := 0; i < len(p.ids) && !r.done; i++ {
		r.add(p.ids[i].key, nil)
	}
	for i := 0; i < len(p.ranges) && !r.done && err == nil; i++ {
		err = r.tx.Scan(p.ranges[i], r.add)
	}
	if err == nil {
		r.flush()
	}
	return err
}

func (r *runner) add(key, data []byte) bool {
	if !r.sizeOnly {
		r.rows = append(r.rows, Row{key, data})
	}
	r.size++
	return r.size < r.wanted || r.plan.loads && r.size < loadedBatch || r.flush()
}

// flush delivers the rows that were added, and reports whether more are wanted.
func (r *runner) flush() bool {
	r.seen += r.size
	if r.wanted < maxBatch {
		r.wanted = min(r.seen/2+1, maxBatch)
	}
	// Stay within the range's Expect: one more row would cost a remote store a second, larger fetch.
	if ranges := r.plan.ranges; len(ranges) > 0 && r.seen < ranges[0].Expect {
		r.wanted = min(r.wanted, ranges[0].Expect-r.seen)
	}
	return r.deliver(false)
}

func (r *runner) deliver(backwards bool) bool {
	selection := r.onRow(&r.batch, r.selectAll(backwards))
	if r.plan.loads && len(selection) > 0 {
		r.loadRecords(selection)
		selection = r.onRecord(&r.batch, r.selectAll(false))
	}
	if len(selection) > 0 && r.err == nil {
		r.done = !r.visit(&r.batch, selection)
	}
	r.done = r.done || r.err != nil
	r.reset()
	return !r.done
}

var ascending, descending = func() (up, down [maxBatch]position) {
	for i := range position(maxBatch) {
		up[i], down[maxBatch-1-i] = i, i
	}
	return up, down
}()

func (r *runner) selectAll(backwards bool) []position {
	if backwards {
		return append(r.selection[:0], descending[maxBatch-r.size:]...)
	}
	return append(r.selection[:0], ascending[:r.size]...)
}

// loadRecords replaces the batch with the records of the selected rows.
func (r *runner) loadRecords(selection []position) {
	for i, at := range selection {
		r.rows[i] = r.rows[at]
	}
	r.rows = slices.Delete(r.rows, len(selection), len(r.rows))
	r.err = r.plan.table.load(r.tx, r.rows)
	r.rows = slices.DeleteFunc(r.rows, func(row Row) bool { return row.Data == nil })
	r.size = len(r.rows)
}

// readWith scans a table, using memos for the ranges that have one and reading the records in between.
func (r *runner) readWith(memos *store.MemoView, keys store.Range) error {
	for !r.done {
		memo := memos.First(keys)
		if memo == nil {
			return r.readAndWatch(memos, keys)
		}
		var before store.Range
		before, keys = keys.Around(memo.Range)
		if err := r.readAndWatch(memos, before); err != nil || r.done {
			return err
		}
		opened, err := r.open(memo)
		if opened {
			r.deliver(keys.Reverse)
		} else if err == nil {
			err = r.readAndWatch(memos, store.Range{Start: memo.Start, End: memo.End, Reverse: keys.Reverse})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readAndWatch scans records, and starts an empty memo for each batch's range. Columns are packed only
// when a later scan finds the range unchanged, so no packing is wasted on a table that is scanned once or
// changes everywhere.
func (r *runner) readAndWatch(memos *store.MemoView, keys store.Range) error {
	if bytes.Equal(keys.Start, keys.End) {
		return nil
	}
	err := r.tx.Scan(keys, func(key, data []byte) bool {
		if r.size+1 == r.wanted {
			var read store.Range
			if read, keys = keys.CutAfter(key); r.wanted == maxBatch {
				memos.Watch(read)
			}
		}
		return r.add(key, data)
	})
	if err == nil && !r.done {
		if r.size >= leastMemo {
			memos.Watch(keys)
		}
		r.flush()
	}
	return err
}
