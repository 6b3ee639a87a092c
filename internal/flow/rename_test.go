package flow_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/risk"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// order is an object whose two numbers and status have the given names. Each may be followed by "<" and its earlier name.
func order(net, tax, state string) authoring.Item {
	field := func(spec, rest string) string {
		name, from, isRenamed := strings.Cut(spec, "<")
		if isRenamed {
			rest += `,"renamedFrom":"` + from + `"`
		}
		return fmt.Sprintf(`%q:{%s}`, name, rest)
	}
	netName, _, _ := strings.Cut(net, "<")
	return apptest.Item(metadata.TypeObject, "order", `{"label":"Order","sharingModel":"public_read_write","fields":{`+
		field(net, `"type":"number"`)+`,`+field(tax, `"type":"number"`)+`,`+field(state, `"type":"text"`)+
		`,"first":{"type":"lookup","reference":"order"},"twice":{"type":"formula","expression":"record.`+netName+` * 2"}}}`)
}

// orderFlows use a field in every way that a flow can, after an approval.
func orderFlows(net, tax, state string) []authoring.Item {
	named := strings.NewReplacer("NET", net, "TAX", tax, "STATE", state).Replace
	return []authoring.Item{
		newFlow("f", "", named(`{"objectName":"order","triggerType":"record-after-update","condition":"TAX == 7 && previous.TAX != 7"}`),
			"start>rows; rows>ask; ask>find:approve; find>each; each>sub; sub>a; a>set",
			node("rows", "get_record", named(`{"objectName":"order","filter":{"NET":{"$lt":50}},"fields":["NET"],"limit":10,"outputVariable":"small"}`)),
			approvalNode(named(`"approvers":[{"type":"position","value":"legal"}],"approvalStatusField":"STATE"`)),
			node("find", "get_record", named(`{"objectName":"order","filter":{"NET":10},"fields":["TAX"],"outputVariable":"found"}`)),
			loop("each", `"{small}"`, write("row", named("row:{each_item.NET}"))),
			node("sub", "subflow", `{"flowName":"callee","input":{"given":"{found}"}}`),
			write("a", named("{record.NET},{TAX},{previous.TAX},{record.first.NET},{found.TAX},{twice},{STATE}")),
			node("set", "update_record", named(`{"objectName":"order","filter":{"id":"{record.id}"},"fields":{"NET":"{NET + 1}"}}`))),
		newFlow("callee", `"variables":[{"name":"given","type":"object","isInput":true}],`, `{"objectName":"order"}`, "", write("a", named("sub:{NET},{given.TAX}"))),
	}
}

func TestWaitingRunsFollowRenamedFields(t *testing.T) {
	rename := func(w *world) uint64 {
		return w.Publish(append(orderFlows("base", "vat", "phase"), order("base<net", "vat<tax", "phase<state"))...)
	}
	for name, c := range map[string]struct {
		change func(w *world, submit func(tax string))
		net    string
	}{
		"no change": {func(_ *world, submit func(string)) { submit("tax") }, "net"},
		"a rename":  {func(w *world, submit func(string)) { submit("tax"); rename(w) }, "base"},
		"two renames": {func(w *world, submit func(string)) {
			submit("tax")
			rename(w)
			w.Publish(append(orderFlows("tax", "net", "phase"), order("tax<base", "net<vat", "phase"))...)
		}, "tax"},
		"a rename and its rollback": {func(w *world, submit func(string)) { submit("tax"); w.Rollback(rename(w)) }, "net"},
		"a run between those": {func(w *world, submit func(string)) {
			release := rename(w)
			submit("vat")
			w.Rollback(release)
		}, "net"},
		"a swap": {func(w *world, submit func(string)) {
			submit("tax")
			w.Publish(append(orderFlows("tax", "net", "state"), order("tax<net", "net<tax", "state"))...)
		}, "tax"},
		"a new field with the old name": {func(w *world, submit func(string)) {
			submit("tax")
			rename(w)
			w.Patch(metadata.TypeObject, "order", `{"fields":{"net":{"type":"text"}}}`)
			w.Publish()
		}, "base"},
	} {
		t.Run(name, func(t *testing.T) {
			w, people := staffed(t)
			w.Publish(append(orderFlows("net", "tax", "state"), order("net", "tax", "state"))...)
			id := w.create("order", `{"net":100,"tax":5,"first":"`+w.create("order", `{"net":10,"tax":1}`)+`"}`)
			c.change(w, func(tax string) { w.update("order", id, `{"`+tax+`":7}`) })
			w.decide(people["legal"], "approve", "")
			w.wantRun("f", flow.Completed, "")
			w.wantNotes("row:10 sub:100,1 100,7,5,10,1,200,approved")
			w.equal("the written field", w.get("order", id).Get(c.net), 101)
		})
	}
}

