package release

import (
	"context"
	"errors"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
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
	// before the release is prepared, and again in the transaction that makes it.
	admit func(*catalogs.Snapshot) error
	// items returns the new versions, taking object ids from numbers.
	items func(tx store.Reader, snap *catalogs.Snapshot, numbers *counters) ([]catalog.Item, error)

	// Set by prepare.
	transition
	numbers counters
}

var errOvertaken = errors.New("another node made a release first")

// release compiles, checks and tests the candidate without blocking other writers. It takes the write transaction only
// to check stored records and to commit, and starts again if another node released first.
func (s *Service) release(ctx context.Context, c *candidate) (*Published, error) {
	s.releasing.Lock()
	defer s.releasing.Unlock()
	for {
		if err := s.prepare(ctx, c); err != nil {
			return nil, err
		}
		published, err := authoring.WriteAlone(ctx, s.base, func(tx store.Writer, snap *catalogs.Snapshot) (*Published, error) {
			return s.commitRelease(tx, snap, c)
		})
		if !errors.Is(err, errOvertaken) {
			return published, err
		}
	}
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
	if err := c.authorize(); err != nil {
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

func (s *Service) commitRelease(tx store.Writer, snap *catalogs.Snapshot, c *candidate) (*Published, error) {
	last, err := readCounters(tx)
	if err != nil {
		return nil, err
	}
	if last.Release+1 != c.numbers.Release {
		return nil, errOvertaken
	}
	if err := c.admit(snap); err != nil {
		return nil, err
	}
	if err := c.authorizeForWaitingRuns(tx); err != nil {
		return nil, err
	}
	seeded, err := s.applyToRecords(tx, c)
	if err != nil {
		return nil, err
	}
	if err := s.flows.Released(tx, c.forRuns(), c.record.RollbackOf); err != nil {
		return nil, err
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
			return nil, err
		}
	}
	if err := s.base.Catalogs.Save(tx, snap.Published(c.next, c.keys, nil, settled)); err != nil {
		return nil, err
	}
	return &Published{OK: true, Release: c.numbers.Release, Seeded: seeded}, s.recordRelease(tx, snap, c)
}

func (s *Service) applyToRecords(tx store.Writer, c *candidate) (seeded map[string]int, err error) {
	_, violations, err := s.impact(tx, c.by, c.transition)
	if err != nil {
		return nil, err
	}
	if err := unverified(violations); err != nil {
		return nil, err
	}
	return s.data.Apply(tx, c.live, c.next, c.names(metadata.TypeObject), c.seeds(), c.by)
}
