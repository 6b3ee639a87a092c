package published

import (
	"cmp"
	"html/template"
	"math"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/analytics"
	"github.com/draftgate/draftgate/internal/console/chart"
	"github.com/draftgate/draftgate/internal/diff"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/value"
)

// A chart draws this much. The table under it has the rest.
const (
	maxCategories = 40
	maxDates      = 400
	maxSeries     = 10
	// maxAcross is how many groups go across a matrix.
	maxAcross = 50
)

// figure is a table of figures as numbers, a chart or a table.
type figure struct {
	Metrics []metric
	Chart   template.HTML
	Table   *figureTable
	// Folded puts the table behind a disclosure, as the chart's text alternative.
	Folded, Empty bool
	Note          string
}

type metric struct {
	Label, Text string
	// Change compares the figure with Earlier, that of Period.
	Change, Earlier, Period string
	// Percent fills a gauge, if HasGauge.
	Percent  float64
	HasGauge bool
}

type figureTable struct {
	// The first Keys columns name the group.
	Keys        int
	Head, Total []string
	Rows        [][]string
}

// newFigure shows a table as a chart type of the metadata.
func newFigure(t *analytics.Table, kind string) *figure {
	f := &figure{}
	if t.Omitted > 0 {
		f.Note = diff.Count(t.Omitted, "further group") + " not shown."
	}
	isGauge := kind == "gauge" || kind == "solid-gauge" || kind == "bullet"
	switch {
	case isGauge || kind == "metric" || kind == "kpi" || len(t.Dimensions) == 0 && len(t.Measures) == 1:
		f.Metrics, f.Note = metricsOf(t, isGauge), ""
	case len(t.Rows) == 0:
		f.Empty = true
	case kind == "table" || kind == "pivot":
		f.Table = f.tableOf(t)
	default:
		f.Chart, f.Table, f.Folded = f.chartOf(t, kind).HTML(), f.tableOf(t), true
	}
	return f
}

// number is a figure as a coordinate.
func number(v any) (float64, bool) {
	n, ok := value.Decimal(v)
	return min(max(n.InexactFloat64(), -1e300), 1e300), ok
}

// metricsOf shows the totals. A gauge is filled by a percentage, or else by the first figure's share of the second.
func metricsOf(t *analytics.Table, isGauge bool) []metric {
	metrics := make([]metric, len(t.Measures))
	for i, measure := range t.Measures {
		m := &metrics[i]
		if m.Text = measure.Text(t.Total.Values[i]); len(t.Measures) > 1 {
			m.Label = measure.Label
		}
		now, known := number(t.Total.Values[i])
		if t.Total.Previous != nil {
			m.Earlier, m.Period = measure.Text(t.Total.Previous[i]), t.ComparedWith
			if before, _ := number(t.Total.Previous[i]); before != 0 && known && now != before {
				if m.Change = "▲ "; now < before {
					m.Change = "▼ "
				}
				m.Change += analytics.Column{Format: "percent"}.Text(math.Abs((now - before) / before))
			}
		}
		whole := 0.0
		if strings.Contains(measure.Format, "%") || measure.Format == "percent" {
			whole = 1
		} else if measure.Suffix == "%" {
			whole = 100
		} else if i == 0 && len(t.Measures) > 1 {
			whole, _ = number(t.Total.Values[1])
		}
		if m.HasGauge = isGauge && known && whole > 0; m.HasGauge {
			m.Percent = min(max(now/whole*100, 0), 100)
		}
	}
	return metrics
}

// groups numbers the distinct values of some of a table's dimensions, in the order in which they come.
type groups struct {
	from, to int
	index    map[string]int
	labels   []string
}

func groupsOf(rows []analytics.Row, from, to int) *groups {
	g := &groups{from: from, to: to, index: map[string]int{}}
	for _, row := range rows {
		if _, known := g.index[g.key(row)]; !known {
			g.index[g.key(row)] = len(g.labels)
			g.labels = append(g.labels, strings.Join(row.Labels[from:to], " · "))
		}
	}
	return g
}

func (g *groups) key(row analytics.Row) string { return value.Text(row.Keys[g.from:g.to]) }

func (g *groups) of(row analytics.Row) int { return g.index[g.key(row)] }

func pointOf(measure analytics.Column, v any) chart.Point {
	n, ok := number(v)
	if !ok {
		return chart.Point{}
	}
	return chart.Point{Value: n, Text: measure.Text(v)}
}

// axisFormat writes a measure's values short.
func axisFormat(measure analytics.Column) func(float64) string {
	if !strings.Contains(measure.Format, "%") && measure.Format != "percent" {
		measure.Format = measure.Format[:max(0, strings.IndexAny(measure.Format, "0#"))] + "0.[00]a"
	}
	return func(v float64) string { return measure.Text(v) }
}

