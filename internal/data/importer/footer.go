package importer

import (
	"context"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/data/sheet"
)

// aside says what a row is that holds no record. It is empty for a row that does.
type aside string

const (
	total aside = "a total of the others"
	note  aside = "a note below the table"
)

// maxFooterRows is how many rows of totals and notes may end a table.
const maxFooterRows = 10

// eachWithAsides is like each, and tells the subtotals and the footer of a report from its records.
// A footer begins with a total, or with a note after an empty row, and has only those up to the file's end.
func (t *table) eachWithAsides(ctx context.Context, visit func(sheet.Row, aside) error) error {
	var held []sheet.Row // a footer, unless a record follows
	release := func(isFooter bool) error {
		for _, row := range held {
			var what aside
			if isFooter || strings.EqualFold(totalWord(row), "subtotal") {
				what = t.asideLike(row)
			}
			if err := visit(row, what); err != nil {
				return err
			}
		}
		held = held[:0]
		return nil
	}
	previous := 0
	err := t.each(ctx, func(row sheet.Row) error {
		like, afterGap := t.asideLike(row), previous > 0 && row.Number > previous+1
		mayBeFooter := like == total || like == note && (afterGap || len(held) > 0)
		if previous, held = row.Number, append(held, row); mayBeFooter && len(held) <= maxFooterRows {
			return nil
		}
		return release(false)
	})
	if err != nil {
		return err
	}
	return release(true)
}

// asideLike says what a row would be if it stood in a footer.
func (t *table) asideLike(row sheet.Row) aside {
	switch {
	case totalWord(row) != "":
		return total
	case len(t.Header) > 2 && !slices.ContainsFunc(row.Cells[1:], func(cell sheet.Cell) bool { return !cell.IsEmpty() }) && strings.Contains(row.Cells[0].Text, " "):
		return note
	}
	return ""
}

var totalWords = []string{"total", "totals", "grand total", "subtotal", "sum", "summe", "gesamt", "totaal", "totale"}

// totalWord returns the first cell of a row that is a word such as "Total" and then only numbers, else "".
func totalWord(row sheet.Row) string {
	first := slices.IndexFunc(row.Cells, func(cell sheet.Cell) bool { return !cell.IsEmpty() })
	word := strings.TrimRight(row.Cells[first].Text, ": ")
	if !slices.ContainsFunc(totalWords, func(known string) bool { return strings.EqualFold(known, word) }) {
		return ""
	}
	rest := slices.DeleteFunc(slices.Clone(row.Cells[first+1:]), sheet.Cell.IsEmpty)
	if len(rest) == 0 || slices.ContainsFunc(rest, func(cell sheet.Cell) bool { return !isNumber(cell) && cell.Kind != sheet.Error }) {
		return ""
	}
	return word
}

func isNumber(cell sheet.Cell) bool {
	_, err := notation.ReadNumber(cell.Text, notation.Conventions{})
	return isReadable(err)
}
