package metadata

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// Skill is instructions and a set of tools for an agent.
type Skill struct {
	Item
	Label             Label              `json:"label" jsonschema:"required"`
	Instructions      string             `json:"instructions,omitzero" jsonschema_description:"Prompt text, also served as an MCP prompt."`
	Tools             []string           `json:"tools" jsonschema:"required" jsonschema_description:"Tool names. A trailing * is a wildcard, and an exposed action is action_<name>."`
	Surface           string             `json:"surface,omitzero" jsonschema:"enum=ask,enum=build,enum=both" jsonschema_description:"The agent that gets it. ask if omitted."`
	TriggerConditions []TriggerCondition `json:"triggerConditions,omitzero"`
	TriggerPhrases    []string           `json:"triggerPhrases,omitzero"`
	Permissions       []string           `json:"permissions,omitzero" jsonschema_description:"Scopes, capabilities or permission sets that a caller needs."`
	Knowledge         Knowledge          `json:"knowledge,omitzero"`
	Active            DefaultTrue        `json:"active,omitzero"`
	Display
}

// Knowledge is what a skill or an agent looks things up in.
type Knowledge struct {
	Indexes []string `json:"indexes,omitzero" jsonschema_description:"The objects whose records search_knowledge searches."`
	Topics  []string `json:"topics,omitzero"`
	Sources []string `json:"sources,omitzero"`
}

// MatchesTool reports whether an entry of a skill's tools covers the tool of a name.
func MatchesTool(entry, tool string) bool {
	if prefix, wildcard := strings.CutSuffix(entry, "*"); wildcard {
		return strings.HasPrefix(tool, prefix)
	}
	return entry == tool || entry == "aggregate_data" && tool == "aggregate_records" // ObjectStack's older name
}

// TriggerCondition says in which context a skill applies.
type TriggerCondition struct {
	Field    string         `json:"field" jsonschema:"required"`
	Operator string         `json:"operator" jsonschema:"required,enum=eq,enum=neq,enum=in,enum=not_in,enum=contains"`
	Value    jsontext.Value `json:"value" jsonschema:"required"`
}

// Agent is one of the platform's agents. It can be read, not authored.
type Agent struct {
	Item
	Label        Label        `json:"label" jsonschema:"required"`
	Role         string       `json:"role" jsonschema:"required"`
	Instructions string       `json:"instructions" jsonschema:"required"`
	Skills       []string     `json:"skills,omitzero"`
	Surface      string       `json:"surface,omitzero" jsonschema:"enum=ask,enum=build"`
	Avatar       string       `json:"avatar,omitzero"`
	Active       DefaultTrue  `json:"active,omitzero"`
	Access       []string     `json:"access,omitzero"`
	Permissions  []string     `json:"permissions,omitzero"`
	Tools        []AgentTool  `json:"tools,omitzero"`
	Knowledge    Knowledge    `json:"knowledge,omitzero"`
	Model        shape.Object `json:"model,omitzero"`
	Planning     shape.Object `json:"planning,omitzero"`

	Lifecycle        shape.Object `json:"lifecycle,omitzero"`
	Memory           shape.Object `json:"memory,omitzero"`
	Guardrails       shape.Object `json:"guardrails,omitzero"`
	StructuredOutput shape.Object `json:"structuredOutput,omitzero"`
}

// AgentTool is a tool that an agent names directly.
type AgentTool struct {
	Type        string `json:"type" jsonschema:"required,enum=action,enum=flow,enum=query,enum=vector_search"`
	Name        string `json:"name" jsonschema:"required"`
	Description string `json:"description,omitzero"`
}

// Tool declares a tool. It can be read, not authored.
type Tool struct {
	Item
	Label        Label        `json:"label" jsonschema:"required"`
	Parameters   shape.Object `json:"parameters" jsonschema:"required" jsonschema_description:"A JSON Schema."`
	OutputSchema shape.Object `json:"outputSchema,omitzero"`
	ObjectName   string       `json:"objectName,omitzero"`
}
