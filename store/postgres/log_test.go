package postgres_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

func put(t *testing.T, db store.Store, key, value string) {
	if err := db.Update(t.Context(), func(tx store.Writer) error { tx.Put([]byte(key), []byte(value)); return nil }); err != nil {
		t.Error(err)
	}
}

// remembered reads a range through its memo, fails if that differs from the range itself, and reports whether the
// memo already had it.
func remembered(t *testing.T, db store.Store, prefix string) (had bool) {
	keys := store.Prefix([]byte(prefix))
	err := db.View(t.Context(), func(tx store.Reader) error {
		var actual []byte
		if err := tx.Scan(keys, func(key, value []byte) bool { actual = append(append(actual, key...), value...); return true }); err != nil {
			return err
		}
		memo := store.MemosOf(tx).First(keys)
		if memo == nil {
			store.MemosOf(tx).Watch(keys)
			return nil
		}
		had = true
		kept, _, err := store.Recall(memo, 1, nil, func() ([]byte, int, error) { had = false; return actual, len(actual), nil })
		if !bytes.Equal(kept, actual) {
			t.Errorf("the memo has %s, and the store %s", kept, actual)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return had
}

func learn(t *testing.T, db store.Store, prefix string) {
	t.Helper()
	remembered(t, db, prefix)
	remembered(t, db, prefix)
	if !remembered(t, db, prefix) {
		t.Fatalf("%s is not remembered", prefix)
	}
}

func TestMemosFollowTheWritesOfEveryNode(t *testing.T) {
	url := storetest.PostgresURL(t)
	reader, writer := open(t, url), open(t, url)
	var writers, readers sync.WaitGroup
	var done atomic.Bool
	var hits atomic.Int64
	for n := range uint64(3) {
		writers.Go(func() {
			random := rand.New(rand.NewPCG(n, 3))
			for i := range 120 {
				put(t, []store.Store{reader, writer}[i%2], fmt.Sprintf("r%02d-%d", random.IntN(12), n), fmt.Sprint(i))
			}
		})
		readers.Go(func() {
			for i := 0; !done.Load() || hits.Load() == 0 && i < 10_000; i++ {
				if remembered(t, reader, fmt.Sprintf("r%02d", i/4%12)) {
					hits.Add(1)
				}
			}
		})
	}
	writers.Wait()
	done.Store(true)
	if readers.Wait(); hits.Load() == 0 {
		t.Error("no memo was used")
	}
}

func TestAMemoEndsWithAWriteThatCommitsLate(t *testing.T) {
	url := storetest.PostgresURL(t)
	reader, writer := open(t, url), open(t, url)
	commit := writer.HoldOpen(t, "ra", "late")
	put(t, writer, "rb", "early")
	learn(t, reader, "ra")
	learn(t, reader, "rb")
	commit()
	if remembered(t, reader, "ra") || !remembered(t, reader, "rb") {
		t.Error("exactly the memo of the late write must end")
	}
}

func TestANodeThatMissedPartOfTheLogStartsAfresh(t *testing.T) {
	url := storetest.PostgresURL(t)
	reader, writer := open(t, url), open(t, url)
	learn(t, reader, "ra")
	put(t, writer, "ra", "missed")
	if left := writer.TrimLog(t); left != 0 {
		t.Errorf("%d rows are left in the log", left)
	}
	if remembered(t, reader, "ra") {
		t.Error("the memo is still used")
	}
	learn(t, reader, "ra")
}

func TestWritersThatMeetOnAKeyTakeTurns(t *testing.T) {
	db := open(t, storetest.PostgresURL(t))
	const writers, each = 8, 25
	var all sync.WaitGroup
	for range writers {
		all.Go(func() {
			for range each {
				err := db.Update(t.Context(), func(tx store.Writer) error {
					marks, err := tx.Get([]byte("count"))
					tx.Put([]byte("count"), append(bytes.Clone(marks), 1))
					return err
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	err := db.View(t.Context(), func(tx store.Reader) error {
		marks, err := tx.Get([]byte("count"))
		if len(marks) != writers*each {
			t.Errorf("%d writes are stored", len(marks))
		}
		return err
	})
	if stats := db.Stats(); err != nil || stats.Locks > 0 || stats.Retries == 0 {
		t.Errorf("%v, %+v", err, stats)
	}
}
