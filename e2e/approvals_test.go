package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

const purchaseRequest = `{"label":"Purchase request","pluralLabel":"Purchase requests","sharingModel":"private","fields":{
	"name":{"type":"text","label":"Name"},"sent":{"type":"boolean","label":"Sent"},"margin":{"type":"text","label":"Margin"},
	"supplier":{"type":"lookup","label":"Supplier","reference":"po_supplier"},
	"total":{"type":"summary","label":"Total","summaryOperations":{"object":"po_line","field":"amount","function":"sum"}}}}`

func submitFlow(lock bool, total string) harness.Item {
	return harness.NewItem("flow", "po_submit", fmt.Sprintf(`{"label":"Submit a request","type":"autolaunched","nodes":[
			{"id":"begin","type":"start","label":"Sent","config":{"objectName":"po_request","triggerType":"record-after-update","condition":"sent == true && previous.sent != true"}},
			{"id":"seen","type":"notify","label":"Confirm","config":{"recipients":["admin@example.com"],"title":"{record.id} {record.%[2]s}"}},
			{"id":"boss","type":"approval","label":"Manager's approval","config":{"approvers":[{"type":"user","value":"manager@example.com"}],"lockRecord":%[1]t}},
			{"id":"size","type":"decision","label":"Large?"},
			{"id":"cfo","type":"approval","label":"Finance's approval","config":{"approvers":[{"type":"user","value":"finance@example.com"}]}}],
			"edges":[{"id":"a","source":"begin","target":"seen"},{"id":"b","source":"seen","target":"boss"},{"id":"c","source":"boss","target":"size","label":"approve"},
			{"id":"d","source":"size","target":"cfo","condition":"record.%[2]s > 5000"}]}`, lock, total))
}

// startPurchasing has a buyer, whose requests go to a manager and, above 5,000, on to finance.
// Neither approver may read a request.
func startPurchasing(t *testing.T, lock bool, more ...harness.Item) (s *harness.Server, buyer, finance *harness.Client) {
	t.Helper()
	s = harness.Start(t)
	const all = `{"allowCreate":true,"allowRead":true,"allowEdit":true,"allowDelete":true}`
	s.Admin.Publish(append(more, harness.NewItem("object", "po_request", purchaseRequest),
		harness.NewItem("object", "po_supplier", `{"label":"Supplier","pluralLabel":"Suppliers","sharingModel":"public_read_write","fields":{"name":{"type":"text"}}}`),
		harness.NewItem("object", "po_line", `{"label":"Line","pluralLabel":"Lines","sharingModel":"controlled_by_parent","fields":{"name":{"type":"text","label":"Item"},
			"amount":{"type":"currency","label":"Amount","scale":2},"request":{"type":"master_detail","label":"Request","reference":"po_request"}}}`),
		harness.NewItem("object", "po_part", `{"label":"Part","pluralLabel":"Parts","sharingModel":"private","fields":{"name":{"type":"text","label":"Part"},
			"line":{"type":"master_detail","label":"Line","reference":"po_line"}}}`),
		harness.NewItem("permission", "buyer", `{"objects":{"po_request":`+all+`,"po_line":`+all+`,"po_part":`+all+`,"po_supplier":`+all+`},"fields":{"po_request.margin":{"readable":false}}}`),
		submitFlow(lock, "total"))...)
	s.NewUser("manager", "member")
	return s, s.NewUser("buyer", "member", "buyer"), s.NewUser("finance", "member")
}

func addRequest(buyer *harness.Client) (request, line string) {
	request = addRecord(buyer, "po_request", `{"name":"New desks"}`)
	return request, addRecord(buyer, "po_line", `{"name":"Oak desk","amount":400,"request":"`+request+`"}`)
}

func wantAbsent(t *testing.T, tab *browser.Tab, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if shown := tab.Text("main"); strings.Contains(shown, text) {
			t.Errorf("%s shows %q: %s", tab.URL(), text, shown)
		}
	}
}

