// Package authoring holds what its subpackages share: names for items, transactions over the metadata, and limits on the
// size of answers. Agents and people write drafts (draft), a person publishes them (release), and describe reads both.
package authoring

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Config holds the settings of authoring; its tags make them flags of the serve command.
type Config struct {
	FourEyes     bool     `help:"Whoever wrote a draft, in person or through an agent, cannot publish it."`
	FilePackages []string `name:"package" sep:"none" placeholder:"DIR" help:"A read-only package on disk, whose changes arrive as drafts. Repeatable."`
	PublicURL    string   `kong:"-"`
}

// ReviewURL is the console's page for all pending drafts.
func (c Config) ReviewURL() string { return c.PublicURL + "/console/review" }

// Base is what each of the authoring services works with.
type Base struct {
	DB       store.Store
	Catalogs *catalogs.Cache
	Now      func() time.Time
	Config
}

// Snapshot returns the metadata as of now, for work that needs nothing else from the store.
func (b *Base) Snapshot(ctx context.Context) (*catalogs.Snapshot, error) {
	return Read(ctx, b, func(_ store.Reader, snap *catalogs.Snapshot) (*catalogs.Snapshot, error) { return snap, nil })
}

// Read runs fn in a read transaction, with that transaction's snapshot of the metadata.
func Read[T any](ctx context.Context, b *Base, fn func(store.Reader, *catalogs.Snapshot) (T, error)) (T, error) {
	return within(ctx, b, b.DB.View, fn)
}

// ReadAs is Read for a caller who needs metadata:read.
func ReadAs[T any](ctx context.Context, b *Base, p *auth.Principal, fn func(store.Reader, *catalogs.Snapshot) (T, error)) (none T, err error) {
	if err := p.Require(auth.MetadataRead); err != nil {
		return none, err
	}
	return Read(ctx, b, fn)
}

// Write runs fn in a write transaction, with that transaction's snapshot of the metadata.
func Write[T any](ctx context.Context, b *Base, fn func(store.Writer, *catalogs.Snapshot) (T, error)) (T, error) {
	return within(ctx, b, b.DB.Update, fn)
}

// WriteAlone is Write for long work, which shares its commit with no other writer.
func WriteAlone[T any](ctx context.Context, b *Base, fn func(store.Writer, *catalogs.Snapshot) (T, error)) (T, error) {
	return within(ctx, b, b.DB.UpdateAlone, fn)
}

func within[T any, Tx store.Reader](ctx context.Context, b *Base, begin func(context.Context, func(Tx) error) error, fn func(Tx, *catalogs.Snapshot) (T, error)) (T, error) {
	var answer T
	err := begin(ctx, func(tx Tx) error {
		snap, err := b.Catalogs.At(tx)
		if err == nil {
			answer, err = fn(tx, snap)
		}
		return err
	})
	if err != nil {
		var none T
		return none, err
	}
	return answer, nil
}

// GetAll decodes the values of several keys, all of which exist, in one round trip.
func GetAll[T any](tx store.Reader, keys [][]byte) ([]T, error) {
	raws, err := tx.GetMany(keys)
	values := make([]T, len(raws))
	for i := 0; err == nil && i < len(raws); i++ {
		err = json.Unmarshal(raws[i], &values[i])
	}
	return values, err
}
