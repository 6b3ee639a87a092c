package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// A project and its tasks point at each other, so neither could be drafted first.
const projectItems = `
	{"type":"object","name":"project","definition":{"label":"Project","fields":{"name":{"type":"text","required":true},"next_task":{"type":"lookup","reference":"task"}}}},
	{"type":"object","name":"task","definition":{"label":"Task","fields":{"name":{"type":"text","required":true},"project":{"type":"lookup","reference":"project"},"done":{"type":"boolean"}}}},
	{"type":"object","name":"timesheet","definition":{"label":"Timesheet","fields":{"hours":{"type":"number"},"task":{"type":"lookup","reference":"task"}}}},
	{"type":"view","name":"task","definition":{"list":{"type":"grid","columns":["name","project","done"]}}},
	{"type":"dataset","name":"work","definition":{"label":"Work","object":"task","dimensions":[{"name":"project","field":"project"}],"measures":[{"name":"tasks","aggregate":"count"}]}},
	{"type":"dashboard","name":"progress","definition":{"label":"Progress","widgets":[{"id":"by_project","type":"bar","dataset":"work","dimensions":["project"],"values":["tasks"]}]}},
	{"type":"flow","name":"next_up","definition":{"label":"Next up","type":"record_change","edges":[{"id":"e","source":"s","target":"point"}],"nodes":[
		{"id":"s","type":"start","label":"New task","config":{"objectName":"task","triggerType":"record-after-create","condition":"record.project != null"}},
		{"id":"point","type":"update_record","label":"Point at it","config":{"objectName":"project","filter":{"id":"{record.project}"},"fields":{"next_task":"{record.id}"}}}]}},
	{"type":"seed","name":"project","definition":{"object":"project","records":[{"name":"Launch"}]}},
	{"type":"seed","name":"task","definition":{"object":"task","records":[{"name":"Plan","project":"Launch"},{"name":"Build","project":"Launch"}]}}`

func blueprintOf(items string, questions ...string) string {
	return fmt.Sprintf(`{"blueprint":{"summary":"Track <b>projects</b> and their tasks.","assumptions":["A task belongs to one project."],"questions":%s,"items":[%s]}}`, []byte(harness.JSON(questions)), items)
}

func draftCount(c *harness.Client) int64 {
	return c.Must("GET", "/api/v1/drafts", nil).Get("drafts.#").Int()
}

func TestBlueprintFromProposalToSeededRecords(t *testing.T) {
	s := harness.Start(t)
	agent := s.Admin.NewKey()
	proposed := agent.MustTool("propose_blueprint", blueprintOf(projectItems, "Do you bill by the hour?"))
	apply := map[string]string{"blueprintId": proposed.Get("blueprintId").Str}
	if got := agent.Tool("apply_blueprint", apply); got.Get("code").Str != "not_approved" || draftCount(agent) != 0 {
		t.Fatalf("before approval: %s", got.Raw)
	}

	tab := openConsole(t, s, proposed.Get("approveUrl").Str)
	tab.Expect("Track <b>projects</b>", "A task belongs to one project.", "Do you bill by the hour?")
	tab.CheckUsable("blueprint")
	if got := tab.Count(`svg a[href^="#object-"]`); got != 3 {
		t.Errorf("the diagram has %d objects", got)
	}
	tab.Fill(`[name="answer.0"]`, "No, by the project.")
	tab.Click(`[value="object-project"]`)
	tab.Follow("#approve")
	tab.Expect(`"project"`, "awaits approval")
	if got := tab.Value(`[name="answer.0"]`); got != "No, by the project." {
		t.Errorf("the refused form lost the answer: %q", got)
	}
	tab.Click(`[value="object-project"]`)
	tab.Click(`[value="object-timesheet"]`)
	tab.Click("#object-task summary")
	tab.Fill(`[name="object-task"]`, strings.Replace(tab.Value(`[name="object-task"]`), `"Task"`, `"Job"`, 1))
	tab.Follow("#approve")
	tab.Expect("Approved.")
	tab.Visit("/console/blueprints")
	tab.CheckUsable("blueprints")

	applied := agent.MustTool("apply_blueprint", apply)
	if applied.Get("status").Str != "drafted" || applied.Get("answers.0.answer").Str != "No, by the project." || draftCount(agent) != 8 {
		t.Fatalf("applied: %s", applied)
	}
	agent.MustTool("update_metadata", `{"type":"object","name":"task","patch":{"fields":{"due":{"type":"date"}}}}`)
	before := agent.Pending()
	if again := agent.MustTool("apply_blueprint", apply); again.Get("status").Str != "unchanged" || agent.Pending() != before {
		t.Errorf("applying twice changed something: %s", again)
	}

	tab.Visit(applied.Get("reviewUrl").Str)
	tab.Follow("#publish")
	if got := agent.MustTool("list_objects", nil).Get("objects.#.label").Raw; got != `["Project","Job"]` {
		t.Errorf("objects: %s", got)
	}
	launch := agent.MustTool("query_records", `{"objectName":"project"}`).Get("records.0.id").Str
	if got := agent.MustTool("query_records", `{"objectName":"task","where":{"project":"`+launch+`"}}`); got.Get("total").Int() != 2 {
		t.Errorf("seeded tasks: %s", got)
	}
}

