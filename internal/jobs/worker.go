package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/draftgate/draftgate/store"
)

const (
	leaseTime = 9 * time.Second
	// maxSleep bounds how late a node notices work that another node left behind.
	maxSleep   = 2 * time.Second
	maxBackoff = 10 * time.Minute
)

// Handler does a job and finishes it. After an error the job is tried again, later each time.
type Handler[T any] func(ctx context.Context, job *Job[T]) error

// Run hands due jobs to handle, at most workers at a time, until ctx ends.
func (q *Queue[T]) Run(ctx context.Context, workers int, handle Handler[T]) {
	var running sync.WaitGroup
	defer running.Wait()
	var busy atomic.Int64
	for ctx.Err() == nil {
		sleep := maxSleep
		if idle := workers - int(busy.Load()); idle > 0 {
			taken, next, err := q.takeDue(ctx, idle)
			if err != nil && ctx.Err() == nil {
				slog.ErrorContext(ctx, "cannot read the job queue", "queue", q.name, "error", err)
			}
			sleep = next
			busy.Add(int64(len(taken)))
			for _, job := range taken {
				running.Go(func() {
					if err := q.work(ctx, job, handle); err != nil && ctx.Err() == nil {
						slog.ErrorContext(ctx, "a job failed and will be tried again", "queue", q.name, "job", job.ID, "error", err)
					}
					busy.Add(-1)
					q.signal()
				})
			}
		}
		select {
		case <-ctx.Done():
		case <-q.wake:
		case <-time.After(sleep):
		}
	}
}

// Drain does the jobs that are due, one at a time, and returns how many there were.
func (q *Queue[T]) Drain(ctx context.Context, handle Handler[T]) (int, error) {
	for done := 0; ; done++ {
		taken, _, err := q.takeDue(ctx, 1)
		if len(taken) == 0 {
			return done, err
		}
		if err := q.work(ctx, taken[0], handle); err != nil {
			return done, err
		}
	}
}

func (q *Queue[T]) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// takeDue leases due jobs, and says how long to sleep before looking again. An
// idle queue costs one read and no write.
func (q *Queue[T]) takeDue(ctx context.Context, limit int) (taken []*Job[T], sleep time.Duration, err error) {
	err = q.db.View(ctx, func(tx store.Reader) error {
		sleep = maxSleep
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
			taken, err = q.take(tx, limit)
			return err
		})
	}
	if err != nil {
		return nil, maxSleep, err
	}
	return taken, sleep, nil
}

// work runs the handler, and keeps the lease meanwhile.
func (q *Queue[T]) work(ctx context.Context, job *Job[T], handle Handler[T]) error {
	postpone := func(by time.Duration) error {
		return q.db.Update(context.WithoutCancel(ctx), func(tx store.Writer) error { return job.postpone(tx, q.now().Add(by)) })
	}
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		done <- handle(ctx, job)
	}()
	for renew := time.Tick(leaseTime / 3); ; {
		select {
		case <-renew:
			if err := postpone(leaseTime); err != nil {
				slog.WarnContext(ctx, "cannot renew a job's lease", "queue", q.name, "job", job.ID, "error", err)
			}
		case err := <-done:
			switch {
			case err == nil:
				return nil
			case ctx.Err() != nil: // shutting down: leave it to the next worker at once
				return errors.Join(err, postpone(0))
			}
			return errors.Join(err, postpone(min(time.Second<<min(job.takes-1, 10), maxBackoff)))
		}
	}
}
