package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/draftgate/draftgate/internal/base/problem"
)

const (
	maxProblems = 20
	// assumedLength stands in for the length of a list when estimating nested loops.
	assumedLength = 10
)

// checker works out the types in a parsed expression, and builds the tree that is interpreted. A part with a mistake
// gets the type Any, so that one mistake gives only one problem.
type checker struct {
	scope     *Scope
	inToken   bool // set in a template's token, where a number can be added to a date and an empty number counts as 0
	info      *ast.SourceInfo
	locals    []local
	repeats   int // how often the enclosing loops are expected to run
	nodes     int
	code      code
	reads     []Read
	followed  []Followed
	inContext bool
	problems  problem.List
}

// local is a variable of a list macro.
type local struct {
	name string
	Type
}

// operand is a checked part of an expression.
type operand struct {
	Type
	source  ast.Expr
	tree    node
	literal any       // of a text, number or boolean literal
	parts   []operand // a list literal's elements, or a conditional's branches
}

func (c *checker) fail(format string, args ...any) {
	c.report(problem.New(problem.Invalid, "", format, args...))
}

func (c *checker) report(p problem.Problem) {
	if len(c.problems) < maxProblems && !slices.Contains(c.problems, p) {
		c.problems = append(c.problems, p)
	}
}

func (c *checker) spell(x operand) string { return Unparse(x.source, c.info) }

// value checks an expression whose result is used. Outside flows, a record may only be read one field at a time. That
// keeps Program.Fields complete, which the checks of rights rely on.
func (c *checker) value(e ast.Expr) operand {
	x := c.check(e)
	if x.Kind == KindRecord && !c.scope.Flow {
		c.fail("%s is a whole record; name one of its fields, as in %[1]s.id", c.spell(x))
		x.Type = Any
	}
	return x
}

func (c *checker) check(e ast.Expr) (x operand) {
	c.nodes++
	switch e.Kind() {
	case ast.LiteralKind:
		x = c.literal(e)
	case ast.IdentKind:
		x = c.ident(e.AsIdent())
	case ast.SelectKind:
		selection := e.AsSelect()
		x = c.selection(selection.Operand(), selection.FieldName(), selection.IsTestOnly())
	case ast.CallKind:
		x = c.call(e.AsCall())
	case ast.ListKind:
		x = c.list(e.AsList())
	case ast.MapKind:
		x = c.mapLiteral(e.AsMap())
	case ast.ComprehensionKind:
		x = c.loop(e.AsComprehension())
	default:
		c.fail(`a name cannot be followed by braces; write an object as {"key": value}`)
	}
	x.source = e
	return x
}

func (c *checker) literal(e ast.Expr) operand {
	var x operand
	switch v := e.AsLiteral().(type) {
	case types.Bool:
		x = operand{Type: Bool, literal: bool(v)}
	case types.String:
		x = operand{Type: Text, literal: string(v)}
	case types.Null:
		x = operand{Type: Null}
	default:
		number, ok := NumberLiteral(v)
		if !ok {
			c.fail("bytes are not supported; write text without the b before its quote")
			return x
		}
		x = operand{Type: Number, literal: number}
	}
	x.tree = c.code.constant(x.literal)
	return x
}

func (c *checker) local(name string) (Type, bool) {
	for _, l := range slices.Backward(c.locals) {
		if l.name == name {
			return l.Type, true
		}
	}
	return Any, false
}

// localName renames a macro's variable, so that it cannot clash with a flow variable of the same name.
func localName(name string) string { return "#" + name }

func (c *checker) ident(name string) operand {
	if t, ok := c.local(name); ok {
		return operand{Type: t, tree: c.code.variable(localName(name))}
	}
	return c.global(name)
}

func (c *checker) global(name string) operand {
	if rest, ok := strings.CutPrefix(name, dollar); ok {
		name = "$" + rest
	}
	if name == secretVar {
		c.fail("a secret cannot be computed with; write {$secret.name} as a token of its own")
		return operand{}
	}
	return operand{Type: c.variable(name), tree: c.code.variable(name)}
}

func (c *checker) selection(from ast.Expr, name string, test bool) operand {
	if _, shadowed := c.local("vars"); c.scope.Flow && !shadowed && from.AsIdent() == "vars" {
		x := c.global(name)
		if test {
			return operand{Type: Bool, tree: c.code.invoke("@isSet", c.code.text(name))}
		}
		return x
	}
	x := c.check(from)
	t, follow := c.member(x.Type, name, func() string { return c.spell(x) })
	if follow != "" {
		x.tree = c.code.invoke("@follow", x.tree, c.code.text(follow))
	}
	if test {
		if x.Kind == KindRecord || follow != "" { // a record has all its fields, set or not
			return operand{Type: Bool, tree: c.code.call("@!=", x.tree, c.code.constant(nil))}
		}
		return operand{Type: Bool, tree: c.code.invoke("@has", x.tree, c.code.text(name))}
	}
	return operand{Type: t, tree: c.code.call("@member", x.tree, c.code.text(name))}
}

func (c *checker) index(from, key ast.Expr) operand {
	if name, ok := key.AsLiteral().(types.String); ok {
		return c.selection(from, string(name), false)
	}
	x, at := c.value(from), c.value(key)
	switch {
	case x.Kind == KindList:
		c.expect(at, Number)
	case x.Kind == KindMap || x.Kind == KindRecord:
		c.expect(at, Text)
	case x.Kind != KindAny:
		c.fail("%s is %s and has no elements; remove the [...]", c.spell(x), x.Type)
	}
	return operand{Type: x.Element(), tree: c.code.invoke("@index", x.tree, at.tree)}
}

