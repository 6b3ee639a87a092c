package expr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Terms is a condition of the form "a && b && …". Those of its terms that compare
// a name with a literal are understood, and any other may hold or not.
type Terms []term

// maxTerms bounds the terms that are compared in pairs.
const maxTerms = 32

// term is one operand of &&. Its op is empty unless it compares name with a literal.
type term struct {
	text, name, op, literal string
	number                  float64
	isNumber                bool
}

var (
	comparisonTerm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([\w.$]+) *([=!<>]=|[<>]) *(-?[\d.]+|[\w.$]+|"[^"\\]*"|'[^'\\]*')$`)
	})
	negations = map[string]string{"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
)

// TermsOf splits a condition. If isField is not nil, it says which bare names mean the same as record.<name>.
func TermsOf(source string, isField func(name string) bool) Terms {
	parts := strings.Split(source, "&&")
	splitsBrackets := func(part string) bool {
		return strings.Count(part, "(") != strings.Count(part, ")") || strings.Count(part, "[") != strings.Count(part, "]") ||
			strings.Count(part, `"`)%2 == 1 || strings.Count(part, "'")%2 == 1
	}
	if len(parts) > maxTerms || strings.ContainsAny(source, "|?\\") || slices.ContainsFunc(parts, splitsBrackets) {
		parts = []string{source}
	}
	terms := make(Terms, len(parts))
	for i, part := range parts {
		terms[i] = readTerm(strings.TrimSpace(part), isField)
	}
	return terms
}

func readTerm(text string, isField func(string) bool) term {
	t := term{text: text}
	match := comparisonTerm().FindStringSubmatch(text)
	if match == nil {
		return t
	}
	t.name, t.literal = match[1], match[3]
	if field, ok := strings.CutPrefix(t.name, "record."); ok && isField != nil && isField(field) {
		t.name = field
	}
	number, err := strconv.ParseFloat(t.literal, 64)
	switch first := t.literal[0]; {
	case first == '"' || first == '\'':
		// Dates and blanks have several spellings, so only words are told apart.
		if t.literal = t.literal[1 : len(t.literal)-1]; (match[2] == "==" || match[2] == "!=") && t.literal >= "A" {
			t.op = match[2]
		}
	case err == nil && first <= '9':
		t.op, t.number, t.isNumber = match[2], number, true
	case match[1] == match[3] && match[2] != "==" && match[2] != "<=" && match[2] != ">=":
		t.text = "false"
	}
	return t
}

// implies reports whether other holds whenever t does.
func (t term) implies(other term) bool {
	switch {
	case t.text == other.text || other.text == "true":
		return true
	case t.op == "" || other.op == "" || t.name != other.name || t.isNumber != other.isNumber:
		return false
	case !t.isNumber:
		same := t.literal == other.literal
		return t.op == other.op && same || t.op == "==" && other.op == "!=" && !same
	}
	// Both are constant between their two numbers and beyond them, so these points decide.
	low, high := min(t.number, other.number), max(t.number, other.number)
	for _, x := range [...]float64{low - 1 - (high - low), low, (low + high) / 2, high, high + 1 + (high - low)} {
		if t.holds(x) && !other.holds(x) {
			return false
		}
	}
	return true
}

func (t term) holds(x float64) bool {
	if x == t.number {
		return t.op == "==" || t.op == "<=" || t.op == ">="
	}
	return t.op == "!=" || t.op[0] == '<' && x < t.number || t.op[0] == '>' && x > t.number
}

// Contradict reports whether the terms can never all hold.
func (terms Terms) Contradict() bool {
	for i, t := range terms {
		opposite := t
		opposite.text, opposite.op = "", negations[t.op]
		if t.text == "false" || slices.ContainsFunc(terms[:i], func(earlier term) bool { return earlier.implies(opposite) }) {
			return true
		}
	}
	return false
}

// Imply reports whether wider holds whenever the terms do.
func (terms Terms) Imply(wider Terms) bool {
	return !slices.ContainsFunc(wider, func(needed term) bool {
		return !slices.ContainsFunc(terms, func(t term) bool { return t.implies(needed) })
	})
}

var eitherDiffers = sync.OnceValue(func() *regexp.Regexp {
	const differs = `\s*([\w.$]+)\s*!=\s*['"]([a-z][\w.]*)['"]\s*`
	return regexp.MustCompile(`(?:^|\(|\|\|)` + differs + `\|\|` + differs + `(?:$|\)|\|\|)`)
})

// ExcludesNothing finds a test of the form x != 'a' || x != 'b', which always holds, and returns its x.
func ExcludesNothing(source string) string {
	if !strings.Contains(source, "||") {
		return ""
	}
	for _, match := range eitherDiffers().FindAllStringSubmatch(source, maxTerms) {
		if match[1] == match[3] && match[2] != match[4] {
			return match[1]
		}
	}
	return ""
}
