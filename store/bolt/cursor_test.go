package bolt

import (
	"fmt"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/draftgate/draftgate/store"
)

// In a shared commit, an earlier writer's deletions leave empty pages for a later one to scan.
func TestAReverseScanCrossesPagesEmptiedInItsCommit(t *testing.T) {
	s, err := Open(filepath.Join(t.TempDir(), "store"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	key := func(n int) []byte { return fmt.Appendf(nil, "r%04d", n) }
	err = s.Update(t.Context(), func(tx store.Writer) error {
		for n := range 1000 {
			tx.Put(key(n), make([]byte, 200))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	err = s.db.Update(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(bucketName)
		for n := 100; n < 900; n++ {
			if err := bucket.Delete(key(n)); err != nil {
				return err
			}
		}
		for _, c := range [][3]int{{0, 1000, 200}, {0, 500, 100}, {500, 1000, 100}} {
			visited := 0
			keys := store.Range{Start: key(c[0]), End: key(c[1]), Reverse: true}
			if err := (reader{bucket}).Scan(keys, func(_, _ []byte) bool { visited++; return true }); err != nil {
				return err
			}
			if visited != c[2] {
				t.Errorf("from %d down to %d visits %d keys, want %d", c[1], c[0], visited, c[2])
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
