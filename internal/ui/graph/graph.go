// Package graph draws directed graphs as SVG, from top to bottom. A node can
// hold graphs of its own. Colours come from the console's stylesheet.
package graph

import (
	"html/template"
	"unicode"

	"github.com/draftgate/draftgate/internal/ui/markup"
)

// Graph is nodes and the edges between them.
type Graph struct {
	// Title is shown above a graph that lies inside a node.
	Title string
	Nodes []*Node
	Edges []*Edge
}

// Node is a box with two lines of text.
type Node struct {
	ID, Title, Subtitle string
	// Mark is a short word on the box's corner, so that colour is not the only sign of its Class.
	Mark string
	// Class holds CSS classes, and Link an optional address.
	Class, Link string
	// Inner are drawn side by side within the box.
	Inner []*Graph
}

// Edge is an arrow. One that joins a node to itself or to none is not drawn.
type Edge struct{ From, To, Label, Class string }

// maxParts limits the nodes and edges drawn. A larger picture is unreadable and slow to lay out.
const maxParts = 500

func (g *Graph) parts() int {
	n := len(g.Nodes) + len(g.Edges)
	for _, node := range g.Nodes {
		for _, inner := range node.Inner {
			n += inner.parts()
		}
	}
	return n
}

// SVG draws the graph, with a label for those who cannot see it. It returns ""
// for a graph that is empty or too large to be read.
func SVG(g *Graph, label string) template.HTML {
	if parts := g.parts(); parts == 0 || parts > maxParts {
		return ""
	}
	const margin = 12
	l := arrange(g)
	var c canvas
	c.Add(`<svg class="graph" role="group" aria-label="%s" width="%.0[2]f" height="%.0[3]f" viewBox="0 0 %.0[2]f %.0[3]f">`,
		label, l.width+2*margin, l.height+2*margin)
	c.graph(l, margin, margin)
	c.Add(`</svg>`)
	return c.HTML()
}

type canvas struct{ markup.Builder }

func (c *canvas) text(class string, x, y float64, text string, maxWidth float64) {
	shown, _ := fit(text, maxWidth)
	c.Add(`<text class="%s" x="%.0f" y="%.0f">%s</text>`, class, x, y, shown)
}

func (c *canvas) graph(l *layout, left, top float64) {
	c.Add(`<g transform="translate(%.0f %.0f)">`, left, top)
	for _, r := range l.routes {
		c.edge(r)
	}
	for _, box := range l.nodes {
		c.node(box)
	}
	c.Add(`</g>`)
}

func (c *canvas) node(box *slot) {
	n, left := box.node, box.x-box.width/2
	if n.Link != "" {
		c.Add(`<a href="%s">`, n.Link)
	}
	c.Add(`<g class="node %s"><title>%s</title><rect x="%.0f" y="%.0f" width="%.0f" height="%.0f" rx="8"/>`,
		n.Class, n.Title+"\n"+n.Subtitle, left, box.top, box.width, box.height)
	c.text("title", box.x, box.top+19, n.Title, box.width-2*padding)
	c.text("subtitle", box.x, box.top+34, n.Subtitle, box.width-padding)
	if n.Mark != "" {
		_, width := fit(n.Mark, maxLabelWidth)
		width = width*0.8 + padding // its type is smaller
		x, y := left-6, box.top+box.height-6
		c.Add(`<rect class="mark" x="%.0f" y="%.0f" width="%.0f" height="15" rx="7"/>`, x, y, width)
		c.text("mark", x+width/2, y+11, n.Mark, maxLabelWidth)
	}
	c.Add(`</g>`)
	if n.Link != "" {
		c.Add(`</a>`)
	}
	x := box.x - innerWidth(box.inner)/2 + padding
	for i, inner := range box.inner {
		c.Add(`<rect class="region" x="%.0f" y="%.0f" width="%.0f" height="%.0f" rx="6"/>`, x, box.top+nodeHeight, inner.width+2*padding, box.height-nodeHeight-padding)
		c.text("subtitle", x+padding+inner.width/2, box.top+nodeHeight+15, n.Inner[i].Title, inner.width)
		c.graph(inner, x+padding, box.top+nodeHeight+regionHeader)
		x += inner.width + 3*padding
	}
}

func (c *canvas) edge(r route) {
	first, last := r.slots[0], r.slots[len(r.slots)-1]
	x, y := port(first, r.slots[1]), first.top+first.height
	startX, startY := x, y
	c.Add(`<g class="edge %s"><title>%s</title><path d="M%.0f %.0f`, r.edge.Class, r.edge.Label, x, y)
	for i, s := range r.slots {
		if i > 0 {
			toX := s.x
			if s == last {
				toX = port(last, r.slots[i-1])
			}
			middle := (y + s.top) / 2
			c.Add(`C%.0f %.0f %.0f %.0f %.0f %.0f`, x, middle, toX, middle, toX, s.top)
			x, y = toX, s.top
		}
		if s != last {
			y = s.layerBottom
			c.Add(`V%.0f`, y)
		}
	}
	if r.upward {
		c.Add(`"/><path class="head" d="M%.0f %.0fl-4 7h8z"/>`, startX, startY)
	} else {
		c.Add(`"/><path class="head" d="M%.0f %.0fl-4-7h8z"/>`, x, y)
	}
	if at := r.slots[1]; r.edge.Label != "" {
		c.Add(`<rect x="%.0f" y="%.0f" width="%.0f" height="%.0f" rx="4"/>`, at.x-at.width/2, at.top, at.width, at.height)
		c.text("label", at.x, at.top+12, r.edge.Label, maxLabelWidth)
	}
	c.Add(`</g>`)
}

// port is where an edge meets a box: off centre, towards where it goes.
func port(box, towards *slot) float64 {
	return box.x + max(-box.width/3, min(box.width/3, (towards.x-box.x)/2))
}

// fit shortens text to a width, between characters, and estimates the width of the result.
func fit(text string, maxWidth float64) (shown string, width float64) {
	const narrow, wide = 7, 14
	end := 0 // the last place at which an ellipsis fits and splits nothing
	joined := false
	for i, r := range text {
		if unicode.In(r, unicode.Mn, unicode.Cf, unicode.Sk) && r > unicode.MaxLatin1 || joined {
			joined = r == '\u200d'
			continue
		}
		if width+narrow <= maxWidth {
			end = i
		}
		if width += narrow; r >= 0x2600 {
			width += wide - narrow
		}
		if width > maxWidth {
			return text[:end] + "…", maxWidth
		}
	}
	return text, width
}
