package flowplan

import (
	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
)

// Value is a compiled value of a node's config: a constant, a template, a CEL
// expression, or an array or object of them. A nil *Value is null.
type Value struct {
	typ expr.Type
	// source is the value as it was written, for descriptions.
	source string

	// At most one of these is set; with none the value is constant.
	template *expr.Template
	program  *expr.Program
	variable string
	list     []*Value
	members  []Member

	// asText converts a number or a boolean that a single token gives to text.
	asText bool

	constant any
	// invalid stands in for a value whose error has been reported.
	invalid bool
}

// Member is a named value: a field to write, a variable to set, an input or a header.
type Member struct {
	Name  string
	Value *Value
}

// Constant returns the value if it is the same in every run.
func (v *Value) Constant() (constant any, ok bool) {
	if v == nil {
		return nil, true
	}
	return v.constant, v.template == nil && v.program == nil && v.variable == "" && v.list == nil && v.members == nil && !v.invalid
}

// constantText is the value if it is text without tokens, and otherwise empty.
func (v *Value) constantText() string {
	constant, _ := v.Constant()
	text, _ := constant.(string)
	return text
}

// MaxValueBytes limits the size of a value that a flow computes, as measured by value.Remaining.
const MaxValueBytes = 16 << 20

// ErrTooLarge ends the evaluation of an array or object whose parts pass MaxValueBytes.
var ErrTooLarge = problem.Refuse(problem.TooLarge, "", "a value passed the limit of 16 MiB; use less in it")

// Eval computes the value. Constant parts are shared between runs and must not be changed.
func (v *Value) Eval(env *expr.Env) (any, error) {
	remaining := MaxValueBytes
	return v.eval(env, &remaining)
}

func (v *Value) eval(env *expr.Env, remaining *int) (any, error) {
	switch {
	case v == nil:
		return nil, nil
	case v.template != nil:
		result, err := v.template.Eval(env)
		if v.asText {
			switch result.(type) {
			case bool, decimal.Decimal:
				result = value.Text(result)
			}
		}
		return result, err
	case v.program != nil:
		return v.program.Eval(env)
	case v.variable != "":
		result, _ := env.Vars.Var(v.variable)
		return result, nil
	case v.members != nil:
		return evalMembers(v.members, env, remaining)
	case v.list != nil:
		list := make([]any, len(v.list))
		for i, element := range v.list {
			var err error
			if list[i], err = element.evalPart(env, remaining); err != nil {
				return nil, err
			}
		}
		return list, nil
	}
	return v.constant, nil
}

// evalPart computes an element or a member. If that is a template or an expression, it subtracts the result's
// size from remaining.
func (v *Value) evalPart(env *expr.Env, remaining *int) (any, error) {
	part, err := v.eval(env, remaining)
	if err == nil && v != nil && (v.template != nil || v.program != nil) {
		if *remaining = value.Remaining(part, *remaining); *remaining < 0 {
			return nil, ErrTooLarge
		}
	}
	return part, err
}

// Render computes the value as text, and passes the result of each token through escape unless that is nil.
// A value that is a single token or an expression is not escaped, since it has no literal text to protect.
func (v *Value) Render(env *expr.Env, escape expr.Escape) (string, error) {
	if v != nil && v.template != nil && !v.template.IsLone() {
		return v.template.Render(env, escape)
	}
	result, err := v.Eval(env)
	return value.Text(result), err
}

// EvalMembers computes named values.
func EvalMembers(members []Member, env *expr.Env) (map[string]any, error) {
	remaining := MaxValueBytes
	return evalMembers(members, env, &remaining)
}

func evalMembers(members []Member, env *expr.Env, remaining *int) (map[string]any, error) {
	values := make(map[string]any, len(members))
	for _, member := range members {
		v, err := member.Value.evalPart(env, remaining)
		if err != nil {
			return nil, err
		}
		values[member.Name] = v
	}
	return values, nil
}

func (v *Value) valueType() expr.Type {
	if v == nil {
		return expr.Null
	}
	return v.typ
}

// isMixed reports whether the value is text with both tokens and literal parts.
func (v *Value) isMixed() bool { return v != nil && v.template != nil && !v.template.IsLone() }
