package query

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
)

// maxBatch is the largest number of rows in a batch. A memo holds one batch, so this is also how many rows
// a scan must read again after one write.
const maxBatch = 1024

// position is a row's place in its batch. A selection lists positions in the order of the scan.
type position = uint16

// A memo stores its row count under sizeSlot and the rows' keys under idSlot. No field uses those slots.
const sizeSlot = idSlot - 1

var keyColumn = Column{Slot: idSlot, Compute: func(r Row) codec.Value { return r.keyEnd() }, Method: "key"}

// batch is a run of consecutive rows of a scan. Filters, sorts and aggregates process it one column at a
// time. If it has a memo, columns come from the memo, and records are read only for a column that the memo
// lacks.
type batch struct {
	size int
	rows []Row // empty until they are needed, if there is a memo
	// sizeOnly is set by a visitor that only counts. Later batches then have a size but no rows.
	sizeOnly bool

	tx   store.Reader
	memo *store.Memo
	// recalled caches what the memo returned, to avoid taking its lock again. A nil vector means that the
	// memo does not keep that column.
	recalled []recalled
	// err is the error from reading the rows. If it is set, all results from the batch are invalid.
	err error

	// listed holds reusable vectors, one for each column that is in use at the same time.
	listed []*vector
	packer packer
}

type recalled struct {
	slot   codec.Slot
	method any
	vector *vector
}

// reset empties the batch. It drops all references to the rows, which are invalid after their transaction.
func (b *batch) reset() {
	for _, v := range b.listed {
		clear(v.listed)
		v.listed = v.listed[:0]
	}
	clear(b.rows)
	clear(b.recalled)
	b.size, b.rows, b.memo, b.recalled = 0, b.rows[:0], nil, b.recalled[:0]
}

// open points the batch at a memo's rows, and reports whether the memo is usable.
func (b *batch) open(memo *store.Memo) (bool, error) {
	b.memo = memo
	size, ok, err := store.Recall(memo, sizeSlot, nil, func() (int, int, error) {
		b.load()
		return len(b.rows), 0, b.err
	})
	if size > maxBatch { // records were added before it was first used
		memo.Retire()
		ok = false
	}
	if b.size = size; !ok {
		b.reset()
	}
	return ok, err
}

// load reads the rows in the memo's range. It stops after maxBatch+1 rows, so that open can tell if there
// are too many.
func (b *batch) load() {
	if len(b.rows) > 0 {
		return
	}
	keys := b.memo.Range
	keys.Expect = maxBatch + 1
	b.err = b.tx.Scan(keys, func(key, data []byte) bool {
		b.rows = append(b.rows, Row{key, data})
		return len(b.rows) <= maxBatch
	})
	for b.err != nil && len(b.rows) < b.size {
		b.rows = append(b.rows, NewRow("", nil))
	}
}

// row returns a whole row.
func (b *batch) row(at position) Row {
	b.load()
	return b.rows[at]
}

// identify returns a row that may lack its Data.
func (b *batch) identify(at position) Row {
	if keys := b.packed(&keyColumn); keys != nil {
		return Row{key: keys.at(at)}
	}
	return b.row(at)
}

// packed returns the memo's vector of a column, or nil if there is none.
func (b *batch) packed(c *Column) *vector {
	if b.memo == nil || !c.isPackable() {
		return nil
	}
	for _, r := range b.recalled {
		if r.slot == c.Slot && r.method == c.Method {
			return r.vector
		}
	}
	v, _, err := store.Recall(b.memo, uint32(c.Slot), c.Method, func() (*vector, int, error) {
		b.load()
		if v := b.packer.pack(b.rows, c); v != nil {
			return v, v.bytes(), b.err
		}
		return nil, 0, b.err
	})
	b.recalled, b.err = append(b.recalled, recalled{c.Slot, c.Method, v}), cmp.Or(b.err, err)
	return v
}

// value returns one row's value in a column.
func (b *batch) value(c *Column, at position) codec.Value {
	if v := b.packed(c); v != nil {
		return v.at(at)
	}
	return c.Read(b.row(at))
}

// column returns a vector with the selected rows' values. A caller that needs several vectors at once
// numbers them from 0. Each vector is valid until its number is used again.
func (b *batch) column(number int, c *Column, selection []position) *vector {
	if v := b.packed(c); v != nil {
		return v
	}
	b.load()
	for len(b.listed) <= number {
		b.listed = append(b.listed, &vector{listed: make([]codec.Value, 0, maxBatch)})
	}
	v := b.listed[number]
	v.listed = v.listed[:max(len(v.listed), b.size)]
	for _, at := range selection {
		if c.Compute == nil { // c.Read written out, because the compiler does not inline it
			v.listed[at] = b.rows[at].Data.Get(c.Slot)
		} else {
			v.listed[at] = c.Compute(b.rows[at])
		}
	}
	return v
}
