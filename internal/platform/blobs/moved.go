package blobs

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/draftgate/draftgate/store"
)

// elsewhere holds one key, which is set once blobs have been written outside the deployment's own storage.
const elsewhere store.Space = "ue"

// MarkElsewhere records that the blobs cannot all be found without being told where they are.
func MarkElsewhere(tx store.Writer) { tx.Put(elsewhere.Key(), nil) }

// AreElsewhere reports whether MarkElsewhere was called.
func AreElsewhere(tx store.Reader) (bool, error) {
	mark, err := tx.Get(elsewhere.Key())
	return mark != nil, err
}

// Moved returns the Place that writes to current, and still finds what was written to former.
func Moved(former, current Place) Place { return moved{former, current} }

type moved struct{ former, current Place }

func (m moved) write(ctx context.Context, name string, r io.Reader) error {
	return m.current.write(ctx, name, r)
}

func (m moved) read(ctx context.Context, name string, offset int64) (io.ReadCloser, error) {
	body, err := m.former.read(ctx, name, offset)
	if errors.Is(err, fs.ErrNotExist) {
		return m.current.read(ctx, name, offset)
	}
	return body, err
}

func (m moved) remove(ctx context.Context, name string) error {
	return errors.Join(m.former.remove(ctx, name), m.current.remove(ctx, name))
}
