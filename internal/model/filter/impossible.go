package filter

import (
	"slices"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// maxTried bounds how many values and tests of one field Impossible tries against each other.
const maxTried = 64

// Impossible looks, in each alternative of the filter, for tests of one field that no value can pass together. It
// returns them, or nil if it finds none.
func (f *Filter) Impossible(object *metadata.Object, objects metadata.Objects) *Filter {
	if f == nil || object == nil {
		return nil
	}
	var parts []*Filter
	for _, part := range f.Conjuncts() {
		if part.IsConstant() {
			part, _ = part.Bind(&Env{}) // the zone is not known here, so UTC is used, which cannot fail
		}
		parts = append(parts, part.Conjuncts()...)
	}
	tests := map[string][]*Filter{}
	var fields []string
	for _, part := range parts {
		var found *Filter
		switch name := part.testedField(); {
		case part.Op == OpRelated:
			found = part.Children[0].Impossible(objects.Object(part.Object), objects)
		case part.Op == OpOr:
			for i := 0; i < len(part.Children) && found == nil; i++ {
				found = part.Children[i].Impossible(object, objects)
			}
		case name != "":
			if tests[name] = append(tests[name], part); len(tests[name]) == 1 {
				fields = append(fields, name)
			}
		}
		if found != nil {
			return found
		}
	}
	for _, name := range fields {
		if field := object.Field(name); !field.IsList() && len(tests[name]) <= maxTried && !canPass(field, tests[name]) {
			return And(tests[name]...)
		}
	}
	return nil
}

// testedField names the field that a node compares with known values, looking through a negation. It returns "" for any
// other node.
func (f *Filter) testedField() string {
	switch {
	case f.Op == OpNot:
		return f.Children[0].testedField()
	case f.Op == OpRelated || f.Op == OpUnbound || f.Other != "":
		return ""
	}
	return f.Field
}

// canPass tries the field's possible values if they are few, and otherwise compares the bounds.
func canPass(field *metadata.Field, tests []*Filter) bool {
	var possible []any
	if at := slices.IndexFunc(tests, func(f *Filter) bool { return f.Op == OpIn }); at >= 0 {
		possible = tests[at].Values
	} else if len(field.Options) > 0 {
		possible = []any{nil}
		for option := range field.OptionValues() {
			possible = append(possible, option)
		}
	}
	if all := And(tests...); possible != nil {
		return len(possible) > maxTried || slices.ContainsFunc(possible, func(v any) bool { return all.Match(map[string]any{field.Name: v}, nil) })
	}
	for _, low := range tests {
		for _, high := range tests {
			isRange := (low.Op == OpGreater || low.Op == OpAtLeast) && (high.Op == OpLess || high.Op == OpAtMost)
			if isRange && !isEmpty(low.Value) && (!high.Holds(low.Value) || !low.Holds(high.Value)) {
				return false
			}
		}
	}
	return true
}
