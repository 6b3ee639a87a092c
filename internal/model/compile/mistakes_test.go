package compile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/model/catalog"
)

func manyOptions(count int) string {
	options := make([]string, count)
	for i := range options {
		options[i] = fmt.Sprintf(`{"label": "Option", "value": "o%d"}`, i)
	}
	return strings.Join(options, ",")
}

const ticket = "object/ticket"

func TestFieldMistakes(t *testing.T) {
	expectErrors(t, problem.Invalid, []mistake{
		{ticket, `{"fields": {"größe": {"type": "number"}}}`, "fields.größe", "lower-case letters a-z"},
		{ticket, `{"fields": {"dueDate": {"type": "date"}}}`, "fields.dueDate", `such as "due_date"`},
		{ticket, `{"fields": {"created_at": {"type": "text"}}}`, "fields.created_at.type", "system field of type datetime"},
		{ticket, field(`{"type": "text", "name": "other"}`), "fields.extra.name", "differs from the field's key"},
		{ticket, field(`{"type": "text", "multiple": true}`), "fields.extra.multiple", "does not use this key"},
		{ticket, field(`{"type": "text", "renamedFrom": "extra"}`), "fields.extra.renamedFrom", "present name"},
		{ticket, field(`{"type": "text", "requiredWhen": "record.status == 'close'"}`), "fields.extra.requiredWhen", `"closed"`},
		{ticket, field(`{"type": "text", "readonlyWhen": "record.cost == 'high'"}`), "fields.extra.readonlyWhen", "number"},
		{ticket, field(`{"type": "text", "visibleWhen": "'agnt' in current_user.positions"}`), "fields.extra.visibleWhen", `did you mean "agent"?`},
		{ticket, field(`{"type": "text", "visibleWhen": {"dialect": "cron", "source": "* * * * *"}}`), "fields.extra.visibleWhen.dialect", "write CEL"},
		{ticket, field(`{"type": "text", "requiredPermissions": ["agents"]}`), "fields.extra.requiredPermissions.0", "is a permission set"},
		{ticket, field(`{"type": "number", "min": 5, "max": 1, "defaultValue": 3}`), "fields.extra.min", "above max"},
		{ticket, field(`{"type": "number", "defaultValue": "3"}`), "fields.extra.defaultValue", "give a number"},
		{ticket, field(`{"type": "date", "defaultValue": "TODAY()"}`), "fields.extra.defaultValue", `"source": "today()"`},
		{ticket, field(`{"type": "json", "unique": true}`), "fields.extra.unique", "cannot be unique"},
		{ticket, field(`{"_type": "text"}`), "fields.extra._type", `did you mean "type"?`},
		{ticket, field(`{"_typ": "text"}`), "fields.extra.type", "required key is missing"},
		{ticket, field(`{"type": "text", "_unique": true}`), "fields.extra._unique", `did you mean "unique"?`},
		{"position/lead", `{"_label": "Lead"}`, "label", "required key is missing"},
		{ticket, `{"fields": {"both": {"type": "formula", "expression": "[record.hours, 1]"}, "done": {"type": "boolean", "visibleWhen": "record.both > 2"}}}`, "fields.done.visibleWhen", "is a list"},
		{ticket, `{"fields": {"done": {"type": "boolean", "visibleWhen": "record.hours > 2 && record.hours < 1 && record.done == false"}}}`, "fields.done.visibleWhen", "can never hold"},
		{"object/team", `{"fields": {"last": {"type": "summary", "returnType": "date", "summaryOperations": {"object": "ticket", "field": "due", "function": ["max"]}}}}`, "fields.last.summaryOperations.function", "an array"},
		{ticket, `{"fields": {"status": {"required": true, "options": [{"label": "Open", "value": "open", "default": "true"}, {"label": "Done", "value": "closed"}]}}}`, "fields.status.options.open.default", "true or false"},
		{"dashboard/desk", `{"globalFilters": [{"field": "status", "targetWidgets": ["load"]}], "widgets": [{"id": "Load", "dataset": "work", "values": ["hours"]}]}`, "widgets.Load.id", `such as "load"`},
		{"dashboard/desk", `{"widgets": [{"id": "one", "dataset": "work", "values": ["hours"], "options": {"sort_by": "hours", "horizontal": true, "prefix": "~"}}]}`, "widgets.one.options.sort_by", `did you mean "sortBy"?`},
		{ticket, field(`{"type": "select"}`), "fields.extra.options", "needs options"},
		{ticket, field(`{"type": "select", "options": [{"label": "High", "value": "High"}]}`), "fields.extra.options.High.value", `such as "high"`},
		{ticket, field(`{"type": "select", "options": [{"label": "A", "value": "aa"}, {"label": "B", "value": "aa"}]}`), "fields.extra.options.1.value", "used twice"},
		{ticket, field(`{"type": "select", "options": [{"label": "Urgent", "value": "p1"}], "defaultValue": "Urgent"}`), "fields.extra.defaultValue", `did you mean "p1"?`},
		{ticket, field(`{"type": "lookup"}`), "fields.extra.reference", "needs the object"},
		{ticket, field(`{"type": "lookup", "reference": "teem"}`), "fields.extra.reference", `did you mean "team"?`},
		{ticket, field(`{"type": "lookup", "reference": "user"}`), "fields.extra.reference", `did you mean "sys_user"?`},
		{ticket, field(`{"type": "user", "lookupFilters": [{"field": "emial", "operator": "eq", "value": "x"}]}`), "fields.extra.lookupFilters.0.field", `"email"`},
		{ticket, field(`{"type": "tree", "reference": "team"}`), "fields.extra.reference", "always points to ticket"},
		{ticket, field(`{"type": "master_detail", "reference": "ticket"}`), "fields.extra.reference", "its own master"},
		{ticket, field(`{"type": "master_detail", "reference": "team", "deleteBehavior": "set_null"}`), "fields.extra.deleteBehavior", "cascade or restrict"},
		{ticket, field(`{"type": "formula", "expression": "record.huors * 2"}`), "fields.extra.expression", `"hours"`},
		{ticket, field(`{"type": "formula", "expression": "record.subject", "returnType": "number"}`), "fields.extra.expression", "number"},
		{ticket, field(`{"type": "formula", "expression": "record.pin"}`), "fields.extra.expression", "would reveal"},
		{ticket, field(`{"type": "formula", "expression": "record.extra + 1"}`), "fields.extra.expression", "extra → extra"},
		{ticket, `{"fields": {"cost": {"expression": "record.tax"}, "tax": {"type": "formula", "expression": "record.cost"}}}`, "fields.cost.expression", "cost → tax → cost"},
		{ticket, field(`{"type": "autonumber", "format": "T-{YYYY}"}`), "fields.extra.format", "no counter"},
		{ticket, field(`{"type": "autonumber", "autonumberFormat": "{stauts}-{000}"}`), "fields.extra.autonumberFormat", `"status"`},
		{"object/team", `{"fields": {"hours": {"summaryOperations": {"object": "tikcet"}}}}`, "fields.hours.summaryOperations.object", `did you mean "ticket"?`},
		{"object/team", `{"fields": {"hours": {"summaryOperations": {"field": "subject"}}}}`, "fields.hours.summaryOperations.field", "needs a number field"},
		{"object/team", `{"fields": {"hours": {"summaryOperations": {"relationshipField": "agent"}}}}`, "fields.hours.summaryOperations.relationshipField", "use one of team"},
		{"object/team", `{"fields": {"hours": {"summaryOperations": {"filter": {"status": "opne"}}}}}`, "fields.hours.summaryOperations.filter.status", `"open"`},
		{"object/team", `{"fields": {"up": {"type": "tree"}, "hours": {"summaryOperations": {"object": "team", "filter": null}}}}`, "fields.hours.summaryOperations.field", "depends on itself"},
		{ticket, field(`{"type": "user", "defaultValue": "{current_user_id}"}`), "fields.extra.defaultValue", `"source": "current_user.id"`},
		{ticket, field(`{"type": "date", "defaultValue": "daysFromNow(3)"}`), "fields.extra.defaultValue", `"source": "daysFromNow(3)"`},
		{ticket, field(`{"type": "text", "visibleWhen": "current_user.positions.exists(p, p == 'agnt')"}`), "fields.extra.visibleWhen", `did you mean "agent"?`},
		{ticket, field(`{"type": "text", "referenceVia": "hours"}`), "fields.extra.referenceVia", "a select or text field"},
		{ticket, `{"fields": {"team": {"dependsOn": [{"field": "code", "param": "nme"}]}}}`, "fields.team.dependsOn.0.param", `did you mean "name"?`},
		{ticket, `{"fields": {"team": {"inlineColumns": [{"name": "due", "requiredWhen": "record.hour > 1"}]}}}`, "fields.team.inlineColumns.due.requiredWhen", `"hours"`},
	}...)
}

