package files

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/store"
)

const (
	// unusedLifetime is how long an upload waits to be put into a record.
	unusedLifetime = 7 * 24 * time.Hour
	// guestLifetime replaces it for a file from a public form.
	guestLifetime = time.Hour
	// handedLifetime replaces it for an upload that was given to a flow, which may wait long before it writes.
	handedLifetime = 365 * 24 * time.Hour
)

func instant(t time.Time) string { return store.Ordered(uint64(max(t.Unix(), 0))) }

// keepUntil stores an upload that no record has held yet, and has it reviewed after a time.
func (e *entry) keepUntil(tx store.Writer, until time.Time) error {
	tx.Delete(reviews.Key(instant(e.UnusedUntil), e.ID))
	e.UnusedUntil = until.UTC()
	tx.Put(reviews.Key(instant(until), e.ID), []byte(e.ID))
	return e.put(tx)
}

// Expire deletes the files that nothing holds any longer. Its cost does not grow with the files that stay.
func (s *Service) Expire(ctx context.Context) error {
	err := s.workOff(ctx, reviews, s.now(), func(tx store.Writer, id []byte) error { return s.review(tx, string(id)) })
	if s.cfg.Retention > 0 {
		expired := s.now().Add(-s.cfg.Retention)
		err = errors.Join(err, s.workOff(ctx, releases, expired, func(tx store.Writer, recordKey []byte) error {
			h, err := holdAt(tx, recordKey)
			if h == nil || h.ReleasedAt.IsZero() || h.ReleasedAt.After(expired) { // the file has come back since
				return err
			}
			h.remove(tx)
			return s.review(tx, h.File)
		}))
	}
	return errors.Join(err, s.blobs.Sweep(ctx))
}

// workOff visits and deletes the keys of a space whose time lies before due.
func (s *Service) workOff(ctx context.Context, space store.Space, due time.Time, visit func(tx store.Writer, value []byte) error) error {
	const batch = 100
	for {
		var keys, values [][]byte
		err := s.db.View(ctx, func(tx store.Reader) error {
			keys, values = nil, nil
			return tx.Scan(store.Range{Start: space.Key(), End: space.Key(instant(due))}, func(key, value []byte) bool {
				keys, values = append(keys, bytes.Clone(key)), append(values, bytes.Clone(value))
				return len(keys) < batch
			})
		})
		if err != nil || len(keys) == 0 {
			return err
		}
		err = s.db.Update(ctx, func(tx store.Writer) error {
			for i, key := range keys {
				tx.Delete(key)
				if err := visit(tx, values[i]); err != nil {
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

// review deletes a file unless it has a hold, or still waits for its first.
func (s *Service) review(tx store.Writer, id string) error {
	e, err := load(tx, id)
	if e == nil || e.UnusedUntil.After(s.now()) {
		return err
	}
	held, first := false, store.Prefix(holds.Key(id))
	first.Expect = 1
	if err := tx.Scan(first, func(_, _ []byte) bool { held = true; return false }); held || err != nil {
		return err
	}
	tx.Delete(entries.Key(id))
	if !e.UnusedUntil.IsZero() {
		err = addUnused(tx, e.UserID, -e.Bytes.Size)
	}
	if e.Thumbnail != nil {
		err = errors.Join(err, blobs.Drop(tx, e.Thumbnail.Bytes))
	}
	return errors.Join(err, blobs.Drop(tx, e.Bytes))
}

func (s *Service) wakeSweeper() {
	select {
	case s.dropped <- struct{}{}:
	default:
	}
}

// Run removes the bytes of erased files without waiting for the next Expire, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.dropped:
		}
		if err := s.blobs.Sweep(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("could not remove the bytes of erased files yet", "error", err)
		}
	}
}
