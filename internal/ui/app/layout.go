package app

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// defaultColumns is how many fields stand side by side unless the form says.
const defaultColumns = 2

// section is a part of a record's page or form.
type section struct {
	Label, Description string
	Columns            int
	Facts              []fact
	Inputs             []*input
	// Conditional marks a section that the form's values may hide.
	Conditional, Hidden bool

	// when are the conditions, any of which may be nil, of the form's section and of its field group.
	when   []*expr.Program
	fields []placedField
}

// placedField is a field with what a form says of it.
type placedField struct {
	*compile.CompiledField
	settings metadata.FormField
	when     *expr.Program
}

// conditions are those that decide whether the field is shown in a section. Any may be nil.
func (f placedField) conditions(s *section) []*expr.Program {
	return append([]*expr.Program{f.when, f.VisibleWhen}, s.when...)
}

func (f placedField) label() string { return f.settings.Label.Or(labelOf(f.Field)) }

func (f placedField) isWide() bool {
	return f.settings.Span == "full" || f.settings.ColSpan > 1 || isLongText(f.Field) || f.Kind() == metadata.KindJSON
}

// layout is an object's fields in sections, each field at most once.
type layout struct {
	sections []*section
	object   *object
	// placed marks the fields that are in a section, and hidden those that the form keeps out.
	placed, hidden map[string]bool
}

// layOut places the fields that the user may see: as the form says, or else by the object's field groups.
func (o *object) layOut(form *compile.CompiledForm) *layout {
	l := &layout{object: o, placed: map[string]bool{}, hidden: map[string]bool{}}
	groups, members := o.fieldGroups()
	byKey := make(map[string]metadata.FieldGroup, len(groups))
	for _, group := range groups {
		byKey[group.Key] = group
	}
	add := func(def metadata.FormSection, when *expr.Program, fields []*metadata.Field) {
		group := byKey[def.Group]
		s := &section{
			Label: def.Label.Or(string(group.Label)), Description: def.Description.Or(string(group.Description)),
			Columns: cmp.Or(int(def.Columns), int(form.Columns), defaultColumns), when: []*expr.Program{when, o.Compiled.GroupVisibleWhen[def.Group]},
		}
		for _, settings := range def.Fields {
			l.place(s, settings, form.FieldVisibleWhen[settings.Field])
		}
		for _, f := range fields {
			l.place(s, metadata.FormField{Field: f.Name}, form.FieldVisibleWhen[f.Name])
		}
		l.add(s)
	}
	if len(form.AllSections()) == 0 {
		add(metadata.FormSection{}, nil, members[""])
		for _, group := range groups {
			add(metadata.FormSection{Group: group.Key}, nil, members[group.Key])
		}
	}
	delete(members, "") // a section that names no group has only its own fields
	for i, def := range form.AllSections() {
		add(def, form.SectionVisibleWhen[i], members[def.Group])
	}
	return l
}

// fieldGroups returns the object's groups, and the fields that the user may see by group key. An undeclared group that
// a field names gets a heading made from its key.
func (o *object) fieldGroups() (groups []metadata.FieldGroup, members map[string][]*metadata.Field) {
	groups, members = slices.Clone(o.Def.FieldGroups), map[string][]*metadata.Field{"": nil}
	for _, group := range groups {
		members[group.Key] = nil
	}
	for _, f := range o.ownFields() {
		if _, known := members[f.Group]; !known {
			groups = append(groups, metadata.FieldGroup{Key: f.Group, Label: metadata.Label(words(f.Group))})
		}
		members[f.Group] = append(members[f.Group], f)
	}
	return groups, members
}

// addRest adds a last section with any of the fields that the form neither places nor hides.
func (l *layout) addRest(fields []*metadata.Field) {
	rest := &section{Label: "More", Columns: defaultColumns}
	for _, f := range fields {
		l.place(rest, metadata.FormField{Field: f.Name}, l.object.Compiled.GroupVisibleWhen[f.Group])
	}
	l.add(rest)
}

func (l *layout) add(s *section) {
	if len(s.fields) > 0 {
		l.sections = append(l.sections, s)
	}
}

func (l *layout) place(s *section, settings metadata.FormField, when *expr.Program) {
	f := l.object.field(settings.Field)
	switch {
	case f == nil || l.placed[f.Name] || l.hidden[f.Name]:
	case settings.Hidden:
		l.hidden[f.Name] = true
	default:
		l.placed[f.Name] = true
		s.fields = append(s.fields, placedField{cmp.Or(l.object.Compiled.Fields[f.Name], &compile.CompiledField{Field: f}), settings, when})
	}
}
