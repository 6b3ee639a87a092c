package flowplan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/problem"
)

// The checks here find branches that can never run. They understand conditions of the
// form "a && b && …" whose terms compare a name with a literal, and let any other pass.

// maxCompared bounds the terms of a condition, and the conditions of a decision, that are compared in pairs.
const maxCompared = 32

// term is one operand of &&. Its op is empty unless it compares name with a literal.
type term struct {
	text, name, op, literal string
	number                  float64
	isNumber                bool
}

var (
	comparison = pattern(`^([\w.$]+) *([=!<>]=|[<>]) *(-?[\d.]+|[\w.$]+|"[^"\\]*"|'[^'\\]*')$`)
	negations  = map[string]string{"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
)

func (c *compiler) terms(source string) []term {
	parts := strings.Split(source, "&&")
	splitsBrackets := func(part string) bool {
		return strings.Count(part, "(") != strings.Count(part, ")") || strings.Count(part, "[") != strings.Count(part, "]") ||
			strings.Count(part, `"`)%2 == 1 || strings.Count(part, "'")%2 == 1
	}
	if len(parts) > maxCompared || strings.ContainsAny(source, "|?\\") || slices.ContainsFunc(parts, splitsBrackets) {
		parts = []string{source}
	}
	terms := make([]term, len(parts))
	for i, part := range parts {
		terms[i] = c.term(strings.TrimSpace(part))
	}
	return terms
}

func (c *compiler) term(text string) term {
	t := term{text: text}
	match := comparison().FindStringSubmatch(text)
	if match == nil {
		return t
	}
	t.name, t.literal = match[1], match[3]
	if field, ok := strings.CutPrefix(t.name, "record."); ok && c.symbols[field] == nil && c.symbols["record"] == nil {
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

// checkPossible refuses a condition that contradicts itself.
func (c *compiler) checkPossible(source string, at problem.Path) {
	terms := c.terms(source)
	for i, t := range terms {
		opposite := t
		opposite.text, opposite.op = "", negations[t.op]
		if t.text == "false" || slices.ContainsFunc(terms[:i], func(earlier term) bool { return earlier.implies(opposite) }) {
			c.Errorf(at, "%s can never hold; join alternatives with ||, and name the value before a change as previous.<field>", problem.Quote(source))
			return
		}
	}
}

// guard is a condition of a decision.
type guard struct {
	name, source string
	at           problem.Path
}

// checkShadowing refuses a condition that only holds when an earlier one does.
func (c *compiler) checkShadowing(guards []guard) {
	if len(guards) < 2 {
		return
	}
	var earlier [][]term
	for _, g := range guards[:min(len(guards), maxCompared)] {
		terms := c.terms(g.source)
		i := slices.IndexFunc(earlier, func(wider []term) bool {
			return !slices.ContainsFunc(wider, func(needed term) bool {
				return !slices.ContainsFunc(terms, func(t term) bool { return t.implies(needed) })
			})
		})
		if i >= 0 && g.source != "" {
			c.Errorf(g.at, "this branch is never taken, because a decision takes the first that matches and %s matches whenever this one does; put the narrower condition first", problem.Quote(guards[i].name))
		}
		earlier = append(earlier, terms)
	}
}
