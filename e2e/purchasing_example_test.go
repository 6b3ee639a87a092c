package e2e

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestThePurchasingExampleTakesARequestToItsOrder(t *testing.T) {
	if stdout, stderr, exitCode := harness.CLI(t, "check", "--json", "../examples/purchasing"); exitCode != 0 || strings.Contains(stdout, `"message"`) {
		t.Fatalf("check: %s%s", stdout, stderr)
	}
	s := harness.Start(t)
	s.Admin.PostForm("/console/example", url.Values{"example": {"purchasing"}})
	s.Admin.Publish()
	ann, boss, finance, deputy := s.NewUser("ann", "member"), s.NewUser("boss", "member"), s.NewUser("finance", "member"), s.NewUser("deputy", "member", "purchase_finance")
	s.Admin.Must("PATCH", "/api/v1/users/"+ann.UserID, `{"manager":"`+boss.UserID+`"}`)
	s.Admin.Must("PATCH", "/api/v1/users/"+finance.UserID, `{"positions":["purchase_finance"]}`)

	// A vendor signs up, and can be chosen once finance has approved it.
	signUp := url.Values{"f.name": {"Acme"}, "was.name": {""}, "f.email": {"acme@example.com"}, "was.email": {""}}
	hasStatus(t, s.Anonymous().With("Content-Type", "application/x-www-form-urlencoded").Do("POST", "/forms/vendor-sign-up", signUp.Encode()), http.StatusSeeOther)
	values := `{"title":"Laptops","department":"engineering","vendor":"` + finance.Must("GET", "/api/v1/approvals", nil).Get("approvals.0.recordId").Str + `"}`
	hasStatus(t, ann.Do("POST", "/api/v1/data/purchase_request", values), http.StatusUnprocessableEntity, "that finance has approved")
	approveOldest(finance)
	id := addRecord(ann, "purchase_request", values)
	request, page := "/api/v1/data/purchase_request/"+id, "/console/app/objects/purchase_request/"+id
	line := "/api/v1/data/purchase_line/" + addRecord(ann, "purchase_line", `{"request":"`+id+`","item":"Laptop","quantity":2,"price":900}`)
	run := func(action string) string { return `{"actionName":"` + action + `","recordId":"` + id + `"}` }
	if got := ann.Do("POST", "/api/v1/actions/run", run("purchase_submit")); !strings.Contains(got.Body, "Attach a quote") {
		t.Fatal(got)
	}
	ann.Must("PATCH", request, `{"quote":"`+upload(ann, "quote.pdf", pdf(99))+`"}`)
	ann.Must("POST", "/api/v1/actions/run", run("purchase_submit"))
	wantJSONAt(t, boss.Must("GET", request, nil), "[status,total]", `["pending",1800]`)
	boss.Must("POST", "/api/v1/approvals/"+boss.Must("GET", "/api/v1/approvals", nil).Get("approvals.0.id").Str, `{"decision":"approve","comment":"The old ones are slow."}`)

	own := openAs(t, s, "ann")
	own.Visit("/console/app/inbox")
	own.Expect("Your requests", "Waits for Finance", "The old ones are slow.", "waits for a further approval")
	own.CheckUsable("app-inbox-own-requests")

	tab := openAs(t, s, "finance")
	tab.Visit(page)
	tab.Follow("#requests a.primary")
	tab.Expect("Laptop", "quote.pdf", "The old ones are slow.")
	tab.CheckUsable("app-approval-second-step")
	tab.Follow("#hand-on")
	tab.Fill(input("to"), deputy.UserID)
	tab.CheckUsable("app-approval-hand-on")
	tab.Follow("#submit")
	tab.Expect("Handed on.")
	own.Visit(page)
	own.Expect("Waits for", "Handed on", "deputy")
	own.CheckUsable("app-record-awaiting-approval")
	wantJSONAt(t, approveOldest(deputy), "[status,runStatus]", `["approved","completed"]`)

	hasStatus(t, ann.Do("PATCH", line, `{"price":9000}`), http.StatusConflict, "locked")
	hasStatus(t, ann.Do("POST", "/api/v1/actions/run", run("purchase_mark_ordered")), http.StatusForbidden)
	finance.Must("POST", "/api/v1/actions/run", run("purchase_mark_ordered"))
	wantJSONAt(t, ann.Must("GET", request, nil), "status", `"ordered"`)
	tab.Visit("/console/app/dashboards/purchase_spend")
	tab.Expect("$3,395", "Acme") // the seeded requests add 1,595
	tab.CheckUsable("app-spend")
}
