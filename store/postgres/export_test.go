package postgres

import (
	"testing"

	"github.com/draftgate/draftgate/store"
)

// HoldOpen writes a key in a transaction that has its id at once, and commits when the result is called.
func (s *Store) HoldOpen(t *testing.T, key, value string) (finish func()) {
	tx := &transaction{ctx: t.Context(), store: s, begin: []step{{statement: beginWrite}}}
	if err := tx.send(step{statement: putKeys, parameters: [][]byte{byteaArray([][]byte{[]byte(key)}), byteaArray([][]byte{nil})}}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if !tx.commitSent {
			tx.end()
		}
	})
	return func() {
		defer tx.end()
		writes := store.NewOverlay(tx)
		writes.Put([]byte(key), []byte(value))
		if err := tx.commit(writes); err != nil {
			t.Fatal(err)
		}
	}
}

// TrimLog deletes the whole log, and returns how many rows are left in it.
func (s *Store) TrimLog(t *testing.T) (left int) {
	s.background.Wait()
	s.trimLog(0)
	tx := &transaction{ctx: t.Context(), store: s, begin: []step{{statement: beginRead}}}
	defer tx.end()
	if err := tx.send(step{selectLog, [][]byte{logKey(0), logKey(1 << 62), bigint(10)}, func([][]byte) { left++ }}); err != nil {
		t.Fatal(err)
	}
	return left
}
