package flow_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

const exposed = `"ai":{"exposed":true,"description":"Does one well-described thing to one ticket, for a test."},`

func ticketAction(name, members string) authoring.Item {
	return apptest.Item(metadata.TypeAction, name, `{`+members+`,"label":"Action","objectName":"ticket","locations":["record_header"]}`)
}

func (w *world) runAction(p *auth.Principal, name, id, params string) (gjson.Result, error) {
	result, err := w.Actions.Run(w.t.Context(), p, action.RunInput{ActionName: name, RecordID: id, Params: []byte(params)})
	return asJSON(result).Get("result"), err
}

func (w *world) actionNames(p *auth.Principal) string {
	w.t.Helper()
	list, err := w.Actions.List(w.t.Context(), p, action.ListInput{})
	w.must(err)
	return join(asJSON(list.Actions).Get("#.name"))
}

func TestWhoMayRunAnAction(t *testing.T) {
	w := newWorld(t)
	const closes = `"operation":"update","patch":{"status":"closed"}`
	w.Publish(apptest.Item(metadata.TypeCapability, "tickets.force", `{"label":"Force"}`),
		ticketAction("close", exposed+closes+`,"disabled":"record.status == 'closed'","visible":"record.amount != 13"`),
		ticketAction("close_by_hand", closes), ticketAction("force", exposed+closes+`,"requiredPermissions":["tickets.force"]`),
		newFlow("sweep", asSystem, manual, "", write("a", "swept")),
		apptest.Item(metadata.TypeAction, "sweep", `{`+exposed+`"label":"Sweep","type":"flow","target":"sweep"}`))
	w.Draft(ticketAction("drafted", exposed+closes))
	clerk := w.NewUser("clerk", auth.Member, "clerk")
	agent, stranger := w.Agent(clerk, auth.ActionsExecute), w.NewUser("stranger", auth.Member).Principal()
	w.equal("an agent's actions", w.actionNames(agent), "close sweep")
	w.equal("a person's actions", w.actionNames(clerk.Principal()), "close close_by_hand sweep")
	w.equal("actions with no permission set", w.actionNames(stranger), "")

	own, err := w.createAs(clerk.Principal(), "ticket", `{"subject":"own"}`)
	w.must(err)
	unlucky, err := w.createAs(clerk.Principal(), "ticket", `{"subject":"unlucky","amount":13}`)
	w.must(err)
	for id, want := range map[string]string{own: "close close_by_hand", unlucky: "close_by_hand", "": ""} {
		var shown []string
		w.must(w.Records.Read(t.Context(), clerk.Principal(), false, func(data *records.Session) (err error) {
			var record *records.Record
			if id != "" {
				record, err = data.Get("ticket", id)
			}
			for _, button := range action.ButtonsOn(data, "ticket", record) {
				shown = append(shown, button.Name)
			}
			return err
		}))
		w.equal("the buttons", strings.Join(shown, " "), want)
	}
	for _, c := range []struct {
		p                  *auth.Principal
		action, id, params string
		code               problem.Code
	}{
		{w.Agent(clerk, auth.DataWrite), "close", own, "", problem.Forbidden},
		{stranger, "sweep", "", "", problem.Forbidden},
		{agent, "close_by_hand", own, "", problem.Forbidden},
		{agent, "force", own, "", problem.Forbidden},
		{agent, "drafted", own, "", problem.NotFound},
		{agent, "close", "", "", problem.Invalid},
		{agent, "close", w.create("ticket", `{"subject":"the admin's"}`), "", problem.NotFound},
		{agent, "close", unlucky, "", problem.Forbidden},
		{agent, "close", own, `{"subject":"smuggled"}`, problem.Invalid},
		{agent, "close", own, "", ""},
		{agent, "close", own, "", problem.Forbidden},
		{agent, "sweep", "", "", ""},
	} {
		_, err := w.runAction(c.p, c.action, c.id, c.params)
		w.equal(c.action+" "+c.params, problem.CodeOf(err), c.code)
	}
	w.equal("statuses", w.all("ticket").Get("#.status"), `["closed",null,null]`)
	w.wantNotes("swept")
	events, err := w.Access.Audit(t.Context(), w.Admin, audit.Query{Action: string(audit.ActionRun)})
	w.must(err)
	w.equal("the audit log", join(asJSON(events).Get("events.#.name")), "sweep close")
}

