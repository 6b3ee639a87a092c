package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// expect reports an operand that cannot go where want is needed.
func (c *checker) expect(x operand, want Type) {
	if x.Fits(want) {
		c.checkLiterals(x, want)
		return
	}
	advice := "use a value of that kind"
	switch {
	case want.Kind == KindBool && x.Kind == KindList:
		advice = "write size(" + c.spell(x) + ") > 0"
	case want.Kind == KindBool:
		advice = "compare it with something, as in " + c.spell(x) + " != null"
	case x.Kind == KindRecord && want.Kind == KindText:
		advice = "name one of its fields, as in " + c.spell(x) + ".id"
	case want.Kind == KindText && want.Target == "" && !want.hasOptions() && x.Kind != KindText:
		advice = "convert it with string(" + c.spell(x) + ")"
	case want.Kind == KindNumber && x.Kind == KindText && x.literal == nil:
		advice = "if it holds digits, convert it with double(" + c.spell(x) + ")"
	}
	c.fail("%s is %s where %s is needed; %s", c.spell(x), x.Type, want, advice)
}

// union returns the type of a value that is either of two operands. If one is a field and the other one of its options,
// as in coalesce(record.status, "open"), the result is still a value of that field.
func union(a, b operand) (Type, bool) {
	for _, pair := range [...][2]operand{{a, b}, {b, a}} {
		if text, isText := pair[1].literal.(string); isText && pair[0].Kind == KindText && pair[0].hasOptions() && (text == "" || pair[0].Field.Option(text) != nil) {
			return pair[0].Type, true
		}
	}
	return Union(a.Type, b.Type)
}

// checkLiterals reports each text literal in x that can never equal a value of the other type, such as a misspelt
// option.
func (c *checker) checkLiterals(x operand, other Type) {
	if x.Kind == KindList {
		other = other.Element()
	}
	for _, part := range x.parts {
		c.checkLiterals(part, other)
	}
	text, _ := x.literal.(string)
	switch {
	case text == "": // a test for a blank value
	case other.hasOptions():
		if other.Field.Option(text) == nil {
			c.fail("%s", other.Field.NoOption(text))
		}
	case other.Kind.isDated():
		if _, ok := parseMoment(text); !ok {
			c.fail(`%s is not a date; write "2027-01-31" or "2027-01-31T09:00:00Z", or use today() or daysFromNow(n)`, problem.Quote(text))
		}
	case other.Kind == KindTime:
		if _, ok := parseClock(text); !ok {
			c.fail(`%s is not a time of day; write "14:30:00"`, problem.Quote(text))
		}
	}
}

// unmetered names the comparisons that do not count towards the cost limit.
var unmetered = map[string]string{"==": "@==", "!=": "@!=", "<": "@<", "<=": "@<=", ">": "@>", ">=": "@>="}

func (c *checker) comparison(op string, left, right ast.Expr) operand {
	// Only a test against null may take a whole record.
	read := c.value
	if left.Kind() == ast.LiteralKind || right.Kind() == ast.LiteralKind {
		read = c.check
	}
	a, b := read(left), read(right)
	if op == "==" || op == "!=" {
		c.checkEquality(a, b)
	} else {
		c.checkOrder(op, a, b)
	}
	if len(c.locals) > 0 || !a.Kind.isScalar() && !b.Kind.isScalar() || a.mayBeMoment() && b.mayBeMoment() {
		return operand{Type: Bool, tree: c.code.invoke(op, a.tree, b.tree)}
	}
	// Outside a loop, a comparison with a single value is too cheap to count towards the limit, and needs no time zone.
	return operand{Type: Bool, tree: c.code.call(unmetered[op], a.tree, b.tree)}
}

