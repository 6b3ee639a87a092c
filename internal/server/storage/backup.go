package storage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/archive"
)

// snapshot calls use with all of the deployment: the store, the generated key beside it, and the uploads.
func (l Location) snapshot(ctx context.Context, db store.Store, use func(archive.Source) error) error {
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

func (l Location) writeArchive(ctx context.Context, db store.Store, w io.Writer) error {
	return l.snapshot(ctx, db, func(source archive.Source) error { return archive.Write(w, source) })
}

// Backup writes a consistent archive to a new file, whether or not the server
// runs. The file appears only once it has been read back whole.
func (l Location) Backup(ctx context.Context, path string) (summary archive.Summary, err error) {
	if _, err := os.Lstat(path); err == nil {
		return summary, fmt.Errorf("%s already exists; choose a new name", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return summary, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(file.Name()) }() // gone already after the rename
	if err := errors.Join(l.fetchArchive(ctx, file), file.Sync(), file.Close()); err != nil {
		return summary, err
	}
	var missing int
	if summary, err = archive.Summarize(blobs.Tally(fileSource(file.Name()), &missing)); err != nil {
		return summary, fmt.Errorf("the backup failed, and the server's log may say why: %w", err)
	}
	if err := os.Rename(file.Name(), path); err != nil || missing == 0 {
		return summary, err
	}
	return summary, fmt.Errorf("%s holds everything but %d of the uploads, whose bytes are missing or were deleted meanwhile; back up again to tell which", path, missing)
}

func (l Location) fetchArchive(ctx context.Context, w io.Writer) error {
	if conn := l.dialServer(); conn != nil {
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		_, err := io.Copy(w, conn)
		return cmp.Or(ctx.Err(), errors.Join(err, conn.Close()))
	}
	db, err := l.openExisting(ctx)
	if err != nil {
		return err
	}
	return errors.Join(l.writeArchive(ctx, db, w), db.Close())
}

func fileSource(path string) archive.Source {
	return func(yield func(key, value []byte) error) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		return errors.Join(archive.Read(file)(yield), file.Close())
	}
}

// Restore fills an empty deployment from a backup, which it first reads whole.
func (l Location) Restore(ctx context.Context, path string) (archive.Summary, error) {
	var key []byte
	summary, err := archive.Summarize(func(yield func(key, value []byte) error) error {
		return fileSource(path)(func(name, value []byte) error {
			if bytes.Equal(name, generatedKey) {
				key = bytes.Clone(value)
			}
			return yield(name, value)
		})
	})
	if err != nil {
		return summary, fmt.Errorf("cannot restore %s: %w", path, err)
	}
	// A key that is left in the folder may be all that opens a store which was moved away.
	if held, err := l.readKeyFile(); err != nil || held != nil && !bytes.Equal(held, key) {
		return summary, cmp.Or(err, fmt.Errorf("%s is not this backup's key: %w", l.keyFile(), archive.ErrNotEmpty))
	}
	return summary, l.load(ctx, fileSource(path), summary)
}

// Migrate copies the data folder's store into the empty database, and leaves the folder as it was.
func (l Location) Migrate(ctx context.Context) (summary archive.Summary, err error) {
	if l.DatabaseURL == "" {
		return summary, errors.New("name the database to copy into with --database-url")
	}
	from := Location{Data: l.Data, FilesURL: l.FilesURL}
	db, err := from.openExisting(ctx)
	if err != nil {
		return summary, err
	}
	err = from.snapshot(ctx, db, func(source archive.Source) (err error) {
		if summary, err = archive.Summarize(source); err != nil {
			return err
		}
		return l.load(ctx, source, summary)
	})
	return summary, errors.Join(err, db.Close())
}

// load fills the store from source, reads it back to compare it with want, and upgrades it.
func (l Location) load(ctx context.Context, source archive.Source, want archive.Summary) (err error) {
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
	err = l.snapshot(ctx, db, func(loaded archive.Source) error {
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
