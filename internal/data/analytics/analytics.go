// Package analytics computes the figures of dashboards, reports and chart views
// from their datasets. It reads through a records.Session, so the viewer's
// rights apply, on the live catalog or on the draft view.
package analytics

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// MaxRows is the most rows that a table holds.
const MaxRows = 1000

// Query picks dimensions and measures of a dataset by name.
type Query struct {
	Dataset            string
	Dimensions, Values []string
	// Where narrows the dataset's own filter. It may hold macros.
	Where *filter.Filter
	// Granularity, if set, replaces that of each date dimension.
	Granularity metadata.Granularity
	// Order is applied first. After it, options keep their declared order, lookups sort by title, and other values
	// ascend, with "no value" last.
	Order []metadata.ReportOrder
	// Stages puts these values of the first dimension before all others.
	Stages    []any
	Limit     int
	CompareTo *metadata.CompareTo
}

// Table is the answer to a Query.
type Table struct {
	Dimensions, Measures []Column
	// Rows has one row for each group. With no dimensions that is Total alone.
	Rows []Row
	// Total is computed from the records, so it is right for averages and ratios too.
	Total Row
	// Omitted counts the groups past the limit.
	Omitted int
	// ComparedWith names the period of each Row.Previous, and is empty if there is none.
	ComparedWith string
	// RowTotals and ColumnTotals are the margins of a matrix or a pivot.
	RowTotals, ColumnTotals *Table
}

// Row is the figures of one group.
type Row struct {
	// Keys are the group's values as stored, or a date bucket such as 2027-Q1. Labels shows each.
	Keys   []any
	Labels []string
	// Values has a decimal.Decimal for each measure, nil where there is no
	// figure, and text for the minimum or maximum of a date.
	Values, Previous []any
}

// run is a query resolved against its dataset.
type run struct {
	Query
	session  *records.Session
	dataset  *metadata.Dataset
	compiled *compile.CompiledDataset
	object   *metadata.Object
	// dimensions and measures describe the query's; aggregated is what the measures are computed from.
	dimensions, measures []Column
	aggregated           []*metadata.Measure
}

// Run computes a query.
func Run(s *records.Session, q Query) (*Table, error) {
	t, err := allGroups(s, q)
	if err != nil {
		return nil, err
	}
	shown := min(len(t.Rows), cmp.Or(q.Limit, MaxRows), MaxRows)
	t.Rows, t.Omitted = t.Rows[:shown], len(t.Rows)-shown
	return t, nil
}

func allGroups(s *records.Session, q Query) (*Table, error) {
	r, err := resolve(s, q)
	if err != nil {
		return nil, err
	}
	env := &filter.Env{Env: expr.Env{Now: s.ViewerNow()}}
	if s.Actor.User != nil {
		env.User = s.Rights().User()
	}
	where, err := filter.And(r.compiled.Where, q.Where).Bind(env)
	if err != nil {
		return nil, err
	}
	t := &Table{Dimensions: r.dimensions, Measures: r.measures}
	if t.Rows, t.Total, err = r.figures(where); err != nil {
		return nil, err
	}
	t.Rows = r.fillGaps(t.Rows)
	if q.CompareTo != nil {
		if err := r.compare(t, where); err != nil {
			return nil, err
		}
	}
	if err := r.label(t.Rows); err != nil {
		return nil, err
	}
	r.sort(t.Rows)
	return t, nil
}

func resolve(s *records.Session, q Query) (*run, error) {
	r := &run{Query: q, session: s}
	entry := s.Catalog.Get(metadata.Key{Type: metadata.TypeDataset, Name: q.Dataset})
	if entry == nil || len(entry.Errors) > 0 {
		return nil, problem.Refuse(problem.Invalid, "", "the dataset %s is missing or has errors; repair its draft first", problem.Either(problem.Quote(q.Dataset), "behind these figures"))
	}
	r.dataset, r.compiled = catalog.Lookup[metadata.Dataset, compile.CompiledDataset](s.Catalog, metadata.TypeDataset, q.Dataset)
	r.object = s.Catalog.Objects().Object(r.dataset.Object)
	for _, name := range q.Dimensions {
		dimension := r.dataset.Dimension(name)
		if dimension == nil {
			return nil, problem.Refuse(problem.Invalid, "", "the dataset %s has no dimension %s; use one that it declares", q.Dataset, problem.Quote(name))
		}
		column := Column{Name: name, Field: r.field(dimension.Field), path: dimension.Field}
		column.Label = cmp.Or(string(dimension.Label), string(column.Field.Label), name)
		if isDated(column.Field) {
			column.Granularity = cmp.Or(q.Granularity, dimension.DateGranularity, "day")
		}
		r.dimensions = append(r.dimensions, column)
	}
	seen := map[string]bool{}
	for _, name := range q.Values {
		measure := r.dataset.Measure(name)
		if measure == nil {
			return nil, problem.Refuse(problem.Invalid, "", "the dataset %s has no measure %s; use one that it declares", q.Dataset, problem.Quote(name))
		}
		r.measures = append(r.measures, r.measureColumn(measure))
		r.need(measure, seen)
	}
	return r, nil
}