func (c *checker) checkEquality(a, b operand) {
	if a.hasOptions() && b.hasOptions() && !slices.ContainsFunc(a.Field.Options, func(o metadata.Option) bool { return b.Field.Option(o.Value) != nil }) {
		c.fail("%s and %s have no option in common, so they are never equal; compare %[1]s with one of %[3]s", c.spell(a), c.spell(b), problem.Choices(a.options()))
		return
	}
	if a.Fits(b.Type) || b.Fits(a.Type) {
		c.checkLiterals(a, b.Type)
		c.checkLiterals(b, a.Type)
		return
	}
	if a.literal != nil || b.Kind == KindList && a.Kind != KindList {
		a, b = b, a
	}
	if a.Kind == KindList && b.literal == "" {
		c.fail("%s is a list and never equals text; write isBlank(%[1]s)", c.spell(a))
		return
	}
	advice := "compare it with " + a.String()
	switch text, isText := b.literal.(string); {
	case a.Kind == KindList && b.Fits(a.Element()):
		advice = "write " + c.spell(b) + " in " + c.spell(a)
	case a.Kind == KindRecord && b.Kind == KindText:
		advice = "compare " + c.spell(a) + ".id"
	case isText && text == "":
		advice = "to test for no value, compare it with null"
	case isText && (a.Kind == KindNumber && isNumeric(text) || a.Kind == KindBool && (text == "true" || text == "false")):
		advice = "write " + text + " without quotes"
	case a.hasOptions():
		advice = "compare it with one of " + problem.Choices(a.options())
	}
	c.fail("%s is %s and %s is %s, so they are never equal; %s", c.spell(a), a.Type, c.spell(b), b.Type, advice)
}

func (c *checker) checkOrder(op string, a, b operand) {
	for _, x := range [...]operand{a, b} {
		if x.Kind == KindNull {
			c.fail("%s with null is always false; test for a value with != null", op)
			return
		}
		if x.Kind == KindBool || x.Kind >= KindList {
			advice := "use == or !="
			if x.Kind == KindList {
				advice = "compare size(" + c.spell(x) + ")"
			}
			c.fail("%s is %s, which %s cannot compare; %s", c.spell(x), x.Type, op, advice)
			return
		}
	}
	if a.Fits(b.Type) && b.Fits(a.Type) || a.mayBeNumber() && b.mayBeNumber() {
		c.checkLiterals(a, b.Type)
		c.checkLiterals(b, a.Type)
		return
	}
	if a.literal != nil {
		a, b = b, a
	}
	advice := "compare it with " + a.String()
	switch {
	case a.Kind.isDated():
		advice += ", such as today() or daysAgo(7), or count days with daysBetween(a, b)"
	case a.Kind == KindDuration:
		advice += `, such as duration("48h"), or count days with daysBetween(a, b)`
	case a.Kind == KindText && b.Kind == KindNumber && !a.hasOptions():
		advice = "compare size(" + c.spell(a) + "), or double(" + c.spell(a) + ") if it holds digits"
	}
	c.fail("%s is %s and %s is %s, which %s cannot compare; %s", c.spell(a), a.Type, c.spell(b), b.Type, op, advice)
}

// mayBeMoment reports whether x is a day or an instant, or text that may spell one.
func (x operand) mayBeMoment() bool {
	if text, ok := x.literal.(string); ok {
		return isMoment(text)
	}
	return x.Kind.isDated() || x.Kind == KindAny || x.Kind == KindText && x.Target == "" && !x.hasOptions()
}

// mayBeNumber reports whether x is a number, or text that may spell one.
func (x operand) mayBeNumber() bool {
	if text, ok := x.literal.(string); ok {
		return isNumeric(text)
	}
	return x.Kind == KindNumber || x.Kind == KindText && x.Field == nil && x.Target == ""
}

