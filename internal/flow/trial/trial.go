package trial

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// trial is a dry run of one flow, before it starts. Its session writes to an overlay that is never flushed.
type trial struct {
	data *records.Session
	plan *flowplan.Plan
	// action is an action that starts the flow, or nil.
	action *metadata.Action
	// object is the object of the flow's record, if it is known.
	object string
}

// emptySession returns a session on a store that holds nothing but p's user.
func emptySession(schema, live *catalog.Catalog, p *auth.Principal, now time.Time) (*records.Session, error) {
	data := records.NewSession(store.NewOverlay(store.Empty), schema, live, records.Actor{User: p, Reader: p}, now)
	return data, auth.PutUser(data.Tx, p.User)
}

func newTrial(data *records.Session, plan *flowplan.Plan) *trial {
	starter, object := startedOn(data.Catalog, plan)
	return &trial{data: data, plan: plan, action: starter, object: object}
}

// RecordObject names the object on whose records a flow can be tried: its trigger's, or
// that of an action that starts it. It is empty if there is none.
func RecordObject(c *catalog.Catalog, plan *flowplan.Plan) string {
	_, object := startedOn(c, plan)
	return object
}

// startedOn returns an action that starts the flow on a record, if there is one, and the object of the
// flow's record.
func startedOn(c *catalog.Catalog, plan *flowplan.Plan) (_ *metadata.Action, object string) {
	if object = plan.Trigger.Object; plan.Trigger.Kind != flowplan.Manual {
		return nil, object
	}
	for key := range c.Dependents(flowKey(plan.Def.Name)) {
		var actions []*metadata.Action
		var on string
		switch def := c.Definition(key).(type) {
		case *metadata.Action:
			actions, on = []*metadata.Action{def}, def.ObjectName
		case *metadata.Object:
			actions, on = def.Actions, key.Name
		}
		for _, a := range actions {
			if on != "" && a.Target == plan.Def.Name {
				return a, cmp.Or(object, on)
			}
		}
	}
	return nil, object
}

// scenario is what a flow is tried on.
type scenario struct {
	object                   string
	record, previous, inputs map[string]any
}

func newScenario(record, previous, inputs []byte) (s scenario, err error) {
	var errs [3]error
	s.record, errs[0] = value.DecodeObject(record)
	s.previous, errs[1] = value.DecodeObject(previous)
	s.inputs, errs[2] = value.DecodeObject(inputs)
	return s, errors.Join(errs[:]...)
}

// run tries the flow in an overlay of its own.
func (t *trial) run(s scenario) (*flow.DryRun, error) {
	data := *t.data
	data.Tx = store.NewOverlay(t.data.Tx)
	staged := &flow.Staged{Plan: t.plan, Inputs: map[string]any{}, Answers: s.inputs}
	var err error
	if staged.Subject, staged.Change, err = t.stage(&data, s, staged); err != nil {
		return nil, err
	}
	if staged.Change != nil && t.action != nil {
		staged.Inputs = action.RecordInputs(t.action, staged.Change.Record)
	} else if t.plan.Trigger.Kind == flowplan.Webhook {
		maps.Copy(staged.Inputs, s.record)
	}
	maps.Copy(staged.Inputs, s.inputs)
	if staged.Skip = !t.isDue(staged.Subject); staged.Skip {
		staged.Warn("on " + t.plan.Trigger.Schedule.Local(t.data.Now).Format(time.DateOnly) + " the record's date or the sweep's filter does not match")
	}
	return staged.Try(data)
}

// isDue reports whether a time-relative trigger would find the record today. It is true for any other trigger.
func (t *trial) isDue(about flow.Subject) bool {
	if t.plan.Trigger.Sweep == nil {
		return true
	}
	where, err := flow.SweepFilter(t.data.Catalog, t.plan, t.data.Now)
	return err == nil && where.Match(about.Record, nil)
}

