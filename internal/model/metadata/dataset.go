package metadata

import (
	"github.com/invopop/jsonschema"

	"github.com/draftgate/draftgate/internal/base/shape"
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
	NullLabel       Label       `json:"nullLabel,omitzero"`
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
