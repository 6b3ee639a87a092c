package chart

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	// steps is the number of intervals on an axis of values.
	steps = 4
	// maxAxisLabels is how many categories are named under a plot.
	maxAxisLabels = 7
	// maxMarkers is the longest line whose points are each marked.
	maxMarkers = 40
)

// scale is an axis from low to low+steps*step, with zero on one of its lines.
type scale struct{ low, step float64 }

func scaleOf(series []Series) scale {
	var least, most float64
	whole := true
	for _, s := range series {
		for _, p := range s.Points {
			least, most, whole = min(least, p.Value), max(most, p.Value), whole && p.Value == math.Trunc(p.Value)
		}
	}
	unit := math.Pow(10, math.Floor(math.Log10(max(most/steps-least/steps, 1e-9))))
	if whole {
		unit = max(unit, 1)
	}
	var s scale
	for _, multiple := range []float64{1, 2, 3, 5, 10, 20} {
		s.step = unit * multiple
		if s.low = math.Floor(least/s.step) * s.step; s.low+steps*s.step >= most {
			break
		}
	}
	return s
}

// share places a value on the axis, in percent from its low end.
func (s scale) share(v float64) float64 { return (v - s.low) / (steps * s.step) * 100 }

func (s scale) y(v float64) float64 { return 100 - s.share(v) }

func (d *drawing) axis(side string, s scale, format func(float64) string) {
	d.Add(`<div class="axis %s" aria-hidden="true">`, side)
	for i := steps; i >= 0; i-- {
		d.Add(`<span>%s</span>`, format(s.low+float64(i)*s.step))
	}
	d.Add(`</div>`)
}

// plot draws columns, lines, areas or dots between axes. A combo has its first
// series as columns, and the others as lines against an axis of their own.
func (d *drawing) plot() {
	columns := len(d.Series)
	switch d.Kind {
	case "line", "area", "scatter":
		columns = 0
	case "combo":
		columns = min(columns, 1)
		if len(d.Series) > 1 && d.Series[1].Earlier {
			columns = 2
		}
	}
	left, right := scaleOf(d.Series), scaleOf(d.Series[columns:])
	d.Add(`<div class="plot">`)
	if columns > 0 && columns < len(d.Series) {
		left = scaleOf(d.Series[:columns])
		d.axis("right", right, d.Series[columns].Format)
	}
	d.axis("left", left, d.Series[0].Format)
	d.Add(`<svg role="img" aria-label="%s chart">`, d.Kind)
	for i := range steps + 1 {
		d.Add(`<line class="rule" x2="100%%" y1="%d%%" y2="%[1]d%%"/>`, i*100/steps)
	}
	for i := range d.Series {
		if i < columns {
			d.columns(i, columns, left)
		} else {
			d.line(i, right)
		}
	}
	d.categories()
	d.Add(`</svg></div>`)
	d.legend()
}

// band is the width of one category, in percent.
func (d *drawing) band() float64 { return 100 / float64(len(d.Labels)) }

func (d *drawing) x(i int) float64 {
	if len(d.Positions) > 1 {
		if least, most := slices.Min(d.Positions), slices.Max(d.Positions); most > least {
			return 5 + 90*(d.Positions[i]-least)/(most-least)
		}
	}
	return (float64(i) + .5) * d.band()
}

// categories names as many categories as fit, each in a box that cuts a long name short.
func (d *drawing) categories() {
	width := max(d.band(), 100.0/maxAxisLabels)
	free := math.Inf(-1)
	for i, label := range d.Labels {
		if start := d.x(i) - width/2; start >= free-1e-6 {
			free = start + width
			d.Add(`<foreignObject x="%.2f%%" y="100%%" width="%.2f%%" height="36"><div class="category" title="%s">%[3]s</div></foreignObject>`, start, width, label)
		}
	}
}

func (d *drawing) columns(series, of int, s scale) {
	width := min(d.band()*.72/float64(of), 14)
	for i, p := range d.Series[series].Points {
		if p.Text != "" {
			top, bottom := s.y(max(p.Value, 0)), s.y(min(p.Value, 0))
			d.linked(p, func() {
				d.Add(`<rect class="%s" x="%.2f%%" y="%.2f%%" width="%.2f%%" height="%.2f%%" rx="2"><title>%s</title></rect>`,
					d.class(series), d.x(i)+width*(float64(series)-float64(of)/2), top, width*.94, bottom-top, d.tip(series, i))
			})
		}
	}
}

func (d *drawing) line(series int, s scale) {
	points := d.Series[series].Points
	var stroke, area strings.Builder
	for i, p := range points {
		if p.Text == "" {
			continue
		}
		command := "L"
		if i == 0 || points[i-1].Text == "" { // a missing figure breaks the line
			command = "M"
			fmt.Fprintf(&area, "M%.2f %.2f", d.x(i), s.y(0))
		}
		fmt.Fprintf(&stroke, "%s%.2f %.2f", command, d.x(i), s.y(p.Value))
		fmt.Fprintf(&area, "L%.2f %.2f", d.x(i), s.y(p.Value))
		if i == len(points)-1 || points[i+1].Text == "" {
			fmt.Fprintf(&area, "V%.2fZ", s.y(0))
		}
	}
	d.Add(`<g class="%s">`, d.class(series))
	if d.Kind != "scatter" {
		d.Add(`<svg viewBox="0 0 100 100" preserveAspectRatio="none">`)
		if d.Kind == "area" {
			d.Add(`<path class="area" d="%s"/>`, area.String())
		}
		d.Add(`<path class="line" d="%s"/></svg>`, stroke.String())
	}
	radius := 4
	if len(points) > maxMarkers && d.Kind != "scatter" {
		radius = 2
	}
	for i, p := range points {
		if p.Text != "" {
			d.linked(p, func() {
				d.Add(`<circle cx="%.2f%%" cy="%.2f%%" r="%d"><title>%s</title></circle>`, d.x(i), s.y(p.Value), radius, d.tip(series, i))
			})
		}
	}
	d.Add(`</g>`)
}

// rows draws a bar for each figure, beside its category. A funnel's are centred.
func (d *drawing) rows() {
	var least, most float64
	for _, s := range d.Series {
		for _, p := range s.Points {
			least, most = min(least, p.Value), max(most, p.Value)
		}
	}
	span := max(most-least, math.SmallestNonzeroFloat64)
	d.Add(`<div class="bars">`)
	for i, label := range d.Labels {
		for series, s := range d.Series {
			p := s.Points[i]
			start, width := (min(p.Value, 0)-least)/span*100, math.Abs(p.Value)/span*100
			if d.Kind == "funnel" {
				start = 50 - width/2
			}
			d.Add(`<span title="%s">%[1]s</span><svg aria-hidden="true">`, label)
			d.linked(p, func() {
				d.Add(`<rect class="%s" x="%.2f%%" width="%.2f%%" height="100%%" rx="3"/>`, d.class(series), start, width)
			})
			d.Add(`</svg><span class="number">%s</span>`, p.Text)
			label = ""
		}
	}
	d.Add(`</div>`)
	d.legend()
}
