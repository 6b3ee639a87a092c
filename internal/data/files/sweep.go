package files

import (
	"bytes"
	"context"
	"time"

	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/store"
)

// unusedLifetime is how long an upload waits to be put into a record.
const unusedLifetime = 7 * 24 * time.Hour

func instant(t time.Time) string { return store.Ordered(uint64(max(t.Unix(), 0))) }

// reviewAt has the sweep look at a file once that time has passed.
func reviewAt(tx store.Writer, id string, at time.Time) {
	tx.Put(reviews.Key(instant(at), id), []byte(id))
}

// sweep reviews the files that are due, so its cost does not grow with the files that stay.
func (s *Service) sweep(ctx context.Context) error {
	const batch = 100
	for {
		var keys, ids [][]byte
		err := s.db.View(ctx, func(tx store.Reader) error {
			keys, ids = nil, nil
			return tx.Scan(store.Range{Start: reviews.Key(), End: reviews.Key(instant(s.now().Add(time.Second)))}, func(key, id []byte) bool {
				keys, ids = append(keys, bytes.Clone(key)), append(ids, bytes.Clone(id))
				return len(keys) < batch
			})
		})
		if err != nil || len(keys) == 0 {
			return err
		}
		err = s.db.Update(ctx, func(tx store.Writer) error {
			for i, key := range keys {
				tx.Delete(key)
				if err := s.review(tx, string(ids[i])); err != nil {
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

// review deletes a file unless something holds it.
func (s *Service) review(tx store.Writer, id string) error {
	e, err := load(tx, id)
	if e == nil {
		return err
	}
	tx.Delete(entries.Key(id))
	return blobs.Drop(tx, e.Bytes)
}
