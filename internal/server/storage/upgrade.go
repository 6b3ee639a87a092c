package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// progressKey holds a progress for as long as an upgrade is under way.
var progressKey = store.Space("!u").Key()

// progress is what is left of an upgrade.
type progress struct {
	Steps []string `json:"steps"`
	// From is where the first of the steps goes on.
	From []byte `json:"from,omitzero"`
}

const reportEvery = 5 * time.Second

// upgrade brings a store to this version's format. Its first commit shuts out
// older versions and lists the steps. Each later one does a batch and records
// its place, so the work goes on after a crash, and nodes that start together share it.
func upgrade(ctx context.Context, db store.Store) error {
	var left *progress
	var begun bool
	err := db.View(ctx, func(tx store.Reader) (err error) {
		left, begun, err = remaining(tx)
		return err
	})
	if left == nil || err != nil {
		return err
	}
	slog.Info("upgrading the store", "format", store.FormatVersion, "resumed", begun)
	cache, reported := catalogs.New(), time.Now()
	for mayBegin := true; left != nil; mayBegin = false {
		err := db.UpdateAlone(ctx, func(tx store.Writer) (err error) {
			left, err = advance(tx, cache, mayBegin)
			return err
		})
		if err != nil {
			return fmt.Errorf("the upgrade of the store stopped, and goes on at the next start: %w", err)
		}
		if left != nil && time.Since(reported) > reportEvery {
			slog.Info("still upgrading the store", "steps", left.Steps)
			reported = time.Now()
		}
	}
	slog.Info("upgraded the store", "format", store.FormatVersion)
	return nil
}

// remaining returns nil if the store needs no upgrade. begun is whether it is stamped for this one.
func remaining(tx store.Reader) (left *progress, begun bool, err error) {
	if _, err := store.CheckFormat(tx); err != nil {
		return nil, false, err // a newer node may have come meanwhile
	}
	format, formatErr := store.FormatOf(tx)
	otherEdition, editionErr := catalogs.OfOtherEdition(tx)
	left, err = store.GetJSON[progress](tx, progressKey)
	if err = cmp.Or(formatErr, editionErr, err); err != nil || format == store.FormatVersion && !otherEdition {
		return left, true, err
	}
	left = cmp.Or(left, &progress{})
	for _, s := range steps {
		if format < s.format {
			left.Steps = append(left.Steps, s.name)
		}
	}
	return left, false, nil
}

// advance does the next part of the upgrade, and returns what is left after it.
func advance(tx store.Writer, cache *catalogs.Cache, mayBegin bool) (*progress, error) {
	left, begun, err := remaining(tx)
	switch {
	case left == nil || err != nil:
		return nil, err
	case begun:
		err = left.runBatch(tx, cache)
	case !mayBegin: // or the two would take it from each other for ever
		return nil, errors.New("another version of Draftgate is upgrading it too; run one version on all nodes")
	default:
		store.StampFormat(tx)
		err = catalogs.TakeOver(tx)
	}
	if len(left.Steps) == 0 {
		tx.Delete(progressKey)
		return nil, err
	}
	return left, cmp.Or(err, store.PutJSON(tx, progressKey, left))
}

func (p *progress) runBatch(tx store.Writer, cache *catalogs.Cache) error {
	at := slices.IndexFunc(steps, func(s step) bool { return s.name == p.Steps[0] })
	if at < 0 {
		return fmt.Errorf("another version of Draftgate began it, with the step %q; finish it with that version", p.Steps[0])
	}
	live, err := cache.Live(tx)
	if err != nil {
		return err
	}
	if p.From, err = steps[at].run(tx, live, p.From); p.From == nil {
		p.Steps = p.Steps[1:]
	}
	return err
}
