package risk

import (
	"reflect"

	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// judgeAction judges a change to an action.
func judgeAction(d *findings, v versions[metadata.Action]) {
	if v.After != nil {
		d.action("", v.Before, v.After, v.Live, v.Next)
	}
}

// behaviour is an action without what only changes its looks.
func behaviour(a metadata.Action) metadata.Action {
	a.Label, a.Description, a.ConfirmText, a.SuccessMessage, a.ErrorMessage = "", "", "", "", ""
	a.Display = metadata.Display{}
	return a
}

// action notes the risks of an action that is new (before is nil) or may have changed.
func (d *findings) action(at problem.Path, before, after *metadata.Action, live, next *catalog.Catalog) {
	old, name := orZero(before), word(after.Name)
	if reflect.DeepEqual(behaviour(*old), behaviour(*after)) {
		return
	}
	switch after.Kind() {
	case metadata.ActionFlow:
		flows := reachedFrom(next, after.Target)
		d.calledFlows(at, flows, next)
		d.guardedFields(at, plansOf(next, flows), []string{after.ObjectName}, live)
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
