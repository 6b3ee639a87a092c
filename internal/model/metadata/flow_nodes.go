package metadata

import (
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

// A FlowValue is JSON in which strings are {token} templates and an envelope
// {"dialect": "cel", "source": "…"} is an expression, at any depth.
type FlowValue = jsontext.Value

// EndConfig is the config of an end node.
type EndConfig struct {
	Outcome string    `json:"outcome,omitzero" jsonschema:"enum=completed,enum=refused" jsonschema_description:"refused stops the run; in a before-trigger it refuses the write."`
	Message FlowValue `json:"message,omitzero"`
}

// DecisionConfig is the config of a decision node. Without conditions its edges decide.
type DecisionConfig struct {
	Conditions []DecisionCondition `json:"conditions,omitzero" jsonschema_description:"The first that holds picks the edge with the same label."`
	Condition  *Expression         `json:"condition,omitzero" jsonschema_description:"Has no effect: put a lone condition on the edge that it guards."`
}

// JSONSchemaExtend explains where a lone condition goes.
func (DecisionConfig) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Refuse(s, "expression", problem.Invalid, LoneConditionAdvice)
}

// LoneConditionAdvice is the message for a decision whose one condition is in its config.
const LoneConditionAdvice = `a decision has no single condition; put it on the edge that it guards, and mark the other edge "isDefault": true`

// DecisionCondition is one labelled branch of a decision.
type DecisionCondition struct {
	Label      string      `json:"label" jsonschema:"required,minLength=1"`
	Expression *Expression `json:"expression" jsonschema:"required"`
}

// AssignmentConfig is the config of an assignment node. The pairs may also stand
// directly in the config.
type AssignmentConfig struct {
	Assignments jsontext.Value `json:"assignments" jsonschema:"required" jsonschema_description:"{variable: value}, or [{variable, value}]; set in order."`
}

// AssignmentPair is an element of the list form of assignments.
type AssignmentPair struct {
	Variable string    `json:"variable" jsonschema:"required,minLength=1"`
	Value    FlowValue `json:"value"`
}

// JSONSchemaExtend explains what other tools call the variable.
func (AssignmentPair) JSONSchemaExtend(s *jsonschema.Schema) { shape.Synonym(s, "name", "variable") }

// GetRecordConfig is the config of a get_record node.
type GetRecordConfig struct {
	ObjectName     string       `json:"objectName" jsonschema:"required,minLength=1"`
	Filter         shape.Object `json:"filter,omitzero" jsonschema_description:"A where filter, whose values may be {tokens}."`
	Fields         []string     `json:"fields,omitzero" jsonschema_description:"The fields to read; all by default."`
	Limit          int          `json:"limit,omitzero" jsonschema:"minimum=1,maximum=100000" jsonschema_description:"Above 1 the result is a list; otherwise one record or null."`
	OutputVariable string       `json:"outputVariable,omitzero"`
}

// JSONSchemaExtend explains the keys that authors expect and that do not exist.
func (GetRecordConfig) JSONSchemaExtend(s *jsonschema.Schema) {
	refuseSelectors(s)
	for _, key := range []string{"orderBy", "sort"} {
		shape.Refuse(s, key, problem.Invalid, "get_record does not sort; remove this key, and narrow the filter instead")
	}
}

func refuseSelectors(s *jsonschema.Schema) {
	for _, key := range []string{"recordId", "id"} {
		shape.Refuse(s, key, problem.Invalid, `a record is selected by a filter; write "filter": {"id": "{record.id}"}`)
	}
	shape.Synonym(s, "where", "filter")
}

// CreateRecordConfig is the config of a create_record node.
type CreateRecordConfig struct {
	ObjectName     string               `json:"objectName" jsonschema:"required,minLength=1"`
	Fields         shape.Map[FlowValue] `json:"fields,omitzero"`
	OutputVariable string               `json:"outputVariable,omitzero" jsonschema_description:"Gets the whole record, not its id."`
}

// JSONSchemaExtend explains what other tools call the fields.
func (CreateRecordConfig) JSONSchemaExtend(s *jsonschema.Schema) { fieldSynonyms(s) }

