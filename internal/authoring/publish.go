package authoring

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/catalogstore"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/store"
)

// PublishInput is the drafts to publish, at the revisions that the person saw.
type PublishInput struct {
	Items []PublishItem `json:"items" jsonschema:"required,minItems=1"`
	Note  string        `json:"note,omitzero" jsonschema:"maxLength=4000"`
}

// PublishItem is one draft at one revision.
type PublishItem struct {
	ItemRef
	Revision string `json:"revision" jsonschema:"required"`
}

// Published is the answer to a publish or a rollback.
type Published struct {
	OK      bool   `json:"ok"`
	Release uint64 `json:"release"`
	// Seeded counts the records that each seed inserted.
	Seeded map[string]int `json:"seeded,omitempty"`
}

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

// Publish makes a set of drafts live as one release, or changes nothing.
func (s *Service) Publish(ctx context.Context, h access.Human, in PublishInput) (*Published, error) {
	p, err := h.Require(access.Publisher)
	if err != nil {
		return nil, err
	}
	if len(in.Items) == 0 {
		return nil, problem.Refuse(problem.Invalid, "items", "no draft is chosen; give at least one")
	}
	return s.release(ctx, &candidate{
		by:     p,
		record: Release{Note: in.Note},
		admit:  func(snap *catalogstore.Snapshot) error { return s.admitDrafts(snap, p, in.Items) },
		items: func(_ store.Reader, snap *catalogstore.Snapshot, numbers *counters) ([]catalog.Item, error) {
			items := make([]catalog.Item, len(in.Items))
			for i, chosen := range in.Items {
				item := snap.Draft(chosen.Key()).Item
				item.Version = numbers.Release
				if item.Type == metadata.TypeObject && item.Raw != nil {
					if item.Layout = snap.Live.NextLayout(item); item.Layout.Provisional() {
						numbers.ObjectID++
						item.Layout.ID = numbers.ObjectID
					}
				}
				items[i] = item
			}
			return items, nil
		},
	})
}

// admitDrafts refuses drafts that are not as the person saw them, or not theirs to publish.
func (s *Service) admitDrafts(snap *catalogstore.Snapshot, p *access.Principal, chosen []PublishItem) error {
	var stale, own problem.List
	seen := make(map[metadata.Key]bool, len(chosen))
	for _, item := range chosen {
		key := item.Key()
		switch draft := snap.Draft(key); {
		case seen[key]:
			return finding(problem.Invalid, key, "the item is given twice; keep one").Err()
		case draft == nil:
			stale = append(stale, finding(problem.Conflict, key, "there is no such draft; it may have been published or discarded, so review the drafts again")...)
		case snap.Revision(key) != item.Revision:
			stale = append(stale, finding(problem.Conflict, key, "the draft changed after it was shown; review it again before publishing")...)
		case s.barred(draft.Authors, p):
			own = append(own, finding(problem.Forbidden, key, "you wrote this draft, in person or through an agent, and this server requires four eyes; ask another person to publish it")...)
		}
		seen[key] = true
	}
	return append(stale, own...).Err()
}

// barred reports whether the four-eyes rule keeps p's user from publishing the work of these authors.
func (s *Service) barred(authors []catalogstore.Author, p *access.Principal) bool {
	return s.cfg.FourEyes && slices.ContainsFunc(authors, func(a catalogstore.Author) bool { return a.UserID == p.User.ID })
}

// candidate is a release in the making.
type candidate struct {
	by     *access.Principal
	record Release
	// admit refuses the release if the drafts are not as it needs them. It runs
	// before the release is prepared, and again in the transaction that makes it.
	admit func(*catalogstore.Snapshot) error
	// items returns the new versions, taking object ids from numbers.
	items func(tx store.Reader, snap *catalogstore.Snapshot, numbers *counters) ([]catalog.Item, error)

	// Set by prepare.
	transition
	numbers counters
}

func (c *candidate) isRollback() bool { return c.record.RollbackOf != 0 }

