package filter

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/common/ast"
	cel "cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/value"
)

// sqlHabits finds SQL's = and IN (...), which policies tolerate. It also matches
// the operators that contain an =, so that they are passed over.
var sqlHabits = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`[=!<>]?=+|\s(?i:in)\s*\([^()]*\)|\sIN\s`)
})

func fromSQL(match string) string {
	open := strings.IndexByte(match, '(')
	switch {
	case match == "=":
		return "=="
	case open < 0:
		return strings.ToLower(match)
	}
	inner := strings.TrimSpace(match[open+1 : len(match)-1])
	if strings.HasPrefix(inner, "current_user.") && !strings.Contains(inner, ",") && !strings.HasSuffix(inner, "id") && !strings.HasSuffix(inner, "email") {
		return " in " + inner
	}
	return " in [" + inner + "]"
}

// policy reads the part of CEL that can be turned into a filter.
type policy struct {
	parser
	info *ast.SourceInfo
}

// ParsePolicy reads the condition of a row policy or a sharing rule. Its
// problems have empty paths, and with any the filter matches nothing.
func ParsePolicy(source string, object *metadata.Object) (*Filter, problem.List) {
	if len(source) <= expr.MaxBytes {
		source = expr.ReplaceCode(source, sqlHabits(), fromSQL)
	}
	parsed, problems := expr.Parse(source)
	if problems != nil {
		return None(), problems
	}
	p := policy{parser{object: object}, parsed.SourceInfo()}
	return p.finish(p.condition(parsed.Expr()))
}

// comparators gives each CEL comparison's operator, and the one for its sides swapped.
var comparators = map[string][2]string{
	cel.Equals: {"$eq", "$eq"}, cel.NotEquals: {"$ne", "$ne"},
	cel.Less: {"$lt", "$gt"}, cel.LessEquals: {"$lte", "$gte"}, cel.Greater: {"$gt", "$lt"}, cel.GreaterEquals: {"$gte", "$lte"},
	cel.In: {"$in", "$eq"}, "contains": {"$contains"}, "startsWith": {"$startsWith"}, "endsWith": {"$endsWith"},
}

func (p *policy) condition(e ast.Expr) *Filter {
	if holds, ok := e.AsLiteral().(types.Bool); ok {
		return constant(bool(holds))
	}
	if name, ok := fieldName(e); ok {
		return p.withField(name, func(field *metadata.Field) (*Filter, error) { return Condition(field, "$eq", true) })
	}
	call := e.AsCall()
	args := call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	switch function := call.FunctionName(); function {
	case cel.LogicalAnd:
		return And(p.condition(args[0]), p.condition(args[1]))
	case cel.LogicalOr:
		return Or(p.condition(args[0]), p.condition(args[1]))
	case cel.LogicalNot:
		return Not(p.condition(args[0]))
	case "isBlank", "isEmpty":
		if len(args) == 1 {
			if name, ok := fieldName(args[0]); ok {
				return p.withField(name, func(field *metadata.Field) (*Filter, error) { return Empty(field.Name), nil })
			}
		}
	default:
		if _, ok := comparators[function]; ok && len(args) == 2 {
			return p.comparison(e, function, args[0], args[1])
		}
	}
	return p.unsupported(e)
}

func constant(holds bool) *Filter {
	if holds {
		return nil
	}
	return None()
}

func (p *policy) unsupported(e ast.Expr) *Filter {
	return p.fail("", "%s cannot be part of a row filter; compare the record's own fields with literals or current_user, "+
		"using ==, !=, <, >, in, startsWith, endsWith and contains, joined by &&, || and !", expr.Unparse(e, p.info))
}

// fieldName reads x or record.x.
func fieldName(e ast.Expr) (string, bool) {
	if e.Kind() == ast.IdentKind {
		return e.AsIdent(), e.AsIdent() != "current_user"
	}
	selection := e.AsSelect()
	return selection.FieldName(), e.Kind() == ast.SelectKind && !selection.IsTestOnly() && selection.Operand().AsIdent() == "record"
}

func (p *policy) withField(name string, build func(*metadata.Field) (*Filter, error)) *Filter {
	field := p.field(p.object, name, "")
	if field == nil {
		return None()
	}
	f, err := build(field)
	return p.checked("", f, err)
}

func (p *policy) comparison(whole ast.Expr, function string, left, right ast.Expr) *Filter {
	operator := comparators[function][0]
	name, ok := fieldName(left)
	if !ok {
		if name, ok = fieldName(right); !ok {
			return p.aboutUser(whole, operator, left, right)
		}
		if operator, right = comparators[function][1], left; operator == "" {
			return p.unsupported(whole)
		}
		if field := p.object.Field(name); function == cel.In && field != nil && !field.IsList() {
			return p.fail("", "%s holds one value, not a list; compare it with ==", name)
		}
	}
	return p.withField(name, func(field *metadata.Field) (*Filter, error) {
		if otherName, ok := fieldName(right); ok {
			return p.withField(otherName, func(other *metadata.Field) (*Filter, error) { return compareFields(field, operator, other) }), nil
		}
		operand, ok := p.operand(right)
		if !ok {
			return None(), nil
		}
		return p.test(field, operator, operand, expr.Unparse(right, p.info))
	})
}

