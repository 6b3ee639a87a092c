package risk

import (
	"slices"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// judgeFlow judges a change to a flow. Its risks are those of the whole flow and of
// the flows that it calls, since any edit can change when a step runs.
func judgeFlow(d *findings, v versions[metadata.Flow]) {
	if orZero(v.Before).RunsAsSystem() && !orZero(v.After).RunsAsSystem() {
		d.risk(RunsAsSystem, "runAs", "The published version runs as the system.")
	}
	if v.After == nil {
		return
	}
	if v.After.RunsAsSystem() {
		d.risk(RunsAsSystem, "runAs", "Reads and writes past everyone's permissions.")
	}
	subjects := d.callers(v.Name, v.Next)
	plan := v.Next.Flow(v.Name)
	if plan == nil {
		return
	}
	flows := reachedFrom(v.Next, v.Name)
	d.effects("", plan)
	d.calledFlows("", flows[1:], v.Next)
	if !v.After.RunsAsSystem() {
		plans := plansOf(v.Next, flows)
		d.borrowedRights(plans)
		d.guardedFields("", plans, append(subjects, plan.Trigger.Object), v.Live)
	}
	for _, door := range missing(doors(plan), doors(v.Live.Flow(v.Name))) {
		d.risk(AccessWidened, "", "Anyone who knows the secret %s, without signing in.", door)
	}
}

// doors lists what signed requests can do to a flow, each as "<secret> can ...".
func doors(plan *flowplan.Plan) (open []string) {
	if plan == nil || !plan.Def.Enabled() {
		return nil
	}
	if plan.Trigger.Kind == flowplan.Webhook {
		open = append(open, word(plan.Trigger.Secret)+" can start it")
	}
	for node := range plan.Nodes() {
		if wait, ok := node.Step.(*flowplan.Wait); ok && wait.Secret != "" {
			open = append(open, word(wait.Secret)+" can resume it at the step "+word(node.ID))
		}
	}
	slices.Sort(open)
	return open
}

// effects notes what a flow's own nodes do that cannot be taken back.
func (d *findings) effects(at problem.Path, plan *flowplan.Plan) {
	facts, flow := plan.Facts, word(plan.Def.Name)
	if len(facts.Hosts) > 0 {
		d.risk(CallsOutside, at, "The flow %s calls %s.", flow, words(facts.Hosts))
	}
	if facts.AnyHost {
		d.risk(CallsOutside, at, "The flow %s calls an address that is known only when it runs.", flow)
	}
	if len(facts.Secrets) > 0 && (facts.AnyHost || len(facts.Hosts) > 0) {
		d.risk(CallsOutside, at, "The flow %s uses the secret %s.", flow, words(facts.Secrets))
	}
	if len(facts.Deletes) > 0 {
		d.risk(DeletesRecords, at, "The flow %s deletes records of %s.", flow, words(facts.Deletes))
	}
	for _, id := range facts.Unfiltered {
		if plan.Node(id).Type == "delete_record" {
			d.risk(DeletesRecords, at, "The step %s of %s has no filter, so it deletes every record.", word(id), flow)
		} else {
			d.risk(DataConverted, at, "The step %s of %s has no filter, so it overwrites every record.", word(id), flow)
		}
	}
}

// reachedFrom names a flow, and then all that it calls, directly or not.
func reachedFrom(c *catalog.Catalog, flow string) []string {
	names, seen := []string{flow}, map[string]bool{flow: true}
	for i := 0; i < len(names); i++ {
		for _, called := range orZero(c.Flow(names[i])).Facts.Calls {
			if !seen[called] {
				seen[called], names = true, append(names, called)
			}
		}
	}
	return names
}

// calledFlows notes the risks of flows that the changed item starts.
func (d *findings) calledFlows(at problem.Path, names []string, next *catalog.Catalog) {
	for _, name := range names {
		if orZero(lookup[metadata.Flow](next, metadata.TypeFlow, name)).RunsAsSystem() {
			d.risk(RunsAsSystem, at, "Starts the flow %s, which reads and writes past everyone's permissions.", word(name))
		}
		if plan := next.Flow(name); plan != nil {
			d.effects(at, plan)
		}
	}
}

// callers notes the system flows that act on a flow's results, and the exposed
// actions that lead to it. It returns the objects whose records its callers hand on.
func (d *findings) callers(name string, next *catalog.Catalog) (subjects []string) {
	seen := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		called := queue[0]
		for key := range next.Dependents(metadata.Key{Type: metadata.TypeFlow, Name: called}) {
			switch caller := next.Definition(key).(type) {
			case *metadata.Action:
				subjects = append(subjects, d.startedBy(called, caller)...)
			case *metadata.Object:
				subjects = append(subjects, d.startedBy(called, caller.Actions...)...)
			case *metadata.Flow:
				if plan := next.Flow(key.Name); seen[key.Name] || plan != nil && !slices.Contains(plan.Facts.Calls, called) {
					continue
				}
				seen[key.Name], queue, subjects = true, append(queue, key.Name), append(subjects, caller.TriggerObject())
				if caller.RunsAsSystem() {
					d.risk(RunsAsSystem, "", "The flow %s calls it, and acts on its results as the system.", word(key.Name))
				}
			}
		}
	}
	return subjects
}

// startedBy notes the exposed ones of the actions that start a flow, and returns the objects of all that do.
func (d *findings) startedBy(flow string, actions ...*metadata.Action) (objects []string) {
	for _, action := range actions {
		if action.Target != flow {
			continue
		}
		if objects = append(objects, action.ObjectName); action.AI.Exposed {
			d.risk(ExposedToAI, "", "Agents can start it through the action %s.", word(action.Name))
			d.risk(AccessWidened, "", "What agents can do through %s changes.", word(action.Name))
		}
	}
	return objects
}

// judgeFlowTest judges a change to a stored test.
func judgeFlowTest(d *findings, v versions[metadata.FlowTest]) {
	switch {
	case v.Before == nil:
	case v.After == nil:
		d.risk(TestChanged, "", "The flow %s loses this test.", word(v.Before.Flow))
	default:
		d.risk(TestChanged, "", "A test of %s changes, so its passing may no longer prove what it did.", word(v.Before.Flow))
	}
}
