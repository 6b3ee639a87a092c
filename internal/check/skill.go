package check

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// Skill checks a skill.
func Skill(c *Context, skill *metadata.Skill) {
	if c.tooMany("tools", len(skill.Tools)) {
		return
	}
	for i, entry := range skill.Tools {
		c.tool(problem.Path("tools").Index(i), entry)
	}
	for i, name := range skill.Permissions {
		if !slices.Contains(metadata.ScopeNames, name) && !metadata.IsBuiltinCapability(name) && !c.Exists(metadata.TypeCapability, name) && !c.Exists(metadata.TypePermission, name) {
			c.unknown(problem.Path("permissions").Index(i), "scope, capability or permission set", name,
				concat(slices.Values(metadata.ScopeNames), c.capabilityNames(), c.Names(metadata.TypePermission)))
		}
	}
	for i, object := range skill.Knowledge.Indexes {
		c.NeedObject(problem.Path("knowledge.indexes").Index(i), object)
	}
	for i, condition := range skill.TriggerConditions {
		_, isList := literal(condition.Value).([]any)
		if needsList := condition.Operator == "in" || condition.Operator == "not_in"; needsList && !isList {
			c.Missingf(problem.Path("triggerConditions").Index(i).Key("value"), "the operator %s needs an array; put the value in brackets", condition.Operator)
		}
	}
}

func (c *Context) tool(at problem.Path, entry string) {
	if slices.ContainsFunc(metadata.BuiltinTools, func(tool string) bool { return metadata.MatchesTool(entry, tool) }) {
		return
	}
	if name, isAction := strings.CutPrefix(entry, metadata.ActionToolPrefix); isAction {
		if strings.HasSuffix(name, "*") { // it covers actions that are yet to come, too
			return
		}
		action, exists := c.anyAction(name)
		if action != nil && !action.AI.Exposed && !c.isPartial(action) {
			c.Errorf(at, "the action %s is not exposed to agents; set its ai.exposed and ai.description", name)
		}
		if exists {
			return
		}
	}
	actionTools := func(yield func(string) bool) {
		for name := range c.actionNames() {
			if !yield(metadata.ActionToolPrefix + name) {
				return
			}
		}
	}
	c.unknown(at, "tool", entry, concat(slices.Values(metadata.BuiltinTools), actionTools))
}
