package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// late is an operand, or an element of one, that is known only at run time.
type late struct {
	source string
	kind   expr.Type
	eval   func(*Env) (any, error)
}

func isLate(operand any) bool {
	list, _ := operand.([]any)
	_, ok := operand.(late)
	return ok || slices.ContainsFunc(list, isLate)
}

// isOperand tells an object that stands for a value from one that holds operators.
func (p *parser) isOperand(object gjson.Result) bool {
	return object.Get(`\$field`).Exists() || p.Tokens != nil && object.Get("dialect").Exists()
}

// withOperand builds the test at once if its operand is literal, and otherwise leaves that to Bind.
func (p *parser) withOperand(field *metadata.Field, name string, written gjson.Result, at problem.Path) *Filter {
	before := len(p.problems)
	operand := p.operand(written, at)
	if text, _ := operand.(string); text != "" && len(p.problems) == before {
		if macro := macroMeant(field, text); macro != "" {
			p.fail(at, `%s is taken as text; did you mean "{%s}"?`, problem.Quote(text), macro)
		}
	}
	if len(p.problems) > before {
		return None()
	}
	if !isLate(operand) {
		f, err := Condition(field, name, operand)
		return p.checked(at, f.byOptions(field), err)
	}
	if err := checkLate(field, operators[name], operand); err != nil {
		return p.checked(at, nil, err)
	}
	words := problem.Shorten(written.Raw, 200)
	if l, ok := operand.(late); ok {
		words = l.source
	}
	return unbound(field.Name, name, words, func(env *Env) (*Filter, error) {
		f := None()
		v, err := resolve(operand, env)
		if err == nil {
			f, err = conditionIn(field, name, v, env.Now.Location())
		}
		if _, isOurs := errors.AsType[fromEnv](err); err != nil && !isOurs {
			return f, problem.Refuse(problem.Invalid, at, "%v", err)
		}
		return f.byOptions(field), err
	})
}

// fromEnv wraps an error from evaluating a token, so that it is passed on unchanged.
type fromEnv struct{ error }

func (e fromEnv) Unwrap() error { return e.error }

func unbound(field, operator, words string, bind func(*Env) (*Filter, error)) *Filter {
	if field != "" {
		words = field + " " + operators[operator].words + " " + words
	}
	return &Filter{Op: OpUnbound, Field: field, open: true, pending: &pending{bind: bind, operator: operator, words: words}}
}

func resolve(operand any, env *Env) (any, error) {
	switch operand := operand.(type) {
	case late:
		return operand.eval(env)
	case []any:
		resolved := make([]any, len(operand))
		for i, element := range operand {
			var err error
			if resolved[i], err = resolve(element, env); err != nil {
				return nil, err
			}
		}
		return resolved, nil
	}
	return operand, nil
}

// checkLate checks as much of an operand as is known before it is bound.
func checkLate(field *metadata.Field, o operator, operand any) error {
	want := expr.FieldType(field)
	if field.IsList() {
		want = want.Element()
	}
	takesArray := o.takes == takesList || o.takes == takesRange
	elements, isList := operand.([]any)
	switch {
	case isList && (!takesArray || o.takes == takesRange && len(elements) != 2):
		return errors.New("the array does not fit the operator; give one value, or an array to $in and $nin, or [low, high] to $between")
	case isList:
	case takesArray:
		want, elements = expr.ListOf(want), []any{operand}
	case o.takes == takesFlag:
		want, elements = expr.Bool, []any{operand}
	default:
		elements = []any{operand}
	}
	for _, element := range elements {
		l, ok := element.(late)
		if !ok {
			if isLate(element) {
				return errors.New("the array holds another array; list single values")
			}
			if _, err := stored(field, element); err != nil {
				return err
			}
			continue
		}
		if l.kind.Fits(want) {
			continue
		}
		advice := "use a value of that kind"
		if l.kind.Kind == expr.KindRecord {
			advice = "name its id, as in " + strings.TrimSuffix(l.source, "}") + ".id}"
		} else if l.kind.Kind == expr.KindList && !takesArray {
			advice = `to match any of its values write {"$in": "` + l.source + `"}`
		}
		return fmt.Errorf("%s is %s, but this test of %s needs %s; %s", l.source, l.kind, field.Name, want, advice)
	}
	return nil
}

// operand reads a value, in which a late stands for each macro, template or envelope.
func (p *parser) operand(written gjson.Result, at problem.Path) any {
	switch {
	case written.Type == gjson.String:
		return p.text(written.Str, at)
	case written.IsArray():
		list := []any{}
		written.ForEach(func(_, element gjson.Result) bool {
			list = append(list, p.operand(element, at))
			return len(p.problems) < maxProblems
		})
		return list
	case written.IsObject() && p.Tokens != nil && written.Get("dialect").Str == "cel":
		program, problems := expr.Compile(written.Get("source").Str, p.Tokens, expr.Any)
		if p.problems = append(p.problems, problems.Under(at)...); program == nil {
			return nil
		}
		return token(program.Source(), program.Type(), program.Eval)
	case written.Type == gjson.Null:
		return nil
	case written.IsBool():
		return written.Bool()
	}
	v, err := value.Decode(jsontext.Value(written.Raw))
	if err != nil {
		p.fail(at, "%s is not a value; write it as JSON", problem.Shorten(written.Raw, 80))
	}
	return v
}

func (p *parser) text(text string, at problem.Path) any {
	name, isMacro := macroName(text)
	if isMacro {
		// A flow's variable wins over a macro of its name.
		if m, ok := findMacro(name); ok && (p.Tokens == nil || !hasVariable(p.Tokens, name)) {
			m.source = text
			return m
		}
	}
	switch {
	case p.Tokens != nil && expr.HasToken(text):
		template, problems := expr.CompileTemplate(text, p.Tokens)
		if template != nil {
			return token(text, template.Type(), template.Eval)
		}
		if !isMacro || strings.Contains(name, ".") || problem.Nearest(name, p.Tokens.Names) != "" || nearestMacro(name) == "" {
			p.problems = append(p.problems, problems.Under(at)...)
			return nil
		}
		fallthrough
	case isMacro:
		p.fail(at, "unknown macro %s; %s", problem.Shorten(text, 128), macroAdvice(name))
	}
	return text
}

func hasVariable(scope *expr.Scope, name string) bool { _, ok := scope.Lookup(name); return ok }

// token is a flow's value in a filter. One that is empty stops the run, since
// it would otherwise select records that the author did not mean.
func token(source string, kind expr.Type, eval func(*expr.Env) (any, error)) late {
	return late{source, kind, func(env *Env) (any, error) {
		v, err := eval(&env.Env)
		switch {
		case err != nil:
			return nil, fromEnv{err}
		case v == nil || v == "":
			return nil, fmt.Errorf("%s has no value, so the filter was not run; give it one, or test it in a decision first", source)
		}
		if list, ok := v.([]any); ok && slices.ContainsFunc(list, isEmpty) {
			v = slices.DeleteFunc(slices.Clone(list), isEmpty)
		}
		return v, nil
	}}
}
