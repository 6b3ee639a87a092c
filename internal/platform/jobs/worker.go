package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/draftgate/draftgate/store"
)

const (
	leaseTime = 9 * time.Second
	maxLease  = time.Minute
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
	busy := newCrew(workers)
	for ctx.Err() == nil {
		sleep := maxSleep
		if now := busy.load(); now.idle > 0 {
			taken, next, err := q.takeDue(ctx, now)
			if err != nil && ctx.Err() == nil {
				slog.ErrorContext(ctx, "cannot read the job queue", "queue", q.name, "error", err)
			}
			sleep = next
			for _, job := range taken {
				busy.add(job.group, 1)
				running.Go(func() {
					if err := q.work(ctx, job, handle); err != nil && ctx.Err() == nil {
						slog.ErrorContext(ctx, "a job failed and will be tried again", "queue", q.name, "job", job.ID, "error", err)
					}
					busy.add(job.group, -1)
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
		taken, _, err := q.takeDue(ctx, load{idle: 1})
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
	// Renewing a lease conflicts with the transaction that finishes the job, which must then start again.
	// Leases grow up to maxLease, so that a slow transaction can finish between two renewals without
	// locking out other writers.
	for lease, renew := leaseTime, leaseTime/3; ; {
		select {
		case <-time.After(renew):
			longer := min(3*lease, maxLease)
			if err := postpone(longer); err != nil {
				slog.WarnContext(ctx, "cannot renew a job's lease", "queue", q.name, "job", job.ID, "error", err)
				renew = leaseTime / 3
			} else {
				lease, renew = longer, longer-leaseTime*2/3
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
