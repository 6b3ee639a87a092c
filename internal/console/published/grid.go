package published

import (
	"cmp"
	"html/template"
	"slices"

	"github.com/draftgate/draftgate/internal/console/markup"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/value"
)

// madeColumns is how many columns a list has if none are written.
const madeColumns = 6

type grid struct {
	Title   string
	Columns []*column
	Rows    []row
	// Bulk are the buttons for the ticked rows.
	Bulk                  []button
	HasButtons, HasTotals bool
	Object, View, Back    string
}

type column struct {
	metadata.Column
	field *metadata.Field
	// Sorted is ascending, descending or empty.
	Heading, SortURL, Sorted string
	Class                    string
	// Total is the column's summary, if it has one.
	Total     cell
	TotalName string
}

type row struct {
	ID, URL, Title string
	// Group, if set, is the heading that the row begins.
	Group   []cell
	Buttons []button
	cells   []cell
}

// Span is the number of cells in a row.
func (g *grid) Span() int {
	span := len(g.Columns)
	if g.Bulk != nil {
		span++
	}
	if g.HasButtons {
		span++
	}
	return span
}

// Cells shows a row's fields. The first opens the record.
func (g *grid) Cells(r row) template.HTML {
	var b markup.Builder
	for i, c := range r.cells {
		if b.Add(`<td class="%s">`, g.Columns[i].Class); i == 0 {
			c.writeAsLink(&b, r.URL)
		} else {
			c.write(&b)
		}
		b.Add(`</td>`)
	}
	return b.HTML()
}

// columns are those of a list that the visitor may see, or else the object's first fields.
func (o *object) columns(written []metadata.Column, leftOut ...string) (columns []*column) {
	add := func(def metadata.Column) {
		f := o.field(def.Field)
		if f == nil || def.Hidden || slices.Contains(leftOut, def.Field) || slices.ContainsFunc(columns, func(c *column) bool { return c.Field == def.Field }) {
			return
		}
		c := &column{Column: def, field: f, Heading: def.Label.Or(labelOf(f))}
		if def.Align == "right" || def.Align == "" && f.Kind() == metadata.KindNumber && f.Type != "progress" {
			c.Class = "number"
		}
		columns = append(columns, c)
	}
	for _, def := range written {
		add(def)
	}
	if len(columns) > 0 {
		return columns
	}
	add(metadata.Column{Field: o.Def.TitleField().Name})
	for _, name := range o.Def.HighlightFields {
		add(metadata.Column{Field: name})
	}
	for _, f := range o.ownFields() {
		if len(columns) < madeColumns && !isLongText(f) && f.Kind() != metadata.KindJSON && !f.IsMasked() {
			add(metadata.Column{Field: f.Name})
		}
	}
	if len(columns) == 0 {
		add(metadata.Column{Field: metadata.ID})
	}
	return columns
}

// inOrder puts the columns that are named first, in that order.
func inOrder(columns []*column, names []string) []*column {
	rank := func(c *column) int {
		if at := slices.Index(names, c.Field); at >= 0 {
			return at
		}
		return len(names)
	}
	slices.SortStableFunc(columns, func(a, b *column) int { return cmp.Compare(rank(a), rank(b)) })
	return columns
}

func columnsNamed(names []string) []metadata.Column {
	columns := make([]metadata.Column, len(names))
	for i, name := range names {
		columns[i].Field = name
	}
	return columns
}

func (v *visit) newGrid(o *object, columns []*column, found []*records.Record) *grid {
	g := &grid{Title: o.Plural, Columns: columns, Rows: make([]row, len(found))}
	for i, record := range found {
		g.Rows[i] = row{ID: record.ID(), URL: o.recordURL(record.ID()), Title: titleOf(o.Def, record), cells: make([]cell, len(columns))}
		for j, c := range columns {
			g.Rows[i].cells[j] = v.cellOf(c.field, record, true)
		}
	}
	return g
}

func (v *visit) listGrid(selected listing) (*grid, *pager, error) {
	o, l := selected.object, selected.list
	found, pager, err := v.page(selected, min(cmp.Or(l.Pagination.PageSize, defaultPageSize), maxPageSize))
	if err != nil {
		return nil, nil, err
	}
	g := v.newGrid(o, inOrder(o.columns(l.Columns, l.HiddenFields...), l.FieldOrder), found.Records)
	g.Bulk, g.Object, g.View, g.Back = v.bulkButtons(o, l), o.Name, l.Key, v.here()
	for _, c := range g.Columns {
		if !c.Sortable.On() || !o.sortable(c.Field) {
			continue
		}
		next := ""
		if at := slices.IndexFunc(selected.order, func(key records.Order) bool { return key.Field == c.Field }); at >= 0 {
			if c.Sorted = "descending"; selected.order[at].Order != "desc" {
				c.Sorted, next = "ascending", "desc"
			}
		}
		c.SortURL = v.here("sort", c.Field, "order", next, "page", "")
	}
	var lastGroup string
	for i, record := range found.Records {
		if group := groupOf(l, record); group != lastGroup {
			lastGroup = group
			for _, key := range l.Grouping.Fields {
				if f := o.field(key.Field); f != nil {
					g.Rows[i].Group = append(g.Rows[i].Group, v.cellOf(f, record, true))
				}
			}
		}
		if g.Rows[i].Buttons, err = v.rowButtons(o, l, record); err != nil {
			return nil, nil, err
		}
		g.HasButtons = g.HasButtons || g.Rows[i].Buttons != nil
	}
	if !found.Capped {
		err = v.addTotals(g, selected)
	}
	return g, pager, err
}

func groupOf(l list, record *records.Record) string {
	var keys []byte
	for _, key := range l.Grouping.Fields {
		v, _ := record.Field(key.Field)
		keys = value.AppendJSON(keys, v)
	}
	return string(keys)
}
