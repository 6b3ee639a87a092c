package diff

import (
	"reflect"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// Flow describes a change to a flow. Its risks are those of the whole flow and of
// the flows that it calls, since any edit can change when a step runs.
func Flow(v Versions[metadata.Flow]) Description {
	d := v.describe("flow", func(f *metadata.Flow) string { return " with " + Count(len(f.Nodes), "step") })
	if orZero(v.Before).RunsAsSystem() && !orZero(v.After).RunsAsSystem() {
		d.risk(RunsAsSystem, "runAs", "The published version runs as the system.")
	}
	if v.After == nil {
		return d
	}
	if v.After.RunsAsSystem() {
		d.risk(RunsAsSystem, "runAs", "Reads and writes past everyone's permissions.")
	}
	if plan := v.Next.Flow(v.Name); plan != nil {
		d.effects("", plan)
		d.calledFlows("", plan.Facts.Calls, v.Name, v.Next)
		d.triggerRecord(plan, v.Live)
		for _, door := range missing(doors(plan), doors(v.Live.Flow(v.Name))) {
			d.risk(AccessWidened, "", "Anyone who knows the secret %s, without signing in.", door)
		}
		if v.Before != nil {
			d.newSteps(v.Changes, plan)
		} else if v.After.Enabled() {
			d.say("It runs %s.", Visible(strings.Join(strings.Fields(plan.Trigger.Describe()), " ")))
		}
	}
	d.callers(v.Name, v.Next)
	return d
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

// newSteps rewrites the line of each added step to say what the step does.
func (d *Description) newSteps(changes []Change, plan *flowplan.Plan) {
	for i, change := range changes[:min(len(changes), maxLines)] {
		if path := change.steps; change.Op == Added && len(path) > 1 && path[len(path)-2] == "nodes" {
			if node := plan.Node(path[len(path)-1]); node != nil {
				d.Lines[i] = "Adds the step " + word(node.ID) + ": " + Visible(node.Describe()) + "."
			}
		}
	}
}

// effects notes what a flow's own nodes do that cannot be taken back.
func (d *Description) effects(at problem.Path, plan *flowplan.Plan) {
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

// calledFlows notes the risks of the named flows and of all that they call, but for one to skip.
func (d *Description) calledFlows(at problem.Path, names []string, skip string, next Catalog) {
	seen := map[string]bool{skip: true}
	for queue := slices.Clone(names); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] {
			continue
		}
		seen[name] = true
		if orZero(lookup[metadata.Flow](next, metadata.TypeFlow, name)).RunsAsSystem() {
			d.risk(RunsAsSystem, at, "Starts the flow %s, which reads and writes past everyone's permissions.", word(name))
		}
		if plan := next.Flow(name); plan != nil {
			d.effects(at, plan)
			queue = append(queue, plan.Facts.Calls...)
		}
	}
}

// callers notes the system flows that act on a flow's results, and the exposed actions that lead to it.
func (d *Description) callers(name string, next Catalog) {
	seen := map[string]bool{name: true}
	for queue := []string{name}; len(queue) > 0; queue = queue[1:] {
		for key := range next.Dependents(metadata.Key{Type: metadata.TypeFlow, Name: queue[0]}) {
			var actions []*metadata.Action
			switch caller := next.Definition(key).(type) {
			case *metadata.Action:
				actions = append(actions, caller)
			case *metadata.Object:
				actions = caller.Actions
			case *metadata.Flow:
				if plan := next.Flow(key.Name); seen[key.Name] || plan != nil && !slices.Contains(plan.Facts.Calls, queue[0]) {
					continue
				}
				seen[key.Name], queue = true, append(queue, key.Name)
				if caller.RunsAsSystem() {
					d.risk(RunsAsSystem, "", "The flow %s calls it, and acts on its results as the system.", word(key.Name))
				}
			}
			for _, action := range actions {
				if action.AI.Exposed && action.Target == queue[0] {
					d.risk(ExposedToAI, "", "Agents can start it through the action %s.", word(action.Name))
					d.risk(AccessWidened, "", "What agents can do through %s changes.", word(action.Name))
				}
			}
		}
	}
}

// FlowTest describes a change to a stored test.
func FlowTest(v Versions[metadata.FlowTest]) Description {
	d := v.describe("test", func(t *metadata.FlowTest) string { return " of the flow " + word(t.Flow) })
	switch {
	case v.Before == nil:
	case v.After == nil:
		d.risk(TestChanged, "", "The flow %s loses this test.", word(v.Before.Flow))
	default:
		d.risk(TestChanged, "", "A test of %s changes, so its passing may no longer prove what it did.", word(v.Before.Flow))
	}
	return d
}

// Action describes a change to an action.
func Action(v Versions[metadata.Action]) Description {
	d := v.describe("action", func(a *metadata.Action) string {
		switch a.Kind() {
		case metadata.ActionFlow:
			return ", which starts the flow " + word(a.Target)
		case metadata.ActionUpdate:
			return ", which updates a record of " + word(a.ObjectName)
		}
		return ", which opens " + word(a.Target)
	})
	if v.After != nil {
		d.action("", v.Before, v.After, v.Next)
	}
	return d
}

// behaviour is an action without what only changes its looks.
func behaviour(a metadata.Action) metadata.Action {
	a.Label, a.Description, a.ConfirmText, a.SuccessMessage, a.ErrorMessage = "", "", "", "", ""
	a.Display = metadata.Display{}
	return a
}

// action notes the risks of an action that is new (before is nil) or may have changed.
func (d *Description) action(at problem.Path, before, after *metadata.Action, next Catalog) {
	old, name := orZero(before), word(after.Name)
	if reflect.DeepEqual(behaviour(*old), behaviour(*after)) {
		return
	}
	switch after.Kind() {
	case metadata.ActionFlow:
		d.calledFlows(at, []string{after.Target}, "", next)
	case metadata.ActionURL:
		d.link(at, after.Target)
	}
	if after.AI.Exposed {
		d.risk(ExposedToAI, at.Key("ai"), "Agents with the scope actions:execute can run %s, with no review.", name)
		if old.AI.Exposed {
			d.risk(AccessWidened, at.Key("ai"), "What agents can do through %s changes.", name)
		} else {
			d.risk(AccessWidened, at.Key("ai"), "Agents gain the action %s.", name)
		}
		if !old.AI.Exposed || old.AI.Description != after.AI.Description || !reflect.DeepEqual(old.AI.ParamHints, after.AI.ParamHints) {
			d.risk(AgentInstruction, at.Key("ai"), "Agents are told about %s: %s.", name, quote(after.AI.Description))
		}
	}
	if dropped := missing(old.RequiredPermissions, after.RequiredPermissions); len(dropped) > 0 {
		d.risk(AccessWidened, at.Key("requiredPermissions"), "Running %s no longer needs the capability %s.", name, words(dropped))
	}
	if loosened(old.Visible.Expression, after.Visible.Expression) || loosened(old.Disabled.Expression, after.Disabled.Expression) {
		d.risk(AccessWidened, at, "The condition under which %s may run is removed or changed.", name)
	}
}
