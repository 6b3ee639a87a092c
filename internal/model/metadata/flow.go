package metadata

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

// Flow is an automation: a graph of nodes that a trigger, an action or another flow starts.
type Flow struct {
	Item
	Label               string         `json:"label" jsonschema:"required"`
	Type                string         `json:"type" jsonschema:"required,enum=autolaunched,enum=record_change,enum=schedule,enum=screen,enum=api" jsonschema_description:"The kind of flow. The start node's config decides when it runs."`
	Status              string         `json:"status,omitzero" jsonschema:"enum=draft,enum=active,enum=obsolete,enum=invalid" jsonschema_description:"A published flow runs unless it is obsolete or invalid."`
	Version             int            `json:"version,omitzero"`
	RunAs               string         `json:"runAs,omitzero" jsonschema:"enum=user,enum=system" jsonschema_description:"Whose rights the data nodes have: the triggering user's (the default), or the system's, which bypass permissions."`
	RequiredPermissions []string       `json:"requiredPermissions,omitzero" jsonschema_description:"Capabilities, all needed to start it from an action or another flow."`
	SuccessMessage      string         `json:"successMessage,omitzero"`
	ErrorMessage        string         `json:"errorMessage,omitzero"`
	Variables           []FlowVariable `json:"variables,omitzero"`
	ErrorHandling       *ErrorHandling `json:"errorHandling,omitzero"`
	Nodes               []FlowNode     `json:"nodes" jsonschema:"required"`
	Edges               []FlowEdge     `json:"edges" jsonschema:"required"`
	Display
}

// JSONSchemaExtend explains the keys that older flows and other tools have.
func (Flow) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Synonym(s, "steps", "nodes")
	shape.Synonym(s, "connections", "edges")
	shape.Refuse(s, "active", problem.Invalid, `a published flow runs unless its status is "obsolete"; remove this key`)
	shape.Refuse(s, "template", problem.Invalid, "this key is retired; remove it")
	shape.Refuse(s, "trigger", problem.Invalid, `a flow has no such key; put the trigger in the config of the start node, as in {"objectName": "…", "triggerType": "record-after-update"}`)
}

// Enabled reports whether the flow runs once it is published.
func (f *Flow) Enabled() bool { return f.Status != "obsolete" && f.Status != "invalid" }

// RunsAsSystem reports whether the flow's data nodes bypass permissions.
func (f *Flow) RunsAsSystem() bool { return f.RunAs == "system" }

// StartConfig returns the config of the start node as it is written, or nil.
func (f *Flow) StartConfig() []byte {
	for i := range f.Nodes {
		if f.Nodes[i].Type == "start" {
			return f.Nodes[i].Config
		}
	}
	return nil
}

// TriggerObject names the object whose writes start the flow, or is empty.
func (f *Flow) TriggerObject() string {
	config := f.StartConfig()
	if !strings.HasPrefix(gjson.GetBytes(config, "triggerType").Str, "record-") {
		return ""
	}
	if name := gjson.GetBytes(config, "objectName"); name.Exists() {
		return name.Str
	}
	return gjson.GetBytes(config, "object").Str
}

var (
	recordToken     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{ *\$?record\.(\w+)`) })
	recordSelection = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|[^\w."'])record\.(\w+)`) })
)

