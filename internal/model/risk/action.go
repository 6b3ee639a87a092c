package risk

import (
	"reflect"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func judgeAction(j *judgement, before, after *metadata.Action) {
	if after != nil {
		j.action("", orZero(before), after)
		j.ownOutlets()
	}
}

// behaviour returns the action without the settings that affect only how it looks.
func behaviour(a metadata.Action) metadata.Action {
	a.Label, a.Description, a.ConfirmText, a.SuccessMessage, a.ErrorMessage = "", "", "", "", ""
	a.Display = metadata.Display{}
	return a
}

// action notes the risks of a new or changed action. The risks of what it reads are left to ownOutlets.
func (j *judgement) action(at problem.Path, before, after *metadata.Action) {
	if reflect.DeepEqual(behaviour(*before), behaviour(*after)) {
		return
	}
	name := named(after.Name, after.Label)
	switch after.Kind() {
	case metadata.ActionFlow:
		var run reach
		run.addCall(j.next, after.Target, after.ObjectName)
		j.calledFlows(at, run.plans)
	case metadata.ActionURL:
		j.link(at, after.Target)
	}
	if after.AI.Exposed {
		j.risk(ExposedToAI, at.Key("ai"), "Agents %s can run %s, with no review.", problem.Term{Agent: "with the scope actions:execute", Person: "that may run actions"}, name)
		if before.AI.Exposed {
			j.risk(AccessWidened, at.Key("ai"), "What agents can do through %s changes.", name)
		} else {
			j.risk(AccessWidened, at.Key("ai"), "Agents gain the action %s.", name)
		}
		if !before.AI.Exposed || before.AI.Description != after.AI.Description || !reflect.DeepEqual(before.AI.ParamHints, after.AI.ParamHints) {
			j.risk(AgentInstruction, at.Key("ai"), "Agents are told about %s: %s.", name, quote(after.AI.Description))
		}
	}
	j.droppedCapabilities(at, problem.Termf("Running %s", name), before.RequiredPermissions, after.RequiredPermissions)
	if loosened(before.Visible.Expression, after.Visible.Expression) || loosened(before.Disabled.Expression, after.Disabled.Expression) {
		j.risk(AccessWidened, at, "The condition under which %s may run is removed or changed.", name)
	}
}

// droppedCapabilities notes a risk if something no longer requires a capability that it required before.
func (j *judgement) droppedCapabilities(at problem.Path, what problem.Term, before, after []string) {
	if dropped := missing(before, after); len(dropped) > 0 {
		j.risk(AccessWidened, at.Key("requiredPermissions"), "%s no longer needs the capability %s.", what, j.items(metadata.TypeCapability, dropped))
	}
}
