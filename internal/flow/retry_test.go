package flow_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

// retry retries the newest run of the flow f, which must have failed.
func (w *world) retry() *flow.Retried {
	w.t.Helper()
	retried, err := w.Flows.Retry(w.t.Context(), w.Admin, w.wantRun("f", flow.Failed, "").ID)
	w.must(err)
	return retried
}

// wantNoCheckpoints checks that no state, list, page of ids or failure is stored.
func (w *world) wantNoCheckpoints() {
	w.t.Helper()
	w.must(w.DB.View(w.t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Prefix([]byte("f")), func(key, _ []byte) bool {
			if strings.Contains("slxfzw", string(key[1])) {
				w.t.Errorf("the key %q is left", key)
			}
			return true
		})
	}))
}

// gate is a node that fails until a note has the text "open".
var gate = node("gate", "get_record", `{"objectName":"note","filter":{"text":"open"},"outputVariable":"found"}`)

var passGate = node("pass", "update_record", `{"objectName":"note","filter":{"id":"{found.id}"},"fields":{"n":1}}`)

func TestARetryRepeatsOnlyTheFailedSegment(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host.respond(func(n int, rw http.ResponseWriter, _ received) {
		rw.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(rw, `{"n":%d}`, n)
	})
	w.Publish(newFlow("f", asSystem, onCreate, "", write("a", "a"), w.host.post("call", "/", ""), write("b", "b{call.response.n}"), gate, passGate, write("c", "{record.subject}")))
	id := w.create("ticket", `{"subject":"then"}`)
	w.settle()
	w.equal("a retry before the mend", w.retry().Status, flow.Failed)
	w.wantNotes("a")
	w.create("note", `{"text":"open"}`)
	w.update("ticket", id, `{"subject":"now"}`)
	_, err := w.Flows.Retry(t.Context(), w.NewUser("ann", auth.Author), w.runs("f")[0].ID)
	w.refused(err, problem.Forbidden, "")
	retried := w.retry()
	w.settle()
	w.wantNotes("a open b0 now")
	w.equal("the calls", len(w.host.received()), 1)
	w.equal("the call's steps", asJSON(w.wantRun("f", flow.Completed, "").Steps).Get(`#(node=="call")#.status`), `["completed"]`)
	_, err = w.Flows.Retry(t.Context(), w.Admin, retried.RunID)
	w.refused(err, problem.Conflict, "completed")
	w.wantNoCheckpoints()
}

func TestAFailedCallInALoopIsMadeAgainAsMended(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host.respond(func(_ int, rw http.ResponseWriter, call received) {
		if call.uri == "/old/2" {
			rw.WriteHeader(http.StatusNotFound)
		}
	})
	publish := func(path string) {
		w.Publish(newFlow("f", asSystem, onCreate, "", loop("each", numbers(70), write("a", "{each_item}"), w.host.post("call", path+"{each_item}", ""))))
	}
	publish("/old/")
	w.create("ticket", `{"subject":"a"}`)
	w.settle()
	publish("/new/")
	w.equal("the retry", w.retry().Status, flow.Waiting)
	w.settle()
	calls := w.host.received()
	w.equal("calls and notes", []any{len(calls), calls[2].uri, calls[3].uri, w.all("note").Get("#")}, []any{71, "/old/2", "/new/2", 70})
	w.equal("the key of the repeated call", calls[3].header.Get("Idempotency-Key"), calls[2].header.Get("Idempotency-Key"))
	w.wantNoCheckpoints()
}

func TestAHandledFailureOfACallIsNotRepeated(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host.failFirst(1)
	w.Publish(newFlow("f", asSystem, onCreate, "start>call;call>fine;call>gate/fault;gate>pass", w.host.post("call", "/", ""), write("fine", "fine"), gate, passGate))
	w.create("ticket", `{"subject":"a"}`)
	w.settle()
	w.create("note", `{"text":"open"}`)
	w.equal("status and calls", []any{w.retry().Status, len(w.host.received())}, []any{flow.Completed, 1})
}

