package exporter

import (
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// cellOf gives a field's value the type that a spreadsheet has for it, and otherwise writes it as text.
func cellOf(f *metadata.Field, v any, c notation.Conventions) sheet.Cell {
	kind := f.Kind()
	if kind.Traits().Structured {
		return sheet.Cell{Text: f.PlainText(v, c)}
	}
	switch v := v.(type) {
	case bool:
		return sheet.Cell{Kind: sheet.Bool, Text: strconv.FormatBool(v)}
	case decimal.Decimal:
		if f.IsComputed() {
			v = rounded(v)
		}
		switch {
		case f.IsFraction():
			return sheet.Cell{Kind: sheet.Percent, Text: v.String()}
		case f.Type == metadata.FieldPercent:
			return sheet.Cell{Kind: sheet.Percent, Text: v.Shift(-2).String()}
		}
		return numberCell(v, f.ShownDecimals())
	case string:
		if cell, ok := momentCell(kind.Base(), v, c); ok {
			return cell
		}
	}
	return sheet.Cell{Text: f.PlainText(v, c)}
}

// numberCell pads a number with zeros to the decimals that a page shows.
func numberCell(n decimal.Decimal, decimals int) sheet.Cell {
	text := n.String()
	if _, fraction, _ := strings.Cut(text, "."); len(fraction) < decimals {
		text = n.StringFixed(int32(decimals))
	}
	return sheet.Cell{Kind: sheet.Number, Text: text}
}

// rounded drops the decimals of a computed number that a spreadsheet could not hold, so that a third stays a number there.
func rounded(n decimal.Decimal) decimal.Decimal {
	if excess := int32(n.NumDigits() - sheet.ExactDigits); excess > 0 {
		return n.Round(max(0, -n.Exponent()-excess))
	}
	return n
}

// momentCell reports false for text that is no date or time, as a masked one is not.
func momentCell(kind metadata.Kind, stored string, c notation.Conventions) (_ sheet.Cell, ok bool) {
	switch kind {
	case metadata.KindDate:
		_, ok = metadata.ParseDay(stored)
		return sheet.Cell{Kind: sheet.Date, Text: stored}, ok
	case metadata.KindTime:
		_, err := notation.ReadClock(stored)
		return sheet.Cell{Kind: sheet.Time, Text: stored}, err == nil
	case metadata.KindDateTime:
		instant, ok := metadata.ParseInstant(stored)
		local := instant.In(c.Location())
		if local.Year() < 1000 || local.Year() > 9999 {
			return sheet.Cell{Text: stored}, ok
		}
		// In the hour that a change of the clocks repeats, a time needs its offset, which only text can hold.
		clock := local.Format(sheet.DateTimeLayout)
		if text := notation.InstantText(instant, c); len(text) != len(clock) {
			return sheet.Cell{Text: text}, ok
		}
		return sheet.Cell{Kind: sheet.DateTime, Text: clock}, ok
	}
	return sheet.Cell{}, false
}
