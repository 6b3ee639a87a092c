package tools

import (
	"fmt"

	"github.com/invopop/jsonschema"
)

// stateTypes rewrites an input schema so that everything in it has a type, since
// clients send untyped values as strings, or drop the tool. A union lists its
// types, and a member that takes any JSON moves into its object's description.
func stateTypes(s *jsonschema.Schema) *jsonschema.Schema {
	if len(s.AnyOf) > 0 {
		var types []string
		for _, branch := range s.AnyOf {
			types = append(types, branch.Type)
			if branch.Type == "object" {
				s.Properties, s.Required, s.AdditionalProperties = branch.Properties, branch.Required, branch.AdditionalProperties
			}
		}
		s.AnyOf, s.Extras = nil, map[string]any{"type": types}
	}
	if s.Items != nil {
		stateTypes(s.Items)
	}
	for pair := s.Properties.Oldest(); pair != nil; {
		member := pair
		pair = pair.Next()
		if member.Value.Type != "" || len(member.Value.AnyOf) > 0 {
			stateTypes(member.Value)
			continue
		}
		s.Description += fmt.Sprintf("Also takes %q: %s", member.Key, member.Value.Description)
		s.AdditionalProperties = nil
		s.Properties.Delete(member.Key)
	}
	return s
}
