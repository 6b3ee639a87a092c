package flow_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

func waitFor(config string) string {
	return `{"id":"hold","type":"wait","label":"Hold","timeoutMs":60000,"waitEventConfig":{` + config + `}}`
}

func TestAPersonEndsAWait(t *testing.T) {
	w := newWorld(t)
	clerk, other := w.NewUser("clerk", auth.Member, "clerk"), w.NewUser("other", auth.Member, "clerk")
	for _, event := range []string{"manual", "signal", "webhook", "condition"} {
		w.Publish(newFlow("f", asSystem, onCreate, "", waitFor(`"eventType":"`+event+`","signalName":"paid"`), write("a", "{hold.payload.text}")))
		_, err := w.createAs(clerk.Principal(), "ticket", `{"subject":"a"}`)
		w.must(err)
		run := w.wantRun("f", flow.Waiting, "").ID
		send := func(person auth.Human, signal string) error {
			_, err := w.Flows.Signal(t.Context(), person, flow.SignalInput{RunID: run, Signal: signal, Payload: []byte(`{"text":"` + event + `"}`)})
			return err
		}
		w.refused(send(auth.Human{}, ""), problem.Forbidden, "")
		w.refused(send(other, ""), problem.NotFound, "")
		w.refused(send(w.Admin, "shipped"), problem.Conflict, `"paid"`)
		if event == "manual" {
			w.must(send(clerk, ""))
		} else {
			w.refused(send(clerk, ""), problem.Forbidden, "admin")
			w.must(send(w.Admin, "paid"))
		}
		w.refused(send(w.Admin, ""), problem.Conflict, "does not wait")
	}
	w.wantNotes("manual signal webhook condition")
	w.equal("a dry run", w.dryRun(w.admin, `{"name":"f","record":{"subject":"a"},"inputs":{"hold.payload":{"text":"tried"}}}`).Get("writes.0.fields.text"), "tried")

	w.create("ticket", `{"subject":"a"}`)
	w.after(time.Minute)
	w.wantRun("f", flow.Failed, "in time")
}

func TestASignedRequestEndsAWait(t *testing.T) {
	w := newWorld(t)
	w.setSecret("key", "")
	w.Publish(newFlow("f", "", onCreate, "", waitFor(`"eventType":"webhook","secret":"{$secret.key}"`), write("a", "{subject}:{hold.payload.text}")),
		newFlow("unsigned", "", onCreate, "", waitFor(`"eventType":"webhook"`)))
	bodyFor := func(name string) string {
		return fmt.Sprintf(`{"runId":%q,"payload":{"text":"paid"}}`, w.wantRun(name, flow.Waiting, "").ID)
	}
	post := func(name, signature, body string) error {
		_, err := w.Flows.HookSignal(t.Context(), name, signedWith(signature, body))
		return err
	}
	w.create("ticket", `{"subject":"first"}`)
	first := bodyFor("f")
	w.create("ticket", `{"subject":"second"}`)
	w.refused(post("f", "", first), problem.Unauthorized, "")
	w.refused(post("f", sign(first), bodyFor("f")), problem.Unauthorized, "")
	w.refused(post("unsigned", sign(bodyFor("unsigned")), bodyFor("unsigned")), problem.Unauthorized, "")
	w.refused(post("unsigned", sign(first), first), problem.NotFound, "")
	w.must(post("f", sign(first), first))
	w.refused(post("f", sign(first), first), problem.Conflict, "")
	w.wantNotes("first:paid")
}

func TestAnAdminCancelsAWaitingRun(t *testing.T) {
	w, people := staffed(t)
	w.Publish(newFlow("f", "", onCreate, "", approvalNode(`"approvers":[{"type":"position","value":"legal"}]`), write("a", "approved")))
	id := w.create("ticket", `{"subject":"a"}`)
	run := w.wantRun("f", flow.Waiting, "").ID
	w.refused(w.Flows.CancelRun(t.Context(), people["legal"], run), problem.Forbidden, "admin")
	w.must(w.Flows.CancelRun(t.Context(), w.Admin, run))
	w.refused(w.Flows.CancelRun(t.Context(), w.Admin, run), problem.NotFound, "")
	w.equal("the last step", w.wantRun("f", flow.Failed, "an admin ended it").Steps[1].Status, flow.Failed)
	w.equal("open approvals", len(w.approvals(people["legal"])), 0)
	w.update("ticket", id, `{"subject":"no longer locked"}`)
	w.wantNotes("")
}
