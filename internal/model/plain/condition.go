package plain

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Condition says a CEL condition over record and previous in words, as in: Status becomes
// Solved and Amount is above 500. If words could mislead about any part, it gives all as code.
func (s Subject) Condition(source string) string { return reading{Subject: s}.condition(source) }

// Code puts marks around an expression, chosen so that nothing in the expression can end them early.
func Code(source string) string {
	const maxBytes = 320
	return "`" + wording.Visible(strings.ReplaceAll(strings.Join(strings.Fields(problem.Shorten(source, maxBytes)), " "), "`", "<U+0060>")) + "`"
}

// reading puts one condition into words.
type reading struct {
	Subject
	// isField says whether a bare name is a field of the record. If it is nil, none is.
	isField func(name string) bool
}

// clause is a test, or tests joined by one conjunction.
type clause struct {
	conjunction string
	parts       []clause

	left operand
	// op is a key of verbs, or becomes.
	op    string
	right []operand
}

// operand is one side of a test: a field, or else some words.
type operand struct {
	field *metadata.Field
	path  string
	// earlier is set for a field of previous.
	earlier bool
	words   string

	isLiteral bool
	literal   any
}

const (
	maxTests = 8
	becomes  = "becomes"
	blank    = "blank"
	notBlank = "not blank"
)

// verbs say each test of a field of record, of one of previous, and of a date.
var verbs = map[string][3]string{
	operators.Equals: {"is", "was"}, operators.NotEquals: {"is not", "was not"},
	operators.Less: {"is below", "was below", "before"}, operators.LessEquals: {"is at most", "was at most", "no later than"},
	operators.Greater: {"is above", "was above", "after"}, operators.GreaterEquals: {"is at least", "was at least", "no earlier than"},
	blank: {"is empty", "was empty"}, notBlank: {"is not empty", "was not empty"},
}

var (
	mirrored = map[string]string{
		operators.Equals: operators.Equals, operators.NotEquals: operators.NotEquals, operators.Less: operators.Greater,
		operators.Greater: operators.Less, operators.LessEquals: operators.GreaterEquals, operators.GreaterEquals: operators.LessEquals,
	}
	// opposites maps a test to its negation. It leaves out < and the like, because an empty value is neither below a
	// number nor at least that number.
	opposites = map[string]string{operators.Equals: operators.NotEquals, operators.NotEquals: operators.Equals, blank: notBlank, notBlank: blank}
)

func (r reading) condition(source string) string {
	if c, ok := r.parse(source); ok {
		return c.String()
	}
	return Code(source)
}

func (r reading) parse(source string) (clause, bool) {
	parsed, problems := expr.Parse(source)
	if problems != nil {
		return clause{}, false
	}
	c, ok := r.clause(parsed.Expr())
	tests := max(len(c.parts), 1)
	for _, part := range c.parts {
		tests += len(part.parts)
		if slices.ContainsFunc(part.parts, func(inner clause) bool { return inner.parts != nil }) {
			return c, false // brackets within brackets read no better than the code
		}
	}
	return c, ok && tests <= maxTests
}

func (r reading) clause(e ast.Expr) (clause, bool) {
	if e.Kind() != ast.CallKind {
		flag, ok := r.operand(e)
		return clause{left: flag, op: operators.Equals, right: []operand{{isLiteral: true, literal: true}}}, ok && flag.field != nil && flag.field.Kind() == metadata.KindBool
	}
	call := e.AsCall()
	args, function := call.Args(), call.FunctionName()
	switch {
	case call.IsMemberFunction():
	case function == operators.LogicalAnd:
		return r.join("and", args)
	case function == operators.LogicalOr:
		return r.join("or", args)
	case function == operators.LogicalNot:
		c, ok := r.clause(args[0])
		c.op = opposites[c.op]
		return c, ok && c.op != ""
	case (function == "isBlank" || function == "isEmpty") && len(args) == 1:
		tested, ok := r.operand(args[0])
		return clause{left: tested, op: blank}, ok && tested.field != nil
	case function == operators.In && args[1].Kind() == ast.ListKind:
		return r.compare(operators.Equals, args[0], args[1].AsList().Elements()...)
	case mirrored[function] != "":
		if left, _ := r.operand(args[0]); left.field == nil {
			return r.compare(mirrored[function], args[1], args[0])
		}
		return r.compare(function, args[0], args[1])
	}
	return clause{}, false
}

func (r reading) join(conjunction string, args []ast.Expr) (clause, bool) {
	joined := clause{conjunction: conjunction}
	for _, arg := range args {
		switch part, ok := r.clause(arg); {
		case !ok:
			return joined, false
		case part.conjunction == conjunction:
			joined.parts = append(joined.parts, part.parts...)
		default:
			joined.parts = append(joined.parts, part)
		}
	}
	for i := 0; i < len(joined.parts) && conjunction == "and"; i++ {
		if at := slices.IndexFunc(joined.parts, joined.parts[i].wasOtherwise); at >= 0 {
			joined.parts[i].op = becomes
			joined.parts, i = slices.Delete(joined.parts, at, at+1), -1
		}
	}
	if len(joined.parts) == 1 {
		return joined.parts[0], true
	}
	return joined, true
}

// wasOtherwise reports whether c says that a field has some value, and other that it did not have that value before.
func (c clause) wasOtherwise(other clause) bool {
	if c.op != operators.Equals || c.left.earlier || len(c.right) != 1 || !c.right[0].isLiteral ||
		other.op != operators.NotEquals || other.left.path != c.left.path || len(other.right) != 1 {
		return false
	}
	return other.comparesVersions() || other.left.earlier && other.right[0].isLiteral && value.Text(other.right[0].literal) == value.Text(c.right[0].literal)
}

