package filter

import "strings"

var opWords = map[Op][2]string{
	OpEmpty: {"is empty", "is not empty"}, OpEqual: {"is", "is not"}, OpIn: {"is one of", "is none of"},
	OpLess: {"is below", "is not below"}, OpAtMost: {"is at most", "is not at most"},
	OpGreater: {"is above", "is not above"}, OpAtLeast: {"is at least", "is not at least"},
	OpContains: {"contains", "does not contain"}, OpContainsFold: {"contains, in any case,", "does not contain, in any case,"},
	OpStartsWith: {"starts with", "does not start with"}, OpEndsWith: {"ends with", "does not end with"},
	OpLike: {"is like", "is not like"},
}

// Wording is how the parts of a filter are said.
type Wording struct {
	Field func(name string) string
	Value func(field string, v any) string
	// Operand rewrites the verb and operand of a test whose operand is known only at run time.
	Operand func(written string) string
}

func unchanged(text string) string { return text }

// String says the filter in words, as in: status is "open" and due is below {today}.
func (f *Filter) String() string {
	return f.InWords(Wording{unchanged, func(_ string, v any) string { return show(v) }, unchanged})
}

// InWords is String with other words for fields and values.
func (f *Filter) InWords(w Wording) string {
	switch {
	case f.IsAll():
		return "every record"
	case f.IsNone():
		return "no record"
	}
	switch f.Op {
	case OpAnd:
		return f.joinWords(w, " and ")
	case OpOr:
		return f.joinWords(w, " or ")
	case OpNot:
		if _, ok := opWords[f.Children[0].Op]; ok {
			return f.Children[0].testWords(w, 1)
		}
		return "not (" + f.Children[0].InWords(w) + ")"
	case OpRelated:
		return w.Field(f.Field) + " points to a record where (" + f.Children[0].String() + ")"
	case OpUnbound:
		if rest, ok := strings.CutPrefix(f.pending.words, f.Field+" "); ok {
			return w.Field(f.Field) + " " + w.Operand(rest)
		}
		return f.pending.words
	}
	return f.testWords(w, 0)
}

func (f *Filter) joinWords(w Wording, conjunction string) string {
	parts := make([]string, len(f.Children))
	for i, child := range f.Children {
		if parts[i] = child.InWords(w); child.Op == OpAnd || child.Op == OpOr {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	return strings.Join(parts, conjunction)
}

// testWords says a test of one field, with negated 1 for its opposite.
func (f *Filter) testWords(w Wording, negated int) string {
	field, verb := w.Field(f.Field), opWords[f.Op][negated]
	switch {
	case f.Op == OpEmpty:
		return field + " " + verb
	case f.Other != "":
		return field + " " + verb + " " + w.Field(f.Other)
	case f.Op == OpIn && len(f.Values) == 1:
		return field + " " + opWords[OpEqual][negated] + " " + w.Value(f.Field, f.Values[0])
	case f.Op == OpIn:
		return field + " " + verb + " " + w.Value(f.Field, f.Values)
	}
	return field + " " + verb + " " + w.Value(f.Field, f.Value)
}
