package filter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/common/ast"
	cel "cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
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
//
// A test through a lookup that leads to no record never admits one, however it
// is negated: clearing a lookup must not be a way round a rule.
func ParsePolicy(source string, object *metadata.Object, objects metadata.Objects) (*Filter, problem.List) {
	if len(source) <= expr.MaxBytes {
		source = expr.ReplaceCode(source, sqlHabits(), fromSQL)
	}
	parsed, problems := expr.Parse(source)
	if problems != nil {
		return None(), problems
	}
	p := policy{parser{Options: Options{Objects: objects}, object: object}, parsed.SourceInfo()}
	return p.finish(p.condition(parsed.Expr(), false))
}

// comparators gives each CEL comparison's operator, and the one for its sides swapped.
var comparators = map[string][2]string{
	cel.Equals: {"$eq", "$eq"}, cel.NotEquals: {"$ne", "$ne"},
	cel.Less: {"$lt", "$gt"}, cel.LessEquals: {"$lte", "$gte"}, cel.Greater: {"$gt", "$lt"}, cel.GreaterEquals: {"$gte", "$lte"},
	cel.In: {"$in", "$eq"}, "contains": {"$contains"}, "startsWith": {"$startsWith"}, "endsWith": {"$endsWith"},
}

// condition reads e, or its negation. A negation is pushed down to each test, so that it applies to the record behind
// the test's lookups and not to the lookups themselves.
func (p *policy) condition(e ast.Expr, negated bool) *Filter {
	if holds, ok := e.AsLiteral().(types.Bool); ok {
		return constant(bool(holds) != negated)
	}
	if name, ok := fieldName(e); ok {
		return p.withField(name, negated, func(field *metadata.Field) (*Filter, error) { return Condition(field, "$eq", true) })
	}
	call := e.AsCall()
	args := call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	switch function := call.FunctionName(); function {
	case cel.LogicalAnd, cel.LogicalOr:
		join := Or
		if (function == cel.LogicalAnd) != negated {
			join = And
		}
		return join(p.condition(args[0], negated), p.condition(args[1], negated))
	case cel.LogicalNot:
		return p.condition(args[0], !negated)
	case "isBlank", "isEmpty":
		if len(args) == 1 {
			if name, ok := fieldName(args[0]); ok {
				return p.withField(name, negated, func(field *metadata.Field) (*Filter, error) { return Empty(field.Name), nil })
			}
		}
	default:
		if _, ok := comparators[function]; ok && len(args) == 2 {
			return p.comparison(e, function, args[0], args[1], negated)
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

func notIf(negated bool, f *Filter) *Filter {
	if negated {
		return Not(f)
	}
	return f
}

func (p *policy) unsupported(e ast.Expr) *Filter {
	return p.fail("", "%s cannot be part of a row filter; compare fields, also through lookups, with literals or current_user, "+
		"using ==, !=, <, >, in, startsWith, endsWith and contains, joined by &&, || and !", expr.Unparse(e, p.info))
}

// dotted reads a name, or names joined by dots. It is empty for any other expression.
func dotted(e ast.Expr) string {
	if selection := e.AsSelect(); e.Kind() == ast.SelectKind && !selection.IsTestOnly() {
		if holder := dotted(selection.Operand()); holder != "" {
			return holder + "." + selection.FieldName()
		}
	}
	return e.AsIdent()
}

// userMember returns the x of current_user.x, or of one of its aliases.
func userMember(name string) (member string, ok bool) {
	for _, holder := range [...]string{"current_user.", "user.", "ctx.user.", "os.user."} {
		if member, ok = strings.CutPrefix(name, holder); ok {
			return member, true
		}
	}
	return "", false
}

// fieldName reads a field or a path, which may begin with "record.".
func fieldName(e ast.Expr) (string, bool) {
	name := dotted(e)
	_, isUser := userMember(name)
	return name, name != "" && name != "current_user" && !isUser
}

// resolve is like parser.path, for a name that fieldName has read. Its first word may be a misspelt variable.
func (p *policy) resolve(name string) *path {
	first, rest, goesOn := strings.Cut(name, ".")
	if goesOn && first == "record" {
		return p.path(rest, "")
	}
	if goesOn && p.object.Field(first) == nil {
		variables := []string{"current_user", "record"}
		if nearest := problem.Nearest(first, slices.Values(slices.AppendSeq(variables, p.object.FieldNames()))); slices.Contains(variables, nearest) {
			p.fail("", "unknown variable %s; did you mean %q?", problem.Quote(first), nearest)
			return nil
		}
	}
	return p.path(name, "")
}

func (p *policy) withField(name string, negated bool, build func(*metadata.Field) (*Filter, error)) *Filter {
	found := p.resolve(name)
	if found == nil {
		return None()
	}
	f, err := build(found.field)
	return found.reaching(notIf(negated, p.checked("", f, err)))
}

func (p *policy) comparison(whole ast.Expr, function string, left, right ast.Expr, negated bool) *Filter {
	operator := comparators[function][0]
	name, leftIsField := fieldName(left)
	otherName, rightIsField := fieldName(right)
	switch {
	case leftIsField && rightIsField:
		return p.betweenFields(name, operator, otherName, negated)
	case rightIsField:
		if name, operator, right = otherName, comparators[function][1], left; operator == "" {
			return p.unsupported(whole)
		}
	case !leftIsField:
		return notIf(negated, p.aboutUser(whole, operator, left, right))
	}
	return p.withField(name, negated, func(field *metadata.Field) (*Filter, error) {
		if rightIsField && function == cel.In && !field.IsList() && field.Type != "" {
			return nil, fmt.Errorf("%s holds one value, not a list; compare it with ==", field.Name)
		}
		operand, ok := p.operand(right)
		if !ok {
			return None(), nil
		}
		return p.test(field, operator, operand, expr.Unparse(right, p.info))
	})
}

func (p *policy) betweenFields(name, operator, otherName string, negated bool) *Filter {
	left, right := p.resolve(name), p.resolve(otherName)
	if left == nil || right == nil {
		return None()
	}
	f, err := compareFields(left, operator, right)
	return And(left.reaching(nil), right.reaching(nil), notIf(negated, p.checked("", f, err)))
}

// everyUser stands for current_user.org_user_ids: a deployment is one organization.
type everyUser struct{}

func (p *policy) test(field *metadata.Field, operator string, operand any, words string) (*Filter, error) {
	if operand == (everyUser{}) && operator == "$in" {
		return Not(Empty(field.Name)), nil
	} else if operand == (everyUser{}) {
		return nil, errors.New("current_user.org_user_ids is a list; write field in current_user.org_user_ids")
	}
	if err := notTheUser(field, operand); err != nil {
		return nil, err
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
		// A position or a name of the user that is not an option of the field is no mistake. It matches nothing.
		unfit := func(v any) bool { _, err := stored(field, v); return err != nil || v == "" }
		if list, ok := v.([]any); ok {
			v = slices.DeleteFunc(list, unfit)
		} else if unfit(v) {
			return constant(o.negated), nil
		}
		return conditionIn(field, operator, v, env.Now.Location())
	}), nil
}

// notTheUser refuses an operand that seems meant to stand for the user, but would match no id.
func notTheUser(field *metadata.Field, operand any) error {
	if field.Target() != metadata.SysUserName {
		return nil
	}
	switch operand := operand.(type) {
	case late:
		if member, _ := userMember(operand.source); member == "email" || member == "name" {
			return fmt.Errorf("%s holds a user's id, not their %s; compare it with current_user.id", field.Name, member)
		}
	case string:
		if _, isMacro := macroName(operand); isMacro || operand != "" && macroMeant(field, operand) != "" {
			return fmt.Errorf("%s is taken as text; write current_user.id, without quotes", problem.Quote(operand))
		}
	}
	return nil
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
	member, _ := userMember(user.source)
	f, err := Condition(&metadata.Field{Name: member, Type: metadata.FieldText}, operator, operand)
	return p.checked("", unbound("", operator, expr.Unparse(whole, p.info), func(env *Env) (*Filter, error) {
		v, err := user.eval(env)
		return constant(err == nil && f.Match(map[string]any{member: v}, nil)), err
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
			return number, true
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
		name := dotted(e)
		member, isUser := userMember(name)
		switch {
		case strings.HasPrefix(name, "user.") && member != "id" && p.object.Field("user") != nil:
			p.fail("", "user is both a field and the signed-in user; write record.%s or current_%[1]s", name)
			return nil, false
		case isUser:
			return p.userAttribute(member)
		case name != "" && p.resolve(name) == nil:
			return nil, false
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
