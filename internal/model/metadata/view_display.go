package metadata

import (
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// Kanban shows records as cards on a board, grouped by a field.
type Kanban struct {
	GroupByField   string   `json:"groupByField" jsonschema:"required" jsonschema_description:"The field whose values are the lanes."`
	Columns        []string `json:"columns" jsonschema:"required" jsonschema_description:"The fields on each card, not the lanes."`
	TitleField     string   `json:"titleField,omitzero"`
	SummarizeField string   `json:"summarizeField,omitzero"`
}

// Gallery shows records as cards with a picture.
type Gallery struct {
	CoverField    string   `json:"coverField,omitzero"`
	CoverFit      string   `json:"coverFit,omitzero" jsonschema:"enum=cover,enum=contain"`
	CardSize      string   `json:"cardSize,omitzero" jsonschema:"enum=small,enum=medium,enum=large"`
	TitleField    string   `json:"titleField,omitzero"`
	VisibleFields []string `json:"visibleFields,omitzero"`
}

// Calendar places records on their days.
type Calendar struct {
	StartDateField string `json:"startDateField" jsonschema:"required"`
	EndDateField   string `json:"endDateField,omitzero"`
	TitleField     string `json:"titleField,omitzero"`
	AllDayField    string `json:"allDayField,omitzero"`
	ColorField     string `json:"colorField,omitzero"`
}

// Timeline places records along a time axis.
type Timeline struct {
	Calendar
	GroupByField string `json:"groupByField,omitzero"`
	Scale        string `json:"scale,omitzero" jsonschema:"enum=hour,enum=day,enum=week,enum=month,enum=quarter,enum=year"`
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (Timeline) JSONSchemaExtend(s *jsonschema.Schema) { s.Required = append(s.Required, "titleField") }

// Gantt shows records as bars between two dates.
type Gantt struct {
	Calendar
	ProgressField         string         `json:"progressField,omitzero"`
	DependenciesField     string         `json:"dependenciesField,omitzero"`
	ParentField           string         `json:"parentField,omitzero"`
	GroupByField          string         `json:"groupByField,omitzero"`
	TypeField             string         `json:"typeField,omitzero"`
	BaselineStartField    string         `json:"baselineStartField,omitzero"`
	BaselineEndField      string         `json:"baselineEndField,omitzero"`
	AssigneeField         string         `json:"assigneeField,omitzero"`
	EffortField           string         `json:"effortField,omitzero"`
	BorderColorField      string         `json:"borderColorField,omitzero"`
	LockField             string         `json:"lockField,omitzero"`
	ObjectField           string         `json:"objectField,omitzero"`
	TooltipFields         []FieldRef     `json:"tooltipFields,omitzero"`
	QuickFilters          []shape.Object `json:"quickFilters,omitzero"`
	ResourceView          bool           `json:"resourceView,omitzero"`
	Capacity              float64        `json:"capacity,omitzero"`
	AutoZoomToFilter      bool           `json:"autoZoomToFilter,omitzero"`
	ViewMode              string         `json:"viewMode,omitzero"`
	SummaryExtent         string         `json:"summaryExtent,omitzero"`
	DefaultCollapsedDepth int            `json:"defaultCollapsedDepth,omitzero"`
	DependencyTypes       bool           `json:"dependencyTypes,omitzero"`
	TimeZone              string         `json:"timeZone,omitzero"`
	ExportFileName        string         `json:"exportFileName,omitzero"`
	Interactions          shape.Object   `json:"interactions,omitzero"`
	TimeSegments          shape.Object   `json:"timeSegments,omitzero"`
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (Gantt) JSONSchemaExtend(s *jsonschema.Schema) {
	s.Required = append(s.Required, "endDateField", "titleField")
}

// MapView places records on a map.
type MapView struct {
	LocationField    string    `json:"locationField,omitzero"`
	LatitudeField    string    `json:"latitudeField,omitzero"`
	LongitudeField   string    `json:"longitudeField,omitzero"`
	TitleField       string    `json:"titleField,omitzero"`
	DescriptionField string    `json:"descriptionField,omitzero"`
	Zoom             float64   `json:"zoom,omitzero"`
	Center           []float64 `json:"center,omitzero"`
}

// TreeView nests records under their parents.
type TreeView struct {
	ParentField          string   `json:"parentField,omitzero"`
	LabelField           string   `json:"labelField,omitzero"`
	Fields               []string `json:"fields,omitzero"`
	DefaultExpandedDepth int      `json:"defaultExpandedDepth,omitzero"`
}

// ListChart draws a dataset in place of a list.
type ListChart struct {
	ChartType  string   `json:"chartType,omitzero" jsonschema:"enum=bar,enum=line,enum=pie,enum=area,enum=scatter"`
	Dataset    string   `json:"dataset" jsonschema:"required"`
	Dimensions []string `json:"dimensions,omitzero"`
	Values     []string `json:"values" jsonschema:"required,minItems=1"`
}

// ListDisplay holds a list's display-only keys.
type ListDisplay struct {
	Display
	HiddenFields          []string       `json:"hiddenFields,omitzero"`
	FieldOrder            []string       `json:"fieldOrder,omitzero"`
	FilterableFields      []string       `json:"filterableFields,omitzero"`
	Tabs                  []ListTab      `json:"tabs,omitzero"`
	UserFilters           UserFilters    `json:"userFilters,omitzero"`
	RowColor              *RowColor      `json:"rowColor,omitzero"`
	ConditionalFormatting []RowFormat    `json:"conditionalFormatting,omitzero"`
	AddRecord             AddRecord      `json:"addRecord,omitzero"`
	EmptyState            EmptyState     `json:"emptyState,omitzero"`
	Appearance            Appearance     `json:"appearance,omitzero"`
	ExportOptions         jsontext.Value `json:"exportOptions,omitzero"`
	UserActions           shape.Object   `json:"userActions,omitzero"`
	Selection             shape.Object   `json:"selection,omitzero"`
	Navigation            shape.Object   `json:"navigation,omitzero"`
	Sharing               shape.Object   `json:"sharing,omitzero"`
	RowHeight             string         `json:"rowHeight,omitzero" jsonschema:"enum=compact,enum=short,enum=medium,enum=tall,enum=extra_tall"`
	InlineEdit            DefaultTrue    `json:"inlineEdit,omitzero"`
	ShowRecordCount       bool           `json:"showRecordCount,omitzero"`
	Resizable             bool           `json:"resizable,omitzero"`
	CompactToolbar        bool           `json:"compactToolbar,omitzero"`
	AllowPrinting         bool           `json:"allowPrinting,omitzero"`
}

// Appearance says which types of list a reader may switch between.
type Appearance struct {
	AllowedVisualizations []ListType  `json:"allowedVisualizations,omitzero"`
	ShowDescription       DefaultTrue `json:"showDescription,omitzero"`
}

// ListTab is a preset filter above a list.
type ListTab struct {
	Name      string       `json:"name" jsonschema:"required"`
	Label     Label        `json:"label,omitzero"`
	Icon      string       `json:"icon,omitzero"`
	View      string       `json:"view,omitzero"`
	Filter    []FilterRule `json:"filter,omitzero"`
	Order     int          `json:"order,omitzero"`
	Pinned    bool         `json:"pinned,omitzero"`
	IsDefault bool         `json:"isDefault,omitzero"`
	Visible   DefaultTrue  `json:"visible,omitzero"`
}

// UserFilters are the filters that a list offers its readers.
type UserFilters struct {
	Element        string       `json:"element,omitzero" jsonschema:"enum=dropdown,enum=tabs,enum=toggle"`
	Fields         []UserFilter `json:"fields,omitzero"`
	Tabs           []ListTab    `json:"tabs,omitzero"`
	ShowAllRecords bool         `json:"showAllRecords,omitzero"`
	AllowAddTab    bool         `json:"allowAddTab,omitzero"`
}

// UserFilter offers the values of one field.
type UserFilter struct {
	Field         string           `json:"field" jsonschema:"required"`
	Label         Label            `json:"label,omitzero"`
	Type          string           `json:"type,omitzero"`
	Options       []Choice         `json:"options,omitzero"`
	ShowCount     bool             `json:"showCount,omitzero"`
	DefaultValues []jsontext.Value `json:"defaultValues,omitzero"`
}

// RowColor colors each row by a field's value.
type RowColor struct {
	Field  string            `json:"field" jsonschema:"required"`
	Colors shape.Map[string] `json:"colors,omitzero"`
}

// RowFormat styles the rows that meet a condition.
type RowFormat struct {
	Condition Expression   `json:"condition" jsonschema:"required"`
	Style     shape.Object `json:"style" jsonschema:"required"`
}

// AddRecord configures a list's button for a new record.
type AddRecord struct {
	Enabled  DefaultTrue `json:"enabled,omitzero"`
	Position string      `json:"position,omitzero" jsonschema:"enum=top,enum=bottom,enum=both"`
	Mode     string      `json:"mode,omitzero" jsonschema:"enum=inline,enum=form,enum=modal"`
	FormView string      `json:"formView,omitzero"`
}

// EmptyState is what a list without records says.
type EmptyState struct {
	Title   Label  `json:"title,omitzero"`
	Message Label  `json:"message,omitzero"`
	Icon    string `json:"icon,omitzero"`
}
