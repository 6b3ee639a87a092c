package query

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/draftgate/draftgate/store"
)

// ErrStrayEntries means that the table's indexes are right, but entries of other indexes are stored too.
var ErrStrayEntries = errors.New("entries are stored for an index that does not exist")

// checksum sums up a set of entries in any order, so that comparing two sets takes no memory.
type checksum struct {
	entries int
	sum     uint64
}

var checksumSeed = maphash.MakeSeed()

func (c *checksum) add(key, value []byte) {
	c.entries++
	c.sum += maphash.Comparable(checksumSeed, [2]uint64{maphash.Bytes(checksumSeed, key), maphash.Bytes(checksumSeed, value)})
}

// IndexError is an index whose entries are not those that the records call for.
type IndexError struct {
	Index          *Index
	Stored, Wanted int
}

func (e *IndexError) Error() string {
	return fmt.Sprintf("its %d entries differ from the %d that the records call for", e.Stored, e.Wanted)
}

// Verify returns an error unless the stored index entries are exactly those that the records call for.
func (t *Table) Verify(tx store.Reader) error {
	wanted, stored := make([]checksum, len(t.Indexes)), make([]checksum, len(t.Indexes))
	listed := map[string]bool{} // a list may hold an element twice
	err := tx.Scan(store.Prefix(t.prefix), func(key, data []byte) bool {
		clear(listed)
		for i, index := range t.Indexes {
			index.Entries(Row{key: key}.ID(), data, func(key, value []byte) {
				if !listed[string(key)] {
					wanted[i].add(key, value)
				}
				if index.Each {
					listed[string(key)] = true
				}
			})
		}
		return true
	})
	if err != nil {
		return err
	}
	var stray error
	err = tx.Scan(store.Prefix(t.indexPrefix()), func(key, value []byte) bool {
		if i := slices.IndexFunc(t.Indexes, func(index *Index) bool { return bytes.HasPrefix(key, index.prefix) }); i >= 0 {
			stored[i].add(key, value)
		} else {
			stray = ErrStrayEntries
		}
		return true
	})
	if err != nil {
		return err
	}
	for i, index := range t.Indexes {
		if stored[i] != wanted[i] {
			return &IndexError{index, stored[i].entries, wanted[i].entries}
		}
	}
	return stray
}
