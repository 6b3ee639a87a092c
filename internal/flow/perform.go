package flow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// RunActionInput names an action and what to run it on.
type RunActionInput struct {
	ActionName string       `json:"actionName" jsonschema:"required"`
	ObjectName string       `json:"objectName,omitzero"`
	RecordID   string       `json:"recordId,omitzero" jsonschema_description:"Needed if the action requiresRecord."`
	Params     shape.Object `json:"params,omitzero"`
	// Answer, if set, gives the parameters instead.
	Answer Answerer `json:"-"`
}

// Answerer computes answers inside the transaction that uses them, so that no record can change in between.
type Answerer func(*records.Session) (shape.Object, error)

// or returns the Answerer's answers, or decodes given if the Answerer is nil.
func (answer Answerer) or(data *records.Session, given shape.Object) (_ map[string]any, err error) {
	if answer != nil {
		if given, err = answer(data); err != nil {
			return nil, err
		}
	}
	return decodeObject(given)
}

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

// RunAction runs an action with its user's full rights, whatever p's other scopes
// are. A run that fails or refuses gives a Refusal.
func (s *Service) RunAction(ctx context.Context, p *auth.Principal, in RunActionInput) (*ActionResult, error) {
	if err := p.Require(auth.ActionsExecute); err != nil {
		return nil, err
	}
	return s.perform(ctx, p, func(data *records.Session) (*entry, error) {
		a, err := findAction(data, in)
		if err != nil {
			return nil, err
		}
		given, err := in.Answer.or(data, in.Params)
		if err != nil {
			return nil, err
		}
		params, err := answer(a.questions(), given, "params")
		if err != nil {
			return nil, err
		}
		var e *entry
		if a.Kind() == metadata.ActionUpdate {
			e, err = a.patch(params, given)
		} else {
			e, err = s.startAction(a, params)
		}
		if err != nil {
			return nil, err
		}
		return e, audit.Append(data.Tx, p.Event(data.Now, audit.ActionRun, string(metadata.TypeAction), a.Name).WithDetail("%s", e.auditDetail()))
	})
}

func (e *entry) auditDetail() string {
	detail := string(e.Status)
	if e.RecordID != "" {
		detail += " on " + e.Object + " " + e.RecordID
	}
	if e.ID != "" {
		detail += ", run " + e.ID
	}
	return detail
}

// findAction returns the action on its record, if the caller may run it there now.
func findAction(data *records.Session, in RunActionInput) (a *action, err error) {
	if in.ObjectName == "" {
		if in.ObjectName, err = onlyObjectOf(data, in.ActionName); err != nil {
			return nil, err
		}
	}
	switch a = offered(data, in.ObjectName, in.ActionName); {
	case a == nil:
		return nil, notOffered(data, in.ActionName)
	case in.ObjectName != "" && a.ObjectName != "" && in.ObjectName != a.ObjectName:
		return nil, problem.Reword(problem.Refuse(problem.Invalid, "objectName", "the action belongs to %s; give that, or leave it out", a.ObjectName), "the action is for another kind of record")
	case in.RecordID == "" && a.RequiresRecord():
		return nil, problem.Refuse(problem.Invalid, "recordId", "the action acts on one record; %s", problem.Either("give the id of a record of "+a.ObjectName, "open one, and start it there"))
	case in.RecordID != "" && a.ObjectName == "":
		return nil, problem.Refuse(problem.Invalid, "recordId", "the action is global and takes no record; leave it out")
	case in.RecordID != "":
		if a.record, err = data.Get(a.ObjectName, in.RecordID); err != nil {
			return nil, err
		}
	}
	if !a.isVisible() || a.isDisabled() {
		return nil, problem.Reword(problem.Refuse(problem.Forbidden, "actionName", "the action is hidden or disabled for this record and user; choose another record or action"),
			"this action is not open to you here; the record may have changed since you saw it")
	}
	return a, nil
}

// onlyObjectOf returns the object of the one action of that name that the caller may run, or "" for a global one.
func onlyObjectOf(data *records.Session, name string) (string, error) {
	var objects []string
	for _, ref := range actionIndexOf(data.Live).named(name) {
		if offered(data, ref.object, name) != nil {
			objects = append(objects, ref.object)
		}
	}
	if len(objects) > 1 && objects[0] != "" {
		return "", problem.Refuse(problem.Invalid, "objectName", "several objects have an action %s; give one of %s", name, problem.Choices(objects))
	}
	if len(objects) == 0 {
		return "", nil
	}
	return objects[0], nil
}

func notOffered(data *records.Session, name string) error {
	if publishedAction(data.Live, "", name) != nil {
		return problem.Reword(problem.Refuse(problem.Forbidden, "actionName", "you may not run %s; it must be a flow or update action whose permissions you hold, and for an agent published with ai.exposed", name),
			"you may not run this action; ask an admin")
	}
	var names []string
	for _, ref := range actionIndexOf(data.Live).all {
		if offered(data, ref.object, ref.name) != nil {
			names = append(names, ref.name)
		}
	}
	return problem.Reword(problem.Refuse(problem.NotFound, "actionName", "there is no published action %s; %s", problem.Quote(name), problem.Suggest(name, slices.Values(slices.Compact(names)))),
		"this action is no longer part of the app")
}

