package sheet

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/shopspring/decimal"
)

// Format is a kind of file, named as its extension is.
type Format string

// The formats.
const (
	CSV  Format = "csv"
	TSV  Format = "tsv"
	XLSX Format = "xlsx"
)

// ContentType is the format's media type.
func (f Format) ContentType() string {
	switch f {
	case XLSX:
		return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	case TSV:
		return "text/tab-separated-values; charset=utf-8"
	}
	return "text/csv; charset=utf-8"
}

// Write writes a header and then each row that rows passes to its argument, which
// keeps no reference to the cells. A spreadsheet never takes a Text cell for a
// formula, and a Table reads the same values back. The title names a workbook's sheet.
//
// If an error is returned, what was written is incomplete.
func Write(w io.Writer, format Format, title string, header []string, rows func(write func([]Cell) error) error) error {
	switch format {
	case CSV:
		return writeDelimited(w, ',', header, rows)
	case TSV:
		return writeDelimited(w, '\t', header, rows)
	case XLSX:
		return writeWorkbook(w, title, header, rows)
	}
	return fmt.Errorf("sheet: no format %q", format)
}

func textCells(texts []string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

func writeDelimited(w io.Writer, separator byte, header []string, rows func(func([]Cell) error) error) error {
	out := bufio.NewWriterSize(w, 64<<10)
	line := []byte("\uFEFF") // without a byte order mark, Excel does not read the file as UTF-8
	write := func(cells []Cell) error {
		for i, cell := range cells {
			if i > 0 {
				line = append(line, separator)
			}
			line = appendQuoted(line, delimitedText(cell))
		}
		_, err := out.Write(append(line, "\r\n"...))
		line = line[:0]
		return err
	}
	if err := write(textCells(header)); err != nil {
		return err
	}
	if err := rows(write); err != nil {
		return err
	}
	return out.Flush()
}

// appendQuoted quotes more than encoding/csv would: text that ends in a space, which readers
// trim, and text with any separator, at which a spreadsheet of another country would split it.
func appendQuoted(line []byte, text string) []byte {
	if !strings.ContainsAny(text, separators+"\"\r\n") && text == strings.TrimSpace(text) {
		return append(line, text...)
	}
	return append(append(append(line, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

var likeThousands = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)

// delimitedText spells a cell so that spreadsheets and this package read it in only one way.
func delimitedText(cell Cell) string {
	switch cell.Kind {
	case Text:
		if isLikeFormula(cell.Text) {
			return "'" + cell.Text
		}
	case Number:
		// Half the world reads 1.125 as a thousand and more, but nobody reads 1.1250 so.
		if n := len(cell.Text); n > 4 && cell.Text[n-4] == '.' && likeThousands.MatchString(cell.Text) {
			return cell.Text + "0"
		}
	case Percent:
		if fraction, err := decimal.NewFromString(cell.Text); err == nil {
			return delimitedText(Cell{Number, fraction.Shift(2).String()}) + "%"
		}
	case DateTime:
		return strings.Replace(cell.Text, "T", " ", 1)
	}
	return cell.Text
}

// isLikeFormula reports whether text needs an apostrophe before it to keep a spreadsheet
// from running it. Text that has one already gets another, so that a reader can take one off.
func isLikeFormula(text string) bool {
	text = strings.TrimLeft(text, "' ")
	return text != "" && strings.IndexByte("=+-@\t\r\n", text[0]) >= 0
}
