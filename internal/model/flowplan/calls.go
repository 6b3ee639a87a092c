package flowplan

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// This file holds what subflow and map nodes have in common.

// findCallee resolves the flow that a node calls, and checks that this flow can call it.
func findCallee(c *compiler, n *node, name string) *outline {
	at := n.key("flowName")
	if name == "" {
		return nil
	}
	c.plan.Facts.Calls = append(c.plan.Facts.Calls, name)
	def := c.def
	if name != c.def.Name {
		if def = compile.Need[metadata.Flow](c.Context, at, metadata.TypeFlow, name); def == nil {
			return nil
		}
	}
	called := c.outliner.outline(def, 1)
	c.calls = append(c.calls, call{n, called})
	if called.usesData && c.usesData == nil {
		c.usesData = n
	}
	errors := len(c.Errors)
	switch {
	case !def.Enabled() && c.def.Enabled():
		c.Errorf(at, `the flow %s is %s and does not run; give it "status": "active", or call another`, problem.Quote(name), def.Status)
	case len(def.RequiredPermissions) > 0 && !c.asSystem && !c.plan.Trigger.hasUser():
		c.Errorf(at, `no user starts this flow, and the flow %s has requiredPermissions; give this flow "runAs": "system"`, problem.Quote(name))
	case called.recursive:
		c.Warnf(at, "this call leads back to this flow; make sure that a condition ends it, since a run fails at %d levels", maxCallDepth)
	case called.depth > maxCallDepth:
		c.Errorf(at, "the calls nest deeper than the limit of %d flows; merge some of them", maxCallDepth)
	}
	if called.screens {
		c.noteScreen(at, "the screen of the flow "+problem.Quote(name))
	}
	if called.waits && len(c.Errors) == errors {
		c.noteWait(at, "the flow "+problem.Quote(name)+", which pauses, retries or calls a URL")
	}
	return called
}

// findFlow returns the flow of that name, or nil. For the flow being compiled it returns the new definition.
func (c *compiler) findFlow(name string) *metadata.Flow {
	if name == c.def.Name {
		return c.def
	}
	return compile.Find[metadata.Flow](c.Context, metadata.TypeFlow, name)
}

// compileInputs compiles what a node passes to the flow that it calls on a record of object.
func compileInputs(c *compiler, n *node, called *outline, config *SubflowConfig, object *metadata.Object) []Member {
	var members []Member
	errors := len(c.Errors)
	for name, raw := range config.Input.All() {
		at := n.key("input").Key(name)
		want := expr.Any
		if called != nil && !c.Full() {
			want = inputType(c, called, name, at)
		}
		v := c.dataValue(raw, want, at)
		c.expect(v, want, at, "the input "+name)
		c.noteDestination(v, destination{variable: name, subflow: config.FlowName})
		members = append(members, Member{name, v})
	}
	if called == nil || n.undecoded || len(c.Errors) > errors || called.warned {
		return members
	}
	for _, v := range called.def.Variables {
		_, given := config.Input.Get(v.Name)
		inherited := v.Name == "record" || v.Name == "previous" || object != nil && object.Field(v.Name) != nil
		if v.IsInput && !given && !inherited && len(v.DefaultValue) == 0 && !called.answers[v.Name] {
			called.warned = true
			c.Warnf(n.key("input").Key(v.Name), "the input %s of %s is not given, so it is null; pass it, or give it a defaultValue there", problem.Quote(v.Name), called.def.Name)
		}
	}
	return members
}

func inputType(c *compiler, called *outline, name string, at problem.Path) expr.Type {
	switch def, v := called.def, called.variables[name]; {
	case v == nil && len(inputNames(def)) == 0:
		c.Errorf(at, `the flow %s has no inputs; declare %s in its variables with "isInput": true`, def.Name, problem.Quote(name))
	case v == nil:
		c.Errorf(at, "the flow %s has no input %s; %s", def.Name, problem.Quote(name), problem.Suggest(name, slices.Values(inputNames(def))))
	case !v.IsInput:
		c.Errorf(at, `the variable %s of %s is not an input; mark it "isInput": true there`, problem.Quote(name), def.Name)
	default:
		return declaredType(v)
	}
	return expr.Any
}

// resultType is the type of a flow's outputs, and Any for an unknown flow.
func resultType(called *outline) expr.Type {
	if called == nil {
		return expr.Any
	}
	return called.result
}

func checkRecordFits(c *compiler, n *node, called *outline, object *metadata.Object) {
	at := n.key("flowName")
	if own := recordObject(called.def); own != "" {
		if own != object.Name {
			c.Errorf(at, "the flow %s is written for records of %s, and would get one of %s; pass what it needs as inputs, or call it with a map node over such records", called.def.Name, own, object.Name)
		}
		return
	}
	lacking := slices.DeleteFunc(slices.Clone(called.recordFields()), func(name string) bool { return object.Field(name) != nil })
	if len(lacking) > 0 {
		c.Errorf(at, "the flow %s reads %s, and %s", called.def.Name, list(lacking, func(name string) string { return "record." + name }), object.NoField(lacking[0]))
	}
}
