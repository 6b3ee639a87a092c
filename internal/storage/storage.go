// Package storage opens a deployment's store, and backs it up, restores it and migrates it.
package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/draftgate/draftgate/internal/seal"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/bolt"
	"github.com/draftgate/draftgate/store/postgres"
)

// Location is the flags that say where a deployment keeps its data.
type Location struct {
	Data        string `default:"./draftgate-data" help:"Folder of the store and its key."`
	DatabaseURL string `placeholder:"URL" help:"Keep the data in this PostgreSQL database, which several nodes may share. Prefer the environment variable if the URL holds a password."`
}

func (l Location) storeFile() string { return filepath.Join(l.Data, "draftgate.db") }
func (l Location) keyFile() string   { return filepath.Join(l.Data, seal.KeyFile) }

// Open opens the store, creating it if there is none.
func (l Location) Open(ctx context.Context) (store.Store, error) {
	if l.DatabaseURL != "" {
		return postgres.Open(ctx, l.DatabaseURL)
	}
	if err := os.MkdirAll(l.Data, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the data folder: %w", err)
	}
	return bolt.Open(l.storeFile())
}

// OpenExisting is Open for a command that must not mistake a wrong path for an empty deployment.
func (l Location) OpenExisting(ctx context.Context) (store.Store, error) {
	if _, err := os.Stat(l.storeFile()); l.DatabaseURL == "" && errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no store in %s; name the server's folder with --data", l.Data)
	}
	return l.Open(ctx)
}

// generatedKey is where a database, and a backup, hold the key that was generated
// for want of --secret-key. Beside bbolt it is a file.
var generatedKey = store.Space("!k").Key()

// SharedSecretKey returns the generated key of the nodes that share db, making it if need be.
func SharedSecretKey(ctx context.Context, db store.Store) (key string, err error) {
	err = db.Update(ctx, func(tx store.Writer) error {
		stored, err := tx.Get(generatedKey)
		if key = string(stored); key == "" {
			key = rand.Text() + rand.Text()
			tx.Put(generatedKey, []byte(key))
		}
		return err
	})
	return key, err
}
