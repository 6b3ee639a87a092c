package flow_test

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func approvalNode(config string) string { return node("ask", "approval", "{"+config+"}") }

// staffed is a world with two users in the position finance, one in legal and one in none.
func staffed(t *testing.T) (*world, map[string]auth.Human) {
	w := newWorld(t)
	for _, name := range []string{"finance", "legal", "vacant"} {
		w.Draft(apptest.Item(metadata.TypePosition, name, `{"label":"Position"}`))
	}
	w.Publish()
	people := map[string]auth.Human{"admin": w.Admin}
	for name, positions := range map[string][]string{"finance1": {"finance"}, "finance2": {"finance"}, "legal": {"legal"}, "member": nil} {
		people[name] = w.AddUser(auth.NewUser{Email: name + "@example.com", Role: auth.Member, Positions: positions})
	}
	return w, people
}

func (w *world) approvals(person auth.Human) []approval.Approval {
	w.t.Helper()
	list, err := w.Approvals.List(w.t.Context(), person)
	w.must(err)
	return list.Approvals
}

// decide answers the person's oldest approval, and returns its status.
func (w *world) decide(person auth.Human, decision, outputs string) string {
	w.t.Helper()
	open := w.approvals(person)
	if len(open) == 0 {
		w.t.Fatalf("nothing waits for %s; runs: %s", person.Principal().User.Email, asJSON(w.runs("")))
	}
	decided, err := w.Approvals.Decide(w.t.Context(), person, open[0].ID, approval.DecisionInput{Decision: decision, Outputs: []byte(outputs)})
	w.must(err)
	return decided.Status
}

func TestApprovalBehaviours(t *testing.T) {
	w, people := staffed(t)
	const both = `"approvers":[{"type":"position","value":"finance","group":"f"},{"type":"position","value":"legal","group":"l"}]`
	// The last vote of each case settles it.
	for _, c := range []struct{ config, votes, outcome string }{
		{both, "finance2:approve", "approved"},
		{both + `,"behavior":"unanimous"`, "finance1:approve legal:approve finance2:approve", "approved"},
		{both + `,"behavior":"unanimous","lockRecord":true`, "finance1:approve legal:reject", "rejected"},
		{both + `,"behavior":"quorum","minApprovals":2`, "finance1:approve finance2:approve", "approved"},
		{both + `,"behavior":"per_group"`, "finance1:approve finance2:approve legal:approve", "approved"},
		{both + `,"behavior":"quorum","minApprovals":4`, "finance1:approve admin:approve", "approved"},
		{`"approvers":[{"type":"field","value":"owner"}]`, "member:approve", "approved"},
		{`"approvers":[{"type":"user","value":"member@example.com"}]`, "member:reject", "rejected"},
		{`"approvers":[{"type":"expression","value":"current.owner"}]`, "member:approve", "approved"},
		{`"approvers":[{"type":"position","value":"vacant"}]`, "admin:reject", "rejected"},
		{`"approvers":[{"type":"position","value":"vacant"}],"onEmptyApprovers":"auto_approve"`, "", "approved"},
	} {
		w.Publish(newFlow("f", "", onCreate, "start>ask; ask>yes:approve; ask>no:reject", approvalNode(c.config+`,"approvalStatusField":"approval"`),
			setOwn("yes", `{"notes":"approved"}`), setOwn("no", `{"notes":"rejected"}`)))
		id := w.create("ticket", `{"subject":"a","owner":"`+people["member"].Principal().User.ID+`"}`)
		for vote := range strings.FieldsSeq(c.votes) {
			w.equal(c.config+" before "+vote, w.get("ticket", id).Get("[approval,notes]"), `["pending",null]`)
			w.refused(w.tryUpdate("ticket", id, `{"amount":1}`), problem.Conflict, "locked")
			name, decision, _ := strings.Cut(vote, ":")
			w.decide(people[name], decision, "")
		}
		w.equal(c.config, join(w.get("ticket", id).Get("[approval,notes]")), c.outcome+" "+c.outcome)
		w.update("ticket", id, `{"amount":1}`)
	}
}