var errOvertaken = errors.New("another node made a release first")

// release compiles, checks and tests the candidate while other writers carry on,
// and takes the write transaction only to check stored records and to commit.
func (s *Service) release(ctx context.Context, c *candidate) (*Published, error) {
	s.releasing.Lock()
	defer s.releasing.Unlock()
	for {
		if err := s.prepare(ctx, c); err != nil {
			return nil, err
		}
		published, err := within(ctx, s, s.db.UpdateAlone, func(tx store.Writer, snap *catalogstore.Snapshot) (*Published, error) {
			return s.commitRelease(tx, snap, c)
		})
		if !errors.Is(err, errOvertaken) {
			return published, err
		}
	}
}

func (s *Service) prepare(ctx context.Context, c *candidate) error {
	items, err := read(ctx, s, func(tx store.Reader, snap *catalogstore.Snapshot) (_ []catalog.Item, err error) {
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
	c.next, c.keys = c.live.With(items...), catalog.Keys(items)
	if err := c.authorize(); err != nil {
		return err
	}
	if c.isRollback() {
		return unverified(c.rollbackErrors())
	}
	errs := c.errors()
	if len(errs) == 0 {
		_, errs = c.runTests(ctx)
	}
	return unverified(errs)
}

// unverified refuses a release with errors, under one code whatever theirs are.
func unverified(errs problem.List) error {
	if len(errs) == 0 {
		return nil
	}
	return &problem.Refusal{Code: problem.Invalid, Problems: errs}
}

// authorize keeps for admins what widens access or runs as the system.
func (c *candidate) authorize() error {
	if c.by.IsAdmin() {
		return nil
	}
	var refusals problem.List
	for _, key := range c.keys {
		description, _ := catalog.Describe(c.live, c.next, key)
		for _, risk := range description.Risks {
			if (diff.Description{Risks: []diff.Risk{risk}}).NeedsAdmin() {
				refusals = append(refusals, finding(problem.Forbidden, key, "only an admin may release this change, so ask one: %s", risk.Message)...)
			}
		}
	}
	return refusals.Err()
}

func (s *Service) commitRelease(tx store.Writer, snap *catalogstore.Snapshot, c *candidate) (*Published, error) {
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
	seeded, err := s.applyToRecords(tx, c)
	if err != nil {
		return nil, err
	}
	if err := s.applyToFlows(tx, c); err != nil {
		return nil, err
	}
	var settled []metadata.Key // drafts that no longer differ from what is live
	for _, key := range c.keys {
		if now, _ := c.next.Item(key); snap.Draft(key) != nil && sameContent(snap.Draft(key).Raw, now.Raw) {
			settled = append(settled, key)
			tx.Delete(commentKey(key))
		}
	}
	if err := s.catalogs.Save(tx, snap.Published(c.next, c.keys, nil, settled)); err != nil {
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
	var seeds []string
	if !c.isRollback() {
		seeds = c.seeds()
	}
	return s.data.Apply(tx, c.live, c.next, c.names(metadata.TypeObject), seeds, c.by)
}

func (s *Service) applyToFlows(tx store.Writer, c *candidate) error {
	flows := c.names(metadata.TypeFlow)
	for _, name := range flows {
		var reason string
		switch {
		case c.isRollback():
			reason = fmt.Sprintf("release %d of its flow was rolled back", c.record.RollbackOf)
		case c.next.Flow(name) == nil:
			reason = "its flow was deleted"
		default:
			continue
		}
		if err := s.flows.CancelRuns(tx, c.next, name, reason); err != nil {
			return err
		}
	}
	return s.flows.Published(tx, c.next, flows)
}

// waitingRuns counts the runs that deleting or rolling back an item would cancel.
func waitingRuns(tx store.Reader, key metadata.Key) (int, error) {
	if key.Type != metadata.TypeFlow {
		return 0, nil
	}
	return flow.WaitingRuns(tx, key.Name)
}
