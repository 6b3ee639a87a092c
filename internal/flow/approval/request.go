// Package approval stores the requests at which runs wait for people, says who may decide each, and takes the
// decisions. The engine makes the requests, and is told through Runs when one is settled.
package approval

import (
	"maps"
	"time"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/flow/internal/timeid"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/store"
)

// The package's stored keys.
const (
	approvals    store.Space = "fa" // approval id -> Request
	approvalsFor store.Space = "fp" // audience, approval id -> approval id
	inRevision   store.Space = "fo" // flow, record id -> nothing
)

// The statuses of an open request.
const (
	Pending = "pending"
	// Revising is the status while the submitter reworks the record.
	Revising = "revision"
)

// The decisions of a submitter. They can withdraw any open request, and resubmit one that was sent back.
const (
	Resubmit = "resubmit"
	Withdraw = flowplan.Withdraw
)

// statusAfter names an approval's status after each decision that settles it.
var statusAfter = map[string]string{
	flowplan.Approve: "approved", flowplan.Reject: "rejected", flowplan.Revise: Revising,
	Resubmit: "resubmitted", Withdraw: "withdrawn",
}

// StatusAfter returns the status that a decision gives a request, such as approved.
func StatusAfter(decision string) string { return statusAfter[decision] }

// Request is an approval as it is stored.
type Request struct {
	Approval
	Seats    []Seat `json:"seats"`
	Behavior string `json:"behavior,omitzero"`
	Needed   int    `json:"needed,omitzero"`
	// Earlier is the number of votes at the start of History that belong to earlier rounds.
	Earlier int `json:"earlier,omitzero"`
	// Ballots holds the details of each user's latest vote in this round, by user id.
	Ballots map[string]ballot `json:"ballots,omitzero"`
	// Answers are the outputs of the votes of store format 1, which have no ballots.
	Answers value.JSON `json:"answers"`
	// AllowSubmitter lets the submitter hold a seat.
	AllowSubmitter bool `json:"allowSubmitter,omitzero"`
	// RunFlow is the flow that the record triggered, which differs from Flow in a subflow.
	RunFlow string `json:"runFlow"`
	// Indirect is set if another run's write started this one, so that the submitter may not know of the record.
	Indirect bool `json:"indirect,omitzero"`
	// RemindedAt is when someone last asked for a reminder.
	RemindedAt time.Time `json:"remindedAt,omitzero"`
	// Reminders and Escalation are nil unless they are still to come.
	Reminders  *Reminders  `json:"reminders,omitzero"`
	Escalation *Escalation `json:"escalation,omitzero"`
}

// Reminders is when a request's approvers are reminded.
type Reminders struct {
	Next    time.Time `json:"next"`
	EveryMs int64     `json:"everyMs"`
	Left    int       `json:"left"`
}

// Escalation is a flowplan.Escalation as it applies to one request.
type Escalation struct {
	At              time.Time `json:"at"`
	Action          string    `json:"action"`
	To              []Seat    `json:"to,omitzero"`
	NotifySubmitter bool      `json:"notifySubmitter,omitzero"`
}

// ballot is the revision that an approver voted for, and the outputs that they entered.
type ballot struct {
	Revision string     `json:"revision"`
	Answers  value.JSON `json:"answers"`
}

// audiences returns the lists in which the request always appears.
func (a *Request) audiences() []string {
	audiences := []string{onRecord(a.Object, a.RecordID)}
	if a.SubmitterID != "" && !a.Indirect {
		audiences = append(audiences, fromUser(a.SubmitterID))
	}
	for _, s := range a.Seats {
		audiences = append(audiences, s.audience())
	}
	return audiences
}

// Put stores a request, and lists it. If it is stuck, it is listed for the admins too.
func (a *Request) Put(tx store.Writer) error {
	outlook, err := a.Outlook(tx)
	if err != nil {
		return err
	}
	for _, audience := range a.audiences() {
		tx.Put(approvalsFor.Key(audience, a.ID), []byte(a.ID))
	}
	if outlook.Stuck {
		tx.Put(approvalsFor.Key(forAdmins, a.ID), []byte(a.ID))
	}
	if a.Status == Revising {
		tx.Put(inRevision.Key(a.RunFlow, a.RecordID), nil)
	}
	return store.PutJSON(tx, approvals.Key(a.ID), a)
}

func (a *Request) unlist(tx store.Writer) {
	for _, audience := range append(a.audiences(), forAdmins) {
		tx.Delete(approvalsFor.Key(audience, a.ID))
	}
}

// Find returns an open request, or nil.
func Find(tx store.Reader, id string) (*Request, error) {
	if len(id) != timeid.Digits {
		return nil, nil
	}
	return store.GetJSON[Request](tx, approvals.Key(id))
}

// Close deletes a request, if there is one with that id, and unlocks its record.
func Close(data *records.Session, id string) error {
	a, err := Find(data.Tx, id)
	if a == nil {
		return err
	}
	data.Tx.Delete(approvals.Key(id))
	a.unlist(data.Tx)
	if a.Status == Revising {
		data.Tx.Delete(inRevision.Key(a.RunFlow, a.RecordID))
	}
	data.Unlock(a.Object, a.RecordID, id)
	return query.Clear(data.Tx, showings.Key(id))
}

// IsBeingRevised reports whether a run of the flow is waiting for the submitter to rework the record.
// Edits made meanwhile belong to that run, and must not start a second one.
func IsBeingRevised(tx store.Reader, plan *flowplan.Plan, recordID string) (bool, error) {
	if !plan.Facts.Waits {
		return false, nil
	}
	mark, err := tx.Get(inRevision.Key(plan.Def.Name, recordID))
	return mark != nil, err
}

// MergedAnswers lays the outputs of each vote that counts over those of the votes before it.
func (a *Request) MergedAnswers() map[string]any {
	merged := map[string]any{}
	for _, vote := range a.History[a.Earlier:] {
		entered := a.Answers
		if cast, known := a.Ballots[vote.UserID]; known {
			entered = cast.Answers
		}
		if answers, _ := entered.V.(map[string]any); !vote.Outdated {
			maps.Copy(merged, answers)
		}
	}
	return merged
}

// ForDecision changes the questions so that required outputs are enforced only if the decision is to approve.
func ForDecision(questions []question.Question, decision string) []question.Question {
	for i := range questions {
		questions[i].Applies = func(map[string]any) (bool, error) { return decision == flowplan.Approve, nil }
	}
	return questions
}
