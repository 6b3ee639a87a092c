package datachange

import (
	"context"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// GetInput is the arguments of get_data_change.
type GetInput struct {
	ChangeID string `json:"changeId" jsonschema:"required"`
}

// Brief is a change in a list.
type Brief struct {
	ID         string    `json:"changeId"`
	Op         Op        `json:"op"`
	ObjectName string    `json:"objectName,omitzero"`
	Summary    string    `json:"summary,omitzero"`
	Status     Status    `json:"status"`
	Counts     Counts    `json:"counts"`
	DraftedAt  time.Time `json:"draftedAt"`
	ReviewURL  string    `json:"reviewUrl"`
	// Of is set for an undo.
	Of *Subject `json:"of,omitzero"`
	// By is the drafter.
	By records.Cause `json:"-"`
}

// Change is a data change as its reader may see it.
type Change struct {
	Brief
	Revision string `json:"revision"`
	// Problems has why the change failed, and the reasons of the first refused and skipped rows.
	Problems []Problem `json:"problems"`
	Samples  []Sample  `json:"samples"`
	// AlsoDeleted and Unlinked count the other records that deleting reaches.
	AlsoDeleted []records.Tally `json:"alsoDeleted,omitzero"`
	Unlinked    []records.Tally `json:"unlinked,omitzero"`
	Flows       Effects         `json:"flows,omitzero"`
	// Sent is the notifications and the calls that an undo cannot take back.
	Sent Effects `json:"cannotTakeBack,omitzero"`
	// UntriedFlows have been published since the draft, so Flows does not say what they would do.
	UntriedFlows []string       `json:"untriedFlows,omitzero"`
	Notes        []problem.Term `json:"notes,omitzero"`
	// Done is how many of the Total planned writes have been dealt with.
	Done  int `json:"done"`
	Total int `json:"total"`
	// ExpiresAt is set while the change awaits a person.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`

	// Failure says why the change failed, was discarded, or can no longer be applied.
	Failure problem.Term `json:"-"`
	// Lengths is the number of steps that each List has.
	Lengths           [listCount]int `json:"-"`
	AppliedBy         string         `json:"-"`
	EndedAt           time.Time      `json:"-"`
	SkipAfterTriggers bool           `json:"-"`
	// FileName is set for the import of a file.
	FileName string `json:"fileName,omitzero"`
}

// Problem is one reason for which a row is refused or skipped.
type Problem struct {
	Row     int    `json:"row,omitzero"`
	ID      string `json:"id,omitzero"`
	Field   string `json:"field,omitzero"`
	Message string `json:"message"`
}

// Sample is one of the first planned writes, with the fields that it changes.
type Sample struct {
	Op     records.Op            `json:"op"`
	Object string                `json:"object"`
	ID     string                `json:"id"`
	Row    int                   `json:"row,omitzero"`
	Before map[string]value.JSON `json:"before,omitzero"`
	After  map[string]value.JSON `json:"after,omitzero"`
}

// ShownStep is a step as its reader may see it.
type ShownStep struct {
	// Shown is nil if the reader may not see the record, or it has been erased. Object and ID are then empty.
	*records.Shown
	Op         records.Op
	Object, ID string
	Row        int
	Reasons    []Reason
	// AlsoDeleted and Unlinked count the other records that deleting this one reaches.
	AlsoDeleted, Unlinked []records.Tally
}

// How much of a plan an answer has.
const (
	maxSamples     = 5
	maxSampleBytes = 24 << 10
	maxSampleText  = 300
	maxProblems    = 50
)

// read runs fn on a plan that p may see, with p's rights.
func (s *Service) read(ctx context.Context, p *auth.Principal, id string, fn func(*records.Session, *plan) error) error {
	if err := p.Require(auth.DataDraft, auth.DataRead); err != nil {
		return err
	}
	return s.data.Read(ctx, p, false, func(session *records.Session) error {
		found, _, err := s.open(session.Tx, p, id)
		if err != nil {
			return err
		}
		return fn(session, found)
	})
}

// Get returns a change.
func (s *Service) Get(ctx context.Context, p *auth.Principal, in GetInput) (c *Change, err error) {
	err = s.read(ctx, p, in.ChangeID, func(session *records.Session, found *plan) error {
		c = s.describe(session, found)
		if err := c.addSamples(session, found); err != nil {
			return err
		}
		return c.addProblems(session, found)
	})
	return c, err
}

func (s *Service) brief(live *catalog.Catalog, p *plan) Brief {
	b := Brief{ID: p.ID, Op: p.Op, Summary: p.Summary, Status: p.Status, Counts: p.Counts, DraftedAt: p.DraftedAt, ReviewURL: s.cfg.PublicURL + Path + "/" + p.ID, Of: p.Of, By: p.By}
	if p.Object != 0 {
		b.ObjectName = records.NameOfObject(live, p.Object)
	}
	return b
}

func (s *Service) describe(session *records.Session, p *plan) *Change {
	c := &Change{
		Brief: s.brief(session.Live, p), Revision: p.revision(session.Live), Problems: []Problem{}, Samples: []Sample{}, Flows: p.Effects, Sent: p.Sent,
		Done: p.Done, Total: p.Lengths[Writes], Failure: problem.Term(p.Failure), AppliedBy: p.AppliedBy, EndedAt: p.EndedAt, SkipAfterTriggers: p.SkipAfterTriggers,
	}
	if p.hasSteps() {
		c.Lengths = p.Lengths
	}
	if p.File != nil {
		c.FileName = p.File.Name
	}
	c.AlsoDeleted, c.Unlinked = tallies(session, p.Reach)
	if !session.Actor.User.Scopes.Has(auth.MetadataRead) { // a flow's hosts and nodes are part of its definition
		for _, effects := range []Effects{c.Flows, c.Sent} {
			for i := range effects {
				effects[i].Hosts, effects[i].FailedAt = nil, ""
			}
		}
	}
	for _, note := range p.Notes {
		c.Notes = append(c.Notes, problem.Term(note))
	}
	if p.Status == Drafted {
		c.ExpiresAt, c.UntriedFlows = p.Due.UTC(), p.untriedFlows(session.Live)
		if _, err := p.checkFits(session.Live); err != nil {
			c.Failure = problem.WordsOf(err)
		}
	}
	if c.Failure.Agent != "" {
		c.Problems = append(c.Problems, Problem{Message: c.Failure.Agent})
	}
	return c
}

// hasSteps reports whether the steps can be read. Those of a change that ended unapplied are removed at once.
func (p *plan) hasSteps() bool {
	return !p.Cleared && (p.AppliedBy != "" || p.Status == Drafted || p.Status == Drafting)
}

// tallies returns the counts of the objects that the session may read.
func tallies(session *records.Session, counts []reach) (deleted, unlinked []records.Tally) {
	for _, r := range counts {
		switch tally := (records.Tally{Object: records.NameOfObject(session.Live, r.Object), Count: r.Count}); {
		case r.Count == 0 || session.RequireRead(tally.Object) != nil:
		case r.Deleted:
			deleted = append(deleted, tally)
		default:
			unlinked = append(unlinked, tally)
		}
	}
	return deleted, unlinked
}

func (c *Change) addSamples(session *records.Session, p *plan) error {
	steps, err := stepsOf(session, p, Writes, 0, maxSamples)
	for _, step := range steps {
		if step.Shown == nil {
			continue
		}
		c.Samples = append(c.Samples, Sample{step.Op, step.Object, step.ID, step.Row, valuesOf(step.Before, step.Fields), valuesOf(step.After, step.Fields)})
		if shape.EncodedSize(c.Samples) > maxSampleBytes {
			c.Samples = c.Samples[:len(c.Samples)-1]
		}
	}
	return err
}

func valuesOf(record *records.Record, fields []string) map[string]value.JSON {
	if record == nil {
		return nil
	}
	values := make(map[string]value.JSON, len(fields))
	for _, name := range fields {
		v, _ := record.Field(name)
		if text, isText := v.(string); isText {
			v = problem.Shorten(text, maxSampleText)
		}
		values[name] = value.JSON{V: v}
	}
	return values
}

func (c *Change) addProblems(session *records.Session, p *plan) error {
	for _, list := range []List{Refused, Skipped} {
		// Each list gets at least half of the room.
		room := max(maxProblems/2, maxProblems-c.Lengths[Refused+Skipped-list])
		steps, err := stepsOf(session, p, list, 0, room)
		if err != nil {
			return err
		}
		for _, step := range steps {
			for _, reason := range step.Reasons {
				if room--; room >= 0 {
					c.Problems = append(c.Problems, Problem{step.Row, step.ID, reason.Field, reason.Message.Agent})
				}
			}
		}
	}
	return nil
}

// Steps returns a page of one of a change's lists.
func (s *Service) Steps(ctx context.Context, p *auth.Principal, id string, list List, offset, limit int) (steps []ShownStep, err error) {
	err = s.read(ctx, p, id, func(session *records.Session, found *plan) error {
		steps, err = stepsOf(session, found, list, offset, limit)
		return err
	})
	return steps, err
}

var hiddenReason = []Reason{{Message: problem.Termf("the record has been deleted, or may no longer be seen")}}

func stepsOf(session *records.Session, p *plan, list List, offset, limit int) (steps []ShownStep, err error) {
	planner := records.NewPlanner(session)
	for at, end := max(offset, 0), min(offset+limit, p.Lengths[list]); at < end && p.hasSteps(); {
		c, err := chunkAt(session.Tx, p.ID, list, at)
		if c == nil {
			return steps, err
		}
		entries := c.entries[at-c.first : min(end-c.first, len(c.entries))]
		if err := readAheadOf(session, entries); err != nil {
			return nil, err
		}
		for i := range entries {
			e := &entries[i]
			step := ShownStep{Op: e.Op, Row: e.Row}
			if e.Op != "" {
				if step.Shown, err = planner.Show(&e.Planned); err == nil && p.Op == Undo && (step.Shown == nil || !step.Stored) {
					step.Shown, err = showDeleted(session, e, step.Shown)
				}
				if err != nil {
					return nil, err
				}
			}
			if step.Shown != nil || e.Op == records.Create && p.Op != Undo {
				step.Object, step.ID, step.Reasons = records.NameOfObject(session.Live, e.Object), e.ID, e.Reasons
				step.AlsoDeleted, step.Unlinked = tallies(session, addReach(nil, e.Reach, 1))
			} else if len(e.Reasons) > 0 {
				step.Reasons = hiddenReason
			}
			steps = append(steps, step)
		}
		at += len(entries)
	}
	return steps, nil
}

// readAheadOf fetches the records of some entries together.
func readAheadOf(session *records.Session, entries []entry) error {
	ids := map[uint64][]string{}
	for i := range entries {
		if e := &entries[i]; e.ID != "" {
			ids[e.Object] = append(ids[e.Object], e.ID)
		}
	}
	for object, some := range ids {
		if err := session.ReadAhead(records.NameOfObject(session.Live, object), some); err != nil {
			return err
		}
	}
	return nil
}

// visibleIn is the range of an index of plans that p may see.
func visibleIn(index store.Space, p *auth.Principal) store.Range {
	if p.IsAdmin() {
		return store.Prefix(index.Key())
	}
	return store.Prefix(index.Key(p.User.ID))
}

// CountWaiting counts the changes that await p's user, up to a hundred.
func (s *Service) CountWaiting(ctx context.Context, p *auth.Principal) (int, error) {
	var ids []string
	err := s.db.View(ctx, func(tx store.Reader) (err error) {
		ids, err = idsIn(tx, visibleIn(waiting, p), maxWaiting)
		return err
	})
	return len(ids), err
}

// Waiting returns up to limit of the changes that await p's user, newest first.
func (s *Service) Waiting(tx store.Reader, p *auth.Principal, limit int) ([]Brief, error) {
	if p.Require(auth.DataDraft, auth.DataRead) != nil {
		return nil, nil
	}
	ids, err := idsIn(tx, visibleIn(waiting, p), 10*maxWaiting)
	if err != nil {
		return nil, err
	}
	slices.Sort(ids)
	slices.Reverse(ids)
	return s.briefs(tx, ids[:min(limit, len(ids))])
}

// Listing is a page of the changes that a person may see, newest first.
type Listing struct {
	// Waiting is only on the first page, and Others leaves its changes out.
	Waiting, Others []Brief
	// Next is the before of the next page, if there is one.
	Next string
}

const listPage = 50

// List returns the changes that were drafted before the one with an id, or with "" the newest.
func (s *Service) List(ctx context.Context, h auth.Human, before string) (listing *Listing, err error) {
	p, err := h.Require(auth.Member)
	if err != nil {
		return nil, err
	}
	err = s.db.View(ctx, func(tx store.Reader) error {
		listing = &Listing{}
		prefix := byUser.Key(p.User.ID)
		if p.IsAdmin() {
			prefix = plans.Key()
		}
		keys := store.Prefix(prefix)
		if keys.Reverse, keys.Expect = true, listPage+1; before != "" {
			keys.End = append(slices.Clip(prefix), before[:min(len(before), maxIDBytes)]...)
		} else if listing.Waiting, err = s.Waiting(tx, p, 10*maxWaiting); err != nil {
			return err
		}
		var ids []string
		err := tx.Scan(keys, func(key, _ []byte) bool {
			id := string(key[len(prefix) : len(key)-1])
			if len(ids) == listPage {
				listing.Next = ids[len(ids)-1]
			} else if !slices.ContainsFunc(listing.Waiting, func(b Brief) bool { return b.ID == id }) {
				ids = append(ids, id)
			}
			return listing.Next == ""
		})
		if err == nil {
			listing.Others, err = s.briefs(tx, ids)
		}
		return err
	})
	return listing, err
}

func (s *Service) briefs(tx store.Reader, ids []string) (briefs []Brief, err error) {
	live, err := s.catalogs.Live(tx)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		p, err := loadPlan(tx, id)
		if err != nil {
			return nil, err
		}
		briefs = append(briefs, s.brief(live, p))
	}
	return briefs, nil
}
