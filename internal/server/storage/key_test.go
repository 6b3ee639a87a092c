package storage

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/internal/platform/secrets"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

// dying is a store whose process ends after some commits.
type dying struct {
	store.Store
	commits int
}

var errDied = errors.New("the process has ended")

func (d *dying) Update(ctx context.Context, fn func(store.Writer) error) error {
	if d.commits--; d.commits < 0 {
		return errDied
	}
	return d.Store.Update(ctx, fn)
}

func (d *dying) UpdateAlone(ctx context.Context, fn func(store.Writer) error) error {
	return d.Update(ctx, fn)
}

func TestMovingSecretsSurvivesACrashAfterAnyCommit(t *testing.T) {
	generated, given, other := strings.Repeat("g", 32), strings.Repeat("k", 32), strings.Repeat("o", 32)
	database := Location{DatabaseURL: "any"} // only says where the generated key is
	for commits, finished := 0, false; !finished; commits++ {
		db := storetest.Open(t)
		err := db.Update(t.Context(), func(tx store.Writer) error {
			tx.Put(generatedKey, []byte(generated))
			return (&secrets.Secret{Name: "token"}).Put(tx, seal.New(generated, ""), "the value")
		})
		if err != nil {
			t.Fatal(err)
		}
		_, err = database.SecretBox(t.Context(), &dying{db, commits}, given)
		if finished = err == nil; !finished && commits > 0 {
			if _, err := database.SecretBox(t.Context(), db, other); err == nil {
				t.Fatalf("after %d commits, another key took the move over", commits)
			}
		}
		box, err := database.SecretBox(t.Context(), db, given)
		if err != nil {
			t.Fatal(err)
		}
		err = db.View(t.Context(), func(tx store.Reader) error {
			stored, findErr := secrets.Find(tx, "token")
			value, openErr := stored.Reveal(box)
			left, err := database.generated(tx)
			if value != "the value" || left != "" {
				t.Errorf("after %d commits the secret is %q, and the generated key %q", commits, value, left)
			}
			return errors.Join(findErr, openErr, err)
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
