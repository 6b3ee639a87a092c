package storage

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/draftgate/draftgate/internal/platform/blobs"
	"github.com/draftgate/draftgate/store"
)

// OpenFiles returns the place of the uploads, for a server that will write to it.
func (l Location) OpenFiles(ctx context.Context, db store.Store) (blobs.Place, error) {
	place, err := l.files(ctx, db)
	if err != nil {
		return nil, err
	}
	return place, l.markFiles(ctx, db)
}

// markFiles keeps a deployment that uses S3 from being served or backed up without it.
func (l Location) markFiles(ctx context.Context, db store.Store) error {
	if l.FilesURL == "" {
		return nil
	}
	return db.Update(ctx, func(tx store.Writer) error {
		blobs.MarkElsewhere(tx)
		return nil
	})
}

// files returns the place of the uploads. Those from before --files-url was given stay where they are.
func (l Location) files(ctx context.Context, db store.Store) (blobs.Place, error) {
	var own blobs.Place = blobs.Folder(filepath.Join(l.Data, "files"))
	if l.DatabaseURL != "" {
		own = blobs.Database(db)
	}
	if l.FilesURL != "" {
		bucket, err := blobs.OpenS3(ctx, l.FilesURL)
		if err != nil {
			return nil, fmt.Errorf("--files-url: %w", err)
		}
		return blobs.Moved(own, bucket), nil
	}
	return own, db.View(ctx, func(tx store.Reader) error {
		elsewhere, err := blobs.AreElsewhere(tx)
		if elsewhere {
			return errors.New("this deployment keeps its files in S3; name the bucket with --files-url")
		}
		return err
	})
}
