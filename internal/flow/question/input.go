package question

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/value"
)

// Input is one thing to enter: an action's parameter, a screen's field or an approver's output.
type Input struct {
	Name        string         `json:"name"`
	Label       string         `json:"label,omitzero"`
	Type        string         `json:"type"`
	Required    bool           `json:"required"`
	Description string         `json:"description,omitzero"`
	Placeholder string         `json:"placeholder,omitzero"`
	Multiple    bool           `json:"multiple,omitzero"`
	Reference   string         `json:"reference,omitzero"`
	Options     []Option       `json:"options,omitzero"`
	Default     jsontext.Value `json:"defaultValue,omitzero"`
	Accept      []string       `json:"accept,omitzero"`
	MaxSize     *int64         `json:"maxSize,omitzero"`
	// Conditional marks an input that applies only for some answers to the others.
	Conditional bool `json:"conditional,omitzero"`
}

// Option is one choice of an Input.
type Option struct {
	Value string `json:"value"`
	Label string `json:"label,omitzero"`
}

// Describe returns the questions as a client sees them.
func Describe(questions []Question) []Input {
	inputs := make([]Input, len(questions))
	for i, q := range questions {
		field := q.Field
		inputs[i] = Input{
			Name: field.Name, Label: string(field.Label), Type: string(field.Type), Required: field.Required, Description: q.Help,
			Placeholder: q.Placeholder, Multiple: field.IsList(), Reference: field.Target(), Conditional: q.Applies != nil,
			Accept: field.Accept, MaxSize: field.MaxSize,
		}
		for _, option := range field.Options {
			inputs[i].Options = append(inputs[i].Options, Option{Value: option.Value, Label: string(option.Label)})
		}
		if q.Default != nil {
			inputs[i].Default = value.AppendJSON(nil, q.Default)
		}
	}
	return inputs
}
