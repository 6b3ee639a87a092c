package app

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// lineTable is the data of the template "lines".
type lineTable struct {
	Name, Title, Problem string
	Columns              []lineColumn
	Rows                 []*lineRow
	// Blank is the row that a script copies to add a line. It and AddLabel are empty if none can be added.
	Blank    *lineRow
	AddLabel string
	// ListURL leads to the lines, if they are too many for the form.
	ListURL string
}

type lineColumn struct {
	Label, Class string
	Required     bool
	// Total is set for the column of the amounts.
	Total string
}

type lineRow struct {
	Name, Problem      string
	Inputs             []*input
	Removable, Removed bool
}

// table shows the lines, with an empty one at the end to type into.
func (l *lines) table() (*lineTable, error) {
	t := &lineTable{Name: l.name, Title: string(l.Title)}
	if l.tooMany {
		t.ListURL = address(l.child.URL, "is."+l.link.Name, l.parent.stored.ID())
		return t, nil
	}
	total, err := l.total()
	if err != nil {
		return nil, err
	}
	for _, f := range l.columns() {
		c := lineColumn{Label: f.label(), Class: l.classOf(f), Required: l.editable[f.Name] && (f.IsRequired() || f.settings.Required)}
		if f.Name == l.AmountField && l.child.testable(f.Name) != nil {
			c.Total = numberText(cmp.Or(l.parent.object.field(l.TotalField), f.Field), total)
		}
		t.Columns = append(t.Columns, c)
	}
	if l.adds {
		t.AddLabel = l.AddLabel.Or("Add a line")
		if err := l.addEmpty(); err != nil {
			return nil, err
		}
	}
	for _, row := range l.rows {
		shown, err := l.show(row)
		if err != nil {
			return nil, err
		}
		t.Rows = append(t.Rows, shown)
	}
	if last := len(t.Rows) - 1; l.adds {
		t.Rows, t.Blank = t.Rows[:last], t.Rows[last]
	}
	return t, nil
}

func (l *lines) classOf(f placedField) string {
	if f.Kind().Base() == metadata.KindNumber || f.Name == l.AmountField {
		return "number"
	}
	return ""
}

// addEmpty adds the empty rows that the form shows, and one more as the pattern for others.
func (l *lines) addEmpty() error {
	wanted := 1
	if last := len(l.rows) - 1; last < 0 || l.rows[last].stored != nil || l.isTouched(l.rows[last].scope) || l.parent.PostForm.Get("refresh") == l.name {
		wanted += max(1, min(l.MinRows, maxLines)-len(l.rows))
	}
	for range wanted {
		if _, err := l.addNew(); err != nil {
			return err
		}
	}
	return nil
}

func (l *lines) show(row *line) (*lineRow, error) {
	sketch, err := row.sketch()
	if err != nil {
		return nil, err
	}
	shown := &lineRow{Name: row.name, Removable: row.removable, Removed: row.removed}
	for _, f := range l.columns() {
		in, err := row.control(f, sketch)
		if err != nil {
			return nil, err
		}
		if in.Help, in.Rows, in.Class = "", 1, l.classOf(f); row.stored == nil && !l.isTouched(row.scope) {
			in.Fixed = nil
		}
		shown.Inputs = append(shown.Inputs, in)
	}
	return shown, nil
}

// mark shows a problem at its input, its line or the table, and reports whether it belongs to one of them.
func (t *lineTable) mark(p problem.Problem) bool {
	path := string(p.Path)
	add := func(text *string, message string) {
		*text = strings.TrimPrefix(*text+". "+page.Capital(message), ". ")
	}
	if path == t.Name {
		add(&t.Problem, p.Plain())
		return true
	}
	for _, row := range t.Rows {
		if !strings.HasPrefix(path+".", row.Name+".") {
			continue
		}
		if at := slices.IndexFunc(row.Inputs, func(in *input) bool { return in.Name == path && in.Control != "fixed" }); at >= 0 {
			add(&row.Inputs[at].Problem, p.Plain())
			row.Inputs[at].Hidden = false
		} else {
			add(&row.Problem, p.Labelled())
		}
		return true
	}
	return false
}
