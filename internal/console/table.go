package console

import (
	"cmp"
	"html/template"
	"slices"

	"github.com/draftgate/draftgate/internal/console/markup"
	"github.com/draftgate/draftgate/internal/console/page"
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
	title   string
	columns []string
	rows    []tableRow
	// omitted counts the unchanged rows that were left out.
	omitted int
}

// tableRow is a row in two versions, which are the same unless op is diff.Replaced.
type tableRow struct {
	op            diff.Op // empty if the row is unchanged
	before, after []string
}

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

func compareSheets(before, after sheet) table {
	t := table{title: after.title, columns: after.columns}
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
			t.rows = append(t.rows, tableRow{diff.Added, cells, cells})
		case slices.Equal(old, cells):
			t.rows = append(t.rows, tableRow{"", cells, cells})
		default:
			t.rows = append(t.rows, tableRow{diff.Replaced, old, cells})
		}
	}
	for _, cells := range before.rows {
		if !matched[cells[0]] {
			t.rows = append(t.rows, tableRow{diff.Removed, cells, cells})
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
	for i, text := range row.after {
		if was := row.before[i]; was != text {
			b.Add(`<td><del>%s</del> <ins>%s</ins></td>`, diff.Visible(cmp.Or(was, "–")), diff.Visible(cmp.Or(text, "–")))
		} else {
			b.Add(`<td>%s</td>`, diff.Visible(text))
		}
	}
	b.Add("</tr>\n")
}
