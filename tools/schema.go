package tools

import (
	"fmt"
	"slices"

	"github.com/invopop/jsonschema"
)

// portable returns an input schema in the few keywords that every client and model takes. Gemini refuses a whole request
// for a list of types or for additionalProperties, and other clients send an untyped value as a string or drop the tool.
// So a union shows only its fullest spelling, and a member that takes any JSON moves into its object's description.
// The server still checks each call against the whole schema.
func portable(s *jsonschema.Schema) *jsonschema.Schema { return simplify(s, map[string]bool{}) }

// simplify leaves out the descriptions in said, which the tool has given already.
func simplify(s *jsonschema.Schema, said map[string]bool) *jsonschema.Schema {
	description := s.Description
	if said[description] {
		description = ""
	}
	said[description] = true
	if len(s.AnyOf) > 0 {
		s = s.AnyOf[max(slices.IndexFunc(s.AnyOf, func(branch *jsonschema.Schema) bool { return branch.Type != "string" }), 0)]
	}
	simple := &jsonschema.Schema{Type: s.Type, Description: description, Enum: s.Enum, Required: s.Required}
	// Only the bounds that a model might well pass are worth their room.
	if most, err := s.Maximum.Int64(); err == nil && most <= 1000 {
		simple.Maximum = s.Maximum
	}
	if s.MaxItems != nil && *s.MaxItems < 10 {
		simple.MaxItems = s.MaxItems
	}
	if s.MaxLength != nil && *s.MaxLength >= 500 {
		simple.MaxLength = s.MaxLength
	}
	if s.Items != nil {
		simple.Items = simplify(s.Items, said)
	}
	if s.Properties != nil {
		simple.Properties = jsonschema.NewProperties()
	}
	for member := s.Properties.Oldest(); member != nil; member = member.Next() {
		if member.Value.Type == "" && len(member.Value.AnyOf) == 0 {
			simple.Description += fmt.Sprintf("Also takes %s: %s", member.Key, member.Value.Description)
		} else {
			simple.Properties.Set(member.Key, simplify(member.Value, said))
		}
	}
	return simple
}
