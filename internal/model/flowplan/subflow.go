package flowplan

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func readSubflow(c *compiler, n *node, config *metadata.SubflowConfig) func() Step {
	c.declare(n, config.OutputVariable, n.key("outputVariable"))
	return func() Step {
		called := c.callee(n, config.FlowName)
		step := &Subflow{Flow: config.FlowName, Output: config.OutputVariable, Input: c.inputs(n, called, config, c.record.object)}
		if called != nil {
			c.checkInheritedRecord(n, called)
		}
		result := resultType(called)
		n.outputs, n.damaged = result.Members, n.damaged || called == nil
		c.assign(step.Output, result)
		return step
	}
}

func readMap(c *compiler, n *node, config *metadata.MapConfig) func() Step {
	step := &Map{Iteration: c.readIteration(n, &config.Iteration), ItemObject: config.ItemObject}
	step.Max, step.Flow, step.Output = maxMapItems, config.FlowName, config.OutputVariable
	c.declare(n, config.OutputVariable, n.key("outputVariable"))
	return func() Step {
		called := c.callee(n, config.FlowName)
		object := c.needObject(config.ItemObject, n.key("itemObject"))
		c.iterate(n, &config.Iteration, &step.Iteration, func(item expr.Type) {
			switch of := objectOf(item); {
			case of != "" && config.ItemObject == "":
				step.ItemObject, object = of, c.Object(of)
			case of != "" && object != nil && of != object.Name:
				c.Errorf(n.key("itemObject"), "the items are records of %s, not of %s; write %q, or leave itemObject out", of, object.Name, of)
				object = nil
			case item.Kind == expr.KindAny && object != nil:
				defer c.bind(step.Item, expr.RecordOf(object))()
			}
			step.Input = c.inputs(n, called, &config.SubflowConfig, object)
		})
		if called != nil && object != nil {
			c.checkRecordFits(n, called, object)
		} else if called != nil && called.approves && step.ItemObject == "" {
			c.lacks(n, "itemObject", "the called flow puts each item up for approval, and must know of which object it is; give itemObject")
		}
		results := expr.ListOf(resultType(called))
		n.gives = []output{{"results", results}, {"count", expr.Number}}
		c.assign(step.Output, results)
		return step
	}
}

// objectOf names the object of a record, also of one that has only some fields.
func objectOf(t expr.Type) string {
	if t.Object != nil {
		return t.Object.Name
	}
	return t.Members[metadata.ID].Target
}

// callee resolves the flow that a node calls, and checks that this flow can call it.
func (c *compiler) callee(n *node, name string) *outline {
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
	case called.recursive:
		c.Warnf(at, "this call leads back to this flow; make sure that a condition ends it, since a run fails at %d levels", maxCallDepth)
	case called.depth > maxCallDepth:
		c.Errorf(at, "the calls nest deeper than the limit of %d flows; merge some of them", maxCallDepth)
	}
	if called.screens {
		c.needsPerson(at, "the screen of the flow "+problem.Quote(name))
	}
	if called.waits && len(c.Errors) == errors {
		c.waits(at, "the flow "+problem.Quote(name)+", which pauses, retries or calls a URL")
	}
	return called
}

// findFlow resolves a flow as it will be, with this flow in place of its stored version.
func (c *compiler) findFlow(name string) *metadata.Flow {
	if name == c.def.Name {
		return c.def
	}
	return compile.Find[metadata.Flow](c.Context, metadata.TypeFlow, name)
}

// inputs compiles what a node passes to the flow that it calls on a record of object.
func (c *compiler) inputs(n *node, called *outline, config *metadata.SubflowConfig, object *metadata.Object) []Member {
	var members []Member
	errors := len(c.Errors)
	for name, raw := range config.Input.All() {
		at := n.key("input").Key(name)
		want := expr.Any
		if called != nil && !c.Full() {
			want = c.inputType(called, name, at)
		}
		v := c.data(raw, want, at)
		c.expect(v, want, at, "the input "+name)
		c.passOn(v, destination{variable: name, subflow: config.FlowName})
		members = append(members, Member{name, v})
	}
	if called == nil || n.damaged || len(c.Errors) > errors || called.warned {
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

func (c *compiler) inputType(called *outline, name string, at problem.Path) expr.Type {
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

// checkInheritedRecord checks what a called flow does with this flow's record.
func (c *compiler) checkInheritedRecord(n *node, called *outline) {
	at := n.key("flowName")
	switch {
	case called.approves && !c.hasStoredRecord() && !c.plan.Trigger.Before:
		c.Errorf(at, "the flow %s puts its record up for approval, and this flow has no stored record to hand on; get records and call it with a map node", called.def.Name)
	case c.record.object != nil:
		c.checkRecordFits(n, called, c.record.object)
	case c.plan.Trigger.Kind == Scheduled && len(called.recordFields()) > 0:
		c.Errorf(at, "the flow %s reads record, and a scheduled flow has none to hand on; get records and call it with a map node", called.def.Name)
	}
}

func (c *compiler) checkRecordFits(n *node, called *outline, object *metadata.Object) {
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
