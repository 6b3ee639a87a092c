package e2e

import (
	"net/http"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestAFailureIsDiscussedMendedAndRetried(t *testing.T) {
	t.Parallel()
	s := harness.Start(t)
	book := func(text string) harness.Item {
		return harness.LineFlow("book", `"type":"record_change","runAs":"system"`, `{"objectName":"bill","triggerType":"record-after-create"}`,
			`"type":"create_record","config":{"objectName":"posting","fields":{"text":"`+text+`"}}`)
	}
	s.Admin.Publish(harness.NewItem("object", "bill", `{"label":"Bill","fields":{"name":{"type":"text"},"account":{"type":"text"}}}`),
		harness.NewItem("object", "posting", `{"label":"Posting","fields":{"text":{"type":"text","required":true}}}`), book("{record.account}"))
	ann := s.NewUser("ann", "admin")
	id := s.Admin.Must("POST", "/api/v1/data/bill", `{"name":"Paper"}`).Get("id").Str
	s.Admin.Must("POST", "/api/v1/data/bill", `{"name":"Ink"}`)
	agent := s.Admin.NewKey()
	wantJSONAt(t, agent.MustTool("get_context", `{}`), "failingFlows.#.[flow,failed]", `[["book",2]]`)
	run := agent.MustTool("list_flow_runs", `{"recordId":"`+id+`"}`).Get("runs.0.id").Str
	hasStatus(t, agent.Do("POST", "/api/v1/runs/"+run+"/retry", nil), http.StatusForbidden)
	ann.Must("POST", "/api/v1/data/bill/"+id+"/comments", `{"text":"<b>Not booked</b>, @admin.\nCan you look?"}`)
	s.Restart()

	tab := browser.Open(t, s.URL)
	tab.Visit("/console/login?next=/console/app/inbox")
	tab.SignIn(harness.AdminEmail, harness.Password)
	tab.Expect("mentioned you on Bill “Paper”", "could not finish")
	tab.CheckUsable("inbox-failure")
	tab.Follow("#notifications a.button")
	tab.Expect("<b>Not booked</b>")
	tab.Click("[name=text]")
	tab.Type("On it, @an")
	tab.WaitFor("#mentions button")
	tab.CheckUsable("comments")
	tab.Click("#mentions button")
	tab.Follow("#comment")
	wantJSONAt(t, ann.Must("GET", "/api/v1/notifications", nil), "notifications.0.topic", `"mention"`)

	s.Admin.Publish(book("{record.name}"))
	tab.Follow("#record-runs")
	tab.CheckUsable("runs-of-record")
	tab.Follow("td a.open")
	tab.CheckUsable("run-failed")
	tab.Follow("#retry")
	tab.Expect("Retried the run.", "completed")
	tab.Visit("/console/app/runs?flow=book&status=failed")
	tab.CheckUsable("runs-failed")
	tab.Follow("#retry-all")
	harness.Eventually(t, "both bills are booked", func() bool {
		return s.Admin.Must("GET", "/api/v1/data/posting", nil).Get("records.#").Int() == 2
	})
}
