package release

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// RollbackInput names the release to undo.
type RollbackInput struct {
	Release uint64 `json:"-"`
	Note    string `json:"note,omitzero" jsonschema:"maxLength=4000"`
	// Shown reports which risks the person was shown. It is nil for a script, whose request accepts all risks.
	Shown ShownRisks `json:"-"`
}

// Rollback undoes a release by making a new one. It makes the same checks as Publish, except that it runs no flow
// tests. Restored fields and objects show their stored values again.
func (s *Service) Rollback(ctx context.Context, h auth.Human, in RollbackInput) (*Published, error) {
	p, err := h.Require(auth.Publisher)
	if err != nil {
		return nil, err
	}
	return s.release(ctx, h, &candidate{
		by:     p,
		shown:  in.Shown,
		record: Release{Note: in.Note, RollbackOf: in.Release},
		admit:  func(*catalogs.Snapshot) error { return nil },
		items: func(tx store.Reader, snap *catalogs.Snapshot, _ *counters) ([]catalog.Item, error) {
			if err := s.refuseOwnRedo(tx, p, in.Release); err != nil {
				return nil, err
			}
			return versionsBefore(tx, snap.Live, in.Release, s.base.Now())
		},
	})
}

// RollbackReview is what a person needs to judge a rollback.
type RollbackReview struct {
	Items []ItemRisks
	// Errors are the problems for which the rollback would be refused.
	Errors problem.List
}

// ReviewRollback judges the undoing of a release, and changes nothing.
func (s *Service) ReviewRollback(ctx context.Context, p *auth.Principal, in Ref) (*RollbackReview, error) {
	return authoring.ReadAs(ctx, s.base, p, func(tx store.Reader, snap *catalogs.Snapshot) (*RollbackReview, error) {
		items, err := versionsBefore(tx, snap.Live, in.Release, s.base.Now())
		if err != nil {
			return nil, err
		}
		t := transition{live: snap.Live, next: snap.Live.With(items...), keys: catalog.Keys(items), isRollback: true}
		found, err := s.impact(tx, p, t)
		if err != nil {
			return nil, err
		}
		ofRuns, err := t.runRisks(tx)
		review, notesOf := &RollbackReview{Errors: append(t.errors(), found.violations...)}, byItem(found.notes)
		for _, key := range t.keys {
			risks := append(t.risks(key), recordRisks(notesOf[key])...)
			// Detail.WaitingRuns already reports the cancelled runs.
			risks = append(risks, slices.DeleteFunc(ofRuns[key], func(r risk.Risk) bool { return r.Kind == risk.CancelsRuns })...)
			if draft := snap.Draft(key); draft != nil {
				risks = append(risks, risk.OfPendingDraft(t.live, t.next, draft.Item)...)
			}
			review.Items = append(review.Items, ItemRisks{authoring.Ref(key), risks})
		}
		return review, err
	})
}

// refuseOwnRedo applies the four-eyes rule to the undoing of a rollback, which
// publishes again the drafts that someone took back.
func (s *Service) refuseOwnRedo(tx store.Reader, p *auth.Principal, n uint64) error {
	for redoes := false; s.base.FourEyes; redoes = !redoes {
		record, changes, err := readRelease(tx, n)
		if err != nil {
			return err
		}
		if redoes && slices.ContainsFunc(changes, func(c *storedChange) bool { return s.barred(c.Authors, p) }) {
			return problem.Refuse(problem.Forbidden, "", "this would publish again what you wrote for release %d, and this server requires four eyes; ask another person to do it", n)
		}
		if n = record.RollbackOf; n == 0 {
			break
		}
	}
	return nil
}

// versionsBefore returns the items of release n as they were before it.
func versionsBefore(tx store.Reader, live *catalog.Catalog, n uint64, now time.Time) ([]catalog.Item, error) {
	_, changes, err := readRelease(tx, n)
	if err != nil {
		return nil, err
	}
	var conflicts problem.List
	items := make([]catalog.Item, len(changes))
	for i, change := range changes {
		if change.superseded(live) {
			conflicts = append(conflicts, authoring.Finding(problem.Conflict, change.Key(), "a later release changed this item; roll back the later releases first, or draft the change by hand")...)
			continue
		}
		items[i] = change.Before.item(change.Key())
		if layout := items[i].Layout; layout != nil {
			current := versionIn(live, change.Key()).Layout
			if layout.LastKey, err = lastKey(tx, current, layout.ID); err != nil {
				return nil, err
			}
			if current != nil {
				layout.Moved = current.Moved // a summary's earlier slots have been emptied
				undone, _ := live.Item(change.Key())
				layout.TakeBack(undone)
				layout.Date(now)
			}
		}
	}
	return items, conflicts.Err()
}

// lastKey returns the highest field key that an object has ever had. Going back
// must not lower it, or a later field would show a removed one's values.
func lastKey(tx store.Reader, current *catalog.Layout, id uint64) (uint32, error) {
	if current != nil {
		return current.LastKey, nil
	}
	raw, err := tx.Get(lastKeySpace.Key(store.Ordered(id)))
	if err != nil {
		return 0, err
	}
	return binary.BigEndian.Uint32(raw), nil
}
