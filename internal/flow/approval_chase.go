package flow

import (
	"cmp"
	"time"

	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/store"
)

// This file acts on requests that stay undecided: it sends their reminders, and escalates them.

// maxReminders keeps a forgotten request from sending mail for ever.
const maxReminders = 10

// startClock plans the reminders and the escalation of a new request.
func startClock(g *segment, f *frame, step *flowplan.Approval, a *approval.Request) error {
	if every := step.RemindEvery; every > 0 {
		a.Reminders = &approval.Reminders{Next: a.RequestedAt.Add(every), EveryMs: every.Milliseconds(), Left: maxReminders}
	}
	if e := step.Escalation; e != nil {
		to, _, err := findSeats(g, f, e.To)
		if err != nil {
			return err
		}
		a.Escalation = &approval.Escalation{At: a.RequestedAt.Add(e.After), Action: e.Action, To: to, NotifySubmitter: e.NotifySubmitter}
	}
	return g.svc.scheduleChase(g.tx(), a)
}

// scheduleChase queues the request's next reminder or its escalation, whichever comes first.
func (s *Service) scheduleChase(tx store.Writer, a *approval.Request) error {
	var due time.Time
	if a.Reminders != nil {
		due = a.Reminders.Next
	}
	if e := a.Escalation; e != nil && (due.IsZero() || e.At.Before(due)) {
		due = e.At
	}
	if due.IsZero() {
		return nil
	}
	return s.tasks.Put(tx, a.ID, due, task{Kind: chaseTask})
}

// chase does what is due for a request. After a downtime it sends one reminder, not all that were missed.
func (s *Service) chase(data *records.Session, id string) error {
	a, err := approval.Find(data.Tx, id)
	if a == nil {
		return err
	}
	r, e := a.Reminders, a.Escalation
	reminds := r != nil && !r.Next.After(data.Now)
	if reminds {
		r.Next = data.Now.UTC().Add(time.Duration(r.EveryMs) * time.Millisecond)
		if r.Left--; r.Left == 0 {
			a.Reminders = nil
		}
	}
	if e != nil && !e.At.After(data.Now) {
		a.Escalation = nil
		if settled, err := s.escalate(data, a, e); settled || err != nil {
			return err
		}
	} else if reminds {
		err = s.remind(data, a)
	}
	return cmp.Or(err, a.Put(data.Tx), s.scheduleChase(data.Tx, a))
}

// escalate carries out an escalation. One that cannot reassign or approve notifies instead.
func (s *Service) escalate(data *records.Session, a *approval.Request, e *approval.Escalation) (settled bool, err error) {
	decision, err := decisionOf(data, a, e)
	if err != nil {
		return false, err
	}
	if decision != "" {
		if err := a.AddVote(data, approval.Vote{Decision: decision, Comment: "Nobody decided in time."}); err != nil {
			return false, err
		}
		_, err = s.settle(data, a)
		return true, err
	}
	reassigned := false
	if e.Action == flowplan.EscalateReassign {
		if reassigned, err = a.Reassign(data.Tx, e.To); err != nil {
			return false, err
		}
	}
	note := history.Note{What: "Escalated"}
	if reassigned {
		note.ToID = e.To[0].UserID
	}
	return false, cmp.Or(a.Note(data, note), s.tellOfEscalation(data, a, e, reassigned))
}

// decisionOf returns the decision that an escalation takes, or "". It approves no deleted record, nor a request
// that names only its submitter, who could otherwise approve by waiting.
func decisionOf(data *records.Session, a *approval.Request, e *approval.Escalation) (string, error) {
	if e.Action == flowplan.EscalateReject {
		return flowplan.Reject, nil
	}
	if e.Action != flowplan.EscalateApprove || data.Catalog.Object(a.Object) == nil {
		return "", nil
	}
	if _, err := data.As(records.Actor{System: true}).Get(a.Object, a.RecordID); err != nil {
		return "", unlessNotFound(err)
	}
	if outlook, err := a.Outlook(data.Tx); outlook.OnlySubmitter || err != nil {
		return "", err
	}
	return flowplan.Approve, nil
}
