package metadata

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/notation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

// KindOption is a string: the value of one of the field's options.
const KindOption Kind = 7

// The option types that other code names.
const (
	FieldSelect FieldType = "select"
	FieldTags   FieldType = "tags"
)

type optionKind struct{}

func init() { define(KindOption, optionKind{}) }

func (optionKind) traits() Traits {
	return Traits{Guide: "option_fields", Asked: "one of the options", Example: `"open"`, Base: KindText, Words: true, Chosen: true}
}

func (optionKind) types() []FieldTypeInfo {
	const one, several = "the value of one option", "an array of option values"
	keys := []string{"options", "multiple"}
	return []FieldTypeInfo{
		{Type: FieldSelect, Keys: keys, Holds: one},
		{Type: "radio", Keys: keys, Holds: one},
		{Type: "multiselect", List: true, Keys: keys, Holds: several},
		{Type: "checkboxes", List: true, Keys: keys, Holds: several},
		{Type: FieldTags, List: true, Keys: keys, Holds: "an array of strings, which must be option values if there are options"},
	}
}

func (optionKind) operand(f *Field, v any) (any, error) {
	if text, ok := v.(string); ok && f.Option(text) == nil && len(f.Options) > 0 {
		return nil, problem.Errorf("%s", problem.Either(f.NoOption(text), "this is not one of the options; choose one from the list"))
	}
	return operandOf[string](f, v)
}

func (optionKind) check(*Field, any) error { return nil }

func (optionKind) parse(f *Field, text string, c notation.Conventions) (any, error) {
	if c.Exact || len(f.Options) == 0 {
		return text, nil
	}
	option, other := f.optionNamed(text)
	switch {
	case other != nil:
		return nil, fmt.Errorf("%s names two options; write %s or %s", problem.Quote(text), problem.Quote(option.Value), problem.Quote(other.Value))
	case option != nil:
		return option.Value, nil
	}
	labels := make([]string, len(f.Options))
	for i := range f.Options {
		labels[i] = f.Options[i].Label.Or(f.Options[i].Value)
	}
	return nil, fmt.Errorf("%s is not one of the options; use one of %s", problem.Quote(text), problem.Choices(labels))
}

// plainText is the option's label, or its value if the label would be read as another option.
func (optionKind) plainText(f *Field, stored any, c notation.Conventions) string {
	text := value.Text(stored)
	if option := f.Option(text); option != nil && !c.Exact {
		if named, other := f.optionNamed(strings.TrimSpace(string(option.Label))); named == option && other == nil {
			return option.Label.Or(text)
		}
	}
	return text
}

// optionNamed finds an option by its label or its value. A label goes before a value, and an exact match
// before one in another case. If a second option matches as well as the first, it is returned too.
func (f *Field) optionNamed(text string) (option, other *Option) {
	for _, matches := range [...]func(*Option) bool{
		func(o *Option) bool { return string(o.Label) == text },
		func(o *Option) bool { return o.Value == text },
		func(o *Option) bool {
			return strings.EqualFold(o.Value, text) || strings.EqualFold(string(o.Label), text)
		},
		func(o *Option) bool { return collation.Name(string(o.Label)) == collation.Name(text) },
	} {
		for i := range f.Options {
			if o := &f.Options[i]; matches(o) {
				if option != nil {
					return option, o
				}
				option = o
			}
		}
		if option != nil {
			break
		}
	}
	return option, nil
}

// Option returns the option with a value, or nil.
func (f *Field) Option(value string) *Option {
	if f.optionAt != nil {
		return element(f.Options, f.optionAt, value)
	}
	for i := range f.Options {
		if f.Options[i].Value == value {
			return &f.Options[i]
		}
	}
	return nil
}

// OptionIndex returns the position of the option with a value, or -1. Options sort by their position.
func (f *Field) OptionIndex(value string) int {
	if f.optionAt == nil {
		return slices.IndexFunc(f.Options, func(o Option) bool { return o.Value == value })
	}
	if at, ok := f.optionAt[value]; ok {
		return at
	}
	return -1
}

// SetOptions replaces the options of a field, or of a copy of one.
func (f *Field) SetOptions(options []Option) {
	if f.Options, f.optionAt = options, nil; len(options) > 16 {
		f.optionAt = positions(options, func(o *Option) string { return o.Value })
	}
}

// OptionValues yields the value of each option.
func (f *Field) OptionValues() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range f.Options {
			if !yield(f.Options[i].Value) {
				return
			}
		}
	}
}

// NoOption is the message about a value that is none of the field's options.
func (f *Field) NoOption(text string) string {
	values := slices.Collect(f.OptionValues())
	nearest := problem.Nearest(text, f.OptionValues())
	for i := range f.Options {
		if strings.EqualFold(string(f.Options[i].Label), text) {
			nearest = f.Options[i].Value
		}
	}
	wrong := problem.Quote(text) + " is not an option of " + f.Name + "; "
	if nearest == "" {
		return wrong + "use one of " + problem.Choices(values)
	}
	return wrong + "did you mean " + problem.Quote(nearest) + "? The options are " + problem.Choices(values)
}
