package app

import (
	"html/template"
	"math"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/data/analytics"
)

// figure is a query's result, shown as numbers, a chart or a table.
type figure struct {
	Metrics []metric
	Chart   template.HTML
	Table   *figureTable
	// Folded puts the table behind a disclosure, as the chart's text alternative.
	Folded, Empty bool
	Note          string

	links figureLinks
}

type metric struct {
	Label, Text, URL string
	// Change compares the figure with Earlier, that of Period.
	Change, Earlier, Period string
	// Percent fills a gauge, if HasGauge.
	Percent  float64
	HasGauge bool
}

// newFigure shows a table as kind, which is one of the chart types that metadata can name.
func newFigure(t *analytics.Table, kind string, links figureLinks) *figure {
	f := &figure{links: links}
	if t.Omitted > 0 {
		f.Note = wording.Count(t.Omitted, "further group") + " not shown."
	}
	isGauge := kind == "gauge" || kind == "solid-gauge" || kind == "bullet"
	switch {
	case isGauge || kind == "metric" || kind == "kpi" || len(t.Dimensions) == 0 && len(t.Measures) == 1:
		f.Metrics, f.Note = f.metricsOf(t, isGauge), ""
	case len(t.Rows) == 0:
		f.Empty = true
	case kind == "table" || kind == "pivot":
		f.Table = f.tableOf(t)
	default:
		f.Chart, f.Table, f.Folded = f.chartOf(t, kind).HTML(), f.tableOf(t), true
	}
	return f
}

// number converts a value to a finite float64 for drawing.
func number(v any) (float64, bool) {
	n, ok := value.Decimal(v)
	return min(max(n.InexactFloat64(), -1e300), 1e300), ok
}

// metricsOf shows the totals. A gauge is filled by a percentage, or else by the first figure's share of the second.
func (f *figure) metricsOf(t *analytics.Table, isGauge bool) []metric {
	metrics := make([]metric, len(t.Measures))
	for i, measure := range t.Measures {
		m := &metrics[i]
		m.URL = f.links.to(nil, nil, measure)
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
				m.Change += analytics.Column{Format: "percent"}.Text(decimal.NewFromFloat(min(math.Abs((now-before)/before), math.MaxFloat64)))
			}
		}
		whole := 0.0
		if measure.IsPercent() {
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
