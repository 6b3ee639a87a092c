package bolt_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/bolt"
	"github.com/draftgate/draftgate/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Conformance(t, func(t *testing.T) []store.Store { return []store.Store{storetest.Open(t)} })
}

func TestPanicFailsOnlyItsOwnUpdate(t *testing.T) {
	db := storetest.Open(t)
	if err := db.Update(t.Context(), func(store.Writer) error { panic("boom") }); err == nil {
		t.Error("the panic was not reported")
	}
	if err := db.Update(t.Context(), func(tx store.Writer) error { tx.Put([]byte("r"), nil); return nil }); err != nil {
		t.Error(err)
	}
}

func storeFile(t *testing.T, formatVersion string) []byte {
	path := filepath.Join(t.TempDir(), "store")
	db, err := bolt.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	err = db.Update(t.Context(), func(tx store.Writer) error {
		for i := range 2000 {
			tx.Put(fmt.Append(nil, "r", i), bytes.Repeat([]byte("x"), 100))
		}
		tx.Put(store.FormatKey, []byte(formatVersion))
		return nil
	})
	if err != nil || db.Close() != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestRefusedFileIsLeftAsItWas(t *testing.T) {
	good := storeFile(t, "1")
	page := os.Getpagesize()
	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"newer format":      {storeFile(t, "99"), "newer Draftgate"},
		"other file":        {bytes.Repeat([]byte("not a store\n"), 5000), "damaged"},
		"a few bytes":       {[]byte("x"), "damaged"},
		"cut short":         {good[:20*page], "damaged"},
		"pages overwritten": {append(bytes.Clone(good[:2*page]), bytes.Repeat([]byte{0xab}, len(good)-2*page)...), "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "store")
			if err := os.WriteFile(path, c.content, 0o600); err != nil {
				t.Fatal(err)
			}
			_, err := bolt.Open(path)
			if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v, want one line with %q", err, c.want)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(after, c.content) {
				t.Error("the file changed")
			}
		})
	}
}

func BenchmarkUpdate(b *testing.B) {
	for _, writersPerCore := range []int{1, 8} {
		b.Run(fmt.Sprint(writersPerCore, " writers a core"), func(b *testing.B) {
			db := storetest.Open(b)
			var next atomic.Uint64
			b.SetParallelism(writersPerCore)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					key := store.Space("rr").Key(store.Ordered(next.Add(1)))
					if err := db.Update(b.Context(), func(tx store.Writer) error { tx.Put(key, make([]byte, 200)); return nil }); err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}
