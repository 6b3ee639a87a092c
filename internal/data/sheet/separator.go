package sheet

import (
	"bufio"
	"bytes"
	"slices"
)

// noSeparator reads each line as one cell. No text has this byte.
const noSeparator = 0

// separators are in the order of preference. The comma is last, since cells hold commas most often.
const separators = "\t;|,"

// findSeparator returns the separator that makes the longest table of a file's first rows.
func findSeparator(head []byte) byte {
	best, bestScore := byte(noSeparator), 0
	for _, separator := range []byte(separators) {
		if score := scoreSeparator(head, separator); score > bestScore {
			best, bestScore = separator, score
		}
	}
	return best
}

// scoreSeparator measures the longest run of rows that a separator splits into several
// cells. A row counts half if it is left with a quote in the middle of a cell.
func scoreSeparator(head []byte, separator byte) (best int) {
	s := &scanner{in: bufio.NewReader(bytes.NewReader(head)), separator: separator}
	var rows []Row
	for run := 0; len(rows) < headRows; best = max(best, run) {
		row, err := s.next()
		if len(s.ends) >= MaxColumns {
			return len(s.ends) // so that reading the file refuses it
		}
		if err != nil { // the head may end anywhere, and reading the file reports a true fault
			break
		}
		switch {
		case row.filled() == 0:
			continue
		case len(row.Cells) == 1:
			run = 0
		case s.strayQuote:
			run++
		default:
			run += 2
		}
		rows = append(rows, row)
	}
	if best > 0 && isOneColumn(rows, head) {
		return 0
	}
	return best
}

// isOneColumn tells a single column whose cells hold the separator, such as
// "9,99" or "Smith, Ann", from a table that has a title above its header.
func isOneColumn(rows []Row, head []byte) bool {
	first := slices.IndexFunc(rows, func(row Row) bool { return len(row.Cells) > 1 })
	if first == 0 {
		return false
	}
	whole := 0
	for _, row := range rows[first:] {
		if len(row.Cells) == 1 {
			whole++
		}
	}
	header := rows[first]
	isPair := len(header.Cells) == 2 && (!isAllWords(header) || bytes.Contains(head, []byte(header.Cells[0].Text+", "+header.Cells[1].Text)))
	return whole*2 > len(rows)-first || isPair && header.Number == rows[first-1].Number+1
}