func TestARetryKeepsAnApprovalsDecision(t *testing.T) {
	t.Parallel()
	w, people := staffed(t)
	publish := func(last string) {
		w.Publish(newFlow("f", asSystem, onCreate, "start>ask;ask>x:approve", approvalNode(`"approvers":[{"type":"position","value":"legal"}],"approvalStatusField":"approval"`), last))
	}
	publish(broken("x"))
	id := w.create("ticket", `{"subject":"a"}`)
	w.decide(people["legal"], "approve", "")
	publish(write("x", "{record.approval}"))
	w.retry()
	w.wantNotes("approved")
	w.equal("open approvals and the status", []any{len(w.approvals(people["legal"])), w.get("ticket", id).Get("approval")}, []any{0, "approved"})
}

func TestARetryBetweenApprovalsNeedsTheApprovedContent(t *testing.T) {
	t.Parallel()
	w, people := staffed(t)
	const asks = `"approvalStatusField":"approval","approvers":[{"type":"position","value":%q}]`
	w.Publish(apptest.Item(metadata.TypeObject, "line", `{"fields":{"name":{"type":"text"},"ticket":{"type":"master_detail","reference":"ticket"}}}`),
		newFlow("f", asSystem, onCreate, "start>ask;ask>gate:approve;gate>pass;pass>again",
			approvalNode(fmt.Sprintf(asks, "legal")), gate, passGate, node("again", "approval", "{"+fmt.Sprintf(asks, "finance")+"}")))
	id := w.create("ticket", `{"subject":"a","amount":1}`)
	w.decide(people["legal"], "approve", "")
	w.equal("a retry before the mend", w.retry().Status, flow.Failed)
	w.create("note", `{"text":"open"}`)
	wantRefusal := func() {
		t.Helper()
		_, err := w.Flows.Retry(t.Context(), w.Admin, w.runs("f")[0].ID)
		w.refused(err, problem.Conflict, "changed since they were approved")
	}
	w.update("ticket", id, `{"amount":1000}`)
	wantRefusal()
	w.update("ticket", id, `{"amount":1}`)
	line := w.create("line", `{"ticket":"`+id+`"}`)
	wantRefusal()
	w.must(w.tryDelete("line", line))
	w.equal("a retry of what was approved", w.retry().Status, flow.Waiting)
	w.decide(people["finance1"], "approve", "")
	w.equal("the status", w.get("ticket", id).Get("approval"), "approved")
}

func TestTheMendedVersionIsUsedWhereItFits(t *testing.T) {
	t.Parallel()
	wait, set := timer("wait", "PT1S"), node("set", "assignment", `{"assignments":{"word":"new"}}`)
	for name, c := range map[string]struct {
		mended []string
		notes  string
	}{
		"a step is replaced":          {[]string{write("a", "a"), wait, write("other", "new")}, "a open new"},
		"a variable is set later":     {[]string{write("a", "a"), wait, set, write("z", "{word}")}, "a open new"},
		"a variable is set earlier":   {[]string{write("a", "a"), set, wait, write("z", "{word}")}, "a open old"},
		"a step that was done is due": {[]string{wait, write("a", "a"), write("z", "new")}, "a open old"},
		"the wait is gone":            {[]string{write("a", "a"), write("z", "new")}, "a open old"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Publish(newFlow("f", asSystem, onCreate, "", write("a", "a"), wait, gate, passGate, write("z", "{record.notes}")))
			w.create("ticket", `{"subject":"a","notes":"old"}`)
			w.settle()
			w.Patch(metadata.TypeObject, "ticket", `{"fields":{"notes":null,"remarks":{"type":"textarea","renamedFrom":"notes"}}}`)
			w.Publish(newFlow("f", asSystem, onCreate, "", c.mended...))
			w.create("note", `{"text":"open"}`)
			w.equal("the old version is used", w.retry().OldVersion, strings.HasSuffix(c.notes, "old"))
			w.wantNotes(c.notes)
		})
	}
}

func TestARolledBackVersionIsNotRunAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Publish(newFlow("f", asSystem, onCreate, "", write("a", "a")))
	bad := w.Publish(newFlow("f", asSystem, onCreate, "", timer("wait", "PT1S"), broken("x")))
	w.create("ticket", `{"subject":"a"}`)
	w.settle()
	w.Rollback(bad)
	id := w.runs("f")[0].ID
	_, err := w.Flows.Retry(t.Context(), w.Admin, id)
	w.refused(err, problem.Conflict, "no longer in force")
	w.must(w.Flows.Dismiss(t.Context(), w.Admin, id))
	w.wantNoCheckpoints()
}

