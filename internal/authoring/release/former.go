package release

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// FormerObjects implements history.FormerObjects.
func FormerObjects(tx store.Reader, visit func(release uint64, at time.Time, version catalog.Item)) error {
	type change struct {
		name    string
		release uint64
	}
	var changes []change
	prefix := historySpace.Key(string(metadata.TypeObject))
	err := tx.Scan(store.Prefix(prefix), func(key, _ []byte) bool {
		name, number, _ := bytes.Cut(key[len(prefix):], []byte{0})
		changes = append(changes, change{string(name), binary.BigEndian.Uint64(number)})
		return true
	})
	if err != nil {
		return err
	}
	for part := range slices.Chunk(changes, pageOfReleases) {
		var releaseKeys, versionKeys [][]byte
		for _, c := range part {
			releaseKeys = append(releaseKeys, releaseKey(c.release))
			versionKeys = append(versionKeys, versionKey(c.release, metadata.Key{Type: metadata.TypeObject, Name: c.name}))
		}
		releases, err := authoring.GetAll[Release](tx, releaseKeys)
		if err != nil {
			return err
		}
		versions, err := authoring.GetAll[storedChange](tx, versionKeys)
		if err != nil {
			return err
		}
		for i, v := range versions {
			if v.Before.Layout != nil {
				visit(releases[i].Number, releases[i].Time, v.Before.item(v.Key()))
			}
		}
	}
	return nil
}
