package metadata

import (
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// FieldDisplay holds a field's display-only keys.
type FieldDisplay struct {
	Display
	Placeholder        Label          `json:"placeholder,omitzero"`
	Group              string         `json:"group,omitzero" jsonschema_description:"The key of one of the object's fieldGroups."`
	InlineHelpText     Label          `json:"inlineHelpText,omitzero"`
	Widget             string         `json:"widget,omitzero"`
	Rows               int            `json:"rows,omitzero"`
	UseGrouping        *bool          `json:"useGrouping,omitzero"`
	DueLike            bool           `json:"dueLike,omitzero"`
	SettledWhen        Expression     `json:"settledWhen,omitzero"`
	DisplayField       string         `json:"displayField,omitzero"`
	DescriptionField   string         `json:"descriptionField,omitzero"`
	LookupColumns      []FieldRef     `json:"lookupColumns,omitzero"`
	LookupPageSize     int            `json:"lookupPageSize,omitzero"`
	AllowCreate        bool           `json:"allowCreate,omitzero"`
	InlineEdit         InlineEdit     `json:"inlineEdit,omitzero"`
	InlineTitle        Label          `json:"inlineTitle,omitzero"`
	InlineColumns      []InlineColumn `json:"inlineColumns,omitzero"`
	InlineAmountField  string         `json:"inlineAmountField,omitzero"`
	RelatedList        RelatedList    `json:"relatedList,omitzero"`
	RelatedListTitle   Label          `json:"relatedListTitle,omitzero"`
	RelatedListColumns []string       `json:"relatedListColumns,omitzero"`
	RelatedListFilter  shape.Object   `json:"relatedListFilter,omitzero"`
}

// FieldRef names a field, bare or with display keys.
type FieldRef struct {
	Field string `json:"field" jsonschema:"required"`
	Label Label  `json:"label,omitzero"`
	Width string `json:"width,omitzero"`
	Type  string `json:"type,omitzero"`
	Param string `json:"param,omitzero"`
	// IsBare is true if it was written as the name alone.
	IsBare bool `json:"-"`
}

type fieldRef FieldRef

// JSONSchema implements jsonschema's custom schema hook.
func (FieldRef) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("string"), shape.Inline[fieldRef]())
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (r *FieldRef) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	r.IsBare = dec.PeekKind() != '{'
	return decodeShorthand(dec, &r.Field, (*fieldRef)(r))
}

// InlineColumn is a column of the grid in which a parent's form edits its children.
type InlineColumn struct {
	Name          string     `json:"name" jsonschema:"required"`
	Label         Label      `json:"label,omitzero"`
	Type          string     `json:"type,omitzero"`
	Width         float64    `json:"width,omitzero"`
	Required      bool       `json:"required,omitzero"`
	Options       []Choice   `json:"options,omitzero"`
	Prefix        string     `json:"prefix,omitzero"`
	Step          float64    `json:"step,omitzero"`
	Reference     string     `json:"reference,omitzero"`
	DisplayField  string     `json:"displayField,omitzero"`
	IDField       string     `json:"idField,omitzero"`
	Multiple      bool       `json:"multiple,omitzero"`
	Accept        []string   `json:"accept,omitzero"`
	DefaultHidden bool       `json:"defaultHidden,omitzero"`
	Computed      bool       `json:"computed,omitzero"`
	Expr          string     `json:"expr,omitzero"`
	Scale         int        `json:"scale,omitzero"`
	Autofill      bool       `json:"autofill,omitzero"`
	ReadonlyWhen  Expression `json:"readonlyWhen,omitzero"`
	RequiredWhen  Expression `json:"requiredWhen,omitzero"`
}

// InlineEdit is "true", "false", "grid", "form" or empty.
type InlineEdit string

// JSONSchema implements jsonschema's custom schema hook.
func (InlineEdit) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("boolean"), oneOfWords("grid", "form"))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (e *InlineEdit) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return decodeWord(dec, (*string)(e))
}

// RelatedList is "true", "false", "primary" or empty.
type RelatedList string

// JSONSchema implements jsonschema's custom schema hook.
func (RelatedList) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("boolean"), oneOfWords("primary"))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (r *RelatedList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return decodeWord(dec, (*string)(r))
}
