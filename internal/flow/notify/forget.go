package notify

import (
	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/store"
)

// Copies returns the pass that deletes the notifications which may quote what is gone.
func Copies(gone *history.Gone) store.Pass {
	return store.Pass{Prefix: notifications.Key(), Visit: func(tx store.Writer, key, raw []byte) error {
		var n Notification
		if err := json.Unmarshal(raw, &n); err != nil {
			return err
		}
		// A notification of store format 1 has no sources, but may name its record.
		n.Sources.Objects = append(n.Sources.Objects, n.SourceObject)
		if gone.MayBeIn(n.Sources, n.Time) || gone.IsNamedIn(raw) {
			tx.Delete(key)
		}
		return nil
	}}
}
