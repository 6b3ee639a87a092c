package metadata

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
)

// KindJSON is structured data.
const KindJSON Kind = 10

// The structured types.
const (
	FieldLocation  FieldType = "location"
	FieldAddress   FieldType = "address"
	FieldJSON      FieldType = "json"
	FieldComposite FieldType = "composite"
	FieldRepeater  FieldType = "repeater"
	FieldRecord    FieldType = "record"
	FieldVector    FieldType = "vector"
)

type jsonKind struct{}

func init() { define(KindJSON, jsonKind{}) }

func (jsonKind) traits() Traits {
	return Traits{Guide: "structured_fields", Example: `{"a":1}`, Base: KindAny, Structured: true}
}

func (jsonKind) types() []FieldTypeInfo {
	return []FieldTypeInfo{
		{
			Type: FieldLocation, Holds: `{"lat", "lng"} in degrees, and optionally "altitude" and "accuracy"`,
			Asked: "a latitude from -90 to 90 and a longitude from -180 to 180",
			Parts: []Part{{"lat", "Latitude", FieldNumber}, {"lng", "Longitude", FieldNumber}, {"altitude", "Altitude", FieldNumber}, {"accuracy", "Accuracy", FieldNumber}},
		},
		{
			Type: FieldAddress, Holds: "an object of strings: street, city, state, postalCode, country, countryCode, formatted", Asked: "an address",
			Parts: []Part{
				{"street", "Street", FieldText}, {"city", "City", FieldText}, {"state", "State", FieldText}, {"postalCode", "Postal code", FieldText},
				{"country", "Country", FieldText}, {"countryCode", "Country code", FieldText}, {"formatted", "On one line", FieldText},
			},
		},
		{Type: FieldJSON, Keys: []string{"language"}, Holds: "any JSON"},
		{Type: FieldComposite, Holds: "a JSON object"},
		{Type: FieldRepeater, Holds: "an array of objects"},
		{Type: FieldRecord, Holds: "an object whose members are objects"},
		{Type: FieldVector, Keys: []string{"dimensions"}, Holds: "an array of numbers"},
	}
}

func (jsonKind) operand(_ *Field, v any) (any, error) { return v, nil }

func (jsonKind) check(f *Field, v any) error {
	members, isObject := v.(map[string]any)
	elements, isArray := v.([]any)
	fits := true
	switch f.Type {
	case FieldLocation:
		fits = within(members["lat"], 90) && within(members["lng"], 180)
	case FieldAddress:
		fits = isObject
		for _, part := range members {
			_, isText := part.(string)
			fits = fits && (isText || part == nil)
		}
	case FieldComposite:
		fits = !isNotObject(v)
	case FieldRecord:
		fits = isObject
		for _, member := range members {
			fits = fits && !isNotObject(member)
		}
	case FieldRepeater:
		fits = isArray && !slices.ContainsFunc(elements, isNotObject)
	case FieldVector:
		fits = isArray && !slices.ContainsFunc(elements, isNotNumber)
		if fits && f.Dimensions != nil && len(elements) != *f.Dimensions {
			return fmt.Errorf("the vector has %d numbers; give %d", len(elements), *f.Dimensions)
		}
	}
	if !fits {
		return f.misfit(v)
	}
	return nil
}

// parse reads JSON, and also an address on one line and a location as "latitude, longitude".
func (jsonKind) parse(f *Field, text string, c notation.Conventions) (any, error) {
	switch {
	case c.Exact || text[0] == '{':
	case f.Type == FieldAddress:
		return map[string]any{"formatted": text}, nil
	case f.Type == FieldLocation:
		degrees := notation.SplitList(text)
		if len(degrees) != 2 {
			return nil, fmt.Errorf("%s is not a location; write it as in 59.91, 10.75", problem.Quote(text))
		}
		// Degrees have no thousands, so a comma within one of them is its decimal separator.
		return f.ParseParts([]string{strings.ReplaceAll(degrees[0], ",", "."), strings.ReplaceAll(degrees[1], ",", ".")}, notation.Conventions{Decimal: "."})
	}
	return parseJSON(text)
}

// plainText is JSON, unless one of the shorter forms that parse reads holds the whole value.
func (jsonKind) plainText(f *Field, stored any, c notation.Conventions) string {
	members, _ := stored.(map[string]any)
	line, _ := members["formatted"].(string)
	switch {
	case c.Exact:
	case f.Type == FieldAddress && len(members) == 1 && line != "" && line[0] != '{' && line == strings.TrimSpace(line):
		return line
	case f.Type == FieldLocation && len(members) == 2:
		return value.Text(members["lat"]) + ", " + value.Text(members["lng"])
	}
	return string(value.AppendJSON(nil, stored))
}

func parseJSON(text string) (any, error) {
	if err := shape.Limits([]byte(text)); err != nil {
		return nil, fmt.Errorf("this cannot be read as JSON: %w", err)
	}
	return value.Decode(jsontext.Value(text))
}

func within(v any, bound int64) bool {
	n, ok := value.Decimal(v)
	return ok && n.Abs().LessThanOrEqual(decimal.NewFromInt(bound))
}

func isNotObject(v any) bool {
	_, isMap := v.(map[string]any)
	_, isRecord := v.(value.Row)
	return !isMap && !isRecord
}

func isNotNumber(v any) bool {
	_, ok := value.Decimal(v)
	return !ok
}