func TestAnActionPassesItsRecordAndCheckedParameters(t *testing.T) {
	w := newWorld(t)
	w.host.respond(func(_ int, rw http.ResponseWriter, _ received) { _, _ = rw.Write([]byte("pong")) })
	w.runInBackground()
	w.Publish(newFlow("extend", asSystem+`"successMessage":"Done","variables":[{"name":"ticketId","type":"text","isInput":true},{"name":"days","type":"number","isInput":true},{"name":"reply","type":"text","isOutput":true}],`,
		manual, "", write("a", "{ticketId}+{days}"), w.host.post("call", "/", ""), node("set", "assignment", `{"reply":"{call.response}"}`)),
		ticketAction("extend", exposed+`"type":"flow","target":"extend","params":[{"name":"days","type":"number","required":true}]`))
	id := w.create("ticket", `{"subject":"a"}`)
	for params, want := range map[string]string{`{}`: "params.days", `{"days":"many"}`: "params.days", `{"days":1,"ticketId":"other"}`: "params.ticketId"} {
		_, err := w.runAction(w.admin, "extend", id, params)
		w.refused(err, problem.Invalid, want)
	}
	result, err := w.runAction(w.admin, "extend", id, `{"days":3}`)
	w.must(err)
	w.equal("the result", join(result.Get("[status,message,output.reply]")), "completed Done pong")
	w.wantNotes(id + "+3")
}

func TestASystemFlowsErrorHidesWhatItsCallerCannotRead(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", asSystem, manual, "", node("u", "update_record", `{"objectName":"note","filter":{"id":"{record.salary}"},"fields":{"n":1}}`)),
		ticketAction("act", exposed+`"type":"flow","target":"f"`))
	clerk := w.NewUser("clerk", auth.Member, "clerk").Principal()
	id := w.create("ticket", `{"subject":"a","salary":"98765","owner_id":"`+clerk.User.ID+`"}`)
	_, err := w.runAction(w.admin, "act", id, "")
	w.contains("the admin's error", err, "98765")
	_, err = w.runAction(clerk, "act", id, "")
	w.contains("the clerk's error", err, "failed at the node u")
	w.lacks("the clerk's error", err, "98765")
}

