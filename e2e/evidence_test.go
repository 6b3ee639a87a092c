package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestTheReviewLeadsWithWhatWouldHaveHappened(t *testing.T) {
	t.Parallel()
	escalate := func(from int) harness.Item {
		return harness.NewItem("flow", "escalate", fmt.Sprintf(`{"label":"Escalate","type":"record_change","nodes":[
			{"id":"start","type":"start","label":"An invoice is created","config":{"objectName":"invoice","triggerType":"record-after-create","condition":"record.amount > %d"}},
			{"id":"size","type":"decision","label":"Very large?"},
			{"id":"board","type":"notify","label":"Tell the board","config":{"recipients":%[2]q,"title":"Very large"}},
			{"id":"tell","type":"notify","label":"Tell finance","config":{"recipients":%[2]q,"title":"{record.name}"}}],
			"edges":[{"id":"a","source":"start","target":"size"},{"id":"b","source":"size","target":"board","condition":"record.amount > 90000"},
			{"id":"c","source":"size","target":"tell","isDefault":true}]}`, from, harness.AdminEmail))
	}
	s := harness.Start(t)
	s.Admin.Publish(escalate(2200),
		harness.NewItem("object", "invoice", `{"label":"Invoice","pluralLabel":"Invoices","fields":{"name":{"type":"text"},"amount":{"type":"currency"},"margin":{"type":"percent"}}}`),
		harness.NewItem("permission", "sales", `{"objects":{"invoice":{"allowRead":true}},"fields":{"invoice.margin":{"readable":false}}}`))
	seller := s.Admin.Must("POST", "/api/v1/users", `{"email":"sales@example.com","password":"long enough password","role":"member","permissionSets":["sales"]}`).Get("id").Str
	var invoices []string
	for i := 1; i <= 24; i++ {
		invoices = append(invoices, fmt.Sprintf(`{"name":"Invoice %d","amount":%d}`, i, 100*i))
	}
	s.Admin.Must("POST", "/api/v1/data/invoice", "["+strings.Join(invoices, ",")+"]")
	agent := s.Anonymous().With("x-api-key", s.Admin.Must("POST", "/api/v1/keys", `{"name":"Claude Code"}`).Get("key").Str)
	agent.Import(escalate(500), harness.NewItem("permission", "sales", `{"objects":{"invoice":{"allowRead":true,"viewAllRecords":true}}}`))
	agent.MustTool("update_metadata", `{"type":"object","name":"invoice","patch":{"validations":[{"type":"script","name":"minimum_amount","condition":"record.amount < 300","message":"Too small"}]}}`)

	const figures = `[replayed,complete,flows.0.live.runs,flows.0.drafted.notifications,rules.0.rule,rules.0.refused,access.0.read.gained,access.0.fields.gained]`
	for _, got := range []string{agent.MustTool("preview_impact", `{}`).Get(figures).Raw, agent.Must("GET", "/api/v1/impact?days=7", nil).Get(figures).Raw} {
		if want := `[24,true,2,19,"minimum_amount",2,24,["margin"]]`; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	tab := openConsole(t, s, "/console/review")
	tab.WaitFor("#evidence .finding")
	tab.Expect("would have run 19 times instead of 2, and sent 17 more notifications", "would have refused 2 saves", "1 person could newly read 24 Invoices", "the field Margin")
	tab.CheckUsable("review-evidence")
	tab.Click("#evidence summary")
	if never := browser.Eval[string](tab, `document.querySelector("#evidence .node.never").textContent`); !strings.Contains(never, "Tell the board") {
		t.Errorf("the step that is never reached is %q", never)
	}
	tab.CheckUsable("review-evidence-open")
	tab.Follow(`#evidence a[href*="/path/"]`)
	if taken := tab.Count(".node.taken"); taken != 3 {
		t.Errorf("the path has %d steps", taken)
	}

	tab.Visit("/console/review")
	tab.Click("#choose-flow-escalate")
	tab.WaitFor("#evidence .card-body:not(:has(.graph)) .finding")
	tab.Click("#evidence .finding:not(.bad) summary")
	tab.Follow(`#evidence a[href*="/access/"]`)
	tab.Expect("Could newly read", "Invoice 24")
	tab.CheckUsable("evidence-access")

	list := "/console/preview/as/" + seller + "/objects/invoice"
	tab.Visit(list)
	tab.Expect("what sales@example.com would see", "Invoice 24", "Margin")
	tab.CheckUsable("preview-as")
	agent.Must("DELETE", "/api/v1/drafts/permission/sales", nil)
	if page := s.Admin.Do("GET", list, nil); page.Status != http.StatusOK || strings.Contains(page.Body, "Invoice 24") || strings.Contains(page.Body, "Margin") {
		t.Errorf("without the draft, the preview shows %v", page)
	}
}
