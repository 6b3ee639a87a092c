package jobs

import (
	"context"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/store"
)

const (
	taskSpace store.Space = "jt" // queue, id -> Task

	// keepEnded is how long a task can still be read after its end.
	keepEnded = 24 * time.Hour
	// shift is how long a worker stays with one task. It then gives the task back, so that other tasks
	// get their turn, and so that the lease stays short and a crash delays the task by seconds only.
	shift = 2 * time.Second
)

// Task is a piece of long work. It is stored with each batch, so it is also the checkpoint.
type Task[T any] struct {
	ID string `json:"id"`
	// State is what the work is, and whatever the step must remember between batches.
	State T `json:"state"`
	// Place is free for the step's position, such as the result of Batch.Walk.
	Place []byte `json:"place,omitzero"`
	// Done and Total are the progress, in any unit. The step keeps them current.
	Done  int `json:"done,omitzero"`
	Total int `json:"total,omitzero"`
	// NotBefore, if it is in the future, puts the task to sleep until then.
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Ended is set once the last batch is stored, or the task is cancelled.
	Ended     time.Time `json:"ended,omitzero"`
	Cancelled bool      `json:"cancelled,omitzero"`
}

// Step does one batch of a task: it works until b.Full, updates the task, and reports whether the work is
// complete. Like any transaction function it may run twice. After an error nothing of the batch is stored
// and it is tried again later, so a step that must give up notes why in State and reports completion.
type Step[T any] func(b *Batch, task *Task[T]) (complete bool, err error)

// Tasks runs one kind of long work as a series of short transactions. Each commits together with its
// task, so every batch takes effect exactly once, whichever node runs it and wherever a crash falls.
type Tasks[T any] struct {
	queue *Queue[struct{}]
	step  Step[T]
}

// NewTasks returns the tasks of that name, which no queue may share. Call Run to work on them.
func NewTasks[T any](name string, db store.Store, now func() time.Time, step Step[T]) *Tasks[T] {
	return &Tasks[T]{New[struct{}](name, db, now), step}
}

// Put starts a task, in place of any other with the same id.
func (t *Tasks[T]) Put(tx store.Writer, task *Task[T]) error {
	due := t.queue.now()
	switch {
	case !task.Ended.IsZero():
		due = task.Ended.Add(keepEnded)
	case task.NotBefore.After(due):
		due = task.NotBefore
	}
	if err := t.queue.Put(tx, task.ID, due, struct{}{}); err != nil {
		return err
	}
	return store.PutJSON(tx, t.key(task.ID), task)
}

// Get returns a task as its last batch left it. It returns nil if there is none, or if it ended over a day ago.
func (t *Tasks[T]) Get(tx store.Reader, id string) (*Task[T], error) {
	return store.GetJSON[Task[T]](tx, t.key(id))
}

// AnyTask reports whether a task of that name is under way.
func AnyTask(tx store.Reader, name string) (found bool, err error) {
	err = store.ScanJSON(tx, store.Prefix(taskSpace.Key(name)), func(_ []byte, task *Task[jsontext.Value]) bool {
		found = task.Ended.IsZero()
		return !found
	})
	return found, err
}

// Cancel ends a task, and reports whether it was still under way. The batches so far stay, and none follows.
func (t *Tasks[T]) Cancel(tx store.Writer, id string) (bool, error) {
	task, err := t.Get(tx, id)
	if task == nil || !task.Ended.IsZero() {
		return false, err
	}
	task.Ended, task.Cancelled = t.queue.now(), true
	return true, t.Put(tx, task)
}

// Wait returns a task once it has ended or sleeps, or nil if there is none. It runs batches itself
// meanwhile, so it needs no Run. If ctx ends first, the task goes on in the background.
func (t *Tasks[T]) Wait(ctx context.Context, id string) (*Task[T], error) {
	var pace Pace
	for {
		task, err := t.runBatch(ctx, id, &pace)
		if err != nil || !t.isAwake(task) {
			return task, err
		}
	}
}

// Run works on the tasks until ctx ends.
func (t *Tasks[T]) Run(ctx context.Context) { t.queue.Run(ctx, 2, t.work) }

// Drain works on the tasks until none is due.
func (t *Tasks[T]) Drain(ctx context.Context) error {
	_, err := t.queue.Drain(ctx, t.work)
	return err
}

func (t *Tasks[T]) key(id string) []byte { return taskSpace.Key(t.queue.name, id) }

func (t *Tasks[T]) isAwake(task *Task[T]) bool {
	return task != nil && task.Ended.IsZero() && !task.NotBefore.After(t.queue.now())
}

// work runs a task's batches for one shift. It also deletes a task that ended long ago.
func (t *Tasks[T]) work(ctx context.Context, job *Job[struct{}]) error {
	var pace Pace
	for begun := time.Now(); time.Since(begun) < shift; {
		task, err := t.runBatch(ctx, job.ID, &pace)
		if err != nil {
			return err
		}
		if !t.isAwake(task) {
			break
		}
	}
	return t.queue.db.Update(ctx, func(tx store.Writer) error {
		if held, err := job.Finish(tx); !held || err != nil {
			return err
		}
		task, err := t.Get(tx, job.ID)
		if task == nil {
			return err
		}
		if !task.Ended.IsZero() && t.queue.now().Sub(task.Ended) >= keepEnded {
			tx.Delete(t.key(job.ID))
			return nil
		}
		return t.Put(tx, task)
	})
}

// runBatch runs the next batch of a task, if it is awake. It needs no lease, because it reads the
// checkpoint in the transaction that moves it.
func (t *Tasks[T]) runBatch(ctx context.Context, id string, pace *Pace) (task *Task[T], err error) {
	err = pace.Run(ctx, t.queue.db, func(b *Batch) (err error) {
		if task, err = t.Get(b, id); !t.isAwake(task) {
			return err
		}
		complete, err := t.step(b, task)
		if err != nil {
			return err
		}
		if complete {
			task.Ended = t.queue.now()
		}
		if t.isAwake(task) {
			return store.PutJSON(b, t.key(id), task)
		}
		return t.Put(b, task)
	})
	return task, err
}
