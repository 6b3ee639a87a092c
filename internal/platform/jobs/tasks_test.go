package jobs

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

// marking appends a byte to each key of two ranges, so a key that is visited twice shows it. Its batches
// are full after seven keys.
func marking(b *Batch, task *Task[string]) (complete bool, err error) {
	mark := func(tx store.Writer, key, value []byte) error {
		tx.Put(key, append(value, task.State...))
		if task.Done++; task.Done%7 == 0 {
			b.writes = maxWrites
		}
		return nil
	}
	task.Place, err = b.Walk(task.Place, store.Pass{Prefix: []byte("x"), Visit: mark}, store.Pass{Prefix: []byte("none"), Visit: mark}, store.Pass{Prefix: []byte("y"), Visit: mark})
	return task.Place == nil, err
}

func startMarking(t *testing.T, db store.Store, tasks *Tasks[string]) {
	t.Helper()
	update(t, db, func(tx store.Writer) error {
		for n := range 30 {
			tx.Put(fmt.Appendf(nil, "x%02d", n), nil)
			tx.Put(fmt.Appendf(nil, "y%02d", n), nil)
		}
		return tasks.Put(tx, &Task[string]{ID: "t", State: "m", Total: 60})
	})
}

func marks(t *testing.T, db store.Store) (counts map[string]int) {
	t.Helper()
	update(t, db, func(tx store.Writer) error {
		counts = map[string]int{}
		return tx.Scan(store.Range{Start: []byte("x")}, func(_, value []byte) bool { counts[string(value)]++; return true })
	})
	return counts
}

func TestEachBatchCountsOnceOnAnyNodeAndAfterAFailure(t *testing.T) {
	t.Parallel()
	db := storetest.Open(t)
	broken := errors.New("broken")
	failing := NewTasks("marks", db, time.Now, func(b *Batch, task *Task[string]) (bool, error) {
		complete, err := marking(b, task)
		if task.Done > 14 {
			err = broken
		}
		return complete, err
	})
	startMarking(t, db, failing)
	if _, err := failing.Wait(t.Context(), "t"); !errors.Is(err, broken) {
		t.Fatalf("the failing node got %v", err)
	}
	var nodes sync.WaitGroup
	for range 3 {
		nodes.Go(func() {
			if task, err := NewTasks("marks", db, time.Now, marking).Wait(t.Context(), "t"); err != nil || task.Done != 60 || task.Ended.IsZero() {
				t.Errorf("the task is %+v: %v", task, err)
			}
		})
	}
	nodes.Wait()
	if got := marks(t, db); got["m"] != 60 {
		t.Errorf("the marks are %v", got)
	}
}

func TestATaskSleepsIsCancelledAndIsForgotten(t *testing.T) {
	t.Parallel()
	db, now := storetest.Open(t), time.Now()
	tasks := NewTasks("marks", db, func() time.Time { return now }, func(b *Batch, task *Task[string]) (bool, error) {
		task.NotBefore = now.Add(time.Hour)
		return marking(b, task)
	})
	after := func(d time.Duration) (task *Task[string]) {
		now = now.Add(d)
		if err := tasks.Drain(t.Context()); err != nil {
			t.Fatal(err)
		}
		update(t, db, func(tx store.Writer) (err error) { task, err = tasks.Get(tx, "t"); return err })
		return task
	}
	startMarking(t, db, tasks)
	first, asleep, second := after(0).Done, after(time.Minute).Done, after(time.Hour).Done
	if first == 0 || asleep != first || second <= first {
		t.Fatalf("the progress was %d, %d, %d", first, asleep, second)
	}
	update(t, db, func(tx store.Writer) error { _, err := tasks.Cancel(tx, "t"); return err })
	if task := after(2 * time.Hour); !task.Cancelled || marks(t, db)["m"] != second {
		t.Errorf("after cancelling, the task is %+v and the marks are %v", task, marks(t, db))
	}
	if task := after(keepEnded); task != nil {
		t.Errorf("a day later the task is %+v", task)
	}
}
