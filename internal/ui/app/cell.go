package app

import (
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/analytics"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
	"github.com/draftgate/draftgate/internal/ui/richtext"
)

// briefBytes is how much of a text a list shows.
const briefBytes = 120

// piece is one value as it is shown. A cell has one for each element of a list.
type piece struct {
	Text string
	// URL is a page of the app, or an address that the link method found safe.
	URL string
	// Style is badge, prose, code, meter or muted, or empty for plain text.
	Style  string
	Colour string
	// Percent fills a meter.
	Percent float64
	Time    time.Time
	HTML    template.HTML
	// Upload is set for an uploaded file.
	Upload *upload
	// displayField is the field that a lookup shows of its record, if not the title.
	displayField string
}

type cell []*piece

// cellOf shows a record's field: whole, or brief for a list.
func (v *pageRequest) cellOf(f *metadata.Field, record *records.Record, brief bool) cell {
	stored, _ := record.Field(f.Name)
	return fileBuilder{v}.linked(v.valueCell(record.Object(), f, stored, brief))
}

// valueCell shows a value of an object's field.
func (v *pageRequest) valueCell(object string, f *metadata.Field, stored any, brief bool) cell {
	if stored == nil || stored == "" {
		return nil
	}
	elements, isList := stored.([]any)
	if !isList || f.Kind() == metadata.KindJSON {
		elements = []any{stored}
	}
	masked := v.rights.Masked(object, f.Name)
	f = v.shownAs(object, f)
	pieces := make(cell, len(elements))
	for i, element := range elements {
		if pieces[i] = (&piece{Text: value.Text(element)}); !masked {
			v.format(pieces[i], f, element, brief)
		}
		if brief {
			pieces[i].Text = problem.Shorten(pieces[i].Text, briefBytes)
		}
	}
	return pieces
}

// shownAs returns the field by which to format f. For a formula that returns a lookup's, user's or select's value, that
// is a field of that kind, so that titles and labels are shown. Otherwise it is f.
func (v *pageRequest) shownAs(object string, f *metadata.Field) *metadata.Field {
	const mostLinks = 8
	for source, links := f, 0; source.Type == metadata.FieldFormula && links < mostLinks; links++ {
		holder := v.data.Catalog.Object(object)
		if holder == nil || holder.Def.Field(source.Name) != source || holder.Compiled.Fields[source.Name].Formula == nil {
			break
		}
		gives := holder.Compiled.Fields[source.Name].Formula.Type()
		if gives.Elem != nil {
			gives = *gives.Elem
		}
		switch source = gives.Field; {
		case gives.Target != "":
			return &metadata.Field{Name: f.Name, Type: metadata.FieldLookup, Reference: gives.Target}
		case source == nil:
			return f
		case source.Kind() == metadata.KindOption:
			return source
		}
	}
	return f
}

func (v *pageRequest) format(p *piece, f *metadata.Field, element any, brief bool) {
	n, isNumber := value.Decimal(element)
	switch kind := f.Kind(); {
	case isNumber && (kind == metadata.KindNumber || kind == metadata.KindAny):
		formatNumber(p, f, n)
	case kind == metadata.KindOption || f.Type == metadata.FieldTags:
		p.Style = "badge"
		if option := f.Option(p.Text); option != nil {
			p.Text, p.Colour = option.Label.Or(p.Text), safeColour(option.Color)
		}
	case kind == metadata.KindReference:
		p.displayField = f.DisplayField
		v.titles.want(p, f.Target(), p.Text)
	case kind == metadata.KindDate:
		if day, err := time.Parse(metadata.DateLayout, p.Text); err == nil {
			p.Text = day.Format("2 Jan 2006")
		}
	case kind == metadata.KindDateTime:
		p.Time, _ = time.Parse(time.RFC3339, p.Text) // otherwise the text is shown
	case kind == metadata.KindFile:
		formatFile(p, element, brief)
	case kind == metadata.KindJSON:
		formatStructure(p, f, element, brief)
	case element == true:
		p.Text = "Yes"
	case element == false:
		p.Text, p.Style = "No", "muted"
	case kind.Traits().FreeText || kind == metadata.KindAny:
		formatText(p, f, brief)
	default:
		p.Text = f.PlainText(element, notation.Conventions{Zone: v.zone})
	}
}

func formatText(p *piece, f *metadata.Field, brief bool) {
	switch f.Type {
	case metadata.FieldEmail:
		p.link("mailto:" + p.Text)
	case metadata.FieldPhone:
		p.link("tel:" + strings.ReplaceAll(p.Text, " ", ""))
	case metadata.FieldURL:
		p.link(p.Text)
	case "color":
		p.Colour = safeColour(p.Text)
	case "markdown", "html", "richtext":
		render := richtext.HTML
		if f.Type == "markdown" {
			render = richtext.Markdown
		}
		if brief {
			p.Text = richtext.Words(render(problem.Shorten(p.Text, 20*briefBytes)))
		} else {
			p.HTML = render(p.Text)
		}
	case "code", "signature":
		if !brief {
			p.Style = "code"
		}
	default:
		if !brief {
			p.Style = "prose"
		}
	}
}

func (p *piece) link(address string) {
	if richtext.IsSafeURL(address) {
		p.URL = address
	}
}

func formatStructure(p *piece, f *metadata.Field, v any, brief bool) {
	if parts := f.PartTexts(v); parts != nil {
		if formatted, _ := value.Member(v, "formatted"); value.Text(formatted) != "" {
			parts = []string{value.Text(formatted)}
		}
		p.Text = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
	} else if !brief {
		p.Text, p.Style = indented(v), "code"
	}
}

func indented(v any) string { return page.Indented(value.AppendJSON(nil, v)) }

func formatNumber(p *piece, f *metadata.Field, n decimal.Decimal) {
	p.Text = numberText(f, n)
	switch f.Type {
	case metadata.FieldProgress:
		most := 100.0
		if f.Max != nil && f.Max.IsPositive() {
			most = f.Max.InexactFloat64()
		}
		p.Style, p.Percent = "meter", min(max(n.InexactFloat64()/most*100, 0), 100)
	case "rating":
		p.Text = "★ " + p.Text
	}
}

// numberText keeps every digit of a written number, up to 20 decimals. A computed one is rounded.
func numberText(f *metadata.Field, n decimal.Decimal) string {
	column, fixed, optional := analytics.Column{Format: "0,0."}, f.ShownDecimals(), 20
	if f.UseGrouping != nil && !*f.UseGrouping {
		column.Format = "0."
	}
	if f.CurrencyConfig != nil {
		column.Currency = f.CurrencyConfig.DefaultCurrency
	}
	if f.IsComputed() {
		optional = max(0, 4-2*fixed)
	}
	if f.IsFraction() {
		n, fixed = n.Shift(2), max(fixed-2, 0)
	}
	if f.Type == metadata.FieldPercent {
		column.Suffix = "%"
	}
	column.Format += strings.Repeat("0", fixed) + "[" + strings.Repeat("0", optional) + "]"
	return column.Text(n)
}
