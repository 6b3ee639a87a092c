package flow

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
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

// logLater queues the history entry of a before-trigger whose refusal rolls back its own transaction. If
// the queue is full, the entry is dropped.
func (s *Service) logLater(e entry) {
	select {
	case s.orphans <- &e:
		s.wakeKeeper()
	default:
	}
}

func (s *Service) wakeKeeper() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Service) logOrphans(ctx context.Context) error {
	s.loggingOrphans.Lock()
	defer s.loggingOrphans.Unlock()
	entries := make([]*entry, len(s.orphans))
	if len(entries) == 0 {
		return nil
	}
	for i := range entries {
		entries[i] = <-s.orphans
	}
	return s.txn.Update(ctx, func(data *records.Session) (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			if err = s.log(data.Tx, entries[i], data.Now); err == nil && entries[i].Status == Failed {
				err = s.noteFailure(data.Tx, data.Catalog, entries[i], false)
			}
		}
		return err
	})
}

// keepHistory stores orphans, and trims the history when it grows faster than Expire is called.
func (s *Service) keepHistory(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		}
		err := s.logOrphans(ctx)
		if err == nil && s.logged.Load() >= trimAfter {
			err = s.trimHistory(ctx)
		}
		if err != nil && ctx.Err() == nil {
			slog.ErrorContext(ctx, "cannot keep the run history", "error", err)
		}
	}
}

func (s *Service) trimHistory(ctx context.Context) error {
	s.logged.Store(0)
	oldest := s.now().Add(-keptFor).Unix()
	seen := map[[2]string]int{}
	return s.deleteWhere(ctx, store.Prefix(runLog.Key()), func(_, raw []byte) bool {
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
func (s *Service) deleteWhere(ctx context.Context, r store.Range, doomed func(key, value []byte) bool) error {
	r.Reverse, r.Expect = true, batchKeys
	for {
		batch, err := s.readBatch(ctx, r)
		if err != nil || len(batch) == 0 {
			return err
		}
		r.End = batch[len(batch)-1].key
		batch = slices.DeleteFunc(batch, func(p pair) bool { return !doomed(p.key, p.value) })
		if len(batch) == 0 {
			continue
		}
		err = s.txn.DB.Update(ctx, func(tx store.Writer) error {
			for _, p := range batch {
				if err := s.deleteExpired(tx, p); err != nil {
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
func (s *Service) deleteExpired(tx store.Writer, p pair) error {
	if id, isRun := bytes.CutPrefix(p.key, runLog.Key()); isRun && hasMember(p.value, "status", string(Failed)) {
		e, err := findEntry(tx, string(id[:len(id)-1]))
		if e == nil || e.Status != Failed {
			return err
		}
		if err := s.dropFailure(tx, e); err != nil {
			return err
		}
	}
	tx.Delete(p.key)
	return nil
}

type pair struct{ key, value []byte }

// readBatch copies the beginning of a range out of the store.
func (s *Service) readBatch(ctx context.Context, r store.Range) (batch []pair, err error) {
	err = s.txn.DB.View(ctx, func(tx store.Reader) error {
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
		s.trimHistory(ctx),
		s.deleteWhere(ctx, inboxes, isSurplus),
		s.forgetArrivals(ctx),
		s.deleteWhere(ctx, webhook.Forgotten(s.now()), func(_, _ []byte) bool { return true }),
		s.deleteWhere(ctx, store.Prefix(repeats.Key()), func(_, raw []byte) bool { return gjson.GetBytes(raw, "at").Int() < before.Unix() }),
		s.deleteWhere(ctx, store.Range{Start: swept.Key(), End: swept.Key(before.Format(time.DateOnly))}, func(_, _ []byte) bool { return true }),
	)
}
