package flow_test

import (
	"testing"

	"github.com/draftgate/draftgate/internal/flow"
)

func TestASharedStatusFieldIsApprovedOnlyAfterTheLastApproval(t *testing.T) {
	t.Parallel()
	w, people := staffed(t)
	const config = `"approvers":[{"type":"position","value":"legal"}],"approvalStatusField":"approval"`
	const onApproved = `{"objectName":"ticket","triggerType":"record-after-update","condition":"record.approval == 'approved' && previous.approval != 'approved'"}`
	publish := func(last string) {
		w.Publish(newFlow("f", asSystem, onCreate, "start>ask;ask>size:approve;size>again?record.subject == 'large';size>x?record.subject != 'large';again>x:approve",
			approvalNode(config), node("size", "decision", "{}"), node("again", "approval", "{"+config+"}"), last))
	}
	w.Publish(newFlow("order", asSystem, onApproved, "", write("a", "order_{record.subject}")))
	publish(write("x", "{record.approval}"))

	id := w.create("ticket", `{"subject":"large"}`)
	w.decide(people["legal"], "approve", "")
	w.equal("between the steps", w.get("ticket", id).Get("approval"), "pending")
	w.decide(people["legal"], "reject", "")
	w.wantNotes("")
	w.create("ticket", `{"subject":"large"}`)
	w.decide(people["legal"], "approve", "")
	w.decide(people["legal"], "approve", "")
	w.wantNotes("order_large approved")

	// The second step is passed by. The decision outlasts a later failure, and a retry does not write it again.
	publish(broken("x"))
	id = w.create("ticket", `{"subject":"small"}`)
	w.decide(people["legal"], "approve", "")
	w.equal("after the failure", w.get("ticket", id).Get("approval"), "approved")
	publish(write("x", "retried"))
	w.equal("the retry", w.retry().Status, flow.Completed)
	w.wantNotes("order_large approved order_small retried")
}