func fieldSynonyms(s *jsonschema.Schema) {
	shape.Synonym(s, "values", "fields")
	shape.Synonym(s, "data", "fields")
}

// DeleteRecordConfig is the config of a delete_record node.
type DeleteRecordConfig struct {
	ObjectName string       `json:"objectName" jsonschema:"required,minLength=1"`
	Filter     shape.Object `json:"filter,omitzero" jsonschema_description:"A where filter that names one id, unless multi is true."`
	Multi      bool         `json:"multi,omitzero" jsonschema_description:"Affect every record that matches."`
}

// JSONSchemaExtend explains the keys that authors expect and that do not exist.
func (DeleteRecordConfig) JSONSchemaExtend(s *jsonschema.Schema) { refuseSelectors(s) }

// UpdateRecordConfig is the config of an update_record node.
type UpdateRecordConfig struct {
	DeleteRecordConfig
	Fields shape.Map[FlowValue] `json:"fields" jsonschema:"required"`
}

// JSONSchemaExtend explains the keys that authors expect and that do not exist.
func (UpdateRecordConfig) JSONSchemaExtend(s *jsonschema.Schema) {
	refuseSelectors(s)
	fieldSynonyms(s)
}

// Iteration is what loop and map nodes have in common.
type Iteration struct {
	Collection       FlowValue `json:"collection" jsonschema:"required" jsonschema_description:"A list: {variable}, or an array."`
	IteratorVariable string    `json:"iteratorVariable,omitzero" jsonschema_description:"item by default."`
	IndexVariable    string    `json:"indexVariable,omitzero"`
}

// JSONSchemaExtend explains what other tools call these keys.
func (Iteration) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Synonym(s, "items", "collection")
	shape.Synonym(s, "itemVariable", "iteratorVariable")
}

// LoopConfig is the config of a loop node.
type LoopConfig struct {
	Iteration
	MaxIterations int     `json:"maxIterations,omitzero" jsonschema:"minimum=1,maximum=100000"`
	Body          *Region `json:"body,omitzero" jsonschema_description:"Required: the nodes to run for each item."`
}

// SubflowConfig is the config of a subflow node.
type SubflowConfig struct {
	FlowName       string               `json:"flowName" jsonschema:"required,minLength=1"`
	Input          shape.Map[FlowValue] `json:"input,omitzero" jsonschema_description:"Values for the called flow's isInput variables."`
	OutputVariable string               `json:"outputVariable,omitzero"`
}

// MapConfig is the config of a map node.
type MapConfig struct {
	Iteration
	SubflowConfig
	ItemObject string `json:"itemObject,omitzero" jsonschema_description:"The object of which the items are records."`
}

// ParallelConfig is the config of a parallel node.
type ParallelConfig struct {
	Branches []ParallelBranch `json:"branches" jsonschema:"required" jsonschema_description:"Two or more."`
}

// ParallelBranch is one branch of a parallel node.
type ParallelBranch struct {
	Name string `json:"name,omitzero"`
	Region
}

// TryCatchConfig is the config of a try_catch node.
type TryCatchConfig struct {
	Try           *Region      `json:"try" jsonschema:"required"`
	Catch         *Region      `json:"catch,omitzero"`
	ErrorVariable string       `json:"errorVariable,omitzero" jsonschema_description:"Holds {nodeId, message} in catch; $error by default."`
	Retry         *RetryPolicy `json:"retry,omitzero"`
}

// WaitConfig is the waitEventConfig of a wait node.
type WaitConfig struct {
	EventType     string `json:"eventType,omitzero" jsonschema:"enum=timer,enum=signal,enum=webhook,enum=manual,enum=condition" jsonschema_description:"timer by default. The others wait until a person, or a signed request, resumes the run."`
	TimerDuration string `json:"timerDuration,omitzero" jsonschema_description:"ISO 8601 with weeks, days, hours, minutes and seconds, such as P2DT6H; or milliseconds as digits."`
	SignalName    string `json:"signalName,omitzero"`
	Secret        string `json:"secret,omitzero" jsonschema_description:"{$secret.name}, with which a request that resumes the run is signed."`
}

