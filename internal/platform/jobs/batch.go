package jobs

import (
	"bytes"
	"context"
	"encoding/binary"
	"time"

	"github.com/draftgate/draftgate/store"
)

const (
	// batchTime is how long a batch should hold other writers, its commit included. On PostgreSQL a writer
	// that conflicts with batches can wait for three of them.
	batchTime = 40 * time.Millisecond
	// minWork is the least time that a batch works, so that a slow disk does not stop all progress.
	minWork = 10 * time.Millisecond

	// These bound the memory of a batch.
	maxWrites     = 10_000
	maxWriteBytes = 4 << 20

	// Walk reads this many keys at a time, or fewer if they are large.
	pageKeys  = 256
	pageBytes = 1 << 20
)

// Batch is a transaction that knows when it has held other writers for long enough.
type Batch struct {
	store.Writer
	deadline      time.Time
	writes, bytes int
}

// NewBatch lets tx do about as much work as one batch of a task, for work that is often small enough to
// need no task.
func NewBatch(tx store.Writer) *Batch {
	return &Batch{Writer: tx, deadline: time.Now().Add(batchTime / 2)}
}

// Put implements store.Writer.
func (b *Batch) Put(key, value []byte) {
	b.writes, b.bytes = b.writes+1, b.bytes+len(key)+len(value)
	b.Writer.Put(key, value)
}

// Delete implements store.Writer.
func (b *Batch) Delete(key []byte) {
	b.writes, b.bytes = b.writes+1, b.bytes+len(key)
	b.Writer.Delete(key)
}

// Full reports whether the batch should end. Ask after each unit of work rather than before it, so that
// every batch makes progress. Writes to an overlay count once it is flushed to the batch.
func (b *Batch) Full() bool {
	return b.writes >= maxWrites || b.bytes >= maxWriteBytes || time.Now().After(b.deadline)
}

// Walk works through the passes until the batch is full, starting at from, which is nil at first. It returns
// where the next batch starts, or nil after the last key. The list must be the same in each batch. A
// pass may write, and may keep the slices. Values are read a page ahead, so a pass that changes later keys
// of its own range must read them again.
func (b *Batch) Walk(from []byte, passes ...store.Pass) (next []byte, err error) {
	var at uint32
	if from != nil {
		at, from = binary.BigEndian.Uint32(from), from[4:]
	}
	for ; int(at) < len(passes); at, from = at+1, nil {
		keys := store.Prefix(passes[at].Prefix)
		if len(from) > 0 {
			keys.Start = from
		}
		for more := true; more; {
			var page [][2][]byte
			if page, more, err = b.page(keys); err != nil {
				return nil, err
			}
			for _, pair := range page {
				if err := passes[at].Visit(b, pair[0], pair[1]); err != nil {
					return nil, err
				}
				if _, keys = keys.CutAfter(pair[0]); b.Full() {
					return append(binary.BigEndian.AppendUint32(nil, at), keys.Start...), nil
				}
			}
		}
	}
	return nil, nil
}

// page copies the first keys and values of a range, and reports whether more may follow.
func (b *Batch) page(keys store.Range) (page [][2][]byte, more bool, err error) {
	keys.Expect = pageKeys
	size := 0
	err = b.Scan(keys, func(key, value []byte) bool {
		page, size = append(page, [2][]byte{bytes.Clone(key), bytes.Clone(value)}), size+len(value)
		more = len(page) == pageKeys || size >= pageBytes
		return !more
	})
	return page, more, err
}

// turn lets the process run one batch at a time, so that a writer never queues behind several.
var turn = make(chan struct{}, 1)

// Pace fits a series of batches to batchTime. What a commit costs depends on the back end and on the keys,
// so each batch's time for work follows from how the last one's time was divided. Tasks have their own;
// use one directly for work whose checkpoint need not outlive the process.
type Pace struct{ work time.Duration }

// Run commits one batch, and then leaves the store to other writers for a moment. The batch runs alone,
// because on PostgreSQL it would otherwise lose a conflict to any writer of the records that it reads.
func (p *Pace) Run(ctx context.Context, db store.Store, fn func(*Batch) error) error {
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var begun time.Time
	var worked time.Duration
	full := false
	err := db.UpdateAlone(ctx, func(tx store.Writer) error {
		begun = time.Now()
		b := &Batch{Writer: tx, deadline: begun.Add(max(p.work, minWork))}
		err := fn(b)
		worked, full = time.Since(begun), b.Full()
		return err
	})
	if err == nil && full {
		held := time.Since(begun)
		// The time at most doubles, since the next batch may write more than this one.
		p.work = min(batchTime*worked/held, 2*max(p.work, minWork))
		time.Sleep(min(held, batchTime) / 8)
	}
	return err
}
