package records

import (
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/store"
)

// Resealer re-encrypts secret fields from one key to another. It needs no catalog, so it also covers removed
// fields and objects, which a rollback could bring back.
type Resealer struct{ From, To *seal.Box }

// Value returns v under the new key, or v itself if it is no secret or was re-encrypted already.
func (r Resealer) Value(objectID uint64, slot codec.Slot, v codec.Value) (codec.Value, error) {
	if !v.IsSealed() {
		return v, nil
	}
	context := (&object{id: objectID}).sealContext(&field{slot: slot})
	if plain, err := r.From.Open(v.Bytes(), context); err == nil {
		sealed, err := r.To.Seal(plain, context)
		return codec.Sealed(sealed), err
	}
	return v, nil
}

// Reseal re-encrypts one batch of records, beginning at start. It returns where the next batch starts, or nil.
func Reseal(tx store.Writer, start []byte, reseal Resealer) (next []byte, err error) {
	return query.RewriteAll(tx, start, func(id uint64, record codec.Record) (changed codec.Record, err error) {
		for slot, v := range record.All() {
			resealed, err := reseal.Value(id, slot, v)
			if err != nil {
				return nil, err
			}
			if codec.Equal(v, resealed) {
				continue
			}
			if changed == nil {
				changed = record
			}
			edit := codec.Edit(changed, 0)
			edit.Set(slot, resealed)
			changed = edit.Record()
		}
		return changed, nil
	})
}
