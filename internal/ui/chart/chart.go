// Package chart draws figures as SVG for the stylesheet of the published app.
//
// Shapes stretch to the width of their box, while labels keep their size, so
// one drawing serves a phone and a desktop. Colours come from the classes c0 to c9.
package chart

import (
	"fmt"
	"html/template"

	"github.com/draftgate/draftgate/internal/ui/markup"
)

const colours = 10

// Chart is some series of figures over the same categories.
type Chart struct {
	// Kind is a chart type of the metadata. An unknown one is drawn as columns.
	Kind   string
	Labels []string
	// Positions, if set, places each category of a scatter chart on a numeric axis.
	Positions []float64
	// Series has at least one element.
	Series []Series
}

// Series has a point for each category.
type Series struct {
	Name   string
	Points []Point
	// Earlier marks a series that holds the previous series' figures for an earlier period.
	Earlier bool
	// Format writes a value for an axis.
	Format func(float64) string
}

// Point is one figure. It is missing if it has no Text.
type Point struct {
	Value float64
	Text  string
	// URL, if set, is the page to which the point leads. The caller vouches for it.
	URL string
}

// HTML draws the chart.
func (c Chart) HTML() template.HTML {
	d := &drawing{Chart: c}
	d.Add(`<div class="chart">`)
	switch c.Kind {
	case "pie", "donut":
		d.pie()
	case "horizontal-bar", "funnel":
		d.rows()
	case "radar":
		d.radar()
	case "treemap":
		d.treemap()
	case "sankey":
		d.sankey()
	default:
		d.plot()
	}
	d.Add(`</div>`)
	return d.Builder.HTML()
}

type drawing struct {
	Chart
	markup.Builder
}

func colour(i int) string { return fmt.Sprint("c", i%colours) }

// class colours a series. An earlier period is a faint copy of its series.
func (d *drawing) class(series int) string {
	current := -1
	for _, s := range d.Series[:series+1] {
		if !s.Earlier {
			current++
		}
	}
	if d.Series[series].Earlier {
		return colour(current) + " earlier"
	}
	return colour(current)
}

// tip is what hovering over a point says.
func (d *drawing) tip(series, i int) string {
	return d.Labels[i] + " · " + d.Series[series].Name + ": " + d.Series[series].Points[i].Text
}

// linked makes what draw adds a link to the point's page. The table beside a chart has the same links for the keyboard.
func (d *drawing) linked(p Point, draw func()) {
	if p.URL == "" {
		draw()
		return
	}
	d.Add(`<a href="%s" tabindex="-1">`, p.URL)
	draw()
	d.Add(`</a>`)
}

func (d *drawing) legend() {
	if len(d.Series) < 2 {
		return
	}
	d.Add(`<ul class="legend">`)
	for i, s := range d.Series {
		d.Add(`<li class="%s"><span>%s</span></li>`, d.class(i), s.Name)
	}
	d.Add(`</ul>`)
}

// positiveSum adds up the positive points. Only those have a share in a pie, treemap or sankey chart.
func positiveSum(points []Point) (sum float64) {
	for _, p := range points {
		sum += max(p.Value, 0)
	}
	return sum
}
