package flow_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/corpus"
)

var urlOrigin = regexp.MustCompile(`("url"\s*:\s*")https?://[^/"]+`)

// Each flow of the corpus that validates is published alone, with the flows that it calls, and run to its end.
func TestCorpusFlowsRunToTheirEnd(t *testing.T) {
	w := &corpusWorld{world: emptyWorld(t), people: map[string]auth.Human{}}
	flows := map[string]authoring.Item{}
	var items []catalog.Item
	schema := draft.ImportInput{SkipUnsupported: true}
	for _, app := range corpus.Apps {
		for _, file := range corpus.Items(t, app) {
			item := apptest.Item(metadata.Type(file.Type), file.Name, urlOrigin.ReplaceAllString(string(file.Definition), "${1}"+w.host.url))
			switch item.Type {
			case metadata.TypeFlow:
				flows[item.Name] = item
				items = append(items, catalog.Item{Key: metadata.Key{Type: item.Type, Name: item.Name}, Raw: []byte(item.Definition)})
			case metadata.TypeObject, metadata.TypePosition, metadata.TypeCapability:
				schema.Items = append(schema.Items, item)
			}
		}
	}
	_, err := w.Drafts.Import(t.Context(), w.admin, schema)
	w.must(err)
	w.Publish()
	for _, position := range []string{"manager", "exec", "auditor", "finance", "legal"} {
		w.people[position] = w.AddUser(auth.NewUser{Email: position + "@example.com", Role: auth.Member, Positions: []string{position}})
	}

	all := w.Snapshot().Live.With(items...)
	for _, name := range slices.Sorted(maps.Keys(flows)) {
		plan, story := all.Flow(name), corpusStories[name]
		if (plan == nil) != (story == nil) {
			t.Errorf("%s: validates is %t, but has a story is %t", name, plan != nil, story != nil)
		}
		if plan == nil || story == nil {
			continue
		}
		t.Log(name)
		var needed []authoring.Item
		for _, called := range append([]string{name}, plan.Facts.Calls...) {
			facts := all.Flow(called).Facts
			if facts.AnyHost || slices.ContainsFunc(facts.Hosts, func(host string) bool { return !strings.HasPrefix(host, "127.0.0.1") }) {
				t.Fatalf("%s would call %v", called, facts.Hosts)
			}
			needed = append(needed, flows[called])
		}
		release := w.Publish(needed...)
		w.name, w.told, w.called = name, w.inbox(w.Admin).Get("0.id").Str, len(w.host.received())
		story(w)
		w.wantRun(name, flow.Completed, "")
		w.Rollback(release)
	}
}

type corpusWorld struct {
	*world
	people map[string]auth.Human
	// name is the flow whose run must complete.
	name string
	// told and called are the admin's newest notification, and the count of calls, before the story.
	told   string
	called int
}

// wantTold checks the titles of the admin's new notifications, oldest first.
func (w *corpusWorld) wantTold(titles ...string) {
	w.t.Helper()
	var got []string
	for _, n := range w.inbox(w.Admin).Array() {
		title := n.Get("title").Str
		isOutcome := strings.HasPrefix(title, "Approved: ") || strings.HasPrefix(title, "Rejected: ") // which the server sends, not a node
		if n.Get("id").Str > w.told && !isOutcome {
			got = slices.Insert(got, 0, title)
		}
	}
	w.equal("the notifications", strings.Join(got, " | "), strings.Join(titles, " | "))
}

func (w *corpusWorld) wantField(object, id, field string, want any) {
	w.t.Helper()
	w.equal(object+"."+field, w.get(object, id).Get(field), want)
}

func (w *corpusWorld) newCalls() []received { return w.host.received()[w.called:] }

func (w *corpusWorld) approve(positions ...string) {
	w.t.Helper()
	for _, position := range positions {
		w.wantRun(w.name, flow.Waiting, "")
		w.decide(w.people[position], "approve", "")
	}
}

func (w *corpusWorld) account() string {
	return w.create("showcase_account", `{"name":"Acme `+w.name+`","status":"prospect"}`)
}

func (w *corpusWorld) project(more string) string {
	return w.create("showcase_project", `{`+more+`"name":"Apollo","status":"planned","owner":"admin@example.com","account":"`+w.account()+`"}`)
}

func (w *corpusWorld) task(more string) string {
	return w.create("showcase_task", `{`+more+`"title":"Paint","status":"in_review","assignee":"admin@example.com","project":"`+w.project("")+`"}`)
}

func (w *corpusWorld) finishTask() string {
	id := w.task("")
	w.update("showcase_task", id, `{"status":"done"}`)
	w.settle()
	return id
}