// runRisks returns what the review says of waiting runs.
func (w *world) runRisks() (said []string) {
	w.t.Helper()
	for draft := range w.Snapshot().Drafts() {
		review, err := w.Releases.ReviewDraft(w.t.Context(), w.admin, authoring.Ref(draft.Key))
		w.must(err)
		for _, r := range review.Risks {
			if r.Kind == risk.CancelsRuns || r.Kind == risk.BreaksRuns {
				said = append(said, draft.Name+": "+r.Message)
			}
		}
	}
	return said
}

func TestTheReviewCountsTheRunsThatAChangeBreaks(t *testing.T) {
	w, people := staffed(t)
	w.Publish(newFlow("f", "", onCreate, "", timer("nap", "PT1M"), write("early", "{notes}"), timer("long", "P1D"), write("late", "late")))
	start := func() { w.create("ticket", `{"subject":"a","notes":"early"}`) }
	start() // this run is past the step that needs the field
	w.after(time.Minute)
	start()
	start()
	w.Draft(newFlow("f", "", onCreate, "", write("a", "new")))
	w.equal("the risks of a new version", w.runRisks(), "[]")
	w.Patch(metadata.TypeObject, "ticket", `{"fields":{"notes":null}}`)
	w.contains("the risks", w.runRisks(), "[ticket: Waiting runs of the flow f that will fail: 2.")
	w.Publish()
	w.Patch(metadata.TypeObject, "ticket", `{"label":"Case"}`)
	w.equal("the risks of the next change", w.runRisks(), "[]")

	w.after(24 * time.Hour)
	w.equal("the runs", join(asJSON(w.runs("f")).Get("#.status")), "failed failed completed")
	w.wantRun("f", flow.Failed, "no longer fits the schema")
	w.wantNotes("early late")
	w.after(time.Hour)
	w.equal("the admin's alerts", join(w.inbox(w.Admin).Get("#.title")), "The flow “f” keeps failing The flow “f” could not finish")
	w.equal("alerts of others", w.inbox(people["member"]).Get("#"), 0)
}

func TestPeopleHearOfAnApprovedRunThatFails(t *testing.T) {
	w, people := staffed(t)
	w.Publish(newFlow("f", asSystem, onCreate, "start>ask; ask>x:approve", approvalNode(`"approvers":[{"type":"position","value":"legal"}]`), broken("x")))
	clerk := w.NewUser("clerk", "member", "clerk")
	for range 2 {
		_, err := w.createAs(clerk.Principal(), "ticket", `{"subject":"a"}`)
		w.must(err)
		w.decide(people["legal"], "approve", "")
	}
	const alerts = `#(title%"*could not finish")#.actionUrl`
	w.equal("the submitter's alerts", len(w.inbox(clerk).Get(alerts).Array()), 2)
	w.equal("the admin's", join(w.inbox(w.Admin).Get(alerts)), "/console/app/runs/"+w.runs("f")[1].ID)
}

func TestUndoingARenameCancelsOnlyTheRunsOfAVersionThatBroughtMore(t *testing.T) {
	w := newWorld(t)
	var last uint64
	for _, text := range []string{"first", "second"} {
		if last != 0 {
			w.Patch(metadata.TypeObject, "ticket", `{"fields":{"notes":null,"remarks":{"type":"textarea","renamedFrom":"notes"}}}`)
		}
		last = w.Publish(newFlow("f", "", onCreate, "", timer("nap", "PT1M"), write("a", text)))
		w.create("ticket", `{"subject":"a"}`)
	}
	detail, err := w.Releases.Get(t.Context(), w.admin, release.Ref{Release: last})
	w.must(err)
	w.equal("the runs that it would cancel", detail.WaitingRuns, 1)
	w.Rollback(last)
	w.after(time.Minute)
	w.wantRun("f", flow.Failed, "rolled back")
	w.wantNotes("first")
}

func TestWaitingRunsGoOnWithConvertedValues(t *testing.T) {
	w := newWorld(t)
	w.Publish(apptest.Item(metadata.TypeObject, "bill", `{"fields":{"amount":{"type":"text"}}}`),
		newFlow("f", "", `{"objectName":"bill","triggerType":"record-after-update"}`, "",
			timer("nap", "PT1M"), write("a", "{previous.amount}>{record.amount}"), timer("doze", "PT1H"), write("b", "{previous.amount}>{record.amount}")))
	w.update("bill", w.create("bill", `{"amount":"1.50"}`), `{"amount":"2.50"}`)
	w.Patch(metadata.TypeObject, "bill", `{"fields":{"amount":{"type":"number"}}}`)
	w.Publish()
	w.after(time.Minute)
	w.Patch(metadata.TypeObject, "bill", `{"fields":{"amount":{"type":"percent","fill":0}}}`)
	w.Publish()
	w.Patch(metadata.TypeObject, "bill", `{"fields":{"amount":{"type":"text"}}}`)
	w.Publish()
	w.after(time.Hour)
	w.wantNotes("1.5>2.5 150%>250%")
}
