package release

import (
	"encoding/binary"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// FormerObjects visits each version of an object that a release has replaced or removed, with that release's number.
func FormerObjects(tx store.Reader, visit func(release uint64, version catalog.Item)) error {
	// A key is the object's name and the number, each followed by a zero byte.
	const numberBytes = 8
	prefix := historySpace.Key(string(metadata.TypeObject))
	var numbers []uint64
	var keys [][]byte
	err := tx.Scan(store.Prefix(prefix), func(key, _ []byte) bool {
		at := len(key) - 1 - numberBytes
		n, name := binary.BigEndian.Uint64(key[at:]), string(key[len(prefix):at-1])
		numbers, keys = append(numbers, n), append(keys, versionKey(n, metadata.Key{Type: metadata.TypeObject, Name: name}))
		return true
	})
	const perRead = 100
	for start := 0; start < len(keys) && err == nil; start += perRead {
		var changes []storedChange
		changes, err = authoring.GetAll[storedChange](tx, keys[start:min(start+perRead, len(keys))])
		for i, change := range changes {
			if change.Before.Layout != nil {
				visit(numbers[start+i], change.Before.item(change.Key()))
			}
		}
	}
	return err
}
