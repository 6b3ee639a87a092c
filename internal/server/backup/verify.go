package backup

import (
	"context"
	"errors"
	"os"

	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/internal/server/storage"
	"github.com/draftgate/draftgate/store/archive"
)

// Verify compares a deployment's indexes and summaries with its records. A running server keeps a bbolt
// store to itself, so then a temporary copy is verified.
func Verify(ctx context.Context, l storage.Location) (err error) {
	conn := dialServer(l)
	if conn == nil {
		return l.Verify(ctx)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	defer func() { _ = conn.Close() }() // all that counts has been read, or the error is known
	// The data folder is as private as the copy must be, and is more likely to have room than any other.
	folder, err := os.MkdirTemp(l.Data, "verify")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	copied := storage.Location{Data: folder}
	if err := copied.LoadAsItIs(ctx, blobs.WithoutBytes(archive.Read(conn))); err != nil {
		return err
	}
	return copied.Verify(ctx)
}
