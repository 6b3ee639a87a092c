package flow

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// This file serves package trial, which tries flows on a session whose writes are never stored.

// Subject is the record that a flow is tried on. Without an Object it is plain data, such as a webhook's body.
type Subject struct {
	Object, ID       string
	Record, Previous any
}

func (s Subject) forRun() subject {
	return subject{object: s.Object, id: s.ID, record: s.Record, previous: s.Previous}
}

// Staged is a flow that is ready for a dry run.
type Staged struct {
	Plan    *flowplan.Plan
	Subject Subject
	// Change is the write that a before-trigger takes to be under way.
	Change *records.Change
	// Inputs are for the flow's variables. Answers are for its pauses, as named by flowplan.Node.Answers.
	Inputs, Answers map[string]any
	// Skip is set if the trigger would not fire.
	Skip bool

	warnings []string
}

// Warn adds a warning to the result.
func (s *Staged) Warn(warning string) { s.warnings = append(s.warnings, warning) }

// Try runs the flow, and records its calls, notifications and pauses instead of making them. Its writes go
// to data's transaction, which must be an overlay that is never flushed.
func (s *Staged) Try(data records.Session) (_ *DryRun, err error) {
	rec := &recorder{live: data.Live, inputs: s.Answers, path: []string{}, writes: []Write{}, effects: []Effect{}, warnings: s.warnings}
	trigger := &s.Plan.Trigger
	if trigger.Kind != flowplan.Manual && trigger.Kind != flowplan.RecordChange {
		data.Actor.User = nil // schedules and webhooks have no user
	}
	g := drySegment(data, rec)
	if trigger.Before {
		g.change = s.Change
	}
	if s.Skip {
		g.Status = Skipped
	} else {
		err = g.start(s.Plan, byPerson, s.Subject.forRun(), s.Inputs)
	}
	if g.change != nil && g.Status == Refused {
		rec.rewind(mark{})
		g.undoSteps(0)
	}
	if !s.Plan.Def.Enabled() {
		rec.warn("the flow's status is %s, so once published it does not run", s.Plan.Def.Status)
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

// StartCondition returns a test of whether a flow would start for a record. It runs no node.
func StartCondition(data records.Session, plan *flowplan.Plan) func(Subject) (bool, error) {
	g := drySegment(data, &recorder{live: data.Live})
	return func(about Subject) (bool, error) {
		g.frames = g.frames[:0]
		return g.enterFlow(&call{plan: plan, subject: about.forRun()})
	}
}

// drySegment returns a segment on a service that has neither a store nor queues, so nothing can leave it.
func drySegment(data records.Session, rec *recorder) *segment {
	svc := new(Service)
	data.Triggers = triggers{svc: svc, dry: rec}
	return svc.newSegment(&data)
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
