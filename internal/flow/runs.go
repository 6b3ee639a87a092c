package flow

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/internal/timeid"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

const defaultPage = 50

// ListRuns returns a page of the runs that p may see, or the run in.RunID with its steps. A person whose
// role is below author sees only their own runs.
func (s *Service) ListRuns(ctx context.Context, p *auth.Principal, in ListRunsInput) (*Runs, error) {
	if p.Kind != auth.KindHuman {
		if err := p.Require(auth.MetadataRead); err != nil {
			return nil, err
		}
	}
	if in.RecordID != "" {
		if err := p.Require(auth.DataRead); err != nil {
			return nil, err
		}
	}
	if in.Cursor != "" && len(in.Cursor) != timeid.Digits {
		return nil, shape.ErrBadCursor
	}
	if err := s.keeper.logOrphans(ctx); err != nil {
		return nil, err
	}
	var page *Runs
	err := s.txn.View(ctx, func(tx store.Reader, live *catalog.Catalog) (err error) {
		v := viewer{p, s.txn.Reading(tx, live, p)}
		if in.RunID == "" {
			page, err = v.list(in)
			return err
		}
		e, err := v.find(in.RunID)
		if err == nil {
			page = &Runs{Runs: []RunLog{v.withSteps(e)}}
		}
		return err
	})
	return page, err
}

// RunInWords gives one run with its steps as a page shows it: its errors are in a
// person's words. failedAt is the label of the step at which it failed, if any.
func (s *Service) RunInWords(ctx context.Context, h auth.Human, id string) (run RunLog, failedAt string, err error) {
	p, err := h.Require(auth.Member)
	if err != nil {
		return run, "", err
	}
	if err := s.keeper.logOrphans(ctx); err != nil {
		return run, "", err
	}
	err = s.txn.View(ctx, func(tx store.Reader, live *catalog.Catalog) error {
		v := viewer{p, s.txn.Reading(tx, live, p)}
		e, err := v.find(id)
		if err != nil {
			return err
		}
		for i, step := range e.Steps {
			e.Steps[i].Error = cmp.Or(step.PlainError, step.Error)
		}
		failedAt, e.FailedNode, e.Error = e.failedLabel(), "", cmp.Or(e.PlainError, e.Error)
		run = v.withSteps(e)
		return nil
	})
	return run, failedAt, err
}

// viewer shows the history to one caller.
type viewer struct {
	*auth.Principal
	data *records.Session
}

// find returns a run that the caller may see.
func (v viewer) find(id string) (*entry, error) {
	e, err := findEntry(v.data.Tx, id)
	if err == nil && (e == nil || !v.maySee(e)) {
		return nil, problem.Refuse(problem.NotFound, "runId", "there is no %s, or it has left the history%s",
			problem.Term{Agent: "run " + problem.Quote(id), Person: "such run"}, problem.ForAgents("; list the runs to find its id"))
	}
	return e, err
}

func (v viewer) withSteps(e *entry) RunLog {
	run, readable := v.show(e), v.mayRead(e)
	for _, step := range e.Steps {
		shown := Step{Node: step.Node, Label: step.Label, Flow: step.Flow, Status: cmp.Or(step.Status, Completed)}
		if readable {
			shown.Error, shown.Note, run.StepsOmitted = step.Error, step.Note, e.Omitted
		} else if slices.Contains(run.Steps, shown) {
			continue // repeated steps would reveal how many records the run handled
		}
		run.Steps = append(run.Steps, shown)
	}
	for ; len(run.Steps) > 0 && shape.EncodedSize(run) > shape.MaxAnswerBytes; run.StepsOmitted++ {
		middle := len(run.Steps) / 2
		run.Steps = slices.Delete(run.Steps, middle, middle+1)
	}
	return run
}

