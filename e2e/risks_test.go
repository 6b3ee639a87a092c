package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func employeeWith(fields string) harness.Item {
	return harness.NewItem("object", "employee", `{"label":"Employee","fields":{"name":{"type":"text"},`+fields+`}}`)
}

func onHire(condition string, nodes ...string) harness.Item {
	return harness.LineFlow("on_hire", `"type":"record_change"`, `{"objectName":"employee","triggerType":"record-after-create","condition":"`+condition+`"}`, nodes...)
}

func announces(text string) string {
	return `"type":"notify","config":{"recipients":"` + harness.AdminEmail + `","title":"Hired: ` + text + `"}`
}

func discardDrafts(c *harness.Client) {
	for _, draft := range c.Must("GET", "/api/v1/drafts", nil).Get("drafts").Array() {
		c.Must("DELETE", "/api/v1/drafts/"+draft.Get("type").Str+"/"+draft.Get("name").Str+"?ifRevision="+draft.Get("revision").Str, nil)
	}
}

func TestOnlyAnAdminReleasesWhatPassesOnAGuardedField(t *testing.T) {
	t.Parallel()
	const salary = `"salary":{"type":"number","label":"Annual pay","requiredPermissions":["payroll"]}`
	formula := func(source string) string { return `,"shown":{"type":"formula","expression":"` + source + `"}` }
	s := harness.Start(t)
	publisher := s.NewUser("publisher", "publisher")
	s.Admin.Publish(harness.NewItem("capability", "payroll", `{}`), employeeWith(salary))
	refused := func(items ...harness.Item) {
		t.Helper()
		publisher.Import(items...)
		hasStatus(t, publisher.Do("POST", "/api/v1/publish", publisher.Pending()), http.StatusForbidden, "only an admin", "can pass on")
	}
	for _, items := range [][]harness.Item{
		{employeeWith(`"pay":{"type":"number","renamedFrom":"salary","requiredPermissions":["payroll"]}`), onHire("true", announces("{record.pay}"))},
		{employeeWith(salary + formula("record.salary")), onHire("true", announces("{record.shown}"))},
		{onHire("record['sal'+'ary'] > 100", announces("someone"))},
	} {
		discardDrafts(s.Admin)
		refused(items...)
	}
	tab := browser.Open(t, s.URL)
	tab.Visit("/console/review")
	tab.SignIn("publisher@example.com", harness.Password)
	tab.Expect("can pass on “Annual pay” of “Employee”")
	tab.CheckUsable("review-guarded-field")

	hasStatus(t, publisher.Do("POST", "/api/v1/import", map[string]any{"items": []harness.Item{onHire("true", announces("{size({}) == 0 ? record.nmae : 'x'}"))}}),
		http.StatusUnprocessableEntity, "nmae")
	const waits = `"type":"wait","waitEventConfig":{"eventType":"timer","timerDuration":"PT1H"}`
	publisher.Publish(employeeWith(salary+formula("1")), onHire("true", announces("no salary is sent, {size({}) == 0 ? record.name : 'x'}"), waits, announces("{record.shown}")))
	s.Admin.Must("POST", "/api/v1/data/employee", `{"name":"Ann","salary":500}`)
	hasStatus(t, s.Admin.Do("GET", "/console/app/inbox", nil), http.StatusOK, "no salary is sent, Ann")

	// The flow stays as it is while the formula changes; then only Ann's waiting run still reads the formula.
	refused(employeeWith(salary + formula("record.salary")))
	discardDrafts(s.Admin)
	publisher.Publish(onHire("true", announces("someone")))
	refused(employeeWith(salary + formula("record.salary")))
	hasStatus(t, publisher.Do("GET", "/api/v1/drafts/object/employee", nil), http.StatusOK, "waiting runs")
}

func TestARollbackStatesItsTrueRisks(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	seed := func(records string) harness.Item {
		return harness.NewItem("seed", "employee", `{"object":"employee","records":[`+records+`]}`)
	}
	s.Admin.Publish(employeeWith(`"desk":{"type":"text"}`), seed(`{"name":"Ann"},{"name":"Bo"}`))
	seeded := s.Admin.Publish(seed(`{"name":"Ann"}`))
	removed := s.Admin.Publish(employeeWith(`"room":{"type":"text"}`))
	page := func(release int) string {
		return s.Admin.Do("GET", fmt.Sprint("/console/releases/", release), nil).Body
	}

	const redone = "would undo the rollback"
	s.Admin.Import(employeeWith(`"room":{"type":"text"},"floor":{"type":"text"}`))
	if !strings.Contains(page(removed), redone) {
		t.Error("the page says nothing of the draft that removes the field again")
	}
	s.Admin.Import(employeeWith(`"desk":{"type":"text"},"floor":{"type":"text"}`))
	if strings.Contains(page(removed), redone) {
		t.Error("the page warns of a draft that keeps the field")
	}
	if strings.Contains(page(seeded), "Inserts") {
		t.Error("the page says that the rollback inserts records")
	}
	s.NewUser("publisher", "publisher").Must("POST", fmt.Sprintf("/api/v1/releases/%d/rollback", seeded), `{}`)
}

