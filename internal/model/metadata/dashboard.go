package metadata

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/shape"
)

// Dashboard is a page of widgets.
type Dashboard struct {
	Item
	Label         Label          `json:"label" jsonschema:"required"`
	Widgets       []Widget       `json:"widgets" jsonschema:"required"`
	DateRange     *DateRange     `json:"dateRange,omitzero"`
	GlobalFilters []GlobalFilter `json:"globalFilters,omitzero"`

	Display
	Columns                int          `json:"columns,omitzero" jsonschema:"minimum=1"`
	Gap                    int          `json:"gap,omitzero"`
	Header                 shape.Object `json:"header,omitzero"`
	RefreshIntervalSeconds float64      `json:"refreshIntervalSeconds,omitzero"`
}

// DateRangeFilter is the name by which a widget's filterBindings address the date range.
const DateRangeFilter = "dateRange"

// DatePreset is a period such as last_30_days.
type DatePreset string

// DatePresets lists the periods that a dashboard offers.
var DatePresets = []string{
	"today", "yesterday", "this_week", "last_week", "this_month", "last_month", "this_quarter", "last_quarter",
	"this_year", "last_year", "last_7_days", "last_30_days", "last_90_days", "custom",
}

// JSONSchema implements jsonschema's custom schema hook.
func (DatePreset) JSONSchema() *jsonschema.Schema { return oneOfWords(DatePresets...) }

// DateRange limits a dashboard's widgets to a period.
type DateRange struct {
	Field            string      `json:"field,omitzero" jsonschema_description:"A date field of each widget's object. created_at if omitted."`
	DefaultRange     DatePreset  `json:"defaultRange,omitzero" jsonschema_description:"this_month if omitted."`
	AllowCustomRange DefaultTrue `json:"allowCustomRange,omitzero"`
}

// GlobalFilter is a filter that a dashboard's reader sets.
type GlobalFilter struct {
	Field         string         `json:"field" jsonschema:"required" jsonschema_description:"A field of each widget's object."`
	Name          string         `json:"name,omitzero" jsonschema_description:"Its name in filterBindings. field if omitted."`
	Object        string         `json:"object,omitzero"`
	Label         Label          `json:"label,omitzero"`
	Type          string         `json:"type,omitzero" jsonschema:"enum=text,enum=select,enum=date,enum=number,enum=lookup"`
	Options       []Choice       `json:"options,omitzero"`
	OptionsFrom   *OptionsFrom   `json:"optionsFrom,omitzero"`
	DefaultValue  jsontext.Value `json:"defaultValue,omitzero"`
	Scope         string         `json:"scope,omitzero" jsonschema:"enum=dashboard,enum=widget"`
	TargetWidgets []string       `json:"targetWidgets,omitzero" jsonschema_description:"Widget ids. Omitted means all."`
}

// Key is the name by which filterBindings address the filter.
func (g *GlobalFilter) Key() string { return cmp.Or(g.Name, g.Field) }

// OptionsFrom takes a filter's choices from records.
type OptionsFrom struct {
	Object     string       `json:"object" jsonschema:"required"`
	ValueField string       `json:"valueField" jsonschema:"required"`
	LabelField string       `json:"labelField" jsonschema:"required"`
	Filter     shape.Object `json:"filter,omitzero"`
}

// ChartType is the way a widget or report draws its figures.
type ChartType string

// JSONSchema implements jsonschema's custom schema hook.
func (ChartType) JSONSchema() *jsonschema.Schema {
	return oneOfWords("metric", "kpi", "gauge", "solid-gauge", "bullet", "bar", "horizontal-bar", "column", "line", "area",
		"pie", "donut", "funnel", "scatter", "treemap", "sankey", "combo", "radar", "table", "pivot")
}