func TestBlueprintRefusals(t *testing.T) {
	s := harness.Start(t, "--four-eyes")
	agent, other := s.Admin.NewKey(), s.NewUser("other", "admin")
	const note = `{"type":"object","name":"note","definition":{"fields":{"about":{"type":"lookup","reference":"topic"}}}}`
	for blueprint, want := range map[string]string{
		blueprintOf(note): "object.note.fields.about.reference: ",
		blueprintOf(projectItems, "1?", "2?", "3?"): "blueprint.questions: the array has 3 elements; give at most 2",
	} {
		if got := agent.Tool("propose_blueprint", blueprint); !got.IsError || !strings.HasPrefix(got.Get("errors.0").Str, want) {
			t.Errorf("got %s, want %s", got.Raw, want)
		}
	}
	propose := func(items string) (path string, apply map[string]string) {
		id := agent.MustTool("propose_blueprint", blueprintOf(items)).Get("blueprintId").Str
		return "/api/v1/blueprints/" + id, map[string]string{"blueprintId": id}
	}
	wantRefusal := func(apply map[string]string, code string) {
		t.Helper()
		before := agent.Pending()
		if got := agent.Tool("apply_blueprint", apply); got.Get("code").Str != code || agent.Pending() != before {
			t.Errorf("got %s, want %s and no draft", got.Raw, code)
		}
	}

	path, apply := propose(projectItems)
	for _, c := range []*harness.Client{agent, s.NewUser("member", "member")} {
		if got := c.Do("POST", path+"/approve", nil); got.Status != http.StatusForbidden {
			t.Error(got)
		}
	}
	other.Must("POST", path+"/return", `{"comment":"Leave out timesheets."}`)
	wantRefusal(apply, "not_approved")
	if got := agent.MustTool("get_context", nil); got.Get("feedback.0.comment").Str != "Leave out timesheets." || got.Get("blueprints.0.state").Str != "returned" {
		t.Errorf("context: %s", got)
	}

	other.Must("POST", path+"/approve", nil)
	agent.MustTool("create_metadata", `{"type":"object","name":"timesheet","definition":{"fields":{"week":{"type":"date"}}}}`)
	wantRefusal(apply, "conflict")

	agent.MustTool("create_metadata", `{"type":"object","name":"topic","definition":{"fields":{"name":{"type":"text"}}}}`)
	path, apply = propose(note)
	other.Must("POST", path+"/approve", nil)
	agent.MustTool("discard_draft", `{"type":"object","name":"topic"}`)
	wantRefusal(apply, "conflict")

	// Nor does it overwrite work done before its approval, and it says what it replaces.
	agent.MustTool("create_metadata", `{"type":"object","name":"topic","definition":{"fields":{"name":{"type":"text"}}}}`)
	const topic = `{"type":"object","name":"topic","definition":{"fields":{"title":{"type":"text"}}}}`
	if got := agent.MustTool("propose_blueprint", blueprintOf(topic)).Get("warnings.0").Str; !strings.Contains(got, "replaces it whole, which changes fields.name") {
		t.Errorf("the warning is %q", got)
	}
	path, _ = propose(topic)
	agent.MustTool("update_metadata", `{"type":"object","name":"topic","patch":{"label":"Subject"}}`)
	if got := other.Do("POST", path+"/approve", nil); got.Status != http.StatusConflict {
		t.Error(got)
	}
	agent.MustTool("discard_draft", `{"type":"object","name":"topic"}`)

	// Whoever proposed a blueprint wrote its drafts, also if another applies it.
	agent.MustTool("discard_draft", `{"type":"object","name":"timesheet"}`)
	path, apply = propose(projectItems)
	other.Must("POST", path+"/approve", nil)
	other.NewKey().MustTool("apply_blueprint", apply)
	if got := s.Admin.Do("POST", "/api/v1/publish", agent.Pending()); got.Status != http.StatusForbidden {
		t.Error(got)
	}
}

func TestEmptyConsoleOffersTheExample(t *testing.T) {
	if stdout, stderr, exitCode := harness.CLI(t, "check", "--json", "../examples/helpdesk"); exitCode != 0 || strings.Contains(stdout, `"message"`) {
		t.Fatalf("check: %s%s", stdout, stderr)
	}
	s := harness.Start(t)
	tab := openConsole(t, s, "/")
	tab.Follow("#load-example")
	agent := s.Admin.NewKey(harness.AllScopes...)
	if got := agent.MustTool("verify_drafts", nil); !got.Get("ok").Bool() || got.Get("tests.#").Int() != 3 {
		t.Fatalf("verify: %s", got)
	}
	tab.Follow("#publish")
	premium := agent.MustTool("query_records", `{"objectName":"desk_customer","where":{"plan":"premium"}}`).Get("records.0.id").Str
	id := agent.MustTool("create_record", `{"objectName":"desk_ticket","data":{"subject":"Help","customer":"`+premium+`"}}`).Get("id").Str
	agent.On("ask").MustTool("action_desk_solve", `{"recordId":"`+id+`","params":{"resolution":"Helped."}}`)
	if got := agent.MustTool("get_record", `{"objectName":"desk_ticket","recordId":"`+id+`"}`); got.Get("priority").Str != "urgent" || got.Get("solved_on").Str == "" {
		t.Errorf("the flows did not run: %s", got)
	}
}
