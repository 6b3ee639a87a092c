package e2e

import (
	"fmt"
	"net/http"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// expenseApp has trips with their expenses. A traveller sees only their own, and never the audit note.
var expenseApp = []harness.Item{
	harness.NewItem("object", "trip", `{"label":"Trip","pluralLabel":"Trips","sharingModel":"public_read","fields":{"name":{"type":"text","label":"Name","required":true}}}`),
	harness.NewItem("object", "expense", `{"label":"Expense","pluralLabel":"Expenses","fields":{
		"title":{"type":"text","label":"Title","required":true},
		"amount":{"type":"currency","label":"Amount","scale":2,"min":0},
		"status":{"type":"select","label":"Status","options":[{"value":"open","label":"Open","default":true},{"value":"sent","label":"Sent"},{"value":"paid","label":"Paid"}]},
		"spent_on":{"type":"date","label":"Spent on"}, "paid_at":{"type":"datetime","label":"Paid at"},
		"trip":{"type":"lookup","label":"Trip","reference":"trip"},
		"abroad":{"type":"boolean","label":"Abroad"}, "country":{"type":"text","label":"Country","visibleWhen":"record.abroad == true"},
		"story":{"type":"markdown","label":"Story"}, "receipt":{"type":"url","label":"Receipt"}, "audit_note":{"type":"text","label":"Audit note"}}}`),
	harness.NewItem("view", "expense", `{"list":{"columns":["title",{"field":"amount","summary":"sum"},"status","audit_note"],"bulkActions":["delete"]},
		"listViews":{"board":{"type":"kanban","columns":["title"],"kanban":{"groupByField":"status","columns":["amount"]}}}}`),
	harness.NewItem("permission", "traveller", `{"objects":{"expense":{"allowCreate":true,"allowRead":true,"allowEdit":true},"trip":{"allowRead":true}},
		"fields":{"expense.audit_note":{"readable":false,"editable":false}}}`),
	harness.NewItem("dataset", "spending", `{"label":"Spending","object":"expense","dimensions":[{"name":"status","field":"status"},{"name":"title","field":"title"}],
		"measures":[{"name":"total","label":"Total","aggregate":"sum","field":"amount"}]}`),
	harness.NewItem("dashboard", "costs", `{"label":"Costs","dateRange":{"field":"spent_on","defaultRange":"custom"},"globalFilters":[{"field":"status","label":"Status"}],"widgets":[
		{"id":"all","dataset":"spending","values":["total"],"compareTo":{"kind":"previousYear"}},
		{"id":"each","type":"bar","dataset":"spending","dimensions":["title"],"values":["total"]}]}`),
}

func startExpenses(t *testing.T, more ...harness.Item) *harness.Server {
	t.Helper()
	s := harness.Start(t)
	s.Admin.Publish(append(more, expenseApp...)...)
	return s
}

func addRecord(c *harness.Client, object, values string) string {
	return c.Must("POST", "/api/v1/data/"+object, values).Get("id").Str
}

func wantStored(t *testing.T, c *harness.Client, record, fields, want string) {
	t.Helper()
	if got := c.Must("GET", "/api/v1/data/"+record, nil).Get(fields).Raw; got != want {
		t.Fatalf("%s of %s is %s, want %s", fields, record, got, want)
	}
}

func openAs(t *testing.T, s *harness.Server, name string) *browser.Tab {
	t.Helper()
	tab := browser.Open(t, s.URL)
	tab.Visit("/")
	tab.SignIn(name+"@example.com", harness.Password)
	return tab
}

func input(field string) string { return `[name="f.` + field + `"]` }

func linkTo(part string) string { return `main a[href*="` + part + `"]` }

func TestARecordsLifeInTheBrowser(t *testing.T) {
	s := startExpenses(t)
	var trip string
	for i := range 60 {
		trip = addRecord(s.Admin, "trip", fmt.Sprintf(`{"name":"Trip %d"}`, i))
	}
	tab := browser.Open(t, s.URL)
	tab.SetTimeZone("America/Los_Angeles")
	tab.Visit("/console/app/objects/expense")
	tab.SignIn(harness.AdminEmail, harness.Password)
	tab.Expect("No records here")
	tab.CheckUsable("app-empty-list")

	tab.Follow(linkTo("/create/expense"))
	tab.Fill(input("amount"), "12,5")
	tab.Fill(input("story"), "\nIt was **late**.")
	tab.Fill(input("spent_on"), "2027-03-01")
	tab.Fill(input("paid_at"), "2027-03-01T23:30")
	tab.Click(input("abroad"))
	tab.Fill(input("country"), "Peru") // it appears once the box is ticked
	tab.Fill(`[name="find.trip"]`, "trip 59")
	harness.Eventually(t, "the search finds the trip", func() bool { return tab.Count(input("trip")+" option") == 2 })
	tab.Fill(input("trip"), trip)
	wantLoaded(t, tab, tab.Follow("#submit"), http.StatusUnprocessableEntity)
	if amount, title := tab.Text("#about-amount"), tab.Text("#about-title"); !strings.Contains(amount, "not a number") || !strings.Contains(title, "required") {
		t.Errorf("the errors beside the fields are %q and %q", amount, title)
	}
	if got := tab.Value(input("amount")); got != "12,5" {
		t.Errorf("the refused form holds %q", got)
	}
	tab.CheckUsable("app-refused-form")

	tab.Fill(input("title"), "Taxi")
	tab.Fill(input("amount"), "12345678901234567.89")
	wantLoaded(t, tab, tab.Follow("#submit"), http.StatusOK)
	tab.Expect("Saved.", "12,345,678,901,234,567.89", "1 Mar 2027", "Trip 59", "Peru", "It was late.")
	record := "expense/" + path.Base(tab.URL())
	wantStored(t, s.Admin, record, "[amount,status,spent_on,paid_at,story]", `[12345678901234567.89,"open","2027-03-01","2027-03-02T07:30:00.000Z","\nIt was **late**."]`)

	tab.Follow(linkTo("/edit"))
	s.Admin.Must("PATCH", "/api/v1/data/"+record, `{"country":"Chile","title":"Bus"}`)
	tab.Fill(input("title"), "Cab")
	wantLoaded(t, tab, tab.Follow("#submit"), http.StatusConflict)
	tab.Expect(`changed this to "Bus"`)
	wantLoaded(t, tab, tab.Follow("#submit"), http.StatusOK)
	wantStored(t, s.Admin, record, "[title,country,paid_at]", `["Cab","Chile","2027-03-02T07:30:00.000Z"]`)

	tab.Visit("/console/app/objects/expense?view=board")
	browser.Eval[bool](tab, `
		document.querySelector("[data-was]").dispatchEvent(new Event("dragstart", {bubbles: true}));
		document.querySelector("[data-value=paid]").dispatchEvent(new Event("drop"))`)
	tab.WaitFor("[data-value=paid] [data-was]")
	wantStored(t, s.Admin, record, "[status,title]", `["paid","Cab"]`)

	tab.Visit("/console/app/objects/trip/" + trip)
	tab.Follow(".related a.open")
	tab.Follow(linkTo("do=delete"))
	tab.CheckUsable("app-delete")
	wantStored(t, s.Admin, record, "title", `"Cab"`)
	tab.Follow("#submit")
	tab.Expect("Deleted 1 Expense.", "No records here")
}

func TestAMemberSeesOnlyWhatTheyMay(t *testing.T) {
	s := startExpenses(t)
	own := addRecord(s.NewUser("member", "member", "traveller"), "expense", `{"title":"Mine","amount":7}`)
	foreign := addRecord(s.Admin, "expense", `{"title":"Foreign","amount":9000}`)
	s.Admin.Must("PATCH", "/api/v1/data/expense/"+own, `{"audit_note":"Suspicious"}`)

	tab := openAs(t, s, "member")
	tab.Expect("Expenses", "Trips", "Costs")
	const list = "/console/app/objects/expense"
	for _, page := range []string{list, list + "?view=board", list + "?sort=audit_note&q=i", list + "/" + own, list + "/" + own + "/edit", "/console/app/dashboards/costs"} {
		wantLoaded(t, tab, tab.Visit(page), http.StatusOK)
		html := browser.Eval[string](tab, "document.querySelector('main').innerHTML")
		if !strings.Contains(html, "Mine") {
			t.Errorf("%s lacks the member's own record", page)
		}
		for _, secret := range []string{"Foreign", "9,00", "Suspicious", "Audit note", "do=delete"} {
			if strings.Contains(html, secret) {
				t.Errorf("%s shows %q", page, secret)
			}
		}
	}
	tab.Visit(list + "?q=Suspicious")
	tab.Expect("Nothing matches")
	for page, status := range map[string]int{
		list + "/" + foreign: http.StatusNotFound, list + "/" + foreign + "/edit": http.StatusNotFound, "/console/app/create/trip": http.StatusForbidden,
		"/console/app/change/expense?do=delete&record=" + own: http.StatusForbidden, "/console/preview/objects/expense": http.StatusForbidden,
	} {
		wantLoaded(t, tab, tab.Visit(page), status)
	}
}

func TestADashboardFollowsItsFiltersAndShowsHostileTextAsText(t *testing.T) {
	s := startExpenses(t)
	const hostile = `</title></svg><img src=x onerror=alert(1)>`
	id := addRecord(s.Admin, "expense", `{"title":"`+hostile+`","amount":30,"status":"paid","spent_on":"2026-05-01","receipt":"javascript://x/%0Aalert(1)",
		"story":"<script>alert(1)</script><form><button class=button>Publish</button></form> [click](javascript:alert(1)) ![x](https://example.com/x.png)"}`)
	addRecord(s.Admin, "expense", `{"title":"Earlier","amount":20,"status":"paid","spent_on":"2025-05-01"}`)
	addRecord(s.Admin, "expense", `{"title":"Unpaid","amount":4,"spent_on":"2026-06-01"}`)

	tab := openConsole(t, s, "/console/app/dashboards/costs")
	if total, bars := tab.Text(".metrics strong"), tab.Count(".chart rect"); total != "54.00" || bars != 3 {
		t.Errorf("the total is %s, in %d bars", total, bars)
	}
	tab.Fill(`[name="is.status"]`, "paid")
	tab.Fill(`[name="is.dateRange"]`, "custom")
	tab.Fill(`[name="from.dateRange"]`, "2026-01-01")
	tab.Fill(`[name="to.dateRange"]`, "2026-12-31")
	tab.Follow("#apply")
	if got := tab.Text(".metrics"); !strings.HasPrefix(got, "30") || !strings.Contains(got, "▲ 50%") {
		t.Errorf("the filtered total reads %q", got)
	}
	tab.CheckUsable("app-filtered-dashboard")

	const list = "/console/app/objects/expense"
	for _, page := range []string{"/console/app/dashboards/costs", list, list + "?view=board", list + "/" + id} {
		tab.Visit(page)
		tab.Expect(hostile)
		if n := tab.Count(`main :is(img, script, [href^="javascript"], .rich :is(form, button, [class]))`); n > 0 {
			t.Errorf("%s has %d elements from a record", page, n)
		}
	}
}

func TestAScreenFlowInTheBrowser(t *testing.T) {
	s := startExpenses(t, harness.NewItem("flow", "claim", `{"label":"Claim","type":"screen","nodes":[
		{"id":"begin","type":"start","label":"Begin"},
		{"id":"ask","type":"screen","label":"Ask","config":{"title":"What for?","fields":[{"name":"reason","label":"Reason","type":"text","required":true},
			{"name":"nights","label":"How many nights","type":"number","required":true,"visibleWhen":"reason == 'Hotel'"}]}},
		{"id":"enter","type":"screen","label":"Enter","config":{"title":"The expense","objectName":"expense","idVariable":"claimed","defaults":{"title":"{reason}"}}},
		{"id":"send","type":"update_record","label":"Send it","config":{"objectName":"expense","filter":{"id":"{claimed}"},"fields":{"status":"sent"}}}],
		"edges":[{"id":"a","source":"begin","target":"ask"},{"id":"b","source":"ask","target":"enter"},{"id":"c","source":"enter","target":"send"}]}`))
	member := s.NewUser("member", "member", "traveller")
	if page := s.Admin.Do("GET", "/console/app/browse", nil); !strings.Contains(page.Body, "/console/app/flows/claim") {
		t.Error("an admin is not offered the flow")
	}
	tab := openAs(t, s, "member")
	if tab.Count(linkTo("claim")) > 0 {
		t.Error("a member is offered a flow that no action exposes")
	}
	wantLoaded(t, tab, tab.Visit("/console/app/flows/claim"), http.StatusNotFound)

	s.Admin.Publish(harness.NewItem("action", "claim", `{"label":"Claim","objectName":"expense","type":"flow","target":"claim","locations":["list_toolbar"],"successMessage":"Claimed."}`))
	tab.Visit("/console/app/objects/expense")
	tab.Follow(`[formaction*="actions/claim"]`)
	wantLoaded(t, tab, tab.Follow("#submit"), http.StatusUnprocessableEntity)
	tab.Expect("What for?", "Reason is required")
	if tab.Count(`[data-when][hidden] `+input("nights")) != 1 {
		t.Error("a field is shown before its condition holds")
	}
	tab.Fill(input("reason"), "Hotel")
	tab.Fill(input("nights"), "2") // it appears for a hotel
	tab.CheckUsable("app-screen")
	tab.Follow("#submit")
	tab.Expect("The expense")
	tab.Fill(input("amount"), "80")
	tab.Follow("#submit")
	tab.Expect("Claimed.", "Hotel")
	wantStored(t, member, "expense", "records.#.[title,amount,status]", `[["Hotel",80,"sent"]]`)

	tab.Visit("/console/app/runs")
	tab.CheckUsable("app-runs")
	tab.Follow("a.open")
	tab.Expect("completed", "Send it")
	tab.CheckUsable("app-run")
}

func TestAnApprovalInTheBrowser(t *testing.T) {
	s := startExpenses(t, harness.NewItem("flow", "sign_off", `{"label":"Sign off","type":"record_change","nodes":[
		{"id":"begin","type":"start","label":"Begin","config":{"objectName":"expense","triggerType":"record-after-create"}},
		{"id":"ask","type":"approval","label":"Pay this?","config":{"approvers":[{"type":"user","value":"admin@example.com"}]}},
		{"id":"rework","type":"approval_revise","label":"Rework"},
		{"id":"tell","type":"notify","label":"Tell","config":{"recipients":["{record.owner_id}"],"title":"{record.title} is approved","actionUrl":"/expense/{record.id}"}}],
		"edges":[{"id":"a","source":"begin","target":"ask"},{"id":"b","source":"ask","target":"tell","label":"approve"},
		{"id":"c","source":"ask","target":"rework","label":"revise"},{"id":"d","source":"rework","target":"ask","label":"resubmit","type":"back"}]}`))
	id := addRecord(s.NewUser("member", "member", "traveller"), "expense", `{"title":"Dinner","amount":500}`)

	approver := openConsole(t, s, "/console/app/inbox")
	approver.CheckUsable("app-inbox-approvals")
	approver.Follow(linkTo("/approvals/"))
	approver.Expect("Pay this?", "500.00")
	approver.Fill("[name=comment]", "Too much")
	approver.Follow("[value=revise]")
	approver.Expect("Sent back", "Nothing waits")

	member := openAs(t, s, "member")
	member.Follow(`nav a[href$="/inbox"]`)
	member.Follow(linkTo("/approvals/"))
	member.Expect("Too much")
	member.Follow("#edit")
	member.Fill(input("amount"), "50")
	member.Follow("#submit")
	member.Follow("[value=resubmit]")

	approver.Visit("/console/app/inbox")
	approver.Follow(linkTo("/approvals/"))
	approver.Expect("50.00", "Too much")
	approver.CheckUsable("app-approval")
	approver.Follow("[value=approve]")
	approver.Expect("Approved.")

	member.Visit("/console/app/inbox")
	member.Expect("Dinner is approved")
	member.CheckUsable("app-inbox")
	member.Follow("#mark-read")
	if member.Count("nav .count") > 0 {
		t.Error("the inbox still counts a notification that was read")
	}
	member.Follow("#notifications .button")
	if got := member.URL(); !strings.HasSuffix(got, "/console/app/objects/expense/"+id) {
		t.Errorf("the notification leads to %s", got)
	}
}

func TestTheCorpusAppsAreUsable(t *testing.T) {
	mistakes := regexp.MustCompile(`,\s*"(dimensions": 1536|reference": "showcase_category")`)
	for app, pages := range map[string][]string{
		"crm":  {"objects/crm_opportunity", "objects/crm_opportunity?view=pipeline", "objects/crm_activity?view=calendar", "dashboards/pipeline_dashboard", "create/crm_lead", "objects/crm_account/"},
		"todo": {"objects/todo_task", "objects/todo_task/", "dashboards/task_dashboard", "reports/tasks_by_status"},
		"showcase": {
			"browse", "objects/showcase_task", "objects/showcase_project/", "objects/showcase_field_zoo/",
			"dashboards/showcase_chart_gallery", "dashboards/showcase_revenue_pulse", "reports/showcase_status_priority_matrix",
		},
	} {
		t.Run(app, func(t *testing.T) {
			s := harness.Start(t)
			tab := openConsole(t, s, "/console/app/")
			tab.Expect("Nothing to open yet")
			var items []harness.Item
			for _, item := range corpus.Offline(t, app) {
				if item.Name == "showcase_field_zoo" { // it has every type of field, and two mistakes
					item.Definition = mistakes.ReplaceAll(item.Definition, nil)
				}
				items = append(items, harness.NewItem(item.Type, item.Name, item.Definition))
			}
			s.Admin.Must("POST", "/api/v1/import", map[string]any{"items": items, "skipUnsupported": true})
			s.Admin.Publish()
			for _, page := range pages {
				name := "app-" + strings.NewReplacer("/", "-", "?view=", "-").Replace(page)
				list, isRecord := strings.CutSuffix(page, "/")
				wantLoaded(t, tab, tab.Visit("/console/app/"+list), http.StatusOK)
				if !isRecord {
					tab.CheckUsable(name)
					if page == "objects/crm_opportunity" { // two of its lists have this label
						tab.Expect("All Opportunities (default)")
					}
					continue
				}
				tab.Follow("a.open")
				tab.CheckUsable(name + "record")
				record := "/api/v1/data/" + path.Base(list) + "/" + path.Base(tab.URL())
				before := s.Admin.Must("GET", record, nil).Raw
				tab.Follow(`#record-buttons a[href$="/edit"]`)
				tab.CheckUsable(name + "edit")
				wantLoaded(t, tab, tab.Follow("#submit"), http.StatusOK)
				if after := s.Admin.Must("GET", record, nil).Raw; after != before {
					t.Errorf("saving an untouched form changed\n%s\nto\n%s", before, after)
				}
			}
		})
	}
}

func TestTheReviewPreviewsDraftsOnRealRecords(t *testing.T) {
	s := startExpenses(t)
	addRecord(s.Admin, "expense", `{"title":"Taxi","amount":21}`)
	agent := s.Admin.NewKey()
	agent.MustTool("update_metadata", `{"type":"object","name":"expense","patch":{"fields":{"twice":{"type":"formula","label":"Twice","returnType":"number","expression":"record.amount * 2"}}}}`)
	agent.MustTool("update_metadata", `{"type":"view","name":"expense","patch":{"list":{"columns":["title","twice"]}}}`)
	agent.MustTool("update_metadata", `{"type":"dashboard","name":"costs","patch":{"label":"All costs"}}`)

	tab := openConsole(t, s, "/console/review")
	if list, figure := tab.Text("#view-expense .preview tbody"), tab.Text("#dashboard-costs .metrics strong"); !strings.Contains(list, "42") || figure != "21.00" {
		t.Errorf("the previews show %q and %q", list, figure)
	}
	tab.CheckUsable("app-review-previews")
	tab.Follow("#view-expense .preview a.open")
	tab.Expect("Preview.", "Twice", "42")
	tab.Visit("/console/app/objects/expense")
	if strings.Contains(tab.Text("main"), "Twice") {
		t.Error("the live list shows a drafted column")
	}
}