// patch writes an update action's values, overlaid by the parameters.
func (a *action) patch(params, given map[string]any) (*entry, error) {
	values := map[string]any{}
	for _, write := range a.Writes {
		var err error
		if values[write.Field.Name], err = write.Eval(a.env()); err != nil {
			return nil, problem.Refuse(problem.Invalid, problem.Path("patch").Key(write.Field.Name), "%s", problem.Either(err.Error(), write.Uncomputed()))
		}
	}
	for name, v := range params {
		if _, isGiven := given[name]; isGiven || v != nil {
			values[name] = v
		}
	}
	_, err := a.data.Update(a.ObjectName, a.record.ID(), values)
	return &entry{Action: a.Name, Status: Completed, Object: a.ObjectName, RecordID: a.record.ID()}, err
}

func (s *Service) startAction(a *action, params map[string]any) (*entry, error) {
	plan := a.data.Live.Flow(a.Target)
	about, inputs := subject{}, map[string]any{}
	g := s.newSegment(a.data)
	if record := a.record; record != nil {
		if g.System = plan.Def.RunsAsSystem(); g.System {
			var err error
			if record, err = a.data.As(records.Actor{System: true}).Get(a.ObjectName, record.ID()); err != nil {
				return nil, err
			}
		}
		about, inputs = subject{object: a.ObjectName, id: record.ID(), record: record}, recordInputs(a.Action, record)
	}
	for name, v := range params {
		if v != nil {
			inputs[name] = v
		}
	}
	g.Action, g.Writer = a.Name, a.data.Actor.User.Writer
	err := g.start(plan, byAction, about, inputs)
	return &g.entry, err
}

// StartFlow lets an admin start a published flow that has no trigger, such as a
// screen flow that no action exposes.
func (s *Service) StartFlow(ctx context.Context, h auth.Human, name string, given shape.Object) (*ActionResult, error) {
	p, err := h.Require(auth.Admin)
	if err != nil {
		return nil, err
	}
	inputs, err := decodeObject(given)
	if err != nil {
		return nil, err
	}
	return s.perform(ctx, p, func(data *records.Session) (*entry, error) {
		plan := data.Live.Flow(name)
		if plan == nil || !plan.Def.Enabled() || plan.Trigger.Kind != flowplan.Manual {
			return nil, problem.Refuse(problem.NotFound, "name", "no published flow %s can be started by hand; choose one that is on and has no trigger", problem.Either(problem.Quote(name), "of this name"))
		}
		if err := checkInputs(plan, inputs, nil); err != nil {
			return nil, err
		}
		for _, q := range inputQuestions(data, plan) {
			if _, err := q.field.Normalize(inputs[q.field.Name]); err != nil && q.field.Scale != nil {
				return nil, problem.Refuse(problem.Invalid, problem.Path("inputs").Key(q.field.Name), "%v", err)
			}
		}
		g := s.newSegment(data)
		g.Writer = p.Writer
		if err := g.start(plan, byPerson, subject{}, inputs); err != nil {
			return nil, err
		}
		return &g.entry, audit.Append(data.Tx, p.Event(data.Now, audit.ActionRun, string(metadata.TypeFlow), name).WithDetail("%s", g.auditDetail()))
	})
}

// ResumeRun answers the screen at which p's own run paused.
func (s *Service) ResumeRun(ctx context.Context, p *auth.Principal, in ResumeInput) (*ActionResult, error) {
	if err := p.Require(auth.ActionsExecute); err != nil {
		return nil, err
	}
	return s.perform(ctx, p, func(data *records.Session) (*entry, error) {
		run, err := ownScreen(data, in.RunID)
		if err != nil {
			return nil, err
		}
		if in.Step != 0 {
			if e, err := findEntry(data.Tx, in.RunID); err != nil || e.step() != in.Step {
				return nil, cmp.Or(err, ErrScreenAnswered)
			}
		}
		given, err := in.Answer.or(data, in.Inputs)
		if err != nil {
			return nil, err
		}
		g, err := s.resume(data, run, func(g *segment, f *frame) error { return g.answerScreen(f, given) })
		if err != nil {
			return nil, err
		}
		return &g.entry, audit.Append(data.Tx, p.Event(data.Now, audit.ActionResume, string(metadata.TypeFlow), g.Flow).WithDetail("%s", g.auditDetail()))
	})
}

