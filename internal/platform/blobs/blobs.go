// Package blobs keeps long runs of bytes that never change: in a folder, in the store or in S3.
//
// Bytes are written outside any transaction, so the store lists each blob as either kept or loose. A blob is
// loose from before its first byte until a transaction keeps it, and again once one drops it. Sweep removes
// loose blobs, so a crash leaves nothing behind for good.
package blobs

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/draftgate/draftgate/store"
)

const (
	kept   store.Space = "ub" // name -> Blob
	loose  store.Space = "ud" // name -> looseBlob
	chunks store.Space = "uc" // name, number -> bytes
)

// writeLifetime is how long a blob may take to be written and kept.
const writeLifetime = 24 * time.Hour

// Blob names some bytes.
type Blob struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

type looseBlob struct {
	Name  string    `json:"name"`
	Until time.Time `json:"until,omitzero"`
}

// Place is where bytes lie.
type Place interface {
	// write stores all of r durably. After a failure it may leave a part, for remove.
	write(ctx context.Context, name string, r io.Reader) error
	// read returns the bytes from offset on. The error for a missing blob is fs.ErrNotExist.
	read(ctx context.Context, name string, offset int64) (io.ReadCloser, error)
	// remove succeeds for a missing blob.
	remove(ctx context.Context, name string) error
}

// Keeper writes, reads and removes blobs.
type Keeper struct {
	db    store.Store
	place Place
	now   func() time.Time
}

// New returns a keeper. If place is nil, the bytes lie in the store.
func New(db store.Store, place Place, now func() time.Time) *Keeper {
	if place == nil {
		place = Database(db)
	}
	return &Keeper{db: db, place: place, now: now}
}

// Write stores all of r as a loose blob. If it fails, nothing stays.
func (k *Keeper) Write(ctx context.Context, r io.Reader) (Blob, error) {
	name := rand.Text()
	err := k.db.Update(ctx, func(tx store.Writer) error {
		return store.PutJSON(tx, loose.Key(name), looseBlob{name, k.now().UTC().Add(writeLifetime)})
	})
	if err != nil {
		return Blob{}, err
	}
	counted := &counter{Reader: r}
	if err := k.place.write(ctx, name, counted); err != nil {
		k.Discard(ctx, Blob{Name: name})
		return Blob{}, err
	}
	return Blob{Name: name, Size: counted.size}, nil
}

type counter struct {
	io.Reader
	size int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.size += int64(n)
	return n, err
}

// Keep makes a loose blob last.
func Keep(tx store.Writer, b Blob) error {
	switch listed, err := tx.Get(loose.Key(b.Name)); {
	case err != nil:
		return err
	case listed == nil:
		return errors.New("the bytes took so long to arrive that they were swept")
	}
	tx.Delete(loose.Key(b.Name))
	return store.PutJSON(tx, kept.Key(b.Name), b)
}

// Drop leaves a kept blob to the next Sweep.
func Drop(tx store.Writer, b Blob) error {
	tx.Delete(kept.Key(b.Name))
	return store.PutJSON(tx, loose.Key(b.Name), looseBlob{Name: b.Name})
}

// Discard removes a loose blob now, even if ctx has ended. If it cannot, Sweep will.
func (k *Keeper) Discard(ctx context.Context, b Blob) {
	if err := k.remove(context.WithoutCancel(ctx), b.Name); err != nil {
		slog.WarnContext(ctx, "could not remove the bytes of an unused file yet", "error", err)
	}
}

func (k *Keeper) remove(ctx context.Context, name string) error {
	if err := k.place.remove(ctx, name); err != nil {
		return err
	}
	return k.db.Update(ctx, func(tx store.Writer) error {
		tx.Delete(loose.Key(name))
		return nil
	})
}

// Sweep removes the blobs that were dropped, and those whose writer never came back.
func (k *Keeper) Sweep(ctx context.Context) error {
	const batch = 1000
	for {
		var due []string
		err := k.db.View(ctx, func(tx store.Reader) error {
			due = nil
			return store.ScanJSON(tx, store.Prefix(loose.Key()), func(_ []byte, b *looseBlob) bool {
				if !k.now().Before(b.Until) {
					due = append(due, b.Name)
				}
				return len(due) < batch
			})
		})
		for i := 0; err == nil && i < len(due); i++ {
			err = k.remove(ctx, due[i])
		}
		if err != nil || len(due) < batch {
			return err
		}
	}
}
