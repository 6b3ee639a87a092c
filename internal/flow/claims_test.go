package flow_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func (w *world) steps(name string, status flow.Status) string {
	w.t.Helper()
	return join(asJSON(w.wantRun(name, status, "").Steps).Get("#.status"))
}

func TestStepsThatWereTakenBackReadUndone(t *testing.T) {
	w := newWorld(t)
	tell := node("tell", "notify", `{"recipients":["admin@example.com"],"title":"Hello"}`)
	w.Publish(newFlow("whole", "", onCreate, "", tell, broken("bad")),
		newFlow("later", "", onCreate, "", write("kept", "kept"), w.host.post("call", "/", ""), tell, broken("bad")),
		newFlow("caught", "", onCreate, "", node("try", "try_catch", `{"try":`+region(tell, broken("bad"))+`,"catch":`+region(write("c", "caught"))+`}`)),
		newFlow("long", "", onCreate, "", loop("each", numbers(400), write("a", "a")), broken("bad")))
	id := w.create("ticket", `{"subject":"a"}`)
	w.after(time.Second)
	w.equal("a whole segment", w.steps("whole", flow.Failed), "undone undone failed")
	w.equal("after a call that was made", w.steps("later", flow.Failed), "completed completed completed undone failed")
	w.equal("a try", w.steps("caught", flow.Completed), "completed undone failed completed completed")
	w.contains("a run whose middle is left out", w.steps("long", flow.Failed), "undone undone failed")

	w.Publish(newFlow("guard", "", `{"objectName":"ticket","triggerType":"record-before-update"}`, "", tell, node("no", "end", `{"outcome":"refused","message":"No."}`)))
	w.refused(w.tryUpdate("ticket", id, `{"amount":1}`), problem.Invalid, "No.")
	w.equal("a refused write", w.steps("guard", flow.Refused), "undone undone refused")
	w.lacks("notifications", w.inbox(w.Admin), "Hello")
}

func TestAWriteWarnsOfAnAfterTriggerThatFailed(t *testing.T) {
	w := newWorld(t)
	quote := node("bad", "update_record", `{"objectName":"note","filter":{"id":"{record.salary}"},"fields":{"n":1}}`)
	w.Publish(newFlow("f", asSystem, `{"objectName":"ticket","triggerType":"record-after-write"}`, "", quote),
		newFlow("gone", asSystem, `{"objectName":"ticket","triggerType":"record-after-delete"}`, "", broken("bad")),
		apptest.Item(metadata.TypeAction, "close", `{"label":"Close","objectName":"ticket","operation":"update","patch":{"status":"closed"}}`))
	clerk, ticket := w.NewUser("clerk", auth.Member, "clerk").Principal(), records.ObjectRef{ObjectName: "ticket"}
	created, err := w.Records.Create(t.Context(), clerk, records.CreateInput{ObjectRef: ticket, Data: []byte(`{"subject":"a"}`)})
	w.must(err)
	w.contains("create", gjson.GetBytes(created, "warnings.0"), "the flow f then failed")

	id := gjson.GetBytes(created, "id").Str
	update := func(p *auth.Principal, data string) gjson.Result {
		updated, err := w.Records.Update(t.Context(), p, records.UpdateInput{ObjectRef: ticket, RecordID: id, Data: []byte(data)})
		w.must(err)
		return gjson.GetBytes(updated, "warnings")
	}
	w.contains("an admin's update", update(w.admin, `{"salary":"s3cret"}`), "s3cret")
	for _, p := range []*auth.Principal{clerk, w.Agent(w.Admin, auth.DataWrite)} {
		warnings := update(p, `{"amount":1}`)
		w.contains("an update", warnings, "then failed")
		w.lacks("an update", warnings, "s3cret")
	}
	many, err := w.Records.CreateMany(t.Context(), w.admin, "ticket", []byte(`[{"subject":"a"},{"subject":"b"}]`))
	w.must(err)
	w.contains("a bulk insert", gjson.GetBytes(many, "warnings.1"), "1: the flow f then failed")
	ran, err := w.Actions.Run(t.Context(), w.admin, action.RunInput{ActionName: "close", RecordID: id})
	w.must(err)
	w.contains("an action", asJSON(ran).Get("warnings.0"), "the flow f then failed")
	deleted, err := w.Records.Delete(t.Context(), w.admin, records.DeleteInput{ObjectRef: ticket, RecordID: id})
	w.must(err)
	w.contains("delete", asJSON(deleted).Get("warnings.0"), "the flow gone then failed")
}

func TestAWarningNamesNoRunThatIsHiddenOrWasUndone(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("secret_audit", asSystem, `{"objectName":"note","triggerType":"record-after-create"}`, "", broken("bad")))
	clerk := w.NewUser("clerk", auth.Member, "clerk").Principal()
	for want, step := range map[string]string{
		`["a flow that this set off in turn failed, so its work was not done; tell an admin"]`: write("a", "a"),
		"": node("try", "try_catch", `{"try":`+region(write("a", "a"), broken("bad"))+`,"catch":`+region(node("set", "assignment", `{"assignments":{"x":1}}`))+`}`),
	} {
		w.Publish(newFlow("f", asSystem, onCreate, "", step))
		created, err := w.Records.Create(t.Context(), clerk, records.CreateInput{ObjectRef: records.ObjectRef{ObjectName: "ticket"}, Data: []byte(`{"subject":"a"}`)})
		w.must(err)
		w.equal("the warnings", gjson.GetBytes(created, "warnings").Raw, want)
	}
}

func TestAFailedRunIsWordedForPeople(t *testing.T) {
	w := newWorld(t)
	nested := newFlow("guard", "", `{"objectName":"note","triggerType":"record-before-create"}`, "", node("no", "end", `{"outcome":"refused"}`))
	nested.Definition = bytes.Replace(nested.Definition, []byte(`"label":"guard"`), []byte(`"label":"Gatekeeper"`), 1)
	w.Publish(nested, newFlow("f", "", onCreate, "", write("save", "a")))
	w.create("ticket", `{"subject":"a"}`)
	run, failedAt, err := w.Flows.RunInWords(t.Context(), w.Admin, w.wantRun("f", flow.Failed, "nodes.save: the flow guard refused this").ID)
	w.must(err)
	const want = "the flow “Gatekeeper” refused this"
	w.equal("the run", []string{failedAt, run.Error, run.Steps[1].Error}, []string{"save", want, want})
}
