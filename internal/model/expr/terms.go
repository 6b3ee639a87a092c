package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/operators"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/value"
)

// Terms is a condition split at each &&, so that one can tell when it never holds. A term that compares something with
// literals is understood. Of any other term it is only assumed that it has the same outcome wherever it is repeated.
type Terms []term

const (
	// maxTerms and maxLiterals bound the work of comparing conditions.
	maxTerms    = 8
	maxLiterals = 16
)

// term holds if its subject passes the comparison with one of the literals. A negated term holds if it passes with none.
type term struct {
	subject  subject
	op       string
	literals []any
	negated  bool
}

// subject is what a term tests: a node of a program, or the outcome of comparing it with another.
type subject struct {
	code       code
	node, with node
	op         string
	// field names the subject if it is a field of record, which can be written with or without "record.".
	field string
}

var (
	mirrored = map[string]string{"==": "==", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
	onlyTrue = []any{true}
)

// Terms reads the program as a condition. If isField is not nil, it says which bare names mean record.<name>.
func (p *Program) Terms(isField func(name string) bool) Terms {
	r := termReader{code: p.code, isField: isField, terms: make(Terms, 0, min(strings.Count(p.source, "&&")+1, maxTerms))}
	r.read(p.root, false)
	return r.terms
}

// HasDeadAlternative reports whether a side of some || contradicts itself.
func (p *Program) HasDeadAlternative(isField func(name string) bool) bool {
	for i := range p.code {
		if p.code[i].function() != operators.LogicalOr {
			continue
		}
		for side := p.code[i].first; side != 0; side = p.code.at(side).next {
			var room [maxTerms]term
			r := termReader{code: p.code, isField: isField, terms: room[:0]}
			if r.read(side, false); r.terms.Contradict() && !r.terms.SwitchedOff() {
				return true
			}
		}
	}
	return false
}

type termReader struct {
	code
	isField func(name string) bool
	terms   Terms
}

func (r *termReader) read(n node, negated bool) {
	function := r.at(n).function()
	left, right := r.operands(n)
	switch op := strings.TrimPrefix(function, "@"); {
	case function == "@truth":
		r.read(left, negated)
	case function == operators.LogicalAnd && !negated, function == operators.LogicalOr && negated:
		r.read(left, negated)
		r.read(right, negated)
	case op == "!=":
		r.compare("==", left, right, !negated)
	case mirrored[op] != "":
		r.compare(op, left, right, negated)
	case function == "in" && r.literalList(right) != nil:
		r.add(r.subject(left), "==", r.literalList(right), negated)
	default:
		r.add(r.subject(n), "==", onlyTrue, negated)
	}
}

func (r *termReader) compare(op string, left, right node, negated bool) {
	if r.at(left).isLiteral() {
		op, left, right = mirrored[op], right, left
	}
	literal, isLiteral := r.at(right).literal()
	_, isNumber := literal.(decimal.Decimal)
	switch {
	case literal == true && op == "==": // this is how !x is compiled
		r.read(left, negated)
	case isLiteral && (op == "==" || isNumber):
		r.add(r.subject(left), op, []any{literal}, negated)
	case negated && op == "==" && r.subject(left).same(r.subject(right)):
		r.add(r.subject(left), op, nil, false) // nothing differs from itself
	default:
		r.add(subject{code: r.code, node: left, op: op, with: right}, "==", onlyTrue, negated)
	}
}

func (r *termReader) add(s subject, op string, literals []any, negated bool) {
	r.terms = append(r.terms, term{s, op, literals, negated})
}

func (r *termReader) subject(n node) subject {
	s, name := subject{code: r.code, node: n}, r.at(n).variable()
	if from, member := r.operands(n); r.at(n).function() == "@member" && r.at(from).variable() == "record" {
		name = r.at(member).name
	}
	if name != "" && r.isField != nil && r.isField(name) {
		s.field = name
	}
	return s
}

// literalList returns the elements of a short list of literals, and otherwise nil.
func (r *termReader) literalList(n node) (literals []any) {
	if r.at(n).function() != "@list" {
		return nil
	}
	for element := r.at(n).first; element != 0; element = r.at(element).next {
		literal, ok := r.at(element).literal()
		if !ok || len(literals) == maxLiterals {
			return nil
		}
		literals = append(literals, literal)
	}
	return literals
}

func (s subject) same(other subject) bool {
	if s.field != "" || other.field != "" {
		return s.field == other.field
	}
	return s.op == other.op && s.code.same(s.node, other.code, other.node) && (s.op == "" || s.code.same(s.with, other.code, other.with))
}

func (t term) holds(v any) bool {
	passes := slices.ContainsFunc(t.literals, func(literal any) bool {
		passes, err := comparisons[t.op](v, literal)
		return passes && err == nil
	})
	return passes != t.negated
}

// allow reports whether some value of t's subject passes both t and the terms.
func (terms Terms) allow(t term) bool {
	var room [maxTerms + 1]term
	tests := append(room[:0], t)
	for _, other := range terms[:min(len(terms), maxTerms)] {
		if other.subject.same(t.subject) {
			tests = append(tests, other)
		}
	}
	passes := func(v any) bool { return !slices.ContainsFunc(tests, func(t term) bool { return !t.holds(v) }) }
	if constant, ok := t.subject.code.at(t.subject.node).literal(); ok && t.subject.op == "" {
		return passes(constant)
	}
	if len(tests) == 1 && len(t.literals) > 0 {
		return true
	}
	// A test changes its outcome only at a literal, so it is enough to try each literal and a value on either side of
	// it.
	for _, test := range tests {
		for _, literal := range test.literals {
			n, isNumber := literal.(decimal.Decimal)
			if passes(literal) || isNumber && (passes(n.Add(nudge(n))) || passes(n.Sub(nudge(n)))) {
				return true
			}
		}
	}
	const otherText = "\x00"
	return passes(nil) || passes(otherText)
}

// nudge is how far the values on either side of a literal are from it. It is smaller than the gap between any two
// literals that people write.
func nudge(n decimal.Decimal) decimal.Decimal {
	return decimal.New(1, n.Exponent()-value.QuotientDecimals)
}

// Contradict reports whether the terms can never all hold.
func (terms Terms) Contradict() bool {
	for i, t := range terms[:min(len(terms), maxTerms)] {
		if !terms[:i].allow(t) {
			return true
		}
	}
	return false
}

// SwitchedOff reports whether a term fails whatever is read, as false and 1 == 0 do.
func (terms Terms) SwitchedOff() bool {
	return slices.ContainsFunc(terms, func(t term) bool {
		constant, ok := t.subject.code.at(t.subject.node).literal()
		return ok && t.subject.op == "" && !t.holds(constant)
	})
}

// Admit reports whether a field of record may have a value when the terms hold.
func (terms Terms) Admit(field string, v any) bool {
	return !slices.ContainsFunc(terms, func(t term) bool { return t.subject.field == field && !t.holds(v) })
}

// Exclude reports whether other never holds when the terms do.
func (terms Terms) Exclude(other Terms) bool {
	return slices.ContainsFunc(other[:min(len(other), maxTerms)], func(t term) bool { return !terms.allow(t) })
}

// Imply reports whether wider holds whenever the terms do.
func (terms Terms) Imply(wider Terms) bool {
	return len(wider) <= maxTerms && !slices.ContainsFunc(wider, func(needed term) bool {
		needed.negated = !needed.negated
		return terms.allow(needed)
	})
}

const differs = `\s*([\w.$]+)\s*!=\s*['"]([a-z][\w.]*)['"]\s*`

var eitherDiffers = pattern(`(?:^|\(|\|\|)` + differs + `\|\|` + differs + `(?:$|\)|\|\|)`)

// ExcludesNothing finds a test of the form x != 'a' || x != 'b', which always holds, and returns its x.
func ExcludesNothing(source string) string {
	if !strings.Contains(source, "||") || strings.Count(source, "!=") < 2 {
		return ""
	}
	for _, match := range eitherDiffers().FindAllStringSubmatch(source, -1) {
		if match[1] == match[3] && match[2] != match[4] {
			return match[1]
		}
	}
	return ""
}
