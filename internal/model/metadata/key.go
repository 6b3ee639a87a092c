// Package metadata defines the types of item that make up an application. The
// structs are the format: JSON Schemas are generated from them. They are only
// ever decoded, since a definition is stored and returned as it was written.
package metadata

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// Type is a kind of metadata item.
type Type string

// The types that Draftgate knows. Agents and tools can be read, not authored.
const (
	TypeObject        Type = "object"
	TypeView          Type = "view"
	TypeDataset       Type = "dataset"
	TypeDashboard     Type = "dashboard"
	TypeReport        Type = "report"
	TypeApp           Type = "app"
	TypeFlow          Type = "flow"
	TypeFlowTest      Type = "flow_test"
	TypeEmailTemplate Type = "email_template"
	TypeAction        Type = "action"
	TypePermission    Type = "permission"
	TypePosition      Type = "position"
	TypeCapability    Type = "capability"
	TypeSharingRule   Type = "sharing_rule"
	TypeSeed          Type = "seed"
	TypeSkill         Type = "skill"
	TypeManifest      Type = "manifest"
	TypeAgent         Type = "agent"
	TypeTool          Type = "tool"
)

// Types lists the types that can be authored, in the order in which an
// application is usually built.
var Types = []Type{
	TypeManifest, TypeObject, TypeView, TypeDataset, TypeDashboard, TypeReport, TypeEmailTemplate, TypeFlow, TypeFlowTest, TypeAction,
	TypeApp, TypeCapability, TypePermission, TypePosition, TypeSharingRule, TypeSeed, TypeSkill,
}

// unsupportedTypes says what to use in place of ObjectStack's other types.
var unsupportedTypes = map[Type]string{
	TypeAgent:          "write a skill, which adds instructions and tools to the built-in ask and build agents",
	TypeTool:           "write an action with ai.exposed, and name it in a skill as the tool action_<name>",
	"page":             "use a view for records or a dashboard for figures",
	"job":              "use a flow whose start node has a schedule",
	"webhook":          "use a record-triggered flow with an http node",
	"mapping":          "convert the rows first and POST them as an array to /api/v1/data/{object}",
	"object_extension": "add the fields to the object itself",
	"hook":             "use a record-triggered flow",
	"function":         "use a flow with assignment nodes, or a formula field",
	"connector":        "use a flow with an http node",
	"datasource":       "keep the records in Draftgate, loading them through /api/v1/data/{object}",
	"api":              "use a flow whose start node has triggerType api",
	"analytics_cube":   "use a dataset",
	"translation":      "write each label in the language of its readers",
	"theme":            "set branding on the app",
	"doc":              "use the items' descriptions, or a skill",
	"book":             "use the items' descriptions, or a skill",
}

// Check returns a problem if items of the type cannot be authored.
func (t Type) Check(at problem.Path) problem.List {
	if slices.Contains(Types, t) {
		return nil
	}
	if advice, ok := unsupportedTypes[t]; ok {
		return problem.List{problem.New(problem.Unsupported, at, "items of type %q are not supported; %s", t, advice)}
	}
	return problem.List{problem.New(problem.Invalid, at, "unknown type %s; %s", problem.Quote(string(t)), problem.Suggest(string(t), typeNames))}
}

// Nearest returns the type that t most likely misspells, or "".
func (t Type) Nearest() Type { return Type(problem.Nearest(string(t), typeNames)) }

func typeNames(yield func(string) bool) {
	for _, t := range Types {
		if !yield(string(t)) {
			return
		}
	}
}

// Key identifies an item.
type Key struct {
	Type Type   `json:"type"`
	Name string `json:"name"`
}

// String reads "type/name".
func (k Key) String() string { return string(k.Type) + "/" + k.Name }

// Compare orders keys by type, then name.
func (k Key) Compare(other Key) int {
	return cmp.Or(cmp.Compare(k.Type, other.Type), cmp.Compare(k.Name, other.Name))
}

// Limits on one item.
const (
	MaxItemBytes = 1 << 20
	MaxFields    = 1000
	MaxNameBytes = 128
)

// Check reports a key whose type cannot be authored or whose name breaks the
// type's rule, at the paths "type" and "name".
func (k Key) Check() problem.List {
	if problems := k.Type.Check("type"); problems != nil {
		return problems
	}
	switch k.Type {
	case TypeObject, TypeView, TypeSeed, TypeFlow, TypeFlowTest, TypeSkill, TypeSharingRule:
		return MachineName.Check("name", k.Name)
	case TypeCapability, TypeManifest, TypeEmailTemplate:
		return DottedName.Check("name", k.Name)
	}
	return Identifier.Check("name", k.Name)
}
