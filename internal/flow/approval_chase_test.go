package flow_test

import (
	"io"
	"mime/quotedprintable"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

const byManager = `"approvers":[{"type":"manager"}],"approvalStatusField":"approval"`

// office is a world in which ann submits tickets to her manager, boss.
type office struct {
	*world
	ann, boss auth.Human
}

func newOffice(t *testing.T, configure ...func(*services.Config)) office {
	w := newWorld(t, configure...)
	w.Publish(apptest.Item(metadata.TypePosition, "finance", `{"label":"Finance"}`),
		apptest.Item(metadata.TypePermission, "reader", `{"objects":{"ticket":{"allowRead":true,"viewAllRecords":true}}}`))
	boss := w.addClerk("boss", "")
	return office{w, w.addClerk("ann", idOf(boss)), boss}
}

// addReader adds a user who may read every ticket.
func (o office) addReader(name string, positions ...string) auth.Human {
	return o.AddUser(auth.NewUser{Email: name + "@example.com", Name: name, Role: auth.Member, PermissionSets: []string{"reader"}, Positions: positions})
}

// submit returns the ids of a new ticket of ann's, and of its request.
func (o office) submit() (ticket, request string) {
	o.t.Helper()
	ticket, err := o.createAs(o.ann.Principal(), "ticket", `{"subject":"Desks"}`)
	o.must(err)
	list, err := o.Approvals.List(o.t.Context(), o.ann)
	o.must(err)
	return ticket, list.Submitted[0].ID
}

// headings returns what a person's notifications begin with, newest first.
func (o office) headings(person auth.Human) string {
	return strings.NewReplacer(": ask", "", " – Desks", "").Replace(join(o.inbox(person).Get("#.title")))
}

func TestApproversAndTheSubmitterGetMail(t *testing.T) {
	server := &mailServer{security: "none"}
	o := newOffice(t, func(cfg *services.Config) { cfg.Flows.SMTP = server.start(t) })
	o.Publish(newFlow("f", "", onCreate, "start>ask; ask>rework:revise; rework>ask:resubmit/back", approvalNode(byManager), node("rework", "approval_revise", "{}")))
	next := func(parts ...string) string {
		t.Helper()
		o.after(time.Second)
		o.equal("mails", len(server.mails), 1)
		head, body, _ := strings.Cut(<-server.mails, "\n\n")
		text, _ := io.ReadAll(quotedprintable.NewReader(strings.NewReader(body)))
		for _, part := range parts {
			o.contains("the mail", head+string(text), part)
		}
		return head + string(text)
	}
	decide := func(person auth.Human, decision, comment string) {
		_, err := o.Approvals.Decide(t.Context(), person, o.approvals(person)[0].ID, approval.DecisionInput{Decision: decision, Comment: comment})
		o.must(err)
	}
	ticket, request := o.submit()
	o.lacks("the mail to one who may not read the record", next("boss@example.com", "ann asks for your approval", "/console/app/approvals/"+request), "Desks")
	decide(o.boss, "revise", "Which desks?")
	next("ann@example.com", "Desks", "Which desks?", "/console/app/approvals/"+o.approvals(o.ann)[0].ID)
	decide(o.ann, "resubmit", "")
	next("boss@example.com")
	decide(o.boss, "reject", "Too dear")
	next("ann@example.com", "boss rejected your request", "Too dear", "/console/app/objects/ticket/"+ticket)
	o.equal("ann's inbox", o.inbox(o.ann).Get("#.[title,message]"), `[["Rejected: ask – Desks","boss rejected your request.\n\nToo dear"]]`)
}

func TestRemindersRepeatUntilTheDecision(t *testing.T) {
	o := newOffice(t)
	peer := o.addReader("peer", "finance")
	o.Publish(newFlow("f", "", onCreate, "", approvalNode(`"approvers":[{"type":"manager"},{"type":"position","value":"finance"}],"behavior":"unanimous","reminderHours":24`)))
	_, request := o.submit()
	o.decide(peer, "approve", "")
	o.after(23 * time.Hour)
	o.equal("too early", o.headings(o.boss), "")
	o.after(2 * time.Hour)
	o.after(100 * time.Hour)
	o.equal("reminders", o.headings(o.boss)+"/"+o.headings(peer), "Reminder Reminder/")

	o.refused(o.Approvals.Remind(t.Context(), peer, request), problem.Forbidden, "")
	o.must(o.Approvals.Remind(t.Context(), o.ann, request))
	o.refused(o.Approvals.Remind(t.Context(), o.ann, request), problem.Conflict, "an hour")
	for range 12 {
		o.after(25 * time.Hour)
	}
	o.equal("ten reminders and ann's", len(o.inbox(o.boss).Array()), 11)

	o.decide(o.boss, "approve", "")
	_, request = o.submit()
	_, err := o.tryDecide(o.boss, request, "reject", "")
	o.must(err)
	o.after(25 * time.Hour)
	o.equal("after the decision", len(o.inbox(o.boss).Array()), 11)
}

func TestEscalation(t *testing.T) {
	o := newOffice(t)
	cfo := o.addReader("cfo", "finance")
	for _, c := range []struct{ escalation, status, ann, boss, cfo, waits string }{
		{`"escalateTo":"finance"`, "pending", "Overdue", "Overdue", "Overdue", "1 0"},
		{`"action":"reassign","escalateTo":"cfo@example.com","notifySubmitter":false`, "pending", "", "", "Please decide", "0 1"},
		{`"action":"reassign","escalateTo":"{record.owner}"`, "pending", "Overdue", "Overdue", "", "1 0"}, // names nobody
		{`"action":"auto_approve"`, "approved", "Approved", "", "", "0 0"},
		{`"action":"auto_reject"`, "rejected", "Rejected", "", "", "0 0"},
	} {
		o.Publish(newFlow("f", "", onCreate, "", approvalNode(byManager+`,"escalation":{"timeoutHours":4,`+c.escalation+`}`)))
		before := []string{o.headings(o.ann), o.headings(o.boss), o.headings(cfo)}
		ticket, request := o.submit()
		o.after(3 * time.Hour)
		o.equal("before its time", o.get("ticket", ticket).Get("approval"), "pending")
		o.after(2 * time.Hour)
		o.after(50 * time.Hour)
		o.equal(c.escalation, o.get("ticket", ticket).Get("approval"), c.status)
		for i, told := range []string{c.ann, c.boss, c.cfo} {
			o.equal(c.escalation+" tells", o.headings([]auth.Human{o.ann, o.boss, cfo}[i]), strings.TrimSpace(told+" "+before[i]))
		}
		o.equal(c.escalation+" waits for", []int{len(o.approvals(o.boss)), len(o.approvals(cfo))}, "["+c.waits+"]")
		if c.status == "pending" {
			_, err := o.tryDecide(o.ann, request, "withdraw", "")
			o.must(err)
		}
	}

	o.Publish(newFlow("f", "", onCreate, "", approvalNode(`"approvers":[{"type":"field","value":"owner_id"}],"escalation":{"timeoutHours":4,"action":"auto_approve"}`)))
	o.submit()
	o.after(5 * time.Hour)
	o.wantRun("f", flow.Waiting, "") // ann named only herself
}

func TestASubmitterWithdraws(t *testing.T) {
	o := newOffice(t)
	o.Publish(newFlow("f", "", onCreate, "", approvalNode(byManager), write("a", "approved")))
	ticket, request := o.submit()
	_, err := o.tryDecide(o.boss, request, "withdraw", "")
	o.refused(err, problem.Invalid, "")
	decided, err := o.tryDecide(o.ann, request, "withdraw", "")
	o.must(err)
	o.equal("the outcome", []any{decided.Status, o.get("ticket", ticket).Get("approval"), len(o.approvals(o.boss))}, "[withdrawn  0]")
	o.update("ticket", ticket, `{"amount":1}`)
	_, err = o.tryDecide(o.boss, request, "approve", "")
	o.refused(err, problem.NotFound, "")

	// A withdraw edge is also taken during rework.
	o.Publish(newFlow("f", asSystem, onCreate, "start>ask; ask>rework:revise; rework>ask:resubmit/back; ask>undo:withdraw",
		approvalNode(byManager), node("rework", "approval_revise", "{}"), write("undo", "{ask.decision}:{ask.decidedBy.name}")))
	_, request = o.submit()
	_, err = o.tryDecide(o.ann, request, "withdraw", "")
	o.must(err)
	ticket, _ = o.submit()
	o.decide(o.boss, "revise", "")
	o.decide(o.ann, "withdraw", "")
	o.wantNotes("withdraw:ann withdraw:ann")
	o.equal("the status", o.get("ticket", ticket).Get("approval"), "")
}

func TestARequestIsHandedOnToSomeoneWhoMayReadIt(t *testing.T) {
	o := newOffice(t)
	cfo, deputy, second, stranger := o.addReader("cfo", "finance"), o.addReader("deputy"), o.addReader("second"), o.addClerk("stranger", "")
	o.Publish(newFlow("f", asSystem, onCreate, "", approvalNode(`"approvers":[{"type":"manager"},{"type":"position","value":"finance"}],"behavior":"unanimous"`), write("a", "{ask.decidedBy.name}")))
	_, request := o.submit()
	handOn := func(by, to auth.Human, from string) error {
		return o.Approvals.HandOn(t.Context(), by, request, approval.HandOnInput{To: idOf(to), From: from, Comment: "I am away"})
	}
	o.refused(handOn(o.boss, stranger, ""), problem.Invalid, "may not read")
	o.refused(handOn(o.boss, o.ann, ""), problem.Invalid, "asked for this")
	o.refused(handOn(o.boss, cfo, ""), problem.Invalid, "already")
	o.refused(handOn(deputy, second, ""), problem.Forbidden, "")
	o.refused(handOn(cfo, deputy, idOf(o.boss)), problem.Forbidden, "only an admin")
	o.refused(handOn(o.ann, deputy, idOf(o.boss)), problem.Forbidden, "only an admin")

	o.must(handOn(cfo, deputy, ""))
	o.must(handOn(o.Admin, second, idOf(o.boss)))
	o.contains("the deputy's inbox", o.inbox(deputy), "I am away")
	for _, person := range []auth.Human{cfo, o.boss} {
		o.equal("what waits for one who handed on", len(o.approvals(person)), 0)
		_, err := o.tryDecide(person, request, "approve", "")
		o.refused(err, problem.Forbidden, "")
	}
	o.equal("one of two", o.decide(deputy, "approve", ""), "pending")
	o.refused(handOn(deputy, cfo, ""), problem.Forbidden, "")
	o.equal("both", o.decide(second, "approve", ""), "approved")
	o.wantNotes("second")
}
