// Package jobs is a durable queue of timed work, shared by every node of a deployment.
//
// A worker takes a job by leasing it, and renews the lease while it works. If
// the worker dies the lease runs out and the job is due again, so a job runs at
// least once. What a handler writes together with Job.Finish happens exactly once.
package jobs

import (
	"encoding/binary"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/store"
)

const (
	byID    store.Space = "fj" // queue, id -> entry
	byDue   store.Space = "fq" // queue, due time, id -> id
	byGroup store.Space = "jg" // queue, group, due time, id -> id; replaces byDue while the group has no free worker
	byLine  store.Space = "jl" // queue, line, place -> id
)

// Queue is one named queue, whose jobs carry a T.
type Queue[T any] struct {
	// Group, if set, returns the group of a job, such as the host that it calls. A group gets only a share
	// of a node's workers, so a group that hangs cannot delay the others.
	Group func(*T) string
	// Line, if set, returns the line that a job belongs to, or "" for none. The jobs of a line run one at
	// a time, in the order in which they were put.
	Line func(*T) string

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
	Takes int `json:"takes,omitzero"`
	// SetAside is the job's group while the job waits for that group to have a free worker.
	SetAside string         `json:"setAside,omitzero"`
	Line     string         `json:"line,omitzero"`
	Place    uint64         `json:"place,omitzero"`
	Payload  jsontext.Value `json:"payload"`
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
	e := &entry{Due: due, Payload: raw}
	if q.Line != nil {
		e.Line = q.Line(&payload)
	}
	if e.Line != "" {
		return q.joinLine(tx, id, e)
	}
	return q.store(tx, id, e)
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

// Pass returns the pass over the queue's jobs.
func (q *Queue[T]) Pass(visit func(tx store.Writer, id string, payload *T) error) store.Pass {
	prefix := byID.Key(q.name)
	return store.Pass{Prefix: prefix, Visit: func(tx store.Writer, key, _ []byte) error {
		id := string(key[len(prefix) : len(key)-1])
		payload, err := q.Get(tx, id) // an earlier visit may have changed the job
		if payload == nil || err != nil {
			return err
		}
		return visit(tx, id, payload)
	}}
}

// Cancel removes a job, if there is one. A worker that has it can no longer finish it.
func (q *Queue[T]) Cancel(tx store.Writer, id string) error {
	e, err := q.load(tx, id)
	if e == nil {
		return err
	}
	return q.remove(tx, id, e)
}

// Job is a leased job.
type Job[T any] struct {
	ID      string
	Payload T

	queue *Queue[T]
	group string
	lease string
	takes int
}

// Finish removes the job. It reports false if the job was cancelled, replaced or
// taken by another worker; the transaction must then write nothing for it.
func (j *Job[T]) Finish(tx store.Writer) (held bool, err error) {
	e, err := j.held(tx)
	if e != nil {
		err = j.queue.remove(tx, j.ID, e)
	}
	return e != nil, err
}

// Retry releases the job to run again at due, with a new payload. The job keeps its place in its line.
// Retry does nothing if the worker no longer holds the job.
func (j *Job[T]) Retry(tx store.Writer, due time.Time, payload T) error {
	e, err := j.held(tx)
	if e == nil {
		return err
	}
	if e.Payload, err = json.Marshal(payload, jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	e.Lease, e.Takes = "", 0
	return j.queue.move(tx, j.ID, e, due)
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

func (q *Queue[T]) load(tx store.Reader, id string) (*entry, error) {
	return store.GetJSON[entry](tx, byID.Key(q.name, id))
}

// dueKey returns the key by which workers find the job. It is not stored until the job is first in its line.
func (q *Queue[T]) dueKey(id string, e *entry) []byte {
	if e.SetAside != "" {
		return byGroup.Key(q.name, e.SetAside, instant(e.Due), id)
	}
	return byDue.Key(q.name, instant(e.Due), id)
}

func (q *Queue[T]) store(tx store.Writer, id string, e *entry) error {
	tx.Put(q.dueKey(id, e), []byte(id))
	return store.PutJSON(tx, byID.Key(q.name, id), e)
}

func (q *Queue[T]) remove(tx store.Writer, id string, e *entry) error {
	tx.Delete(q.dueKey(id, e))
	tx.Delete(byID.Key(q.name, id))
	if e.Line != "" {
		return q.leaveLine(tx, e)
	}
	return nil
}

func (q *Queue[T]) move(tx store.Writer, id string, e *entry, due time.Time) error {
	tx.Delete(q.dueKey(id, e))
	e.Due, e.SetAside = due, ""
	return q.store(tx, id, e)
}

func instant(t time.Time) string { return store.Ordered(uint64(max(t.UnixMicro(), 0))) }

// dueTime reads the instant with which part begins.
func dueTime(part []byte) time.Time { return time.UnixMicro(int64(binary.BigEndian.Uint64(part))) }
