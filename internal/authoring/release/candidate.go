package release

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// counters are the last release number and object id that were given out.
type counters struct {
	Release  uint64 `json:"release"`
	ObjectID uint64 `json:"objectId"`
}

func readCounters(tx store.Reader) (counters, error) {
	stored, err := store.GetJSON[counters](tx, counterSpace.Key())
	if stored == nil {
		return counters{}, err
	}
	return *stored, nil
}

// candidate is a release that is not yet committed.
type candidate struct {
	by     *auth.Principal
	record Release
	shown  ShownRisks
	// admit refuses the release if the drafts are not as it needs them. It runs
	// before the release is prepared, and again in each transaction that makes it.
	admit func(*catalogs.Snapshot) error
	// items returns the new versions, taking object ids from numbers.
	items func(tx store.Reader, snap *catalogs.Snapshot, numbers *counters) ([]catalog.Item, error)

	// Set by prepare.
	transition
	numbers counters

	// proof is the publisher's touch, if they have a passkey.
	proof *auth.Proof
}

// release compiles, checks and tests the candidate without blocking other writers, and then switches to it. It starts
// again if the live catalog has changed meanwhile.
func (s *Service) release(ctx context.Context, h auth.Human, c *candidate) (*Published, error) {
	s.releasing.Lock()
	defer s.releasing.Unlock()
	for {
		if err := s.prepare(ctx, c); err != nil {
			return nil, err
		}
		proof, err := h.Confirm(c.act())
		if err != nil {
			return nil, err
		}
		seeded, err := s.data.Switch(ctx, &records.Switch{
			Live: c.live, Next: c.next, Objects: c.names(metadata.TypeObject), Seeds: c.seeds(), By: c.by,
			Admit: c.stillAllowed,
			Commit: func(tx store.Writer, snap *catalogs.Snapshot, next *catalog.Catalog, relaid []metadata.Key) error {
				final := *c
				final.next, final.proof = next, proof
				return s.commitRelease(tx, snap, &final, relaid)
			},
		})
		switch {
		case err == nil:
			return &Published{OK: true, Release: c.numbers.Release, Seeded: seeded}, nil
		case errors.Is(err, records.ErrConflicting):
			return nil, s.explainConflict(ctx, c)
		case !errors.Is(err, records.ErrOvertaken):
			return nil, err
		}
	}
}

// stillAllowed repeats the checks whose results can change while a release works through the records.
func (c *candidate) stillAllowed(tx store.Reader, snap *catalogs.Snapshot) error {
	now, err := auth.PrincipalFor(tx, c.by.User.ID, c.by.Kind, c.by.Client)
	if err != nil {
		return err
	}
	lost := func(had, has []string) bool {
		return slices.ContainsFunc(had, func(name string) bool { return !slices.Contains(has, name) })
	}
	if was, is := c.by.User, now.User; !is.Role.AtLeast(was.Role) || lost(was.PermissionSets, is.PermissionSets) || lost(was.Positions, is.Positions) {
		return problem.Refuse(problem.Forbidden, "", "your rights changed before the release was complete, so nothing was published; review it again, or ask an admin")
	}
	return c.admit(snap)
}

// explainConflict returns the refusal of a release that stored records do not fit.
func (s *Service) explainConflict(ctx context.Context, c *candidate) error {
	violations, err := authoring.Read(ctx, s.base, func(tx store.Reader, _ *catalogs.Snapshot) (problem.List, error) {
		found, err := s.impact(tx, c.by, c.transition)
		return found.violations, err
	})
	return cmp.Or(err, unverified(violations),
		problem.Refuse(problem.Conflict, "", "a record did not fit this release, but has been changed since; nothing was published, so try again"))
}

func (s *Service) prepare(ctx context.Context, c *candidate) error {
	items, err := authoring.Read(ctx, s.base, func(tx store.Reader, snap *catalogs.Snapshot) (_ []catalog.Item, err error) {
		if err := c.admit(snap); err != nil {
			return nil, err
		}
		if c.numbers, err = readCounters(tx); err != nil {
			return nil, err
		}
		c.numbers.Release++
		c.live = snap.Live
		return c.items(tx, snap, &c.numbers)
	})
	if err != nil {
		return err
	}
	c.next, c.keys, c.isRollback = c.live.With(items...), catalog.Keys(items), c.record.RollbackOf != 0
	if err := cmp.Or(c.authorize(), s.base.DB.View(ctx, c.authorizeConversions)); err != nil {
		return err
	}
	errs := c.errors()
	if len(errs) == 0 && !c.isRollback {
		_, errs = c.runTests(ctx)
	}
	return unverified(errs)
}

// unverified returns errs as one refusal with the code Invalid, or nil if there are none.
func unverified(errs problem.List) error {
	if len(errs) == 0 {
		return nil
	}
	return &problem.Refusal{Code: problem.Invalid, Problems: errs}
}

// commitRelease stores the release. relaid are further objects whose layouts differ in the next catalog.
func (s *Service) commitRelease(tx store.Writer, snap *catalogs.Snapshot, c *candidate, relaid []metadata.Key) error {
	if err := c.authorizeForWaitingRuns(tx); err != nil {
		return err
	}
	if err := s.flows.Released(tx, c.forRuns(), c.record.RollbackOf); err != nil {
		return err
	}
	var settled []metadata.Key // drafts that no longer differ from what is live
	for _, key := range c.keys {
		if now, _ := c.next.Item(key); snap.Draft(key) != nil && authoring.SameContent(snap.Draft(key).Raw, now.Raw) {
			settled = append(settled, key)
			draft.DropComments(tx, key)
		}
	}
	if len(settled) == snap.DraftCount() && !c.isRollback {
		if err := endReview(tx, c.by.User.ID); err != nil {
			return err
		}
	}
	if err := s.base.Catalogs.Save(tx, snap.Published(c.next, slices.Concat(c.keys, relaid), nil, settled)); err != nil {
		return err
	}
	return s.recordRelease(tx, snap, c)
}
