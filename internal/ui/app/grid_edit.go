package app

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// A cell is edited in place by posting its record's form with that one field, so it follows all the rules of the form.
const (
	// cellParam names that field.
	cellParam = "cell"
	// editedParam has a list also show the record that was just edited, even if it has moved off the page.
	editedParam = "edited"
	// maxCellBytes is the longest text that is edited in a list. The page must hold all of it.
	maxCellBytes = 2000
)

// cellEdit is what a script needs to edit one cell.
type cellEdit struct{ Text, Was string }

// offerEditing gives the grid's columns their inputs, and marks the cells that the user may change.
func (v listBuilder) offerEditing(g *grid, selected listing, found []*records.Record) (err error) {
	o := selected.object
	if v.inert || !selected.list.EditsInPlace() {
		return nil
	}
	changeable, err := v.actions().mayChange("edit", o, found)
	if err != nil || len(changeable) == 0 {
		return err
	}
	e := &editor{pageRequest: v.pageRequest, object: o, layout: o.layOut(o.form(""))}
	if e.editable, err = v.editableFields(o); err != nil {
		return err
	}
	e.stored = found[0]
	e.addRest(e.furtherFields(true))
	for _, s := range e.sections {
		for _, f := range s.fields {
			at := slices.IndexFunc(g.Columns, func(c *column) bool { return c.Field == f.Name })
			if at < 0 || !e.editable[f.Name] || !e.fitsCell(f.Field) {
				continue
			}
			if g.Columns[at].Input, err = v.cellInput(f); err != nil {
				return err
			}
			g.Zone = v.zone.String()
			for i, record := range found {
				if e.stored = record; changeable[record.ID()] && !e.isFixed(f) && e.shows(record, f.conditions(s)...) {
					g.Rows[i].Edits[at] = e.cellEdit(f.Field)
				}
			}
		}
	}
	return nil
}

// fitsCell reports whether a field is entered in one input that shows its whole value.
func (e *editor) fitsCell(f *metadata.Field) bool {
	return !f.IsList() && f.Kind() != metadata.KindFile && e.object.testable(f.Name) != nil
}

func (v listBuilder) cellInput(f placedField) (*input, error) {
	if v.lookups().targetOf(f.Field) != nil { // its records are fetched when a cell is opened
		return &input{Name: f.Name, Label: f.label(), Control: "select", Searches: true}, nil
	}
	in, err := v.newInput(f.Field, nil, nil)
	if err != nil {
		return nil, err
	}
	if len(f.settings.Options) > 0 {
		in.offer(f.Field, writtenChoices(f.settings.Options))
	}
	if in.Control == "radios" {
		in.Control = "select"
	}
	return in, nil
}

// cellEdit returns nil for a value that the column's input could not hold as it is.
func (e *editor) cellEdit(f *metadata.Field) *cellEdit {
	texts := textsOf(f, e.initial(f), e.zone)
	text := strings.Join(texts, "")
	if len(text) > maxCellBytes || !isLongText(f) && strings.ContainsAny(text, "\r\n") {
		return nil
	}
	if f.Kind() == metadata.KindDateTime {
		if _, hasOffset := metadata.ParseInstant(text); hasOffset {
			return nil
		}
	}
	return &cellEdit{text, fingerprint(f, texts, e.zone)}
}

// withEdited adds the record that the address names as just edited, if the page lacks it and the user may read it.
func (v listBuilder) withEdited(o *object, found []*records.Record) ([]*records.Record, error) {
	id := v.Form.Get(editedParam)
	if id == "" || slices.ContainsFunc(found, func(r *records.Record) bool { return r.ID() == id }) {
		return found, nil
	}
	edited, err := v.data.GetMany(o.Name, []string{id})
	if err != nil || edited[0] == nil {
		return found, err
	}
	return append(found, edited[0]), nil
}

// keepOnly narrows the form to one field.
func (l *layout) keepOnly(field string) {
	for _, s := range l.sections {
		s.fields = slices.DeleteFunc(s.fields, func(f placedField) bool { return f.Name != field })
	}
}
