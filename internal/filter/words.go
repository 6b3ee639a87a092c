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

// String says the filter in words, as in: status is "open" and due is below {today}.
func (f *Filter) String() string {
	switch {
	case f.IsAll():
		return "every record"
	case f.IsNone():
		return "no record"
	}
	switch f.Op {
	case OpAnd:
		return f.joinWords(" and ")
	case OpOr:
		return f.joinWords(" or ")
	case OpNot:
		if _, ok := opWords[f.Children[0].Op]; ok {
			return f.Children[0].testWords(1)
		}
		return "not (" + f.Children[0].String() + ")"
	case OpRelated:
		return f.Field + " points to a record where (" + f.Children[0].String() + ")"
	case OpUnbound:
		return f.pending.words
	}
	return f.testWords(0)
}

func (f *Filter) joinWords(conjunction string) string {
	parts := make([]string, len(f.Children))
	for i, child := range f.Children {
		if parts[i] = child.String(); child.Op == OpAnd || child.Op == OpOr {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	return strings.Join(parts, conjunction)
}

// testWords says a test of one field, with negated 1 for its opposite.
func (f *Filter) testWords(negated int) string {
	verb := opWords[f.Op][negated]
	switch {
	case f.Op == OpEmpty:
		return f.Field + " " + verb
	case f.Other != "":
		return f.Field + " " + verb + " " + f.Other
	case f.Op == OpIn && len(f.Values) == 1:
		return f.Field + " " + opWords[OpEqual][negated] + " " + show(f.Values[0])
	case f.Op == OpIn:
		return f.Field + " " + verb + " " + show(f.Values)
	}
	return f.Field + " " + verb + " " + show(f.Value)
}
