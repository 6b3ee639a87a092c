package metadata

import "github.com/draftgate/draftgate/internal/base/shape"

// FlowTest is a stored dry run of a flow on an empty store. It passes when what
// it expects is contained in the dry run's answer.
type FlowTest struct {
	Item
	Label    Label                     `json:"label,omitzero"`
	Flow     string                    `json:"flow" jsonschema:"required"`
	Given    shape.Map[[]shape.Object] `json:"given,omitzero" jsonschema_description:"The records that exist beforehand, by object. Give an id to each that is referred to."`
	Record   shape.Object              `json:"record,omitzero" jsonschema_description:"The triggering record, as it is after the change."`
	Previous shape.Object              `json:"previous,omitzero" jsonschema_description:"The triggering record before the change."`
	Inputs   shape.Object              `json:"inputs,omitzero" jsonschema_description:"Values for the flow's input variables, and answers to its pauses: a screen field's name, <approval id>.decision, <http id>.response, <http id>.status."`
	Expect   *FlowExpectation          `json:"expect" jsonschema:"required"`
}

// FlowExpectation is what a FlowTest expects. What it leaves out is not compared.
type FlowExpectation struct {
	Triggered *bool           `json:"triggered,omitzero"`
	Path      []string        `json:"path,omitzero" jsonschema_description:"Ids of nodes that run, in order."`
	Writes    []ExpectedWrite `json:"writes,omitzero"`
	Outputs   shape.Object    `json:"outputs,omitzero"`
}

// ExpectedWrite is a write that a flow must make.
type ExpectedWrite struct {
	Op     string       `json:"op,omitzero" jsonschema:"enum=create,enum=update,enum=delete"`
	Object string       `json:"object,omitzero"`
	ID     string       `json:"id,omitzero"`
	Fields shape.Object `json:"fields,omitzero"`
}
