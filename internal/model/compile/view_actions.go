package compile

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func (c listCheck) listActions(at problem.Path, list *metadata.ListView, object *metadata.Object) {
	for i, name := range list.RowActions {
		c.action(at.Key("rowActions").Index(i), object, name, "edit", "delete")
	}
	for i, name := range list.BulkActions {
		at := at.Key("bulkActions").Index(i)
		if name == "edit" {
			c.Warnf(at, "the console edits one record at a time, and shows no button for this; use bulkActionDefs with the operation update")
		} else {
			c.runsInBulk(at, c.action(at, object, name, "delete"))
		}
	}
}

func (c listCheck) bulkAction(at problem.Path, bulk *metadata.BulkAction, object *metadata.Object) *CompiledBulkAction {
	compiled := &CompiledBulkAction{BulkAction: bulk, VisibleWhen: c.predicate(at.Key("visible"), bulk.Visible.Expression, object)}
	c.Capabilities(at.Key("requiredPermissions"), bulk.RequiredPermissions)
	compiled.Writes = c.patch(at.Key("patch"), bulk.Patch, object)
	switch bulk.Operation {
	case "update":
		if members(bulk.Patch).Len() == 0 && len(bulk.Params) == 0 {
			c.Missingf(at.Key("patch"), "the update writes nothing; give a patch of field values, or params")
		}
	case "delete":
		c.variantKeys(at, "a bulk action that deletes", nil, key{"patch", len(compiled.Writes) > 0})
	case "custom":
		c.customBulkAction(at, bulk, object)
	}
	for i := range bulk.Params {
		c.bulkParam(at.Key("params").Index(i), bulk, &bulk.Params[i], object)
	}
	return compiled
}

func (c listCheck) customBulkAction(at problem.Path, bulk *metadata.BulkAction, object *metadata.Object) {
	if bulk.Execution != "aggregate" && object.Action(bulk.Name) == nil && !c.Exists(metadata.TypeAction, bulk.Name) {
		c.Warnf(at.Key("name"), "a custom bulk action runs the action of its name, and there is none, so the console shows no button; name an action")
		return
	}
	c.runsInBulk(at.Key("name"), c.action(at.Key("name"), object, bulk.Name))
	if len(bulk.Params) > 0 {
		c.Warnf(at.Key("params"), "this key has no effect; the action asks for its own params, so remove it")
	}
}

func (c listCheck) bulkParam(at problem.Path, bulk *metadata.BulkAction, param *metadata.BulkParam, object *metadata.Object) {
	var picked *metadata.Object
	if param.Object != "" {
		picked = c.NeedTarget(at.Key("object"), param.Object)
		c.optionalField(at, "labelField", picked, param.LabelField, anyField)
	}
	if bulk.Operation != "update" {
		return
	}
	field := c.writable(at.Key("name"), object, param.Name)
	if field == nil {
		return
	}
	c.choices(at.Key("options"), field, param.Options)
	if _, err := field.Normalize(literal(param.Default)); err != nil {
		c.Errorf(at.Key("default"), "%v", err)
	}
	if picked != nil && field.Target() != "" && field.Target() != picked.Name {
		c.Errorf(at.Key("object"), "%s points to %s; name that object, or leave this key out", field.Name, field.Target())
	}
}

// runsInBulk warns of an action, which may be nil, that cannot be run on one record after another.
func (c listCheck) runsInBulk(at problem.Path, action *metadata.Action) {
	if action != nil && (action.Kind() == metadata.ActionURL || action.Kind() == metadata.ActionForm) {
		c.Warnf(at, "an action of type %s opens one page, so the console shows no button for several records; put it in rowActions", action.Kind())
	}
}
