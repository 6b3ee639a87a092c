package flowplan

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

// A flow rounds each number that it writes to the scale of the field. A number that a person has typed must
// not be rounded silently. So this file finds the fields that an answer goes to, and gives the question
// their scale. The question then refuses extra decimals, as a form would.

// destination is where a variable's value goes unchanged: to a field with a
// scale, to another variable, or to an input of the flow that a subflow calls.
type destination struct {
	scale    *int
	variable string
	subflow  string
}

// noteDestination notes where a value goes, if the value is nothing but a variable's name.
func (c *valueCompiler) noteDestination(v *Value, to destination) {
	if v == nil || v.program == nil && (v.template == nil || !v.template.IsLone()) {
		return
	}
	if c.plan.destinations == nil {
		c.plan.destinations = map[string][]destination{}
	}
	name := strings.TrimPrefix(strings.Trim(v.source, "{} "), "vars.")
	c.plan.destinations[name] = append(c.plan.destinations[name], to)
}

// Caller is a node that waits for the outputs of a subflow.
type Caller struct {
	Plan *Plan
	Node *Node
}

// Asking returns the field with which to ask a person for a variable's value. For a number, it has the
// smallest scale of the fields that the value goes to. find resolves a flow's name. callers are the nodes
// whose calls led to this flow, outermost first.
func (p *Plan) Asking(name string, field *metadata.Field, find func(string) *Plan, callers ...Caller) *metadata.Field {
	if field.Kind().Base() != metadata.KindNumber {
		return field
	}
	type place struct {
		plan *Plan
		name string
	}
	narrowed, seen := *field, map[place]bool{}
	var follow func(*Plan, string, []Caller)
	follow = func(p *Plan, name string, callers []Caller) {
		if p == nil || seen[place{p, name}] {
			return
		}
		seen[place{p, name}] = true
		for _, to := range p.destinations[name] {
			switch {
			case to.subflow != "":
				follow(find(to.subflow), to.variable, nil)
			case to.scale == nil:
				follow(p, to.variable, callers)
			case narrowed.Scale == nil || *to.scale < *narrowed.Scale:
				narrowed.Scale = to.scale
			}
		}
		isOutput := slices.ContainsFunc(p.Def.Variables, func(v metadata.FlowVariable) bool { return v.IsOutput && v.Name == name })
		if last := len(callers) - 1; isOutput && last >= 0 {
			if step, ok := callers[last].Node.Step.(*Subflow); ok {
				follow(callers[last].Plan, callers[last].Node.ID+"."+name, callers[:last])
				follow(callers[last].Plan, step.Output+"."+name, callers[:last])
			}
		}
	}
	follow(p, name, callers)
	return &narrowed
}
