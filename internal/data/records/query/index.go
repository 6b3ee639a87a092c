package query

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/data/records/codec"
)

// maxKeyedSlots is how many of an index's values fit in a key.
const maxKeyedSlots = 12

// Index has an entry for each record, ordered by some of its values and then its
// id. The entry also copies those values, so that filters, sorts and aggregates
// over them never read the records.
type Index struct {
	Columns []Column
	// Each makes this an index on one list field, with an entry for each element and no copied values.
	Each bool

	prefix []byte
}

// AddIndex returns the table's index on some stored columns, adding it if it has none.
// An index is identified by what it holds, so its name and the fields' may change.
func (t *Table) AddIndex(columns []Column, each bool) *Index {
	index := &Index{Columns: columns, Each: each}
	prefix := t.indexPrefix()
	if index.hasWords() {
		prefix = append(prefix, wordsMark)
		for _, column := range columns {
			prefix = append(prefix, byte(1+oneIf(column.Words)))
		}
		prefix = append(prefix, 0)
	}
	index.prefix = slices.Clip(index.appendSlots(prefix))
	if known := t.sameIndex(index); known != nil {
		return known
	}
	t.Indexes = append(t.Indexes, index)
	return index
}

// wordsMark is the first byte in the name of an index that depends on the Unicode tables, and of no other.
const wordsMark = 0

func (ix *Index) hasWords() bool {
	return slices.ContainsFunc(ix.Columns, func(c Column) bool { return c.Words })
}

func (ix *Index) appendSlots(prefix []byte) []byte {
	prefix = binary.AppendUvarint(prefix, uint64(2*len(ix.Columns)+oneIf(ix.Each)))
	for _, column := range ix.Columns {
		prefix = binary.AppendUvarint(prefix, uint64(column.Slot))
	}
	return prefix
}

func (t *Table) indexPrefix() []byte { return binary.AppendUvarint([]byte(indexSpace), t.object) }

func (t *Table) sameIndex(index *Index) *Index {
	if t != nil {
		for _, known := range t.Indexes {
			if bytes.Equal(known.prefix, index.prefix) {
				return known
			}
		}
	}
	return nil
}

// SharedWith returns the table with only the indexes that other has too. other may be nil.
func (t *Table) SharedWith(other *Table) *Table {
	shared := *t
	shared.Indexes = slices.DeleteFunc(slices.Clone(t.Indexes), func(index *Index) bool { return other.sameIndex(index) == nil })
	return &shared
}

// IndexesNotIn returns the table's indexes that other lacks. other may be nil.
func (t *Table) IndexesNotIn(other *Table) []*Index {
	return slices.DeleteFunc(slices.Clone(t.Indexes), func(index *Index) bool { return other.sameIndex(index) != nil })
}

// Prefix begins the keys of all the index's entries.
func (ix *Index) Prefix() []byte { return ix.prefix }

// Differs reports whether two versions of a record have different entries.
func (ix *Index) Differs(before, after codec.Record) bool {
	return before == nil || after == nil || slices.ContainsFunc(ix.Columns, func(c Column) bool {
		return !codec.Equal(before.Get(c.Slot), after.Get(c.Slot))
	})
}

func (ix *Index) keyedColumns() []Column { return ix.Columns[:min(len(ix.Columns), maxKeyedSlots)] }

// Entries emits the keys and values that the index has for a record, which may be nil.
func (ix *Index) Entries(id []byte, data codec.Record, emit func(key, value []byte)) {
	if data == nil {
		return
	}
	size := len(ix.prefix) + 20*len(ix.Columns) + len(id) + 1 + collation.MaxLettersBytes*oneIf(ix.hasWords())
	newKey := func() []byte { return append(make([]byte, 0, size), ix.prefix...) }
	if ix.Each {
		for element := range data.Get(ix.Columns[0].Slot).Elements() {
			key, _ := element.AppendKey(newKey())
			emit(appendID(key, id), []byte{})
		}
		return
	}
	key, values := newKey(), codec.Edit(nil, len(ix.Columns))
	for i := range ix.Columns {
		column := &ix.Columns[i]
		v := data.Get(column.Slot)
		values.Set(column.Slot, v)
		if i < maxKeyedSlots {
			key, _ = column.appendKey(key, v)
		}
	}
	emit(appendID(key, id), values.Record())
}