func TestARequestRaisedWhileItWaitsReachesFinance(t *testing.T) {
	s, buyer, finance := startPurchasing(t, false)
	request, line := addRequest(buyer)
	supplier := addRecord(buyer, "po_supplier", `{"name":"Acme"}`)
	s.Admin.Must("PATCH", "/api/v1/data/po_request/"+request, `{"margin":"forty percent","supplier":"`+supplier+`"}`)
	buyer.Must("PATCH", "/api/v1/data/po_request/"+request, `{"sent":true}`)

	tab := openAs(t, s, "manager")
	tab.Visit("/console/app/inbox")
	tab.Expect("Manager's approval", "Purchase request (not shown)", "from buyer")
	wantAbsent(t, tab, request, "New desks")
	tab.Follow(linkTo("/approvals/"))
	tab.Expect("New desks", "Oak desk", "400.00")
	wantAbsent(t, tab, request, supplier, "forty percent", "Acme", "po_")

	buyer.Must("PATCH", "/api/v1/data/po_line/"+line, `{"amount":40000}`)
	addRecord(buyer, "po_part", `{"name":"Gold leg","line":"`+line+`"}`)
	tab.Fill("[name=comment]", "Looks cheap")
	wantLoaded(t, tab, tab.Follow("[value=approve]"), http.StatusConflict)
	tab.Expect("nothing was decided", "Amount: 400.00 → 40,000.00", "Gold leg", "was added")
	wantAbsent(t, tab, request, line)
	if got := tab.Value("[name=comment]"); got != "Looks cheap" {
		t.Errorf("the comment is now %q", got)
	}
	tab.CheckUsable("app-approval-changed")

	// The flow goes on with the record as it is now, under the names that it has now.
	s.Admin.Publish(harness.NewItem("object", "po_request", strings.Replace(purchaseRequest, `"total":{`, `"sum":{"renamedFrom":"total",`, 1)), submitFlow(false, "sum"))
	tab.Follow("[value=approve]")
	tab.Expect("Approved.")
	open := finance.Must("GET", "/api/v1/approvals", nil).Get("approvals.0")
	decide := "/api/v1/approvals/" + open.Get("id").Str
	hasStatus(t, buyer.Do("POST", decide, `{"decision":"approve"}`), http.StatusForbidden, "you asked for this approval")
	hasStatus(t, finance.Do("GET", "/api/v1/data/po_request/"+request, nil), http.StatusForbidden)
	hasStatus(t, finance.Do("POST", decide, `{"decision":"approve","revision":"stale"}`), http.StatusConflict, "changed")
	wantJSONAt(t, finance.Must("POST", decide, `{"decision":"approve","revision":`+open.Get("revision").Raw+`}`), "[status,runStatus]", `["approved","completed"]`)

	admin := openConsole(t, s, "/console/app/inbox")
	admin.Expect("From Submit a request")
	wantAbsent(t, admin, "po_submit")
}

// Writes that race a submission either come before it, and are part of what is asked, or are refused.
func TestALockHoldsAgainstConcurrentWrites(t *testing.T) {
	s, buyer, _ := startPurchasing(t, true)
	for range 8 {
		request, line := addRequest(buyer)
		var writers sync.WaitGroup
		for _, write := range [][3]string{
			{"PATCH", "po_line/" + line, `{"amount":40000}`}, {"POST", "po_line", `{"amount":1,"request":"` + request + `"}`},
			{"PATCH", "po_request/" + request, `{"sent":true}`}, {"POST", "po_line", `{"amount":20,"request":"` + request + `"}`},
		} {
			writers.Go(func() {
				if got, err := buyer.Try(write[0], "/api/v1/data/"+write[1], write[2]); err != nil || got.Status >= 300 && !strings.Contains(got.Body, "locked") {
					t.Errorf("%v: %s, %v", write, got, err)
				}
			})
		}
		writers.Wait()
		hasStatus(t, buyer.Do("PATCH", "/api/v1/data/po_line/"+line, `{"amount":7}`), http.StatusConflict, "locked")
		asked := s.Admin.Must("GET", "/api/v1/notifications", nil).Get(`notifications.#(title%"` + request + `*").title`).Str
		if stored := request + " " + buyer.Must("GET", "/api/v1/data/po_request/"+request, nil).Get("total").Raw; asked != stored {
			t.Errorf("asked for %q, but it is %q", asked, stored)
		}
	}
}

