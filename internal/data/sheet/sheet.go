// Package sheet reads and writes CSV, TSV and XLSX files a row at a time. It
// knows cells and headers, and nothing of objects or fields.
package sheet

import (
	"fmt"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// Kind says what a cell holds. A CSV or TSV file is read as Text throughout.
type Kind uint8

// The kinds of cell, each with an example of its Text. Dates and times are
// those of a wall clock, since a spreadsheet has no time zones.
const (
	Text     Kind = iota
	Number        // -1234.50; a workbook shows as many decimals as are written
	Percent       // 0.125 for a cell that shows 12.5%
	Bool          // true
	Date          // 2026-03-14
	DateTime      // 2026-03-14T09:30:00, with milliseconds if there are any
	Time          // 09:30:00, likewise
	Error         // #DIV/0!, from a formula that has no result
)

// The layouts of a Date, a DateTime and a Time.
const (
	DateLayout     = "2006-01-02"
	TimeLayout     = "15:04:05.999"
	DateTimeLayout = DateLayout + "T" + TimeLayout
)

// Cell is one value. The zero Cell is empty.
type Cell struct {
	Kind Kind
	Text string
}

// IsEmpty reports whether the cell holds nothing but white space.
func (c Cell) IsEmpty() bool { return strings.TrimSpace(c.Text) == "" }

// Row is a row that is not empty.
type Row struct {
	// Number is the one that a spreadsheet shows beside the row.
	Number int
	Cells  []Cell
}

// Cell returns the cell of a column, which is empty beyond the row's end.
func (r Row) Cell(column int) Cell {
	if column < len(r.Cells) {
		return r.Cells[column]
	}
	return Cell{}
}

// filled counts the cells that are not empty.
func (r Row) filled() (n int) {
	for _, cell := range r.Cells {
		if !cell.IsEmpty() {
			n++
		}
	}
	return n
}

// MaxRows and MaxColumns are the size of a worksheet, which no file may exceed.
const (
	MaxRows    = 1 << 20
	MaxColumns = 1 << 14
)

// maxRowBytes bounds the memory that one row of a file can take.
const maxRowBytes = 4 << 20

// ColumnName returns the letters that a spreadsheet shows above a column. The first is column 0.
func ColumnName(column int) string {
	letter := string(rune('A' + column%26))
	if column < 26 {
		return letter
	}
	return ColumnName(column/26-1) + letter
}

func refuse(format string, args ...any) error {
	return problem.Refuse(problem.Invalid, "", format, args...)
}

func tooLarge(format string, args ...any) error {
	return problem.Refuse(problem.TooLarge, "", "%s; split it into smaller files", fmt.Sprintf(format, args...))
}

func notASheet() error {
	return refuse("this file is not a spreadsheet; save it as XLSX, CSV or TSV")
}
