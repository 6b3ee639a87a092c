// Package txn opens the transactions of the flow packages. Unlike records.Service it checks no scope, because
// each of its callers has rules of its own.
package txn

import (
	"context"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Opener opens transactions on the live catalog.
type Opener struct {
	DB       store.Store
	Catalogs *catalogs.Cache
	Data     *records.Service
}

// View runs fn in a read transaction with the live catalog.
func (o Opener) View(ctx context.Context, fn func(store.Reader, *catalog.Catalog) error) error {
	return o.DB.View(ctx, func(tx store.Reader) error {
		live, err := o.Catalogs.Live(tx)
		if err != nil {
			return err
		}
		return fn(tx, live)
	})
}

// Update runs fn in a write transaction, with a session that has no actor yet.
func (o Opener) Update(ctx context.Context, fn func(*records.Session) error) error {
	return o.DB.Update(ctx, func(tx store.Writer) error {
		live, err := o.Catalogs.Live(tx)
		if err != nil {
			return err
		}
		return fn(o.Data.Session(tx, live, live, records.Actor{}))
	})
}

// Reading returns a session of p's over a read transaction.
func (o Opener) Reading(tx store.Reader, live *catalog.Catalog, p *auth.Principal) *records.Session {
	return o.Data.Session(store.NewOverlay(tx), live, live, records.Actor{User: p})
}
