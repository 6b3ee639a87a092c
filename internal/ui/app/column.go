package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// madeColumns is how many columns a list gets if its definition names none.
const madeColumns = 6

// column is one field of the records on a page, or of the records that they look up.
type column struct {
	metadata.Column
	field *metadata.Field
	// holders has, for each row, the record that holds the field, or nil if the user may not read it or there is none.
	holders []*records.Record

	// Sorted is ascending, descending or empty.
	Heading, SortURL, Sorted string
	Class                    string
	// Total is the column's summary, if it has one.
	Total     cell
	TotalName string
	// Input is set if cells of the column can be edited in place.
	Input *input
}

// columns returns the list's columns that the user may see or, if there are none, the object's firstFields.
func (v *pageRequest) columns(o *object, found []*records.Record, written []metadata.Column, leftOut ...string) (columns []*column, err error) {
	taken := map[string]bool{}
	for _, name := range leftOut {
		taken[name] = true
	}
	for _, def := range written {
		if def.Hidden || taken[def.Field] {
			continue
		}
		taken[def.Field] = true
		f, holders, err := v.data.Reach(o.Name, def.Field, found)
		if err != nil {
			return nil, err
		}
		if f != nil {
			columns = append(columns, v.newColumn(o, def, f, holders))
		}
	}
	if len(columns) == 0 {
		for _, f := range o.firstFields(leftOut...) {
			columns = append(columns, v.newColumn(o, metadata.Column{Field: f.Name}, f, found))
		}
	}
	return columns, nil
}

func (v *pageRequest) newColumn(o *object, def metadata.Column, f *metadata.Field, holders []*records.Record) *column {
	c := &column{Column: def, field: f, holders: holders, Heading: def.Label.Or(v.headingOf(o.Def, def.Field))}
	if def.Align == "right" || def.Align == "" && f.Kind().Base() == metadata.KindNumber && f.Type != metadata.FieldProgress {
		c.Class = "number"
	}
	return c
}

// headingOf labels a path that leads to a field, as in "Account › Region".
func (v *pageRequest) headingOf(def *metadata.Object, path string) string {
	name, rest, goesOn := strings.Cut(path, ".")
	f := def.Field(name)
	if !goesOn {
		return labelOf(f)
	}
	return labelOf(f) + " › " + v.headingOf(v.lookups().targetOf(f), rest)
}

// cellAt shows a column's field of the record at an index.
func (v *pageRequest) cellAt(c *column, index int) cell {
	if c.holders[index] == nil {
		return nil
	}
	return v.cellOf(c.field, c.holders[index], true)
}

// firstFields returns the default columns of a list: the title, the highlighted fields, then short fields.
func (o *object) firstFields(leftOut ...string) (fields []*metadata.Field) {
	add := func(name string) {
		if f := o.field(name); f != nil && !slices.Contains(leftOut, name) && !slices.Contains(fields, f) {
			fields = append(fields, f)
		}
	}
	add(o.Def.TitleField().Name)
	for _, name := range o.Def.HighlightFields {
		add(name)
	}
	for _, f := range o.ownFields() {
		if len(fields) < madeColumns && !isLongText(f) && f.Kind() != metadata.KindJSON && !f.IsMasked() {
			add(f.Name)
		}
	}
	if len(fields) == 0 {
		add(metadata.ID)
	}
	return fields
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