func (w *corpusWorld) submitExpenses() string {
	id := w.create("showcase_expense_report", `{"name":"Trip","status":"draft"}`)
	w.create("showcase_expense_line", `{"merchant":"Hotel","amount":6000,"status":"submitted","expense_report":"`+id+`"}`)
	w.update("showcase_expense_report", id, `{"status":"submitted"}`)
	w.contains("an edit while it is pending", w.tryUpdate("showcase_expense_report", id, `{"name":"Edited"}`), "locked")
	return id
}

func (w *corpusWorld) start(inputs string) gjson.Result {
	w.t.Helper()
	result, err := w.Actions.StartFlow(w.t.Context(), w.Admin, w.name, []byte(inputs))
	w.must(err)
	return asJSON(result.Result)
}

func (w *corpusWorld) resume(paused gjson.Result, inputs string) gjson.Result {
	w.t.Helper()
	result, err := w.Actions.Resume(w.t.Context(), w.admin, action.ResumeInput{RunID: paused.Get("runId").Str, Inputs: []byte(inputs)})
	w.must(err)
	return asJSON(result.Result)
}

func (w *corpusWorld) wantOutput(paused gjson.Result, want string) {
	w.t.Helper()
	result, err := w.Actions.RunResult(w.t.Context(), w.admin, paused.Get("runId").Str)
	w.must(err)
	w.equal("the output", asJSON(result.Result.Output), want)
}

// signOff runs a flow that needs a record but has no trigger, through an action.
func (w *corpusWorld) signOff(decision, want string) {
	defer w.Rollback(w.Publish(apptest.Item(metadata.TypeAction, "sign_off", `{"label":"Sign off","objectName":"showcase_task","type":"flow","target":"`+w.name+`"}`)))
	paused, err := w.runAction(w.admin, "sign_off", w.task(""), "")
	w.must(err)
	w.decide(w.people["manager"], decision, "")
	w.wantOutput(paused, want)
}