// everyUser stands for current_user.org_user_ids: a deployment is one organization.
type everyUser struct{}

func (p *policy) test(field *metadata.Field, operator string, operand any, words string) (*Filter, error) {
	if operand == (everyUser{}) && operator == "$in" {
		return Not(Empty(field.Name)), nil
	} else if operand == (everyUser{}) {
		return nil, errors.New("current_user.org_user_ids is a list; write field in current_user.org_user_ids")
	}
	if !isLate(operand) {
		return Condition(field, operator, operand)
	}
	o := operators[operator]
	if err := errors.Join(o.appliesTo(field), checkLate(field, o, operand)); err != nil {
		return nil, err
	}
	return unbound(field.Name, operator, words, func(env *Env) (*Filter, error) {
		v, err := resolve(operand, env)
		if err != nil {
			return None(), err
		}
		// A user's position or name that is no option of the field just equals nothing.
		unfit := func(v any) bool { _, err := stored(field, v); return err != nil || v == "" }
		if list, ok := v.([]any); ok {
			v = slices.DeleteFunc(list, unfit)
		} else if unfit(v) {
			return constant(o.negated), nil
		}
		return Condition(field, operator, v)
	}), nil
}

// aboutUser reads a test that names no field, such as "auditor" in current_user.positions.
func (p *policy) aboutUser(whole ast.Expr, operator string, left, right ast.Expr) *Filter {
	if operator == "$in" && right.Kind() != ast.ListKind {
		left, right, operator = right, left, "$eq"
	}
	subject, ok := p.operand(left)
	if !ok {
		return None()
	}
	operand, ok := p.operand(right)
	user, isUser := subject.(late)
	switch {
	case !ok:
		return None()
	case !isUser || isLate(operand) || operand == (everyUser{}):
		return p.unsupported(whole)
	}
	f, err := Condition(&metadata.Field{Name: user.source, Type: metadata.FieldText}, operator, operand)
	return p.checked("", unbound("", operator, expr.Unparse(whole, p.info), func(env *Env) (*Filter, error) {
		v, err := user.eval(env)
		return constant(err == nil && f.Match(map[string]any{user.source: v}, nil)), err
	}), err)
}

var userAttributes = map[string]expr.Type{
	"id": expr.IDOf(metadata.SysUserName), "name": expr.Text, "email": expr.Text, "positions": expr.ListOf(expr.Text),
	"organization_id": expr.Text, "organizationId": expr.Text,
}

// operand reads a literal, a list or an attribute of the user. If it is none, it reports that.
func (p *policy) operand(e ast.Expr) (v any, ok bool) {
	switch e.Kind() {
	case ast.LiteralKind:
		if number, ok := expr.NumberLiteral(e.AsLiteral()); ok {
			return value.Decimal(number)
		}
		switch literal := e.AsLiteral().(type) {
		case types.Null:
			return nil, true
		case types.Bool, types.String:
			return literal.Value(), true
		}
	case ast.ListKind:
		list := make([]any, e.AsList().Size())
		for i, element := range e.AsList().Elements() {
			if list[i], ok = p.operand(element); !ok {
				return nil, false
			}
			if _, nested := list[i].([]any); nested || list[i] == (everyUser{}) {
				p.unsupported(e)
				return nil, false
			}
		}
		return list, true
	case ast.SelectKind:
		holder := expr.Unparse(e.AsSelect().Operand(), p.info)
		if slices.Contains([]string{"current_user", "user", "ctx.user", "os.user"}, holder) && !e.AsSelect().IsTestOnly() {
			return p.userAttribute(e.AsSelect().FieldName())
		}
		if e.AsSelect().Operand().Kind() == ast.IdentKind {
			if nearest := problem.Nearest(holder, slices.Values([]string{"current_user", "record"})); nearest != "" && nearest != holder {
				p.fail("", "unknown variable %s; did you mean %q?", problem.Quote(holder), nearest)
				return nil, false
			}
		}
	}
	p.unsupported(e)
	return nil, false
}

func (p *policy) userAttribute(name string) (v any, ok bool) {
	if name == "org_user_ids" {
		return everyUser{}, true
	}
	kind, ok := userAttributes[name]
	if !ok {
		p.fail("", "current_user has no member %s; %s", problem.Quote(name), problem.Suggest(name, slices.Values([]string{"id", "name", "email", "positions"})))
		return nil, false
	}
	return late{"current_user." + name, kind, func(env *Env) (any, error) {
		if env.User == nil {
			return nil, errors.New("the policy names current_user, and there is none")
		}
		v, _ := value.Member(env.User.Value(), name)
		return v, nil
	}}, true
}
