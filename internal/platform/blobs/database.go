package blobs

import (
	"context"
	"encoding/binary"
	"io"
	"io/fs"

	"github.com/draftgate/draftgate/store"
)

// chunkBytes is the size of each stored piece of a blob but the last, which is shorter and may be empty.
const chunkBytes = 256 << 10

func chunkKey(name string, number int64) []byte {
	return chunks.Key(name, store.Ordered(uint64(number)))
}

// inChunks cuts r into chunks. Each is valid only until yield returns.
func inChunks(name string, r io.Reader, yield func(key, chunk []byte) error) error {
	chunk := make([]byte, chunkBytes)
	for number := int64(0); ; number++ {
		n, err := fill(r, chunk)
		if err == nil {
			err = yield(chunkKey(name, number), chunk[:n])
		}
		if err != nil || n < chunkBytes {
			return err
		}
	}
}

// Database returns the Place that keeps bytes in the store. Each chunk has a transaction of its own, so a
// slow client holds none open.
func Database(db store.Store) Place { return database{db} }

type database struct{ db store.Store }

func (d database) write(ctx context.Context, name string, r io.Reader) error {
	return inChunks(name, r, func(key, chunk []byte) error {
		return d.db.Update(ctx, func(tx store.Writer) error {
			tx.Put(key, chunk)
			return nil
		})
	})
}

func (d database) read(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	r := &chunkReader{number: offset / chunkBytes, fetch: func(number int64, into []byte) (chunk []byte, err error) {
		err = d.db.View(ctx, func(tx store.Reader) error {
			stored, err := tx.Get(chunkKey(name, number))
			if chunk = append(into, stored...); stored == nil && err == nil {
				return fs.ErrNotExist
			}
			return err
		})
		return chunk, err
	}}
	if err := r.next(); err != nil {
		return nil, err
	}
	r.rest = r.rest[min(int(offset%chunkBytes), len(r.rest)):]
	return io.NopCloser(r), nil
}

type chunkReader struct {
	fetch       func(number int64, into []byte) ([]byte, error)
	number      int64
	chunk, rest []byte
}

func (r *chunkReader) next() (err error) {
	if r.chunk, err = r.fetch(r.number, r.chunk[:0]); err == nil {
		r.number, r.rest = r.number+1, r.chunk
	}
	return err
}

func (r *chunkReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		if len(r.chunk) < chunkBytes {
			return 0, io.EOF
		}
		if err := r.next(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// remove deletes the last chunks first, so that an interrupted removal leaves the rest to be found.
func (d database) remove(ctx context.Context, name string) error {
	const chunksPerCommit = 64
	for more := true; more; {
		err := d.db.Update(ctx, func(tx store.Writer) error {
			last := store.Prefix(chunks.Key(name))
			last.Reverse, last.Expect = true, 1
			var count int64
			err := tx.Scan(last, func(key, _ []byte) bool {
				count = chunkNumber(key) + 1
				return false
			})
			for number := max(count-chunksPerCommit, 0); number < count; number++ {
				tx.Delete(chunkKey(name, number))
			}
			more = count > chunksPerCommit
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func chunkNumber(key []byte) int64 { return int64(binary.BigEndian.Uint64(key[len(key)-9:])) }
