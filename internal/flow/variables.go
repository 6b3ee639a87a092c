package flow

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// Var implements expr.Vars for the innermost flow.
func (g *segment) Var(name string) (any, bool) {
	if v, ok := g.shown[name]; ok {
		return v, true
	}
	c := g.top().call
	if v, ok := c.vars[name]; ok {
		return v, true
	}
	switch name {
	case "record", "$record":
		return c.record, true
	case "previous":
		return c.previous, true
	case "$runId":
		return g.id(), true
	case "$flowName":
		return c.plan.Def.Name, true
	case "$flowLabel":
		return c.plan.Def.Label, true
	case "$User":
		if g.user == nil {
			return map[string]any{"Id": orNil(g.UserID)}, true
		}
		user := g.user.User
		return map[string]any{"Id": user.ID, "Email": user.Email, "Name": user.DisplayName()}, true
	}
	v, isField := value.Member(c.record, name)
	if isField || name != "current_user" {
		return v, isField
	}
	if g.user != nil && !g.user.IsGuest() {
		user := g.user.User
		v = (&expr.User{ID: user.ID, Name: user.DisplayName(), Email: user.Email, Positions: user.Positions}).Value()
	} else if g.UserID != "" { // the user has been disabled since
		v = map[string]any{"id": g.UserID}
	}
	return v, true
}

func orNil(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// set gives a variable a value. The empty name stands for a result that nothing reads.
func (c *call) set(name string, v any) {
	if name == "" {
		return
	}
	if c.vars == nil {
		c.vars = map[string]any{}
	}
	c.vars[name] = v
}

// output sets one output of the node in progress.
func (f *frame) output(key string, v any) {
	if f.node.Outputs == "" {
		return
	}
	// A variable may hold the earlier outputs, so they are replaced, never changed.
	earlier, _ := f.vars[f.node.Outputs].(map[string]any)
	outputs := map[string]any{}
	maps.Copy(outputs, earlier)
	outputs[key] = v
	f.set(f.node.Outputs, outputs)
}

// declare gives each declared variable its input, else the record's field of that name, else its default.
func (g *segment) declare(c *call) error {
	for i := range c.plan.Variables {
		variable := &c.plan.Variables[i]
		var v any
		if variable.Input {
			if v = c.inputs[variable.Name]; !isOfKind(v, variable.Kind) {
				return fault("the input %s of the flow %s is %s, but must be of type %s",
					problem.Either(variable.Name, plain.Name(variable.Name)), problem.Either(c.plan.Def.Name, plain.Label(c.plan.Def.Label, c.plan.Def.Name)), describe(v), variable.Kind)
			}
			if v == nil {
				v, _ = value.Member(c.record, variable.Name)
			}
		}
		if v == nil {
			var err error
			if v, err = g.eval(variable.Default); err != nil {
				return err
			}
		}
		if v != nil {
			c.set(variable.Name, v)
		}
	}
	return nil
}

func isOfKind(v any, kind string) bool {
	switch kind {
	case "date", "datetime":
		kind = "text"
	case "":
		return true
	}
	return v == nil || kindOf(v) == kind
}

func kindOf(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case string:
		return "text"
	case bool:
		return "boolean"
	case []any:
		return "list"
	case map[string]any, value.Row:
		return "object"
	}
	return "number"
}

// describe names a value's kind for a message.
func describe(v any) string {
	switch kind := kindOf(v); kind {
	case "null":
		return "empty"
	case "text":
		return kind
	case "object":
		return "an object"
	default:
		return "a " + kind
	}
}

// CheckInputs refuses inputs that the flow does not take. also names further keys to allow.
func CheckInputs(plan *flowplan.Plan, inputs map[string]any, also []string) error {
	var problems problem.List
	at, names := problem.Path("inputs"), slices.Clone(also)
	for _, variable := range plan.Variables {
		if !variable.Input {
			continue
		}
		names = append(names, variable.Name)
		if v := inputs[variable.Name]; !isOfKind(v, variable.Kind) {
			problems.Add(problem.Invalid, at.Key(variable.Name), "this is %s; give a value of type %s", describe(v), variable.Kind)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		if !slices.Contains(names, name) {
			problems.Add(problem.Invalid, at.Key(name), "the flow has no such input; %s", problem.Suggest(name, slices.Values(names)))
		}
	}
	return problems.Err()
}

func (g *segment) eval(v *flowplan.Value) (any, error) {
	result, err := v.Eval(&g.env)
	if err = g.checked(result, err); err != nil {
		return nil, err
	}
	return result, nil
}

func (g *segment) text(v *flowplan.Value) (string, error) {
	result, err := g.eval(v)
	return value.Text(result), err
}

func (g *segment) members(members []flowplan.Member) (map[string]any, error) {
	values, err := flowplan.EvalMembers(members, &g.env)
	return values, g.checked(values, err)
}

// holds tests a condition; an absent one holds. One that cannot be evaluated ends the run.
func (g *segment) holds(condition *expr.Program) (bool, error) {
	if condition == nil {
		return true, nil
	}
	holds, err := condition.Test(&g.env)
	err = cmp.Or(g.misreading, asFatal(err))
	return holds && err == nil, err
}

// showing lets expressions see more variables, until the function that it returns is called.
func (g *segment) showing(vars map[string]any) (hide func()) {
	g.shown = vars
	return func() { g.shown = nil }
}

// follow reads the record behind a lookup with the innermost flow's rights.
func (g *segment) follow(object, id string) (value.Row, error) {
	data, err := g.session(g.top().call, object)
	if err != nil {
		return nil, err
	}
	record, err := data.Get(object, id)
	if problem.CodeOf(err) == problem.NotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	g.quote(id)
	return g.underFlowNames(record), nil
}

// flatten lists the texts in a value that is one or a list of them, leaving out blanks and repeats.
func flatten(v any) []string {
	var texts []string
	seen := map[string]bool{"": true}
	var walk func(any)
	walk = func(v any) {
		if list, ok := v.([]any); ok {
			for _, element := range list {
				walk(element)
			}
			return
		}
		if id, isRecord := value.Member(v, "id"); isRecord {
			v = id
		}
		if text := strings.TrimSpace(value.Text(v)); !seen[text] {
			seen[text] = true
			texts = append(texts, text)
		}
	}
	walk(v)
	return texts
}
