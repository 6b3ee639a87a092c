// Package backup copies a whole deployment: to a file, back from one, and from the data folder to PostgreSQL.
package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/internal/server/storage"
	"github.com/draftgate/draftgate/store/archive"
)

func writingTo(w io.Writer) func(archive.Source) error {
	return func(source archive.Source) error { return archive.Write(w, source) }
}

// Write writes a consistent archive to a new file, whether or not the server
// runs. The file appears only once it has been read back whole.
func Write(ctx context.Context, l storage.Location, path string) (summary archive.Summary, err error) {
	if _, err := os.Lstat(path); err == nil {
		return summary, fmt.Errorf("%s already exists; choose a new name", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
	if err != nil {
		return summary, fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(file.Name()) }() // gone already after the rename
	if err := errors.Join(fetchArchive(ctx, l, file), file.Sync(), file.Close()); err != nil {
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

func fetchArchive(ctx context.Context, l storage.Location, w io.Writer) error {
	if conn := dialServer(l); conn != nil {
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		_, err := io.Copy(w, conn)
		return cmp.Or(ctx.Err(), errors.Join(err, conn.Close()))
	}
	return l.SnapshotStopped(ctx, writingTo(w))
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
func Restore(ctx context.Context, l storage.Location, path string) (archive.Summary, error) {
	source, checkKey := l.WatchKey(fileSource(path))
	summary, err := archive.Summarize(source)
	if err != nil {
		return summary, fmt.Errorf("cannot restore %s: %w", path, err)
	}
	if err := checkKey(); err != nil {
		return summary, err
	}
	return summary, l.Load(ctx, fileSource(path), summary)
}

// Migrate copies the data folder's store into the empty database, and leaves the folder as it was.
func Migrate(ctx context.Context, l storage.Location) (summary archive.Summary, err error) {
	if l.DatabaseURL == "" {
		return summary, errors.New("name the database to copy into with --database-url")
	}
	from := storage.Location{Data: l.Data, FilesURL: l.FilesURL}
	err = from.SnapshotStopped(ctx, func(source archive.Source) (err error) {
		if summary, err = archive.Summarize(source); err != nil {
			return err
		}
		return l.Load(ctx, source, summary)
	})
	return summary, err
}