func (v viewer) list(in ListRunsInput) (*Runs, error) {
	newest, limit := store.Prefix(runLog.Key()), cmp.Or(in.Limit, defaultPage)
	newest.Reverse, newest.Expect = true, limit+1
	if in.Cursor != "" {
		newest.End = runLog.Key(in.Cursor)
	}
	page, size := &Runs{Runs: []RunLog{}}, 0
	var onlyUser string // spares decoding the runs that maySee would hide
	if !v.IsAdmin() && !v.Scopes.Has(auth.MetadataRead) {
		onlyUser = v.User.ID
	}
	var decodeErr error
	err := v.data.Tx.Scan(newest, func(key, raw []byte) bool {
		if !hasMember(raw, "record", in.RecordID) || !hasMember(raw, "flow", in.Flow) || !hasMember(raw, "status", string(in.Status)) || !hasMember(raw, "user", onlyUser) {
			return true
		}
		e := &entry{ID: string(bytes.TrimSuffix(key[len(runLog):], []byte{0}))}
		if decodeErr = json.Unmarshal(raw, e); decodeErr != nil || !v.maySee(e) {
			return decodeErr == nil
		}
		run := v.show(e)
		if size += shape.EncodedSize(run); len(page.Runs) == limit || size > shape.MaxAnswerBytes {
			page.NextCursor = page.Runs[len(page.Runs)-1].ID
			return false
		}
		page.Runs = append(page.Runs, run)
		return true
	})
	if _, live := v.data.Live.Item(flowKey(in.Flow)); in.Flow != "" && !live && len(page.Runs) == 0 && v.Scopes.Has(auth.MetadataRead) {
		page.Warnings = []string{"flow: " + problem.Quote(in.Flow) + " is not published, and only published flows run; " + problem.Suggest(in.Flow, v.data.Live.Names(metadata.TypeFlow))}
	}
	return page, cmp.Or(err, decodeErr)
}

func hasMember(raw []byte, name, wanted string) bool {
	return wanted == "" || bytes.Contains(raw, []byte(wanted)) && gjson.GetBytes(raw, name).Str == wanted
}

// maySee reports whether the caller may see a run. A run reveals that its record exists, so the caller
// must be able to read the record, unless they started the run themselves.
func (v viewer) maySee(e *entry) bool {
	switch {
	case v.IsAdmin() || e.UserID == v.User.ID && !e.Indirect:
		return true
	case e.UserID != v.User.ID && !v.Scopes.Has(auth.MetadataRead):
		return false
	case e.Object == "" || v.data.ReadsAll(e.Object):
		return true
	}
	_, err := v.data.Get(e.Object, e.RecordID)
	return err == nil
}

// mayRead reports whether the caller may read the values that the entry's messages can quote.
func (v viewer) mayRead(e *entry) bool {
	// Another user's input and a webhook's body belong to no object, so no object's rights cover them.
	foreignInput := e.UserID != v.User.ID && e.Trigger != byRecord && e.Trigger != bySchedule
	return v.Scopes.Has(auth.DataRead) && (v.IsAdmin() || !foreignInput && e.readableIn(v.data))
}

func (v viewer) show(e *entry) RunLog {
	run := RunLog{
		ID: e.ID, Flow: e.Flow, Status: e.Status, Error: e.Error, StartedAt: timeid.Time(e.ID),
		Trigger: e.Trigger, UserID: e.UserID, Object: e.Object, WaitingFor: e.WaitingFor, CanSignal: e.maySignal(v.Principal),
		Retryable: e.Retryable, Retries: e.Retries,
	}
	if v.Scopes.Has(auth.DataRead) {
		run.RecordID = e.RecordID
	}
	if e.Error != "" && !e.PublicError && !v.mayRead(e) {
		if run.Error = withheld.Agent; v.Kind == auth.KindHuman {
			run.Error = withheld.Person
		}
	}
	if e.FailedNode != "" {
		run.Error = "nodes." + problem.Shorten(e.FailedNode, labelBytes) + ": " + run.Error
	}
	return run
}