func TestObjectMistakes(t *testing.T) {
	expectErrors(t, problem.Invalid, []mistake{
		{ticket, `{"name": "tickets"}`, "name", "differs from the item's name"},
		{"object/sys_note", `{"fields": {}}`, "name", "the platform's"},
		{ticket, `{"nameField": "subjet"}`, "nameField", `did you mean "subject"?`},
		{ticket, `{"sharingModel": "controlled_by_parent"}`, "sharingModel", "needs a master_detail"},
		{ticket, `{"indexes": [{"fields": ["due", "cost"]}]}`, "indexes.0.fields.1", "a stored field"},
		{ticket, `{"searchableFields": ["pin"]}`, "searchableFields.0", "of type secret"},
		{ticket, `{"requiredPermissions": {"delete": ["desk.clos"]}}`, "requiredPermissions.delete.0", `"desk.close"`},
		{ticket, `{"listViews": {"all": {"columns": ["statu"]}}}`, "listViews.all.columns.0", `"status"`},
		{ticket, `{"actions": [{"name": "reopen", "label": "Reopen", "operation": "update", "patch": {"status": "new"}}]}`, "actions.reopen.patch.status", "not an option"},
		{ticket, rule(`"type": "script"`), "validations.rule.condition", "required key is missing"},
		{ticket, rule(`"type": "script", "condition": "record.hours"`), "validations.rule.condition", "true or false"},
		{ticket, rule(`"type": "script", "condition": "false", "regex": "x"`), "validations.rule.regex", "does not take"},
		{ticket, rule(`"type": "state_machine", "field": "status", "transitions": {"open": ["done"]}`), "validations.rule.transitions.open.0", `did you mean "closed"?`},
		{ticket, rule(`"type": "state_machine", "field": "status", "transitions": {"low": ["high"], "high": []}`), "validations.rule.field", "none of the states"},
		{ticket, rule(`"type": "format", "field": "code", "regex": "(?=x)"`), "validations.rule.regex", "RE2"},
		{ticket, rule(`"type": "json_schema", "field": "code", "schema": {"type": "text"}`), "validations.rule.schema", "not a usable JSON Schema"},
		{ticket, rule(`"type": "json_schema", "field": "code", "schema": {"$ref": "other.json"}`), "validations.rule.schema", "nothing outside it"},
		{ticket, rule(`"type": "conditional", "when": "true", "then": {"type": "script", "name": "inner", "message": "No.", "condition": "previous.du == null"}`),
			"validations.rule.then.condition", `"due"`},
	}...)
}

