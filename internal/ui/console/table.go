package console

import (
	"cmp"
	"html/template"
	"slices"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/ui/markup"
	"github.com/draftgate/draftgate/internal/ui/page"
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
	title   string
	columns []string
	rows    []tableRow
	// omitted counts the unchanged rows that were left out.
	omitted int
}

// tableRow is a row in two versions, which are the same unless op is diff.Replaced.
type tableRow struct {
	op            diff.Op // empty if the row is unchanged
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
		changed := slices.DeleteFunc(slices.Clone(t.rows), func(row tableRow) bool { return row.op == "" })
		if unchanged := len(t.rows) - len(changed); unchanged > maxUnchangedRows {
			t.rows, t.omitted = changed, unchanged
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
	t := table{title: after.title, columns: after.columns}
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
			t.rows = append(t.rows, tableRow{diff.Added, cells, cells})
		case slices.Equal(old, cells):
			t.rows = append(t.rows, tableRow{"", cells, cells})
		default:
			t.rows = append(t.rows, tableRow{diff.Replaced, old, cells})
		}
	}
	for _, row := range before.rows {
		if !matched[row.id] {
			t.rows = append(t.rows, tableRow{diff.Removed, row.cells, row.cells})
		}
	}
	return t
}

func tablesHTML(tables []table) template.HTML {
	var b markup.Builder
	for _, t := range tables {
		b.Add(`<div class="scroll framed" tabindex="0" role="group" aria-label="%s"><table class="sheet"><thead><tr>`, t.title)
		for _, heading := range t.columns {
			b.Add(`<th>%s</th>`, page.Capital(heading))
		}
		b.Add(`</tr></thead><tbody>`)
		for _, row := range t.rows {
			row.write(&b)
		}
		if t.omitted > 0 {
			b.Add(`<tr><td class="note" colspan="%d">and %d unchanged</td></tr>`, len(t.columns), t.omitted)
		}
		b.Add(`</tbody></table></div>`)
	}
	return b.HTML()
}

func (row tableRow) write(b *markup.Builder) {
	b.Add(`<tr class="%s">`, row.op)
	for i, is := range row.after {
		was := row.before[i]
		b.Add(`<td>`)
		writeText(b, was.words, is.words)
		if was.code != "" || is.code != "" {
			b.Add(`<code class="beneath">`)
			writeText(b, was.code, is.code)
			b.Add(`</code>`)
		}
		b.Add(`</td>`)
	}
	b.Add("</tr>\n")
}

func writeText(b *markup.Builder, was, is string) {
	if was == is {
		b.Add(`%s`, diff.Visible(is))
	} else {
		b.Add(`<del>%s</del> <ins>%s</ins>`, diff.Visible(cmp.Or(was, "–")), diff.Visible(cmp.Or(is, "–")))
	}
}
