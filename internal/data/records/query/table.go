// Package query keeps encoded records and their indexes in the store, and plans
// and runs filters, sorts, counts and aggregates over them. It knows slots and
// encoded values, and nothing of names, types or rights.
package query

import (
	"bytes"
	"encoding/binary"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
)

const (
	recordSpace store.Space = "rr" // object, record id -> record
	indexSpace  store.Space = "ie" // object, index, values, record id -> the indexed values as a record
)

// MaxIDBytes limits the length of a record's id. Keys end with the id and then its length as one byte,
// which must sort below "-", the lowest character of an id.
const MaxIDBytes = 40

// Table is one object's records.
type Table struct {
	object  uint64
	prefix  []byte
	Indexes []*Index
}

// NewTable returns the table of the object with a stable id, with no indexes.
func NewTable(object uint64) *Table {
	return &Table{object: object, prefix: binary.AppendUvarint([]byte(recordSpace), object)}
}

// Row is a stored record, or an index's copy of some of its values. It is valid
// until its transaction ends.
type Row struct {
	key  []byte
	Data codec.Record
}

// NewRow returns a row for a record that need not be stored.
func NewRow(id string, data codec.Record) Row { return Row{appendID(nil, id), data} }

// ID returns the record's id.
func (r Row) ID() []byte {
	last := len(r.key) - 1
	return r.key[last-int(r.key[last]) : last]
}

// keyEnd is the id and its length, which is all that a row needs of its key.
func (r Row) keyEnd() []byte { return r.key[len(r.key)-1-len(r.ID()):] }

// Clone returns a row that outlives the transaction.
func (r Row) Clone() Row {
	id := r.keyEnd()
	both := append(append(make([]byte, 0, len(id)+len(r.Data)), id...), r.Data...)
	return Row{both[:len(id)], both[len(id):]}
}

func appendID[T string | []byte](key []byte, id T) []byte {
	return append(append(key, id...), byte(len(id)))
}

func recordKey[T string | []byte](t *Table, id T) []byte {
	return appendID(append(make([]byte, 0, len(t.prefix)+len(id)+1), t.prefix...), id)
}

// Get returns a record. Its Data is nil if there is none.
func (t *Table) Get(tx store.Reader, id string) (Row, error) {
	if len(id) > MaxIDBytes {
		return Row{}, nil
	}
	key := recordKey(t, id)
	data, err := tx.Get(key)
	return Row{key, data}, err
}

// ScanAfter visits the records whose ids are greater than id, in that order, until visit returns false.
func (t *Table) ScanAfter(tx store.Reader, id string, visit func(Row) bool) error {
	_, keys := store.Prefix(t.prefix).CutAfter(recordKey(t, id))
	return tx.Scan(keys, func(key, data []byte) bool { return visit(Row{key, data}) })
}

// Touch reads records in one round trip, so that a store that caches reads has them ready.
func (t *Table) Touch(tx store.Reader, ids []string) error {
	keys := make([][]byte, len(ids))
	for i, id := range ids {
		keys[i] = recordKey(t, id)
	}
	_, err := tx.GetMany(keys)
	return err
}

// load replaces index entries with their records.
func (t *Table) load(tx store.Reader, rows []Row) error {
	keys := make([][]byte, len(rows))
	buffer := make([]byte, 0, len(rows)*(len(t.prefix)+17))
	for i, row := range rows {
		start := len(buffer)
		buffer = appendID(append(buffer, t.prefix...), row.ID())
		keys[i] = buffer[start:]
	}
	records, err := tx.GetMany(keys)
	for i, data := range records {
		rows[i].Data = data
	}
	return err
}

// Write replaces the record before with after, and keeps the indexes in step.
// before is nil for a new record, and after for a deleted one.
func (t *Table) Write(tx store.Writer, id string, before, after codec.Record) {
	if after == nil {
		tx.Delete(recordKey(t, id))
	} else {
		tx.Put(recordKey(t, id), after)
	}
	for _, index := range t.Indexes {
		if !index.Differs(before, after) {
			continue
		}
		index.Entries([]byte(id), before, func(key, _ []byte) { tx.Delete(key) })
		index.Entries([]byte(id), after, tx.Put)
	}
}

// WriteUnindexed replaces a record with one that has the same values in all stored indexes.
func (t *Table) WriteUnindexed(tx store.Writer, id string, record codec.Record) {
	tx.Put(recordKey(t, id), record)
}

// Prefix begins the keys of all the table's records.
func (t *Table) Prefix() []byte { return t.prefix }

// Clear deletes every key that begins with prefix.
func Clear(tx store.Writer, prefix []byte) error {
	var keys [][]byte
	err := tx.Scan(store.Prefix(prefix), func(key, _ []byte) bool {
		keys = append(keys, bytes.Clone(key))
		return true
	})
	for _, key := range keys {
		tx.Delete(key)
	}
	return err
}