func (c *checker) list(list ast.ListExpr) operand {
	parts := c.values(list.Elements())
	elem := Null
	for _, part := range parts {
		elem, _ = Union(elem, part.Type)
	}
	return operand{Type: ListOf(elem), parts: parts, tree: c.code.invoke("@list", trees(parts)...)}
}

func (c *checker) mapLiteral(m ast.MapExpr) operand {
	var args []node
	members := map[string]Type{}
	for _, entry := range m.Entries() {
		key, member := c.value(entry.AsMapEntry().Key()), c.value(entry.AsMapEntry().Value())
		if name, ok := key.literal.(string); ok && members != nil {
			members[name] = member.Type
		} else {
			members = nil
		}
		args = append(args, key.tree, member.tree)
	}
	return operand{Type: Type{Kind: KindMap, Members: members}, tree: c.code.invoke("@map", args...)}
}

func (c *checker) values(list []ast.Expr) []operand {
	operands := make([]operand, len(list))
	for i, e := range list {
		operands[i] = c.value(e)
	}
	return operands
}

func trees(operands []operand) []node {
	list := make([]node, len(operands))
	for i, x := range operands {
		list[i] = x.tree
	}
	return list
}

// loop checks the comprehension into which the parser expands exists, all,
// exists_one, map and filter.
func (c *checker) loop(loop ast.ComprehensionExpr) operand {
	over := c.value(loop.IterRange())
	item := over.Element()
	if over.Kind == KindMap {
		item = Text
	} else if over.Kind != KindList && !over.Kind.isOpen() {
		c.fail("%s is %s, not a list; exists, all, map and filter need a list", c.spell(over), over.Type)
	}
	outer, length := c.repeats, assumedLength
	if over.source.Kind() == ast.ListKind {
		length = max(len(over.parts), 1)
	}
	if c.repeats = min(outer*length, maxCost+1); c.repeats > maxCost {
		c.report(problem.New(problem.TooLarge, "", "the nested loops would pass the cost limit of %d steps; nest fewer of them", maxCost))
	}

	start := c.check(loop.AccuInit())
	c.locals = append(c.locals, local{loop.AccuVar(), start.Type}, local{loop.IterVar(), item})
	before := c.nodes
	condition, step, result := c.check(loop.LoopCondition()), c.check(loop.LoopStep()), c.check(loop.Result())
	c.locals, c.repeats = c.locals[:len(c.locals)-2], outer

	if start.Kind == KindList {
		result.Type = step.Type
	}
	paid := c.code.invoke("@step", c.code.constant(1+(c.nodes-before)/8), condition.tree)
	return operand{Type: result.Type, tree: c.code.add(instruction{form: formLoop},
		c.code.variable(localName(loop.IterVar())), c.code.variable(localName(loop.AccuVar())),
		c.code.call("@range", over.tree), start.tree, paid, step.tree, result.tree)}
}

func (c *checker) call(call ast.CallExpr) operand {
	name, args := call.FunctionName(), call.Args()
	switch name {
	case operators.LogicalAnd, operators.LogicalOr:
		return operand{Type: Bool, tree: c.code.call(name, c.condition(args[0]), c.condition(args[1]))}
	case operators.LogicalNot:
		return operand{Type: Bool, tree: c.code.call("@!=", c.condition(args[0]), c.code.constant(true))}
	case operators.NotStrictlyFalse:
		return operand{Type: Bool, tree: c.code.call(name, c.check(args[0]).tree)}
	case operators.Conditional:
		return c.conditional(args)
	case operators.Index, operators.OptIndex, operators.OptSelect:
		return c.index(args[0], args[1])
	case operators.Negate:
		x := c.value(args[0])
		c.expect(x, Number)
		return operand{Type: Number, tree: c.code.invoke("-", c.code.constant(zero), x.tree)}
	case operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		return c.comparison(strings.Trim(name, "_"), args[0], args[1])
	case operators.In:
		return c.membership(c.value(args[0]), c.value(args[1]))
	case operators.Add, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo:
		return c.arithmetic(strings.Trim(name, "_"), c.value(args[0]), c.value(args[1]))
	}
	return c.function(call)
}

// condition checks an operand of &&, || or ?:, where an empty value counts as false.
func (c *checker) condition(e ast.Expr) node {
	x := c.value(e)
	c.expect(x, Bool)
	return c.code.call("@truth", x.tree)
}

func (c *checker) conditional(args []ast.Expr) operand {
	test := c.condition(args[0])
	branches := c.values(args[1:])
	a, b := branches[0], branches[1]
	either, ok := union(a, b)
	if b.source.AsIdent() == factory.AccuIdentName() { // the step of filter keeps the element type
		either = a.Type
	}
	x := operand{Type: either, tree: c.code.call(operators.Conditional, test, a.tree, b.tree)}
	if !ok {
		c.fail("one branch of ?: is %s (%s) and the other %s (%s); make both the same kind, or one null", a.Type, c.spell(a), b.Type, c.spell(b))
	} else if either.Kind != KindList {
		x.parts = branches
	}
	return x
}
