package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/analytics"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/chart"
)

// These limit what a chart draws. The table under it shows the rest.
const (
	maxCategories = 40
	maxDates      = 400
	maxSeries     = 10
)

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

func pointOf(measure analytics.Column, v any, url string) chart.Point {
	n, ok := number(v)
	if !ok {
		return chart.Point{}
	}
	return chart.Point{Value: n, Text: measure.Text(v), URL: url}
}

// axisFormat returns a function that abbreviates a measure's values for an axis.
func axisFormat(measure analytics.Column) func(float64) string {
	if !strings.Contains(measure.Format, "%") && measure.Format != "percent" {
		measure.Format = measure.Format[:max(0, strings.IndexAny(measure.Format, "0#"))] + "0.[00]a"
	}
	return func(v float64) string { return measure.Text(decimal.NewFromFloat(v)) }
}

// chartOf takes its categories from the first dimension, and a series from each
// measure and each value of the other dimensions. A chart of shares has one series.
func (f *figure) chartOf(t *analytics.Table, kind string) chart.Chart {
	c := chart.Chart{Kind: kind}
	if len(t.Dimensions) == 0 {
		c.Series = []chart.Series{{Name: "Total", Format: axisFormat(t.Measures[0])}}
		for i, measure := range t.Measures {
			c.Labels, c.Series[0].Points = append(c.Labels, measure.Label), append(c.Series[0].Points, pointOf(measure, t.Total.Values[i], f.links.to(nil, nil, measure)))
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
				url := ""
				if period == 0 {
					url = f.links.to(t.Dimensions, row.Keys, t.Measures[i])
				}
				c.Series[(group*len(t.Measures)+i)*periods+period].Points[category] = pointOf(t.Measures[i], v, url)
			}
		}
	}
	return c
}
