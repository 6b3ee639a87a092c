package app

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
)

type grid struct {
	Title   string
	Columns []*column
	Rows    []row
	// Bulk are the buttons for the ticked rows.
	Bulk                  []button
	HasButtons, HasTotals bool
	Object, View, Back    string
	// Zone is set if cells can be edited. It is the time zone of their texts.
	Zone string
}

type row struct {
	ID, URL, Title string
	// Group is the heading of the group that begins at this row, if one does.
	Group   []cell
	Buttons []button
	// Cells are the fields. The first opens the record.
	Cells []cell
	// Edits has an element for each cell, which is nil unless that can be edited.
	Edits []*cellEdit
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

func (v *pageRequest) newGrid(o *object, columns []*column, found []*records.Record) *grid {
	g := &grid{Title: o.Plural, Columns: columns, Rows: make([]row, len(found))}
	for i, record := range found {
		g.Rows[i] = row{ID: record.ID(), URL: o.recordURL(record.ID()), Title: titleOf(o.Def, record), Cells: make([]cell, len(columns)), Edits: make([]*cellEdit, len(columns))}
		for j, c := range columns {
			g.Rows[i].Cells[j] = v.cellAt(c, i)
		}
	}
	return g
}

func (v listBuilder) listGrid(selected listing) (*grid, *pager, error) {
	o, l := selected.object, selected.list
	found, pager, err := v.page(selected, l.pageSize())
	if err != nil {
		return nil, nil, err
	}
	if found.Records, err = v.withEdited(o, found.Records); err != nil {
		return nil, nil, err
	}
	columns, err := v.columns(o, found.Records, l.Columns, l.HiddenFields...)
	if err != nil {
		return nil, nil, err
	}
	g := v.newGrid(o, inOrder(columns, l.FieldOrder), found.Records)
	g.Bulk, g.Object, g.View, g.Back = v.bulkButtons(o, l), o.Name, l.Key, v.here()
	v.offerSorting(columns, selected)
	v.addGroups(g, selected, found.Records)
	if err := v.offerEditing(g, selected, found.Records); err != nil {
		return nil, nil, err
	}
	buttons, err := v.actions().rowButtons(o, l, found.Records)
	if err != nil {
		return nil, nil, err
	}
	for i := range g.Rows {
		g.Rows[i].Buttons = buttons[g.Rows[i].ID]
		g.HasButtons = g.HasButtons || g.Rows[i].Buttons != nil
	}
	if !found.Capped {
		err = v.addTotals(g, selected)
	}
	return g, pager, err
}

// offerSorting makes links of the headings by which the list can be sorted.
func (v listBuilder) offerSorting(columns []*column, selected listing) {
	for _, c := range columns {
		if !c.Sortable.On() || !selected.sortable(c.Field) {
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
}

// addGroups gives a heading to each row that begins a group.
func (v listBuilder) addGroups(g *grid, selected listing, found []*records.Record) {
	var last string
	for i, record := range found {
		group := groupOf(selected.list, record)
		if group == last {
			continue
		}
		last = group
		for _, key := range selected.list.Grouping.Fields {
			if f := selected.field(key.Field); f != nil {
				g.Rows[i].Group = append(g.Rows[i].Group, v.cellOf(f, record, true))
			}
		}
	}
}

func groupOf(l list, record *records.Record) string {
	var keys []byte
	for _, key := range l.Grouping.Fields {
		v, _ := record.Field(key.Field)
		keys = value.AppendJSON(keys, v)
	}
	return string(keys)
}
