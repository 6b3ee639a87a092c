package compile

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// skillCheck checks a skill.
type skillCheck struct{ *Context }

// Skill checks a skill.
func Skill(ctx *Context, skill *metadata.Skill) {
	c := skillCheck{ctx}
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
		c.triggerCondition(problem.Path("triggerConditions").Index(i).Key("value"), condition)
	}
}

// triggerCondition checks the value at a path of one of a skill's conditions.
func (c skillCheck) triggerCondition(at problem.Path, condition metadata.TriggerCondition) {
	namesObjects := condition.Field == "objectName" && condition.Operator != "contains"
	switch v := literal(condition.Value); {
	case condition.Operator == "in" || condition.Operator == "not_in":
		values, isList := v.([]any)
		if !isList {
			c.Missingf(at, "the operator %s needs an array; put the value in brackets", condition.Operator)
		}
		for i := 0; namesObjects && i < len(values); i++ {
			c.NeedObject(at.Index(i), value.Text(values[i]))
		}
	case namesObjects && v != nil && condition.Operator != "":
		c.NeedObject(at, value.Text(v))
	}
}

func (c skillCheck) tool(at problem.Path, entry string) {
	if slices.ContainsFunc(metadata.BuiltinTools, func(tool string) bool { return metadata.MatchesTool(entry, tool) }) {
		return
	}
	if name, isAction := strings.CutPrefix(entry, metadata.ActionToolPrefix); isAction {
		if strings.HasSuffix(name, "*") { // a pattern may match actions that are drafted later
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