func (c *checker) membership(x, in operand) operand {
	switch {
	case in.source.Kind() == ast.ListKind && x.Kind == KindList:
		c.fail("%s is a list, not one value; write %[1]s.exists(x, x in %s)", c.spell(x), c.spell(in))
	case in.source.Kind() == ast.ListKind:
		for _, part := range in.parts {
			c.checkEquality(x, part)
		}
	case in.Kind == KindList:
		c.expect(x, in.Element())
	case in.Kind == KindText:
		c.fail("%s is text, not a list; write contains(%[1]s, %s), or put the values in [square brackets]", c.spell(in), c.spell(x))
	case in.Kind != KindAny && in.Kind < KindMap:
		c.fail("%s is %s, not a list; put the values in [square brackets]", c.spell(in), in.Type)
	}
	return operand{Type: Bool, tree: c.code.invoke("in", x.tree, in.tree)}
}

func (c *checker) arithmetic(op string, a, b operand) operand {
	if a.source.AsIdent() == factory.AccuIdentName() && a.Kind == KindList { // the step of map and filter
		return operand{Type: b.Type, tree: c.code.invoke("@append", a.tree, b.tree)}
	}
	if c.inToken {
		if a.Kind.isDated() && (op == "+" || op == "-") && (b.mayBeNumber() || b.Kind == KindAny) {
			return operand{Type: Type{Kind: a.Kind}, tree: c.code.invoke("addDays", a.tree, c.code.invoke(op, c.code.constant(zero), c.code.invoke("double", c.orZero(b).tree)))}
		}
		if op != "+" || a.Kind == KindNumber || b.Kind == KindNumber {
			a, b = c.orZero(a), c.orZero(b)
		}
	}
	if divisor, ok := b.literal.(decimal.Decimal); ok && divisor.IsZero() && (op == "/" || op == "%") {
		c.fail("%s is divided by zero; divide by another number", c.spell(a))
	}
	result, ok := arithmeticType(op, a.Kind, b.Kind)
	if !ok {
		advice := "use numbers on both sides"
		switch {
		case a.Kind.isDated() && b.Kind == KindNumber:
			advice = "write addDays(" + c.spell(a) + ", n), with a negative n to go back"
		case op == "+" && (a.Kind == KindText || b.Kind == KindText):
			advice = "to join text convert the other side with string(x), and to add convert the text with double(x)"
		}
		c.fail("%s is %s and %s is %s, which %s cannot combine; %s", c.spell(a), a.Type, c.spell(b), b.Type, op, advice)
	}
	return operand{Type: result, tree: c.code.invoke(op, a.tree, b.tree)}
}

func (c *checker) orZero(x operand) operand {
	if x.literal == nil && (x.Kind == KindNumber || x.Kind == KindAny) {
		x.tree = c.code.invoke("coalesce", x.tree, c.code.constant(zero))
	}
	return x
}

// signatures lists what + and - combine besides two numbers.
var signatures = [...]struct {
	op           string
	a, b, result Kind
}{
	{"+", KindList, KindList, KindList},
	{"+", KindDateTime, KindDuration, KindDateTime},
	{"+", KindDuration, KindDateTime, KindDateTime},
	{"+", KindDuration, KindDuration, KindDuration},
	{"-", KindDateTime, KindDateTime, KindDuration},
	{"-", KindDateTime, KindDuration, KindDateTime},
	{"-", KindDuration, KindDuration, KindDuration},
}

func arithmeticType(op string, a, b Kind) (Type, bool) {
	is := func(k, want Kind) bool { return k == KindAny || k == want || k == KindDate && want == KindDateTime }
	switch {
	case a == KindAny && b == KindAny && (op == "+" || op == "-"):
		return Any, true
	case is(a, KindNumber) && is(b, KindNumber):
		return Number, true
	case op == "+" && (a == KindText && (b.isTextual() || b == KindAny) || b == KindText && (a.isTextual() || a == KindAny)):
		return Text, true
	}
	for _, s := range signatures {
		if s.op == op && is(a, s.a) && is(b, s.b) {
			if a == KindAny || b == KindAny {
				return Any, true
			}
			return Type{Kind: s.result}, true
		}
	}
	return Any, false
}
