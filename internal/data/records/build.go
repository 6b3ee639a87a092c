package records

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/platform/jobs"
	"github.com/draftgate/draftgate/store"
)

// A build passes over the records several times, and may meet each in any version. Meanwhile writers note
// what they replace. The build works off those notes last, and commits in the batch that leaves none.

const (
	// sortBytes bounds the index entries that are sorted in memory. Entries that are written in order fill
	// few pages, which on bbolt is many times faster.
	sortBytes = 16 << 20
	// entryOverhead is about what an entry takes in memory besides its bytes.
	entryOverhead = 40
)

func (b *build) run(ctx context.Context) error {
	for _, p := range b.parts {
		p.derivationBegun = false
	}
	for _, stage := range []func(context.Context, *part) error{b.count, b.survey, b.clear, b.derive, b.check, b.index} {
		for _, p := range b.parts {
			if err := stage(ctx, p); err != nil {
				return err
			}
		}
	}
	return b.catchUp(ctx)
}

// write runs one batch.
func (b *build) write(ctx context.Context, fn func(*worker) error) error {
	if b.tx != nil {
		return fn(b.worker(jobs.NewBatch(b.tx)))
	}
	var w *worker
	err := b.pace.Run(ctx, b.service.db, func(batch *jobs.Batch) error {
		w = b.worker(batch)
		if err := b.goOn(batch); err != nil {
			return err
		}
		return fn(w)
	})
	if err == nil {
		b.done += w.done
	}
	return err
}

// read is like write, but holds no writer.
func (b *build) read(ctx context.Context, fn func(*worker) error) error {
	if b.tx != nil {
		return b.write(ctx, fn)
	}
	var w *worker
	err := b.service.db.View(ctx, func(tx store.Reader) error {
		w = b.worker(jobs.NewBatch(store.NewOverlay(tx)))
		return fn(w)
	})
	if err != nil {
		return err
	}
	if b.done += w.done; time.Since(b.lastShown) < heartbeat {
		return nil
	}
	return b.write(ctx, func(*worker) error { return nil })
}

// repeat runs step with read or write, each time from where the last stopped, until it returns nil.
func repeat(ctx context.Context, run func(context.Context, func(*worker) error) error, step func(w *worker, from []byte) (next []byte, err error)) error {
	for from, next := []byte(nil), []byte(nil); ; from = next {
		err := run(ctx, func(w *worker) (err error) {
			next, err = step(w, from)
			return err
		})
		if err != nil || next == nil {
			return err
		}
	}
}

// count adds the part's work to the total of the progress. It also reads every record in a write transaction.
// On PostgreSQL that makes any writer start again that began before the build, and so would leave no note.
func (b *build) count(ctx context.Context, p *part) error {
	if b.tx != nil {
		return nil
	}
	return repeat(ctx, b.write, func(w *worker, from []byte) ([]byte, error) {
		return w.batch.Walk(from, p.after.table.Pass(func(store.Writer, query.Row) error {
			b.total += p.passes()
			return nil
		}))
	})
}

// clear deletes what an earlier release or build has left where the part is built.
func (b *build) clear(ctx context.Context, p *part) error {
	var passes []store.Pass
	for _, prefix := range p.prefixes() {
		passes = append(passes, store.Clearing(prefix))
	}
	if len(passes) == 0 {
		return nil
	}
	return repeat(ctx, b.write, func(w *worker, from []byte) ([]byte, error) { return w.batch.Walk(from, passes...) })
}

// derive stores the filled values and the summaries in the part's records, and counts them in their parents' summaries.
func (b *build) derive(ctx context.Context, p *part) error {
	if p.derivationBegun = true; !p.derives() {
		return nil
	}
	return repeat(ctx, b.write, func(w *worker, from []byte) ([]byte, error) {
		var rows []query.Row
		flush := func() error {
			err := w.readAhead(p, rows)
			for i := 0; err == nil && i < len(rows); i++ {
				_, err = w.update(p, rows[i], 0)
			}
			w.done, rows = w.done+len(rows), rows[:0]
			return err
		}
		next, err := w.batch.Walk(from, p.after.table.Pass(func(_ store.Writer, row query.Row) error {
			if rows = append(rows, row); len(rows) < buildPage && len(row.Data) < largeRecord {
				return nil
			}
			return flush()
		}))
		if err != nil {
			return nil, err
		}
		return next, flush()
	})
}

// check returns ErrConflicting if one of the part's records does not fit the next catalog.
func (b *build) check(ctx context.Context, p *part) error {
	if !p.checked {
		return nil
	}
	return repeat(ctx, b.read, func(w *worker, from []byte) ([]byte, error) {
		return w.batch.Walk(from, p.after.table.Pass(func(_ store.Writer, row query.Row) (err error) {
			w.done++
			if row, err = w.derived(p, row); err != nil {
				return err
			}
			return w.check(p, row)
		}))
	})
}

// indexEntry is a key followed by its value.
type indexEntry struct {
	both     []byte
	keyBytes int
}

func (e indexEntry) key() []byte { return e.both[:e.keyBytes:e.keyBytes] }

// index builds the part's indexes, one at a time.
func (b *build) index(ctx context.Context, p *part) error {
	for _, index := range p.indexes {
		var entries []indexEntry
		size := 0
		collect := p.after.table.Pass(func(_ store.Writer, row query.Row) error {
			index.Entries(row.ID(), row.Data, func(key, value []byte) {
				entries = append(entries, indexEntry{slices.Concat(key, value), len(key)})
				size += len(key) + len(value) + entryOverhead
			})
			return nil
		})
		readAndStore := func(ctx context.Context, fn func(*worker) error) error {
			if err := b.read(ctx, fn); err != nil || size < sortBytes {
				return err
			}
			full := entries
			entries, size = nil, 0
			return b.storeEntries(ctx, full)
		}
		if err := repeat(ctx, readAndStore, func(w *worker, from []byte) ([]byte, error) { return w.batch.Walk(from, collect) }); err != nil {
			return err
		}
		if err := b.storeEntries(ctx, entries); err != nil {
			return err
		}
	}
	return nil
}

func (b *build) storeEntries(ctx context.Context, entries []indexEntry) error {
	slices.SortFunc(entries, func(a, b indexEntry) int { return bytes.Compare(a.key(), b.key()) })
	for len(entries) > 0 {
		stored := 0
		err := b.write(ctx, func(w *worker) error {
			for _, e := range entries {
				w.batch.Put(e.key(), e.both[e.keyBytes:])
				if w.done++; w.batch.Full() {
					break
				}
			}
			stored = w.done
			return nil
		})
		if err != nil {
			return err
		}
		clear(entries[:stored])
		entries = entries[stored:]
	}
	return nil
}

// catchUp works off the notes, and commits once there are none. Each batch must do a few more than the last,
// even if it is full, so that the build overtakes the busiest writers in the end.
func (b *build) catchUp(ctx context.Context) error {
	for atLeast, committed := 1, false; !committed; atLeast += 4 {
		err := b.write(ctx, func(w *worker) (err error) {
			if committed, err = w.workOffNotes(atLeast); !committed || err != nil {
				return err
			}
			return b.commit(w.batch)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
