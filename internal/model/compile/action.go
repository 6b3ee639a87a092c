package compile

import (
	"cmp"
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// actionCheck checks an action, which is an item of its own or is embedded in an object.
type actionCheck struct{ *Context }

const minExposedDescription = 40

// Action checks an action.
func Action(c *Context, action *metadata.Action) *CompiledAction {
	var object *metadata.Object
	if action.ObjectName != "" {
		object = c.NeedObject("objectName", action.ObjectName)
	}
	if object != nil && object.Action(action.Name) != nil {
		c.Errorf("name", "%s has an embedded action of this name; keep one of them", object.Name)
	}
	return actionCheck{c}.compile("", action, object)
}

func (c actionCheck) compile(at problem.Path, action *metadata.Action, object *metadata.Object) *CompiledAction {
	compiled := &CompiledAction{
		Action:       action,
		VisibleWhen:  c.predicate(at.Key("visible"), action.Visible.Expression, object),
		DisabledWhen: c.predicate(at.Key("disabled"), action.Disabled.Expression, object),
	}
	c.Capabilities(at.Key("requiredPermissions"), action.RequiredPermissions)
	c.optionalField(at, "recordIdField", object, action.RecordIDField, plainField)
	if c.tooMany(at.Key("params"), len(action.Params)) {
		return compiled
	}
	names := nameSet{}
	for i := range action.Params {
		at := at.Key("params").Index(i)
		input := c.input(at, action, &action.Params[i], object)
		if input.Field.Name != "" {
			c.declare(at.Key("name"), names, input.Field.Name, nil)
		}
		compiled.Inputs = append(compiled.Inputs, input)
	}
	c.exposure(at.Key("ai"), action, names)
	c.effect(at, compiled, object, names)
	return compiled
}

// effect checks what an action does, and compiles an update's writes.
func (c actionCheck) effect(at problem.Path, action *CompiledAction, object *metadata.Object, params nameSet) {
	const instead = `use "type": "flow" with a flow as the target, or "operation": "update" with a patch`
	kind := action.Kind()
	switch {
	case action.Type == "" && action.Operation == "" && c.HasUndecodedKey(at):
	case action.Body != nil:
		c.Unsupportedf(at.Key("body"), "actions that run code are not supported; %s", instead)
	case kind == "script":
		c.Unsupportedf(at.Key("type"), "actions of type script, the default, need code and are not supported; %s", instead)
	case kind == "api":
		c.Unsupportedf(at.Key("type"), `actions of type api are not supported; use "type": "flow" with a flow that has an http node`)
	case kind == "modal":
		c.Unsupportedf(at.Key("type"), `actions of type modal need a page and are not supported; use "type": "form", or a flow with a screen node`)
	case kind == metadata.ActionUpdate:
		action.Writes = c.update(at, action.Action, object)
	default:
		c.actionTarget(at, action, object, params)
	}
}

// actionTarget checks the flow, link or form that an action starts.
func (c actionCheck) actionTarget(at problem.Path, action *CompiledAction, object *metadata.Object, params nameSet) {
	kind := action.Kind()
	c.variantKeys(at, "an action of type "+kind, []string{"target*"}, key{"target", action.Target != ""}, key{"patch", action.Patch != nil})
	switch {
	case action.Target == "":
	case kind == metadata.ActionFlow:
		c.flowTarget(at, action, object)
	case kind == metadata.ActionURL:
		c.link(at.Key("target"), action.Target)
		c.linkTokens(at.Key("target"), action.Target, params)
	case kind == metadata.ActionForm:
		c.formTarget(at.Key("target"), action.Target, object)
	}
}

// formTarget checks "<object>.<form key>" in an action of an object, which may be nil.
func (c actionCheck) formTarget(at problem.Path, target string, object *metadata.Object) {
	objectName, form, qualified := strings.Cut(target, ".")
	if !qualified && object != nil && !c.Exists(metadata.TypeObject, objectName) && problem.Nearest(objectName, c.Names(metadata.TypeObject)) == "" {
		c.Errorf(at, "the target names no object; write %s", problem.Quote(object.Name+"."+target))
	} else if shown := c.NeedObject(at, objectName); shown != nil {
		c.formKey(at, shown, cmp.Or(form, metadata.DefaultFormKey))
	}
}

func (c actionCheck) exposure(at problem.Path, action *metadata.Action, params nameSet) {
	for _, name := range action.AI.ParamHints.Keys() {
		if !params[name] && name != "recordId" && !action.IsPartial() && !c.Full() {
			c.Errorf(at.Key("paramHints").Key(name), "there is no parameter %s; %s", problem.Quote(name), problem.Suggest(name, maps.Keys(params)))
		}
	}
	if !action.AI.Exposed {
		return
	}
	if utf8.RuneCountInString(action.AI.Description) < minExposedDescription {
		c.Missingf(at.Key("description"), "an exposed action needs a description of at least %d characters; say what it does and when to use it", minExposedDescription)
	}
	if kind := action.Kind(); kind == metadata.ActionURL || kind == metadata.ActionForm {
		c.Warnf(at.Key("exposed"), "an action of type %s runs in a browser, so agents are not offered it; use a flow or an update", kind)
	}
}

func (c actionCheck) update(at problem.Path, action *metadata.Action, object *metadata.Object) []*Value {
	c.variantKeys(at, "an action with operation update", []string{"objectName*"},
		key{"objectName", action.ObjectName != ""}, key{"target", action.Target != ""}, key{"type", action.Type != "" && action.Type != "script"})
	if members(action.Patch).Len() == 0 && len(action.Params) == 0 {
		c.Missingf(at.Key("patch"), "the update writes nothing; give a patch of field values, or params")
	}
	return c.patch(at.Key("patch"), action.Patch, object)
}

var variableKinds = map[string]expr.Type{"number": expr.Number, "boolean": expr.Bool, "text": expr.Text, "string": expr.Text}

func (c actionCheck) flowTarget(at problem.Path, action *CompiledAction, object *metadata.Object) {
	flow := Need[metadata.Flow](c.Context, at.Key("target"), metadata.TypeFlow, action.Target)
	if flow == nil || flow.IsPartial() {
		return
	}
	if !flow.Enabled() {
		c.Warnf(at.Key("target"), "the flow %s is %s, so the action fails; set the flow's status to active", flow.Name, flow.Status)
	}
	errorsBefore := len(c.Errors)
	if action.ObjectName == "" || object != nil {
		c.flowRecord(at.Key("target"), flow, object)
	}
	if len(c.Errors) > errorsBefore { // it may be the wrong flow altogether
		return
	}
	inputs := map[string]string{}
	for _, variable := range flow.Variables {
		if variable.IsInput {
			inputs[variable.Name] = variable.Type
		}
	}
	isInput := func(at problem.Path, name string) bool {
		_, ok := inputs[name]
		if !ok && name != "" && !c.Full() {
			advice := "declare a variable of this name with isInput in the flow"
			if nearest := problem.Nearest(name, maps.Keys(inputs)); nearest != "" {
				advice = "did you mean " + problem.Quote(nearest) + "? Otherwise " + advice
			}
			c.Errorf(at, "the flow %s has no input %s; %s", flow.Name, problem.Quote(name), advice)
		}
		return ok
	}
	isInput(at.Key("recordIdParam"), action.RecordIDParam)
	for i, input := range action.Inputs {
		at, name := at.Key("params").Index(i), input.Field.Name
		if input.Field.Type == "" || !isInput(at.Key("name"), name) {
			continue
		}
		if given, want := expr.FieldType(input.Field), variableKinds[inputs[name]]; !given.Fits(want) {
			c.Errorf(at.Key("type"), "the parameter is %s, and the flow's input %s is %s; give them the same type", given, name, want)
		}
	}
}

// flowRecord checks that an action can give its flow the record that the flow reads. object is nil for a global action.
func (c actionCheck) flowRecord(at problem.Path, flow *metadata.Flow, object *metadata.Object) {
	if triggered := flow.TriggerObject(); triggered != "" {
		if (object == nil || object.Name != triggered) && c.Object(triggered) != nil {
			c.Errorf(at, "the flow %s works on a record of %s; set the action's objectName to that", flow.Name, triggered)
		}
		return
	}
	for _, name := range flow.RecordFields() {
		if object == nil {
			c.Errorf(at, "the flow %s reads record.%s, and a global action has no record; give the action an objectName", flow.Name, name)
			return
		}
		if object.Field(name) == nil && !c.Full() {
			c.Errorf(at, "the flow %s reads record.%s, but %s", flow.Name, name, object.NoField(name))
		}
	}
}
