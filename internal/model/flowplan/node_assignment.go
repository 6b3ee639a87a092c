package flowplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readAssignment, NodeType{
		Name:       "assignment",
		Summary:    "Sets variables, in order. It never writes a record.",
		Effect:     NoEffect,
		Waits:      never,
		synonyms:   []string{"assign", "set_variable"},
		findConfig: func(_ *compiler, n *node) { n.config, n.pairsInConfig = wrapAssignments(n.config) },
	})
}

// AssignmentConfig is the config of an assignment node. The pairs may also stand
// directly in the config.
type AssignmentConfig struct {
	Assignments jsontext.Value `json:"assignments" jsonschema:"required" jsonschema_description:"{variable: value}, or [{variable, value}]; set in order."`
}

// AssignmentPair is an element of the list form of assignments.
type AssignmentPair struct {
	Variable string             `json:"variable" jsonschema:"required,minLength=1"`
	Value    metadata.FlowValue `json:"value"`
}

// JSONSchemaExtend explains what other tools call the variable.
func (AssignmentPair) JSONSchemaExtend(s *jsonschema.Schema) { shape.Synonym(s, "name", "variable") }

// Assignment sets variables in order.
type Assignment struct{ Set []Member }

func (s *Assignment) describe(w Vocabulary) string {
	return "set " + cmp.Or(given(w, "", s.Set, " to "), "nothing")
}

func (*Assignment) trace(*usesTracer, *Node) {}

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

func readAssignment(c *compiler, n *node, config *AssignmentConfig) func() Step {
	type pair struct {
		name  string
		value []byte
		at    problem.Path
	}
	var pairs []pair
	at := n.key("assignments")
	if n.pairsInConfig {
		at = n.configAt
	}
	switch written := gjson.ParseBytes(config.Assignments); {
	case written.IsArray():
		list, slips, unread := metadata.DecodeAsMeant[[]AssignmentPair](config.Assignments, at)
		c.reportDecoding(n, slips, unread)
		for i, p := range *cmp.Or(list, new([]AssignmentPair)) {
			c.declare(n, p.Variable, at.Index(i).Key("variable"))
			pairs = append(pairs, pair{p.Variable, p.Value, at.Index(i).Key("value")})
		}
	case n.pairsInConfig && written.Get("variable").Type == gjson.String && written.Get("value").Exists():
		c.Errorf(at, `this would set variables called "variable" and "value"; write {"assignments": {%s: …}}`, problem.Quote(written.Get("variable").Str))
		n.undecoded = true
	case written.IsObject():
		written.ForEach(func(name, value gjson.Result) bool {
			at := at.Key(name.Str)
			c.declare(n, name.Str, at)
			pairs = append(pairs, pair{name.Str, []byte(value.Raw), at})
			return true
		})
	case !n.undecoded:
		c.Errorf(at, `assignments must be an object; write {"variable": "value"}`)
	}
	return func() Step {
		step := &Assignment{Set: make([]Member, len(pairs))}
		for i, p := range pairs {
			v := c.dataValue(p.value, expr.Any, p.at)
			step.Set[i] = Member{p.name, v}
			if s := c.symbols[p.name]; s != nil {
				c.assign(p.name, assignedType(c, s, v, p.at))
				c.state.add(s.bit)
				c.noteDestination(v, destination{variable: p.name})
			}
		}
		return step
	}
}

// assignedType checks a value against its variable's declaration, and returns the variable's new type. Only
// numbers and booleans are enforced, because a declared type is free text.
func assignedType(c *compiler, s *symbol, v *Value, at problem.Path) expr.Type {
	want := expr.Any
	if s.declared != nil {
		want = declaredType(s.declared)
	}
	if want.Kind != expr.KindNumber && want.Kind != expr.KindBool && v.isMixed() && s.typed && s.typ.Kind == expr.KindNumber && strings.ContainsAny(v.source, "+*") {
		want = expr.Number // so that "{total} + 1" is reported, rather than taken as text
	}
	if (want.Kind == expr.KindNumber || want.Kind == expr.KindBool) && !c.expect(v, want, at, "the variable") {
		return want
	}
	if given := v.valueType(); want.Kind == expr.KindText && (given.Kind == expr.KindRecord || given.Element().Kind == expr.KindRecord) {
		c.Warnf(at, "%s is %s, and the variable is declared as text; name a field, such as id, or declare it as an object or a list", problem.Quote(v.source), given)
	}
	return v.valueType()
}
