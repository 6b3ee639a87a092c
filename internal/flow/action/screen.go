package action

import (
	"context"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// ResumeInput answers a screen.
type ResumeInput struct {
	RunID  string       `json:"runId" jsonschema:"required"`
	Inputs shape.Object `json:"inputs,omitzero" jsonschema_description:"An answer for each field of the screen, by name."`
	// Answer, if set, gives the inputs instead.
	Answer Answerer `json:"-"`
	// Step, if set, is the Step of the result that showed the screen. It keeps the answers from being
	// applied to a later screen.
	Step int `json:"-"`
}

// ErrScreenAnswered refuses answers to a screen that its run has left.
var ErrScreenAnswered = problem.Refuse(problem.Conflict, "", "this screen has been answered already, so these answers were not used; open the run to see where it stands")

// Resume answers the screen at which p's own run paused.
func (s *Service) Resume(ctx context.Context, p *auth.Principal, in ResumeInput) (*Result, error) {
	if err := p.Require(auth.ActionsExecute); err != nil {
		return nil, err
	}
	return s.perform(ctx, p, func(data *records.Session) (*flow.Run, error) {
		run, err := ownScreen(data, in.RunID)
		if err != nil {
			return nil, err
		}
		if in.Step != 0 && in.Step != run.Step {
			return nil, ErrScreenAnswered
		}
		given, err := in.Answer.or(data, in.Inputs)
		if err != nil {
			return nil, err
		}
		if run, err = s.flows.AnswerScreen(data, run, given); err != nil {
			return nil, err
		}
		return run, audit.Append(data.Tx, p.Event(data.Now, audit.ActionResume, string(metadata.TypeFlow), run.Flow).WithDetail("%s", auditDetail(run)))
	})
}

// HiddenFields names the fields of the screen at which p's own run waits that do not apply to the answers
// given so far. It changes nothing.
func (s *Service) HiddenFields(ctx context.Context, p *auth.Principal, runID string, given map[string]any) (hidden []string, err error) {
	if err := p.Require(auth.ActionsExecute); err != nil {
		return nil, err
	}
	err = s.txn.View(ctx, func(tx store.Reader, live *catalog.Catalog) error {
		data := s.txn.Reading(tx, live, p)
		run, err := ownScreen(data, runID)
		if err == nil {
			hidden, err = s.flows.HiddenFields(data, run, given)
		}
		return err
	})
	return hidden, err
}

// ownScreen returns a run that waits at a screen which the session's user may answer.
func ownScreen(data *records.Session, id string) (*flow.Run, error) {
	p := data.Actor.User
	run, err := flow.OwnRun(data.Tx, p, id)
	if err == nil {
		err = run.RequireScreen()
	}
	switch {
	case err != nil:
		return nil, err
	case run.Action != "" && offered(data, run.Object, run.Action) == nil:
		return nil, notOffered(data, run.Action)
	case run.Action == "" && !p.IsAdmin():
		return nil, problem.Refuse(problem.Forbidden, "runId", "only an admin may run a flow that no action exposes; ask one")
	}
	return run, nil
}
