package analytics

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// WidgetQuery returns the query of one widget of a dashboard, under the filters that the viewer has chosen.
func WidgetQuery(s *records.Session, dashboard *metadata.Dashboard, widget *compile.CompiledWidget, chosen Chosen) (Query, error) {
	options := widget.Options
	q := Query{
		Dataset: widget.Dataset, Dimensions: widget.Dimensions, Values: widget.Values, Where: widget.Where,
		Granularity: options.DateGranularity, Limit: options.Limit, CompareTo: widget.CompareTo,
	}
	if options.SortBy != "" {
		q.Order = []metadata.ReportOrder{{By: options.SortBy, Direction: options.SortOrder}}
	}
	for _, raw := range options.StageOrder {
		stage, err := value.Decode(raw)
		if err != nil {
			return q, err
		}
		q.Stages = append(q.Stages, stage)
	}
	for _, control := range controlsOf(dashboard, chosen) {
		if field := boundField(s, widget, control.Key); field != nil {
			where, err := control.where(field, s.ViewerNow())
			if err != nil {
				return q, err
			}
			q.Where = filter.And(q.Where, where)
		}
	}
	return q, nil
}

// Widget computes a WidgetQuery, with the widget's formats.
func Widget(s *records.Session, dashboard *metadata.Dashboard, widget *compile.CompiledWidget, chosen Chosen) (*Table, error) {
	q, err := WidgetQuery(s, dashboard, widget, chosen)
	if err != nil {
		return nil, err
	}
	options, across := widget.Options, 0
	if widget.Type == "pivot" && len(q.Dimensions) > 1 {
		across = 1
	}
	t, err := withMargins(s, q, across)
	if err != nil {
		return nil, err
	}
	for i := range t.Measures {
		m := &t.Measures[i]
		m.Format, m.Currency, m.Suffix = cmp.Or(options.Format, m.Format), cmp.Or(options.Currency, m.Currency), options.Suffix
	}
	return t, nil
}

// Report computes one table of a report. Its dimensions are the rows, then the columns.
func Report(s *records.Session, table *compile.CompiledTable) (*Table, error) {
	return withMargins(s, ReportQuery(table), len(table.Columns))
}

// WholeReport is like Report, but leaves out no group, and has no margins.
func WholeReport(s *records.Session, table *compile.CompiledTable) (*Table, error) {
	return allGroups(s, ReportQuery(table))
}

// ReportQuery returns the query of one table of a report.
func ReportQuery(table *compile.CompiledTable) Query {
	return Query{Dataset: table.Dataset, Dimensions: slices.Concat(table.Rows, table.Columns), Values: table.Values, Where: table.Where, Order: table.Order}
}

// ChartQuery returns the query of a list view that has a chart block.
func ChartQuery(list *compile.CompiledList) Query {
	return Query{Dataset: list.Chart.Dataset, Dimensions: list.Chart.Dimensions, Values: list.Chart.Values, Where: list.Where}
}

// Chart computes a ChartQuery.
func Chart(s *records.Session, list *compile.CompiledList) (*Table, error) {
	return Run(s, ChartQuery(list))
}

// withMargins runs a query whose last dimensions go across a matrix, with the totals of its rows and columns.
func withMargins(s *records.Session, q Query, across int) (*Table, error) {
	t, err := Run(s, q)
	if err != nil || across == 0 {
		return t, err
	}
	rows, columns := q, q
	rows.Dimensions, columns.Dimensions = q.Dimensions[:len(q.Dimensions)-across], q.Dimensions[len(q.Dimensions)-across:]
	columns.Stages, columns.Limit = nil, 0
	if t.RowTotals, err = Run(s, rows); err != nil {
		return nil, err
	}
	t.ColumnTotals, err = Run(s, columns)
	return t, err
}
