package jobs

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

func update(t *testing.T, db store.Store, fn func(store.Writer) error) {
	t.Helper()
	if err := db.Update(t.Context(), fn); err != nil {
		t.Fatal(err)
	}
}

func finish(ctx context.Context, job *Job[int]) (held bool, err error) {
	err = job.queue.db.Update(ctx, func(tx store.Writer) (err error) {
		held, err = job.Finish(tx)
		return err
	})
	return held, err
}

func TestSeveralNodesTakeEachJobOnce(t *testing.T) {
	const count = 200
	db := storetest.Open(t)
	update(t, db, func(tx store.Writer) (err error) {
		q := New[int]("q", db, time.Now)
		for n := range count {
			err = errors.Join(err, q.Put(tx, strconv.Itoa(n), time.Now(), n))
		}
		return err
	})
	ctx, stop := context.WithCancel(t.Context())
	handled := make(chan int, 3*count)
	var nodes sync.WaitGroup
	for range 3 {
		q := New[int]("q", db, time.Now)
		nodes.Go(func() {
			q.Run(ctx, 4, func(ctx context.Context, job *Job[int]) error {
				handled <- job.Payload
				_, err := finish(ctx, job)
				return err
			})
		})
	}
	seen := map[int]bool{}
	for range count {
		seen[<-handled] = true
	}
	stop()
	nodes.Wait()
	if len(seen) != count {
		t.Errorf("%d different jobs among the first %d", len(seen), count)
	}
}

func TestAnotherNodeTakesOverWhenALeaseRunsOut(t *testing.T) {
	db, now := storetest.Open(t), time.Now()
	q := New[int]("q", db, func() time.Time { return now })
	update(t, db, func(tx store.Writer) error { return q.Put(tx, "a", now.Add(time.Hour), 7) })
	takeAfter := func(d time.Duration, want int) []*Job[int] {
		t.Helper()
		now = now.Add(d)
		taken, _, err := q.takeDue(t.Context(), load{idle: 5})
		if err != nil || len(taken) != want {
			t.Fatalf("took %d jobs, want %d: %v", len(taken), want, err)
		}
		return taken
	}
	takeAfter(time.Minute, 0)
	stalled := takeAfter(59*time.Minute, 1)[0]
	takeAfter(leaseTime/2, 0)
	second := takeAfter(leaseTime, 1)[0]
	if held, err := finish(t.Context(), stalled); held || err != nil {
		t.Errorf("the stalled worker finished: %t, %v", held, err)
	}
	if held, err := finish(t.Context(), second); !held || second.Payload != 7 {
		t.Errorf("the second worker: %t, %v, payload %d", held, err, second.Payload)
	}
	takeAfter(time.Hour, 0)
}

func TestAJobThatPanicsIsTriedAgainLater(t *testing.T) {
	db, now := storetest.Open(t), time.Now()
	q := New[int]("q", db, func() time.Time { return now })
	update(t, db, func(tx store.Writer) error { return q.Put(tx, "a", now, 1) })
	if _, err := q.Drain(t.Context(), func(context.Context, *Job[int]) error { panic("bug") }); err == nil {
		t.Fatal("no error")
	}
	for _, want := range []int{0, 1, 0} {
		done, err := q.Drain(t.Context(), func(ctx context.Context, job *Job[int]) error {
			_, err := finish(ctx, job)
			return err
		})
		if done != want || err != nil {
			t.Fatalf("did %d jobs, want %d: %v", done, want, err)
		}
		now = now.Add(time.Second)
	}
}
