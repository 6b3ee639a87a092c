package flow

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/outside/webhook"
	"github.com/draftgate/draftgate/store"
)

const (
	// The history keeps this many finished runs for each flow and status, so that
	// a busy flow cannot push out another's runs, nor its own failures.
	keptRuns = 1000
	// keptRetryable is the same for the failed runs that can be retried, as one outage may fail many.
	keptRetryable = 10_000
	keptFor       = 90 * 24 * time.Hour
	// trimAfter is the number of new entries after which the history is trimmed without waiting for Expire.
	trimAfter = 100_000
	// markerLife is how long the count of a chain's repeats and a sweep's marks are kept.
	markerLife = 7 * 24 * time.Hour

	batchKeys  = 2000
	batchBytes = 4 << 20
)

// keeper stores the history entries that their own transactions could not, and deletes what is too old.
type keeper struct {
	svc *Service
	// orphans are history entries whose own transaction was refused.
	orphans        chan *entry
	loggingOrphans sync.Mutex
	// logged counts the entries since the history was last trimmed.
	logged atomic.Int64
	wake   chan struct{}
}

func newKeeper(s *Service) *keeper {
	return &keeper{svc: s, orphans: make(chan *entry, 1024), wake: make(chan struct{}, 1)}
}

// logLater queues the history entry of a before-trigger whose refusal rolls back its own transaction. If
// the queue is full, the entry is dropped.
func (k *keeper) logLater(e entry) {
	select {
	case k.orphans <- &e:
		k.wakeUp()
	default:
	}
}

func (k *keeper) wakeUp() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

func (k *keeper) logOrphans(ctx context.Context) error {
	k.loggingOrphans.Lock()
	defer k.loggingOrphans.Unlock()
	entries := make([]*entry, len(k.orphans))
	if len(entries) == 0 {
		return nil
	}
	for i := range entries {
		entries[i] = <-k.orphans
	}
	return k.svc.txn.Update(ctx, func(data *records.Session) (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			if err = k.svc.log(data.Tx, entries[i], data.Now); err == nil && entries[i].Status == Failed {
				err = k.svc.noteFailure(data.Tx, data.Catalog, entries[i], false)
			}
		}
		return err
	})
}

// run stores orphans, and trims the history when it grows faster than Expire is called.
func (k *keeper) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-k.wake:
		}
		err := k.logOrphans(ctx)
		if err == nil && k.logged.Load() >= trimAfter {
			err = k.trimHistory(ctx)
		}
		if err != nil && ctx.Err() == nil {
			slog.ErrorContext(ctx, "cannot keep the run history", "error", err)
		}
	}
}

func (k *keeper) trimHistory(ctx context.Context) error {
	k.logged.Store(0)
	oldest := k.svc.now().Add(-keptFor).Unix()
	seen := map[[2]string]int{}
	return k.deleteWhere(ctx, store.Prefix(runLog.Key()), func(_, raw []byte) bool {
		head := gjson.GetManyBytes(raw, "flow", "status", "at", "retryable")
		kind, kept := [2]string{head[0].Str, head[1].Str}, keptRuns
		if head[3].Bool() {
			kind[1], kept = "retryable", keptRetryable
		}
		seen[kind]++
		return Status(kind[1]) != Waiting && (seen[kind] > kept || head[2].Int() < oldest)
	})
}

// deleteWhere scans a range backwards and deletes the keys for which doomed returns true, in batches small
// enough not to hold up other writers. doomed is called once for each key, so it may keep counts.
func (k *keeper) deleteWhere(ctx context.Context, r store.Range, doomed func(key, value []byte) bool) error {
	r.Reverse, r.Expect = true, batchKeys
	for {
		batch, err := k.readBatch(ctx, r)
		if err != nil || len(batch) == 0 {
			return err
		}
		r.End = batch[len(batch)-1].key
		batch = slices.DeleteFunc(batch, func(p pair) bool { return !doomed(p.key, p.value) })
		if len(batch) == 0 {
			continue
		}
		err = k.svc.txn.DB.Update(ctx, func(tx store.Writer) error {
			for _, p := range batch {
				if err := k.deleteExpired(tx, p); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
}

// deleteExpired deletes a key. A failed run goes with its checkpoint, unless it has just been retried.
func (k *keeper) deleteExpired(tx store.Writer, p pair) error {
	if id, isRun := bytes.CutPrefix(p.key, runLog.Key()); isRun && hasMember(p.value, "status", string(Failed)) {
		e, err := findEntry(tx, string(id[:len(id)-1]))
		if e == nil || e.Status != Failed {
			return err
		}
		if err := k.svc.dropFailure(tx, e); err != nil {
			return err
		}
	}
	tx.Delete(p.key)
	return nil
}

type pair struct{ key, value []byte }

// readBatch copies the beginning of a range out of the store.
func (k *keeper) readBatch(ctx context.Context, r store.Range) (batch []pair, err error) {
	err = k.svc.txn.DB.View(ctx, func(tx store.Reader) error {
		batch = nil
		size := 0
		return tx.Scan(r, func(key, value []byte) bool {
			batch, size = append(batch, pair{slices.Clone(key), slices.Clone(value)}), size+len(value)
			return len(batch) < batchKeys && size < batchBytes
		})
	})
	return batch, err
}

// Expire removes old runs, notifications and ids of webhooks, and what is left of finished chains and sweeps.
func (s *Service) Expire(ctx context.Context) error {
	before := s.now().Add(-markerLife)
	inboxes, isSurplus := notify.Surplus()
	s.lists.clear()
	return errors.Join(
		s.keeper.trimHistory(ctx),
		s.keeper.deleteWhere(ctx, inboxes, isSurplus),
		s.forgetArrivals(ctx),
		s.keeper.deleteWhere(ctx, webhook.Forgotten(s.now()), func(_, _ []byte) bool { return true }),
		s.keeper.deleteWhere(ctx, store.Prefix(repeats.Key()), func(_, raw []byte) bool { return gjson.GetBytes(raw, "at").Int() < before.Unix() }),
		s.keeper.deleteWhere(ctx, store.Range{Start: swept.Key(), End: swept.Key(before.Format(time.DateOnly))}, func(_, _ []byte) bool { return true }),
	)
}
