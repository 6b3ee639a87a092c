package metadata

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
)

// Item holds the keys that every type of item takes.
type Item struct {
	Name        string      `json:"name,omitzero" jsonschema_description:"The item's name in snake_case. May be left out where the call gives it."`
	Description Label       `json:"description,omitzero"`
	Protection  *Protection `json:"protection,omitzero"`

	// unread says what could not be decoded.
	unread problem.List
}

// Unread reports whether the value at a path could not be decoded.
func (it *Item) Unread(path string) bool {
	return slices.ContainsFunc(it.unread, func(p problem.Problem) bool { return p.Path == problem.Path(path) })
}

// IsPartial reports whether some of the definition could not be decoded.
// Whatever then seems to be missing from it may only be misspelt.
func (it *Item) IsPartial() bool { return len(it.unread) > 0 }

// Protection is a package author's request that an item be left alone.
type Protection struct {
	Lock    string `json:"lock" jsonschema:"required,enum=none,enum=no-overlay,enum=no-delete,enum=full"`
	Reason  string `json:"reason" jsonschema:"required"`
	DocsURL string `json:"docsUrl,omitzero"`
}

// Display holds the display-only keys that most things take.
type Display struct {
	Icon  string       `json:"icon,omitzero"`
	Color string       `json:"color,omitzero"`
	Order float64      `json:"order,omitzero"`
	Aria  shape.Object `json:"aria,omitzero"`
}

func refuseRetired(s *jsonschema.Schema, key, advice string) {
	shape.Refuse(s, key, problem.Invalid, "the format has no such key; "+advice)
}

func refuseUnsupported(s *jsonschema.Schema, key, advice string) {
	shape.Refuse(s, key, problem.Unsupported, key+" is not supported; "+advice)
}

func anyOf(branches ...*jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: branches}
}

func ofKind(kind string) *jsonschema.Schema { return &jsonschema.Schema{Type: kind} }

func oneOfWords(words ...string) *jsonschema.Schema {
	s := ofKind("string")
	for _, word := range words {
		s.Enum = append(s.Enum, word)
	}
	return s
}

func arrayOf(element *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "array", Items: element}
}

// decodeShorthand decodes an object into whole. The value may instead be a
// string, which stands for the object's main member and goes into main.
func decodeShorthand[T any](dec *jsontext.Decoder, main *string, whole *T) error {
	if dec.PeekKind() == '"' {
		return json.UnmarshalDecode(dec, main)
	}
	return json.UnmarshalDecode(dec, whole)
}

// decodeWord decodes a string, or a boolean as "true" or "false".
func decodeWord(dec *jsontext.Decoder, word *string) error {
	if dec.PeekKind() == '"' {
		return json.UnmarshalDecode(dec, word)
	}
	written, err := dec.ReadValue()
	if written.Kind() != 'n' {
		*word = string(written)
	}
	return err
}

// Label is display text. If it is written as a map of locales, it holds the English text, or else the first.
type Label string

// JSONSchema implements jsonschema's custom schema hook.
func (Label) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("string"), &jsonschema.Schema{Type: "object", AdditionalProperties: ofKind("string")})
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (l *Label) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var locales shape.Map[string]
	err := decodeShorthand(dec, (*string)(l), &locales)
	for locale, text := range locales.All() {
		if *l == "" || locale == "en" {
			*l = Label(text)
		}
	}
	return err
}

// Or returns the text, or fallback if there is none.
func (l Label) Or(fallback string) string {
	if l == "" {
		return fallback
	}
	return string(l)
}

// Expression is source text. It is written as a string, or as an envelope: an object
// with the keys dialect and source. Dialect is empty if it was written as a string.
type Expression struct {
	Dialect string
	Source  string
}

type envelope struct {
	Dialect string         `json:"dialect" jsonschema:"required,enum=cel,enum=cron,enum=template"`
	Source  string         `json:"source" jsonschema:"required"`
	AST     jsontext.Value `json:"ast,omitzero"`
	Meta    jsontext.Value `json:"meta,omitzero"`
}

// JSONSchema implements jsonschema's custom schema hook.
func (Expression) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("string"), shape.Inline[envelope]())
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (e *Expression) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var written envelope
	err := decodeShorthand(dec, &written.Source, &written)
	*e = Expression{written.Dialect, written.Source}
	return err
}

// IsZero reports whether no expression was given.
func (e Expression) IsZero() bool { return e == Expression{} }

// Envelope returns the expression that v holds, if it is an envelope. In a
// place that normally holds data, only an envelope is evaluated.
func Envelope(v any) (e Expression, ok bool) {
	members, _ := v.(map[string]any)
	dialect, hasDialect := members["dialect"].(string)
	source, hasSource := members["source"].(string)
	return Expression{dialect, source}, hasDialect && hasSource
}

// Condition is an expression that may also be written as the JSON true or false.
// Its source is then "true" or "false".
type Condition struct{ Expression }

// JSONSchema implements jsonschema's custom schema hook.
func (Condition) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("boolean"), ofKind("string"), shape.Inline[envelope]())
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (c *Condition) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if kind := dec.PeekKind(); kind != 't' && kind != 'f' {
		return c.Expression.UnmarshalJSONFrom(dec)
	}
	token, err := dec.ReadToken()
	c.Source = token.String()
	return err
}

// DefaultTrue is a boolean that is true unless it is written as false.
type DefaultTrue struct{ off bool }

// On returns the value.
func (d DefaultTrue) On() bool { return !d.off }

// JSONSchema implements jsonschema's custom schema hook.
func (DefaultTrue) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "boolean", Default: true}
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (d *DefaultTrue) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	written, err := dec.ReadValue()
	d.off = written.Kind() == 'f'
	return err
}

// Number is a JSON number with all its digits.
type Number struct{ decimal.Decimal }

// JSONSchema implements jsonschema's custom schema hook.
func (Number) JSONSchema() *jsonschema.Schema { return ofKind("number") }

// FieldOrFalse names a field, or is written as false to name none.
type FieldOrFalse string

// JSONSchema implements jsonschema's custom schema hook.
func (FieldOrFalse) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("string"), &jsonschema.Schema{Type: "boolean", Enum: []any{false}})
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (f *FieldOrFalse) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '"' {
		return json.UnmarshalDecode(dec, (*string)(f))
	}
	return dec.SkipValue()
}

// Choice is one of the values that a person picks from in a dialog or filter.
type Choice struct {
	Label       Label          `json:"label" jsonschema:"required"`
	Value       jsontext.Value `json:"value" jsonschema:"required"`
	Color       string         `json:"color,omitzero"`
	Description Label          `json:"description,omitzero"`
	VisibleWhen Expression     `json:"visibleWhen,omitzero"`
}
