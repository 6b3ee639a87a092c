package sheet

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// headRows is how many rows are looked at to find the separator and the header.
const headRows = 50

// maxTitleRows is how many rows of a title and notes may follow one another.
const maxTitleRows = 10

// Table is the part of a file that has a header and rows below it.
type Table struct {
	// Header holds the trimmed text above each column. A column that has none, but
	// has values near the top, is named as a spreadsheet shows it: "Column H".
	Header []string
	// HeaderRow is the number of the header's row.
	HeaderRow int

	file   *File
	header Row
}

// Table finds the header below any title, unless headerRow gives its number. isKnown,
// which may be nil, recognizes the headers that the caller expects.
func (f *File) Table(headerRow int, isKnown func(header string) bool) (*Table, error) {
	var head []Row
	for row, err := range f.Rows() {
		if err != nil {
			return nil, err
		}
		if row.Number < headerRow {
			continue
		}
		if head = append(head, row); len(head) == headRows {
			break
		}
	}
	switch {
	case headerRow > 0 && (len(head) == 0 || head[0].Number != headerRow):
		return nil, problem.Refuse(problem.Invalid, "headerRow", "row %d is empty; give the number of the row that names the columns", headerRow)
	case len(head) == 0:
		return nil, refuse("this file is empty; it needs a row that names the columns, and a row for each record")
	case headerRow <= 0:
		head = head[findHeader(head, isKnown):]
	}
	t := &Table{HeaderRow: head[0].Number, file: f, header: head[0]}
	for column := range len(slices.MaxFunc(head, func(a, b Row) int { return len(a.Cells) - len(b.Cells) }).Cells) {
		name := strings.Join(strings.Fields(head[0].Cell(column).Text), " ")
		// In a CSV file, a cell beyond the header's end comes from a stray separator.
		inTable := f.Sheet != "" || column < len(head[0].Cells)
		if name == "" && inTable && slices.ContainsFunc(head, func(row Row) bool { return !row.Cell(column).IsEmpty() }) {
			name = "Column " + ColumnName(column)
		}
		if inTable {
			t.Header = append(t.Header, name)
		}
	}
	return t, t.checkRepeats()
}

func (t *Table) checkRepeats() error {
	seen := map[string]int{}
	for column, name := range t.Header {
		key := strings.ToLower(name)
		if first, repeated := seen[key]; repeated && name != "" {
			return refuse("columns %s and %s both have the header %s; rename or remove one", ColumnName(first), ColumnName(column), problem.Quote(name))
		}
		seen[key] = column
	}
	return nil
}

// Rows yields the rows below the header as File.Rows does. It leaves out
// the copies of the header that a report has at the top of each page.
func (t *Table) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for row, err := range t.file.Rows() {
			if err == nil && (row.Number <= t.HeaderRow || t.header.filled() > 1 && slices.Equal(row.Cells, t.header.Cells)) {
				continue
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// findHeader returns the position of the header among a file's first rows.
func findHeader(head []Row, isKnown func(string) bool) int {
	at := 0
	for i := 1; i < len(head); i++ {
		afterGap := head[i].Number > head[i-1].Number+1
		if isTitleAbove(head[at], head[i], afterGap) {
			at = i
		} else if i > at+maxTitleRows {
			break
		}
	}
	if isKnown == nil {
		return at
	}
	known := func(row Row) (n int) {
		for _, cell := range row.Cells {
			if isKnown(strings.Join(strings.Fields(cell.Text), " ")) {
				n++
			}
		}
		return n
	}
	most := known(head[at])
	for i, row := range head {
		if n := known(row); n > most && n*2 > row.filled() && row.filled()*2 > head[at].filled() {
			at, most = i, n
		}
	}
	return at
}

// isTitleAbove reports whether a row is rather a title or a note, above a later row that is the header.
func isTitleAbove(row, later Row, afterGap bool) bool {
	filled, laterFilled := row.filled(), later.filled()
	switch {
	case laterFilled <= filled:
		return false
	case filled == 1:
		return laterFilled > 2 || isAllWords(later)
	}
	return isAllWords(later) && (filled*2 <= laterFilled || afterGap || !isAllWords(row))
}

// isAllWords reports whether a row could name columns: it has no number, date or caption such as "From:".
func isAllWords(row Row) bool {
	return !slices.ContainsFunc(row.Cells, func(cell Cell) bool {
		isWord := cell.Kind == Text && !strings.HasSuffix(cell.Text, ":") && (strings.ContainsFunc(cell.Text, unicode.IsLetter) || !strings.ContainsFunc(cell.Text, unicode.IsDigit))
		return !isWord
	})
}
