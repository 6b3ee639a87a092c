package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/jsondoc"
	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestCheckReportsAndExitsForCI(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(corpus.Root(), "internal", "model", "typedocs", "examples"))); err != nil {
		t.Fatal(err)
	}
	stdout, stderr, exit := harness.CLI(t, "check", "--json", dir)
	if report := gjson.Parse(stdout); exit != 0 || report.Get("items").Int() == 0 || report.Get("errors").Raw != "[]" || report.Get("warnings").Raw != "[]" {
		t.Fatalf("a valid package gives %d: %s%s", exit, stdout, stderr)
	}

	view := filepath.Join(dir, "shelf.view.json")
	if err := os.WriteFile(view, []byte(`{"list": {"columns": ["nmae\u001b"]}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	stdout, stderr, exit = harness.CLI(t, "check", dir)
	if exit != 1 || !strings.HasPrefix(stdout, view+": error: list.columns.0: ") || strings.Contains(stdout, "\x1b") || !strings.Contains(stderr, "1 error,") {
		t.Errorf("a mistake gives %d: %q %q", exit, stdout, stderr)
	}
	stdout, _, exit = harness.CLI(t, "check", "--json", dir)
	if got := gjson.Get(stdout, "errors.#.[type,name,path,code]|@ugly").Raw; exit != 1 || got != `[["view","shelf","list.columns.0","invalid"]]` {
		t.Errorf("as JSON a mistake gives %d: %s", exit, stdout)
	}
}

func TestAnAppIsDraftedOneItemAtATime(t *testing.T) {
	items := corpus.Items(t, "crm")
	server := harness.Start(t)
	agent := server.Admin.NewKey()
	order := []string{"crm_account", "crm_contact", "crm_opportunity", "crm_opportunity_line_item", "crm_lead", "crm_activity"}
	slices.SortStableFunc(items, func(a, b corpus.Item) int { return slices.Index(order, a.Name) - slices.Index(order, b.Name) })
	for _, itemType := range []string{"object", "view", "dataset", "dashboard", "flow"} {
		for _, item := range items {
			if item.Type != itemType {
				continue
			}
			definition := jsontext.Value(item.Definition)
			if item.Type == "view" && item.Name == "crm_lead" {
				var err error
				if definition, _, err = jsondoc.Merge(definition, []byte(`{"formViews": {"web_to_lead": null}}`)); err != nil {
					t.Fatal(err)
				}
			}
			agent.MustTool("create_metadata", map[string]any{"type": item.Type, "name": item.Name, "definition": definition})
			// Its summary names a child that can only be drafted after it.
			if item.Type == "object" && item.Name == "crm_opportunity" && agent.MustTool("verify_drafts", "{}").Get("ok").Bool() {
				t.Error("a summary of a missing object could be published")
			}
		}
	}
	server.Admin.Publish()
	if state := agent.MustTool("describe_metadata", `{"type": "flow", "name": "crm_convert_lead_wizard"}`).Get("state").Str; state != "published" {
		t.Errorf("the flow is %s", state)
	}
}

func TestTheSupportedPartOfTheExampleAppsIsPublished(t *testing.T) {
	for app, object := range map[string]string{"crm": "crm_opportunity", "todo": "todo_task"} {
		dir, server := corpus.Dir(t, app), harness.Start(t)
		agent := server.Admin.NewKey()
		if stdout, stderr, exit := harness.CLI(t, "import", dir, "--skip-unsupported", "--url", server.URL, "--key", agent.Key); exit != 0 {
			t.Fatalf("%s: %s%s", app, stdout, stderr)
		}
		server.Admin.Publish()
		seeded := agent.MustTool("query_records", map[string]string{"objectName": object}).Get("total").Int()
		if want := map[string]int64{"crm": 12, "todo": 8}[app]; seeded != want {
			t.Errorf("%s has %d records, want %d", object, seeded, want)
		}
	}
}
