package jobs

import (
	"bytes"
	"context"
	"crypto/rand"
	"maps"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/store"
)

// maxSetAside bounds how many jobs one transaction looks at beyond those that it can take.
const maxSetAside = 100

// load is what a node's workers are doing.
type load struct {
	idle int
	// busy counts the workers by group.
	busy map[string]int
}

// admits reports whether a job of the group may start. A group may grow only while it has fewer than a
// third as many workers as are idle. One group thus gets about a quarter of all workers, and groups that
// hang leave workers for the rest.
func (l load) admits(group string) bool {
	return l.idle > 0 && (group == "" || 3*l.busy[group] < l.idle)
}

func (l *load) add(group string, workers int) {
	l.idle -= workers
	if l.busy[group] += workers; l.busy[group] == 0 {
		delete(l.busy, group)
	}
}

func (l load) clone() load {
	busy := map[string]int{}
	maps.Copy(busy, l.busy)
	return load{l.idle, busy}
}

// crew is a load that several goroutines change.
type crew struct {
	mu  sync.Mutex
	now load
}

func newCrew(workers int) *crew { return &crew{now: load{workers, map[string]int{}}} }

func (c *crew) load() load {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now.clone()
}

func (c *crew) add(group string, workers int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now.add(group, workers)
}

// takeDue leases due jobs, and says how long to sleep before looking again. An idle queue costs no write.
func (q *Queue[T]) takeDue(ctx context.Context, l load) (taken []*Job[T], sleep time.Duration, err error) {
	var turns []string
	err = q.db.View(ctx, func(tx store.Reader) (err error) {
		if turns, err = q.turns(tx, l); err != nil {
			return err
		}
		if sleep = maxSleep; len(turns) > 0 {
			sleep = 0
		}
		prefix := byDue.Key(q.name)
		first := store.Prefix(prefix)
		first.Expect = 1
		return tx.Scan(first, func(key, _ []byte) bool {
			sleep = min(sleep, dueTime(key[len(prefix):]).Sub(q.now()))
			return false
		})
	})
	if err == nil && sleep <= 0 {
		err = q.db.Update(ctx, func(tx store.Writer) (err error) {
			taken, err = q.take(tx, l.clone(), turns)
			return err
		})
	}
	if err != nil {
		return nil, maxSleep, err
	}
	return taken, sleep, nil
}

// turns lists the groups that have jobs set aside and may start one now. It reads one key for each group
// with such jobs. Only groups that were busy have any, so there are few.
func (q *Queue[T]) turns(tx store.Reader, l load) (groups []string, err error) {
	prefix := byGroup.Key(q.name)
	rest := store.Prefix(prefix)
	rest.Expect = 1
	for found := q.Group != nil; found && err == nil; {
		found = false
		err = tx.Scan(rest, func(key, _ []byte) bool {
			group, _, _ := bytes.Cut(key[len(prefix):], []byte{0})
			if l.admits(string(group)) {
				groups = append(groups, string(group))
			}
			found, rest.Start = true, store.Prefix(byGroup.Key(q.name, string(group))).End
			return false
		})
	}
	return groups, err
}

// take leases the jobs that l admits: first those set aside for the groups in turns, then the due ones. A
// due job whose group is at its limit is set aside, so that later calls need not scan past it.
func (q *Queue[T]) take(tx store.Writer, l load, turns []string) (taken []*Job[T], err error) {
	now := q.now()
	from := func(r store.Range, limit int, group string) error {
		ids, err := firstIDs(tx, r, limit)
		for i := 0; err == nil && i < len(ids) && l.admits(group); i++ {
			var job *Job[T]
			if job, err = q.lease(tx, ids[i], l, now); job != nil {
				taken = append(taken, job)
				l.add(job.group, 1)
			}
		}
		return err
	}
	for _, group := range turns {
		if err := from(store.Prefix(byGroup.Key(q.name, group)), l.idle/3+1, group); err != nil {
			return nil, err
		}
	}
	limit := l.idle
	if q.Group != nil {
		limit += maxSetAside
	}
	err = from(store.Range{Start: byDue.Key(q.name), End: byDue.Key(q.name, instant(now.Add(time.Microsecond)))}, limit, "")
	return taken, err
}

// lease takes a job, or sets it aside and returns nil.
func (q *Queue[T]) lease(tx store.Writer, id string, l load, now time.Time) (*Job[T], error) {
	e, err := q.load(tx, id)
	if e == nil {
		return nil, err
	}
	job := &Job[T]{ID: id, queue: q, takes: e.Takes + 1, lease: rand.Text()}
	if err := json.Unmarshal(e.Payload, &job.Payload); err != nil {
		return nil, err
	}
	if q.Group != nil {
		job.group = q.Group(&job.Payload)
	}
	if !l.admits(job.group) {
		tx.Delete(q.dueKey(id, e))
		e.SetAside = job.group
		return nil, q.store(tx, id, e)
	}
	e.Lease, e.Takes = job.lease, job.takes
	return job, q.move(tx, id, e, now.Add(leaseTime))
}

// firstIDs returns up to limit values from the start of a range. A limit below 1 counts as 1.
func firstIDs(tx store.Reader, r store.Range, limit int) (ids []string, err error) {
	r.Expect = limit
	err = tx.Scan(r, func(_, id []byte) bool {
		ids = append(ids, string(id))
		return len(ids) < limit
	})
	return ids, err
}
