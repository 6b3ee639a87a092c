package console

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// sheet is one part of a definition as rows and columns, such as an object's fields.
type sheet struct {
	title   string
	columns []string
	rows    []sheetRow
}

// sheetRow is a row of a sheet. Its id matches it with the same row in another version. Each cell may have code beneath
// its words.
type sheetRow struct {
	id    string
	cells []cell
}

type cell struct{ words, code string }

// add appends a row. Its id is the first cell's code, or its words if it has no code.
func (s *sheet) add(first cell, rest ...cell) {
	s.rows = append(s.rows, sheetRow{cmp.Or(first.code, first.words), append([]cell{first}, rest...)})
}

// table is a sheet with what changed in it marked.
type table struct {
	Title   string
	Columns []string
	Rows    []tableRow
	// Omitted counts the unchanged rows that were left out.
	Omitted int
}

// tableRow is a row in two versions, which are the same unless Op is diff.Replaced.
type tableRow struct {
	Op            diff.Op // empty if the row is unchanged
	before, after []cell
}

// maxUnchangedRows is how many rows can give context without burying the changes.
const maxUnchangedRows = 12

// tablesOf shows a definition, unmarked.
func tablesOf(c *catalog.Catalog, key metadata.Key) []table {
	var tables []table
	for _, s := range sheetsOf(c, key) {
		if len(s.rows) > 0 {
			tables = append(tables, compareSheets(s, s))
		}
	}
	return tables
}

// changedTables returns a table for each sheet that differs between two versions. Either catalog may lack the item.
func changedTables(key metadata.Key, before, after *catalog.Catalog) []table {
	old, next := sheetsOf(before, key), sheetsOf(after, key)
	was, _ := before.Item(key)
	is, _ := after.Item(key)
	if renames := plain.Renames(key, was.Raw, is.Raw); len(renames) > 0 && len(old) > 0 {
		old[0].follow(renames) // an object's first sheet is its fields
	}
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

// follow gives renamed rows their new ids, so that they match the next version's. renames maps new ids to old ones.
func (s *sheet) follow(renames map[string]string) {
	newIDs := map[string]string{}
	for id := range renames {
		newIDs[id] = id + " (earlier)"
	}
	for id, from := range renames {
		newIDs[from] = id
	}
	for i, row := range s.rows {
		s.rows[i].id = cmp.Or(newIDs[row.id], row.id)
	}
}

func compareSheets(before, after sheet) table {
	t := table{Title: after.title, Columns: after.columns}
	earlier := make(map[string][]cell, len(before.rows))
	for _, row := range before.rows {
		earlier[row.id] = row.cells
	}
	matched := map[string]bool{}
	for _, row := range after.rows {
		old, cells := earlier[row.id], row.cells
		matched[row.id] = true
		switch {
		case old == nil:
			t.Rows = append(t.Rows, tableRow{diff.Added, cells, cells})
		case slices.Equal(old, cells):
			t.Rows = append(t.Rows, tableRow{"", cells, cells})
		default:
			t.Rows = append(t.Rows, tableRow{diff.Replaced, old, cells})
		}
	}
	for _, row := range before.rows {
		if !matched[row.id] {
			t.Rows = append(t.Rows, tableRow{diff.Removed, row.cells, row.cells})
		}
	}
	return t
}

// shownCell is a cell in two versions. Code is nil if neither has any.
type shownCell struct{ Words, Code *changedText }

// changedText is a text in two versions. Was is empty if they are the same.
type changedText struct{ Was, Is string }

// Cells pairs the row's two versions.
func (row tableRow) Cells() []shownCell {
	cells := make([]shownCell, len(row.after))
	for i, is := range row.after {
		was := row.before[i]
		if cells[i].Words = compareTexts(was.words, is.words); was.code != "" || is.code != "" {
			cells[i].Code = compareTexts(was.code, is.code)
		}
	}
	return cells
}

func compareTexts(was, is string) *changedText {
	if was == is {
		return &changedText{Is: wording.Visible(is)}
	}
	return &changedText{wording.Visible(cmp.Or(was, "–")), wording.Visible(cmp.Or(is, "–"))}
}
