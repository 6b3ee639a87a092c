package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// pie draws the first series as arcs of one thick circle.
func (d *drawing) pie() {
	points := d.Series[0].Points
	total, radius, thickness := positiveSum(points), 25, 50
	if d.Kind == "donut" {
		radius, thickness = 40, 20
	}
	d.Add(`<div class="round"><svg viewBox="-50 -50 100 100" role="img" aria-label="%s chart"><circle class="track" r="%d" stroke-width="%d"/>`, d.Kind, radius, thickness-1)
	var before float64
	for i, p := range points {
		if p.Value > 0 {
			share := p.Value / total * 100
			d.linked(p, func() {
				d.Add(`<circle class="arc %s" r="%d" stroke-width="%d" pathLength="100" stroke-dasharray="%.3f 100" transform="rotate(%.2f)"><title>%s</title></circle>`,
					colour(i), radius, thickness, share, before*3.6-90, d.tip(0, i))
			})
			before += share
		}
	}
	d.Add(`</svg><ul class="legend">`)
	for i, p := range points {
		d.Add(`<li class="%s"><span>%s</span><b>%s</b></li>`, colour(i), d.Labels[i], p.Text)
	}
	d.Add(`</ul></div>`)
}

func (d *drawing) radar() {
	const radius = 90
	s := scaleOf(d.Series)
	spoke := func(i int, percent float64) (x, y float64) {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(d.Labels)))
		return sin * radius * percent / 100, -cos * radius * percent / 100
	}
	d.Add(`<svg class="radar" viewBox="-170 -115 340 230" role="img" aria-label="radar chart">`)
	for ring := 1; ring <= steps; ring++ {
		d.Add(`<circle class="rule" r="%.1f"/>`, radius*float64(ring)/steps)
	}
	for i, label := range d.Labels {
		x, y := spoke(i, 100)
		anchor := "middle"
		if x > 10 {
			anchor = "start"
		} else if x < -10 {
			anchor = "end"
		}
		d.Add(`<line class="rule" x2="%.1f" y2="%.1f"/><text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`, x, y, x*1.08, y*1.12+4, anchor, label)
	}
	for series := range d.Series {
		var outline strings.Builder
		d.Add(`<g class="%s">`, d.class(series))
		for i, p := range d.Series[series].Points {
			x, y := spoke(i, s.share(p.Value))
			fmt.Fprintf(&outline, "%.1f,%.1f ", x, y)
			d.linked(p, func() {
				d.Add(`<circle cx="%.1f" cy="%.1f" r="3"><title>%s</title></circle>`, x, y, d.tip(series, i))
			})
		}
		d.Add(`<polygon class="area" points="%s"/><polygon class="line" points="%[1]s"/></g>`, outline.String())
	}
	d.Add(`</svg>`)
	d.legend()
}

// box is a rectangle in percent of the drawing.
type box struct{ x, y, width, height float64 }

func (d *drawing) treemap() {
	points := d.Series[0].Points
	var order []int
	for i, p := range points {
		if p.Value > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(points[b].Value, points[a].Value) })
	d.Add(`<svg class="tiles" role="img" aria-label="treemap">`)
	if len(order) > 0 {
		d.tile(order, positiveSum(points), box{0, 0, 100, 100})
	}
	d.Add(`</svg>`)
}

// tile splits the categories into two groups of about equal value, cuts the box across its longer side in that ratio,
// and recurses until each category has its own box.
func (d *drawing) tile(order []int, total float64, b box) {
	points := d.Series[0].Points
	if len(order) == 1 {
		i := order[0]
		d.linked(points[i], func() {
			d.Add(`<svg x="%.2f%%" y="%.2f%%" width="%.2f%%" height="%.2f%%"><title>%s</title><rect class="%s" width="100%%" height="100%%"/><text x="8" y="19">%s</text><text x="8" y="35">%s</text></svg>`,
				b.x, b.y, b.width, b.height, d.tip(0, i), colour(i), d.Labels[i], points[i].Text)
		})
		return
	}
	split, sum := 1, points[order[0]].Value
	for ; split < len(order)-1 && sum+points[order[split]].Value/2 < total/2; split++ {
		sum += points[order[split]].Value
	}
	first, second, share := b, b, sum/max(total, sum)
	if 2*b.width > b.height { // the drawing is about twice as wide as it is high
		first.width *= share
		second.x, second.width = b.x+first.width, b.width-first.width
	} else {
		first.height *= share
		second.y, second.height = b.y+first.height, b.height-first.height
	}
	d.tile(order[:split], sum, first)
	d.tile(order[split:], total-sum, second)
}

// sankey draws a ribbon from each category to each series, as thick as its figure.
func (d *drawing) sankey() {
	const gaps = 16.0 // percent of the height left as gaps between the nodes of one side
	var total float64
	sources, targets := make([]float64, len(d.Labels)), make([]float64, len(d.Series))
	for j, s := range d.Series {
		for i, p := range s.Points {
			sources[i] += max(p.Value, 0)
		}
		targets[j] = positiveSum(s.Points)
		total += targets[j]
	}
	if total == 0 {
		return
	}
	unit := (100 - gaps) / total
	tops := func(sizes []float64) []float64 {
		gap := gaps / float64(len(sizes))
		at, y := make([]float64, len(sizes)), gap/2
		for i, size := range sizes {
			at[i], y = y, y+size*unit+gap
		}
		return at
	}
	from, to := tops(sources), tops(targets)
	d.Add(`<svg class="ribbons" role="img" aria-label="sankey chart"><svg viewBox="0 0 100 100" preserveAspectRatio="none">`)
	for i := range d.Labels {
		for j, s := range d.Series {
			if size := s.Points[i].Value * unit; size > 0 {
				d.linked(s.Points[i], func() {
					d.Add(`<path class="area %s" d="M0 %.2fC50 %.2[2]f 50 %.2[3]f 100 %.2[3]fV%.2[4]fC50 %.2[4]f 50 %.2[5]f 0 %.2[5]fZ"><title>%s</title></path>`,
						colour(i), from[i], to[j], to[j]+size, from[i]+size, d.tip(j, i))
				})
				from[i], to[j] = from[i]+size, to[j]+size
			}
		}
	}
	d.Add(`</svg>`)
	for i, top := range tops(sources) {
		if size := sources[i] * unit; size > 0 {
			d.Add(`<rect class="%s" y="%.2f%%" width="8" height="%.2f%%"/><text x="14" y="%.2f%%" dy="4">%s</text>`, colour(i), top, size, top+size/2, d.Labels[i])
		}
	}
	for j, top := range tops(targets) {
		if size := targets[j] * unit; size > 0 {
			d.Add(`<g transform="translate(-8)"><rect class="sink" x="100%%" y="%.2f%%" width="8" height="%.2f%%"/><text x="100%%" y="%.2f%%" dx="-6" dy="4" text-anchor="end">%s</text></g>`,
				top, size, top+size/2, d.Series[j].Name)
		}
	}
	d.Add(`</svg>`)
}