func TestAScreenIsAnsweredByItsOwnCaller(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("wizard", "", manual, "", node("ask", "screen", `{"title":"About {record.subject}","fields":[
			{"name":"size","type":"select","defaultValue":"small","options":[{"value":"small"},{"value":"large"}]},
			{"name":"reason","required":true,"visibleWhen":"size == 'large'"}]}`), write("a", "{size}:{reason}")),
		ticketAction("wizard", exposed+`"type":"flow","target":"wizard"`))
	agent, id := w.Agent(w.Admin, auth.ActionsExecute), w.create("ticket", `{"subject":"Printer"}`)
	start := func() string {
		paused, err := w.runAction(agent, "wizard", id, "")
		w.must(err)
		w.equal("the screen", join(paused.Get("[status,screen.title,screen.fields.0.defaultValue]")), "paused About Printer small")
		return paused.Get("runId").Str
	}
	resume := func(p *auth.Principal, run, inputs string) error {
		_, err := w.Actions.Resume(t.Context(), p, action.ResumeInput{RunID: run, Inputs: []byte(inputs)})
		return err
	}
	for inputs, want := range map[string]string{`{"size":"large"}`: `["waiting",[]]`, `{"size":"large","reason":"x"}`: `["completed",["large:x"]]`} {
		w.equal("a dry run", w.dryRun(w.admin, `{"name":"wizard","recordId":"`+id+`","inputs":`+inputs+`}`).Get("[status,writes.#.fields.text]"), want)
	}
	run := start()
	for given, want := range map[string]string{`{}`: "[reason]", `{"size":"huge"}`: "[reason]", `{"size":"large"}`: "[]"} {
		hidden, err := w.Actions.HiddenFields(t.Context(), agent, run, fields(given))
		w.must(err)
		w.equal("the fields hidden for "+given, hidden, want)
	}
	w.refused(resume(w.Agent(w.NewUser("other", auth.Admin)), run, `{}`), problem.NotFound, "")
	w.refused(resume(agent, run, `{"size":"large"}`), problem.Invalid, "inputs.reason")
	w.refused(resume(agent, run, `{"size":"huge"}`), problem.Invalid, "inputs.size")
	w.refused(resume(agent, run, `{"reasn":"x"}`), problem.Invalid, `"reason"`)
	w.must(resume(agent, run, `{"size":"large","reason":"x"}`))
	w.refused(resume(agent, run, `{}`), problem.Conflict, "completed")
	w.must(resume(agent, start(), `{}`))
	w.wantNotes("large:x small:")

	start()
	w.after(31 * 24 * time.Hour)
	w.wantRun("wizard", flow.Failed, "nobody answered")
	_, err := w.Actions.StartFlow(t.Context(), w.NewUser("publisher", auth.Publisher, "clerk"), "wizard", nil)
	w.refused(err, problem.Forbidden, "admin")
}

func TestAHiddenFieldStillGuardsAnAction(t *testing.T) {
	w := newWorld(t)
	w.Publish(ticketAction("close", `"operation":"update","patch":{"status":"closed"},"disabled":"record.salary == 'frozen'"`))
	clerk := w.NewUser("clerk", auth.Member, "clerk").Principal()
	for salary, want := range map[string]problem.Code{"frozen": problem.Forbidden, "paid": ""} {
		_, err := w.runAction(clerk, "close", w.create("ticket", `{"subject":"a","salary":"`+salary+`","owner_id":"`+clerk.User.ID+`"}`), "")
		w.equal(salary, problem.CodeOf(err), want)
	}
}

func TestAnErrorQuotesNoRecordToAnAgentThatMayNotRead(t *testing.T) {
	w, unlisted := newWorld(t), listen(t)
	id := w.create("ticket", `{"subject":"a","salary":"98765"}`)
	quote := node("u", "update_record", `{"objectName":"note","filter":{"id":"{record.salary}"},"fields":{"n":1}}`)
	w.Publish(newFlow("f", "", manual, "", quote), ticketAction("act", exposed+`"type":"flow","target":"f"`),
		newFlow("guard", "", `{"objectName":"ticket","triggerType":"record-before-update"}`, "", quote),
		newFlow("out", "", manual, "", unlisted.post("call", "/", "")), ticketAction("out", exposed+`"type":"flow","target":"out"`))
	blind := w.Agent(w.Admin, auth.ActionsExecute, auth.DataWrite)
	for p, quoted := range map[*auth.Principal]bool{blind: false, w.admin: true} {
		_, actionErr := w.runAction(p, "act", id, "")
		writeErr := w.Records.Write(t.Context(), p, func(s *records.Session) error {
			_, err := s.Update("ticket", id, fields(`{"amount":1}`))
			return err
		})
		for _, err := range []error{actionErr, writeErr} {
			w.refused(err, problem.Invalid, "failed at the node u")
			w.equal(err.Error(), strings.Contains(err.Error(), "98765"), quoted)
		}
	}
	w.runInBackground()
	_, err := w.runAction(blind, "out", id, "")
	w.refused(err, problem.Forbidden, "--allow-egress")
}