func TestViewMistakes(t *testing.T) {
	const view = "view/ticket"
	bulk := func(keys string) string { return `{"list": {"bulkActionDefs": [{"name": "all", ` + keys + `}]}}` }
	expectErrors(t, problem.Invalid, []mistake{
		{"view/tikcet", `{"list": {"columns": ["subject"]}}`, "name", `did you mean "ticket"?`},
		{"view/team", `{}`, "list", "the view is empty"},
		{view, `{"list": {"data": {"provider": "object", "object": "team"}}}`, "list.data.object", "named after its object"},
		{view, `{"list": {"data": {"provider": "object", "object": "tickt"}}}`, "list.data.object", `did you mean "ticket"?`},
		{view, `{"list": {"columns": [{"field": "subject", "summary": "sum"}]}}`, "list.columns.0.summary", "needs a number field"},
		{view, `{"list": {"sort": "due descending"}}`, "list.sort", "asc or desc"},
		{view, `{"list": {"sort": [{"field": "dew"}]}}`, "list.sort.0.field", `has no field "dew"`},
		{view, `{"list": {"filter": [{"field": "hours", "operator": "equals", "value": "many"}]}}`, "list.filter.0.value", "number"},
		{view, `{"list": {"type": "calendar"}}`, "list.calendar", "needs the block"},
		{view, `{"list": {"calendar": {"startDateField": "subject"}}}`, "list.calendar.startDateField", "use one of due, created_at, updated_at"},
		{view, `{"list": {"kanban": {"groupByField": "status", "columns": ["open", "closed"]}}}`, "list.kanban.columns", "not the lanes"},
		{view, `{"list": {"chart": {"dataset": "work", "values": ["status"]}}}`, "list.chart.values.0", "use one of tickets, hours"},
		{view, `{"list": {"rowActions": ["clsoe"]}}`, "list.rowActions.0", `did you mean "close"?`},
		{"view/team", `{"list": {"columns": ["name"], "rowActions": ["close"]}}`, "list.rowActions.0", "belongs to ticket"},
		{view, `{"list": {"addRecord": {"formView": "quick"}}}`, "list.addRecord.formView", "no form of ticket"},
		{view, `{"listViews": {"default": {"columns": []}}}`, "listViews.default", "addresses the view's list"},
		{view, `{"form": {"defaults": {"cost": 1}}}`, "form.defaults.cost", "set by the server"},
		{view, `{"form": {"subforms": [{"childObject": "team"}]}}`, "form.subforms.0", "no field that points to ticket"},
		{view, `{"form": {"submitBehavior": {"kind": "redirect", "url": "javascript:void(0)"}}}`, "form.submitBehavior.url", "scheme"},
		{view, `{"form": {"submitBehavior": {"kind": "redirect", "url": "/t/${ctx.recordID}"}}}`, "form.submitBehavior.url", "${ctx.recordId}"},
		{view, `{"form": {"defaultTab": "mian", "sections": [{"name": "main", "fields": ["due"]}]}}`, "form.defaultTab", `did you mean "main"?`},
		{view, `{"list": {"rowActions": ["edt"]}}`, "list.rowActions.0", `did you mean "edit"?`},
		{view, `{"list": {"tabs": [{"name": "all"}, {"name": "all"}]}}`, "list.tabs.1.name", "used twice"},
		{view, `{"list": {"userFilters": {"fields": [{"field": "status", "defaultValues": ["opne"]}]}}}`, "list.userFilters.fields.0.defaultValues.0", `"open"`},
		{view, bulk(`"operation": "update"`), "list.bulkActionDefs.all.patch", "writes nothing"},
		{view, bulk(`"operation": "delete", "patch": {"hours": 1}`), "list.bulkActionDefs.all.patch", "does not take"},
		{view, bulk(`"operation": "update", "params": [{"name": "status", "type": "select", "default": "new"}]`), "list.bulkActionDefs.all.params.status.default", "not an option"},
		{view, bulk(`"operation": "update", "params": [{"name": "agent", "type": "lookup", "object": "team"}]`), "list.bulkActionDefs.all.params.agent.object", "points to sys_user"},
	}...)
}

func TestAnalyticsMistakes(t *testing.T) {
	dataset := func(dimension, measures string) string {
		return `{"label": "X", "object": "ticket", "dimensions": [` + dimension + `], "measures": [` + measures + `]}`
	}
	widget := func(keys string) string { return `{"widgets": [{"id": "one", "dataset": "work", ` + keys + `}]}` }
	expectErrors(t, problem.Invalid, []mistake{
		{"dataset/work", `{"object": "tickets"}`, "object", `did you mean "ticket"?`},
		{"dataset/work", `{"include": ["taem"]}`, "include.0", `did you mean "team"?`},
		{"dataset/work", `{"include": []}`, "dimensions.team.field", "add it to include"},
		{"dataset/more", dataset(`{"name": "month", "field": "subject", "dateGranularity": "month"}`, ""), "dimensions.month.field", "date or datetime"},
		{"dataset/more", dataset(`{"name": "pin", "field": "pin"}`, ""), "dimensions.pin.field", "of type secret"},
		{"dataset/more", dataset("", `{"name": "total", "aggregate": "sum"}`), "measures.total.field", "needs a field"},
		{"dataset/more", dataset("", `{"name": "total", "derived": {"op": "sum", "of": ["total"]}}`), "measures.total.derived.of", "depends on itself"},
		{"dataset/more", dataset("", `{"name": "first", "aggregate": "min", "field": "due"}, {"name": "twice", "derived": {"op": "sum", "of": ["first"]}}`), "measures.twice.derived.of.0", "only numbers"},
		{"dashboard/desk", widget(`"values": ["tikets"], "options": {"sortBy": "tickets"}`), "widgets.one.values.0", `did you mean "tickets"?`},
		{"dashboard/desk", widget(`"values": ["tickets"], "options": {"sortBy": "hours"}`), "widgets.one.options.sortBy", "not among"},
		{"dashboard/desk", widget(`"values": ["tickets"], "filter": {"due": {"$gt": "{last_weak_start}"}}`), "widgets.one.filter.due.$gt", "last_week_start"},
		{"dashboard/desk", widget(`"values": ["tickets"], "compareTo": {"kind": "previousYear", "dimension": "status"}`), "widgets.one.compareTo.dimension", "not a date"},
		{"dashboard/desk", widget(`"values": ["tickets"], "filterBindings": {"daterange": "due"}`), "widgets.one.filterBindings.daterange", `"dateRange"`},
		{"dashboard/desk", `{"dateRange": {"field": "dux"}}`, "dateRange.field", `did you mean "due"?`},
		{"dashboard/desk", `{"globalFilters": [{"field": "status"}]}`, "widgets.teams.filterBindings", `opt out with {"status": false}`},
		{"dashboard/desk", `{"globalFilters": [{"field": "status", "targetWidgets": ["load"], "defaultValue": "new"}]}`, "globalFilters.0.defaultValue", "not an option"},
		{"report/by_team", `{"columns": ["status"]}`, "columns", "matrix"},
		{"report/by_team", `{"order": [{"by": "horus"}]}`, "order.0.by", `did you mean "hours"?`},
		{"report/more", `{"label": "X", "type": "joined", "blocks": [{"name": "one", "dataset": "wrok", "values": ["hours"]}]}`, "blocks.one.dataset", `"work"`},
		{"dashboard/desk", `{"globalFilters": [{"field": "created_at", "defaultValue": "last_31_days"}]}`, "globalFilters.0.defaultValue", `did you mean "last_30_days"?`},
		{"dashboard/desk", `{"globalFilters": [{"field": "owner_id", "optionsFrom": {"object": "team", "valueField": "id", "labelField": "name"}}]}`,
			"globalFilters.0.optionsFrom.object", "points to sys_user"},
		{"dashboard/desk", `{"globalFilters": [{"field": "agent"}], "widgets": [{"id": "one", "dataset": "work", "values": ["hours"]},
			{"id": "two", "dataset": "work", "values": ["hours"], "filterBindings": {"agent": "team"}}]}`, "widgets.two.filterBindings.agent", "use one of agent, created_by"},
		{"dashboard/desk", widget(`"values": ["tickets"], "dimensions": ["team", "team"]`), "widgets.one.dimensions.1", "used twice"},
		{"dataset/more", dataset("", `{"name": "all", "aggregate": "count"}, {"name": "rest", "derived": {"op": "difference", "of": ["all"]}}`), "measures.rest.derived.of", "two or more"},
	}...)
}

