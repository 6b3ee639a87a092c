package app

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// A line's inputs are named CHILD.LINK.KEY.FIELD, after their prefix. KEY is the id of a stored line, or newLine and a
// number.
const (
	newLine = "~"
	// removePrefix, before CHILD.LINK.KEY, names the box that removes a line.
	removePrefix = "remove."
	// maxLines is how many children a form edits.
	maxLines = 200
)

// lines are the children of one kind that a record's form edits.
type lines struct {
	subform
	parent *editor
	// name is CHILD.LINK.
	name     string
	layout   *layout
	editable map[string]bool
	rows     []*line
	// gone are the keys of posted lines that the record no longer has, or that cannot be added.
	gone []string
	// adds is set if the user may add lines. If tooMany is set, the form edits none.
	adds, tooMany bool
	nextNumber    int
}

// line is the editor of one child.
type line struct {
	*editor
	name               string
	removable, removed bool
	// edits are the values to write, once plan has run.
	edits map[string]any
}

// editorWithLines is editor for a form that also edits the record's children.
func (v *pageRequest) editorWithLines(request formRequest) (*editor, error) {
	e, err := v.editor(request)
	if err != nil || request.cell != "" {
		return e, err
	}
	for _, def := range e.subforms() {
		l := &lines{subform: def, parent: e, name: def.child.Name + "." + def.link.Name, layout: def.layOut()}
		if err := l.read(); err != nil {
			return nil, err
		}
		if len(l.layout.sections) > 0 && (l.adds || l.tooMany || len(l.rows)+len(l.gone) > 0) {
			e.lines = append(e.lines, l)
		}
	}
	return e, nil
}

// read makes a row for each stored child, and for each new line that was posted.
func (l *lines) read() (err error) {
	e := l.parent
	if l.editable, err = e.editableFields(l.child); err != nil {
		return err
	}
	l.adds = l.child.offers("create") && l.editable[l.link.Name] && (e.inert || len(e.actions().createButton(l.child, button{})) > 0)
	posted := l.postedKeys()
	if e.stored != nil {
		if err := l.readStored(); err != nil {
			return err
		}
	}
	var numbers []int
	for key := range posted {
		digits, isNew := strings.CutPrefix(key, newLine)
		if number, err := strconv.Atoi(digits); isNew && err == nil && strconv.Itoa(number) == digits && l.adds {
			numbers = append(numbers, number)
		} else if !slices.ContainsFunc(l.rows, func(row *line) bool { return row.name == l.name+"."+key }) {
			l.gone = append(l.gone, key)
		}
	}
	slices.Sort(numbers)
	for _, number := range numbers {
		l.nextNumber = number
		if _, err := l.addNew(); err != nil {
			return err
		}
	}
	return nil
}

func (l *lines) readStored() error {
	e := l.parent
	found, err := e.data.Query(records.Query{Object: l.child.Name, Where: filter.In(l.link.Name, e.stored.ID()), OrderBy: []records.Order{{Field: metadata.ID}}, Limit: maxLines})
	if err != nil {
		return err
	}
	if l.tooMany = found.HasMore; l.tooMany {
		l.adds = false
		return nil
	}
	mayEdit, editErr := e.actions().mayChange("edit", l.child, found.Records)
	mayDelete, deleteErr := e.actions().mayChange("delete", l.child, found.Records)
	if err := cmp.Or(editErr, deleteErr); err != nil {
		return err
	}
	for _, record := range found.Records {
		editable := l.editable
		if !mayEdit[record.ID()] {
			editable = nil
		}
		row, err := l.add(record.ID(), record, editable)
		if err != nil {
			return err
		}
		row.removable = mayDelete[record.ID()]
	}
	return nil
}

// postedKeys returns the keys of the lines that the posted form had.
func (l *lines) postedKeys() map[string]bool {
	keys := map[string]bool{}
	for param := range l.parent.PostForm {
		if rest, ok := strings.CutPrefix(param, wasPrefix+l.name+"."); ok && len(keys) <= 2*maxLines {
			key, _, _ := strings.Cut(rest, ".")
			keys[key] = true
		}
	}
	return keys
}

func (l *lines) addNew() (*line, error) {
	row, err := l.add(newLine+strconv.Itoa(l.nextNumber), nil, l.editable)
	l.nextNumber, row.removable = l.nextNumber+1, true
	return row, err
}

func (l *lines) add(key string, stored *records.Record, editable map[string]bool) (*line, error) {
	v := *l.parent.pageRequest
	row := &line{name: l.name + "." + key, editor: &editor{pageRequest: &v, layout: l.layout, object: l.child, stored: stored, editable: editable}}
	v.scope, row.removed, l.rows = row.name+".", v.PostForm.Has(removePrefix+row.name), append(l.rows, row)
	presets := map[string]any{}
	if stored == nil && l.parent.stored != nil {
		presets[l.link.Name] = l.parent.stored.ID()
	}
	return row, row.fill(presets)
}

// offers reports whether an input's name is that of a column in some line.
func (l *lines) offers(input string) bool {
	rest, ok := strings.CutPrefix(input, l.name+".")
	_, field, _ := strings.Cut(rest, ".")
	return ok && l.layout.placed[field]
}

func (l *lines) columns() []placedField { return l.layout.sections[0].fields }