func TestFailuresAreToldOnceThenInADigestAndRetriedTogether(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	onUpdate := func(condition string) string {
		return `{"objectName":"ticket","triggerType":"record-after-update","condition":"previous.subject == 'new' && record.subject != 'new'` + condition + `"}`
	}
	w.Publish(newFlow("f", asSystem, onUpdate(""), "", broken("x")))
	var ids []string
	for _, subject := range []string{"a", "b", "skip", "erased"} {
		ids = append(ids, w.create("ticket", `{"subject":"new"}`))
		w.update("ticket", ids[len(ids)-1], `{"subject":"`+subject+`"}`)
	}
	w.equal("the alerts at once", w.inbox(w.Admin).Get("#.title"), `["The flow “f” could not finish"]`)
	w.after(time.Hour)
	w.contains("the digest", w.inbox(w.Admin).Get("0.message"), "last told: 3.")
	failing := func(p *auth.Principal) string {
		context, err := w.Describe.Context(t.Context(), p, struct{}{})
		w.must(err)
		return asJSON(context).Get("failingFlows.#.[flow,failed,changedSince]").Raw
	}
	w.equal("the context", failing(w.Agent(w.Admin)), `[["f",4]]`)
	w.equal("the context of someone who may not read the records", failing(w.Agent(w.NewUser("ann", auth.Author, "clerk"), auth.MetadataRead)), "")
	page, err := w.Flows.ListRuns(t.Context(), w.admin, flow.ListRunsInput{RecordID: ids[1]})
	w.must(err)
	w.equal("the runs of one record", asJSON(page.Runs).Get("#.[recordId,retryable]"), `[["`+ids[1]+`",true]]`)

	_, err = w.History.Erase(t.Context(), w.Admin, records.DeleteInput{ObjectRef: records.ObjectRef{ObjectName: "ticket"}, RecordID: ids[3]})
	w.must(err)
	w.update("ticket", ids[2], `{"subject":"changed since"}`)
	w.Publish(newFlow("f", asSystem, onUpdate(" && record.subject != 'skip'"), "", write("x", "{previous.subject}>{record.subject}")))
	w.equal("the context after the mend", failing(w.Agent(w.Admin)), `[["f",3,true]]`)
	retrying, err := w.Flows.RetryAll(t.Context(), w.Admin, "f")
	w.must(err)
	w.equal("the runs to retry", retrying.Runs, 3)
	w.after(0)
	w.wantNotes("new>a new>b")
	w.equal("the context after the retry", failing(w.Agent(w.Admin)), "")
	w.wantNoCheckpoints()
}

func TestAFlowThatFailsAfterAQuietDayIsToldOfAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Publish(newFlow("f", asSystem, `{"objectName":"ticket","triggerType":"record-before-create"}`, "", broken("x")))
	for want := 1; want <= 2; want++ {
		_, err := w.createAs(w.admin, "ticket", `{"subject":"a"}`)
		w.refused(err, problem.Invalid, "failed")
		_, err = w.Flows.Retry(t.Context(), w.Admin, w.runs("f")[0].ID)
		w.refused(err, problem.Conflict, "nothing to go on from")
		w.after(time.Hour)
		w.after(24 * time.Hour)
		w.equal("the alerts", w.inbox(w.Admin).Get("#"), want)
	}
}

func TestADurableCallThatWasGivenUpIsQueuedAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.host.respond(func(_ int, rw http.ResponseWriter, _ received) { rw.WriteHeader(http.StatusForbidden) })
	w.Publish(newFlow("f", asSystem, onCreate, "", write("a", "a"), w.host.post("call", "/", `"durable":true,`)))
	w.create("ticket", `{"subject":"a"}`)
	w.settle()
	w.retry()
	w.settle()
	w.equal("the calls", len(w.host.received()), 2)
	w.wantNotes("a")
	w.wantRun("f", flow.Failed, "403")
	w.Advance(100 * 24 * time.Hour)
	w.must(w.Flows.Expire(t.Context()))
	w.wantNoCheckpoints()
}