// comparesVersions reports whether the test is of one field before and after a change.
func (c clause) comparesVersions() bool {
	return len(c.right) == 1 && c.right[0].path == c.left.path && c.right[0].earlier != c.left.earlier
}

func (r reading) compare(op string, left ast.Expr, right ...ast.Expr) (clause, bool) {
	tested, ok := r.operand(left)
	c := clause{left: tested, op: op}
	if !ok || tested.field == nil || len(right) == 0 || len(right) > maxTests {
		return c, false
	}
	isOrder := opposites[op] == ""
	for _, e := range right {
		other, ok := r.operand(e)
		switch {
		case ok && other.isLiteral && other.literal == nil && len(right) == 1 && !isOrder:
			c.op = map[string]string{operators.Equals: blank, operators.NotEquals: notBlank}[op]
			return c, true
		case !ok || !saysWhatItMeans(tested.field, other, isOrder):
			return c, false
		}
		c.right = append(c.right, other)
	}
	return c, true
}

// saysWhatItMeans reports whether the words for a test of a field would be true to what the test does.
func saysWhatItMeans(field *metadata.Field, other operand, isOrder bool) bool {
	kind := field.Kind()
	isDated := kind.IsDated()
	if isOrder && kind != metadata.KindNumber && !isDated {
		return false
	}
	if other.field != nil {
		return other.field.Kind() == kind && other.field.IsList() == field.IsList()
	}
	switch literal := other.literal.(type) {
	case bool:
		return kind == metadata.KindBool
	case decimal.Decimal:
		return kind == metadata.KindNumber
	case string:
		return literal != "" && !field.IsList() && kind.IsQuoted() && !isDated
	}
	return !other.isLiteral && !field.IsList() && (other.words == "today" && kind == metadata.KindDate || other.words == "now" && kind == metadata.KindDateTime ||
		other.words == currentUser && field.Target() == metadata.SysUserName)
}

const currentUser = "the current user"

func (r reading) operand(e ast.Expr) (operand, bool) {
	switch e.Kind() {
	case ast.LiteralKind:
		if number, ok := expr.NumberLiteral(e.AsLiteral()); ok {
			return operand{isLiteral: true, literal: number}, true
		}
		switch literal := e.AsLiteral().Value().(type) {
		case bool, string:
			return operand{isLiteral: true, literal: literal}, true
		}
		return operand{isLiteral: true}, e.AsLiteral().Type().TypeName() == "null_type"
	case ast.CallKind:
		name := e.AsCall().FunctionName()
		return operand{words: name}, (name == "today" || name == "now") && len(e.AsCall().Args()) == 0 && !e.AsCall().IsMemberFunction()
	}
	path := dottedPath(e)
	root, rest, _ := strings.Cut(path, ".")
	switch {
	case path == "current_user.id":
		return operand{words: currentUser}, true
	case root == "record" || root == "previous":
		path = rest
	case r.isField == nil || !r.isField(root):
		return operand{}, false
	}
	fields, words := r.follow(path)
	if fields == nil {
		return operand{}, false
	}
	return operand{field: fields[len(fields)-1].Typed(r.Catalog.Objects()), path: path, earlier: root == "previous", words: words}, true
}

// dottedPath returns a name with its members, and "" for any other expression.
func dottedPath(e ast.Expr) string {
	if e.Kind() != ast.SelectKind {
		return e.AsIdent()
	}
	if from := dottedPath(e.AsSelect().Operand()); from != "" && !e.AsSelect().IsTestOnly() {
		return from + "." + e.AsSelect().FieldName()
	}
	return ""
}

func (c clause) String() string {
	if c.parts != nil {
		words := make([]string, len(c.parts))
		for i, part := range c.parts {
			if words[i] = part.String(); part.parts != nil {
				words[i] = "(" + words[i] + ")"
			}
		}
		return strings.Join(words, " "+c.conjunction+" ")
	}
	switch {
	case c.op == operators.NotEquals && c.comparesVersions():
		return c.left.words + " changes"
	case c.op == operators.Equals && c.comparesVersions():
		return c.left.words + " stays the same"
	case c.op == operators.NotEquals && len(c.right) > 1:
		return c.left.words + " " + c.verb(operators.Equals) + " none of " + series(c.values(), "and")
	case len(c.right) > 1:
		return c.left.words + " " + c.verb(c.op) + " one of " + series(c.values(), "and")
	}
	return strings.TrimSpace(c.left.words + " " + c.verb(c.op) + " " + strings.Join(c.values(), ""))
}

func (c clause) verb(op string) string {
	tense := 0
	if c.left.earlier {
		tense = 1
	}
	switch {
	case op == becomes:
		return becomes
	case verbs[op][2] != "" && c.left.field.Kind() != metadata.KindNumber:
		return verbs[operators.Equals][tense] + " " + verbs[op][2]
	}
	return verbs[op][tense]
}

func (c clause) values() []string {
	words := make([]string, len(c.right))
	for i, o := range c.right {
		switch literal := o.literal.(type) {
		case nil:
			if words[i] = o.words; o.earlier {
				words[i] = "the earlier " + o.words
			} else if o.field != nil {
				words[i] = "its " + o.words
			}
		default:
			words[i] = valueOf(c.left.field, literal)
		}
	}
	return words
}
