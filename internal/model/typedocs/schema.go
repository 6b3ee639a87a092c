package typedocs

import (
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// fieldSchema is the schema of a field, less the keys that only other types take.
func fieldSchema(info *metadata.FieldTypeInfo) *jsonschema.Schema {
	s := shape.Schema[metadata.Field]()
	for _, other := range metadata.FieldTypes {
		for _, key := range other.Keys {
			if !slices.Contains(info.Keys, key) {
				s.Properties.Delete(key)
			}
		}
	}
	s.Properties.Set("type", &jsonschema.Schema{Type: "string", Enum: []any{info.Type}})
	return s
}

// minSharedBytes is the size from which a reference is shorter than what it stands for.
const minSharedBytes = 70

// publish encodes a schema with each part that repeats written once, under
// $defs, since a model has to read the whole of it.
func publish(root *jsonschema.Schema) jsontext.Value {
	type part struct {
		name   string
		places []*jsonschema.Schema
	}
	var parts []*part
	seen := map[string]*part{}
	var visit func(name string, s *jsonschema.Schema)
	visit = func(name string, s *jsonschema.Schema) {
		if s == nil {
			return
		}
		bare := *s
		bare.Description = ""
		text := string(encode(&bare))
		if len(text) < minSharedBytes {
			return
		}
		if repeated := seen[text]; repeated != nil {
			repeated.places = append(repeated.places, s)
			return
		}
		seen[text] = &part{name, []*jsonschema.Schema{s}}
		parts = append(parts, seen[text])
		if s.Properties != nil {
			for property := s.Properties.Oldest(); property != nil; property = property.Next() {
				visit(property.Key, property.Value)
			}
		}
		for _, inner := range append([]*jsonschema.Schema{s.Items, s.AdditionalProperties}, s.AnyOf...) {
			visit(name, inner)
		}
	}
	visit("", root)
	for _, name := range slices.Sorted(maps.Keys(root.Definitions)) {
		visit(name, root.Definitions[name])
	}

	definitions := jsonschema.Definitions{}
	maps.Copy(definitions, root.Definitions)
	for _, part := range parts {
		if len(part.places) == 1 {
			continue
		}
		if definitions[part.name] != nil {
			part.name += strconv.Itoa(len(definitions))
		}
		shared := *part.places[0]
		shared.Description, definitions[part.name] = "", &shared
		for _, place := range part.places {
			*place = jsonschema.Schema{Ref: "#/$defs/" + part.name, Description: place.Description}
		}
	}
	root.Definitions = definitions
	return encode(root)
}

func encode(s *jsonschema.Schema) jsontext.Value {
	encoded, err := json.Marshal(s)
	if err != nil {
		panic("guide: a generated schema does not encode: " + err.Error())
	}
	return encoded
}