func TestDraftsWarnOfWhatWillNotWork(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	agent := s.Admin.NewKey()
	answer := agent.MustTool("create_metadata", `{"type":"object","name":"employee","definition":{"enable":{"files":true,"activities":false,"trackHistory":false,"clone":false},
		"fields":{"name":{"type":"text","trackHistory":false},"desk":{"type":"text","trackHistory":false}},"listViews":{"all":{"columns":["name"],"allowPrinting":true}}}}`).Get("warnings")
	for _, key := range []string{"enable.activities", "enable.trackHistory", "fields.name.trackHistory", "listViews.all.allowPrinting"} {
		if !strings.Contains(answer.Raw, key+": this key has no effect") || len(answer.Array()) != 4 {
			t.Errorf("want four warnings, one of %s, in %s", key, answer.Raw)
		}
	}

	// No employee is ever created here, so the flow calls nothing.
	agent.Import(onHire("true", `"type":"http","config":{"url":"https://hr.example/hired","headers":{"Authorization":"Bearer {$secret.hr}"}}`))
	for _, step := range [][2]string{{"", "is not set"}, {`{"value":"v"}`, "has no host"}, {`{"value":"v","host":"other.example"}`, "a host that the flow does not call"}, {`{"value":"v","host":"hr.example"}`, ""}} {
		if step[0] != "" {
			s.Admin.Must("PUT", "/api/v1/secrets/hr", step[0])
		}
		for _, said := range []string{agent.MustTool("verify_drafts", `{}`).Get("warnings").Raw, s.Admin.Do("GET", "/console/review", nil).Body} {
			if step[1] == "" && strings.Contains(said, "will fail") || !strings.Contains(said, step[1]) || strings.Contains(said, "other.example") {
				t.Errorf("with %s, want %q in %.3000s", step[0], step[1], said)
			}
		}
	}
	s.Admin.Publish()
	tab := browser.Open(t, s.URL)
	tab.Visit("/console/admin/secrets")
	tab.SignIn(harness.AdminEmail, harness.Password)
	tab.Click("details.confirm summary")
	tab.Expect("break 1 flow")
	tab.CheckUsable("secrets-in-use")
	tab.Follow("details.confirm button")
	tab.Expect("these flows cannot use it: “Flow”")
	s.Admin.Must("PUT", "/api/v1/secrets/hr", `{"value":"v"}`)
	wantJSONAt(t, s.Admin.Must("DELETE", "/api/v1/secrets/hr", nil), "usedBy.#.name", `["on_hire"]`)
}

func TestAnExportKeepsEachItemsPackage(t *testing.T) {
	t.Parallel()
	from, to := harness.Start(t), harness.Start(t)
	from.Admin.Must("POST", "/api/v1/packages", `{"id":"org.example.hr"}`)
	from.Admin.Must("POST", "/api/v1/import", map[string]any{"packageId": "org.example.hr", "items": []harness.Item{employeeWith(`"desk":{"type":"text"}`)}})
	from.Admin.Publish(harness.NewItem("object", "book", libraryBook))
	folder, source, target := filepath.Join(t.TempDir(), "app"), from.Admin.NewKey(), to.Admin.NewKey()
	saved := filepath.Join(saveFiles(t, t.TempDir(), "export.json", source.Do("GET", "/api/v1/export", nil).Body), "export.json")
	expectCommand(t, through(source, "export", folder), 0)
	expectCommand(t, []string{"check", folder}, 0)

	expectCommand(t, through(target, "import", folder), 1, `package "org.example.hr"`, "have an admin create it")
	to.Admin.Must("POST", "/api/v1/packages", `{"id":"org.example.hr"}`)
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"import", folder}, `["default","org.example.hr"]`},
		{[]string{"import", saved}, `["default","org.example.hr"]`},
		{[]string{"import", saved, "--package-id", "default"}, `["default","default"]`},
	} {
		discardDrafts(to.Admin)
		expectCommand(t, through(target, c.args...), 0, "Drafted 2 items")
		wantJSONAt(t, to.Admin.Must("GET", "/api/v1/drafts", nil), "drafts.#.packageId", c.want)
	}

	expectCommand(t, through(source, "export", folder, "--package-id", "default", "--prune"), 0)
	if _, err := os.Stat(filepath.Join(folder, "draftgate-packages.json")); !os.IsNotExist(err) {
		t.Errorf("the list of packages outlives its items: %v", err)
	}
}
