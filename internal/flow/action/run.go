package action

import (
	"context"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// RunInput names an action and what to run it on.
type RunInput struct {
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
	return value.DecodeObject(given)
}

// Run runs an action with its user's full rights, whatever p's other scopes
// are. A run that fails or refuses gives a Refusal.
func (s *Service) Run(ctx context.Context, p *auth.Principal, in RunInput) (*Result, error) {
	if err := p.Require(auth.ActionsExecute); err != nil {
		return nil, err
	}
	return s.perform(ctx, p, func(data *records.Session) (*flow.Run, error) {
		a, err := findAction(data, in)
		if err != nil {
			return nil, err
		}
		given, err := in.Answer.or(data, in.Params)
		if err != nil {
			return nil, err
		}
		params, err := question.Check(a.questions(), given, "params")
		if err != nil {
			return nil, err
		}
		var run *flow.Run
		if a.Kind() == metadata.ActionUpdate {
			run, err = a.patch(params, given)
		} else {
			run, err = s.startFlow(a, params)
		}
		if err != nil {
			return nil, err
		}
		return run, audit.Append(data.Tx, p.Event(data.Now, audit.ActionRun, string(metadata.TypeAction), a.Name).WithDetail("%s", auditDetail(run)))
	})
}

// findAction returns the action on its record, if the caller may run it there now.
func findAction(data *records.Session, in RunInput) (a *action, err error) {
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
func (a *action) patch(params, given map[string]any) (*flow.Run, error) {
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
	return flow.CompletedAction(a.Name, a.record), err
}

// startFlow starts an action's flow, with the record's id and the parameters as its inputs.
func (s *Service) startFlow(a *action, params map[string]any) (_ *flow.Run, err error) {
	launch := flow.Launch{Plan: a.data.Live.Flow(a.Target), Action: a.Name, Record: a.record, Inputs: map[string]any{}}
	if a.record != nil {
		if launch.Plan.Def.RunsAsSystem() {
			if launch.Record, err = a.data.As(records.Actor{System: true}).Get(a.ObjectName, a.record.ID()); err != nil {
				return nil, err
			}
		}
		launch.Inputs = RecordInputs(a.Action, launch.Record)
	}
	for name, v := range params {
		if v != nil {
			launch.Inputs[name] = v
		}
	}
	for _, variable := range launch.Plan.Variables {
		if id := metadata.UploadID(launch.Inputs[variable.Name]); id != "" && variable.Kind == "text" { // which has no room for the rest of a file
			launch.Inputs[variable.Name] = id
		}
	}
	return s.flows.Begin(a.data, launch)
}

// StartFlow lets an admin start a published flow that has no trigger, such as a
// screen flow that no action exposes.
func (s *Service) StartFlow(ctx context.Context, h auth.Human, name string, given shape.Object) (*Result, error) {
	p, err := h.Require(auth.Admin)
	if err != nil {
		return nil, err
	}
	inputs, err := value.DecodeObject(given)
	if err != nil {
		return nil, err
	}
	return s.perform(ctx, p, func(data *records.Session) (*flow.Run, error) {
		plan := data.Live.Flow(name)
		if plan == nil || !plan.Def.Enabled() || plan.Trigger.Kind != flowplan.Manual {
			return nil, problem.Refuse(problem.NotFound, "name", "no published flow %s can be started by hand; choose one that is on and has no trigger", problem.Either(problem.Quote(name), "of this name"))
		}
		if err := flow.CheckInputs(plan, inputs, nil); err != nil {
			return nil, err
		}
		for _, q := range question.ForInputs(data, plan) {
			if _, err := q.Field.Normalize(inputs[q.Field.Name]); err != nil && q.Field.Scale != nil {
				return nil, problem.Refuse(problem.Invalid, problem.Path("inputs").Key(q.Field.Name), "%v", err)
			}
		}
		run, err := s.flows.Begin(data, flow.Launch{Plan: plan, Inputs: inputs})
		if err != nil {
			return nil, err
		}
		return run, audit.Append(data.Tx, p.Event(data.Now, audit.ActionRun, string(metadata.TypeFlow), name).WithDetail("%s", auditDetail(run)))
	})
}
