// Package jobs is a durable queue of timed work, shared by every node of a deployment.
//
// A worker takes a job by leasing it, and renews the lease while it works. If
// the worker dies the lease runs out and the job is due again, so a job runs at
// least once. What a handler writes together with Job.Finish happens exactly once.
package jobs

import (
	"crypto/rand"
	"encoding/binary"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/store"
)

const (
	byID  store.Space = "fj" // queue, id -> entry
	byDue store.Space = "fq" // queue, due time, id -> id
)

// Queue is one named queue, whose jobs carry a T.
type Queue[T any] struct {
	name string
	db   store.Store
	now  func() time.Time
	wake chan struct{}
}

// New returns the queue of that name.
func New[T any](name string, db store.Store, now func() time.Time) *Queue[T] {
	return &Queue[T]{name: name, db: db, now: now, wake: make(chan struct{}, 1)}
}

// entry is a stored job.
type entry struct {
	Due time.Time `json:"due"`
	// Lease is set while a worker has the job; Due is then the lease's end.
	Lease string `json:"lease,omitzero"`
	// Takes counts the leases so far.
	Takes   int            `json:"takes,omitzero"`
	Payload jsontext.Value `json:"payload"`
}

// Put schedules a job, in place of any other with the same id.
func (q *Queue[T]) Put(tx store.Writer, id string, due time.Time, payload T) error {
	raw, err := json.Marshal(payload, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	if err := q.Cancel(tx, id); err != nil {
		return err
	}
	tx.AfterCommit(q.signal)
	return q.store(tx, id, &entry{Due: due, Payload: raw})
}

// Get returns the payload of a job, or nil if there is none.
func (q *Queue[T]) Get(tx store.Reader, id string) (*T, error) {
	e, err := q.load(tx, id)
	if e == nil {
		return nil, err
	}
	payload := new(T)
	return payload, json.Unmarshal(e.Payload, payload)
}

// Cancel removes a job, if there is one. A worker that has it can no longer finish it.
func (q *Queue[T]) Cancel(tx store.Writer, id string) error {
	e, err := q.load(tx, id)
	if e != nil {
		q.remove(tx, id, e)
	}
	return err
}

// Job is a leased job.
type Job[T any] struct {
	ID      string
	Payload T

	queue *Queue[T]
	lease string
	takes int
}

// Finish removes the job. It reports false if the job was cancelled, replaced or
// taken by another worker; the transaction must then write nothing for it.
func (j *Job[T]) Finish(tx store.Writer) (held bool, err error) {
	e, err := j.held(tx)
	if e != nil {
		j.queue.remove(tx, j.ID, e)
	}
	return e != nil, err
}

// postpone keeps the job from other workers until due.
func (j *Job[T]) postpone(tx store.Writer, due time.Time) error {
	e, err := j.held(tx)
	if e == nil {
		return err
	}
	return j.queue.move(tx, j.ID, e, due)
}

func (j *Job[T]) held(tx store.Reader) (*entry, error) {
	e, err := j.queue.load(tx, j.ID)
	if e == nil || e.Lease != j.lease {
		return nil, err
	}
	return e, nil
}

// take leases up to limit due jobs.
func (q *Queue[T]) take(tx store.Writer, limit int) ([]*Job[T], error) {
	now := q.now()
	var ids []string
	due := store.Range{Start: byDue.Key(q.name), End: byDue.Key(q.name, instant(now.Add(time.Microsecond))), Expect: limit}
	err := tx.Scan(due, func(_, id []byte) bool {
		ids = append(ids, string(id))
		return len(ids) < limit
	})
	if err != nil {
		return nil, err
	}
	taken := make([]*Job[T], len(ids))
	for i, id := range ids {
		e, err := q.load(tx, id)
		if err != nil {
			return nil, err
		}
		e.Lease, e.Takes = rand.Text(), e.Takes+1
		taken[i] = &Job[T]{ID: id, takes: e.Takes, queue: q, lease: e.Lease}
		if err := json.Unmarshal(e.Payload, &taken[i].Payload); err != nil {
			return nil, err
		}
		if err := q.move(tx, id, e, now.Add(leaseTime)); err != nil {
			return nil, err
		}
	}
	return taken, nil
}

func (q *Queue[T]) load(tx store.Reader, id string) (*entry, error) {
	return store.GetJSON[entry](tx, byID.Key(q.name, id))
}

func (q *Queue[T]) store(tx store.Writer, id string, e *entry) error {
	tx.Put(byDue.Key(q.name, instant(e.Due), id), []byte(id))
	return store.PutJSON(tx, byID.Key(q.name, id), e)
}

func (q *Queue[T]) remove(tx store.Writer, id string, e *entry) {
	tx.Delete(byDue.Key(q.name, instant(e.Due), id))
	tx.Delete(byID.Key(q.name, id))
}

func (q *Queue[T]) move(tx store.Writer, id string, e *entry, due time.Time) error {
	q.remove(tx, id, e)
	e.Due = due
	return q.store(tx, id, e)
}

func instant(t time.Time) string { return store.Ordered(uint64(max(t.UnixMicro(), 0))) }

// dueTime reads the instant with which part begins.
func dueTime(part []byte) time.Time { return time.UnixMicro(int64(binary.BigEndian.Uint64(part))) }
