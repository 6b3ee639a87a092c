package metadata

import (
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// The types of validation rule.
const (
	RuleScript       = "script"
	RuleCrossField   = "cross_field"
	RuleStateMachine = "state_machine"
	RuleFormat       = "format"
	RuleJSONSchema   = "json_schema"
	RuleConditional  = "conditional"
)

// Validation is a rule that a written record must pass.
type Validation struct {
	Type        string       `json:"type" jsonschema:"required,enum=script,enum=cross_field,enum=state_machine,enum=format,enum=json_schema,enum=conditional"`
	Name        string       `json:"name" jsonschema:"required"`
	Message     string       `json:"message" jsonschema:"required"`
	Label       Label        `json:"label,omitzero"`
	Description Label        `json:"description,omitzero"`
	Active      DefaultTrue  `json:"active,omitzero"`
	Events      []WriteEvent `json:"events,omitzero" jsonschema_description:"Omitted means both."`
	Priority    *int         `json:"priority,omitzero" jsonschema_description:"Low runs first. 100 if omitted."`
	Severity    string       `json:"severity,omitzero" jsonschema:"enum=error,enum=warning,enum=info" jsonschema_description:"Only error, the default, refuses the write."`
	Tags        []string     `json:"tags,omitzero"`

	Condition     Expression          `json:"condition,omitzero" jsonschema_description:"script, cross_field: CEL over record and previous that is TRUE when the record is BAD."`
	Fields        []string            `json:"fields,omitzero" jsonschema_description:"cross_field: the fields involved. The first is blamed."`
	Field         string              `json:"field,omitzero" jsonschema_description:"state_machine, format, json_schema."`
	Transitions   shape.Map[[]string] `json:"transitions,omitzero" jsonschema_description:"state_machine: each state to those that may follow. [] is final, and a state with no entry may move anywhere."`
	InitialStates []string            `json:"initialStates,omitzero"`
	Regex         string              `json:"regex,omitzero" jsonschema_description:"format: in RE2 syntax."`
	Format        string              `json:"format,omitzero" jsonschema:"enum=email,enum=url,enum=phone,enum=json"`
	Schema        shape.Object        `json:"schema,omitzero"`
	When          Expression          `json:"when,omitzero" jsonschema_description:"conditional: CEL that chooses between then and otherwise."`
	Then          *Validation         `json:"then,omitzero"`
	Otherwise     *Validation         `json:"otherwise,omitzero"`
}

// WriteEvent is Insert or Update.
type WriteEvent string

// The writes that a validation can apply to.
const (
	Insert WriteEvent = "insert"
	Update WriteEvent = "update"
)

// JSONSchema implements jsonschema's custom schema hook.
func (WriteEvent) JSONSchema() *jsonschema.Schema { return oneOfWords(string(Insert), string(Update)) }

// JSONSchemaExtend implements jsonschema's extension hook.
func (Validation) JSONSchemaExtend(s *jsonschema.Schema) {
	for written, meant := range map[string]string{"expression": "condition", "formula": "condition", "errorMessage": "message"} {
		shape.Synonym(s, written, meant)
	}
}

// AppliesTo reports whether the rule is active for a kind of write.
func (v *Validation) AppliesTo(event WriteEvent) bool {
	return v.Active.On() && (v.Events == nil || slices.Contains(v.Events, event))
}

// Refuses reports whether breaking the rule refuses the write.
func (v *Validation) Refuses() bool { return v.Severity == "" || v.Severity == "error" }
