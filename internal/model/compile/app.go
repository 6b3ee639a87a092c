package compile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

var entryKeys = map[string][]string{
	"object":    {"id*", "label", "objectName*", "viewName", "recordId", "filters", "runAction", "children"},
	"dashboard": {"id*", "label", "dashboardName*"},
	"report":    {"id*", "label", "reportName*"},
	"url":       {"id*", "label*", "url*"},
	"action":    {"id*", "label*", "actionDef*"},
	"group":     {"id*", "label*", "children*"},
	"separator": {"id", "label"},
}

// appCheck is the check of one app.
type appCheck struct {
	*Context
	compiled *CompiledApp
	ids      nameSet
}

// App checks an app.
func App(c *Context, app *metadata.App) *CompiledApp {
	a := appCheck{c, &CompiledApp{VisibleWhen: map[string]*expr.Program{}, Where: map[string]*filter.Filter{}}, nameSet{}}
	c.Capabilities("requiredPermissions", app.RequiredPermissions)
	if app.DefaultAgent != "" && !slices.Contains(metadata.BuiltinAgents, app.DefaultAgent) {
		c.unknown("defaultAgent", "agent", app.DefaultAgent, slices.Values(metadata.BuiltinAgents))
	}
	a.entries("navigation", app.Navigation)
	areas := nameSet{}
	for i, area := range app.Areas {
		at := problem.Path("areas").Index(i)
		c.declare(at.Key("id"), areas, area.ID, &metadata.MachineName)
		a.entries(at.Key("navigation"), area.Navigation)
	}
	return a.compiled
}

func (a *appCheck) entries(at problem.Path, entries []metadata.NavEntry) {
	for i := range entries {
		a.entry(at.Index(i), &entries[i])
	}
}

func (a *appCheck) entry(at problem.Path, entry *metadata.NavEntry) {
	if entry.IsLeftOut() {
		a.Warnf(at.Key("type"), "the menu leaves out entries of type %s; link to an object's list, a dashboard or a report", entry.Type)
		return
	}
	if entry.ID != "" {
		a.declare(at.Key("id"), a.ids, entry.ID, &metadata.MachineName)
	}
	a.Capabilities(at.Key("requiredPermissions"), entry.RequiredPermissions)
	if program := a.menuCondition(at.Key("visible"), entry.Visible.Expression); program != nil {
		a.compiled.VisibleWhen[entry.ID] = program
	}
	a.requiresObject(at, entry.RequiresObject)
	a.entries(at.Key("children"), entry.Children)
	if entry.Type == "" {
		return
	}
	a.variantKeys(at, "an entry of type "+entry.Type, entryKeys[entry.Type],
		key{"id", entry.ID != ""}, key{"label", entry.Label != ""}, key{"children", entry.Children != nil},
		key{"objectName", entry.ObjectName != ""}, key{"viewName", entry.ViewName != ""}, key{"recordId", entry.RecordID != ""},
		key{"filters", entry.Filters != nil}, key{"runAction", entry.RunAction != ""},
		key{"dashboardName", entry.DashboardName != ""}, key{"reportName", entry.ReportName != ""},
		key{"url", entry.URL != ""}, key{"actionDef", entry.ActionDef != nil},
		key{"pageName", entry.PageName != ""}, key{"componentRef", entry.ComponentRef != ""}, key{"params", entry.Params != nil},
		key{"book", entry.Book != ""}, key{"doc", entry.Doc != ""})
	switch {
	case entry.Type == "object" && entry.ObjectName != "":
		a.objectEntry(at, entry)
	case entry.Type == "dashboard" && entry.DashboardName != "":
		Need[metadata.Dashboard](a.Context, at.Key("dashboardName"), metadata.TypeDashboard, entry.DashboardName)
	case entry.Type == "report" && entry.ReportName != "":
		Need[metadata.Report](a.Context, at.Key("reportName"), metadata.TypeReport, entry.ReportName)
	case entry.Type == "url":
		a.link(at.Key("url"), entry.URL)
	case entry.Type == "action" && entry.ActionDef != nil:
		a.actionEntry(at.Key("actionDef"), entry.ActionDef)
	}
}

// menuCondition compiles a condition over current_user alone, since a menu has no record.
func (a *appCheck) menuCondition(at problem.Path, e metadata.Expression) *expr.Program {
	if e.IsZero() {
		return nil
	}
	scope := expr.FormulaScope(a, nil)
	vars := map[string]expr.Type{}
	for name := range scope.Names {
		vars[name], _ = scope.Lookup(name)
	}
	delete(vars, "record")
	return a.expression(at, e, expr.ScopeOf(a, vars), expr.Bool)
}

func (a *appCheck) objectEntry(at problem.Path, entry *metadata.NavEntry) {
	object := a.NeedObject(at.Key("objectName"), entry.ObjectName)
	if object == nil {
		return
	}
	if entry.ViewName != "" {
		a.listKey(at.Key("viewName"), object, entry.ViewName)
	}
	if entry.RunAction != "" {
		a.action(at.Key("runAction"), object, entry.RunAction)
	}
	if where := a.where(at.Key("filters"), unquoteFilters(entry.Filters, object), object); where != nil {
		a.compiled.Where[entry.ID] = where
	}
}

// unquoteFilters turns an entry's filters into a where filter. They are written
// as in a URL, with every value a string, even that of a number or boolean field.
func unquoteFilters(filters shape.Object, object *metadata.Object) shape.Object {
	values, _ := literal(filters).(map[string]any)
	if values == nil {
		return nil
	}
	for name, v := range values {
		field := object.Field(name)
		text, isText := v.(string)
		if isText && field != nil && !field.Kind().IsQuoted() && shape.Limits([]byte(text)) == nil {
			values[name] = literal([]byte(text))
		}
	}
	return value.AppendJSON(nil, values)
}

func (a *appCheck) actionEntry(at problem.Path, call *metadata.NavAction) {
	if a.Full() {
		return
	}
	action, exists := a.anyAction(call.ActionName)
	if !exists {
		a.unknown(at.Key("actionName"), "action", call.ActionName, a.actionNames())
	}
	if action == nil || a.isPartial(action) || len(action.Params) > maxListed {
		return
	}
	if action.RequiresRecord() {
		a.Errorf(at.Key("actionName"), "the action %s needs a record, which a menu does not have; offer it in a list's rowActions", action.Name)
	}
	params := map[string]metadata.Param{}
	for _, param := range action.Params {
		params[cmp.Or(param.Name, param.Field)] = param
	}
	for name, given := range members(call.Params).All() {
		at := at.Key("params").Key(name)
		switch param, declared := params[name]; {
		case !declared && !a.Full():
			a.Errorf(at, "the action %s has no parameter %s; %s", action.Name, problem.Quote(name), problem.Suggest(name, maps.Keys(params)))
		case len(param.Options) > 0 && given.Kind() == '"':
			a.operand(at, &metadata.Field{Name: name, Type: metadata.FieldSelect, Options: param.Options}, literal(given))
		}
	}
}