var corpusStories = map[string]func(w *corpusWorld){
	"crm_convert_lead_wizard": func(w *corpusWorld) {
		lead := w.create("crm_lead", `{"name":"Lead","company":"Acme","status":"qualified"}`)
		run := w.start(`{"recordId":"` + lead + `"}`)
		account := w.create("crm_account", run.Get("screen.defaults").Raw)
		run = w.resume(run, `{"account_id":"`+account+`"}`)
		opportunity := w.create("crm_opportunity", run.Get("screen.defaults").Raw)
		w.resume(run, `{"opportunity_id":"`+opportunity+`"}`)
		w.wantField("crm_account", account, "name", "Acme")
		w.equal("the lead", join(w.get("crm_lead", lead).Get("[status,account,converted_opportunity]")), "converted "+account+" "+opportunity)
	},
	"quick_add_task": func(w *corpusWorld) {
		run := w.resume(w.start(""), `{"subject":"Milk","dueDate":"2027-05-01"}`)
		w.contains("the second screen", run.Get("screen.description"), `"Milk" created`)
		w.resume(run, "")
		w.equal("the task", join(w.all("todo_task").Get("0.[subject,priority,due_date,status,owner]")), "Milk normal 2027-05-01 not_started "+w.admin.User.ID)
	},
	"showcase_batch_reminders": func(w *corpusWorld) {
		w.start(`{"tasks":[{"id":"a","title":"One","owner":"admin@example.com"},{"id":"b","title":"Two","owner":"admin@example.com"}]}`)
		w.wantTold("Reminder (0): One", "Reminder (1): Two")
	},
	"showcase_budget_approval": func(w *corpusWorld) {
		id := w.project("")
		w.update("showcase_project", id, `{"budget":200000}`)
		w.decide(w.people["manager"], "revise", "")
		w.update("showcase_project", id, `{"budget":600000}`)
		w.decide(w.Admin, "resubmit", "")
		w.approve("manager", "exec")
		w.equal("runs", len(w.runs(w.name)), 1)
	},
	"showcase_closure_signoff":  func(w *corpusWorld) { w.signOff("reject", `{"decision":"rejected"}`) },
	"showcase_one_task_signoff": func(w *corpusWorld) { w.signOff("approve", `{"decision":"approved"}`) },
	"showcase_committee_quorum": func(w *corpusWorld) {
		id := w.submitExpenses()
		w.approve("legal", "finance")
		w.update("showcase_expense_report", id, `{"status":"approved"}`)
	},
	"showcase_expense_signoff": func(w *corpusWorld) {
		id := w.submitExpenses()
		w.approve("auditor", "manager")
		w.update("showcase_expense_report", id, `{"status":"approved"}`)
	},
	"showcase_fan_out_notify": func(w *corpusWorld) {
		w.finishTask()
		w.wantTold("✅ Done: Paint")
		w.equal("the call", w.newCalls()[0].body, `{"channel":"#tasks","text":"Task done: Paint"}`)
	},
	"showcase_inquiry_purge": func(w *corpusWorld) {
		for _, status := range []string{"closed", "new", "closed"} {
			w.create("showcase_inquiry", `{"name":"A","email":"a@example.com","message":"Hello","status":"`+status+`"}`)
		}
		w.start("")
		w.equal("the inquiries left", w.all("showcase_inquiry").Get("#.status"), `["new"]`)
		w.wantTold("Closed inquiries purged")
	},
	"showcase_invoice_signoff": func(w *corpusWorld) {
		id := w.create("showcase_invoice", `{"name":"I-1","status":"draft","issued_on":"2027-03-01","owner":"admin@example.com","account":"`+w.account()+`"}`)
		w.update("showcase_invoice", id, `{"status":"sent"}`)
		w.decide(w.people["legal"], "reject", "")
		w.wantField("showcase_invoice", id, "status", "draft")
		w.update("showcase_invoice", id, `{"status":"sent"}`)
		w.approve("legal", "finance")
		w.wantTold("Invoice cleared: I-1")
		w.contains("the message", w.inbox(w.Admin).Get(`#(title=="Invoice cleared: I-1").message`), "for Acme")
	},
	"showcase_notify_owner": func(w *corpusWorld) {
		w.start(`{"ownerId":"` + w.admin.User.ID + `","message":"Hello"}`)
		w.wantTold("Project update")
	},
	"showcase_project_closure": func(w *corpusWorld) {
		id := w.project("")
		w.update("showcase_project", id, `{"status":"active"}`)
		w.update("showcase_project", id, `{"status":"completed"}`)
		w.approve("manager")
		w.contains("the message", join(w.inbox(w.Admin).Get("#.message")), `"Apollo": approved.`)
	},
	"showcase_project_escalation": func(w *corpusWorld) {
		w.host.failFirst(w.called + 3)
		w.update("showcase_project", w.project(`"health":"yellow","budget":300000,`), `{"health":"red"}`)
		w.settle()
		w.equal("calls", len(w.newCalls()), 3)
		w.wantTold("🔴 Critical: Apollo", "Incident push failed: Apollo", "Escalation handled: Apollo")
		w.equal("the executive's inbox", w.inbox(w.people["exec"]).Get("#.title"), `["🔴 Critical project: Apollo"]`)
	},
	"showcase_reassign_wizard": func(w *corpusWorld) {
		id := w.task("")
		w.resume(w.start(`{"recordId":"`+id+`"}`), `{"new_assignee":"legal@example.com"}`)
		w.wantField("showcase_task", id, "assignee", "legal@example.com")
	},
	"showcase_release_signoff": func(w *corpusWorld) {
		paused := w.start(`{"items":[{"id":"` + w.task("") + `"},{"id":"` + w.task("") + `"}]}`)
		w.approve("manager")
		w.decide(w.people["manager"], "reject", "")
		w.wantOutput(paused, `{"signoffResults":[{"decision":"approved"},{"decision":"rejected"}]}`)
		w.wantTold("Release sign-off complete")
	},
	"showcase_resilient_sync": func(w *corpusWorld) {
		w.host.failFirst(w.called + 4)
		id := w.finishTask()
		w.equal("calls", len(w.newCalls()), 4)
		w.wantField("showcase_task", id, "sync_status", "failed")
		w.contains("the error", w.get("showcase_task", id).Get("sync_error"), "status 503")
	},
	"showcase_scheduled_digest": func(w *corpusWorld) {
		w.after(time.Minute)
		w.wantTold("Scheduled project digest")
	},
	"showcase_task_assigned_notify": func(w *corpusWorld) {
		w.update("showcase_task", w.task(""), `{"assignee":"auditor@example.com"}`)
		w.equal("the assignee's inbox", w.inbox(w.people["auditor"]).Get("#.title"), `["New task assigned: Paint"]`)
	},
	"showcase_task_done_notify_owner": func(w *corpusWorld) {
		w.finishTask()
		w.wantTold("Project update")
		w.equal("the message", w.inbox(w.Admin).Get("0.message"), `Task "Paint" is done.`)
	},
	"showcase_task_due_reminder": func(w *corpusWorld) {
		w.task(`"due_date":"` + w.Now().AddDate(0, 0, 2).Format(time.DateOnly) + `",`)
		w.after(48 * time.Hour)
		w.wantTold("Task due soon: Paint")
	},
	"showcase_task_follow_up": func(w *corpusWorld) {
		w.task("")
		w.wantTold()
		w.after(time.Minute)
		w.wantTold("Follow up on: Paint")
	},
	"showcase_urgent_task_alert": func(w *corpusWorld) {
		w.update("showcase_task", w.task(`"priority":"urgent",`), `{"title":"Still urgent"}`)
		w.wantTold("Urgent task: Paint")
	},
}
