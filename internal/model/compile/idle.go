package compile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// An idleKey promises behaviour that the server does not have. It is accepted, so that what was written for
// ObjectStack can be drafted, and draws a warning. Keys that only style are not listed. Remove a key once it works.
type idleKey struct {
	// path leads to the key. A * stands for each member or element, and ** for any number of those.
	path string
	// promises reports whether a value asks for the behaviour. If it is nil, any value does that is not false or empty.
	promises func(gjson.Result) bool
	advice   string
}

func idle(advice string, paths ...string) (keys []idleKey) {
	for _, path := range paths {
		keys = append(keys, idleKey{path: path, advice: advice})
	}
	return keys
}

func idleIf(promises func(gjson.Result) bool, advice, path string) []idleKey {
	return []idleKey{{path, promises, advice}}
}

func is(values ...string) func(gjson.Result) bool {
	return func(v gjson.Result) bool { return slices.Contains(values, v.String()) }
}

// setsMoreThan is for an object of which one member works.
func setsMoreThan(works string) func(gjson.Result) bool {
	return func(v gjson.Result) bool {
		members := v.Map()
		delete(members, works)
		return len(members) > 0
	}
}

func under(keys []idleKey, places ...string) (placed []idleKey) {
	for _, place := range places {
		for _, key := range keys {
			placed = append(placed, idleKey{place + "." + key.path, key.promises, key.advice})
		}
	}
	return placed
}

const (
	allTracked = "every change of every field is kept in the history"
	unfolded   = "sections are always shown open"
	oneByOne   = "the action runs once for each record, so remove it"
	offered    = "every choice is offered; to limit a field's options, give visibleWhen on the object's option"
)

var (
	idleInFields = slices.Concat(
		idleIf(is("false"), allTracked, "trackHistory"),
		idle("a date is not marked as overdue; give the list a tab that filters on it", "dueLike"),
		idle("the text is not shown or checked as a link; use a lookup", "referenceVia"),
		idle("any value between min and max is taken; limit the decimals with scale, or add a validation", "step"),
		idle("a lookup offers only existing records", "allowCreate"),
		idle("a lookup offers records by their titles alone", "lookupColumns", "descriptionField"),
		idle("a line's input follows the child's own field; put it there", "inlineColumns.*.readonlyWhen", "inlineColumns.*.requiredWhen", "inlineColumns.*.expr", "inlineColumns.*.autofill"),
		idleIf(is("dynamic"), "all amounts of a field are in one currency", "currencyConfig.currencyMode"),
	)
	idleInActions = slices.Concat(
		idle("the console shows successMessage and returns to the record, so remove it", "onSuccess", "resultDialog", "undoable", "newTabUrl", "outcomeMessages"),
		idleIf(is("aggregate"), oneByOne, "execution"),
		idle("an action calls no API; start a flow that has an http node", "method", "bodyExtra", "bodyShape"),
		idle("agents are told only descriptions; say it there, or give the parameter options", "ai.outputSchema", "ai.paramHints.*.enum", "ai.paramHints.*.examples"),
		idle("to start from the record's value, use defaultFromRow", "params.*.carryOver"),
	)
	idleInLists = slices.Concat(
		idle("rows are not coloured; show a select field, whose options can have colours", "rowColor", "conditionalFormatting"),
		idle("every list has the same controls, and a row opens its record's page", "selection", "navigation", "allowPrinting",
			"pagination.pageSizeOptions", "userFilters.fields.*.showCount", "grouping.fields.*.collapsed"),
		idleIf(setsMoreThan("editInline"), "every list has the same controls, and only editInline can be switched off", "userActions"),
		idle("a card is headed by its record's title; show the field in columns", "kanban.titleField"),
		idle("a calendar shows whole days", "calendar.allDayField"),
		idleIf(is("inline", "modal"), "a new record is entered on a page of its own", "addRecord.mode"),
		idle("to open the list filtered, give it a tab with isDefault", "userFilters.fields.*.defaultValues"),
		idle(offered, "userFilters.fields.*.options.*.visibleWhen", "bulkActionDefs.*.params.*.options.*.visibleWhen"),
		idleIf(func(v gjson.Result) bool { return v.Get("type").Str == "personal" }, "everyone who may read the object sees the list, so remove it", "sharing"),
		idleIf(is("aggregate"), oneByOne, "bulkActionDefs.*.execution"),
	)
	idleInForms = slices.Concat(
		idleIf(is("tabbed", "wizard"), "every form is one page of sections; for steps, use a flow with screens", "type"),
		idle("every form has the same buttons", "buttons", "allowSkip"),
		idle("the next page opens at once", "submitBehavior.delayMs"),
		under(slices.Concat(
			idle(unfolded, "collapsible", "collapsed"),
			idle("give dependsOn on the object's field", "fields.*.dependsOn"),
			idle(offered, "fields.*.options.*.visibleWhen"),
		), "sections.*", "groups.*"),
	)
)

