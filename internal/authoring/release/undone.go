package release

import (
	"encoding/binary"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// markUndone sets UndoneBy in the release that a rollback undoes. If that release is itself a rollback, the one that it
// undid is in force again, and so on down the chain.
func markUndone(tx store.Writer, rollback *Release) error {
	for by, undoes := rollback, true; by.RollbackOf != 0; undoes = !undoes {
		target, err := store.GetJSON[Release](tx, releaseKey(by.RollbackOf))
		if target == nil {
			return err
		}
		if target.UndoneBy = 0; undoes {
			target.UndoneBy = by.Number
		}
		if err := store.PutJSON(tx, releaseKey(target.Number), target); err != nil {
			return err
		}
		by = target
	}
	return nil
}

// MarkUndoneReleases is the migration step that sets UndoneBy in the releases of format 1.
func MarkUndoneReleases(tx store.Writer, _ *catalog.Catalog, from []byte) (next []byte, err error) {
	return store.Batch(tx, releaseSpace.Key(), from, func(_, value []byte) error {
		var release Release
		if err := json.Unmarshal(value, &release); err != nil {
			return err
		}
		return markUndone(tx, &release)
	})
}

// Superseding is an item that a later release changed again.
type Superseding struct {
	authoring.ItemRef
	// By is the latest such release that still stands, which is the one to roll back first.
	By uint64 `json:"by,omitzero"`
}

// supersededBy finds the release whose change to an item stands in the way of undoing release n.
func supersededBy(tx store.Reader, key metadata.Key, n uint64) (uint64, error) {
	const searched = 100
	var later [][]byte
	prefix := historySpace.Key(string(key.Type), key.Name)
	since := store.Range{Start: historySpace.Key(string(key.Type), key.Name, store.Ordered(n+1)), End: store.Prefix(prefix).End, Reverse: true}
	err := tx.Scan(since, func(at, _ []byte) bool {
		later = append(later, releaseKey(binary.BigEndian.Uint64(at[len(prefix):])))
		return len(later) < searched
	})
	if err != nil {
		return 0, err
	}
	releases, err := authoring.GetAll[Release](tx, later)
	for _, release := range releases {
		if release.UndoneBy == 0 && release.RollbackOf <= n {
			return release.Number, err
		}
	}
	return 0, err
}
