package plain

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// outline says what the member at a place is or does. For a removed member, it says what that did.
func (p place) outline(gone bool) string {
	member, c := p.things[0], p.fields.Catalog
	v := member.value
	switch member.noun {
	case "rule":
		return p.rule(gone)
	case "step":
		if plan := c.Flow(p.key.Name); plan != nil && plan.Node(member.name) != nil && plan.Node(member.name).Type == v.Get("type").Str {
			return when(gone, ", which was to ") + when(!gone, ": ") + plan.Node(member.name).Describe(Vocabulary(c, plan))
		}
	case "connection":
		if condition := source(v.Get("condition")); condition != "" {
			return ", taken if " + p.record.Condition(condition)
		}
		return when(v.Get("isDefault").Bool(), ", taken otherwise") + when(v.Get("type").Str == "fault", ", taken on failure")
	case "grant on":
		var verbs []string
		for _, key := range slices.Sorted(maps.Keys(grants)) {
			if v.Get(key).Bool() {
				verbs = append(verbs, grants[key])
			}
		}
		return when(verbs != nil, ", to "+series(verbs, "and")+" "+p.granted())
	}
	if !v.IsObject() {
		return ""
	}
	var traits []string
	if kind := v.Get("type").Str; kind != "" {
		traits = append(traits, settingName([]string{strings.ReplaceAll(kind, "_", " ")}))
	}
	if target := v.Get("reference").Str; target != "" {
		traits = append(traits, "to "+Item(c, metadata.TypeObject, target))
	}
	for _, key := range []string{"required", "readable", "editable"} {
		if setting := v.Get(key); setting.Type == gjson.True || setting.Type == gjson.False && key != "required" {
			traits = append(traits, when(!setting.Bool(), "not ")+key)
		}
	}
	return when(traits != nil, " ("+strings.Join(traits, ", ")+")")
}

// rule says what a validation refuses.
func (p place) rule(gone bool) string {
	v := p.things[0].value
	verbs := [2]string{"refuses", "refused"}
	if severity := v.Get("severity").Str; severity == "warning" || severity == "info" {
		verbs = [2]string{"warns of", "warned of"}
	}
	if v.Get("active").Type == gjson.False {
		return ", which " + when(gone, "was") + when(!gone, "is") + " switched off"
	}
	events := v.Get("events").Array()
	return ", which " + when(!gone, verbs[0]) + when(gone, verbs[1]) + " " + when(len(events) == 1 && events[0].Str == "insert", "creating ") +
		when(len(events) == 1 && events[0].Str == "update", "changing ") + One(p.fields.Catalog, p.fields.Object) + " if " +
		p.fields.Fails(v.Get("type").Str, source(v.Get("condition")), source(v.Get("when")), v.Get("field").Str) + ", saying " + quote(v.Get("message").Str)
}

// Fails says when a validation of a type fails, given its condition, its when and its field.
func (s Subject) Fails(ruleType, condition, chosenBy, field string) string {
	switch ruleType {
	case "conditional":
		return "it breaks an inner rule, chosen by whether " + s.Condition(chosenBy)
	case "state_machine":
		return s.Field(field) + " takes a step that is not listed"
	case "format", "json_schema":
		return s.Field(field) + " has the wrong form"
	}
	return s.Condition(condition)
}
