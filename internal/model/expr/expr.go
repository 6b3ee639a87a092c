// Package expr checks and evaluates CEL expressions and {token} templates. cel-go parses an expression and interprets
// it. In between, this package checks the syntax tree against the real fields, so that a mistake is reported in the
// author's terms. It also binds the operators to the values of package value, for which they are more lenient than in
// standard CEL.
package expr

import (
	"fmt"
	"slices"
	"sync"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/interpreter"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Program is a checked expression. It is safe for concurrent use.
type Program struct {
	source   string
	result   Type
	reads    []Read
	followed []Followed
	// inContext is set if it reads the clock or a variable other than record.
	inContext bool
	code      code
	root      node

	// cel-go's program is built by the first Eval.
	once    sync.Once
	plan    interpreter.InterpretableV2
	planErr error
}

// Read is a field that an expression reads.
type Read struct{ Object, Field string }

// Followed is a field that an expression reads through a lookup.
type Followed struct {
	Object string
	*metadata.Field
}

// Compile checks a CEL expression in a scope. Its result must fit want; Any
// accepts everything. The program is nil if there are problems, whose paths are
// empty: place them with problem.List.Under.
func Compile(source string, scope *Scope, want Type) (*Program, problem.List) {
	c := checker{scope: scope}
	program := c.compile(source, want)
	if len(c.problems) > 0 {
		return nil, c.problems
	}
	if scope.Compiled != nil {
		scope.Compiled(program)
	}
	return program, nil
}

func (c *checker) compile(source string, want Type) *Program {
	parsed, problems := Parse(source)
	if problems != nil {
		c.problems = append(c.problems, problems...)
		return nil
	}
	c.info, c.repeats = parsed.SourceInfo(), 1
	c.code = make(code, 0, len(c.info.OffsetRanges())*3/2+3) // enough for most
	x := c.value(parsed.Expr())
	c.expect(x, want)
	if want.Kind == KindBool || x.Kind.isDated() && want.Kind.isDated() {
		x.Type = Type{Kind: want.Kind}
	}
	return &Program{source: source, result: x.Type, reads: c.reads, followed: c.followed, inContext: c.inContext, code: c.code, root: x.tree}
}

// Source is the expression as it was written.
func (p *Program) Source() string { return p.source }

// Type is the type of the result.
func (p *Program) Type() Type { return p.result }

// Fields names the fields of one object that the expression reads, each once.
func (p *Program) Fields(object string) []string {
	var names []string
	for _, read := range p.reads {
		if read.Object == object {
			names = append(names, read.Field)
		}
	}
	return slices.Clip(names)
}

// Followed lists the fields that the expression reads through lookups.
func (p *Program) Followed() []Followed { return p.followed }

// ReadsRecordAlone reports whether the result depends on nothing but the fields of record itself.
func (p *Program) ReadsRecordAlone() bool { return !p.inContext && len(p.followed) == 0 }

// Size implements Code.
func (p *Program) Size() int { return len(p.code) }

// ReadsTimeOfDay reports whether the result can change within a day, as the clock moves.
func (p *Program) ReadsTimeOfDay() bool {
	return slices.ContainsFunc(p.code, func(in instruction) bool { return in.function() == "now" })
}

// Eval computes the expression's value. A failure of the expression is a
// problem.Refusal that quotes no data; an error of Env.Follow is returned as it is.
func (p *Program) Eval(env *Env) (any, error) { return p.eval(&run{env: env}) }

func (p *Program) eval(r *run) (any, error) {
	p.once.Do(func() { p.plan, p.planErr = celInterpreter().NewInterpretable(ast.NewAST(p.code.tree(p.root), nil)) })
	if p.planErr != nil {
		return nil, fmt.Errorf("planning %s: %w", problem.Quote(p.source), p.planErr)
	}
	before := r.cost
	v, err := r.execute(p.plan)
	if r.env.Spent != nil {
		*r.env.Spent += r.cost - before
	}
	if err != nil {
		return nil, explain(p.source, err)
	}
	if text, ok := v.(string); ok && p.result.Kind.isDated() {
		return r.asKind(text, p.result.Kind), nil
	}
	return finish(v), nil
}

// Test evaluates a condition. An empty result counts as false.
func (p *Program) Test(env *Env) (bool, error) {
	v, err := p.Eval(env)
	if err != nil {
		return false, err
	}
	holds, err := truth(v)
	return holds, explain(p.source, err)
}
