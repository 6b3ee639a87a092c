package exporter

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/analytics"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/sheet"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Report returns a table of a report, with a row for each group and then the total. A matrix has a row
// for each of its cells, which is the form that a spreadsheet pivots.
func Report(session *records.Session, title string, table *compile.CompiledTable, format sheet.Format) (*Sheet, error) {
	t, err := analytics.WholeReport(session, table)
	if err != nil {
		return nil, err
	}
	now, rows := session.ViewerNow(), t.Rows
	if len(t.Dimensions) > 0 {
		total := t.Total
		total.Keys, total.Labels = make([]any, len(t.Dimensions)), make([]string, len(t.Dimensions))
		total.Labels[0] = "Total"
		rows = append(rows, total)
	}
	out, err := newSheet(title, format, now, len(rows))
	if err != nil {
		return nil, err
	}
	for _, c := range slices.Concat(t.Dimensions, t.Measures) {
		out.header = append(out.header, c.Label)
	}
	conventions := notation.Conventions{Zone: now.Location()}
	out.rows = func(write func([]sheet.Cell) error) error {
		for _, row := range rows {
			var cells []sheet.Cell
			for i, dimension := range t.Dimensions {
				cells = append(cells, groupCell(dimension, row.Keys[i], row.Labels[i], conventions))
			}
			for i, measure := range t.Measures {
				cells = append(cells, figureCell(measure, row.Values[i], conventions))
			}
			if err := write(cells); err != nil {
				return err
			}
		}
		return nil
	}
	return out, nil
}

func groupCell(dimension analytics.Column, key any, label string, c notation.Conventions) sheet.Cell {
	if _, isDay := metadata.ParseDay(key); isDay && dimension.Granularity != "" {
		return sheet.Cell{Kind: sheet.Date, Text: value.Text(key)}
	}
	if cell := cellOf(dimension.Field, key, c); cell.Kind != sheet.Text {
		return cell
	}
	return sheet.Cell{Text: label}
}

func figureCell(measure analytics.Column, figure any, c notation.Conventions) sheet.Cell {
	if n, isNumber := value.Decimal(figure); isNumber && measure.IsPercent() {
		return sheet.Cell{Kind: sheet.Percent, Text: rounded(n).String()}
	} else if isNumber {
		return numberCell(rounded(n), measure.Decimals)
	}
	// What is left is nothing, or the first or last of some moments.
	text := value.Text(figure)
	for _, kind := range []metadata.Kind{metadata.KindDate, metadata.KindDateTime, metadata.KindTime} {
		if cell, ok := momentCell(kind, text, c); ok {
			return cell
		}
	}
	return sheet.Cell{Text: text}
}
