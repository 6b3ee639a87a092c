package datachange

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/importer"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// DraftInput is the arguments of draft_data_change.
type DraftInput struct {
	Op         Op                      `json:"op" jsonschema:"required,enum=update,enum=delete,enum=import,enum=undo"`
	Summary    string                  `json:"summary,omitzero" jsonschema:"maxLength=500" jsonschema_description:"What and why, for the reviewer."`
	ObjectName string                  `json:"objectName,omitzero"`
	Where      shape.Object            `json:"where,omitzero" jsonschema_description:"update, delete: as in query_records; {} is all records."`
	Set        shape.Object            `json:"set,omitzero" jsonschema_description:"update: field to value, or to {\"dialect\":\"cel\",\"source\":\"record.price * 1.1\"}."`
	Rows       []shape.Object          `json:"rows,omitzero" jsonschema_description:"import: each is field to value."`
	MatchOn    shape.OneOrMany[string] `json:"matchOn,omitzero" jsonschema_description:"import: update the record with a row's values in these fields, else create one."`
	ClearEmpty bool                    `json:"clearEmpty,omitzero" jsonschema_description:"With matchOn, an empty value clears the stored one."`
	Of         *Of                     `json:"of,omitzero" jsonschema_description:"undo: the writes that match all keys. writer is from get_record_history, or \"me\"; since and until are ISO times."`
	importer.Options

	// FromPage is set for a change that a page drafts, to which the object's limits on the API do not apply.
	FromPage bool `json:"-"`
	// Filter and Values, if set, stand in for Where and Set. Values are never expressions.
	Filter *filter.Filter `json:"-"`
	Values map[string]any `json:"-"`
	// Viewer is the zone of the filter's days or an undo's period, if it is not the deployment's.
	Viewer *time.Location `json:"-"`
}

// Source proposes the steps of a change, a batch at a time. It runs outside any transaction.
type Source = iter.Seq2[Batch, error]

// Batch proposes about BatchSize steps. It runs in a transaction as the drafter, and sees the outcome of
// earlier steps. Like any transaction function it may run twice.
type Batch func(s *records.Session, try func(Step) error) error

// BatchSize is how many steps are worth a transaction.
const BatchSize = 500

// Step is a proposed write.
type Step struct {
	Op records.Op
	// ID may be empty for a create.
	Object, ID string
	// Row is the number of the imported row that the step comes from.
	Row    int
	Values map[string]any
	// Inputs are the values from which Values were worked out.
	Inputs records.Inputs
	// Problems refuse the step without trying it.
	Problems problem.List

	// tried is the write of an undo, which tries its own. left says why others' changes keep all or part of the
	// record as it is, and Problems then says the same of the drafter's rights.
	tried *records.Planned
	left  problem.List
	// amend, if set, only changes the plan.
	amend func(*plan)
}

const (
	// draftWait is how long a caller waits for a plan before being told to poll for it.
	draftWait = 20 * time.Second
	// pageWait is the same for a page, which then shows the progress.
	pageWait = 2 * time.Second
	// draftLease is how long a draft may give no sign of life before it counts as lost with its node.
	draftLease = 30 * time.Second
)

var errTooMany = problem.Refuse(problem.TooLarge, "", "one change may cover at most 1,000,000 records or rows; split it into several")