// isTouched reports whether the person changed an input of the line whose inputs begin with scope.
func (l *lines) isTouched(scope string) bool {
	posted := l.parent.PostForm
	return slices.ContainsFunc(l.columns(), func(f placedField) bool {
		name := scope + f.Name
		typed := fingerprint(f.Field, posted[inputPrefix+name], l.parent.zone)
		return posted.Has(wasPrefix+name) && (typed != posted.Get(wasPrefix+name) || strings.TrimSpace(posted.Get(findPrefix+name)) != "")
	})
}

// kept returns the lines that the record has once the form is saved. A new line in which nothing was entered is not one.
func (l *lines) kept() []*line {
	return slices.DeleteFunc(slices.Clone(l.rows), func(row *line) bool { return row.removed || row.stored == nil && !l.isTouched(row.scope) })
}

// sketch is the line as it would read once saved.
func (row *line) sketch() (*records.Record, error) {
	typed := maps.Clone(row.values)
	maps.DeleteFunc(typed, func(name string, _ any) bool {
		f := row.object.Def.Field(name)
		isUnchanged := row.stored != nil && fingerprint(f, row.texts[name], row.zone) == row.was(f)
		return isUnchanged || f.Kind() == metadata.KindFile
	})
	return row.data.Sketch(row.object.Name, row.stored, typed)
}

// total adds up the amounts of the kept lines.
func (l *lines) total() (sum decimal.Decimal, err error) {
	for _, row := range l.kept() {
		record, err := row.sketch()
		if err != nil {
			return sum, err
		}
		amount, _ := record.Field(l.AmountField)
		n, _ := value.Decimal(amount)
		sum = sum.Add(n)
	}
	return sum, nil
}

// plan works out what to write of each line. If the lines change, it puts their total among the parent's changes.
func (l *lines) plan(parentChanges map[string]any) (problems problem.List, err error) {
	at, kept, changed := problem.Path(l.name), l.kept(), false
	for _, row := range l.rows {
		var own problem.List
		if row.removed && row.stored != nil {
			own, changed = row.unseenChanges(), true
		} else if slices.Contains(kept, row) {
			row.edits, own = row.changes()
			changed = changed || len(row.edits) > 0
		}
		problems = append(problems, own...)
	}
	if slices.ContainsFunc(l.gone, func(key string) bool { return l.isTouched(l.name + "." + key + ".") }) {
		problems.Add(problem.Conflict, at, "a line that you changed has been removed, or can no longer be edited here; check the lines, and save again")
	}
	switch most := min(cmp.Or(l.MaxRows, maxLines), maxLines); {
	case l.tooMany || !changed && l.parent.stored != nil:
		return problems, nil
	case len(kept) < l.MinRows:
		problems.Add(problem.Invalid, at, "enter at least %s", wording.Count(l.MinRows, "line"))
	case len(kept) > most:
		problems.Add(problem.Invalid, at, "enter at most %s", wording.Count(most, "line"))
	}
	// A sum of only some of the lines would be wrong.
	if l.parent.editable[l.TotalField] && l.child.testable(l.AmountField) != nil && l.seesAll() {
		parentChanges[l.TotalField], err = l.total()
	}
	return problems, err
}

// seesAll reports whether the rows are all the record's lines, and not only those that the user may read.
func (l *lines) seesAll() bool {
	e := l.parent
	if e.stored == nil {
		return true
	}
	all, err := e.data.As(records.Actor{System: true}).Query(records.Query{Object: l.child.Name, Where: filter.In(l.link.Name, e.stored.ID()), CountTo: maxLines + 1})
	return err == nil && all.Total == len(slices.DeleteFunc(slices.Clone(l.rows), func(row *line) bool { return row.stored == nil }))
}

// unseenChanges refuses the removal of a line that someone else has changed since the form showed it.
func (row *line) unseenChanges() (problems problem.List) {
	for _, f := range row.sections[0].fields {
		if name, now := row.nameOf(f.Field), row.was(f.Field); row.isPosted(f.Field) && row.PostForm.Get(wasPrefix+name) != now {
			row.Form.Set(wasPrefix+name, now)
			problems = problem.List{problem.New(problem.Conflict, problem.Path(row.name), "someone changed this line while you were editing; save again to remove it")}
		}
	}
	return problems
}

// writeLines writes the planned lines of the record with an id. It goes on after a refusal, to list them all.
func (e *editor) writeLines(id string, outcome *savedRecord) error {
	var problems problem.List
	for _, l := range e.lines {
		// Removals come first, since they may free a unique value.
		for _, row := range slices.Concat(slices.DeleteFunc(slices.Clone(l.rows), func(row *line) bool { return !row.removed }), l.kept()) {
			var err error
			switch {
			case !row.removed && row.stored == nil:
				row.edits[l.link.Name] = id
				fallthrough
			case !row.removed:
				_, err = row.write(row.edits, outcome)
			case row.stored != nil:
				err = e.data.Delete(l.child.Name, row.stored.ID())
			}
			if isRefusal(err) {
				problems = append(problems, problem.Public(e.Context(), err).Problems.Under(problem.Path(row.name))...)
			} else if err != nil {
				return err
			}
		}
	}
	return problems.Err()
}
