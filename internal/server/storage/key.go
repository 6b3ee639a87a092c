package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"

	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/internal/platform/secrets"
	"github.com/draftgate/draftgate/store"
)

// generatedKey is where a backup holds the key that was generated for want of --secret-key.
// Beside bbolt it is a file. A database has one only from a backup, a data folder or format 1.
var generatedKey = store.Space("!k").Key()

// moving holds, while secrets leave a generated key, a value that only their new key opens.
const moving store.Space = "!m" // digest of the generated key -> ciphertext

// SecretBox returns what encrypts the deployment's secrets, given --secret-key or "".
// With a key, it first moves under it the secrets that a generated one encrypts. Without
// one a database takes no new secret, since its dumps would hold the key as well.
func (l Location) SecretBox(ctx context.Context, db store.Store, key string) (*seal.Box, error) {
	box := seal.New(key, l.Data)
	if key == "" && l.DatabaseURL == "" {
		return box, nil
	}
	var generated string
	err := db.View(ctx, func(tx store.Reader) (err error) {
		generated, err = l.generated(tx)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case key == "" && generated == "":
		slog.Warn("no secret can be stored until every node is started with the same --secret-key")
		return seal.OpenOnly(""), nil
	case key == "":
		slog.Warn("the database holds the key to its own secrets, and takes no new one; start every node with the same --secret-key, which moves them under it")
		return seal.OpenOnly(generated), nil
	case generated == "" || generated == key && l.DatabaseURL == "": // the file may be where the operator keeps the key
		return box, nil
	}
	slog.Info("moving the secrets under --secret-key")
	if err := l.moveSecrets(ctx, db, generated, box); err != nil {
		return nil, fmt.Errorf("cannot move the secrets under --secret-key: %w", err)
	}
	slog.Info("moved the secrets, and removed the generated key; earlier backups and dumps still hold both")
	return box, nil
}

// generated returns the deployment's generated key, or "".
func (l Location) generated(tx store.Reader) (string, error) {
	key, err := l.readKeyFile()
	if l.DatabaseURL != "" {
		key, err = tx.Get(generatedKey)
	}
	return string(key), err
}

// moveSecrets works in batches, and removes the generated key last. A value that has moved
// no longer opens with that key, so after a crash, or on several nodes, it is safe to begin again.
func (l Location) moveSecrets(ctx context.Context, db store.Store, generated string, to *seal.Box) error {
	from, mark := seal.New(generated, ""), moving.Key(auth.Digest(generated))
	err := db.Update(ctx, func(tx store.Writer) error {
		if err := claimMove(tx, mark, to); err != nil {
			return err
		}
		return secrets.Reseal(tx, from, to)
	})
	for _, reseal := range []func(store.Writer, []byte, records.Resealer) ([]byte, error){records.Reseal, history.Reseal} {
		for place, done := []byte(nil), false; err == nil && !done; done = place == nil {
			start := place
			err = db.UpdateAlone(ctx, func(tx store.Writer) (err error) {
				place, err = reseal(tx, start, records.Resealer{From: from, To: to})
				return err
			})
		}
	}
	if err == nil && l.DatabaseURL == "" {
		if err = os.Remove(l.keyFile()); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	return db.Update(ctx, func(tx store.Writer) error {
		tx.Delete(generatedKey)
		tx.Delete(mark)
		return nil
	})
}

// claimMove refuses a key other than the one with which the move began, which would split the secrets between two.
func claimMove(tx store.Writer, mark []byte, to *seal.Box) error {
	const purpose = "moving secrets"
	proof, err := tx.Get(mark)
	if err != nil {
		return err
	}
	if proof != nil {
		if _, err := to.Open(proof, purpose); err != nil {
			return errors.New("some are already under another --secret-key; start with that one")
		}
		return nil
	}
	if proof, err = to.Seal(nil, purpose); err == nil {
		tx.Put(mark, proof)
	}
	return err
}
