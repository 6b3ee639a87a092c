package approval

import (
	"bytes"

	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/store"
)

// Copies returns the pass that deletes the snapshots which show what is gone. An approver is then still told
// that the record has changed, but not how.
func Copies(gone *history.Gone) store.Pass {
	return store.Pass{Prefix: showings.Key(), Visit: func(tx store.Writer, key, raw []byte) error {
		if gone.IsNamedIn(raw) || gone.Object != "" && bytes.Contains(raw, []byte(`"`+gone.Object+`"`)) {
			tx.Delete(key)
		}
		return nil
	}}
}
