package flow

import (
	"cmp"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func (r *run) enterRegion(f *frame, region *flowplan.Region) error {
	child := &frame{call: f.call}
	if region != nil && len(region.Nodes) > 0 {
		child.schedule(region.Nodes[0])
	}
	r.frames = append(r.frames, child)
	return nil
}

func (g *segment) callFlow(step *flowplan.Subflow, about subject) error {
	plan := g.data.Catalog.Flow(step.Flow)
	if plan == nil || !plan.Def.Enabled() {
		return fault("the flow %s is missing, faulty or switched off", flowTerm(g.data.Catalog, step.Flow))
	}
	if !g.mayCall(plan) {
		return stopped(problem.Forbidden, "the user lacks a capability that the flow %s requires", flowTerm(g.data.Catalog, step.Flow))
	}
	inputs, err := g.members(step.Input)
	if err != nil {
		return err
	}
	// A flow whose start condition does not hold has no nodes to run, and gives its outputs' defaults.
	if _, err := g.enterFlow(&call{plan: plan, subject: about, inputs: inputs}); err != nil {
		return err
	}
	return g.checkDepth()
}

// mayCall reports whether the running flow has the capabilities that another requires: its user's, or all as the system.
func (g *segment) mayCall(plan *flowplan.Plan) bool {
	needed := plan.Def.RequiredPermissions
	return len(needed) == 0 || g.top().plan.Def.RunsAsSystem() || g.user != nil && g.data.As(records.Actor{User: g.user}).Rights().Has(needed...)
}

// enterFlow pushes a call's frame, and reports whether its start condition holds.
func (g *segment) enterFlow(c *call) (entered bool, err error) {
	f := &frame{call: c, isRoot: true}
	g.frames = append(g.frames, f)
	g.guardFlow(len(g.frames) - 1)
	g.touch(c.object)
	if err := g.declare(c); err != nil {
		return false, err
	}
	if entered = c.admitted || c.attempts > 0; !entered {
		entered, err = g.holds(c.plan.Trigger.Condition)
	}
	if c.admitted = entered; entered {
		f.schedule(c.plan.Root.Nodes[0])
	}
	return entered, err
}

// leave pops a graph that has no nodes left, and lets the node that ran it go on.
func (g *segment) leave() error {
	depth, child := len(g.frames)-1, g.top()
	var outputs map[string]any
	if child.isRoot {
		var err error
		if outputs, err = g.members(child.plan.Outputs); err != nil {
			return err
		}
	}
	if depth == 0 {
		g.finish(child.plan, outputs)
	}
	if g.misreading != nil {
		return g.misreading
	}
	g.release(flowLevel(depth))
	if g.frames = g.frames[:depth]; depth == 0 {
		return nil
	}
	f := g.top()
	if _, isTry := f.node.Step.(*flowplan.TryCatch); isTry {
		return g.complete(f)
	}
	if f.index++; child.isRoot {
		f.addResult(outputs)
	}
	return g.proceed(f)
}

// finish completes the run, and keeps its outputs if anyone waits for them.
func (g *segment) finish(plan *flowplan.Plan, outputs map[string]any) {
	g.Status = Completed
	if g.Writer == "" && g.dry == nil {
		return
	}
	g.Message = cmp.Or(g.Message, plan.Def.SuccessMessage)
	g.Output = value.AppendJSON(nil, outputs)
	if g.dry == nil && len(g.Output) > maxOutputBytes {
		g.Output, g.Message = nil, strings.TrimSpace(g.Message+" The run completed, but its outputs pass 64 KiB and are left out.")
	}
}

const maxOutputBytes = 64 << 10

// goOn continues a run that stopped between two graphs of a node, or between two nodes.
func (g *segment) goOn() error {
	if f := g.top(); f.node != nil {
		return g.proceed(f)
	}
	return nil
}
