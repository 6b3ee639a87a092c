package flow

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// What can start a run.
const (
	byRecord   = "record"
	bySchedule = "schedule"
	byWebhook  = "webhook"
	byAction   = "action"
	byPerson   = "person"
	byDelivery = "delivery"
)

// triggers runs flows around the writes of package records. A session passes its Triggers on to nested
// writes, so this is also where a run learns what it is nested in.
type triggers struct {
	svc *Service
	// outer is the segment that makes the session's writes, if any.
	outer *segment
	// dry is set in a dry run.
	dry *recorder
	// overrun adds up the work of the long runs that one bulk write triggers. Without it, the write could
	// use the work limit once for each record.
	overrun int
	// surplus adds up what each of its runs has done beyond smallRunWork.
	surplus int
}

// triggersOf returns the zero value for a session that fires none.
func triggersOf(data *records.Session) triggers {
	t, _ := data.Triggers.(triggers)
	return t
}

func (t triggers) Before(data *records.Session, c *records.Change) error {
	return t.fire(data, c, true)
}

func (t triggers) After(data *records.Session, c *records.Change) error {
	return t.fire(data, c, false)
}

func (t triggers) fire(data *records.Session, c *records.Change, before bool) error {
	for _, plan := range data.Catalog.FlowsOn(c.Object) {
		if plan.Trigger.Before != before || !firesOn(plan, c.Op) || t.outer.isEcho(plan, c) {
			continue
		}
		if reworking, err := approval.IsBeingRevised(data.Tx, plan, c.ID); err != nil {
			return err
		} else if reworking {
			continue
		}
		g := t.svc.newSegment(data)
		if before {
			g.change = c
		} else if g.user.IsGuest() { // a guest's rights end with the write, so the run has no user, as a webhook's has none
			g.user = nil
		}
		if err := startOn(g, data, plan, c); err != nil {
			return err
		}
		g.dry.triggered(g)
		if before && (g.Status == Failed || g.Status == Refused) {
			return refuseWrite(g, data, plan)
		}
		if g.dry == nil && g.Status == Failed {
			warnOfFailure(data, &g.entry)
		}
		if g.WaitingFor == forTurn {
			warnOfDelay(data, &g.entry)
		}
		if g.dry != nil && g.Status == Failed && g.halt == nil {
			g.dry.failsInTurn = true
			g.dry.warn("the flow %s is triggered in turn, and fails at %s: %s", g.Flow, g.FailedNode, g.Error)
		}
	}
	return nil
}

// refuseWrite returns the refusal of a before-trigger that did not complete.
func refuseWrite(g *segment, data *records.Session, plan *flowplan.Plan) error {
	if g.dry == nil {
		g.undoSteps(0) // the steps are rolled back with the refused write
		g.svc.keeper.logLater(g.entry)
	}
	if g.parent != nil { // the message becomes part of that run's log
		for _, object := range g.Objects {
			g.parent.touch(object)
		}
	}
	return g.refusal(data.Live, plan.Def.ErrorMessage, g.readableIn(data) && (g.parent != nil || g.mayQuoteTo(data.Actor.User)))
}

func firesOn(plan *flowplan.Plan, op records.Op) bool {
	on := &plan.Trigger
	return plan.Def.Enabled() && (on.Create && op == records.Create || on.Update && op == records.Update || on.Delete && op == records.Delete)
}

// startOn starts the run for a change that data has made.
func startOn(g *segment, data *records.Session, plan *flowplan.Plan, c *records.Change) error {
	t := triggersOf(data)
	if t.overrun > maxSegmentWork && g.change != nil {
		return problem.Refuse(problem.TooLarge, "", "the before-triggers of this write passed the limit of work; write fewer records at a time")
	}
	g.deferred = t.surplus > maxSurplusWork && g.change == nil
	about := subject{object: c.Object, id: c.ID, record: c.Record}
	if c.Previous != nil {
		about.previous = c.Previous
	}
	err := g.start(plan, byRecord, about, nil)
	if g.work > smallRunWork && g.parent == nil && g.dry == nil {
		if t.svc, t.surplus = g.svc, t.surplus+g.work-smallRunWork; g.work > turnWork {
			t.overrun += g.work
		}
		data.Triggers = t
	}
	return err
}

// isEcho reports whether c must not trigger the flow, because the flow is already running for that record
// and c is an update that changes nothing or only writes its approval's status. This keeps a flow that
// updates its own record from looping, and an approval from requesting itself again.
func (g *segment) isEcho(plan *flowplan.Plan, c *records.Change) bool {
	for ; g != nil && c.Op == records.Update; g = g.parent {
		if g.Flow != plan.Def.Name || g.RecordID != c.ID {
			continue
		}
		if g.mirroring {
			return true
		}
		for name, now := range c.Record.Fields() {
			if was, _ := c.Previous.Field(name); name != "updated_at" && name != "updated_by" && !value.SameJSON(now, was) {
				return false
			}
		}
		return true
	}
	return false
}