// ownScreen returns a run that waits at a screen which the session's user may answer.
func ownScreen(data *records.Session, id string) (*parked, error) {
	p := data.Actor.User
	e, err := ownRun(data.Tx, p, id)
	switch {
	case err != nil:
		return nil, err
	case e.WaitingFor == forApproval || e.WaitingFor == forRevision:
		return nil, problem.Refuse(problem.Forbidden, "runId", "the run waits for an approval, which only a person decides; ask the approver to open the console")
	case e.WaitingFor != forScreen:
		return nil, problem.Refuse(problem.Conflict, "runId", "the run is %s, and not at a screen; there is nothing to answer", e.Status)
	case e.Action != "" && offered(data, e.Object, e.Action) == nil:
		return nil, notOffered(data, e.Action)
	case e.Action == "" && !p.IsAdmin():
		return nil, problem.Refuse(problem.Forbidden, "runId", "only an admin may run a flow that no action exposes; ask one")
	}
	return findParked(data.Tx, id)
}

// ownRun returns a run that p started. An agent must use the same key or client; a person may also get the
// runs that their agents started.
func ownRun(tx store.Reader, p *auth.Principal, id string) (*entry, error) {
	e, err := findEntry(tx, id)
	if err == nil && (e == nil || e.Writer == "" || e.UserID != p.User.ID || p.Kind != auth.KindHuman && e.Writer != p.Writer) {
		err = problem.Refuse(problem.NotFound, "runId", "you have started no %s", problem.Either("run "+problem.Quote(id)+"; give the runId that your own run_action answered", "such run, or it has left the history"))
	}
	return e, err
}

// RunResult says where p's own run stands, with the screen to show if it waits at one.
func (s *Service) RunResult(ctx context.Context, p *auth.Principal, runID string) (result *ActionResult, err error) {
	if err := p.Require(auth.ActionsExecute); err != nil {
		return nil, err
	}
	err = s.view(ctx, func(tx store.Reader, live *catalog.Catalog) error {
		e, err := ownRun(tx, p, runID)
		if err == nil {
			result, err = e.result(s.reading(tx, live, p))
		}
		return err
	})
	return result, err
}

// patience is how long a caller waits for a run that is paused for an HTTP call, a retry or its next turn.
const patience = 20 * time.Second

// perform calls advance in a write transaction, commits even if the run fails, and returns the run's
// result. It waits up to patience for a run that will soon continue by itself.
func (s *Service) perform(ctx context.Context, p *auth.Principal, advance func(*records.Session) (*entry, error)) (result *ActionResult, refusal error) {
	err := s.update(ctx, func(data *records.Session) error {
		data.Actor.User, data.Warnings = p, &records.Warnings{For: p}
		e, err := advance(data)
		if err == nil {
			result, refusal = e.result(data)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	began := time.Now()
	for refusal == nil && s.working.Load() && slices.Contains([]string{forHTTP, forTurn, forRetry}, result.Result.WaitingFor) && time.Since(began) < patience {
		select {
		case <-ctx.Done():
			return result, nil
		case <-time.After(min(time.Millisecond+time.Since(began)/4, 250*time.Millisecond)):
			// If the store cannot be read, keep waiting: the run is delayed, not failed.
			if now, err := s.RunResult(ctx, p, result.Result.RunID); err == nil {
				now.Warnings = result.Warnings
				result = now
			} else if _, failed := errors.AsType[*failure](asFailure(err)); failed {
				return nil, err
			}
		}
	}
	return result, refusal
}

// step returns a number that differs for each wait of a run, even at the same node of a loop.
func (e *entry) step() int { return 1 + len(e.Steps) + e.Omitted }

// result is the run as its caller sees it.
func (e *entry) result(data *records.Session) (*ActionResult, error) {
	var onSuccess, onFailure string
	def := publishedAction(data.Live, e.Object, e.Action)
	result := &ActionResult{OK: true, Action: e.Action, RecordID: e.RecordID, Warnings: data.Warnings.All()}
	if def != nil {
		result.ObjectName, onSuccess, onFailure = def.ObjectName, string(def.SuccessMessage), string(def.ErrorMessage)
	}
	screen, err := e.liveScreen(data)
	if err != nil {
		return nil, err
	}
	result.Result = RunResult{Success: true, Status: string(e.Status), RunID: e.ID, WaitingFor: e.WaitingFor, Screen: screen, Step: e.step()}
	switch e.Status {
	case Failed, Refused:
		if plan := data.Live.Flow(e.Flow); plan != nil {
			onFailure = cmp.Or(onFailure, plan.Def.ErrorMessage)
		}
		return nil, e.refusal(data.Live, onFailure, e.mayQuoteTo(data.Actor.User) && (!e.System || e.readableIn(data)))
	case Waiting:
		if result.Result.Status = "paused"; e.WaitingFor == forTurn {
			result.Result.Message = "The flow " + goesOn + "."
		}
	case Skipped:
		result.Result.Message = "The flow's start condition does not hold, so nothing was done."
	case Completed:
		result.Result.Message = cmp.Or(e.Message, onSuccess)
		if e.Output != nil {
			output, err := value.Decode(e.Output)
			result.Result.Output.V = output
			return result, err
		}
	}
	return result, nil
}
