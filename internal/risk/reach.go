package risk

import (
	"slices"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/check"
	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
)

// reach is what some runs use, through all the flows that they call, with the object of each one's record filled in.
type reach struct {
	reads, writes []expr.Read
	approvals     []approval
	// plans are those of the flows, each once.
	plans  []*flowplan.Plan
	called map[flowplan.Call]bool
}

// approval is a step that asks people about a record of an object.
type approval struct {
	*flowplan.Approval
	object string
}

// addCall adds a run of a flow on a record of an object, or on none.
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

func (r *reach) addAction(c *catalog.Catalog, action *check.CompiledAction) {
	r.reads = append(r.reads, actionReads(c, action)...)
	if action.Kind() == metadata.ActionFlow {
		r.addCall(c, action.Target, action.ObjectName)
	}
}

// reachThrough returns what is used by all the runs in which a flow takes part, since it may
// be handed what another reads, or be called only if a guarded value passes a test.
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

// startersOf returns a flow that has no errors, then the flows that call it in any number of steps, and the actions that start one of them.
func startersOf(c *catalog.Catalog, flow string) (flows []*flowplan.Plan, actions []*check.CompiledAction) {
	flows = append(flows, c.Flow(flow))
	seen := map[string]bool{flow: true}
	for i := 0; i < len(flows); i++ {
		called := flows[i].Def.Name
		for key := range c.Dependents(metadata.Key{Type: metadata.TypeFlow, Name: called}) {
			var candidates []*check.CompiledAction
			switch compiled := c.Get(key).Compiled.(type) {
			case *check.CompiledAction:
				candidates = append(candidates, compiled)
			case *check.CompiledObject:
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