// chartOf takes its categories from the first dimension, and a series from each
// measure and each value of the other dimensions. A chart of shares has one series.
func (f *figure) chartOf(t *analytics.Table, kind string) chart.Chart {
	c := chart.Chart{Kind: kind}
	if len(t.Dimensions) == 0 {
		c.Series = []chart.Series{{Name: "Total", Format: axisFormat(t.Measures[0])}}
		for i, measure := range t.Measures {
			c.Labels, c.Series[0].Points = append(c.Labels, measure.Label), append(c.Series[0].Points, pointOf(measure, t.Total.Values[i]))
		}
		return c
	}
	split, limit := 1, maxCategories
	if kind == "pie" || kind == "donut" || kind == "treemap" {
		split = len(t.Dimensions)
	} else if kind == "line" || kind == "area" || kind == "scatter" || t.Dimensions[0].Granularity != "" {
		limit = maxDates
	}
	categories, kinds := groupsOf(t.Rows, 0, split), groupsOf(t.Rows, split, len(t.Dimensions))
	c.Labels = categories.labels[:min(len(categories.labels), limit)]
	if len(categories.labels) > limit || len(kinds.labels) > maxSeries {
		f.Note += " The chart leaves out some of the groups that are among the figures."
	}
	periods := 1
	if t.ComparedWith != "" && kind != "sankey" {
		periods = 2
	}
	for _, label := range kinds.labels[:min(len(kinds.labels), maxSeries)] {
		for _, measure := range t.Measures {
			name := cmp.Or(label, measure.Label)
			if label != "" && len(t.Measures) > 1 {
				name += " · " + measure.Label
			}
			for _, name := range []string{name, name + ", " + t.ComparedWith}[:periods] {
				c.Series = append(c.Series, chart.Series{Name: name, Earlier: len(c.Series)%periods == 1, Points: make([]chart.Point, len(c.Labels)), Format: axisFormat(measure)})
			}
		}
	}
	if kind == "scatter" && t.Dimensions[0].Field.Kind() == metadata.KindNumber && !slices.Contains(c.Labels, analytics.NoValue) {
		c.Positions = make([]float64, len(c.Labels))
	}
	for _, row := range t.Rows {
		category, group := categories.of(row), kinds.of(row)
		if category >= limit || group >= maxSeries {
			continue
		}
		if c.Positions != nil {
			c.Positions[category], _ = number(row.Keys[0])
		}
		for period, values := range [][]any{row.Values, row.Previous}[:periods] {
			for i, v := range values {
				c.Series[(group*len(t.Measures)+i)*periods+period].Points[category] = pointOf(t.Measures[i], v)
			}
		}
	}
	return c
}

// figuresOf writes a row's figures, each followed by that of the earlier period if there is one.
func figuresOf(t *analytics.Table, row analytics.Row) (texts []string) {
	for i, measure := range t.Measures {
		if texts = append(texts, measure.Text(row.Values[i])); t.ComparedWith != "" {
			var earlier any
			if row.Previous != nil {
				earlier = row.Previous[i]
			}
			texts = append(texts, measure.Text(earlier))
		}
	}
	return texts
}

func (f *figure) tableOf(t *analytics.Table) *figureTable {
	down := cmp.Or(t.RowTotals, t)
	table := &figureTable{Keys: len(down.Dimensions)}
	for _, dimension := range down.Dimensions {
		table.Head = append(table.Head, dimension.Label)
	}
	var measures []string
	for _, measure := range t.Measures {
		if measures = append(measures, measure.Label); t.ComparedWith != "" {
			measures = append(measures, t.ComparedWith)
		}
	}
	var across []analytics.Row
	if t.ColumnTotals != nil {
		if across = t.ColumnTotals.Rows; len(across) > maxAcross {
			across, f.Note = across[:maxAcross], f.Note+" "+diff.Count(len(across)-maxAcross, "further column")+" not shown."
		}
	}
	heading := func(group string) {
		for _, measure := range measures {
			if t.ColumnTotals != nil && len(measures) == 1 {
				measure = group
			} else if t.ColumnTotals != nil {
				measure = group + " · " + measure
			}
			table.Head = append(table.Head, measure)
		}
	}
	table.Total = make([]string, table.Keys)
	for _, column := range across {
		heading(strings.Join(column.Labels, " · "))
		table.Total = append(table.Total, figuresOf(t, column)...)
	}
	heading("Total")
	if table.Total = append(table.Total, figuresOf(t, t.Total)...); table.Keys == 0 {
		table.Rows, table.Total = [][]string{table.Total}, nil
		return table
	}
	table.Total[0] = "Total"

	inner := make(map[string]analytics.Row, len(t.Rows))
	for _, row := range t.Rows {
		inner[value.Text(row.Keys)] = row
	}
	for _, row := range down.Rows {
		texts := slices.Clone(row.Labels)
		for _, column := range across {
			if found, ok := inner[value.Text(slices.Concat(row.Keys, column.Keys))]; ok {
				texts = append(texts, figuresOf(t, found)...)
			} else {
				texts = append(texts, make([]string, len(measures))...)
			}
		}
		table.Rows = append(table.Rows, append(texts, figuresOf(t, row)...))
	}
	return table
}