// Draft works out what a change would do, and stores that for a person to review. If it takes long, the
// change is returned as Drafting and the work goes on.
func (s *Service) Draft(ctx context.Context, p *auth.Principal, in DraftInput) (*Change, error) {
	if err := p.Require(auth.DataDraft, auth.DataRead); err != nil {
		return nil, err
	}
	id := codec.NewID()
	drafted := &plan{
		ID: id, Op: in.Op, Summary: strings.TrimSpace(in.Summary), Status: Drafting, DraftedAt: s.now().UTC(),
		By: records.Cause{Origin: records.FromChange, ChangeID: id}.By(p), Slots: map[uint64][]codec.Slot{},
	}
	// The source lasts as long as the draft, which may be longer than the request.
	lasting, cancel := context.WithCancel(s.stopped)
	source, err := s.source(lasting, p, in, drafted)
	if err == nil {
		err = s.begin(ctx, p, drafted)
	}
	if err != nil {
		cancel()
		return nil, err
	}
	ended := make(chan error, 1)
	s.drafts.Go(func() {
		defer cancel()
		ended <- s.workOut(lasting, p, drafted, source)
	})
	wait := draftWait
	if in.FromPage {
		wait = pageWait
	}
	select {
	case err := <-ended:
		if err != nil {
			return nil, err
		}
	case <-time.After(wait):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return s.Get(ctx, p, GetInput{id})
}

// source checks the arguments, notes in the plan what applying needs of them, and returns the steps.
func (s *Service) source(ctx context.Context, p *auth.Principal, in DraftInput, drafted *plan) (Source, error) {
	if in.Op == Undo && in.Of != nil && cmp.Or(in.Of.ObjectName, in.ObjectName) == in.ObjectName { // the other ops name their object there
		of := *in.Of
		of.ObjectName, in.ObjectName, in.Of = in.ObjectName, "", &of
	}
	if err := in.checkArguments(); err != nil {
		return nil, err
	}
	switch in.Op {
	case Import:
		return s.imported(ctx, p, in, drafted)
	case Undo:
		return s.undone(ctx, p, in, drafted)
	}
	return s.selected(ctx, p, in, drafted)
}

// checkArguments refuses an argument that the kind of change needs and lacks, or would ignore.
func (in *DraftInput) checkArguments() error {
	var problems problem.List
	selects := in.Op == Update || in.Op == Delete
	for _, argument := range []struct {
		name         problem.Path
		given, taken bool
		// advice is empty if the argument is optional.
		advice string
	}{
		{"objectName", in.ObjectName != "", in.Op != Undo, "name the object"},
		{"of", in.Of != nil, in.Op == Undo, "say whose writes to undo, as in {\"writer\": \"me\", \"since\": \"2027-03-10T12:00:00Z\"}"},
		{"where", in.Where != nil || selects && in.FromPage, selects, "give a filter, or {} for all records"},
		{"set", in.Set != nil || in.Values != nil, in.Op == Update, "give the fields to change, with their values"},
		{"rows", in.Rows != nil, in.Op == Import && in.FileID == "", "give a list of records, or fileId in its place"},
		{"fileId", in.FileID != "", in.Op == Import, ""},
		{"columns", len(in.Columns) > 0, in.FileID != "", ""},
		{"matchOn", in.MatchOn != nil, in.Op == Import, ""},
		{"clearEmpty", in.ClearEmpty, in.Op == Import, ""},
	} {
		if argument.given && !argument.taken && in.Op == Import && (argument.name == "rows" || argument.name == "columns") {
			problems.Add(problem.Invalid, argument.name, "give either rows, or fileId with its columns")
		} else if argument.given && !argument.taken {
			problems.Add(problem.Invalid, argument.name, "the op %s does not take it; leave it out", in.Op)
		} else if !argument.given && argument.taken && argument.advice != "" {
			problems.Add(problem.Invalid, argument.name, "the op %s needs it; %s", in.Op, argument.advice)
		}
	}
	return problems.Err()
}

// begin stores a plan that has no steps yet.
func (s *Service) begin(ctx context.Context, p *auth.Principal, drafted *plan) error {
	return s.db.Update(ctx, func(tx store.Writer) error {
		if ids, err := idsIn(tx, store.Prefix(waiting.Key(p.User.ID)), maxWaiting); err != nil {
			return err
		} else if len(ids) == maxWaiting {
			return problem.Refuse(problem.TooLarge, "", "%d of your data changes await review, which is the limit; apply or discard some%s", maxWaiting, problem.ForAgents(" at "+s.cfg.PublicURL+Path))
		}
		tx.Put(byUser.Key(p.User.ID, drafted.ID), []byte(drafted.ID))
		tx.Put(waiting.Key(p.User.ID, drafted.ID), []byte(drafted.ID))
		drafted.Due = s.now().Add(draftLease)
		return s.schedule(tx, drafted)
	})
}

var errInterrupted = problem.Refuse(problem.Unavailable, "", "the server stopped before the plan was worked out; draft the change again")

// workOut tries the steps and stores them. If that fails, the plan says why.
func (s *Service) workOut(ctx context.Context, p *auth.Principal, drafted *plan, source Source) error {
	go s.keepAlive(ctx, drafted.ID)
	r := newRehearsal(s, p, drafted)
	cause := r.run(ctx, source)
	if cause == nil {
		return nil
	}
	if ctx.Err() != nil {
		cause = errInterrupted
	}
	ctx = context.WithoutCancel(ctx)
	cause = problem.Public(ctx, cause)
	err := s.whileDrafting(ctx, drafted.ID, func(tx store.Writer, stored *plan) error {
		stored.end(tx, Failed, s.now(), cause)
		return s.schedule(tx, stored)
	})
	if err != nil && !isRefusal(err) {
		slog.WarnContext(ctx, "cannot note that a data change failed", "change", drafted.ID, "error", err)
	}
	return cause
}

// keepAlive renews a draft's lease until ctx ends.
func (s *Service) keepAlive(ctx context.Context, id string) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(draftLease / 3):
		}
		// If the lease cannot be renewed, the draft learns of that when it next stores steps.
		_ = s.whileDrafting(ctx, id, func(tx store.Writer, stored *plan) error {
			stored.Due = s.now().Add(draftLease)
			return stored.save(tx)
		})
	}
}

// whileDrafting runs fn in a write transaction, unless the draft has been ended from elsewhere.
func (s *Service) whileDrafting(ctx context.Context, id string, fn func(store.Writer, *plan) error) error {
	return s.db.Update(ctx, func(tx store.Writer) error {
		stored, err := loadPlan(tx, id)
		switch {
		case err != nil:
			return err
		case stored == nil:
			return errInterrupted
		case stored.Status != Drafting:
			return problem.Refuse(problem.Conflict, "", "%s", problem.Term(stored.Failure))
		}
		return fn(tx, stored)
	})
}

// event is an entry of the audit log about the plan.
func (s *Service) event(p *auth.Principal, action audit.Action, about *plan) audit.Event {
	c := about.Counts
	return p.Event(s.now(), action, "data change", about.ID).WithDetail("%s: %d to create, %d to update, %d to delete", about.Op, c.Create, c.Update, c.Delete)
}

// idsIn returns the first ids in a range of one of the indexes of plans.
func idsIn(tx store.Reader, keys store.Range, limit int) (ids []string, err error) {
	keys.Expect = limit
	err = tx.Scan(keys, func(_, id []byte) bool {
		ids = append(ids, string(id))
		return len(ids) < limit
	})
	return ids, err
}
