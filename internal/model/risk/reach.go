package risk

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// reach collects the reads, writes and approvals of some runs, including those of every flow that they call. It names
// real objects in place of flowplan.Subject.
type reach struct {
	reads, writes []expr.Read
	approvals     []approval
	// plans holds the plan of each flow once, in the order reached.
	plans  []*flowplan.Plan
	called map[flowplan.Call]bool
}

// approval is a step that asks people about a record of an object.
type approval struct {
	*flowplan.Approval
	object string
}

// addCall adds what a run of the flow uses. object is that of the run's record, or "" if it has none.
func (r *reach) addCall(c *catalog.Catalog, flow, object string) {
	call, plan := flowplan.Call{Flow: flow, Object: object}, c.Flow(flow)
	if plan == nil || r.called[call] {
		return
	}
	if r.called == nil {
		r.called = map[flowplan.Call]bool{}
	}
	r.called[call] = true
	r.addUses(c, plan, plan.Uses(), object)
}

func (r *reach) addUses(c *catalog.Catalog, plan *flowplan.Plan, uses *flowplan.Uses, subject string) {
	bind := func(object string) string {
		if object == flowplan.Subject {
			return subject
		}
		return object
	}
	if !slices.Contains(r.plans, plan) {
		r.plans = append(r.plans, plan)
	}
	for _, f := range uses.Reads {
		r.reads = append(r.reads, expr.Read{Object: bind(f.Object), Field: f.Field})
	}
	for _, f := range uses.Writes {
		r.writes = append(r.writes, expr.Read{Object: bind(f.Object), Field: f.Field})
	}
	for _, step := range uses.Approvals {
		r.approvals = append(r.approvals, approval{step, subject})
	}
	for _, call := range uses.Calls {
		r.addCall(c, call.Flow, bind(call.Object))
	}
}

func (r *reach) addAction(c *catalog.Catalog, action *compile.CompiledAction) {
	r.reads = append(r.reads, actionReads(c, action)...)
	if action.Kind() == metadata.ActionFlow {
		r.addCall(c, action.Target, action.ObjectName)
	}
}

// reachThrough returns the reach of every run in which the flow takes part. Its callers count because they may pass it
// what they read, or call it only when a guarded value passes a test.
func reachThrough(c *catalog.Catalog, flow string) (r reach) {
	flows, actions := startersOf(c, flow)
	for _, plan := range flows {
		r.addCall(c, plan.Def.Name, plan.Trigger.Object)
	}
	for _, action := range actions {
		r.addAction(c, action)
	}
	return r
}

// startersOf returns the flow followed by its direct and indirect callers, and the actions that start any of them. The
// flow must have compiled without errors.
func startersOf(c *catalog.Catalog, flow string) (flows []*flowplan.Plan, actions []*compile.CompiledAction) {
	flows = append(flows, c.Flow(flow))
	seen := map[string]bool{flow: true}
	for i := 0; i < len(flows); i++ {
		called := flows[i].Def.Name
		for key := range c.Dependents(metadata.Key{Type: metadata.TypeFlow, Name: called}) {
			var candidates []*compile.CompiledAction
			switch compiled := c.Get(key).Compiled.(type) {
			case *compile.CompiledAction:
				candidates = append(candidates, compiled)
			case *compile.CompiledObject:
				candidates = compiled.Actions
			case *flowplan.Plan:
				if !seen[key.Name] && c.Flow(key.Name) != nil && slices.Contains(compiled.Facts.Calls, called) {
					seen[key.Name], flows = true, append(flows, compiled)
				}
			}
			for _, action := range candidates {
				if action.Kind() == metadata.ActionFlow && action.Target == called {
					actions = append(actions, action)
				}
			}
		}
	}
	return flows, actions
}
