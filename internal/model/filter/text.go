package filter

import (
	"errors"
	"regexp"
	"strings"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// likeTest compiles $like, or with anyCase $ilike.
func likeTest(like string, anyCase bool) (func(text string) bool, error) {
	flags := "(?s)"
	if anyCase {
		flags = "(?is)"
	}
	written, err := likePattern(flags, like)
	if err != nil || !anyCase {
		return written.MatchString, err
	}
	folded, err := likePattern("(?s)", collation.Fold(like))
	// Case folding turns ß into ss, but one _ must still match it.
	wildLetters := strings.Contains(like, "_")
	return func(text string) bool {
		return folded.MatchString(collation.Fold(text)) || wildLetters && written.MatchString(collation.Composed(text))
	}, err
}

// likePattern translates SQL's wildcards: % for any text, _ for one character, and \ to escape.
func likePattern(flags, like string) (*regexp.Regexp, error) {
	var pattern strings.Builder
	escaped := false
	for _, r := range like {
		switch {
		case escaped || r != '\\' && r != '%' && r != '_':
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		case r == '%':
			pattern.WriteString(".*")
		case r == '_':
			pattern.WriteString(".")
		}
		escaped = r == '\\' && !escaped
	}
	if escaped {
		return nil, errors.New(`the pattern ends in a backslash that escapes nothing; double it or remove it`)
	}
	return regexp.Compile(flags + "^" + pattern.String() + "$")
}

// holdsIDs reports whether a field holds ids. They are compared by their bytes, which is the order of their creation.
func holdsIDs(field *metadata.Field) bool {
	return field.Name == metadata.ID || field.Kind() == metadata.KindReference
}

// compareText orders two texts as a sort by the tested field does.
func (f *Filter) compareText(a, b string) int {
	if f.ids {
		return strings.Compare(a, b)
	}
	return collation.Compare(a, b)
}

// byOptions turns a range on a select into the options within it, so that the filter agrees with a sort. Row policies do
// not use it. They compare text, because moving an option must not change who sees what.
func (f *Filter) byOptions(field *metadata.Field) *Filter {
	switch {
	case f == nil || len(field.Options) == 0:
		return f
	case f.Op == OpAnd && len(f.Children) == 2: // $between
		return And(f.Children[0].byOptions(field), f.Children[1].byOptions(field))
	case f.Op < OpLess || f.Op > OpAtLeast:
		return f
	}
	bound, _ := f.Value.(string)
	at := field.OptionIndex(bound)
	if at < 0 {
		return f
	}
	var within []any
	for i, option := range field.Options {
		if f.Op.accepts(i - at) {
			within = append(within, option.Value)
		}
	}
	return In(f.Field, within...)
}