func TestActionAppAndSkillMistakes(t *testing.T) {
	entry := func(keys string) string { return `{"navigation": [{"id": "one", "label": "One", ` + keys + `}]}` }
	expectErrors(t, problem.Invalid, []mistake{
		{"action/postpone", `{"target": "postpon"}`, "target", `did you mean "postpone"?`},
		{"action/postpone", `{"params": [{"name": "dasy", "type": "number"}]}`, "params.dasy.name", `did you mean "days"?`},
		{"action/postpone", `{"params": [{"name": "days", "type": "boolean"}]}`, "params.days.type", "the same type"},
		{"action/postpone", `{"objectName": "team"}`, "target", `team has no field "agent"`},
		{"action/postpone", `{"objectName": "team", "params": [{"name": "weeks"}]}`, "target", `team has no field "agent"`},
		{"action/postpone", `{"objectName": null}`, "target", "a global action has no record"},
		{"action/postpone", `{"type": "form", "target": "ticket.from"}`, "target", `did you mean "form"?`},
		{"action/postpone", `{"type": "url", "target": " JavaScript:alert(1)"}`, "target", "scheme"},
		{"action/postpone", `{"type": "url", "target": "/late?by=${param.day}"}`, "target", `did you mean "days"?`},
		{"action/close", `{"patch": {"cost": 0}}`, "patch.cost", "set by the server"},
		{"action/close", `{"params": [{"name": "hours", "type": "text"}]}`, "params.hours.type", "does not fit the field hours"},
		{"action/close", `{"params": [{"field": "hours", "defaultValue": -1}]}`, "params.0.defaultValue", "below the minimum"},
		{"action/close", `{"disabled": "record.state == 'closed'"}`, "disabled", `"status"`},
		{"action/close", `{"ai": {"description": "Closes it."}}`, "ai.description", "at least 40"},
		{"app/desk", entry(`"type": "object", "objectName": "ticket", "viewName": "lat"`), "navigation.one.viewName", `did you mean "late"?`},
		{"app/desk", entry(`"type": "object", "objectName": "ticket", "filters": {"status": "new"}`), "navigation.one.filters.status", "not an option"},
		{"app/desk", entry(`"type": "dashboard"`), "navigation.one.dashboardName", "missing"},
		{"app/desk", entry(`"type": "report", "reportName": "byteam"`), "navigation.one.reportName", `"by_team"`},
		{"app/desk", entry(`"type": "action", "actionDef": {"actionName": "close"}`), "navigation.one.actionDef.actionName", "needs a record"},
		{"skill/triage", `{"tools": ["query_record"]}`, "tools.0", `did you mean "query_records"?`},
		{"skill/triage", `{"tools": ["action_clos"]}`, "tools.0", `did you mean "action_close"?`},
		{"skill/triage", `{"tools": ["action_postpone"]}`, "tools.0", "not exposed"},
		{"skill/triage", `{"triggerConditions": [{"field": "objectName", "operator": "in", "value": ["tiket"]}]}`, "triggerConditions.0.value.0", `did you mean "ticket"?`},
		{"skill/triage", `{"triggerConditions": [{"field": "objectName", "operator": "in", "value": "ticket"}]}`, "triggerConditions.0.value", "needs an array"},
		{"skill/triage", `{"knowledge": {"indexes": ["tickets"]}}`, "knowledge.indexes.0", `"ticket"`},
		{"action/postpone", `{"type": "url", "target": "/late?of=${record.subject}"}`, "target", "is not filled in"},
		{"action/postpone", `{"type": "form", "target": "quick"}`, "target", `write "ticket.quick"`},
		{"action/postpone", `{"target": null, "flowName": "postpone"}`, "flowName", `did you mean "target"?`},
		{"action/postpone", `{"params": [{"name": "days", "type": "formula"}]}`, "params.days.type", "nobody enters"},
		{"action/close", `{"patch": {"subject": ""}}`, "patch.subject", "cannot be cleared"},
		{"action/close", `{"patch": {"agent": "current_user"}}`, "patch.agent", `"source": "current_user.id"`},
		{"app/desk", entry(`"type": "url", "url": "/help", "visible": "record.hours > 1"`), "navigation.one.visible", `unknown variable "record"`},
	}...)
}

func TestAccessMistakes(t *testing.T) {
	const set = "permission/agents"
	policy := func(keys string) string {
		return `{"rowLevelSecurity": [{"name": "one", "operation": "all", ` + keys + `}]}`
	}
	expectErrors(t, problem.Invalid, []mistake{
		{set, `{"objects": {"teams": {"allowRead": true}}}`, "objects.teams", `did you mean "team"?`},
		{set, `{"fields": {"hours": {"readable": false}}}`, "fields.hours", `write "ticket.hours"`},
		{set, `{"fields": {"ticket.hour": {"readable": false}}}`, "fields.ticket.hour", `did you mean "hours"?`},
		{set, `{"tabPermissions": {"dsk": "hidden"}}`, "tabPermissions.dsk", `did you mean "desk"?`},
		{set, policy(`"object": "ticket"`), "rowLevelSecurity.one.using", "which records"},
		{set, policy(`"object": "ticket", "using": "hours * 2 > 1"`), "rowLevelSecurity.one.using", ""},
		{set, policy(`"object": "*", "using": "agent == current_user.id"`), "rowLevelSecurity.one.using", `has no field "agent"`},
		{set, policy(`"object": "ticket", "using": "true", "positions": ["agents"]`), "rowLevelSecurity.one.positions.0", `did you mean "agent"?`},
		{"position/agent", `{"permissionSets": ["agent"]}`, "permissionSets.0", `did you mean "agents"?`},
		{"capability/manage_users", `{}`, "name", "built in"},
		{"sharing_rule/queue", `{"sharedWith": {"type": "user"}}`, "sharedWith.type", "is a position"},
		{"sharing_rule/queue", `{"condition": ""}`, "condition", "which records"},
		{"sharing_rule/queue", `{"sharedWith": {"type": "field", "value": "team"}}`, "sharedWith.value", "needs a user field"},
	}...)
}

