package metadata

import (
	"regexp"
	"strings"
)

var barePath = regexp.MustCompile(`^\s*record((?:\.\w+)+)\s*$`)

// maxSourceSteps ends the search for a field's source, which may go round a cycle.
const maxSourceSteps = 8

// Typed returns the field against which uses of f are checked. Some computed fields with no returnType
// only pass on another field's value, such as the formula record.account.stage or the max of a date.
// For those it returns a copy of f with the other field's type. Otherwise it returns f.
func (f *Field) Typed(objects Objects) *Field {
	if objects == nil || f.ReturnType != "" {
		return f
	}
	source := f
	for range maxSourceSteps {
		next := source.source(objects)
		if next == nil {
			break
		}
		source = next
	}
	// An id stays untyped, since a path cannot go on through a computed field.
	if source == f || source.Type == "" || source.IsMasked() || source.Kind() == KindReference || f.Type == FieldSummary && source.Kind() == KindNumber {
		return f
	}
	return &Field{Name: f.Name, Type: source.Type, ReturnType: source.ReturnType, GivesList: source.GivesList, Multiple: source.Multiple, Options: source.Options, optionAt: source.optionAt, object: f.object}
}

// source returns the field whose value a field with no returnType passes on, or nil.
func (f *Field) source(objects Objects) (source *Field) {
	member := func(object, name string) *Field {
		if o := objects.Object(object); o != nil {
			return o.Field(name)
		}
		return nil
	}
	switch summary := f.SummaryOperations; {
	case f.ReturnType != "":
	case f.Type == FieldSummary && summary != nil && (summary.Function == "min" || summary.Function == "max"):
		return member(summary.Object, summary.Field)
	case f.FollowsLookups && barePath.MatchString(f.Expression.Source):
		object := f.object
		for name := range strings.SplitSeq(barePath.FindStringSubmatch(f.Expression.Source)[1][1:], ".") {
			if source = member(object, name); source == nil || source.IsList() && source.Target() != "" {
				return nil
			}
			object = source.Target()
		}
	}
	return source
}
