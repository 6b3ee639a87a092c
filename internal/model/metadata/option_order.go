package metadata

import "slices"

// OptionIndex returns an option's place among the field's, which is how it sorts, or -1.
func (f *Field) OptionIndex(value string) int {
	if f.optionAt == nil {
		return slices.IndexFunc(f.Options, func(o Option) bool { return o.Value == value })
	}
	if at, ok := f.optionAt[value]; ok {
		return at
	}
	return -1
}