func TestSeedMistakes(t *testing.T) {
	const seed = "seed/ticket"
	expectErrors(t, problem.Invalid, []mistake{
		{seed, `{"object": "team"}`, "object", "named after its object"},
		{seed, `{"externalId": null}`, "externalId", `such as "subject"`},
		{seed, `{"externalId": "subjcet"}`, "externalId", `did you mean "subject"?`},
		{seed, `{"records": [{"subjcet": "A"}]}`, "records.0.subjcet", `did you mean "subject"?`},
		{seed, `{"records": [{"hours": 1}]}`, "records.0.subject", "identifies the record"},
		{seed, `{"externalId": "code", "records": [{"code": "A"}]}`, "records.0.subject", "is required"},
		{seed, `{"records": [{"subject": "A"}, {"subject": "A"}]}`, "records.1.subject", "record 0 has the same subject"},
		{seed, `{"records": [{"subject": "A", "code": "X"}, {"subject": "B", "code": "X"}]}`, "records.1.code", "record 0 has the same code"},
		{seed, `{"records": [{"subject": "A", "hours": 1.25}]}`, "records.0.hours", "too many decimals"},
		{seed, `{"records": [{"subject": "A", "cost": 1}]}`, "records.0.cost", "set by the server"},
		{seed, `{"records": [{"subject": "A", "due": {"dialect": "cel", "source": "3"}}]}`, "records.0.due", "date"},
		{seed, `{"records": [{"subject": "A", "team": "Biling"}]}`, "records.0.team", `did you mean "Billing"?`},
		{"seed/team", `{"records": [{"nmae": "Billing"}]}`, "records.0.nmae", `did you mean "name"?`},
	}...)
}

func TestWhatDidNotDecodeCausesNoFurtherError(t *testing.T) {
	expectErrors(t, problem.Invalid, []mistake{
		{ticket, misspelt(ticket, "fields", "feilds"), "feilds", `did you mean "fields"?`},
		{ticket, `{"fields": {"hours": {"type": "numbr"}}}`, "fields.hours.type", `did you mean "number"?`},
		{ticket, `{"fields": {"hours": {"type": "Integer"}}}`, "fields.hours.type", `did you mean "number"?`},
		{ticket, `{"fields": [{"name": "subject", "type": "text"}]}`, "fields", "map each field's name"},
		{"view/team", `{"columns": ["name"]}`, "columns", `inside "list"`},
		{ticket, `{"fields": {"due": "date"}}`, "fields.due", "give an object"},
		{ticket, `{"fields": {"team": {"type": "lokup"}}}`, "fields.team.type", `did you mean "lookup"?`},
		{ticket, `{"fields": {"agent": {"type": "usr"}}}`, "fields.agent.type", `did you mean "user"?`},
		{ticket, `{"fields": {"team": {"reference": null, "referense": "team"}}}`, "fields.team.referense", `did you mean "reference"?`},
		{ticket, `{"fields": {"team": {"reference": "teem"}}}`, "fields.team.reference", `did you mean "team"?`},
		{ticket, `{"fields": {"status": {"options": null, "optoins": []}}}`, "fields.status.optoins", `did you mean "options"?`},
		{ticket, `{"fields": {"status": {"options": [{"label": "Open", "valeu": "open"}, {"label": "Done", "value": "closed"}]}}}`, "fields.status.options.0.valeu", `"value"`},
		{ticket, `{"fields": {"cost": {"expression": {"dialect": "cel", "sorce": "1"}}}}`, "fields.cost.expression.sorce", `"source"`},
		{ticket, rule(`"type": "script", "conditon": "true"`), "validations.rule.conditon", `"condition"`},
		{"view/ticket", `{"list": {"filter": [{"feild": "due", "operator": "is_empty"}]}}`, "list.filter.0.feild", `"field"`},
		{"view/ticket", `{"list": {"columns": [7]}}`, "list.columns.0", "not allowed here"},
		{"view/ticket", misspelt("view/ticket", "listViews", "listviews"), "listviews", `"listViews"`},
		{"dataset/work", misspelt("dataset/work", "measures", "measurs"), "measurs", `"measures"`},
		{"dashboard/desk", `{"widgets": [{"id": "one", "datset": "work", "values": ["tickets"]}]}`, "widgets.one.datset", `"dataset"`},
		{"action/postpone", `{"type": "flwo"}`, "type", `"flow"`},
		{"action/close", `{"operation": "updat"}`, "operation", `"update"`},
		{"app/desk", `{"navigation": [{"id": "one", "label": "One", "type": "object", "objectname": "ticket"}]}`, "navigation.one.objectname", `"objectName"`},
		{"seed/ticket", `{"externalId": null, "externalID": "subject"}`, "externalID", `"externalId"`},
		{"seed/ticket", `{"records": ["Refund"]}`, "records.0", "give an object"},
		{ticket, `{"fields": {"team": {"reference": null, "referenceTo": "team"}}}`, "fields.team.referenceTo", `did you mean "reference"?`},
		{ticket, `{"fields": {"agent": {"type": "lookup", "reference": "user", "readonlyWhen": "record.agent == record.owner_id"}}}`, "fields.agent.reference", `did you mean "sys_user"?`},
		{ticket, `{"fields": {"status": {"options": [{"label": "Open", "value": "Open", "default": true}, {"label": "Done", "value": "closed"}]}}}`, "fields.status.options.Open.value", `such as "open"`},
		{ticket, `{"fields": {"due": null, "Due": {"type": "date"}}}`, "fields.Due", `such as "due"`},
		{"dataset/teams", `{"measures": [{"name": "Teams", "aggregate": "count"}]}`, "measures.Teams.name", `such as "teams"`},
		{"flow/postpone", `{"variables": [{"name": "days", "type": "number", "isinput": true}]}`, "variables.days.isinput", `did you mean "isInput"?`},
	}...)
}

