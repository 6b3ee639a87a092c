package flow

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func (g *segment) end(f *frame, step *flowplan.End) error {
	message, err := g.forPeople(step.Message)
	if err != nil {
		return err
	}
	message = problem.Shorten(message, maxMessageBytes)
	if step.Refused {
		g.logStep(f, Refused, "")
		g.Status, g.Error = Refused, message
		return nil
	}
	if message != "" && f.call == g.frames[0].call {
		g.Message = message
	}
	return g.complete(f)
}

func (g *segment) decide(f *frame, step *flowplan.Decision) error {
	for _, branch := range step.Branches {
		holds, err := g.holds(branch.Condition)
		if err != nil {
			return err
		}
		if holds {
			return g.completeBy(f, branch.Label)
		}
	}
	return g.complete(f)
}

func (g *segment) assign(f *frame, step *flowplan.Assignment) error {
	for _, member := range step.Set {
		v, err := g.eval(member.Value)
		if err != nil {
			return err
		}
		f.set(member.Name, v)
	}
	return g.complete(f)
}

func (g *segment) wait(f *frame, step *flowplan.Wait) error {
	g.markPaused()
	if step.Event != "" {
		return g.awaitSignal(f, step)
	}
	if g.dry != nil {
		g.record(f, Effect{Type: "wait", Duration: step.Duration.String()})
		g.keepWrites()
		return g.complete(f)
	}
	// After a long wait, a flow that triggers itself again is a recurring job rather than recursion. The
	// depth count restarts, and only maxRepeats limits it.
	if step.Duration >= time.Hour {
		g.Ancestors = nil
	}
	return g.pause(forTimer, step.Duration)
}

func (g *segment) markPaused() {
	for _, f := range g.frames {
		f.paused = true
	}
}

func (g *segment) iterate(f *frame, step *flowplan.Iteration) error {
	// The list is exempt from the size limit of a value, because a waiting run stores only the ids of its records.
	collection, err := step.Collection.Eval(&g.env)
	if err = g.checked(nil, err); err != nil {
		return err
	}
	items, isList := collection.([]any)
	switch {
	case !isList:
		return fault("the collection is %s, not a list", describe(collection))
	case len(items) > step.Max:
		return fault("the collection has %d items, and the node takes at most %d", len(items), step.Max)
	}
	f.items, f.writesBefore = items, maps.Clone(g.Writes)
	return g.proceed(f)
}

// proceed enters the graph that the frame's node runs next, or completes the node.
func (g *segment) proceed(f *frame) error {
	for ; f.index < len(f.items); f.index, f.leftOut = f.index+1, f.leftOut+1 {
		if f.index > 0 && g.hasHadTurn(f) {
			return g.yield()
		}
		if leftOut, err := g.leavesOut(f, f.items[f.index]); err != nil {
			return err
		} else if !leftOut {
			break
		}
	}
	switch step := f.node.Step.(type) {
	case *flowplan.UpdateRecord:
		return g.changeRest(f, step.Object)
	case *flowplan.DeleteRecord:
		return g.changeRest(f, step.Object)
	case *flowplan.Loop:
		if f.nextItem(&step.Iteration) {
			return g.enterRegion(f, step.Body)
		}
		f.output("iterations", value.Int(f.index-f.leftOut))
	case *flowplan.Map:
		if f.nextItem(&step.Iteration) {
			return g.callFlow(&step.Subflow, f.itemSubject(step))
		}
		results := f.allResults()
		f.set(step.Output, results)
		f.output("results", results)
		f.output("count", value.Int(f.index-f.leftOut))
		if err := g.checkSize(results); err != nil {
			return err
		}
	case *flowplan.Subflow:
		if f.index == 0 {
			return g.callFlow(step, f.subject)
		}
		f.set(step.Output, f.results[0])
		f.set(f.node.Outputs, f.results[0])
	case *flowplan.Parallel:
		if f.index < len(step.Branches) {
			return g.enterRegion(f, step.Branches[f.index])
		}
	case *flowplan.TryCatch:
		f.output("attempts", value.Int(f.index+1))
		f.output("caught", false)
		return g.enterRegion(f, step.Try)
	}
	leftOut := f.leftOut
	err := g.complete(f)
	if err == nil && leftOut > 0 {
		g.note(fmt.Sprintf("records left out, since they were deleted meanwhile or no longer matched: %d", leftOut))
	}
	return err
}

// dropGoneItem abandons the current iteration of the outermost loop whose record was deleted during a
// pause. It reports whether there was such a loop.
func (g *segment) dropGoneItem() bool {
	for depth, f := range g.frames[:len(g.frames)-1] {
		if f.index < len(f.items) && isGone(f.items[f.index]) {
			g.frames, f.index, f.leftOut = g.frames[:depth+1], f.index+1, f.leftOut+1
			return true
		}
	}
	return false
}

func (f *frame) nextItem(step *flowplan.Iteration) bool {
	if f.index >= len(f.items) {
		return false
	}
	f.set(step.Item, f.items[f.index])
	f.set(step.Index, value.Int(f.index))
	return true
}

// itemSubject returns the subject of the flow that a map calls: the current item if it has an id, and
// otherwise the caller's subject.
func (f *frame) itemSubject(step *flowplan.Map) subject {
	item := f.items[f.index]
	if id, _ := value.Member(item, "id"); id != nil {
		return subject{object: step.ItemObject, id: value.Text(id), record: item}
	}
	return f.subject
}

func (g *segment) enterRegion(f *frame, region *flowplan.Region) error {
	child := &frame{call: f.call}
	if region != nil && len(region.Nodes) > 0 {
		child.schedule(region.Nodes[0])
	}
	g.frames = append(g.frames, child)
	return nil
}

func (g *segment) callFlow(step *flowplan.Subflow, about subject) error {
	plan := g.data.Catalog.Flow(step.Flow)
	if plan == nil || !plan.Def.Enabled() {
		return fault("the flow %s is missing, faulty or switched off", flowTerm(g.data.Catalog, step.Flow))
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

// enterFlow pushes a call's frame, and reports whether its start condition holds.
func (g *segment) enterFlow(c *call) (entered bool, err error) {
	f := &frame{call: c, isRoot: true}
	g.frames = append(g.frames, f)
	g.guardFlow(len(g.frames) - 1)
	g.touch(c.object)
	if err := g.declare(c); err != nil {
		return false, err
	}
	if entered = c.attempts > 0; !entered { // a retry skips the start condition, since the record may have changed
		entered, err = g.holds(c.plan.Trigger.Condition)
	}
	if entered {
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