// Widget is one figure or chart of a dashboard.
type Widget struct {
	ID             string                  `json:"id" jsonschema:"required"`
	Type           ChartType               `json:"type,omitzero" jsonschema_description:"metric if omitted."`
	Title          Label                   `json:"title,omitzero"`
	Description    Label                   `json:"description,omitzero"`
	Dataset        string                  `json:"dataset" jsonschema:"required"`
	Values         []string                `json:"values" jsonschema:"required,minItems=1" jsonschema_description:"Names of the dataset's measures."`
	Dimensions     []string                `json:"dimensions,omitzero" jsonschema_description:"Names of the dataset's dimensions. None gives one number."`
	Filter         shape.Object            `json:"filter,omitzero" jsonschema_description:"A where filter on the fields of the dataset's object."`
	CompareTo      *CompareTo              `json:"compareTo,omitzero"`
	FilterBindings shape.Map[FieldOrFalse] `json:"filterBindings,omitzero" jsonschema_description:"A dashboard filter's name, or dateRange, to the field that it applies to here, or false to opt out."`
	Options        WidgetOptions           `json:"options,omitzero"`

	Display
	Layout           *Placement   `json:"layout,omitzero"`
	ColorVariant     string       `json:"colorVariant,omitzero" jsonschema:"enum=default,enum=blue,enum=teal,enum=orange,enum=purple,enum=success,enum=warning,enum=danger"`
	ChartConfig      *ChartConfig `json:"chartConfig,omitzero"`
	RequiresObject   string       `json:"requiresObject,omitzero"`
	RequiresService  string       `json:"requiresService,omitzero"`
	SuppressWarnings []string     `json:"suppressWarnings,omitzero"`
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (Widget) JSONSchemaExtend(s *jsonschema.Schema) {
	for _, key := range []string{"object", "aggregate", "categoryField", "valueField"} {
		refuseRetired(s, key, "draft a dataset over the object, and name it in dataset, its measures in values and its dimensions in dimensions")
	}
}

// CompareTo sets a widget's figures beside those of an earlier period.
type CompareTo struct {
	Kind      string `json:"kind" jsonschema:"required,enum=previousPeriod,enum=previousYear"`
	Dimension string `json:"dimension,omitzero" jsonschema_description:"The date dimension to shift."`
}

// WidgetOptions holds the options of a widget that the server reads. Any other key is allowed and ignored.
type WidgetOptions struct {
	SortBy          string           `json:"sortBy,omitzero" jsonschema_description:"One of the widget's dimensions or values."`
	SortOrder       string           `json:"sortOrder,omitzero" jsonschema:"enum=asc,enum=desc"`
	Limit           int              `json:"limit,omitzero" jsonschema:"minimum=1"`
	DateGranularity Granularity      `json:"dateGranularity,omitzero"`
	StageOrder      []jsontext.Value `json:"stageOrder,omitzero" jsonschema_description:"Values of the first dimension, in the order to show them."`
	Color           string           `json:"color,omitzero"`
	Currency        string           `json:"currency,omitzero"`
	Format          string           `json:"format,omitzero"`
	Suffix          string           `json:"suffix,omitzero"`

	// Written lists every key that was given, known or not.
	Written []string `json:"-"`
}

type widgetOptions WidgetOptions

// UnmarshalJSON implements json.Unmarshaler.
func (o *WidgetOptions) UnmarshalJSON(raw []byte) error {
	for key := range gjson.ParseBytes(raw).ForEach {
		o.Written = append(o.Written, key.Str)
	}
	return json.Unmarshal(raw, (*widgetOptions)(o))
}

// JSONSchemaExtend implements jsonschema's extension hook.
func (WidgetOptions) JSONSchemaExtend(s *jsonschema.Schema) { s.AdditionalProperties = nil }

// Placement is a widget's cell in the dashboard's grid.
type Placement struct {
	X float64 `json:"x" jsonschema:"required"`
	Y float64 `json:"y" jsonschema:"required"`
	W float64 `json:"w" jsonschema:"required"`
	H float64 `json:"h" jsonschema:"required"`
}

// ChartStyle holds a chart's display-only keys.
type ChartStyle struct {
	Title          Label          `json:"title,omitzero"`
	Subtitle       Label          `json:"subtitle,omitzero"`
	Description    Label          `json:"description,omitzero"`
	Series         []Series       `json:"series,omitzero"`
	Colors         jsontext.Value `json:"colors,omitzero"`
	Height         float64        `json:"height,omitzero"`
	ShowLegend     DefaultTrue    `json:"showLegend,omitzero"`
	ShowDataLabels bool           `json:"showDataLabels,omitzero"`
	Annotations    []shape.Object `json:"annotations,omitzero"`
	Interaction    shape.Object   `json:"interaction,omitzero"`
	Aria           shape.Object   `json:"aria,omitzero"`
}

// ChartConfig styles a widget's chart.
type ChartConfig struct {
	Type  ChartType `json:"type,omitzero"`
	XAxis *Axis     `json:"xAxis,omitzero"`
	YAxis []Axis    `json:"yAxis,omitzero"`
	ChartStyle
}

// Axis styles the axis of a dimension or measure.
type Axis struct {
	Field         string      `json:"field" jsonschema:"required" jsonschema_description:"A dimension or measure."`
	Title         Label       `json:"title,omitzero"`
	Format        string      `json:"format,omitzero"`
	Min           *float64    `json:"min,omitzero"`
	Max           *float64    `json:"max,omitzero"`
	StepSize      float64     `json:"stepSize,omitzero"`
	ShowGridLines DefaultTrue `json:"showGridLines,omitzero"`
	Position      string      `json:"position,omitzero"`
	Logarithmic   bool        `json:"logarithmic,omitzero"`
}

// Series styles one measure of a chart.
type Series struct {
	Name      string  `json:"name" jsonschema:"required" jsonschema_description:"A measure."`
	Label     Label   `json:"label,omitzero"`
	Type      string  `json:"type,omitzero"`
	Color     string  `json:"color,omitzero"`
	Stack     string  `json:"stack,omitzero"`
	YAxis     string  `json:"yAxis,omitzero" jsonschema:"enum=left,enum=right"`
	Variant   string  `json:"variant,omitzero"`
	DashArray string  `json:"dashArray,omitzero"`
	Opacity   float64 `json:"opacity,omitzero"`
}
