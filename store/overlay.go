package store

import (
	"bytes"

	"github.com/tidwall/btree"
)

// Overlay buffers writes in memory over a transaction. It serves as a savepoint: flush it to keep the
// writes, or drop it to undo them. Over a read transaction it gives a dry run that blocks no writer.
type Overlay struct {
	base        Reader
	writes      *btree.BTreeG[write] // nil until the first write
	afterCommit []func()
}

// write is a deletion if value is nil.
type write struct{ key, value []byte }

// NewOverlay returns an empty overlay over base.
func NewOverlay(base Reader) *Overlay { return &Overlay{base: base} }

// Put implements Writer.
func (o *Overlay) Put(key, value []byte) {
	if value == nil {
		value = []byte{}
	}
	o.set(write{key, value})
}

// Delete implements Writer.
func (o *Overlay) Delete(key []byte) { o.set(write{key, nil}) }

func (o *Overlay) set(w write) {
	if o.writes == nil {
		o.writes = btree.NewBTreeGOptions(func(a, b write) bool { return bytes.Compare(a.key, b.key) < 0 }, btree.Options{NoLocks: true})
	}
	o.writes.Set(w)
}

// AfterCommit implements Writer.
func (o *Overlay) AfterCommit(fn func()) { o.afterCommit = append(o.afterCommit, fn) }

// Len is the number of keys written or deleted.
func (o *Overlay) Len() int {
	if o.writes == nil {
		return 0
	}
	return o.writes.Len()
}

func (o *Overlay) written(key []byte) (value []byte, ok bool) {
	if o.writes == nil {
		return nil, false
	}
	w, ok := o.writes.Get(write{key: key})
	return w.value, ok
}

// Get implements Reader.
func (o *Overlay) Get(key []byte) ([]byte, error) {
	if value, ok := o.written(key); ok {
		return value, nil
	}
	return o.base.Get(key)
}

// GetMany implements Reader.
func (o *Overlay) GetMany(keys [][]byte) ([][]byte, error) {
	values, err := o.base.GetMany(keys)
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		if value, ok := o.written(key); ok {
			values[i] = value
		}
	}
	return values, nil
}

// Scan implements Reader by merging the buffered writes into the base's keys.
func (o *Overlay) Scan(r Range, visit func(key, value []byte) bool) error {
	if o.writes == nil {
		return o.base.Scan(r, visit)
	}
	cursor := o.writes.Iter()
	defer cursor.Release()
	step, direction := cursor.Next, 1
	var found bool
	if r.Reverse {
		step, direction = cursor.Prev, -1
		if r.End != nil && cursor.Seek(write{key: r.End}) {
			found = cursor.Prev()
		} else {
			found = cursor.Last()
		}
	} else {
		found = cursor.Seek(write{key: r.Start})
	}
	pending := found && r.Contains(cursor.Item().key)
	more := true
	visitPending := func() {
		if w := cursor.Item(); w.value != nil {
			more = visit(w.key, w.value)
		}
		pending = step() && r.Contains(cursor.Item().key)
	}
	err := o.base.Scan(r, func(key, value []byte) bool {
		for pending && more {
			order := direction * bytes.Compare(cursor.Item().key, key)
			if order > 0 {
				break
			}
			if visitPending(); order == 0 {
				return more
			}
		}
		more = more && visit(key, value)
		return more
	})
	for err == nil && pending && more {
		visitPending()
	}
	return err
}

// Memos returns the base's memos, or nil once the overlay has writes, which the memos would not reflect.
func (o *Overlay) Memos() *MemoView {
	if o.writes != nil {
		return nil
	}
	return MemosOf(o.base)
}

// Flush moves the buffered writes into tx, which is usually the overlay's base.
func (o *Overlay) Flush(tx Writer) {
	for key, value := range o.Writes {
		if value == nil {
			tx.Delete(key)
		} else {
			tx.Put(key, value)
		}
	}
	for _, fn := range o.afterCommit {
		tx.AfterCommit(fn)
	}
	o.writes, o.afterCommit = nil, nil
}

// Writes yields the buffered writes in key order, a deletion with a nil value.
func (o *Overlay) Writes(yield func(key, value []byte) bool) {
	if o.writes != nil {
		o.writes.Scan(func(w write) bool { return yield(w.key, w.value) })
	}
}

// Committed runs the AfterCommit functions. A back end calls it once the writes are durable.
func (o *Overlay) Committed() {
	for _, fn := range o.afterCommit {
		fn()
	}
}

// Empty is a Reader with no keys.
var Empty Reader = empty{}

type empty struct{}

func (empty) Get([]byte) ([]byte, error)                     { return nil, nil }
func (empty) GetMany(keys [][]byte) ([][]byte, error)        { return make([][]byte, len(keys)), nil }
func (empty) Scan(Range, func(key, value []byte) bool) error { return nil }
