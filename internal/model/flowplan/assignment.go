package flowplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// wrapAssignments puts pairs that stand directly in the config under "assignments".
// It reports whether it did.
func wrapAssignments(config []byte) ([]byte, bool) {
	if gjson.GetBytes(config, "assignments").Exists() {
		return config, false
	}
	pairs, misspelt := 0, false
	gjson.ParseBytes(config).ForEach(func(key, member gjson.Result) bool {
		pairs++
		misspelt = misspelt || member.Type == gjson.JSON && metadata.IsSlip(key.Str, "assignments")
		return true
	})
	if pairs == 0 || misspelt {
		return config, false
	}
	return slices.Concat([]byte(`{"assignments":`), config, []byte("}")), true
}

func readAssignment(c *compiler, n *node, config *metadata.AssignmentConfig) func() Step {
	type pair struct {
		name  string
		value []byte
		at    problem.Path
	}
	var pairs []pair
	at := n.key("assignments")
	if n.bare {
		at = n.configAt
	}
	switch written := gjson.ParseBytes(config.Assignments); {
	case written.IsArray():
		list, slips, unread := metadata.DecodeAsMeant[[]metadata.AssignmentPair](config.Assignments, at)
		c.reportDecoding(n, slips, unread)
		for i, p := range *cmp.Or(list, new([]metadata.AssignmentPair)) {
			c.declare(n, p.Variable, at.Index(i).Key("variable"))
			pairs = append(pairs, pair{p.Variable, p.Value, at.Index(i).Key("value")})
		}
	case n.bare && written.Get("variable").Type == gjson.String && written.Get("value").Exists():
		c.Errorf(at, `this would set variables called "variable" and "value"; write {"assignments": {%s: …}}`, problem.Quote(written.Get("variable").Str))
		n.damaged = true
	case written.IsObject():
		written.ForEach(func(name, value gjson.Result) bool {
			at := at.Key(name.Str)
			c.declare(n, name.Str, at)
			pairs = append(pairs, pair{name.Str, []byte(value.Raw), at})
			return true
		})
	case !n.damaged:
		c.Errorf(at, `assignments must be an object; write {"variable": "value"}`)
	}
	return func() Step {
		step := &Assignment{Set: make([]Member, len(pairs))}
		for i, p := range pairs {
			v := c.data(p.value, expr.Any, p.at)
			step.Set[i] = Member{p.name, v}
			if s := c.symbols[p.name]; s != nil {
				c.assign(p.name, c.assignedType(s, v, p.at))
				c.state.add(s.bit)
				c.passOn(v, destination{variable: p.name})
			}
		}
		return step
	}
}

// assignedType checks a value against its variable's declaration. A declared type is
// free text, so only numbers and booleans are held to it.
func (c *compiler) assignedType(s *symbol, v *Value, at problem.Path) expr.Type {
	want := expr.Any
	if s.declared != nil {
		want = declaredType(s.declared)
	}
	if want.Kind != expr.KindNumber && want.Kind != expr.KindBool && v.isMixed() && s.typed && s.typ.Kind == expr.KindNumber && strings.ContainsAny(v.source, "+*") {
		want = expr.Number // "{total} + 1"
	}
	if (want.Kind == expr.KindNumber || want.Kind == expr.KindBool) && !c.expect(v, want, at, "the variable") {
		return want
	}
	if given := v.valueType(); want.Kind == expr.KindText && (given.Kind == expr.KindRecord || given.Element().Kind == expr.KindRecord) {
		c.Warnf(at, "%s is %s, and the variable is declared as text; name a field, such as id, or declare it as an object or a list", problem.Quote(v.source), given)
	}
	return v.valueType()
}