// RecordFields returns the sorted names that the flow's tokens and edge conditions read as record.<name>.
// A flow with no trigger does not know its record's object, so the item that starts it checks these names.
func (f *Flow) RecordFields() []string {
	var fields []string
	find := func(pattern *regexp.Regexp, text string) {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			fields = append(fields, match[1])
		}
	}
	for i := range f.Nodes {
		config := string(f.Nodes[i].Config)
		if !strings.Contains(config, "record") {
			continue
		}
		for _, variable := range gjson.Get(config, "[@dig:iteratorVariable,@dig:outputVariable]|@flatten").Array() {
			if variable.Str == "record" { // the flow has a variable of that name
				return nil
			}
		}
		find(recordToken(), config)
	}
	for _, e := range f.Edges {
		if e.Condition != nil {
			find(recordSelection(), e.Condition.Source)
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// A FlowValue is JSON in which strings are {token} templates and an envelope
// {"dialect": "cel", "source": "…"} is an expression, at any depth.
type FlowValue = jsontext.Value

// FlowVariable declares a variable. Nodes may also create undeclared ones.
type FlowVariable struct {
	Name         string    `json:"name" jsonschema:"required,minLength=1"`
	Type         string    `json:"type" jsonschema:"required" jsonschema_description:"text, number, boolean, date, datetime, list or object."`
	IsInput      bool      `json:"isInput,omitzero" jsonschema_description:"A caller may pass it. Left out, it has its defaultValue, else null."`
	IsOutput     bool      `json:"isOutput,omitzero" jsonschema_description:"It is part of the run's result."`
	DefaultValue FlowValue `json:"defaultValue,omitzero"`
	Label        string    `json:"label,omitzero"`
	Description  string    `json:"description,omitzero"`
}

// ErrorHandling says what happens when a run fails.
type ErrorHandling struct {
	Strategy string `json:"strategy,omitzero" jsonschema:"enum=fail,enum=retry,enum=continue" jsonschema_description:"fail (the default), or retry, which runs the whole flow again and needs maxRetries."`
	RetryPolicy
}

// RetryPolicy spaces out further attempts.
type RetryPolicy struct {
	MaxRetries        int      `json:"maxRetries,omitzero" jsonschema:"minimum=0,maximum=100"`
	BackoffMs         *int64   `json:"backoffMs,omitzero" jsonschema:"minimum=0,maximum=2592000000" jsonschema_description:"The first delay; 1000 by default."`
	BackoffMultiplier *float64 `json:"backoffMultiplier,omitzero" jsonschema:"minimum=1"`
	MaxRetryDelayMs   *int64   `json:"maxRetryDelayMs,omitzero" jsonschema:"minimum=0,maximum=2592000000" jsonschema_description:"The longest delay; 30000 by default."`
	Jitter            bool     `json:"jitter,omitzero"`
}

// Region is the graph inside a loop, branch, try or catch. It needs no start or end node.
type Region struct {
	Nodes []FlowNode `json:"nodes" jsonschema:"required"`
	Edges []FlowEdge `json:"edges,omitzero"`
}

// FlowNode is one step of a flow.
type FlowNode struct {
	ID              string        `json:"id" jsonschema:"required,minLength=1" jsonschema_description:"Unique in the whole flow. The node's outputs are read as <id>.<key>."`
	Type            string        `json:"type" jsonschema:"required" jsonschema_description:"start, end, decision, assignment, get_record, create_record, update_record, delete_record, loop, map, parallel, try_catch, subflow, wait, screen, approval, approval_revise, notify or http."`
	Label           string        `json:"label" jsonschema:"required"`
	Description     string        `json:"description,omitzero"`
	Config          shape.Object  `json:"config,omitzero" jsonschema_description:"Depends on type: ask describe_type for the node type as its topic."`
	TimeoutMs       int64         `json:"timeoutMs,omitzero" jsonschema:"minimum=0,maximum=2592000000"`
	WaitEventConfig shape.Object  `json:"waitEventConfig,omitzero" jsonschema_description:"For a wait node: {eventType: timer, timerDuration: P1D}."`
	ConnectorConfig shape.Object  `json:"connectorConfig,omitzero" jsonschema_description:"Not supported."`
	BoundaryConfig  shape.Object  `json:"boundaryConfig,omitzero" jsonschema_description:"Not supported."`
	InputSchema     shape.Object  `json:"inputSchema,omitzero" jsonschema_description:"Kept as written, with no effect."`
	Position        *NodePosition `json:"position,omitzero"`
	Display
}

// JSONSchemaExtend explains what other tools call these keys.
func (FlowNode) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Synonym(s, "name", "label")
	for _, key := range []string{"properties", "parameters", "params", "data"} {
		shape.Synonym(s, key, "config")
	}
}

// NodePosition is where a designer draws a node.
type NodePosition struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// FlowEdge leads from one node to another in the same region.
type FlowEdge struct {
	ID          string      `json:"id" jsonschema:"required,minLength=1"`
	Source      string      `json:"source" jsonschema:"required,minLength=1"`
	Target      string      `json:"target" jsonschema:"required,minLength=1"`
	Type        string      `json:"type,omitzero" jsonschema:"enum=default,enum=conditional,enum=fault,enum=back" jsonschema_description:"fault is followed when the source fails; back closes a cycle."`
	Condition   *Expression `json:"condition,omitzero" jsonschema_description:"CEL, without braces."`
	Label       string      `json:"label,omitzero" jsonschema_description:"After an approval: approve, reject or revise. After a decision with conditions: the label of one."`
	IsDefault   bool        `json:"isDefault,omitzero" jsonschema_description:"Taken when no condition holds."`
	Description string      `json:"description,omitzero"`
}

// JSONSchemaExtend explains what other tools call these keys.
func (FlowEdge) JSONSchemaExtend(s *jsonschema.Schema) {
	shape.Synonym(s, "from", "source")
	shape.Synonym(s, "to", "target")
}
