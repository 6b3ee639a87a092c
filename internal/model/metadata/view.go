package metadata

import (
	"cmp"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// The keys by which a view's default list and form are addressed.
const (
	DefaultListKey = "default"
	DefaultFormKey = "form"
)

// View holds the lists and forms of one object, and is named after it.
type View struct {
	Item
	Label     Label                `json:"label,omitzero"`
	Object    string               `json:"object,omitzero" jsonschema_description:"Optional; the view's name is its object."`
	List      *ListView            `json:"list,omitzero" jsonschema_description:"The default list, addressed as <object>.default."`
	Form      *FormView            `json:"form,omitzero" jsonschema_description:"The default form, addressed as <object>.form."`
	ListViews shape.Map[*ListView] `json:"listViews,omitzero" jsonschema_description:"Further lists by key, each with the schema of list."`
	FormViews shape.Map[*FormView] `json:"formViews,omitzero" jsonschema_description:"Further forms by key, each with the schema of form."`
	Display
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (View) JSONSchemaExtend(s *jsonschema.Schema) {
	for _, key := range []string{"type", "columns", "sections", "filter", "sort", "data"} {
		refuseRetired(s, key, `a view holds all of an object's lists and forms, so put this inside "list" or "form"`)
	}
}

// Lists yields each list with its key, the default first. v may be nil.
func (v *View) Lists() iter.Seq2[string, *ListView] {
	if v == nil {
		v = &View{}
	}
	return withDefault(DefaultListKey, v.List, v.ListViews)
}

// Forms yields each form with its key, the default first. v may be nil.
func (v *View) Forms() iter.Seq2[string, *FormView] {
	if v == nil {
		v = &View{}
	}
	return withDefault(DefaultFormKey, v.Form, v.FormViews)
}

func withDefault[T any](key string, first *T, rest shape.Map[*T]) iter.Seq2[string, *T] {
	return func(yield func(string, *T) bool) {
		if first == nil || yield(key, first) {
			rest.All()(yield)
		}
	}
}

// DataSource says where a view's rows come from.
type DataSource struct {
	Provider string         `json:"provider" jsonschema:"required,enum=object,enum=api,enum=value,enum=schema" jsonschema_description:"Only object is supported."`
	Object   string         `json:"object,omitzero"`
	Read     jsontext.Value `json:"read,omitzero"`
	Write    jsontext.Value `json:"write,omitzero"`
	Items    jsontext.Value `json:"items,omitzero"`
	SchemaID jsontext.Value `json:"schemaId,omitzero"`
	Schema   jsontext.Value `json:"schema,omitzero"`
}

// ListType is the way a list shows its records.
type ListType string

// JSONSchema implements jsonschema's custom schema hook.
func (ListType) JSONSchema() *jsonschema.Schema {
	return oneOfWords("grid", "kanban", "gallery", "calendar", "timeline", "gantt", "map", "chart", "tree", "page")
}

// DrawnListTypes are the list types that the console draws. It shows any other as a grid.
var DrawnListTypes = []ListType{"grid", "kanban", "gallery", "calendar", "chart"}

// ListView shows many records.
type ListView struct {
	Name             string       `json:"name,omitzero"`
	Label            Label        `json:"label,omitzero"`
	Description      Label        `json:"description,omitzero"`
	Type             ListType     `json:"type,omitzero" jsonschema_description:"grid if omitted. Each other type reads the block of its own name. page is not supported."`
	Data             *DataSource  `json:"data,omitzero"`
	Columns          []Column     `json:"columns" jsonschema:"required"`
	Filter           []FilterRule `json:"filter,omitzero" jsonschema_description:"All must hold. A filter is not access control."`
	Sort             Sort         `json:"sort,omitzero"`
	Grouping         Grouping     `json:"grouping,omitzero"`
	Pagination       Pagination   `json:"pagination,omitzero"`
	SearchableFields []string     `json:"searchableFields,omitzero"`

	Kanban   *Kanban    `json:"kanban,omitzero"`
	Gallery  *Gallery   `json:"gallery,omitzero"`
	Calendar *Calendar  `json:"calendar,omitzero"`
	Timeline *Timeline  `json:"timeline,omitzero"`
	Gantt    *Gantt     `json:"gantt,omitzero"`
	Map      *MapView   `json:"map,omitzero"`
	Tree     *TreeView  `json:"tree,omitzero"`
	Chart    *ListChart `json:"chart,omitzero"`
	PageName string     `json:"pageName,omitzero" jsonschema_description:"Not supported."`

	RowActions     []string     `json:"rowActions,omitzero" jsonschema_description:"Action names."`
	BulkActions    []string     `json:"bulkActions,omitzero" jsonschema_description:"Action names."`
	BulkActionDefs []BulkAction `json:"bulkActionDefs,omitzero"`

	ListDisplay
}

// Kind is the list's type, with its default.
func (l *ListView) Kind() ListType { return cmp.Or(l.Type, "grid") }

// Column is a field shown in a list, written as its name or with display keys.
type Column struct {
	Field     string        `json:"field" jsonschema:"required"`
	Label     Label         `json:"label,omitzero"`
	Width     float64       `json:"width,omitzero"`
	Align     string        `json:"align,omitzero" jsonschema:"enum=left,enum=center,enum=right"`
	Hidden    bool          `json:"hidden,omitzero"`
	Sortable  DefaultTrue   `json:"sortable,omitzero"`
	Resizable bool          `json:"resizable,omitzero"`
	Wrap      bool          `json:"wrap,omitzero"`
	Type      string        `json:"type,omitzero"`
	Pinned    string        `json:"pinned,omitzero" jsonschema:"enum=left,enum=right"`
	Link      bool          `json:"link,omitzero"`
	Action    string        `json:"action,omitzero"`
	Summary   ColumnSummary `json:"summary,omitzero"`
	Prefix    *FieldRef     `json:"prefix,omitzero"`
	// IsBare is true if it was written as the name alone.
	IsBare bool `json:"-"`
}

type column Column

// JSONSchema implements jsonschema's custom schema hook.
func (Column) JSONSchema() *jsonschema.Schema { return anyOf(ofKind("string"), shape.Inline[column]()) }

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (c *Column) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	c.IsBare = dec.PeekKind() != '{'
	return decodeShorthand(dec, &c.Field, (*column)(c))
}

// ColumnSummary is a total in a column's footer, over Field if that is set.
type ColumnSummary struct {
	Type  Total  `json:"type" jsonschema:"required"`
	Field string `json:"field,omitzero"`
}

type columnSummary ColumnSummary

// JSONSchema implements jsonschema's custom schema hook.
func (ColumnSummary) JSONSchema() *jsonschema.Schema {
	return anyOf(Total("").JSONSchema(), shape.Inline[columnSummary]())
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (s *ColumnSummary) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return decodeShorthand(dec, (*string)(&s.Type), (*columnSummary)(s))
}

// Total is the function of a ColumnSummary.
type Total string

// JSONSchema implements jsonschema's custom schema hook.
func (Total) JSONSchema() *jsonschema.Schema {
	return oneOfWords("none", "count", "count_empty", "count_filled", "count_unique", "percent_empty", "percent_filled", "sum", "avg", "min", "max")
}

// FilterRule is one condition of a view's filter.
type FilterRule struct {
	Field    string         `json:"field" jsonschema:"required"`
	Operator string         `json:"operator" jsonschema:"required" jsonschema_description:"equals, not_equals, contains, not_contains, icontains, starts_with, ends_with, greater_than, less_than, greater_than_or_equal, less_than_or_equal, before, after; with an array in, not_in, between; with no value is_null, is_not_null, is_empty, is_not_empty."`
	Value    jsontext.Value `json:"value,omitzero"`
}

// SortKey orders records by a field.
type SortKey struct {
	Field string `json:"field" jsonschema:"required"`
	Order string `json:"order,omitzero" jsonschema:"enum=asc,enum=desc"`
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (SortKey) JSONSchemaExtend(s *jsonschema.Schema) { shape.Synonym(s, "direction", "order") }

// Sort is a list's order, written as an array or as text such as "due desc, name".
type Sort struct {
	Keys []SortKey
	// IsText is true if it was written as text. Decoding has then not checked that each order is asc or desc.
	IsText bool
}

// JSONSchema implements jsonschema's custom schema hook.
func (Sort) JSONSchema() *jsonschema.Schema {
	return anyOf(arrayOf(shape.Inline[SortKey]()), ofKind("string"))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (s *Sort) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	var text string
	err := decodeShorthand(dec, &text, &s.Keys)
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
		field, order, _ := strings.Cut(strings.TrimSpace(part), " ")
		if name, descending := strings.CutPrefix(field, "-"); descending && order == "" {
			field, order = name, "desc"
		}
		s.Keys, s.IsText = append(s.Keys, SortKey{field, strings.ToLower(strings.TrimSpace(order))}), true
	}
	return err
}

// Grouping gathers a list's rows under headings.
type Grouping struct {
	Fields []GroupKey `json:"fields" jsonschema:"required"`
}

// GroupKey is one level of a Grouping.
type GroupKey struct {
	SortKey
	Collapsed bool `json:"collapsed,omitzero"`
}

// Pagination sizes a list's pages.
type Pagination struct {
	PageSize        int   `json:"pageSize,omitzero" jsonschema:"minimum=1" jsonschema_description:"25 if omitted."`
	PageSizeOptions []int `json:"pageSizeOptions,omitzero"`
}

// BulkAction is a button that acts on the selected rows of a list.
type BulkAction struct {
	Name                string       `json:"name" jsonschema:"required"`
	Label               Label        `json:"label,omitzero"`
	Operation           string       `json:"operation" jsonschema:"required,enum=update,enum=delete,enum=custom"`
	Execution           string       `json:"execution,omitzero" jsonschema:"enum=perRecord,enum=aggregate"`
	Patch               shape.Object `json:"patch,omitzero"`
	Params              []BulkParam  `json:"params,omitzero"`
	ConfirmText         Label        `json:"confirmText,omitzero"`
	ConfirmLabel        Label        `json:"confirmLabel,omitzero"`
	Variant             string       `json:"variant,omitzero"`
	Visible             Condition    `json:"visible,omitzero"`
	RequiredPermissions []string     `json:"requiredPermissions,omitzero"`
	MaxRecords          int          `json:"maxRecords,omitzero"`
	BatchSize           int          `json:"batchSize,omitzero"`
	Icon                string       `json:"icon,omitzero"`
}

// BulkParam is an input of a BulkAction. For an update it names the field to write.
type BulkParam struct {
	Name        string         `json:"name" jsonschema:"required"`
	Type        string         `json:"type" jsonschema:"required"`
	Label       Label          `json:"label,omitzero"`
	Help        Label          `json:"help,omitzero"`
	Placeholder Label          `json:"placeholder,omitzero"`
	Required    bool           `json:"required,omitzero"`
	Default     jsontext.Value `json:"default,omitzero"`
	Options     []Choice       `json:"options,omitzero"`
	Object      string         `json:"object,omitzero"`
	LabelField  string         `json:"labelField,omitzero"`
	Multiple    bool           `json:"multiple,omitzero"`
}
