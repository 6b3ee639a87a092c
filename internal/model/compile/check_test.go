package compile_test

import (
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// helpDesk is a valid application, which each case changes in one place.
var helpDesk = map[string]string{
	"object/team": `{"fields": {
		"name": {"type": "text", "required": true},
		"hours": {"type": "summary", "summaryOperations": {"object": "ticket", "field": "hours", "function": "sum", "filter": {"status": "open"}}}}}`,
	"object/ticket": `{"fields": {
		"subject": {"type": "text", "required": true},
		"code": {"type": "text", "unique": true},
		"status": {"type": "select", "options": [{"label": "Open", "value": "open", "default": true}, {"label": "Done", "value": "closed"}]},
		"due": {"type": "date"},
		"hours": {"type": "number", "min": 0, "scale": 1},
		"cost": {"type": "formula", "expression": "record.hours * 80"},
		"pin": {"type": "secret"},
		"agent": {"type": "user"},
		"team": {"type": "lookup", "reference": "team"}}}`,
	"view/ticket": `{"list": {"columns": ["subject", "status"], "rowActions": ["close"]},
		"listViews": {"late": {"columns": ["subject"], "filter": [{"field": "due", "operator": "before", "value": "{today}"}]}},
		"form": {"sections": [{"fields": ["subject", {"field": "hours", "visibleWhen": "record.status == 'closed'"}]}]}}`,
	"dataset/work": `{"label": "Work", "object": "ticket", "include": ["team"],
		"dimensions": [{"name": "status", "field": "status"}, {"name": "team", "field": "team.name"}],
		"measures": [{"name": "tickets", "aggregate": "count"}, {"name": "hours", "aggregate": "sum", "field": "hours"}]}`,
	"dataset/teams": `{"label": "Teams", "object": "team", "dimensions": [], "measures": [{"name": "teams", "aggregate": "count"}]}`,
	"dashboard/desk": `{"label": "Desk", "dateRange": {"field": "due"}, "widgets": [
		{"id": "load", "type": "bar", "dataset": "work", "dimensions": ["status"], "values": ["tickets"], "options": {"sortBy": "tickets"}},
		{"id": "teams", "dataset": "teams", "values": ["teams"], "filterBindings": {"dateRange": false}}]}`,
	"report/by_team": `{"label": "By team", "dataset": "work", "rows": ["team"], "values": ["hours"], "order": [{"by": "hours"}]}`,
	"flow/postpone": `{"label": "Postpone", "type": "autolaunched", "variables": [{"name": "days", "type": "number", "isInput": true}],
		"nodes": [{"id": "start", "type": "start", "label": "Start"},
			{"id": "tell", "type": "notify", "label": "Tell", "config": {"recipients": "{record.agent}", "title": "Postponed by {days}"}}],
		"edges": [{"id": "e1", "source": "start", "target": "tell"}]}`,
	"action/postpone": `{"label": "Postpone", "objectName": "ticket", "type": "flow", "target": "postpone", "params": [{"name": "days", "type": "number"}]}`,
	"action/close": `{"label": "Close", "objectName": "ticket", "operation": "update", "patch": {"status": "closed"}, "params": [{"field": "hours"}],
		"requiredPermissions": ["desk.close"], "ai": {"exposed": true, "description": "Closes one open ticket and books the hours spent on it."}}`,
	"app/desk":              `{"label": "Desk", "navigation": [{"id": "late", "type": "object", "label": "Late", "objectName": "ticket", "viewName": "late"}]}`,
	"capability/desk.close": `{}`,
	"permission/agents": `{"objects": {"ticket": {"allowRead": true}}, "systemPermissions": ["desk.close"],
		"rowLevelSecurity": [{"name": "mine", "object": "ticket", "operation": "all", "using": "agent == current_user.id"}]}`,
	"position/agent":     `{"label": "Agent", "permissionSets": ["agents"]}`,
	"sharing_rule/queue": `{"type": "criteria", "object": "ticket", "condition": "status == 'open'", "sharedWith": {"type": "position", "value": "agent"}}`,
	"seed/team":          `{"records": [{"name": "Billing"}]}`,
	"seed/ticket":        `{"externalId": "subject", "records": [{"subject": "Refund", "team": "Billing", "due": {"dialect": "cel", "source": "daysFromNow(3)"}}]}`,
	"skill/triage":       `{"label": "Triage", "tools": ["query_*", "action_close"]}`,
	"manifest/desk":      `{"id": "org.example.desk"}`,
}

func keyOf(item string) metadata.Key {
	itemType, name, _ := strings.Cut(item, "/")
	return metadata.Key{Type: metadata.Type(itemType), Name: name}
}

// build returns helpDesk with a merge patch applied to one item, which may be new.
func build(t testing.TB, changed, patch string) *catalog.Catalog {
	t.Helper()
	var items []catalog.Item
	for item, definition := range helpDesk {
		if item != changed {
			items = append(items, catalog.Item{Key: keyOf(item), Raw: []byte(definition)})
		}
	}
	definition, exists := helpDesk[changed]
	if !exists {
		definition = "{}"
	}
	patched, err := jsonpatch.MergePatch([]byte(definition), []byte(patch))
	if err != nil {
		t.Fatal(err)
	}
	return catalog.Build(append(items, catalog.Item{Key: keyOf(changed), Raw: patched})...)
}

// mistake is a change to an item, and the one finding that it causes in the whole application.
type mistake struct{ item, patch, path, message string }

func (m mistake) expectOnly(t *testing.T, findings problem.List, code problem.Code) {
	t.Helper()
	if len(findings) != 1 || findings[0].Type+"/"+findings[0].Name != m.item || string(findings[0].Path) != m.path ||
		findings[0].Code != code || !strings.Contains(findings[0].Message, m.message) || !strings.Contains(findings[0].Message, "; ") {
		t.Errorf("%s %s\nwant one %s at %s with %q and a fix, got:\n%s", m.item, m.patch, code, m.path, m.message, strings.Join(findings.Strings(), "\n"))
	}
}

func expectErrors(t *testing.T, code problem.Code, mistakes ...mistake) {
	t.Helper()
	for _, m := range mistakes {
		errs, _ := build(t, m.item, m.patch).Findings()
		m.expectOnly(t, errs, code)
	}
}

// field is a patch that adds the field extra to an object.
func field(definition string) string { return fmt.Sprintf(`{"fields": {"extra": %s}}`, definition) }

// rule is a patch that gives an object a validation named rule.
func rule(keys string) string {
	return fmt.Sprintf(`{"validations": [{"name": "rule", "message": "No.", %s}]}`, keys)
}

// misspelt is a patch that misspells a top-level key of an item.
func misspelt(item, key, as string) string {
	return fmt.Sprintf(`{%q: null, %q: %s}`, key, as, gjson.Get(helpDesk[item], key).Raw)
}
