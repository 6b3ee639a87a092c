package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/data/analytics"
)

// maxAcross is how many groups go across a matrix.
const maxAcross = 50

type figureTable struct {
	// The first Keys columns name the group.
	Keys  int
	Head  []string
	Total []figureCell
	Rows  [][]figureCell
}

// figureCell is a label, or a figure with the address of its records.
type figureCell struct{ Text, URL string }

// figuresOf writes a row's figures, each followed by that of the earlier period if there is one. by are the
// dimensions of the row's keys.
func (f *figure) figuresOf(t *analytics.Table, by []analytics.Column, row analytics.Row) (texts []figureCell) {
	for i, measure := range t.Measures {
		if texts = append(texts, figureCell{measure.Text(row.Values[i]), f.links.to(by, row.Keys, measure)}); t.ComparedWith != "" {
			var earlier any
			if row.Previous != nil {
				earlier = row.Previous[i]
			}
			texts = append(texts, figureCell{Text: measure.Text(earlier)})
		}
	}
	return texts
}

func (f *figure) tableOf(t *analytics.Table) *figureTable {
	down := cmp.Or(t.RowTotals, t)
	table := &figureTable{Keys: len(down.Dimensions)}
	for _, dimension := range down.Dimensions {
		table.Head = append(table.Head, dimension.Label)
	}
	var measures []string
	for _, measure := range t.Measures {
		if measures = append(measures, measure.Label); t.ComparedWith != "" {
			measures = append(measures, t.ComparedWith)
		}
	}
	var across []analytics.Row
	if t.ColumnTotals != nil {
		if across = t.ColumnTotals.Rows; len(across) > maxAcross {
			across, f.Note = across[:maxAcross], f.Note+" "+wording.Count(len(across)-maxAcross, "further column")+" not shown."
		}
	}
	heading := func(group string) {
		for _, measure := range measures {
			if t.ColumnTotals != nil && len(measures) == 1 {
				measure = group
			} else if t.ColumnTotals != nil {
				measure = group + " · " + measure
			}
			table.Head = append(table.Head, measure)
		}
	}
	table.Total = make([]figureCell, table.Keys)
	for _, column := range across {
		heading(strings.Join(column.Labels, " · "))
		table.Total = append(table.Total, f.figuresOf(t, t.ColumnTotals.Dimensions, column)...)
	}
	heading("Total")
	if table.Total = append(table.Total, f.figuresOf(t, nil, t.Total)...); table.Keys == 0 {
		table.Rows, table.Total = [][]figureCell{table.Total}, nil
		return table
	}
	table.Total[0].Text = "Total"

	inner := make(map[string]analytics.Row, len(t.Rows))
	for _, row := range t.Rows {
		inner[value.Text(row.Keys)] = row
	}
	for _, row := range down.Rows {
		var texts []figureCell
		for _, label := range row.Labels {
			texts = append(texts, figureCell{Text: label})
		}
		for _, column := range across {
			if found, ok := inner[value.Text(slices.Concat(row.Keys, column.Keys))]; ok {
				texts = append(texts, f.figuresOf(t, t.Dimensions, found)...)
			} else {
				texts = append(texts, make([]figureCell, len(measures))...)
			}
		}
		table.Rows = append(table.Rows, append(texts, f.figuresOf(t, down.Dimensions, row)...))
	}
	return table
}