// ScreenConfig is the config of a screen node: questions, or with objectName a record's form.
type ScreenConfig struct {
	Title        FlowValue            `json:"title,omitzero"`
	Description  FlowValue            `json:"description,omitzero"`
	Fields       []ScreenField        `json:"fields,omitzero" jsonschema_description:"Each answer becomes a variable of the field's name."`
	WaitForInput *bool                `json:"waitForInput,omitzero" jsonschema_description:"true pauses even without fields; false skips the screen."`
	ObjectName   string               `json:"objectName,omitzero"`
	Mode         string               `json:"mode,omitzero" jsonschema:"enum=create,enum=edit"`
	RecordID     FlowValue            `json:"recordId,omitzero" jsonschema_description:"The record to edit."`
	Defaults     shape.Map[FlowValue] `json:"defaults,omitzero"`
	IDVariable   string               `json:"idVariable,omitzero" jsonschema_description:"Gets the id of the saved record."`
}

// ScreenField is one question on a screen.
type ScreenField struct {
	Name         string         `json:"name" jsonschema:"required,minLength=1"`
	Label        string         `json:"label,omitzero"`
	Type         string         `json:"type,omitzero" jsonschema_description:"A field type; text by default."`
	Required     bool           `json:"required,omitzero"`
	Options      []ScreenOption `json:"options,omitzero"`
	DefaultValue FlowValue      `json:"defaultValue,omitzero"`
	Placeholder  string         `json:"placeholder,omitzero"`
	Description  string         `json:"description,omitzero"`
	VisibleWhen  *Expression    `json:"visibleWhen,omitzero"`
}

// ScreenOption is one choice of a ScreenField.
type ScreenOption struct {
	Value string `json:"value" jsonschema:"required"`
	Label string `json:"label,omitzero"`
}

// NotifyConfig is the config of a notify node.
type NotifyConfig struct {
	Recipients   FlowValue               `json:"recipients" jsonschema:"required" jsonschema_description:"One or a list of: a user id, an e-mail address, user:<id>, role:<role or position>, owner_of:<object>:<id>."`
	Title        FlowValue               `json:"title,omitzero" jsonschema_description:"Required."`
	Message      FlowValue               `json:"message,omitzero"`
	Channels     shape.OneOrMany[string] `json:"channels,omitzero" jsonschema_description:"inbox, email, or by default both. Mail needs SMTP on the server."`
	Topic        FlowValue               `json:"topic,omitzero"`
	Severity     string                  `json:"severity,omitzero" jsonschema:"enum=info,enum=warning,enum=critical"`
	SourceObject string                  `json:"sourceObject,omitzero"`
	SourceID     FlowValue               `json:"sourceId,omitzero"`
	ActionURL    FlowValue               `json:"actionUrl,omitzero"`
	ActorID      FlowValue               `json:"actorId,omitzero"`
	Payload      FlowValue               `json:"payload,omitzero"`
	Template     string                  `json:"template,omitzero" jsonschema_description:"Not supported."`
	TemplateData shape.Object            `json:"templateData,omitzero" jsonschema_description:"Not supported."`
}

// HTTPConfig is the config of an http node.
type HTTPConfig struct {
	URL           string               `json:"url" jsonschema:"required,minLength=1"`
	Method        string               `json:"method,omitzero" jsonschema_description:"GET (the default; POST if durable), POST, PUT, PATCH, DELETE or HEAD."`
	Headers       shape.Map[FlowValue] `json:"headers,omitzero"`
	Body          FlowValue            `json:"body,omitzero" jsonschema_description:"Sent as JSON, or as the Content-Type header says."`
	TimeoutMs     int64                `json:"timeoutMs,omitzero" jsonschema:"minimum=1,maximum=300000"`
	Durable       bool                 `json:"durable,omitzero" jsonschema_description:"Queue the call with retries and go on without its answer."`
	SigningSecret string               `json:"signingSecret,omitzero" jsonschema_description:"{$secret.name}, with which the body is signed."`
}

// JSONSchemaExtend explains where the response goes.
func (HTTPConfig) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Refuse(s, "outputVariable", problem.Invalid, "an http node sets no variable; remove this key, and read the answer as {<node id>.response} and {<node id>.status}")
}
