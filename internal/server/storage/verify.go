package storage

import (
	"context"
	"errors"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/archive"
)

// Verify compares the indexes and summaries with the records, in one snapshot. It changes nothing, and so
// refuses a store that needs an upgrade.
func (l Location) Verify(ctx context.Context) error {
	db, err := l.openExisting(ctx)
	if err != nil {
		return err
	}
	err = db.View(ctx, func(tx store.Reader) error {
		other, err := catalogs.OfOtherEdition(tx)
		if err != nil {
			return err
		}
		if other {
			return errors.New("the store was last used by another version of Draftgate; verify it with that version, or start this one first")
		}
		live, err := catalogs.New().Live(tx)
		if err != nil {
			return err
		}
		return records.VerifyIndexes(tx, live)
	})
	return errors.Join(err, db.Close())
}

// LoadAsItIs fills an empty store with the keys of source, for a look at them. It does not upgrade the store.
func (l Location) LoadAsItIs(ctx context.Context, source archive.Source) error {
	db, err := l.open(ctx)
	if err != nil {
		return err
	}
	return errors.Join(archive.Load(ctx, db, source), db.Close())
}
