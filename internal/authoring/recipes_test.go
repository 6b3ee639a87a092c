package authoring_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// recipes has, for each recipe, a test that follows it and then uses what it has built.
var recipes = map[string]func(f *fixture, follow func()){
	"approval_with_lines": useApproval, "reminder": useReminder, "no_overlap": useNoOverlap, "import": useImport, "conversion": useConversion,
}

func TestEveryRecipeWorks(t *testing.T) {
	names := newFixture(t).call("describe_type", `{}`).Get("recipes").Array()
	if len(names) != len(recipes) {
		t.Fatalf("the recipes are %v", names)
	}
	for _, name := range names {
		t.Run(name.Str, func(t *testing.T) {
			f := newFixture(t)
			recipes[name.Str](f, func() { f.follow(f.call("describe_type", `{"topic":`+name.Raw+`}`).Get("example")) })
		})
	}
}

// follow makes a recipe's calls as they are written, does the person's part, and publishes what remains.
func (f *fixture) follow(steps gjson.Result) {
	f.t.Helper()
	var last gjson.Result
	var fileID string
	for _, step := range steps.Array() {
		switch verb, _, _ := strings.Cut(step.Get("person").Str, " "); verb {
		case "uploads":
			fileID = last.Get("fileId").Str
			_, err := f.Files.Deliver(f.t.Context(), f.agent, fileID+"/vendors.csv", files.Upload{Body: strings.NewReader(vendorsFile)})
			f.check(err)
		case "publishes":
			f.Publish()
		case "applies":
			_, err := f.DataChanges.Apply(f.t.Context(), f.Admin, last.Get("changeId").Str, datachange.ApplyInput{Revision: last.Get("revision").Str})
			f.check(err)
			f.check(f.DataChanges.RunDue(f.t.Context()))
		default:
			last = f.call(step.Get("tool").Str, strings.ReplaceAll(step.Get("arguments").Raw, "<fileId>", fileID))
			if last.Get("ok").Type == gjson.False || step.Get("tool").Str == "draft_items" && last.Get("warnings").Exists() {
				f.t.Errorf("%s answers %s", step.Get("tool"), last)
			}
		}
	}
	if len(f.Pending().Items) > 0 {
		f.Publish()
	}
}

func (f *fixture) addRecord(object, data string, args ...any) string {
	f.t.Helper()
	return f.call("create_record", `{"objectName":"`+object+`","data":`+fmt.Sprintf(data, args...)+`}`).Get("id").Str
}

func change(object, id, data string) string {
	return fmt.Sprintf(`{"objectName":%q,"recordId":%q,"data":%s}`, object, id, data)
}

func (f *fixture) records(object string) gjson.Result {
	f.t.Helper()
	return f.call("query_records", `{"objectName":"`+object+`"}`).Get("records")
}

// fails expects a call to be refused in certain words. Unlike refuse, it lets the refusal be logged.
func (f *fixture) fails(tool, arguments, words string) {
	f.t.Helper()
	_, err := f.try(tool, arguments)
	f.mentions(fmt.Sprint(err), words)
}

func useApproval(f *fixture, follow func()) {
	follow()
	ann := f.as(f.Agent(f.NewUser("ann", auth.Member)))
	finance := f.AddUser(auth.NewUser{Email: "finance@example.com", Role: auth.Member, Positions: []string{"finance"}})
	id := ann.addRecord("purchase", `{"title":"Desks"}`)
	raise := change("purchase_line", ann.addRecord("purchase_line", `{"purchase":%q,"amount":100.10}`, id), `{"amount":9000}`)
	ann.addRecord("purchase_line", `{"purchase":%q,"amount":0.20}`, id)
	ann.fails("update_record", change("purchase", id, `{"status":"approved"}`), "read-only")
	for _, round := range [][2]string{{"reject", `["rejected",false,100.3]`}, {"approve", `["approved",true,100.3]`}} {
		ann.call("update_record", change("purchase", id, `{"submitted":true}`))
		ann.fails("update_record", raise, "lock")
		waiting, err := f.Approvals.List(f.t.Context(), finance)
		if err != nil || len(waiting.Approvals) != 1 {
			f.t.Fatalf("finance is asked %v, %v", waiting, err)
		}
		_, err = f.Approvals.Decide(f.t.Context(), finance, waiting.Approvals[0].ID, approval.DecisionInput{Decision: round[0]})
		f.check(err)
		f.has(ann.records("purchase"), "0.[status,submitted,total]", round[1])
	}
	ann.fails("update_record", raise, "lock")
}

func useReminder(f *fixture, follow func()) {
	follow()
	ann, due := f.NewUser("ann", auth.Member).Principal().User.ID, apptest.Epoch.AddDate(0, 0, 5).Format(time.DateOnly)
	f.addRecord("task", `{"title":"Open","due_on":%q,"assignee":%q}`, due, ann)
	f.addRecord("task", `{"title":"Done","due_on":%q,"assignee":%q,"done":true}`, due, ann)
	f.addRecord("task", `{"title":"Nobody's","due_on":%q}`, due)
	for range 14 {
		f.Advance(12 * time.Hour)
		f.check(f.Flows.RunDue(f.t.Context()))
	}
	inbox, err := f.Inbox.Page(f.t.Context(), f.SignIn("ann@example.com"), "")
	f.check(err)
	f.has(f.json(inbox.Notifications), "#", "2", `#(title%"Open is due on *")#|#`, "2")
	f.has(f.call("list_flow_runs", `{}`), "runs.#.status", `["completed","completed"]`)
}

func useNoOverlap(f *fixture, follow func()) {
	follow()
	ann, bob := f.as(f.Agent(f.NewUser("ann", auth.Member))), f.as(f.Agent(f.NewUser("bob", auth.Member)))
	red, blue := f.addRecord("room", `{"name":"Red"}`), f.addRecord("room", `{"name":"Blue"}`)
	const booking = `{"room":%q,"starts":"2030-01-07T%s:00Z","ends":"2030-01-07T%s:00Z"}`
	first := ann.addRecord("booking", booking, red, "09:00", "10:00")
	bob.addRecord("booking", booking, red, "10:00", "11:00")
	bob.addRecord("booking", booking, blue, "09:00", "10:00")
	ann.call("update_record", change("booking", first, `{"starts":"2030-01-07T08:30:00Z"}`))
	bob.fails("create_record", `{"objectName":"booking","data":`+fmt.Sprintf(booking, red, "09:15", "09:30")+`}`, "already booked")
	ann.fails("update_record", change("booking", first, `{"ends":"2030-01-07T10:01:00Z"}`), "already booked")
}

const vendorsFile = "Supplier,Code,Credit,Old notes\nAcme,0123,\"1,200.50\",x\nBirch,0456,80.00,y\n"

func useImport(f *fixture, follow func()) {
	follow()
	f.has(f.records("vendor"), "#.[name,code,credit]", `[["Acme","0123",1200.5],["Birch","0456",80]]`)
}

func useConversion(f *fixture, follow func()) {
	f.Publish(apptest.Item("object", "expense", `{"fields":{"cost":{"type":"text"},"kind":{"type":"text"}}}`), apptest.Item("view", "expense", `{"list":{"columns":["cost"]}}`))
	f.addRecord("expense", `{"cost":"1,234.50","kind":"taxi"}`)
	f.addRecord("expense", `{"cost":"n/a","kind":"Meals"}`)
	follow()
	f.has(f.records("expense"), "#.[amount,kind]", `[[1234.5,"travel"],[null,"meals"]]`)
}