var idleKeys = map[metadata.Type][]idleKey{
	metadata.TypeObject: slices.Concat(
		idleIf(is("false"), allTracked, "enable.trackHistory"),
		idleIf(is("false"), "every record has a timeline", "enable.activities"),
		idle("a record's timeline has its changes, comments and approvals; add a child object for other activities", "activityMilestones"),
		idle("there are no share links; share records with signed-in users through a sharing_rule", "publicSharing.enabled"),
		idle("records have no button that copies them; add an action with a flow", "enable.clone"),
		idle("a record's heading has no picture; name the field in highlightFields", "imageField"),
		idle("no progress bar is drawn; name the field in highlightFields", "stageField"),
		idle("there are no external users, so sharingModel holds for everyone", "externalSharingModel"),
		idleIf(gjson.Result.Exists, "every object has the system fields", "systemFields"),
		idle(unfolded, "fieldGroups.*.collapsible", "fieldGroups.*.collapsed"),
		idleIf(is("collapsed", "expanded"), unfolded, "fieldGroups.*.collapse"),
		under(idleInFields, "fields.*"), under(idleInActions, "actions.*"), under(idleInLists, "listViews.*"),
	),
	metadata.TypeView:   slices.Concat(under(idleInLists, "list", "listViews.*"), under(idleInForms, "form", "formViews.*")),
	metadata.TypeAction: idleInActions,
	metadata.TypeApp: slices.Concat(
		idle("the console has no agent of its own; people connect theirs", "defaultAgent"),
		idle("an app has no selectors; give its lists filters", "contextSelectors"),
		idle("the entry is always shown; use requiredPermissions or visible", "**.requiresService"),
	),
	metadata.TypeDashboard: slices.Concat(
		idle("a dashboard has no buttons; put actions in an app's menu", "header.actions"),
		idle("a click on a chart opens its records, and it has no marks of its own", "widgets.*.chartConfig.interaction", "widgets.*.chartConfig.annotations"),
		idle("the widget is always shown", "widgets.*.requiresService"),
	),
	metadata.TypeFlow: slices.Concat(
		idle("a webhook's address ends in the flow's name", "nodes.*.config.hookId"),
		idle("nothing is checked against it; declare the flow's inputs in variables", "nodes.*.inputSchema"),
	),
	metadata.TypeDataset:  idle("records without a value are always grouped under the same word", "dimensions.*.nullLabel"),
	metadata.TypePosition: idle("only an admin assigns positions", "delegatable"),
	metadata.TypeEmailTemplate: slices.Concat(
		idle("all mail comes from the server's sender; give replyTo", "fromOverride"),
		idleIf(func(v gjson.Result) bool { return !strings.HasPrefix(v.Str, "en") }, "dates and numbers are written in English; give dates a pattern, as in date:'DD.MM.YYYY'", "locale"),
	),
	metadata.TypeSeed:  idle("the records are loaded whatever the language", "locale"),
	metadata.TypeSkill: idle("only the objects in knowledge.indexes are searched", "knowledge.topics", "knowledge.sources"),
	metadata.TypeManifest: slices.Concat(
		idle("nothing is installed or checked by it; draft what the package needs along with it", "dependencies"),
		idle("it grants and limits nothing; use permission sets", "permissions"),
	),
}

// IdleKeys warns of the keys of the item's definition that promise behaviour and have none.
// Each gives one warning, however often it is written.
func (c *Context) IdleKeys(definition []byte) {
	for _, key := range idleKeys[c.self.Type] {
		// Few definitions have such keys, so search for the name before walking the JSON.
		if !bytes.Contains(definition, []byte(key.path[strings.LastIndexByte(key.path, '.')+1:])) {
			continue
		}
		var places []problem.Path
		key.find(gjson.ParseBytes(definition), "", key.path, &places)
		if len(places) == 0 {
			continue
		}
		elsewhere := ""
		if len(places) > 1 {
			elsewhere = fmt.Sprintf(", in any of its %d places", len(places))
		}
		c.Warnf(places[0], "this key has no effect%s; %s", elsewhere, key.advice)
	}
}

func (k idleKey) find(v gjson.Result, at problem.Path, path string, places *[]problem.Path) {
	step, rest, _ := strings.Cut(path, ".")
	switch {
	case path == "":
		if k.promises != nil && k.promises(v) || k.promises == nil && asks(v) {
			*places = append(*places, at)
		}
	case v.Type != gjson.JSON:
	case step == "*" || step == "**":
		if step == "**" {
			k.find(v, at, rest, places)
			rest = path
		}
		for name, member := range v.ForEach {
			k.find(member, at.Key(name.String()), rest, places)
		}
	default:
		if member := v.Get(step); member.Exists() {
			k.find(member, at.Key(step), rest, places)
		}
	}
}

// asks reports whether a value is more than false, zero or empty.
func asks(v gjson.Result) bool {
	if v.Type == gjson.JSON {
		for range v.ForEach {
			return true
		}
		return false
	}
	return v.Bool() || v.Str != ""
}