func TestUnsupportedFeaturesNameWhatToUseInstead(t *testing.T) {
	expectErrors(t, problem.Unsupported, []mistake{
		{ticket, `{"datasource": "erp", "external": {"remoteName": "tickets"}}`, "datasource", "/api/v1/data"},
		{ticket, `{"tenancy": {"enabled": true}}`, "tenancy", "one organization"},
		{ticket, `{"ownership": "business_unit"}`, "ownership", "positions"},
		{ticket, `{"lifecycle": {"class": "audit"}}`, "lifecycle", "scheduled flow"},
		{ticket, field(`{"type": "lookup", "reference": "sys_department"}`), "fields.extra.reference", "an object of your own"},
		{"view/ticket", `{"form": {"sharing": {"enabled": true, "allowAnonymous": true, "publicLink": "/forms/contact", "password": "x"}, "sections": [{"fields": ["subject"]}]}}`, "form.sharing.password", "remove this key"},
		{"view/ticket", `{"list": {"type": "page", "pageName": "home"}}`, "list.type", "grid"},
		{"view/ticket", `{"list": {"data": {"provider": "value", "items": []}}}`, "list.data.provider", "provider object"},
		{"dataset/teams", `{"object": "sys_user"}`, "object", "target of a lookup"},
		{"action/postpone", `{"type": null}`, "type", `"type": "flow"`},
		{"action/postpone", `{"type": "script", "target": null, "body": {"language": "js", "source": "1"}}`, "body", `"operation": "update"`},
		{"action/postpone", `{"type": "api"}`, "type", "http node"},
		{"action/postpone", `{"type": "modal"}`, "type", "screen node"},
		{"permission/agents", `{"objects": {"ticket": {"readScope": "unit"}}}`, "objects.ticket.readScope", "own or org"},
		{"permission/agents", `{"adminScope": {"businessUnit": "x"}}`, "adminScope", "admin"},
		{"sharing_rule/queue", `{"sharedWith": {"type": "team"}}`, "sharedWith.type", "position"},
		{"seed/team", `{"mode": "replace"}`, "mode", "use insert"},
		{"manifest/desk", `{"main": "index.js"}`, "main", "flows and actions"},
	}...)
}

func TestWhatWorksButIsProbablyNotMeantIsAWarning(t *testing.T) {
	for _, m := range []mistake{
		{ticket, field(`{"type": "number", "maxLength": 3}`), "fields.extra.maxLength", "does not use this key"},
		{ticket, field(`{"type": "currency", "expression": "record.hours * 2"}`), "fields.extra.expression", "not evaluated"},
		{"object/note", field(`{"type": "text", "required": true, "readonly": true}`), "fields.extra.readonly", "only the system"},
		{"view/ticket", `{"list": {"type": "map"}}`, "list.type", "as a grid"},
		{"dashboard/desk", `{"dateRange": null, "widgets": [{"id": "one", "dataset": "work", "values": ["hours"], "compareTo": {"kind": "previousYear"}}]}`,
			"widgets.one.compareTo", "no comparison"},
		{"seed/ticket", `{"env": ["dev"]}`, "env", "not loaded"},
		{ticket, field(`{"type": "text", "defaultValue": "{record.subject}"}`), "fields.extra.defaultValue", `"source": "record.subject"`},
		{ticket, rule(`"type": "script", "events": ["insert"], "condition": "record.hours < previous.hours"`), "validations.rule.events", "null on insert"},
		{ticket, rule(`"type": "script", "events": [], "condition": "record.hours > 9"`), "validations.rule.events", "no write"},
		{ticket, rule(`"type": "state_machine", "field": "status", "initialStates": ["closed"], "transitions": {"open": ["closed"]}`), "validations.rule.initialStates", `is "open"`},
		{"view/ticket", `{"form": {"sections": [{"fields": [{"field": "hours", "max": 8}]}]}}`, "form.sections.0.fields.0", "on the object's field"},
		{"app/desk", `{"navigation": [{"type": "separator", "requiresObject": "tiket"}]}`, "navigation.0.requiresObject", `did you mean "ticket"?`},
		{ticket, field(`{"type": "address", "defaultValue": {"stret": "1 Main Street"}}`), "fields.extra.defaultValue.stret", `did you mean "street"?`},
		{"dashboard/desk", `{"widgets": [{"id": "one", "dataset": "work", "values": ["hours"], "options": {"sufix": " h"}}]}`, "widgets.one.options.sufix", `did you mean "suffix"?`},
		{"dashboard/desk", `{"widgets": [{"id": "one", "dataset": "work", "values": ["hours"], "options": {"sort": "hours"}}]}`, "widgets.one.options.sort", `did you mean "sortBy"?`},
		{"app/desk", `{"navigation": [{"id": "home", "type": "page", "label": "Home", "pageName": "home"}]}`, "navigation.home.type", "dashboard"},
		{ticket, `{"publicSharing": {"enabled": true}}`, "publicSharing.enabled", "sharing_rule"},
		{"permission/agents", `{"objects": {"sys_file": {"allowRead": true}}}`, "objects.sys_file", "grants nothing"},
		{"view/ticket", `{"list": {"userActions": {"editInline": false, "search": false}}}`, "list.userActions", "only editInline"},
		{ticket, field(`{"type": "date", "dueLike": true, "settledWhen": "record.status == 'closed'"}`), "fields.extra.dueLike", "overdue"},
		{"action/close", `{"undoable": true}`, "undoable", "no effect"},
		{"dashboard/desk", `{"widgets": [{"id": "one", "type": "pie", "dataset": "work", "values": ["hours"]}]}`, "widgets.one.dimensions", "nothing to draw"},
	} {
		errs, warnings := build(t, m.item, m.patch).Findings()
		m.expectOnly(t, append(warnings, errs...), problem.Invalid)
		if len(errs) > 0 {
			t.Errorf("%s is refused", m.patch)
		}
	}
}

