package flow_test

import (
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func idOf(person auth.Human) string { return person.Principal().User.ID }

// addClerk adds a user who may create tickets.
func (w *world) addClerk(name, manager string) auth.Human {
	return w.AddUser(auth.NewUser{Email: name + "@example.com", Name: name, Role: auth.Member, PermissionSets: []string{"clerk"}, Manager: manager})
}

func TestAnApproverIsAManagerOrAtTheEndOfAPath(t *testing.T) {
	w := newWorld(t)
	head := w.addClerk("head", "")
	boss := w.addClerk("boss", idOf(head))
	ann := w.addClerk("ann", idOf(boss))
	// Ann may not read the parent, which a flow gives to her ticket.
	parent := w.create("ticket", `{"subject":"parent","owner":"`+idOf(head)+`"}`)
	w.Publish(newFlow("adopt", asSystem, `{"objectName":"ticket","triggerType":"record-after-create","condition":"subject == 'child'"}`, "", setOwn("a", `{"parent":"`+parent+`"}`)))
	for _, c := range []struct {
		approver, subject string
		asked             auth.Human
	}{
		{`{"type":"manager"}`, "a", boss},
		{`{"type":"manager","value":"owner"}`, "a", head},
		{`{"type":"field","value":"owner_id.manager.manager"}`, "a", head},
		{`{"type":"field","value":"parent.owner"}`, "child", head},
		{`{"type":"field","value":"parent.owner.manager"}`, "a", w.Admin}, // the path is empty
	} {
		w.Publish(newFlow("f", "", onCreate, "", approvalNode(`"approvers":[`+c.approver+`]`), setOwn("done", `{"notes":"{ask.decidedBy.email}: {ask.comment}"}`)))
		id, err := w.createAs(ann.Principal(), "ticket", `{"subject":"`+c.subject+`","owner":"`+idOf(boss)+`"}`)
		w.must(err)
		open := w.approvals(c.asked)
		w.equal(c.approver+" asks", len(open), 1)
		_, err = w.Approvals.Decide(t.Context(), c.asked, open[0].ID, approval.DecisionInput{Decision: "approve", Comment: "Fine"})
		w.must(err)
		w.equal(c.approver, w.get("ticket", id).Get("notes"), c.asked.Principal().User.Email+": Fine")
	}
	for approver, want := range map[string]string{`"field","value":"parent.amount"`: "cannot name an approver", `"field","value":"parent.ownr"`: `"owner"`, `"manager","value":"parent"`: "manager"} {
		w.contains(approver, w.draftErrors(newFlow("f", "", onCreate, "", approvalNode(`"approvers":[{"type":`+approver+`}]`))), want)
	}
}

func TestAFlowReadsUsersAndCannotWriteThem(t *testing.T) {
	w := newWorld(t)
	boss := w.addClerk("boss", "")
	w.addClerk("ann", idOf(boss))
	w.Publish(newFlow("f", "", onCreate, "", node("team", "get_record", `{"objectName":"sys_user","filter":{"manager":"{record.owner}"},"limit":10,"outputVariable":"staff"}`),
		timer("later", "PT1M"), loop("each", `"{staff}"`, write("a", "{each_item.email}<{each_item.manager.name}"))))
	w.create("ticket", `{"subject":"a","owner":"`+idOf(boss)+`"}`)
	w.settle()
	w.wantNotes("ann@example.com<boss")
	w.contains("a write", w.draftErrors(newFlow("g", "", manual, "", node("a", "create_record", `{"objectName":"sys_user","fields":{"name":"x"}}`))), "sys_user")
}

func TestARequiredStatusDoesNotStayPending(t *testing.T) {
	const decisions = `{"label":"P","value":"pending"},{"label":"A","value":"approved"},{"label":"R","value":"rejected"}`
	for field, want := range map[string]string{
		`"type":"text"`: "withdrawn", `"type":"select","options":[` + decisions + `]`: "rejected",
		`"type":"select","options":[` + decisions + `,{"label":"N","value":"new","default":true}]`: "new",
	} {
		w := newWorld(t)
		w.Publish(apptest.Item(metadata.TypeObject, "ticket", strings.Replace(ticketObject, `"approval":{"type":"text"`, `"approval":{"required":true,`+field, 1)),
			newFlow("f", "", onCreate, "", approvalNode(`"approvers":[{"type":"manager"}],"approvalStatusField":"approval"`)))
		id := w.create("ticket", `{"subject":"a","approval":"approved"}`)
		w.must(w.Flows.CancelRun(t.Context(), w.Admin, w.runs("f")[0].ID))
		w.equal(field, w.get("ticket", id).Get("approval"), want)
	}
}

func TestLockedWhenFreezesARecordAndItsDetails(t *testing.T) {
	reopen := node("a", "update_record", `{"objectName":"purchase","filter":{"id":"{record.text}"},"fields":{"name":"open"}}`)
	w, _ := purchasing(t, byLegal, newFlow("reopen", asSystem, `{"objectName":"note","triggerType":"record-after-create"}`, "", reopen))
	w.Publish(apptest.Item(metadata.TypeObject, "purchase", `{"lockedWhen":"record.name == 'final'",`+purchaseObject[1:]))
	purchase, other := w.create("purchase", `{}`), w.create("purchase", `{}`)
	line, free := w.addLine(purchase, 1), w.addLine(other, 1)
	part := w.create("part", `{"line":"`+line+`"}`)
	w.update("purchase", purchase, `{"name":"final"}`)
	_, added := w.createAs(w.admin, "part", `{"line":"`+line+`"}`)
	_, summed := w.createAs(w.admin, "fee", `{"amount":1,"purchase":"`+purchase+`"}`)
	for _, err := range []error{
		w.tryUpdate("purchase", purchase, `{"name":"open"}`), w.tryDelete("purchase", purchase), w.tryUpdate("line", line, `{"amount":2}`), w.tryDelete("part", part),
		w.tryUpdate("line", free, `{"purchase":"`+purchase+`"}`), added, summed,
	} {
		w.refused(err, problem.Conflict, "lockedWhen of purchase")
	}
	w.refused(w.tryDelete("budget", w.get("line", line).Get("budget").Str), problem.Forbidden, "locked")
	w.update("line", free, `{"amount":2}`)
	w.create("note", `{"text":"`+purchase+`"}`)
	w.update("line", line, `{"amount":2}`)
}

func TestFallbackApproversAreAskedOnlyIfNobodyElseIs(t *testing.T) {
	w := newWorld(t)
	boss, deputy := w.addClerk("boss", ""), w.addClerk("deputy", "")
	ann := w.addClerk("ann", idOf(boss))
	w.Publish(newFlow("f", "", onCreate, "", approvalNode(`"approvers":[{"type":"manager"}],"onEmptyApprovers":"fallback","fallbackApprovers":[{"type":"user","value":"deputy@example.com"}]`)))
	_, err := w.createAs(ann.Principal(), "ticket", `{"subject":"has a manager"}`)
	w.must(err)
	w.equal("requests to the deputy", len(w.approvals(deputy)), 0)
	id, err := w.createAs(boss.Principal(), "ticket", `{"subject":"has none"}`)
	w.must(err)
	open := w.approvals(deputy)
	w.equal("requests to the deputy", len(open), 1)
	w.equal("the record", open[0].RecordID, id)
	_, err = w.Approvals.Decide(t.Context(), deputy, open[0].ID, approval.DecisionInput{Decision: "approve"})
	w.must(err)
}
