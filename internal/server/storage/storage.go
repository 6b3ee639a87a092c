// Package storage opens and upgrades a deployment's store, and knows where its key and uploads are.
package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/bolt"
	"github.com/draftgate/draftgate/store/postgres"
)

// Location is the flags that say where a deployment keeps its data.
type Location struct {
	Data        string `default:"./draftgate-data" help:"Folder of the store and its key."`
	DatabaseURL string `placeholder:"URL" help:"Keep the data in this PostgreSQL database, which several nodes may share. Prefer the environment variable if the URL holds a password."`
	FilesURL    string `placeholder:"URL" help:"Keep uploads in S3, at s3://BUCKET/PREFIX?endpoint=URL. By default they are in the data folder, or with PostgreSQL in the database."`
}

func (l Location) storeFile() string { return filepath.Join(l.Data, "draftgate.db") }
func (l Location) keyFile() string   { return filepath.Join(l.Data, seal.KeyFile) }

// Open opens the store in this version's format. It creates one if there is none.
func (l Location) Open(ctx context.Context) (store.Store, error) {
	return openUpgraded(ctx, l.open)
}

// OpenExisting is Open for a command that must not mistake a wrong folder or database for an empty deployment.
func (l Location) OpenExisting(ctx context.Context) (store.Store, error) {
	return openUpgraded(ctx, l.openExisting)
}

func openUpgraded(ctx context.Context, open func(context.Context) (store.Store, error)) (store.Store, error) {
	db, err := open(ctx)
	if err != nil {
		return nil, err
	}
	if err := upgrade(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// open and openExisting leave an older format as it is, for copying.
func (l Location) open(ctx context.Context) (store.Store, error) {
	if l.DatabaseURL != "" {
		return postgres.Open(ctx, l.DatabaseURL)
	}
	if err := os.MkdirAll(l.Data, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the data folder: %w", err)
	}
	return bolt.Open(l.storeFile())
}

func (l Location) openExisting(ctx context.Context) (store.Store, error) {
	if l.DatabaseURL != "" {
		return postgres.OpenExisting(ctx, l.DatabaseURL)
	}
	if _, err := os.Stat(l.storeFile()); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no store in %s; name the server's folder with --data", l.Data)
	}
	return bolt.Open(l.storeFile())
}
