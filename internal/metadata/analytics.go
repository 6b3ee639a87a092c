package metadata

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/shape"
)

// Dataset names the dimensions and measures that widgets, reports and charts pick from.
type Dataset struct {
	Item
	Label      Label        `json:"label" jsonschema:"required"`
	Object     string       `json:"object" jsonschema:"required"`
	Filter     shape.Object `json:"filter,omitzero"`
	Include    []string     `json:"include,omitzero" jsonschema_description:"Paths of up to three lookups, such as account or account.owner, through which a field may then be named."`
	Dimensions []Dimension  `json:"dimensions" jsonschema:"required"`
	Measures   []Measure    `json:"measures" jsonschema:"required"`
	Display

	dimensionAt, measureAt map[string]int
}

// Dimension returns the dimension of a name, or nil.
func (d *Dataset) Dimension(name string) *Dimension {
	return element(d.Dimensions, d.dimensionAt, name)
}

// Measure returns the measure of a name, or nil.
func (d *Dataset) Measure(name string) *Measure { return element(d.Measures, d.measureAt, name) }

// Granularity is the size of the buckets into which dates are grouped.
type Granularity string

// JSONSchema implements jsonschema's custom schema hook.
func (Granularity) JSONSchema() *jsonschema.Schema {
	return oneOfWords("day", "week", "month", "quarter", "year")
}

// Dimension is something to group by.
type Dimension struct {
	Name            string      `json:"name" jsonschema:"required"`
	Field           string      `json:"field" jsonschema:"required"`
	Label           Label       `json:"label,omitzero"`
	Description     Label       `json:"description,omitzero"`
	Type            string      `json:"type,omitzero" jsonschema:"enum=string,enum=number,enum=date,enum=boolean,enum=lookup"`
	DateGranularity Granularity `json:"dateGranularity,omitzero"`
}

// Measure is a number computed for each group.
type Measure struct {
	Name        string       `json:"name" jsonschema:"required"`
	Label       Label        `json:"label,omitzero"`
	Description Label        `json:"description,omitzero"`
	Aggregate   string       `json:"aggregate,omitzero" jsonschema:"enum=count,enum=sum,enum=avg,enum=min,enum=max,enum=count_distinct"`
	Field       string       `json:"field,omitzero" jsonschema_description:"Not needed for count."`
	Filter      shape.Object `json:"filter,omitzero"`
	Derived     *Derived     `json:"derived,omitzero" jsonschema_description:"In place of aggregate: computed from other measures after grouping."`
	Format      string       `json:"format,omitzero" jsonschema_description:"A numeral pattern such as 0,0 or 0.0%."`
	Currency    string       `json:"currency,omitzero"`
}

// Derived computes a measure from others.
type Derived struct {
	Op string   `json:"op" jsonschema:"required,enum=ratio,enum=sum,enum=difference,enum=product"`
	Of []string `json:"of" jsonschema:"required,minItems=1"`
}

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

// WidgetOptions is an open bag, of which these keys are read.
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

// ReportJoined is the type of a report that is made of blocks.
const ReportJoined = "joined"

// Report is a table of a dataset's figures, or several.
type Report struct {
	Item
	Label Label  `json:"label" jsonschema:"required"`
	Type  string `json:"type,omitzero" jsonschema:"enum=tabular,enum=summary,enum=matrix,enum=joined" jsonschema_description:"tabular if omitted."`
	ReportTable
	Blocks    []ReportBlock `json:"blocks,omitzero" jsonschema_description:"The tables of a joined report."`
	Drilldown DefaultTrue   `json:"drilldown,omitzero"`
	Icon      string        `json:"icon,omitzero"`
	Color     string        `json:"color,omitzero"`
	Aria      shape.Object  `json:"aria,omitzero"`
}

// ReportBlock is one table of a joined report.
type ReportBlock struct {
	Name        string `json:"name" jsonschema:"required"`
	Label       Label  `json:"label,omitzero"`
	Description Label  `json:"description,omitzero"`
	Type        string `json:"type,omitzero" jsonschema:"enum=tabular,enum=summary,enum=matrix"`
	ReportTable
}

// ReportTable is what a report and a block of one have in common.
type ReportTable struct {
	Dataset       string        `json:"dataset,omitzero"`
	Values        []string      `json:"values,omitzero" jsonschema_description:"Names of the dataset's measures."`
	Rows          []string      `json:"rows,omitzero" jsonschema_description:"Names of the dataset's dimensions."`
	Columns       []string      `json:"columns,omitzero" jsonschema_description:"The dimensions across a matrix."`
	RuntimeFilter shape.Object  `json:"runtimeFilter,omitzero" jsonschema_description:"A where filter on the fields of the dataset's object."`
	Order         []ReportOrder `json:"order,omitzero"`
	Chart         *ReportChart  `json:"chart,omitzero"`
}

// ReportOrder sorts a report by one of its dimensions or measures.
type ReportOrder struct {
	By        string `json:"by" jsonschema:"required"`
	Direction string `json:"direction,omitzero" jsonschema:"enum=asc,enum=desc"`
}

// ReportChart draws a report's figures.
type ReportChart struct {
	Type  ChartType `json:"type" jsonschema:"required"`
	XAxis string    `json:"xAxis,omitzero" jsonschema_description:"A dimension."`
	YAxis string    `json:"yAxis,omitzero" jsonschema_description:"A measure."`
	ChartStyle
}
