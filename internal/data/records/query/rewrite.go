package query

import (
	"encoding/binary"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
)

// RewriteAll calls change for one batch of the records of all objects, and stores each result that is not
// nil. change must not alter indexed values. from and next are as in store.Batch.
func RewriteAll(tx store.Writer, from []byte, change func(object uint64, record codec.Record) (codec.Record, error)) (next []byte, err error) {
	return store.Batch(tx, recordSpace.Key(), from, func(key, record []byte) error {
		object, _ := binary.Uvarint(key[len(recordSpace):])
		changed, err := change(object, record)
		if changed != nil {
			tx.Put(key, changed)
		}
		return err
	})
}