func TestValidWorkRaisesNoAlarm(t *testing.T) {
	for _, c := range [][2]string{
		{ticket, `{"_packageId": "x", "label": {"de": "Prüfung 👩‍💻", "en": "审批"}, "stageField": false, "icon": "ticket"}`},
		{ticket, `{"isSystem": false, "datasource": "default", "publicSharing": {"enabled": false}}`},
		{ticket, field(`{"type": "text", "deleteBehavior": "set_null", "autonumberFormat": "{0000}", "multiple": false, "unique": false, "sortable": true}`)},
		{ticket, field(`{"type": "user", "reference": "sys_user", "multiple": true, "defaultValue": "current_user"}`)},
		{ticket, field(`{"type": "number", "defaultValue": 9007199254740993}`)},
		{ticket, `{"tenancy": {"enabled": false}, "enable": {"trackHistory": true, "files": true, "feeds": true, "activities": true}}`},
		{ticket, field(`{"type": "select", "options": [{"label": "Won", "value": "won", "kind": "won"}]}`)},
		{"view/ticket", `{"list": {"userActions": {"editInline": false}, "inlineEdit": true, "exportOptions": ["csv"]}}`},
		{"permission/agents", `{"systemPermissions": ["named.nowhere_else"]}`},
		{ticket, field(`{"type": "tags"}`)},
		{ticket, field(`{"type": "select", "defaultValue": "o29", "options": [` + manyOptions(30) + `]}`)},
		{ticket, field(`{"type": "formula", "expression": "record.cost > 100 ? 'high' : null"}`)},
		{ticket, `{"fields": {"owner_id": {"type": "lookup", "reference": "sys_user"}, "created_at": {"type": "datetime", "readonly": true}}}`},
		{ticket, rule(`"type": "script", "condition": "record.subject == \"a {b}\""`)},
		{"view/ticket", `{"form": null, "formViews": {"default": {"sections": [{"columns": "2", "fields": ["due"]}]}}, "list": {"sort": "-due, subject ASC"}}`},
		{"app/desk", `{"navigation": [{"type": "separator"}, {"id": "idle", "type": "object", "label": "Idle", "objectName": "ticket", "filters": {"hours": "0"}}]}`},
		{"permission/agents", `{"objects": {"*": {"allowRead": true}}, "rowLevelSecurity": [{"name": "own", "object": "*", "operation": "all", "using": "owner_id = current_user.id"}]}`},
		{"seed/ticket", `{"mode": "upsert", "records": [{"subject": "A", "id": "a1", "agent": "admin@example.com", "created_at": "2026-01-01T00:00:00Z"}]}`},
		{"skill/triage", `{"tools": ["action_*", "aggregate_data"], "permissions": ["data:read", "agents"], "triggerPhrases": ["triage"]}`},
		{ticket, field(`{"type": "text", "_packageId": "x", "defaultValue": "today"}`)},
		{"view/ticket", `{"form": {"defaults": {"subject": ""}}}`},
		{ticket, field(`{"type": "text", "readonlyWhen": "1 == 0", "requiredWhen": "false && record.hours > 1"}`)},
		{"dashboard/desk", `{"globalFilters": [{"field": "created_at", "defaultValue": "2027-01-01..{today}"}, {"field": "updated_at", "defaultValue": "this_year"}]}`},
	} {
		if errs, warnings := build(t, c[0], c[1]).Findings(); len(errs)+len(warnings) > 0 {
			t.Errorf("%s %s: %v %v", c[0], c[1], errs, warnings)
		}
	}
}

func TestMistakesAroundLookups(t *testing.T) {
	expectErrors(t, problem.Invalid, []mistake{
		{ticket, rule(`"type": "script", "condition": "record.team.nme == ''"`), "validations.rule.condition", `did you mean "name"?`},
		{ticket, field(`{"type": "text", "visibleWhen": "record.agent.email > 1"}`), "fields.extra.visibleWhen", "number"},
		{ticket, `{"fields": {"up": {"type": "tree"}, "extra": {"type": "formula", "expression": "record.up.pin"}}}`, "fields.extra.expression", "is a secret"},
		{ticket, `{"fields": {"up": {"type": "tree"}, "extra": {"type": "formula", "expression": "record.up.extra"}}}`, "fields.extra.expression", "depends on itself: extra → extra"},
		{"object/team", `{"fields": {"last": {"type": "summary", "summaryOperations": {"object": "ticket", "field": "due", "function": "max"}}}}`, "fields.last.returnType", `"returnType": "date"`},
		{"object/team", `{"fields": {"hours": {"returnType": "date"}}}`, "fields.hours.returnType", "only min and max"},
		{"object/team", `{"fields": {"hours": {"summaryOperations": {"filter": {"agent": "{current_user_id}"}}}}}`, "fields.hours.summaryOperations.filter", "cannot depend on the user"},
		{"sharing_rule/queue", `{"condition": "status == 'open' && status in ['closed']"}`, "condition", "no record can be such"},
		{"view/ticket", `{"list": {"type": "chart", "chart": {"dataset": "teams", "values": ["teams"]}, "filter": [{"field": "due", "operator": "is_empty"}]}}`, "list.filter", "counts team records"},
		{ticket, `{"fields": {"up": {"type": "tree"}, "above": {"type": "formula", "expression": "record.up.hours"}, "twice": {"type": "formula", "expression": "record.above * 2"},
			"extra": {"type": "summary", "summaryOperations": {"object": "ticket", "field": "twice", "function": "sum"}}}}`, "fields.extra.summaryOperations.field", "nothing stored"},
		{ticket, `{"fields": {"up": {"type": "lookup"}, "extra": {"type": "formula", "expression": "record.up.name"}}}`, "fields.up.reference", "needs the object"},
		{"view/ticket", `{"list": {"columns": ["team.nme"]}}`, "list.columns.0", `did you mean "name"?`},
		{"view/ticket", `{"list": {"columns": [{"field": "taem.name"}]}}`, "list.columns.0.field", `did you mean "team"?`},
		{"view/ticket", `{"list": {"columns": [{"field": "team.hours", "summary": "sum"}]}}`, "list.columns.0.summary", `the expression "record.team.hours"`},
		{"view/ticket", `{"list": {"columns": ["team.name"], "sort": "team.name"}}`, "list.sort", `the expression "record.team.name"`},
		{"view/ticket", `{"list": {"filter": [{"field": "team.hours", "operator": "equals", "value": "x"}]}}`, "list.filter.0.value", "number"},
		{"sharing_rule/queue", `{"condition": "team.nme == 'a'"}`, "condition", `did you mean "name"?`},
		{"sharing_rule/queue", `{"sharedWith": {"type": "field", "value": "team.name"}}`, "sharedWith.value", "a user field"},
	}...)
}

