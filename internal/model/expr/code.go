package expr

import "cel.dev/cel-go/common/ast"

// code is a checked expression, stored as a tree whose nodes are in one slice. It is smaller than cel-go's tree, which
// is built only for the first Eval, because most programs belong to drafts and never run.
type code []instruction

// node is the position of an instruction in its code, counting from 1. Zero means no node.
type node int32

type instruction struct {
	form form
	// first is the first argument, and next the argument after this one.
	first, next node
	// name is that of a variable or function, or a text constant.
	name     string
	constant any
}

type form uint8

const (
	formConstant form = iota
	formText
	formVariable
	formCall
	// formInvoke is a call that gets the run as its first argument.
	formInvoke
	// formLoop has the arguments item, accumulator, range, start, condition, step and result.
	formLoop
)

// function is the name of the function that the instruction calls, or empty.
func (in *instruction) function() string {
	if in.form != formCall && in.form != formInvoke {
		return ""
	}
	return in.name
}

// variable is the name of the variable that the instruction reads, or empty.
func (in *instruction) variable() string {
	if in.form != formVariable {
		return ""
	}
	return in.name
}

func (in *instruction) isLiteral() bool { return in.form == formConstant || in.form == formText }

func (in *instruction) literal() (v any, ok bool) {
	if in.form == formText {
		return in.name, true
	}
	return in.constant, in.form == formConstant
}

func (c code) at(n node) *instruction { return &c[n-1] }

// operands returns the first two arguments of a node, as far as it has them.
func (c code) operands(n node) (left, right node) {
	if left = c.at(n).first; left != 0 {
		right = c.at(left).next
	}
	return left, right
}

// same reports whether a node has the same form as a node of another program.
func (c code) same(n node, other code, m node) bool {
	a, b := c.at(n), other.at(m)
	if a.form != b.form || a.name != b.name || !equal(a.constant, b.constant) {
		return false
	}
	for n, m = a.first, b.first; n != 0 && m != 0; n, m = c.at(n).next, other.at(m).next {
		if !c.same(n, other, m) {
			return false
		}
	}
	return n == m
}

// add appends an instruction. A node can be the argument of only one.
func (c *code) add(in instruction, args ...node) node {
	link := &in.first
	for _, arg := range args {
		if arg != 0 { // an argument with a mistake has no node, and such code never runs
			*link, link = arg, &c.at(arg).next
		}
	}
	*c = append(*c, in)
	return node(len(*c))
}

func (c *code) constant(v any) node       { return c.add(instruction{form: formConstant, constant: v}) }
func (c *code) text(text string) node     { return c.add(instruction{form: formText, name: text}) }
func (c *code) variable(name string) node { return c.add(instruction{form: formVariable, name: name}) }

func (c *code) call(function string, args ...node) node {
	return c.add(instruction{form: formCall, name: function}, args...)
}

func (c *code) invoke(function string, args ...node) node {
	return c.add(instruction{form: formInvoke, name: function}, args...)
}

var factory = ast.NewExprFactory()

// tree builds what cel-go interprets for a node.
func (c code) tree(n node) ast.Expr {
	in := c.at(n)
	var args []ast.Expr
	if in.form == formInvoke {
		args = append(args, factory.NewIdent(0, runVar))
	}
	for arg := in.first; arg != 0; arg = c.at(arg).next {
		args = append(args, c.tree(arg))
	}
	switch in.form {
	case formConstant, formText:
		literal, _ := in.literal()
		return factory.NewLiteral(0, wrap(literal))
	case formVariable:
		return factory.NewIdent(0, in.name)
	case formLoop:
		return factory.NewComprehension(0, args[2], args[0].AsIdent(), args[1].AsIdent(), args[3], args[4], args[5], args[6])
	}
	return factory.NewCall(0, in.name, args...)
}
