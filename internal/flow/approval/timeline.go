package approval

import (
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// voteWords begin the timeline's line for each decision.
var voteWords = map[string]string{
	flowplan.Approve: "Approved", flowplan.Reject: "Rejected", flowplan.Revise: "Sent back", Resubmit: "Resubmitted", Withdraw: "Withdrawn",
}

// Words says what a decision did, as in "Approved".
func Words(decision string) string { return voteWords[decision] }

// Note puts something that happened to the request on its record's timeline.
func (a *Request) Note(data *records.Session, n history.Note) error {
	n.Kind, n.Subject = "approval", a.Label
	return history.AddNote(data, a.Object, a.RecordID, &n)
}

// AddVote adds a vote, cast now, to the request's history and to the timeline. It does not store the request.
func (a *Request) AddVote(data *records.Session, v Vote) error {
	v.Time = data.Now.UTC()
	a.History = append(a.History, v)
	return a.Note(data, history.Note{What: Words(v.Decision), UserID: v.UserID, Text: v.Comment})
}