func TestHabitsFromOtherToolsGetTheRightSuggestion(t *testing.T) {
	filter := func(field, operator, value string) string {
		return fmt.Sprintf(`{"list": {"filter": [{"field": %q, "operator": %q, "value": %q}]}}`, field, operator, value)
	}
	expectErrors(t, problem.Invalid, []mistake{
		{ticket, rule(`"type": "script", "expression": "true"`), "validations.rule.expression", `did you mean "condition"?`},
		{ticket, rule(`"type": "script", "condition": "record.hours < 0 && record.hours > 24"`), "validations.rule.condition", "can never hold"},
		{ticket, rule(`"type": "script", "condition": "record.hours > 1 && (record.status != 'open' || record.status != 'closed')"`), "validations.rule.condition", "always holds"},
		{ticket, `{"fields": {"at": {"type": "formula", "expression": "addDays(record.created_at, 1)"}, "extra": {"type": "text", "visibleWhen": "record.at > 5"}}}`, "fields.extra.visibleWhen", "a date and time"},
		{"view/ticket", filter("agent", "equals", "current_user"), "list.filter.0.value", `"{current_user_id}"`},
		{"view/ticket", filter("due", "before", "TODAY()"), "list.filter.0.value", `"{today}"`},
		{"view/ticket", filter("subject", "!=", "x"), "list.filter.0.operator", `did you mean "not_equals"?`},
		{"view/ticket", `{"list": {"sort": [{"field": "due", "direction": "desc"}]}}`, "list.sort.0.direction", `did you mean "order"?`},
		{"report/by_team", `{"rows": ["team.name"]}`, "rows.0", `did you mean "team", the dimension of that field?`},
	}...)
}

func TestMistakesWithinAMisspeltKeyAreListedToo(t *testing.T) {
	errs, _ := build(t, "view/ticket", `{"list": null, "lsit": {"columns": ["subjet"], "sotr": "due"}}`).Findings()
	var paths []problem.Path
	for _, p := range errs {
		paths = append(paths, p.Path)
	}
	if want := []problem.Path{"lsit", "list.sotr", "list.columns.0"}; !slices.Equal(paths, want) {
		t.Errorf("want errors at %v, got %v", want, errs)
	}
}

func TestReferencesToActionsThatAreEmbedded(t *testing.T) {
	const embedded = `{"actions": [{"name": "reopen", "label": "Reopen", "type": "url", "target": "/x", "params": [{"name": "why", "type": "select", "options": [{"label": "Late", "value": "late"}]}]}]}`
	app := build(t, ticket, embedded)
	for _, m := range []mistake{
		{"skill/triage", `{"label": "Triage", "tools": ["action_reopn"]}`, "tools.0", `did you mean "action_reopen"?`},
		{"app/desk", `{"label": "Desk", "navigation": [{"id": "one", "label": "One", "type": "action", "actionDef": {"actionName": "reopen", "params": {"why": "lat"}}}]}`,
			"navigation.one.actionDef.params.why", `did you mean "late"?`},
	} {
		errs, _ := app.With(catalog.Item{Key: keyOf(m.item), Raw: []byte(m.patch)}).Findings()
		m.expectOnly(t, errs, problem.Invalid)
	}
}

func TestASharingRuleThatSharesNothingNewIsAWarning(t *testing.T) {
	_, warnings := build(t, ticket, `{"sharingModel": "public_read"}`).Findings()
	mistake{item: "sharing_rule/queue", path: "object", message: "already gives everyone"}.expectOnly(t, warnings, problem.Invalid)
}

func TestOptionsWrittenAsStringsAreNotBlamedOnFilters(t *testing.T) {
	m := mistake{ticket, `{"fields": {"labels": {"type": "multiselect", "options": ["late"]}},
		"listViews": {"late": {"columns": [], "filter": [{"field": "labels", "operator": "contains", "value": "late"}]}}}`, "fields.labels.options.0", "label, value"}
	expectErrors(t, problem.Invalid, m)
}

func TestIgnoredKeysCannotHideTheRestOfADefinition(t *testing.T) {
	var keys strings.Builder
	for i := range shape.MaxProblems {
		fmt.Fprintf(&keys, `"_k%d": 1, `, i)
	}
	item := catalog.Item{Key: keyOf(ticket), Raw: []byte(`{` + keys.String() + `"fields": {"name": {"type": "none"}}}`)}
	if errs, _ := catalog.Build(item).Findings(); len(errs) == 0 {
		t.Error("a definition that was not read to its end is accepted")
	}
}

func TestAFieldThatDidNotDecodeIsNotBlamedOnPolicies(t *testing.T) {
	m := mistake{ticket, field(`{"type": "multiselect", "options": ["late"]}`), "fields.extra.options.0", "label, value"}
	policy := `{"objects": {}, "rowLevelSecurity": [{"name": "late", "object": "ticket", "operation": "all", "using": "'late' in extra"}]}`
	errs, _ := build(t, m.item, m.patch).With(catalog.Item{Key: keyOf("permission/late"), Raw: []byte(policy)}).Findings()
	m.expectOnly(t, errs, problem.Invalid)
}

func TestAFieldThatPassesOnAnothersValueHasItsType(t *testing.T) {
	const paths = `{"fields": {"up": {"type": "tree"}, "up_status": {"type": "formula", "expression": "record.up.status"},
		"top_status": {"type": "formula", "expression": "record.up.up_status"}, "up_due": {"type": "formula", "expression": "record.up.due"}}}`
	app := build(t, ticket, paths)
	list := func(keys string) catalog.Item {
		return catalog.Item{Key: keyOf("view/ticket"), Raw: []byte(`{"listViews": {"late": {"columns": ["subject"], ` + keys + `}}}`)}
	}
	for _, m := range []mistake{
		{"view/ticket", `"type": "calendar", "calendar": {"startDateField": "up_status"}`, "listViews.late.calendar.startDateField", "of type select"},
		{"view/ticket", `"filter": [{"field": "top_status", "operator": "equals", "value": "opne"}]`, "listViews.late.filter.0.value", `did you mean "open"?`},
		{"view/ticket", `"conditionalFormatting": [{"condition": "record.up_due > 5", "style": {}}]`, "listViews.late.conditionalFormatting.0.condition", "date"},
	} {
		errs, _ := app.With(list(m.patch)).Findings()
		m.expectOnly(t, errs, problem.Invalid)
	}
	if errs, _ := app.With(list(`"type": "calendar", "calendar": {"startDateField": "up_due"}`)).Findings(); errs != nil {
		t.Error(errs)
	}
	expectErrors(t, problem.Invalid, mistake{"object/team", `{"fields": {"last": {"type": "summary", "summaryOperations": {"object": "ticket", "field": "due", "function": "max"}},
		"idle": {"type": "formula", "expression": "daysBetween(record.last, today())"}}}`, "fields.last.returnType", `"returnType": "date"`})
}

func TestAPatchToAStateThatNothingEntersIsRefused(t *testing.T) {
	errs, _ := build(t, ticket, rule(`"type": "state_machine", "field": "status", "transitions": {"open": []}`)).Findings()
	mistake{item: "action/close", path: "patch.status", message: "allows no change"}.expectOnly(t, errs, problem.Invalid)
}