func TestPagesSayWhatHappened(t *testing.T) {
	s, buyer, _ := startPurchasing(t, true,
		harness.LineFlow("po_check", `"type":"autolaunched"`, `{"objectName":"po_supplier","triggerType":"record-after-write"}`,
			`"type":"notify","config":{"recipients":["admin@example.com"],"title":"Checked"}`,
			`"type":"update_record","config":{"objectName":"po_line","filter":{"id":"gone"},"fields":{"amount":1}}`),
		harness.LineFlow("po_ask", `"type":"screen"`, `{"objectName":"po_request","condition":"record.total > 0"}`, `"type":"screen","config":{"fields":[{"name":"why","type":"text"}]}`),
		harness.NewItem("action", "explain", `{"label":"Explain","objectName":"po_request","type":"flow","target":"po_ask"}`))
	tab := openAs(t, s, "buyer")
	tab.Visit("/console/app/create/po_supplier")
	tab.Fill(input("name"), "Acme")
	tab.Follow("#submit")
	tab.Expect("Saved, with a warning: the flow “Flow” then failed")
	tab.Visit("/console/app/runs")
	tab.Follow("a.open")
	tab.Expect("The run failed at", "undone", "A change to a record")
	wantAbsent(t, tab, "completed", "po_", "n2", "data:read")
	tab.CheckUsable("app-run-undone")
	agent := s.Admin.NewKey(harness.AllScopes...)
	created := agent.MustTool("create_record", `{"objectName":"po_supplier","data":{"name":"Birch"}}`)
	if !strings.Contains(created.Get("warnings.0").Str, "po_check then failed") {
		t.Errorf("create_record answers %s", created.Raw)
	}
	run := agent.MustTool("list_flow_runs", `{}`).Get("runs.0.id").Raw
	wantJSONAt(t, agent.MustTool("list_flow_runs", `{"runId":`+run+`}`), "runs.0.steps.#.status", `["undone","undone","failed"]`)

	first, line := addRequest(buyer)
	second, _ := addRequest(buyer)
	tab.Visit("/console/app/actions/explain?object=po_request&record=" + first + "&record=" + second + "&record=" + addRecord(buyer, "po_request", `{}`))
	tab.Follow("#submit")
	tab.Expect("waits at a screen for your answers on 2 records and skipped 1 record")
	wantAbsent(t, tab, "ran on")
	tab.Follow(linkTo("/screen"))
	tab.CheckUsable("app-screen-abandon")
	tab.Follow("#abandon")
	tab.Expect("The run was cancelled.", "abandoned")
	waiting := buyer.Must("GET", "/api/v1/runs?status=waiting", nil)
	wantJSONAt(t, waiting, "runs.#", "1")
	hasStatus(t, s.SignIn("manager@example.com").Do("POST", "/api/v1/runs/"+waiting.Get("runs.0.id").Str+"/cancel", nil), http.StatusForbidden)

	supplier := created.Get("id").Str
	buyer.Must("PATCH", "/api/v1/data/po_request/"+first, `{"supplier":"`+supplier+`"}`)
	addRecord(s.Admin, "po_request", `{"supplier":"`+supplier+`"}`) // the buyer sees neither this, nor the admin's part
	addRecord(s.Admin, "po_part", `{"line":"`+line+`"}`)
	addRecord(buyer, "po_part", `{"line":"`+line+`"}`)
	addRecord(buyer, "po_line", `{"request":"`+first+`"}`)
	tab.Visit("/console/app/change/po_supplier?do=delete&record=" + supplier)
	tab.Expect("This deletes 1 Supplier. It clears “Supplier” on 1 Purchase request.")
	tab.Visit("/console/app/change/po_request?do=delete&record=" + first)
	tab.Expect("This deletes 1 Purchase request, together with 2 Lines and 1 Part. Any details that you cannot see go too.")
	tab.CheckUsable("app-delete-details")
	tab.Follow("#submit")
	tab.Expect("Deleted 1 Purchase request, together with 2 Lines and 1 Part.")
}