// field returns the field at the end of a path that the dataset's check has accepted.
func (r *run) field(path string) (field *metadata.Field) {
	object := r.object
	for name := range strings.SplitSeq(path, ".") {
		field = object.Field(name)
		object = r.session.Catalog.Objects().Object(field.Target())
	}
	return field
}

func isDated(field *metadata.Field) bool {
	return field.Kind().IsDated()
}

// need notes the aggregates from which a measure is computed.
func (r *run) need(measure *metadata.Measure, seen map[string]bool) {
	if seen[measure.Name] {
		return
	}
	seen[measure.Name] = true
	if measure.Derived == nil {
		r.aggregated = append(r.aggregated, measure)
		return
	}
	for _, name := range measure.Derived.Of {
		r.need(r.dataset.Measure(name), seen)
	}
}

// figures computes the groups and the total of the records that match.
func (r *run) figures(where *filter.Filter) (rows []Row, total Row, err error) {
	totals, err := r.groups(where, nil)
	if err != nil {
		return nil, Row{}, err
	}
	if len(totals) == 0 {
		totals = []Row{{Values: r.nothing()}}
	}
	if len(r.dimensions) == 0 {
		return totals, totals[0], nil
	}
	rows, err = r.groups(where, r.dimensions)
	return rows, totals[0], err
}

func (r *run) groups(where *filter.Filter, by []Column) ([]Row, error) {
	q := records.Aggregate{Object: r.object.Name, Where: where}
	for _, column := range by {
		q.GroupBy = append(q.GroupBy, records.Group{Field: column.path, DateGranularity: string(column.Granularity), Alias: column.Name})
	}
	for _, m := range r.aggregated {
		q.Aggregations = append(q.Aggregations, records.Aggregation{Function: m.Aggregate, Field: m.Field, Alias: m.Name, Filter: r.compiled.MeasureWhere[m.Name]})
	}
	groups, err := r.session.Aggregate(q)
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(groups.Rows))
	for i, group := range groups.Rows {
		rows[i] = Row{Keys: slices.Clip(group[:len(by)]), Values: r.values(group[len(by):])}
	}
	return rows, nil
}

// nothing is the figures of a group with no records.
func (r *run) nothing() []any {
	aggregates := make([]any, len(r.aggregated))
	for i, m := range r.aggregated {
		if m.Aggregate == "count" || m.Aggregate == "count_distinct" || m.Aggregate == "sum" {
			aggregates[i] = decimal.Zero
		}
	}
	return r.values(aggregates)
}

// values computes the query's measures from a group's aggregates.
func (r *run) values(aggregates []any) []any {
	known := make(map[string]any, len(aggregates))
	for i, m := range r.aggregated {
		known[m.Name] = aggregates[i]
	}
	values := make([]any, len(r.Values))
	for i, name := range r.Values {
		values[i] = r.derive(name, known)
	}
	return values
}

// A product is rounded to maxDecimals, and a figure past maxDigits is dropped, so
// that a chain of derived measures cannot grow without bound.
const maxDecimals, maxDigits = 16, 300

// derive gives a measure's figure. There is none for a ratio to zero, or if an operand has none.
func (r *run) derive(name string, known map[string]any) any {
	if v, ok := known[name]; ok {
		return v
	}
	known[name] = nil
	derived := r.dataset.Measure(name).Derived
	var result decimal.Decimal
	for i, of := range derived.Of {
		operand, ok := value.Decimal(r.derive(of, known))
		switch {
		case !ok || i > 0 && derived.Op == "ratio" && operand.IsZero():
			return nil
		case i == 0:
			result = operand
		case derived.Op == "ratio":
			result = result.Div(operand)
		case derived.Op == "sum":
			result = result.Add(operand)
		case derived.Op == "difference":
			result = result.Sub(operand)
		default:
			result = result.Mul(operand).Round(maxDecimals)
		}
		if result.NumDigits() > maxDigits {
			return nil
		}
	}
	known[name] = result
	return result
}
