package blobs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"

	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/archive"
)

// Archive is the archive.Source of all that tx sees, followed by the chunks of each kept blob. It is the same
// wherever the bytes lie, so it can be loaded into any other Place.
//
// A blob whose bytes are missing is left out, since it may have been swept since tx began. Tally counts those.
func Archive(ctx context.Context, tx store.Reader, place Place) archive.Source {
	place = within(tx, place)
	return func(yield func(key, value []byte) error) (err error) {
		// Chunks, loose blobs and the mark say where the bytes lay, which is not copied.
		before, after := store.Range{}.Around(store.Range{Start: chunks.Key(), End: store.Prefix(elsewhere.Key()).End})
		for _, keys := range []store.Range{before, after} {
			scanErr := tx.Scan(keys, func(key, value []byte) bool {
				err = yield(key, value)
				return err == nil
			})
			if err := errors.Join(scanErr, err); err != nil {
				return err
			}
		}
		scanErr := store.ScanJSON(tx, store.Prefix(kept.Key()), func(_ []byte, b *Blob) bool {
			err = yieldChunks(ctx, place, b.Name, yield)
			return err == nil
		})
		return errors.Join(scanErr, err)
	}
}

func yieldChunks(ctx context.Context, place Place, name string, yield func(key, value []byte) error) error {
	body, err := place.read(ctx, name, 0)
	if errors.Is(err, fs.ErrNotExist) {
		slog.WarnContext(ctx, "the bytes of a file are missing, and are not copied", "blob", name)
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(inChunks(name, body, yield), body.Close())
}

// within returns a place that reads through tx whatever it would read from the store, since transactions do not nest.
func within(tx store.Reader, place Place) Place {
	switch place := place.(type) {
	case database:
		return database{snapshot{tx: tx}}
	case moved:
		return moved{within(tx, place.former), within(tx, place.current)}
	}
	return place
}

// snapshot is a store that can only be read, in one open transaction.
type snapshot struct {
	store.Store
	tx store.Reader
}

func (s snapshot) View(_ context.Context, fn func(store.Reader) error) error { return fn(s.tx) }

func isChunk(key []byte) bool { return bytes.HasPrefix(key, chunks.Key()) }

// Unpack returns an archive without its chunks, which it writes to place as it is read.
func Unpack(ctx context.Context, source archive.Source, place Place) archive.Source {
	return func(yield func(key, value []byte) error) error {
		var current *io.PipeWriter
		written := make(chan error, 1)
		err := source(func(key, value []byte) error {
			if !isChunk(key) {
				return yield(key, value)
			}
			if current == nil {
				name, _, _ := bytes.Cut(key[len(chunks):], []byte{0})
				if !isName(name) {
					return errors.New("it names a file wrongly")
				}
				var r *io.PipeReader
				r, current = io.Pipe()
				go func(name string) {
					err := place.write(ctx, name, r)
					r.CloseWithError(err)
					written <- err
				}(string(name))
			}
			if _, err := current.Write(value); err != nil || len(value) == chunkBytes {
				return err
			}
			last := current
			current = nil
			return errors.Join(last.Close(), <-written)
		})
		if current != nil {
			current.CloseWithError(errors.New("a file is cut short"))
			return errors.Join(err, <-written)
		}
		return err
	}
}

// WithoutBytes returns an archive up to its chunks, which come last and are left unread.
func WithoutBytes(source archive.Source) archive.Source {
	errReached := errors.New("the chunks are reached")
	return func(yield func(key, value []byte) error) error {
		err := source(func(key, value []byte) error {
			if isChunk(key) {
				return errReached
			}
			return yield(key, value)
		})
		if errors.Is(err, errReached) {
			return nil
		}
		return err
	}
}

// isName reports whether Write could have chosen the name, which is then safe in a path.
func isName(name []byte) bool {
	return len(name) >= 2 && len(bytes.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")) == 0
}

// Tally returns source unchanged. While that is read, it counts in missing the kept blobs that have no bytes.
func Tally(source archive.Source, missing *int) archive.Source {
	return func(yield func(key, value []byte) error) error {
		*missing = 0
		return source(func(key, value []byte) error {
			if bytes.HasPrefix(key, kept.Key()) {
				*missing++
			} else if isChunk(key) && len(value) < chunkBytes {
				*missing--
			}
			return yield(key, value)
		})
	}
}