// stage puts the scenario's record into the overlay, as the trigger would find it.
func (t *trial) stage(data *records.Session, s scenario, staged *flow.Staged) (flow.Subject, *records.Change, error) {
	object, trigger := cmp.Or(s.object, t.object), &t.plan.Trigger
	switch {
	case trigger.Kind == flowplan.Webhook && s.record == nil && s.inputs["record"] != nil: // a body that is a list or text
		return flow.Subject{Record: s.inputs["record"]}, nil, nil
	case trigger.Kind == flowplan.Webhook || object == "" && s.record != nil:
		return flow.Subject{Record: s.record}, nil, nil
	case s.record == nil && (trigger.Kind == flowplan.RecordChange || trigger.Kind == flowplan.TimeRelative):
		return flow.Subject{}, nil, problem.Refuse(problem.Invalid, "record", "a record of %s starts the flow; give its fields, or the id of a stored one", object)
	case s.record == nil || object == "":
		return flow.Subject{}, nil, nil
	}
	quiet := data.As(records.Actor{User: data.Actor.User, System: true, Reader: data.Actor.Reader})
	quiet.Triggers = nil
	stored, record, err := placeRecord(quiet, object, s.record)
	if err != nil {
		return flow.Subject{}, nil, under("record", err)
	}
	about := flow.Subject{Object: object, ID: record.ID(), Record: record}
	change := &records.Change{Object: object, ID: record.ID(), Record: record}
	switch {
	case s.previous != nil && (trigger.Update || trigger.Kind == flowplan.Manual):
		about.Previous, err = earlierRecord(quiet, cmp.Or(stored, record), s, stored != nil)
	case s.previous != nil && !trigger.Delete:
		staged.Warn("previous is left out, since the flow does not run on an update")
	case trigger.Update && stored != nil && stored != record:
		about.Previous = stored
	case trigger.Update && !trigger.Create:
		about.Previous = map[string]any{metadata.ID: record.ID()}
		staged.Warn("no previous values are given, so every field is taken to have been empty")
	}
	if err == nil && trigger.Delete {
		if about.Previous = record; !trigger.Before {
			err = quiet.Delete(object, record.ID())
		}
	}
	return about, change, under("previous", err)
}

// placeRecord applies values to the stored record whose id they hold, or stores them as a new one.
func placeRecord(data *records.Session, object string, values map[string]any) (stored, record *records.Record, err error) {
	id, _ := values[metadata.ID].(string)
	if id != "" {
		stored, err = data.Get(object, id)
	}
	if stored == nil {
		if code := problem.CodeOf(err); err != nil && (len(values) == 1 || code != problem.NotFound && code != problem.Forbidden) {
			return nil, nil, err
		}
		record, err = data.Place(object, values)
		return nil, record, err
	}
	// A record that was read and sent back whole also holds what cannot be written.
	changes := maps.Clone(values)
	maps.DeleteFunc(changes, func(name string, v any) bool {
		was, isField := stored.Field(name)
		return isField && value.SameJSON(was, v)
	})
	if len(changes) == 0 {
		return stored, stored, nil
	}
	record, err = data.Update(object, id, changes)
	return stored, record, err
}

// earlierRecord is the record with the scenario's previous values laid over it.
func earlierRecord(data *records.Session, record *records.Record, s scenario, isStored bool) (any, error) {
	scratch := *data
	scratch.Tx = store.NewOverlay(data.Tx)
	values := map[string]any{}
	if !isStored {
		maps.Copy(values, s.record)
	}
	maps.Copy(values, s.previous)
	values[metadata.ID] = record.ID()
	placed, err := scratch.Place(record.Object(), values)
	if err != nil || !isStored {
		return placed, err
	}
	return record.With(placed, maps.Keys(s.previous)), nil
}

// under moves a refusal's problems below a path.
func under(at problem.Path, err error) error {
	if refusal, ok := errors.AsType[*problem.Refusal](err); ok {
		return &problem.Refusal{Code: refusal.Code, Problems: refusal.Problems.Under(at)}
	}
	return err
}

// answerNames lists the inputs with which a dry run can answer the pauses of a flow and of those it calls.
func answerNames(schema *catalog.Catalog, plan *flowplan.Plan) (names []string) {
	if plan.Trigger.Kind == flowplan.Webhook {
		names = []string{"record"}
	}
	called := []string{plan.Def.Name}
	for i := 0; i < len(called); i++ {
		if plan = schema.Flow(called[i]); plan == nil {
			continue
		}
		for _, name := range plan.Facts.Calls {
			if !slices.Contains(called, name) {
				called = append(called, name)
			}
		}
		for node := range plan.Nodes() {
			names = append(names, node.Answers...)
		}
	}
	return names
}
