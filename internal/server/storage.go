package server

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/bolt"
	"github.com/draftgate/draftgate/store/postgres"
)

// Storage is the flags that say where a deployment keeps its data.
type Storage struct {
	Data        string `default:"./draftgate-data" placeholder:"DIR" help:"Folder of the store and its key."`
	DatabaseURL string `placeholder:"URL" help:"Keep the data in this PostgreSQL database, which several nodes may share. Prefer the environment variable if the URL holds a password."`
}

// File is the path of the bbolt store.
func (s Storage) File() string { return filepath.Join(s.Data, "draftgate.db") }

// Open opens the store, creating it if there is none.
func (s Storage) Open(ctx context.Context) (store.Store, error) {
	if s.DatabaseURL != "" {
		return postgres.Open(ctx, s.DatabaseURL)
	}
	if err := os.MkdirAll(s.Data, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the data folder: %w", err)
	}
	return bolt.Open(s.File())
}

// OpenExisting is Open for a command that has no use for an empty store.
func (s Storage) OpenExisting(ctx context.Context) (store.Store, error) {
	if _, err := os.Stat(s.File()); err != nil && s.DatabaseURL == "" {
		return nil, fmt.Errorf("found no store; give the server's --data or --database-url: %w", err)
	}
	return s.Open(ctx)
}
