package records

import (
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/store"
)

// Reseal re-encrypts secret fields from one key to another, for one batch of records beginning at start.
// It returns where the next batch starts, or nil. It needs no catalog, so it also covers removed fields
// and objects, which a rollback could bring back.
func Reseal(tx store.Writer, start []byte, from, to *seal.Box) (next []byte, err error) {
	return query.RewriteAll(tx, start, func(id uint64, record codec.Record) (codec.Record, error) {
		var changed codec.Record
		for slot, v := range record.All() {
			if !v.IsSealed() {
				continue
			}
			context := (&object{id: id}).sealContext(&field{slot: slot})
			plain, err := from.Open(v.Bytes(), context)
			if err != nil {
				continue // it was re-encrypted already
			}
			sealed, err := to.Seal(plain, context)
			if err != nil {
				return nil, err
			}
			if changed == nil {
				changed = record
			}
			edit := codec.Edit(changed, 0)
			edit.Set(slot, codec.Sealed(sealed))
			changed = edit.Record()
		}
		return changed, nil
	})
}
