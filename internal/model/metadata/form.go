package metadata

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// FormView shows or edits one record. Its settings for a field, such as required, apply only in that form.
type FormView struct {
	Type           string          `json:"type,omitzero" jsonschema:"enum=simple,enum=tabbed,enum=wizard,enum=split,enum=drawer,enum=modal"`
	Name           string          `json:"name,omitzero"`
	Label          Label           `json:"label,omitzero"`
	Title          Label           `json:"title,omitzero"`
	Description    Label           `json:"description,omitzero"`
	Data           *DataSource     `json:"data,omitzero"`
	Defaults       shape.Object    `json:"defaults,omitzero" jsonschema_description:"Field name to the value that a new record starts with."`
	Sections       []FormSection   `json:"sections,omitzero"`
	Groups         []FormSection   `json:"groups,omitzero" jsonschema_description:"Old spelling of sections."`
	Subforms       []Subform       `json:"subforms,omitzero"`
	Sharing        FormSharing     `json:"sharing,omitzero" jsonschema_description:"With enabled and allowAnonymous, anyone can send the form at publicLink, such as /forms/contact-us."`
	SubmitBehavior *SubmitBehavior `json:"submitBehavior,omitzero"`

	Display
	Layout            string       `json:"layout,omitzero" jsonschema:"enum=vertical,enum=horizontal,enum=inline,enum=grid"`
	Columns           ColumnCount  `json:"columns,omitzero"`
	Buttons           shape.Object `json:"buttons,omitzero"`
	DefaultTab        string       `json:"defaultTab,omitzero"`
	TabPosition       string       `json:"tabPosition,omitzero"`
	AllowSkip         bool         `json:"allowSkip,omitzero"`
	ShowStepIndicator bool         `json:"showStepIndicator,omitzero"`
	ModalSize         string       `json:"modalSize,omitzero"`
	SplitDirection    string       `json:"splitDirection,omitzero"`
	SplitSize         float64      `json:"splitSize,omitzero"`
	SplitResizable    bool         `json:"splitResizable,omitzero"`
	DrawerSide        string       `json:"drawerSide,omitzero"`
	DrawerWidth       string       `json:"drawerWidth,omitzero"`
}

// AllSections returns the sections, whether they are written under sections or under the older key groups.
func (f *FormView) AllSections() []FormSection {
	if len(f.Sections) > 0 {
		return f.Sections
	}
	return f.Groups
}

// FormSection is a group of fields.
type FormSection struct {
	Name        string      `json:"name,omitzero"`
	Label       Label       `json:"label,omitzero"`
	Description Label       `json:"description,omitzero"`
	Columns     ColumnCount `json:"columns,omitzero"`
	Pane        string      `json:"pane,omitzero" jsonschema:"enum=primary,enum=secondary"`
	Collapsible bool        `json:"collapsible,omitzero"`
	Collapsed   bool        `json:"collapsed,omitzero"`
	VisibleWhen Expression  `json:"visibleWhen,omitzero"`
	Group       string      `json:"group,omitzero" jsonschema_description:"In place of fields: the key of one of the object's fieldGroups."`
	Fields      []FormField `json:"fields,omitzero"`
	Icon        string      `json:"icon,omitzero"`
}

// ColumnCount is a number of columns from 1 to 4, or 0 if none is given.
type ColumnCount int

// JSONSchema implements jsonschema's custom schema hook.
func (ColumnCount) JSONSchema() *jsonschema.Schema {
	return anyOf(&jsonschema.Schema{Type: "integer", Minimum: "1", Maximum: "4"}, oneOfWords("1", "2", "3", "4"))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (c *ColumnCount) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var digit string
	err := decodeWord(dec, &digit)
	if digit != "" {
		*c = ColumnCount(digit[0] - '0')
	}
	return err
}

