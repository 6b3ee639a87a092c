package flow

import (
	"cmp"
	"errors"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// This file serves package action, whose callers start runs, wait for their results and answer their screens.

// Launch is a flow to start for a session's user.
type Launch struct {
	Plan *flowplan.Plan
	// Action is empty if an admin starts the flow by hand.
	Action string
	// Record may be nil. It must have been read with the flow's rights.
	Record *records.Record
	Inputs map[string]any
}

// Run is a run that a caller has started.
type Run struct {
	ID, Flow, Action, Object, RecordID string
	Status                             Status
	// Step differs for each wait of a run, even at the same node of a loop.
	Step int

	entry *entry
}

func (e *entry) asRun() *Run {
	return &Run{ID: e.ID, Flow: e.Flow, Action: e.Action, Object: e.Object, RecordID: e.RecordID, Status: e.Status, Step: 1 + e.stepCount(), entry: e}
}

// Begin runs a flow in data's transaction until it ends or must wait. The caller has checked that data's
// user may start it.
func (s *Service) Begin(data *records.Session, l Launch) (*Run, error) {
	g, trigger, about := s.newSegment(data), byPerson, subject{}
	if g.Action, g.Writer = l.Action, data.Actor.User.Writer; l.Action != "" {
		trigger = byAction
	}
	if l.Record != nil {
		g.System, about = l.Plan.Def.RunsAsSystem(), subject{object: l.Record.Object(), id: l.Record.ID(), record: l.Record}
	}
	err := g.start(l.Plan, trigger, about, l.Inputs)
	return g.asRun(), err
}

// CompletedAction stands for an action that has changed a record without a flow.
func CompletedAction(action string, record *records.Record) *Run {
	return (&entry{Action: action, Status: Completed, Object: record.Object(), RecordID: record.ID()}).asRun()
}

// OwnRun returns a run that p started. An agent must use the same key or client; a person may also get the
// runs that their agents started.
func OwnRun(tx store.Reader, p *auth.Principal, id string) (*Run, error) {
	e, err := findEntry(tx, id)
	if err != nil {
		return nil, err
	}
	if e == nil || e.Writer == "" || e.UserID != p.User.ID || p.Kind != auth.KindHuman && e.Writer != p.Writer {
		return nil, problem.Refuse(problem.NotFound, "runId", "you have started no %s", problem.Either("run "+problem.Quote(id)+"; give the runId that your own run_action answered", "such run, or it has left the history"))
	}
	return e.asRun(), nil
}

// Result says where the run stands, or returns a Refusal if it failed or refused. onSuccess and onFailure
// are the messages of the action that started it, and may be empty.
func (r *Run) Result(data *records.Session, onSuccess, onFailure string) (RunResult, error) {
	e := r.entry
	screen, err := e.liveScreen(data)
	if err != nil {
		return RunResult{}, err
	}
	result := RunResult{Success: true, Status: string(e.Status), RunID: e.ID, WaitingFor: e.WaitingFor, Screen: screen, Step: r.Step}
	switch e.Status {
	case Failed, Refused:
		if plan := data.Live.Flow(e.Flow); plan != nil {
			onFailure = cmp.Or(onFailure, plan.Def.ErrorMessage)
		}
		return RunResult{}, e.refusal(data.Live, onFailure, e.mayQuoteTo(data.Actor.User) && (!e.System || e.readableIn(data)))
	case Waiting:
		if result.Status = "paused"; e.WaitingFor == forTurn {
			result.Message = "The flow " + goesOn + "."
		}
	case Skipped:
		result.Message = "The flow's start condition does not hold, so nothing was done."
	case Completed:
		result.Message = cmp.Or(e.Message, onSuccess)
		if e.Output != nil {
			output, err := value.Decode(e.Output)
			result.Output.V = output
			return result, err
		}
	}
	return result, nil
}

// ResumesSoon reports whether a paused run will shortly go on by itself, so that its caller may wait for it.
func (s *Service) ResumesSoon(r RunResult) bool {
	return s.working.Load() && slices.Contains([]string{forHTTP, forTurn, forRetry}, r.WaitingFor)
}

// RequireScreen refuses a run that does not wait at a screen.
func (r *Run) RequireScreen() error {
	switch r.entry.WaitingFor {
	case forScreen:
		return nil
	case forApproval, forRevision:
		return problem.Refuse(problem.Forbidden, "runId", "the run waits for an approval, which only a person decides; ask the approver to open the console")
	}
	return problem.Refuse(problem.Conflict, "runId", "the run is %s, and not at a screen; there is nothing to answer", r.Status)
}

// AnswerScreen continues a run that has passed RequireScreen in this transaction.
func (s *Service) AnswerScreen(data *records.Session, r *Run, given map[string]any) (*Run, error) {
	run, err := findParked(data.Tx, r.ID)
	if err != nil {
		return nil, err
	}
	g, err := s.resume(data, run, func(g *segment, f *frame) error { return answerScreen(g, f, given) })
	if err != nil {
		return nil, err
	}
	return g.asRun(), nil
}

// HiddenFields names the fields of a screen that do not apply to the answers given so far. The run must
// have passed RequireScreen in this transaction.
func (s *Service) HiddenFields(data *records.Session, r *Run, given map[string]any) ([]string, error) {
	run, err := findParked(data.Tx, r.ID)
	if err != nil {
		return nil, err
	}
	hidden, err := hiddenFields(s.newSegment(data), run, given)
	if _, failed := errors.AsType[*failure](err); failed {
		return nil, nil // answering the screen fails the run, and says why
	}
	return hidden, err
}
