// Package storetest gives tests a real store, and holds the suite that every back end passes.
package storetest

import (
	"path/filepath"
	"testing"

	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/bolt"
)

// Open returns an empty bbolt store that lasts as long as the test.
func Open(t testing.TB) store.Store {
	t.Helper()
	db, err := bolt.Open(filepath.Join(t.TempDir(), "draftgate.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := db.Close(); err != nil {
			t.Error(err)
		}
	})
	return db
}