func TestAWebhooksEventIsActedOnOnceWhetherRetriedOrSentAgain(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.setSecret("key", "")
	w.Publish(newFlow("f", asSystem, onHook, "", gate, passGate, write("a", "{record.name}")))
	send := func(name string) bool {
		return w.hook("f", delivered(`{"name":"`+name+`"}`, "Idempotency-Key", name)).Duplicate
	}
	send("resent")
	send("retried")
	w.create("note", `{"text":"open"}`)
	w.equal("the first is a duplicate", send("resent"), false)
	_, err := w.Flows.RetryAll(t.Context(), w.Admin, "f")
	w.must(err)
	w.after(0)
	w.equal("the second is a duplicate", send("retried"), true)
	w.wantNotes("open resent retried")
}

func TestLongWorkGoesOnWithTheRecordsThatAreLeft(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	ids := w.fill("note", moreThanATurn, `{"text":"a","n":0}`)
	last := ids[len(ids)-1]
	w.update("note", last, `{"text":"stuck"}`)
	w.Patch(metadata.TypeObject, "note", `{"validations":[{"type":"script","name":"stuck","condition":"record.text == 'stuck'","message":"Stuck"}]}`)
	w.Publish(newFlow("f", "", onCreate, "", node("all", "update_record", `{"objectName":"note","multi":true,"fields":{"n":7}}`)))
	w.create("ticket", `{"subject":"a"}`)
	w.after(0)
	w.update("note", ids[0], `{"n":1}`)
	w.update("note", last, `{"text":"free"}`)
	w.retry()
	w.after(0)
	w.equal("the records, of which the first is not changed again", w.countNotes("n==7"), moreThanATurn-1)
	w.wantNoCheckpoints()
}

func TestARetryThatFailsAgainLeavesARolledBackVersionOutOfForce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Publish(newFlow("f", asSystem, onCreate, "", timer("wait", "PT1S"), gate, passGate))
	bad := w.Publish(newFlow("f", asSystem, onCreate, "", timer("wait", "PT1S"), gate, passGate, write("bad", "bad")))
	w.create("ticket", `{"subject":"a"}`)
	w.settle()
	w.Rollback(bad)
	w.equal("the retry on the earlier version", w.retry().Status, flow.Failed)
	w.Publish(newFlow("f", asSystem, onCreate, "", write("a", "a")))
	w.create("note", `{"text":"open"}`)
	_, err := w.Flows.Retry(t.Context(), w.Admin, w.runs("f")[0].ID)
	w.refused(err, problem.Conflict, "no longer in force")
}

func TestAReleaseCountsWhatAFailedRunCouldPassOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Patch(metadata.TypeObject, "ticket", `{"fields":{"shown":{"type":"formula","expression":"1"}}}`)
	send := w.host.post("call", "/{record.shown}", "")
	w.Publish(newFlow("f", "", onCreate, "", timer("wait", "PT1S"), broken("x"), send), newFlow("at_once", "", onCreate, "", broken("x"), send))
	w.create("ticket", `{"subject":"a"}`)
	w.settle()
	w.Publish(newFlow("f", "", onCreate, "", write("a", "a")), newFlow("at_once", "", onCreate, "", write("a", "a")))
	w.Patch(metadata.TypeObject, "ticket", `{"fields":{"shown":{"expression":"record.salary"}}}`)
	ticket := metadata.Key{Type: metadata.TypeObject, Name: "ticket"}
	release := flow.Release{Before: w.Snapshot().Live, After: w.Snapshot().DraftView(), Items: []metadata.Key{ticket}}
	needsAdmin := func() (needed bool) {
		w.must(w.DB.View(t.Context(), func(tx store.Reader) error {
			risks, err := release.Exposures(tx)
			needed = risk.NeedsAdmin(risks[ticket])
			return err
		}))
		return needed
	}
	w.equal("an admin is needed", needsAdmin(), true)
	// The other run would begin anew, on the published version.
	w.must(w.Flows.Dismiss(t.Context(), w.Admin, w.wantRun("f", flow.Failed, "").ID))
	w.equal("an admin is needed after the dismissal", needsAdmin(), false)
}
