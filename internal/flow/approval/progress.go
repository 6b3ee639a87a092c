package approval

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// This file is about a request as those see it who do not decide it.

const (
	maxListedProgress = 50
	// reminderGap is how long after one reminder a person can ask for the next.
	reminderGap = time.Hour
)

// Progress says where an open request stands.
type Progress struct {
	ID          string    `json:"id"`
	RunID       string    `json:"runId"`
	Label       string    `json:"label"`
	Status      string    `json:"status"`
	Object      string    `json:"object"`
	RecordID    string    `json:"recordId"`
	SubmitterID string    `json:"submitterId,omitzero"`
	RequestedAt time.Time `json:"requestedAt"`
	// WaitingFor are the users who have not voted, and the positions. It is empty if only an admin can decide.
	WaitingFor []Seat `json:"waitingFor"`
	// Yours is set if the request waits for the person who looks.
	Yours bool `json:"-"`
}

// Submitted lists the requests of the session's user that wait for others, newest first.
func Submitted(data *records.Session) ([]Progress, error) {
	open, err := progressIn(data, fromUser(data.Actor.User.User.ID))
	return slices.DeleteFunc(open, func(p Progress) bool { return p.Status != Pending }), err
}

// On lists the open requests about a record, newest first. The session's user must be able to read the record.
func On(data *records.Session, object, id string) ([]Progress, error) {
	return progressIn(data, onRecord(object, id))
}

func progressIn(data *records.Session, audience string) (open []Progress, err error) {
	newest := store.Prefix(approvalsFor.Key(audience))
	newest.Reverse, newest.Expect = true, maxListedProgress
	var ids []string
	err = data.Tx.Scan(newest, func(_, id []byte) bool {
		ids = append(ids, string(id))
		return len(ids) < maxListedProgress
	})
	for i := 0; i < len(ids) && err == nil; i++ {
		var a *Request
		if a, err = Find(data.Tx, ids[i]); a != nil {
			open = append(open, a.progress(data.Actor.User.User))
		}
	}
	return open, err
}

func (a *Request) progress(viewer *auth.User) Progress {
	p := Progress{
		ID: a.ID, RunID: a.RunID, Label: a.Label, Status: a.Status, Object: a.Object, RecordID: a.RecordID,
		SubmitterID: a.SubmitterID, RequestedAt: a.RequestedAt, Yours: a.seats(viewer) && !a.hasVoted(viewer),
	}
	for _, s := range a.Seats {
		user := &auth.User{ID: s.UserID}
		listed := slices.ContainsFunc(p.WaitingFor, func(other Seat) bool { return other.audience() == s.audience() })
		if !listed && (s.Position != "" || s.UserID != "" && !a.bars(user) && !a.hasVoted(user)) {
			p.WaitingFor = append(p.WaitingFor, Seat{UserID: s.UserID, Position: s.Position})
		}
	}
	return p
}

// Involving returns an open request, and the users for whom it waits. The session's user must be its submitter,
// one of its approvers or an admin.
func Involving(data *records.Session, id string) (Progress, []*auth.User, error) {
	a, err := Find(data.Tx, id)
	p := data.Actor.User
	if a == nil || p.User.ID != a.SubmitterID && !p.IsAdmin() && !a.seats(p.User) {
		return Progress{}, nil, cmp.Or(err, errNotYours)
	}
	awaited, err := a.Awaited(data)
	return a.progress(p.User), awaited, err
}

// Remind lets the submitter or an admin remind those who have not decided.
func (s *Service) Remind(ctx context.Context, h auth.Human, id string) error {
	p, err := h.Require(auth.Member)
	if err != nil {
		return err
	}
	return s.txn.Update(ctx, func(data *records.Session) error {
		a, err := need(data, id)
		switch {
		case err != nil:
			return err
		case p.User.ID != a.SubmitterID && !p.IsAdmin():
			return problem.Refuse(problem.Forbidden, "", "only the person who asked, or an admin, can send a reminder")
		case data.Now.Before(a.RemindedAt.Add(reminderGap)):
			return problem.Refuse(problem.Conflict, "", "a reminder was sent less than an hour ago; try again later")
		}
		a.RemindedAt = data.Now.UTC()
		return cmp.Or(s.runs.Remind(data, a), a.Put(data.Tx))
	})
}