func TestAnActionEmbeddedInItsObjectRuns(t *testing.T) {
	w := newWorld(t)
	w.Patch(metadata.TypeObject, "ticket", `{"actions":[{"name":"shut","label":"Shut",`+exposed+`"operation":"update","patch":{"status":"closed"},"successMessage":"It is shut."}]}`)
	w.Publish()
	agent := w.Agent(w.Admin)
	w.equal("the actions", w.actionNames(agent), "shut")
	result, err := w.runAction(agent, "shut", w.create("ticket", `{"subject":"open"}`), "")
	w.must(err)
	w.equal("the message", result.Get("message").Str, "It is shut.")
}

func TestAParameterIsAskedOnlyWhereItIsVisible(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", `"variables":[{"name":"why","type":"text","isInput":true}],`, manual, "", write("a", "={why}")),
		ticketAction("act", `"type":"flow","target":"f","params":[{"name":"why","type":"text","required":true,"visible":"record.amount > 10"}]`))
	small, large := w.create("ticket", `{"subject":"a","amount":1}`), w.create("ticket", `{"subject":"b","amount":50}`)
	for _, c := range []struct {
		id, params string
		code       problem.Code
	}{{small, `{"why":"x"}`, problem.Invalid}, {small, `{}`, ""}, {large, `{}`, problem.Invalid}, {large, `{"why":"x"}`, ""}} {
		_, err := w.runAction(w.admin, "act", c.id, c.params)
		w.equal(c.params, problem.CodeOf(err), c.code)
	}
	w.wantNotes("= =x")
}

func TestTwoObjectsMayEmbedActionsOfOneName(t *testing.T) {
	w := newWorld(t)
	for object, patch := range map[string]string{"ticket": `{"status":"closed"}`, "note": `{"text":"shut"}`} {
		w.Patch(metadata.TypeObject, object, `{"actions":[{"name":"shut","label":"Shut","operation":"update","patch":`+patch+`}]}`)
	}
	w.Publish()
	clerk := w.NewUser("clerk", auth.Member, "clerk").Principal()
	w.equal("the admin's actions", w.actionNames(w.admin), "shut shut")
	w.equal("the clerk's actions", w.actionNames(clerk), "shut")

	own, err := w.createAs(clerk, "ticket", `{"subject":"own"}`)
	w.must(err)
	_, err = w.runAction(w.admin, "shut", own, "")
	w.refused(err, problem.Invalid, "objectName: several objects have an action shut; give one of note, ticket")
	_, err = w.runAction(clerk, "shut", own, "")
	w.must(err)
	w.equal("the ticket", w.get("ticket", own).Get("status"), "closed")
	_, err = w.Actions.Run(t.Context(), w.admin, action.RunInput{ActionName: "shut", ObjectName: "note", RecordID: w.create("note", `{"text":"open"}`)})
	w.must(err)
	w.wantNotes("shut")
}

func TestAScreenHoldsAnswersToItsBoundsAndItsObject(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("wizard", "", manual, "", node("ask", "screen", `{"fields":[{"name":"days","type":"number","min":1,"max":5,"inlineHelpText":"Working days"},
			{"name":"other","type":"lookup","reference":"ticket"}]}`), write("a", "{days}:{other.subject}")),
		ticketAction("wizard", `"type":"flow","target":"wizard"`))
	id := w.create("ticket", `{"subject":"Printer"}`)
	paused, err := w.runAction(w.admin, "wizard", id, "")
	w.must(err)
	w.equal("the screen", join(paused.Get("[screen.fields.0.description,screen.fields.1.reference]")), "Working days ticket")
	resume := func(inputs string) error {
		_, err := w.Actions.Resume(t.Context(), w.admin, action.ResumeInput{RunID: paused.Get("runId").Str, Inputs: []byte(inputs)})
		return err
	}
	w.refused(resume(`{"days":0}`), problem.Invalid, "inputs.days")
	w.refused(resume(`{"days":6}`), problem.Invalid, "inputs.days")
	w.must(resume(`{"days":5,"other":"` + id + `"}`))
	w.wantNotes("5:Printer")
}
