package expr

import (
	"slices"
	"strings"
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

var negations = map[string]string{"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}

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
	left, op, right, ok := cutComparison(text)
	if !ok {
		return t
	}
	t.name, t.literal = left, right
	if field, ok := strings.CutPrefix(t.name, "record."); ok && isField != nil && isField(field) {
		t.name = field
	}
	switch first := right[0]; {
	case first == '"' || first == '\'':
		// Dates and blanks have several spellings, so only words are told apart.
		if t.literal = right[1 : len(right)-1]; (op == "==" || op == "!=") && t.literal >= "A" {
			t.op = op
		}
	case first <= '9' && isNumeric(right):
		t.op, t.isNumber = op, true
		t.number, _ = looseFloat(right)
	case left == right && op != "==" && op != "<=" && op != ">=":
		t.text = "false"
	}
	return t
}

// cutComparison splits a comparison of a name with a name, a number or plain quoted text.
func cutComparison(text string) (left, op, right string, ok bool) {
	at := strings.IndexAny(text, "=!<>")
	if at < 0 {
		return "", "", "", false
	}
	if op = text[at : at+1]; strings.HasPrefix(text[at+1:], "=") {
		op = text[at : at+2]
	}
	left, right = strings.TrimSpace(text[:at]), strings.TrimSpace(text[at+len(op):])
	return left, op, right, op != "=" && op != "!" && isDottedName(left) && (isDottedName(right) || isPlainText(right) || isNumeric(right))
}

func isDottedName(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r != '.' && !isNameRune(r) })
}

// isPlainText reports whether code is one string literal without escapes.
func isPlainText(code string) bool {
	return len(code) >= 2 && (code[0] == '"' || code[0] == '\'') && strings.IndexByte(code[1:], code[0]) == len(code)-2 && !strings.Contains(code, `\`)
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

const differs = `\s*([\w.$]+)\s*!=\s*['"]([a-z][\w.]*)['"]\s*`

var eitherDiffers = pattern(`(?:^|\(|\|\|)` + differs + `\|\|` + differs + `(?:$|\)|\|\|)`)

// ExcludesNothing finds a test of the form x != 'a' || x != 'b', which always holds, and returns its x.
func ExcludesNothing(source string) string {
	if !strings.Contains(source, "||") || strings.Count(source, "!=") < 2 {
		return ""
	}
	for _, match := range eitherDiffers().FindAllStringSubmatch(source, maxTerms) {
		if match[1] == match[3] && match[2] != match[4] {
			return match[1]
		}
	}
	return ""
}
