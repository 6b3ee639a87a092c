package filter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// ruleOperatorNames are the operators of a view's filter, without their aliases.
var ruleOperatorNames = []string{
	"equals", "not_equals", "contains", "not_contains", "icontains", "starts_with", "ends_with",
	"greater_than", "less_than", "greater_than_or_equal", "less_than_or_equal", "before", "after",
	"in", "not_in", "between", "is_null", "is_not_null", "is_empty", "is_not_empty",
}

// ruleOperators translates folded names to the where language. A bare one takes no value.
var ruleOperators = map[string]struct {
	name string
	bare bool
}{
	"equals": {name: "$eq"}, "eq": {name: "$eq"},
	"notequals": {name: "$ne"}, "ne": {name: "$ne"}, "neq": {name: "$ne"},
	"contains": {name: "$contains"}, "notcontains": {name: "$notContains"}, "icontains": {name: "$icontains"},
	"startswith": {name: "$startsWith"}, "endswith": {name: "$endsWith"},
	"greaterthan": {name: "$gt"}, "gt": {name: "$gt"}, "after": {name: "$gt"},
	"lessthan": {name: "$lt"}, "lt": {name: "$lt"}, "before": {name: "$lt"},
	"greaterthanorequal": {name: "$gte"}, "gte": {name: "$gte"},
	"lessthanorequal": {name: "$lte"}, "lte": {name: "$lte"},
	"in": {name: "$in"}, "notin": {name: "$nin"}, "nin": {name: "$nin"}, "between": {name: "$between"},
	"isnull": {"$null", true}, "isempty": {"$null", true},
	"isnotnull": {"$exists", true}, "isnotempty": {"$exists", true},
}

// operatorSigns are suggested by name.
var operatorSigns = map[string]string{
	"=": "equals", "==": "equals", "!=": "not_equals", "<>": "not_equals",
	">": "greater_than", ">=": "greater_than_or_equal", "<": "less_than", "<=": "less_than_or_equal",
}

// foldOperator makes not_in and notIn the same name.
func foldOperator(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

// ParseRules reads a view's filter, or a lookup's: rules that must all hold.
// Problems are placed under at, and with any the filter matches nothing.
func ParseRules(rules []metadata.FilterRule, object *metadata.Object, at problem.Path, options Options) (*Filter, problem.List) {
	p := parser{Options: options, object: object}
	var all []*Filter
	for i := 0; i < len(rules) && p.proceed(at); i++ {
		all = append(all, p.rule(rules[i], at.Index(i)))
	}
	return p.finish(And(all...))
}

func (p *parser) rule(rule metadata.FilterRule, at problem.Path) *Filter {
	o, known := ruleOperators[foldOperator(rule.Operator)]
	if !known {
		p.fail(at.Key("operator"), "unknown operator %s; %s", problem.Quote(rule.Operator),
			problem.Suggest(cmp.Or(operatorSigns[rule.Operator], rule.Operator), slices.Values(ruleOperatorNames)))
	}
	return p.onField(rule.Field, at.Key("field"), func(object *metadata.Object, field *metadata.Field) *Filter {
		operand := gjson.ParseBytes(rule.Value)
		switch {
		case !known:
			return None()
		case o.bare && operand.Type != gjson.Null && operand.Type != gjson.True && operand.Raw != `""`:
			return p.fail(at.Key("value"), "%s takes no value; remove it", rule.Operator)
		case o.bare:
			operand = gjson.Parse("true")
		case !operand.Exists():
			return p.fail(at.Key("value"), "%s needs a value; give one, or use is_empty or is_not_empty", rule.Operator)
		}
		if err := operators[o.name].appliesTo(field); err != nil {
			return p.checked(at.Key("operator"), nil, err)
		}
		return p.test(object, field, o.name, operand, at.Key("value"))
	})
}
