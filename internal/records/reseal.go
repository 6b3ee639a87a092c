package records

import (
	"github.com/draftgate/draftgate/internal/records/codec"
	"github.com/draftgate/draftgate/internal/records/query"
	"github.com/draftgate/draftgate/internal/seal"
	"github.com/draftgate/draftgate/store"
)

// Reseal moves the secret fields that one key opens under another, in a batch of
// records from start on. It returns where the next batch starts, or nil. It needs
// no catalog, so it also reaches the removed fields and objects that a rollback brings back.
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
				continue // it has moved already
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
