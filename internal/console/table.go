package console

import (
	"slices"

	"github.com/draftgate/draftgate/internal/diff"
)

// sheet is one aspect of a definition, such as an object's fields. The first
// cell of a row identifies it.
type sheet struct {
	title   string
	columns []string
	rows    [][]string
}

func (s *sheet) add(cells ...string) { s.rows = append(s.rows, cells) }

// table is a sheet with what changed in it marked.
type table struct {
	Title   string
	Columns []string
	Rows    []tableRow
	// Omitted counts the unchanged rows that were left out.
	Omitted int
}

type tableRow struct {
	Op    diff.Op // empty if the row is unchanged
	Cells []tableCell
}

type tableCell struct{ Text, Was string }

// maxUnchangedRows is how many rows can give context without burying the changes.
const maxUnchangedRows = 12

// tablesOf shows a definition, unmarked.
func tablesOf(definition any) []table {
	var tables []table
	for _, s := range sheetsOf(definition) {
		if len(s.rows) > 0 {
			tables = append(tables, compareSheets(s, s))
		}
	}
	return tables
}

// changedTables shows the aspects in which two versions differ. Either may be nil.
func changedTables(before, after any) []table {
	old, next := sheetsOf(before), sheetsOf(after)
	var tables []table
	for i := range max(len(old), len(next)) {
		var t table
		switch {
		case old == nil:
			t = compareSheets(sheet{}, next[i])
		case next == nil:
			t = compareSheets(old[i], sheet{title: old[i].title, columns: old[i].columns})
		default:
			t = compareSheets(old[i], next[i])
		}
		changed := slices.DeleteFunc(slices.Clone(t.Rows), func(row tableRow) bool { return row.Op == "" })
		if unchanged := len(t.Rows) - len(changed); unchanged > maxUnchangedRows {
			t.Rows, t.Omitted = changed, unchanged
		}
		if len(changed) > 0 {
			tables = append(tables, t)
		}
	}
	return tables
}

func compareSheets(before, after sheet) table {
	t := table{Title: after.title, Columns: after.columns}
	earlier := make(map[string][]string, len(before.rows))
	for _, cells := range before.rows {
		earlier[cells[0]] = cells
	}
	matched := map[string]bool{}
	for _, cells := range after.rows {
		old := earlier[cells[0]]
		matched[cells[0]] = true
		switch {
		case old == nil:
			t.Rows = append(t.Rows, newRow(diff.Added, cells, cells))
		case slices.Equal(old, cells):
			t.Rows = append(t.Rows, newRow("", cells, cells))
		default:
			t.Rows = append(t.Rows, newRow(diff.Replaced, old, cells))
		}
	}
	for _, cells := range before.rows {
		if !matched[cells[0]] {
			t.Rows = append(t.Rows, newRow(diff.Removed, cells, cells))
		}
	}
	return t
}

func newRow(op diff.Op, before, after []string) tableRow {
	row := tableRow{Op: op, Cells: make([]tableCell, len(after))}
	for i, text := range after {
		row.Cells[i].Text = diff.Visible(text)
		if before[i] != text {
			row.Cells[i].Was = diff.Visible(before[i])
			if before[i] == "" {
				row.Cells[i].Was = "–"
			}
		}
	}
	return row
}
