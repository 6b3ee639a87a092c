package flow

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// trial is a dry run of one flow, before it starts. Its session writes to an overlay that is never flushed.
type trial struct {
	svc  *Service
	data *records.Session
	plan *flowplan.Plan
	// action is an action that starts the flow, or nil.
	action *metadata.Action
	// object is the object of the flow's record, if it is known.
	object string
}

// emptySession returns a session on a store that holds nothing but p's user.
func emptySession(svc *Service, schema, live *catalog.Catalog, p *auth.Principal, now time.Time) (*records.Session, error) {
	data := records.NewSession(store.NewOverlay(store.Empty), schema, live, records.Actor{User: p, Reader: p}, now)
	data.Triggers = triggers{svc: svc}
	return data, auth.PutUser(data.Tx, p.User)
}

func newTrial(svc *Service, data *records.Session, plan *flowplan.Plan) *trial {
	action, object := startedOn(data.Catalog, plan)
	return &trial{svc: svc, data: data, plan: plan, action: action, object: object}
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
		for _, action := range actions {
			if on != "" && action.Target == plan.Def.Name {
				return action, cmp.Or(object, on)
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
	s.record, errs[0] = decodeObject(record)
	s.previous, errs[1] = decodeObject(previous)
	s.inputs, errs[2] = decodeObject(inputs)
	return s, errors.Join(errs[:]...)
}

// run tries the flow in an overlay of its own.
func (t *trial) run(s scenario) (*DryRun, error) {
	data := *t.data
	data.Tx = store.NewOverlay(t.data.Tx)
	rec := &recorder{live: data.Live, inputs: s.inputs, path: []string{}, writes: []Write{}, effects: []Effect{}}
	about, change, err := t.stage(&data, s, rec)
	if err != nil {
		return nil, err
	}
	inputs := map[string]any{}
	if change != nil && t.action != nil {
		inputs = recordInputs(t.action, change.Record)
	} else if t.plan.Trigger.Kind == flowplan.Webhook {
		maps.Copy(inputs, s.record)
	}
	maps.Copy(inputs, s.inputs)
	data.Triggers = triggers{svc: t.svc, dry: rec}
	if t.plan.Trigger.Kind != flowplan.Manual && t.plan.Trigger.Kind != flowplan.RecordChange {
		data.Actor.User = nil // schedules and webhooks have no user
	}
	g := t.svc.newSegment(&data)
	if t.plan.Trigger.Before {
		g.change = change
	}
	if t.isDue(about, rec) {
		err = g.start(t.plan, byPerson, about, inputs)
	} else {
		g.Status = Skipped
	}
	if g.change != nil && g.Status == Refused {
		rec.rewind(mark{})
		g.undoSteps(0)
	}
	if !t.plan.Def.Enabled() {
		rec.warn("the flow's status is %s, so once published it does not run", t.plan.Def.Status)
	}
	result := &DryRun{
		OK: g.Status != Failed, Triggered: g.Status != Skipped, Status: g.Status, Error: g.Error,
		Path: rec.path, Writes: rec.writes, Effects: rec.effects, Outputs: value.JSON{V: map[string]any{}}, Warnings: rec.warnings,
		Setbacks: setbacksOf(g.Steps), FailsInTurn: rec.failsInTurn,
	}
	if g.FailedNode != "" {
		result.Error = "nodes." + g.FailedNode + ": " + g.Error
	}
	if err == nil && g.Output != nil {
		result.Outputs.V, err = value.Decode(g.Output)
	}
	return result, err
}

// setbacksOf lists each step once for each way in which it went wrong.
func setbacksOf(steps []loggedStep) (setbacks []Setback) {
	const most = 20
	for _, step := range steps {
		setback := Setback{Node: step.Node, Flow: step.Flow, Status: step.Status, Error: step.Error}
		if step.Status != "" && step.Status != Waiting && !slices.Contains(setbacks, setback) {
			setbacks = append(setbacks, setback)
		}
	}
	if len(setbacks) > most { // the last says how the run ended
		setbacks = slices.Delete(setbacks, most-1, len(setbacks)-1)
	}
	return setbacks
}

// isDue reports whether a time-relative trigger would find the record today.
func (t *trial) isDue(about subject, rec *recorder) bool {
	if t.plan.Trigger.Sweep == nil {
		return true
	}
	where, err := sweepFilter(t.data.Catalog, t.plan, t.data.Now)
	if err == nil && where.Match(about.record, nil) {
		return true
	}
	rec.warn("on %s the record's date or the sweep's filter does not match", t.plan.Trigger.Schedule.Local(t.data.Now).Format(time.DateOnly))
	return false
}

// stage puts the scenario's record into the overlay, as the trigger would find it.
func (t *trial) stage(data *records.Session, s scenario, rec *recorder) (subject, *records.Change, error) {
	object, trigger := cmp.Or(s.object, t.object), &t.plan.Trigger
	switch {
	case trigger.Kind == flowplan.Webhook && s.record == nil && s.inputs["record"] != nil: // a body that is a list or text
		return subject{record: s.inputs["record"]}, nil, nil
	case trigger.Kind == flowplan.Webhook || object == "" && s.record != nil:
		return subject{record: s.record}, nil, nil
	case s.record == nil && (trigger.Kind == flowplan.RecordChange || trigger.Kind == flowplan.TimeRelative):
		return subject{}, nil, problem.Refuse(problem.Invalid, "record", "a record of %s starts the flow; give its fields, or the id of a stored one", object)
	case s.record == nil || object == "":
		return subject{}, nil, nil
	}
	quiet := data.As(records.Actor{User: data.Actor.User, System: true, Reader: data.Actor.Reader})
	quiet.Triggers = nil
	stored, record, err := placeRecord(quiet, object, s.record)
	if err != nil {
		return subject{}, nil, under("record", err)
	}
	about := subject{object: object, id: record.ID(), record: record}
	change := &records.Change{Object: object, ID: record.ID(), Record: record}
	switch {
	case s.previous != nil && (trigger.Update || trigger.Kind == flowplan.Manual):
		about.previous, err = earlierRecord(quiet, cmp.Or(stored, record), s, stored != nil)
	case s.previous != nil && !trigger.Delete:
		rec.warn("previous is left out, since the flow does not run on an update")
	case trigger.Update && stored != nil && stored != record:
		about.previous = stored
	case trigger.Update && !trigger.Create:
		about.previous = map[string]any{metadata.ID: record.ID()}
		rec.warn("no previous values are given, so every field is taken to have been empty")
	}
	if err == nil && trigger.Delete {
		if about.previous = record; !trigger.Before {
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
		return isField && sameValue(was, v)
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
	earlier := maps.Collect(record.Fields())
	for name := range s.previous {
		earlier[name], _ = placed.Field(name)
	}
	return earlier, nil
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
			switch step := node.Step.(type) {
			case *flowplan.HTTP:
				names = append(names, node.ID+".status", node.ID+".response")
			case *flowplan.Wait:
				if step.Event != "" {
					names = append(names, node.ID+".payload")
				}
			case *flowplan.Approval:
				names = append(names, node.ID+".decision")
				for _, q := range step.Questions {
					names = append(names, node.ID+"."+q.Field.Name)
				}
			case *flowplan.Screen:
				for _, q := range step.Fields {
					names = append(names, q.Field.Name)
				}
				if step.Form != nil {
					names = append(names, step.Form.IDVariable)
				}
			}
		}
	}
	return names
}