// FormField is a field on a form, written as its name or with settings.
type FormField struct {
	Field       string     `json:"field" jsonschema:"required"`
	Label       Label      `json:"label,omitzero"`
	Required    bool       `json:"required,omitzero"`
	Readonly    bool       `json:"readonly,omitzero"`
	Immutable   bool       `json:"immutable,omitzero"`
	Hidden      bool       `json:"hidden,omitzero"`
	VisibleWhen Expression `json:"visibleWhen,omitzero"`
	Span        string     `json:"span,omitzero" jsonschema:"enum=auto,enum=full"`
	ColSpan     int        `json:"colSpan,omitzero"`
	Widget      string     `json:"widget,omitzero"`
	HelpText    Label      `json:"helpText,omitzero"`
	Placeholder Label      `json:"placeholder,omitzero"`
	DependsOn   string     `json:"dependsOn,omitzero"`
	Type        string     `json:"type,omitzero"`
	Language    string     `json:"language,omitzero"`
	Options     []Choice   `json:"options,omitzero"`
	FormFieldLimits
	// IsBare is true if it was written as the name alone.
	IsBare bool `json:"-"`
}

// FormFieldLimits repeat keys of the object's field, and have no effect on a form.
type FormFieldLimits struct {
	Min       *Number `json:"min,omitzero"`
	Max       *Number `json:"max,omitzero"`
	MinLength int     `json:"minLength,omitzero"`
	MaxLength int     `json:"maxLength,omitzero"`
	Precision int     `json:"precision,omitzero"`
	Scale     int     `json:"scale,omitzero"`
	Multiple  bool    `json:"multiple,omitzero"`
	Reference string  `json:"reference,omitzero"`
}

type formField FormField

// JSONSchema implements jsonschema's custom schema hook.
func (FormField) JSONSchema() *jsonschema.Schema {
	return anyOf(ofKind("string"), shape.Inline[formField]())
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (f *FormField) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	f.IsBare = dec.PeekKind() != '{'
	return decodeShorthand(dec, &f.Field, (*formField)(f))
}

// Subform edits a record's children within its form.
type Subform struct {
	ChildObject       string           `json:"childObject" jsonschema:"required"`
	RelationshipField string           `json:"relationshipField,omitzero"`
	Columns           []jsontext.Value `json:"columns,omitzero" jsonschema_description:"The child's fields: names, or objects with a field or name."`
	AmountField       string           `json:"amountField,omitzero"`
	TotalField        string           `json:"totalField,omitzero"`
	Title             Label            `json:"title,omitzero"`
	AddLabel          Label            `json:"addLabel,omitzero"`
	MinRows           int              `json:"minRows,omitzero"`
	MaxRows           int              `json:"maxRows,omitzero"`
}

// Fields returns the columns as the fields of a form.
func (s *Subform) Fields() []FormField {
	fields := make([]FormField, len(s.Columns))
	for i, raw := range s.Columns {
		column := gjson.ParseBytes(raw)
		fields[i] = FormField{
			Field: cmp.Or(column.Str, column.Get("field").Str, column.Get("name").Str), Label: Label(column.Get("label").Str),
			Required: column.Get("required").Bool(), Readonly: column.Get("readonly").Bool(),
		}
	}
	return fields
}

// FormSharing makes a form public.
type FormSharing struct {
	Enabled        bool     `json:"enabled,omitzero"`
	AllowAnonymous bool     `json:"allowAnonymous,omitzero"`
	PublicLink     string   `json:"publicLink,omitzero"`
	Password       string   `json:"password,omitzero"`
	AllowedDomains []string `json:"allowedDomains,omitzero"`
	ExpiresAt      string   `json:"expiresAt,omitzero"`
}

// SubmitBehavior is what follows saving a form.
type SubmitBehavior struct {
	Kind    string `json:"kind" jsonschema:"required,enum=thank-you,enum=redirect,enum=continue,enum=next-record"`
	Title   Label  `json:"title,omitzero"`
	Message Label  `json:"message,omitzero"`
	URL     string `json:"url,omitzero"`
	DelayMs int    `json:"delayMs,omitzero"`
}
