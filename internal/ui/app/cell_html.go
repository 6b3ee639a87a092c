package app

import (
	"html/template"

	"github.com/draftgate/draftgate/internal/ui/markup"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// HTML shows the cell's pieces with their links, or a dash if it has none.
func (c cell) HTML() template.HTML {
	var b markup.Builder
	c.write(&b)
	return b.HTML()
}

func (c cell) write(b *markup.Builder) {
	if len(c) == 0 {
		b.Add(`<span class="blank">–</span>`)
	}
	for i, p := range c {
		if i > 0 && p.Style == "badge" {
			b.Add(" ")
		} else if i > 0 {
			b.Add(", ")
		}
		switch {
		case p.HTML != "":
			b.Add(`<div class="rich">%s</div>`, p.HTML)
		case p.url != "":
			b.Add(`<a href="%s" rel="noreferrer">`, p.url)
			p.writeText(b)
			b.Add(`</a>`)
		default:
			p.writeText(b)
		}
	}
}

// writeAsLink shows the whole cell as the link that opens its row's record.
func (c cell) writeAsLink(b *markup.Builder, record string) {
	b.Add(`<a class="open" href="%s">`, record)
	for _, p := range c {
		p.writeText(b)
		b.Add(" ")
	}
	if len(c) == 0 {
		b.Add("Open")
	}
	b.Add(`</a>`)
}

// writeText shows a piece without its link.
func (p *piece) writeText(b *markup.Builder) {
	switch {
	case !p.Time.IsZero():
		b.Add("%s", page.Time(p.Time))
	case p.Style == "meter":
		b.Add(`%s<bdi>%s</bdi>`, meter(p.Percent), p.Text)
	case p.Style != "":
		b.Add(`<bdi class="%s">%s%s</bdi>`, p.Style, dot(p.Colour), p.Text)
	default:
		b.Add(`<bdi>%s%s</bdi>`, dot(p.Colour), p.Text)
	}
}

// dot shows a colour, if there is one.
func dot(colour string) template.HTML {
	if colour == "" {
		return ""
	}
	var b markup.Builder
	b.Add(`<svg class="dot" viewBox="0 0 8 8" aria-hidden="true"><circle cx="4" cy="4" r="4" fill="%s"/></svg>`, colour)
	return b.HTML()
}

func meter(percent float64) template.HTML {
	var b markup.Builder
	b.Add(`<svg class="meter" aria-hidden="true"><rect width="100%%" height="100%%" rx="3"/><rect width="%.1f%%" height="100%%" rx="3"/></svg>`, percent)
	return b.HTML()
}
