package jobs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

// byThousands is a queue in which the thousands of a payload are its group.
func byThousands(db store.Store, now func() time.Time) *Queue[int] {
	q := New[int]("q", db, now)
	q.Group = func(n *int) string { return strconv.Itoa(*n / 1000) }
	return q
}

func TestGroupsThatHangLeaveWorkersForOthers(t *testing.T) {
	db, now := storetest.Open(t), time.Now()
	clock := func() time.Time { return now }
	q := byThousands(db, clock)
	const hung, each, other = 5, 60, 9000
	update(t, db, func(tx store.Writer) (err error) {
		for i := range hung * each {
			err = errors.Join(err, q.Put(tx, fmt.Sprintf("%03d", i), now, i/each*1000))
		}
		return errors.Join(err, q.Put(tx, "last", now, other))
	})
	busy, reached := newCrew(64), false
	for sleep := time.Duration(0); sleep <= 0; {
		taken, next, err := q.takeDue(t.Context(), busy.load())
		if sleep = next; err != nil {
			t.Fatal(err)
		}
		for _, job := range taken {
			busy.add(job.group, 1)
			reached = reached || job.Payload == other
		}
	}
	if l := busy.load(); !reached || l.idle == 0 || l.busy["0"] != 16 {
		t.Errorf("the last job was reached: %t, with the load %v", reached, l)
	}
	// The node dies, and another does every job, also those that were set aside.
	now = now.Add(leaseTime)
	done, err := byThousands(db, clock).Drain(t.Context(), func(ctx context.Context, job *Job[int]) error {
		_, err := finish(ctx, job)
		return err
	})
	if done != hung*each+1 || err != nil {
		t.Errorf("%d jobs were done: %v", done, err)
	}
	wantNoKeys(t, db)
}

func wantNoKeys(t *testing.T, db store.Store) {
	update(t, db, func(tx store.Writer) (err error) {
		for _, space := range []store.Space{byID, byDue, byGroup, byLine} {
			err = errors.Join(err, tx.Scan(store.Prefix(space.Key()), func(key, _ []byte) bool {
				t.Errorf("the key %q is left", key)
				return false
			}))
		}
		return err
	})
}

func TestALineKeepsItsOrderAcrossNodesAndRetries(t *testing.T) {
	const lines, each, cancelled = 4, 10, 4 * 3
	db := storetest.Open(t)
	node := func() *Queue[int] {
		q := byThousands(db, time.Now)
		q.Line = func(n *int) string { return strconv.Itoa(*n % lines) }
		return q
	}
	update(t, db, func(tx store.Writer) (err error) {
		for n := range lines * each { // each is due before those ahead of it
			err = errors.Join(err, node().Put(tx, strconv.Itoa(n), time.Now().Add(-time.Duration(n)*time.Second), n))
		}
		return errors.Join(err, node().Cancel(tx, strconv.Itoa(cancelled)))
	})
	ctx, stop := context.WithCancel(t.Context())
	var nodes sync.WaitGroup
	var tried sync.Map
	started, ended := make(chan int, 3*lines*each), make(chan bool, lines*each)
	for range 3 {
		nodes.Go(func() {
			node().Run(ctx, 8, func(ctx context.Context, job *Job[int]) error {
				if _, again := tried.LoadOrStore(job.ID, true); !again {
					return db.Update(ctx, func(tx store.Writer) error { return job.Retry(tx, time.Now().Add(time.Millisecond), job.Payload) })
				}
				started <- job.Payload
				held, err := finish(ctx, job)
				if held && err == nil {
					ended <- true
				}
				return err
			})
		})
	}
	for range lines*each - 1 {
		<-ended
	}
	stop()
	nodes.Wait()
	close(started)
	var order [lines][]int
	for n := range started {
		order[n%lines] = append(order[n%lines], n)
	}
	for _, line := range order {
		if !slices.IsSorted(line) || slices.Contains(line, cancelled) {
			t.Errorf("a line ran as %v", line)
		}
	}
	wantNoKeys(t, db)
}

func TestStoredJobsJoinTheirLinesWhenPutAgain(t *testing.T) {
	db, now := storetest.Open(t), time.Now()
	q := New[int]("q", db, func() time.Time { return now })
	update(t, db, func(tx store.Writer) error {
		return errors.Join(q.Put(tx, "a", now, 1), q.Put(tx, "b", now.Add(-time.Hour), 2))
	})
	q.Line = func(*int) string { return "one" }
	update(t, db, func(tx store.Writer) error {
		_, err := q.PutAgain(tx, nil, func(n *int) { *n *= 10 })
		return err
	})
	var order []int
	_, err := q.Drain(t.Context(), func(ctx context.Context, job *Job[int]) error {
		order = append(order, job.Payload)
		_, err := finish(ctx, job)
		return err
	})
	if !slices.Equal(order, []int{10, 20}) || err != nil {
		t.Errorf("the jobs ran as %v: %v", order, err)
	}
	wantNoKeys(t, db)
}
