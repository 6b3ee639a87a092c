package risk

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// judgeFlow notes the risks of the whole flow and of those that it calls, since any edit can change when a step runs.
func judgeFlow(j *judgement, before, after *metadata.Flow) {
	if orZero(after).RunsAsSystem() {
		j.risk(RunsAsSystem, "runAs", "Reads and writes past everyone's permissions.")
	} else if orZero(before).RunsAsSystem() {
		j.risk(RunsAsSystem, "runAs", "The published version runs as the system.")
	}
	plan := j.next.Flow(j.key.Name)
	if plan == nil {
		return
	}
	j.droppedCapabilities("", problem.Termf("Starting %s", j.flow(j.key.Name)), orZero(before).RequiredPermissions, after.RequiredPermissions)
	j.starters()
	var run reach
	run.addCall(j.next, j.key.Name, plan.Trigger.Object)
	j.effects("", plan)
	j.calledFlows("", run.plans[1:])
	if !after.RunsAsSystem() {
		j.borrowedRights(run.plans)
	}
	j.ownOutlets()
	live := endpointsOf(j.live.Flow(j.key.Name))
	for _, d := range endpointsOf(plan) {
		switch {
		case slices.Contains(live, d):
		case d.step == "":
			j.risk(AccessWidened, "", "Anyone who knows the secret %s can start it, without signing in.", word(d.secret))
		default:
			j.risk(AccessWidened, "", "Anyone who knows the secret %s can resume it at the step %s, without signing in.", word(d.secret), stepTerm(plan.Node(d.step)))
		}
	}
}

func stepTerm(node *flowplan.Node) problem.Term { return named(node.ID, node.Label) }

// endpoint is where a signed request enters a flow: a waiting step, or the start if step is empty.
type endpoint struct{ secret, step string }

func endpointsOf(plan *flowplan.Plan) (endpoints []endpoint) {
	if plan == nil || !plan.Def.Enabled() {
		return nil
	}
	if plan.Trigger.Kind == flowplan.Webhook {
		endpoints = append(endpoints, endpoint{secret: plan.Trigger.Secret})
	}
	for node := range plan.Nodes() {
		if wait, ok := node.Step.(*flowplan.Wait); ok && wait.Secret != "" {
			endpoints = append(endpoints, endpoint{wait.Secret, node.ID})
		}
	}
	return endpoints
}

// effects notes the irreversible effects of a flow's own nodes: outside calls, mail, deletions and unfiltered updates.
func (j *judgement) effects(at problem.Path, plan *flowplan.Plan) {
	facts, flow := plan.Facts, j.flow(plan.Def.Name)
	if len(facts.Hosts) > 0 {
		j.risk(CallsOutside, at, "The flow %s calls %s.", flow, words(facts.Hosts))
	}
	if facts.AnyHost {
		j.risk(CallsOutside, at, "The flow %s calls an address that is known only when it runs.", flow)
	}
	if len(facts.Secrets) > 0 && (facts.AnyHost || len(facts.Hosts) > 0) {
		j.risk(CallsOutside, at, "The flow %s uses the secret %s.", flow, words(facts.Secrets))
	}
	if len(facts.Deletes) > 0 {
		j.risk(DeletesRecords, at, "The flow %s deletes records of %s.", flow, j.items(metadata.TypeObject, facts.Deletes))
	}
	j.mails(at, plan, "")
	for _, id := range facts.Unfiltered {
		if node := plan.Node(id); node.Effect() == flowplan.DeletesRecords {
			j.risk(DeletesRecords, at, "The step %s of %s has no filter, so it deletes every record.", stepTerm(node), flow)
		} else {
			j.risk(DataConverted, at, "The step %s of %s has no filter, so it overwrites every record.", stepTerm(node), flow)
		}
	}
}

// calledFlows notes the risks of flows that the item starts.
func (j *judgement) calledFlows(at problem.Path, plans []*flowplan.Plan) {
	for _, plan := range plans {
		if plan.Def.RunsAsSystem() {
			j.risk(RunsAsSystem, at, "Starts the flow %s, which reads and writes past everyone's permissions.", j.flow(plan.Def.Name))
		}
		j.effects(at, plan)
	}
}

// starters notes a risk for each system flow that calls this flow, and for each action through which agents can start
// it. Indirect calls count.
func (j *judgement) starters() {
	flows, actions := startersOf(j.next, j.key.Name)
	for _, caller := range flows[1:] {
		if caller.Def.RunsAsSystem() {
			j.risk(RunsAsSystem, "", "The flow %s calls it, and acts on its results as the system.", j.flow(caller.Def.Name))
		}
	}
	for _, action := range actions {
		if name := named(action.Name, action.Label); action.AI.Exposed {
			j.risk(ExposedToAI, "", "Agents can start it through the action %s.", name)
			j.risk(AccessWidened, "", "What agents can do through %s changes.", name)
		}
	}
}

// borrowedRights notes the objects in which the flows read, change or delete records other than the triggering one.
// They do so with the rights of whoever starts them, who may be an admin and unaware of it. Creating a record does not
// count, because it reveals and destroys nothing.
func (j *judgement) borrowedRights(plans []*flowplan.Plan) {
	objects := map[string][]string{}
	for _, plan := range plans {
		for node := range plan.Nodes() {
			object, where := node.Selects()
			if verb := selectionVerbs[node.Effect()]; verb != "" && !plan.Def.RunsAsSystem() && (object != plan.Trigger.Object || !where.NamesOneRecord()) {
				objects[verb] = append(objects[verb], object)
			}
		}
	}
	for _, verb := range []string{"read", "change", "delete"} {
		if names := objects[verb]; len(names) > 0 {
			slices.Sort(names)
			j.risk(RunsAsUser, "", "It can %s records of %s with the rights of whoever starts it, also an admin's.", verb, j.items(metadata.TypeObject, slices.Compact(names)))
		}
	}
}

// selectionVerbs says what a node does to the records that it selects.
var selectionVerbs = map[flowplan.Effect]string{flowplan.ReadsRecords: "read", flowplan.UpdatesRecords: "change", flowplan.DeletesRecords: "delete"}

func judgeFlowTest(j *judgement, before, after *metadata.FlowTest) {
	switch {
	case before == nil:
	case after == nil:
		j.risk(TestChanged, "", "The flow %s loses this test.", j.flow(before.Flow))
	default:
		j.risk(TestChanged, "", "A test of %s changes, so its passing may no longer prove what it did.", j.flow(before.Flow))
	}
}
