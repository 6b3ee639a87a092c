package filter

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const (
	maxConditions = 2000 // counting the members of objects and the elements of $and and $or
	maxProblems   = 50
)

// Options says what a filter may name. The zero value allows the object's own fields and the macros.
type Options struct {
	// Tokens, in a flow, lets operands be {token} templates and CEL envelopes.
	Tokens *expr.Scope
	// Objects lets a field be a path through lookups, such as book.genre.
	Objects metadata.Objects
	// Hidden names the fields to treat as if they did not exist.
	Hidden func(object, field string) bool
	// Masked names the fields that may be seen in part, but not tested.
	Masked func(object, field string) bool
}

type parser struct {
	Options
	object     *metadata.Object
	conditions int
	problems   problem.List
}

func (p *parser) fail(at problem.Path, format string, args ...any) *Filter {
	p.problems.Add(problem.Invalid, at, format, args...)
	return None()
}

// checked reports the error of building a test.
func (p *parser) checked(at problem.Path, f *Filter, err error) *Filter {
	switch {
	case errors.Is(err, errTooLarge):
		p.problems.Add(problem.TooLarge, at, "%v", err)
	case err != nil:
		p.fail(at, "%v", err)
	default:
		return f
	}
	return None()
}

// proceed counts a condition, and reports whether it is worth reading.
func (p *parser) proceed(at problem.Path) bool {
	if p.conditions++; p.conditions == maxConditions+1 {
		p.problems.Add(problem.TooLarge, at, "the filter has more than the limit of %d conditions; use $in for many values of one field", maxConditions)
	}
	return p.conditions <= maxConditions && len(p.problems) < maxProblems
}

// finish returns the filter, or one that matches nothing if there were problems.
func (p *parser) finish(f *Filter) (*Filter, problem.List) {
	if len(p.problems) > 0 {
		return None(), p.problems
	}
	return f, nil
}

// ParseWhere reads a where clause on an object's records; none matches all.
// Problems are placed under at, and with any the filter matches nothing.
func ParseWhere(raw jsontext.Value, object *metadata.Object, at problem.Path, options Options) (*Filter, problem.List) {
	where := gjson.ParseBytes(raw)
	if where.Type == gjson.Null {
		return nil, nil
	}
	p := parser{Options: options, object: object}
	return p.finish(p.where(where, at))
}

func (p *parser) where(where gjson.Result, at problem.Path) *Filter {
	if !where.IsObject() {
		return p.fail(at, `%s is not a filter; write an object such as {"field": "value"} or {"field": {"$gte": 7}}`, problem.Shorten(where.Raw, 80))
	}
	var all []*Filter
	where.ForEach(func(key, member gjson.Result) bool {
		all = append(all, p.member(key.Str, member, at.Key(problem.Shorten(key.Str, 128))))
		return p.proceed(at)
	})
	return And(all...)
}

var connectives = []string{"$and", "$or", "$not"}

func (p *parser) member(key string, member gjson.Result, at problem.Path) *Filter {
	switch key {
	case "$not":
		return Not(p.where(member, at))
	case "$and":
		return And(p.alternatives(member, at)...)
	case "$or":
		return Or(p.alternatives(member, at)...)
	}
	if _, ok := operators[key]; ok {
		return p.fail(at, `%s needs a field; write {"field": {%[1]q: value}}`, key)
	}
	if strings.HasPrefix(key, "$") || slices.Contains(connectives, "$"+strings.ToLower(key)) && p.object.Field(key) == nil {
		return p.fail(at, "unknown operator %s; %s", problem.Quote(key), problem.Suggest(key, slices.Values(connectives)))
	}
	return p.onField(key, at, func(object *metadata.Object, field *metadata.Field) *Filter {
		if !member.IsObject() || p.isOperand(member) {
			return p.test(object, field, "$eq", member, at)
		}
		var all []*Filter
		member.ForEach(func(name, operand gjson.Result) bool {
			all = append(all, p.test(object, field, name.Str, operand, at.Key(problem.Shorten(name.Str, 128))))
			return len(p.problems) < maxProblems
		})
		if all == nil {
			return p.fail(at, `{} tests nothing; give a value, or an operator such as {"$ne": null}`)
		}
		return And(all...)
	})
}

func (p *parser) alternatives(list gjson.Result, at problem.Path) []*Filter {
	if !list.IsArray() {
		return []*Filter{p.fail(at, "this is not an array; write an array of filters, as in [{...}, {...}]")}
	}
	var filters []*Filter
	list.ForEach(func(_, where gjson.Result) bool {
		filters = append(filters, p.where(where, at.Index(len(filters))))
		return p.proceed(at)
	})
	return filters
}

// onField builds a test of the named field, or of the one at the end of a path through lookups.
func (p *parser) onField(name string, at problem.Path, test func(*metadata.Object, *metadata.Field) *Filter) *Filter {
	found := p.path(name, at)
	if found == nil {
		return None()
	}
	return found.reachingOrEmpty(test(found.object, found.field))
}

// test builds one operator's test of a field.
func (p *parser) test(object *metadata.Object, field *metadata.Field, name string, operand gjson.Result, at problem.Path) *Filter {
	o, ok := operators[name]
	if !ok {
		return p.fail(at, "%s", noOperator(name))
	}
	if operand.IsObject() {
		if reference := operand.Get(`\$field`); reference.Type == gjson.String && len(operand.Map()) == 1 {
			other := p.field(object, reference.Str, at.Key("$field"))
			if other == nil {
				return None()
			}
			f, err := compareFields(&path{name: field.Name, field: field}, name, &path{name: other.Name, field: other})
			return p.checked(at, f, err)
		}
	}
	if err := o.appliesTo(field); err != nil {
		return p.checked(at, nil, err)
	}
	return p.withOperand(field, name, operand, at)
}

// foreignOperators says what to write for operators of other query languages.
var foreignOperators = map[string]string{
	"=": "$eq", "==": "$eq", "!=": "$ne", ">": "$gt", ">=": "$gte", "<": "$lt", "<=": "$lte", "$neq": "$ne", "$not": "$ne",
	"$regex": "$contains, $icontains, $startsWith, $endsWith or $like",
}

func noOperator(name string) string {
	advice := problem.Suggest("$"+strings.TrimPrefix(name, "$"), maps.Keys(operators))
	if instead, ok := foreignOperators[name]; ok {
		advice = "use " + instead
	} else if instead, ok := ruleOperators[foldOperator(name)]; ok {
		advice = "use " + instead.name
	}
	return "unknown operator " + problem.Quote(name) + "; " + advice
}