func TestOnlyAnApproverInPersonDecides(t *testing.T) {
	w, people := staffed(t)
	w.Publish(newFlow("f", "", onCreate, "start>ask; ask>a:approve", approvalNode(`"approvers":[{"type":"position","value":"finance"}],"behavior":"unanimous"`), write("a", "approved")))
	w.create("ticket", `{"subject":"a"}`)
	open := w.approvals(people["finance1"])[0]
	try := func(person auth.Human, decision string) error {
		_, err := w.Approvals.Decide(t.Context(), person, open.ID, approval.DecisionInput{Decision: decision})
		return err
	}
	for _, person := range []auth.Human{{}, people["member"], w.Admin} {
		w.refused(try(person, "approve"), problem.Forbidden, "")
	}
	w.equal("others' approvals", len(w.approvals(people["member"]))+len(w.approvals(w.Admin)), 0)
	_, err := w.Actions.Resume(t.Context(), w.Agent(w.Admin), action.ResumeInput{RunID: open.RunID, Inputs: []byte(`{"decision":"approve"}`)})
	w.refused(err, problem.NotFound, "")
	w.refused(try(people["finance1"], "revise"), problem.Invalid, "approve, reject")
	w.must(try(people["finance1"], "approve"))
	w.refused(try(people["finance1"], "approve"), problem.Conflict, "already")

	// With no reject edge a rejection ends the run.
	w.must(try(people["finance2"], "reject"))
	w.refused(try(people["finance2"], "approve"), problem.NotFound, "")
	w.wantRun("f", flow.Completed, "")
	w.wantNotes("")
}

func TestARecordIsSentBackReworkedAndResubmitted(t *testing.T) {
	w, people := staffed(t)
	w.Publish(newFlow("f", "", `{"objectName":"ticket","triggerType":"record-after-write","condition":"amount > 10"}`,
		"start>ask; ask>yes:approve; ask>no:reject; ask>rework:revise; rework>ask:resubmit/back",
		approvalNode(`"approvers":[{"type":"position","value":"legal"}],"maxRevisions":1,"decisionOutputs":[{"key":"code","required":true}]`),
		node("rework", "approval_revise", "{}"), write("yes", "{amount}:{ask.code}"), write("no", "rejected")))
	legal := people["legal"]
	for _, last := range []string{"approve", "revise"} {
		id := w.create("ticket", `{"subject":"a","amount":50}`)
		w.equal("the status", w.decide(legal, "revise", ""), "revision")
		w.update("ticket", id, `{"amount":20}`)
		w.equal("approvals during the rework", len(w.approvals(legal)), 0)
		w.decide(w.Admin, "resubmit", "")
		open := w.approvals(legal)[0]
		w.equal("the history", join(asJSON(open.History).Get("#.decision")), "revise resubmit")
		_, err := w.Approvals.Decide(t.Context(), legal, open.ID, approval.DecisionInput{Decision: "approve"})
		w.refused(err, problem.Invalid, "outputs.code")
		w.decide(legal, last, `{"code":"X"}`)
	}
	w.wantNotes("20:X rejected")
}

func TestADecisionStandsWhenTheRunThenFails(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", "", onCreate, "", approvalNode(`"approvers":[{"type":"user","value":"admin@example.com"}],"approvalStatusField":"approval"`), broken("bad")))
	id := w.create("ticket", `{"subject":"a"}`)
	w.decide(w.Admin, "approve", "")
	w.wantRun("f", flow.Failed, "nodes.bad")
	w.update("ticket", id, `{"amount":1}`)
	w.equal("the status", w.get("ticket", id).Get("approval"), "approved")
}

func TestAnApprovalsStatusDoesNotAskForItAgain(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", "", `{"objectName":"ticket","triggerType":"record-after-write","condition":"amount > 10"}`, "",
		approvalNode(`"approvers":[{"type":"user","value":"admin@example.com"}],"approvalStatusField":"approval"`)),
		newFlow("watch", "", onUpdate, "", write("a", "{approval}")))
	w.create("ticket", `{"subject":"a","amount":50}`)
	w.equal("requests", len(w.approvals(w.Admin)), 1)
	w.decide(w.Admin, "approve", "")
	w.equal("requests after the decision", len(w.approvals(w.Admin)), 0)
	w.wantNotes("pending approved")
}
