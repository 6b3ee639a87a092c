package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/archive"
)

// Snapshot calls use with all of the deployment: the store, the generated key beside it, and the uploads.
func (l Location) Snapshot(ctx context.Context, db store.Store, use func(archive.Source) error) error {
	place, err := l.files(ctx, db)
	if err != nil {
		return err
	}
	return db.View(ctx, func(tx store.Reader) error {
		whole := store.NewOverlay(tx)
		key, err := l.readKeyFile()
		if err != nil {
			return err
		}
		if key != nil {
			whole.Put(generatedKey, key)
		}
		return use(blobs.Archive(ctx, whole, place))
	})
}

// SnapshotStopped is Snapshot for a store that this process has yet to open. It leaves an older format as it is.
func (l Location) SnapshotStopped(ctx context.Context, use func(archive.Source) error) error {
	db, err := l.openExisting(ctx)
	if err != nil {
		return err
	}
	return errors.Join(l.Snapshot(ctx, db, use), db.Close())
}

// WatchKey passes a source on, and returns with it a check to call once it has been read. The check refuses a data folder
// that holds another generated key than the source, since that key may be all that opens a store which was moved away.
func (l Location) WatchKey(source archive.Source) (watched archive.Source, check func() error) {
	var key []byte
	watched = func(yield func(key, value []byte) error) error {
		return source(func(name, value []byte) error {
			if bytes.Equal(name, generatedKey) {
				key = bytes.Clone(value)
			}
			return yield(name, value)
		})
	}
	return watched, func() error {
		held, err := l.readKeyFile()
		if err == nil && held != nil && !bytes.Equal(held, key) {
			return fmt.Errorf("%s is not this backup's key: %w", l.keyFile(), archive.ErrNotEmpty)
		}
		return err
	}
}

// Load fills the store from source, reads it back to compare it with want, and upgrades it.
func (l Location) Load(ctx context.Context, source archive.Source, want archive.Summary) (err error) {
	db, err := l.open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	place, err := l.files(ctx, db)
	if err != nil {
		return err
	}
	err = archive.Load(ctx, db, func(yield func(key, value []byte) error) error {
		return blobs.Unpack(ctx, source, place)(func(key, value []byte) error {
			if l.DatabaseURL == "" && bytes.Equal(key, generatedKey) {
				return l.writeKeyFile(value)
			}
			return yield(key, value)
		})
	})
	if err == nil {
		err = l.markFiles(ctx, db)
	}
	if err != nil {
		return err
	}
	err = l.Snapshot(ctx, db, func(loaded archive.Source) error {
		got, err := archive.Summarize(loaded)
		if err == nil && got != want {
			err = fmt.Errorf("the copy has %d keys and differs from its source, which has %d; do not use it", got.Keys, want.Keys)
		}
		return err
	})
	if err != nil {
		return err
	}
	return upgrade(ctx, db)
}

// readKeyFile returns the generated key beside a bbolt store, or nil.
func (l Location) readKeyFile() ([]byte, error) {
	if l.DatabaseURL != "" {
		return nil, nil
	}
	key, err := os.ReadFile(l.keyFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return bytes.TrimSpace(key), err
}

// writeKeyFile syncs the key, without which the restored secrets are lost.
func (l Location) writeKeyFile(key []byte) error {
	file, err := os.OpenFile(l.keyFile(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(key)
	return errors.Join(err, file.Sync(), file.Close())
}
