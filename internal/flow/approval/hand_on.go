package approval

import (
	"cmp"
	"context"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// HandOnInput passes one approver's part in a request to someone else.
type HandOnInput struct {
	// To is a user's id.
	To string `json:"to" jsonschema:"required,minLength=1"`
	// From is the id of the approver for whom an admin acts. By default it is the caller.
	From    string `json:"from,omitzero"`
	Comment string `json:"comment,omitzero" jsonschema:"maxLength=4000"`
}

// HandOn asks someone else in the place of an approver who has not decided.
func (s *Service) HandOn(ctx context.Context, h auth.Human, id string, in HandOnInput) error {
	p, err := h.Require(auth.Member)
	if err != nil {
		return err
	}
	return s.txn.Update(ctx, func(data *records.Session) error {
		a, err := need(data, id)
		if err != nil {
			return err
		}
		from, err := a.handingOn(data, p, cmp.Or(in.From, p.User.ID))
		if err != nil {
			return err
		}
		to, err := a.takingOver(data, in.To)
		if err != nil {
			return err
		}
		if a.seats(from) && !a.hasVoted(from) {
			a.replace(data.Tx, from, to)
		} else { // an admin, who could settle the stuck request alone
			a.reassign(data.Tx, []Seat{{UserID: to.ID}})
		}
		event := p.Event(data.Now, audit.ApprovalDecide, "flow", a.Flow).WithDetail("hand_on at %s for %s %s", a.Node, a.Object, a.RecordID)
		return cmp.Or(
			a.Put(data.Tx), audit.Append(data.Tx, event), s.runs.TellOfHandOn(data, a, p.User, to, in.Comment),
			a.Note(data, history.Note{What: "Handed on", UserID: p.User.ID, ToID: to.ID, Text: in.Comment}),
		)
	})
}

// handingOn returns the approver with an id, if p may hand the request on for them.
func (a *Request) handingOn(data *records.Session, p *auth.Principal, id string) (*auth.User, error) {
	awaited, err := a.Awaited(data)
	at := slices.IndexFunc(awaited, func(user *auth.User) bool { return user.ID == id })
	switch own := id == p.User.ID; {
	case err != nil:
		return nil, err
	case own && at < 0:
		return nil, problem.Refuse(problem.Forbidden, "", "this request does not wait for your decision, so you cannot hand it on")
	case !own && (!p.IsAdmin() || a.bars(p.User)):
		return nil, problem.Refuse(problem.Forbidden, "from", "only an admin who did not ask for this approval can hand it on for someone else")
	case at < 0:
		return nil, problem.Refuse(problem.Invalid, "from", "the request does not wait for that person")
	case a.Status != Pending || a.isOrphan(data):
		return nil, problem.Refuse(problem.Conflict, "", "this request can no longer be handed on; answer or withdraw it")
	}
	return awaited[at], nil
}

// takingOver returns the user with an id, if the request may be handed to them. They must be able to read all
// that it shows, because only a published flow may lend records to anyone.
func (a *Request) takingOver(data *records.Session, id string) (*auth.User, error) {
	to, err := auth.UserByID(data.Tx, id)
	switch {
	case err != nil:
		return nil, err
	case to == nil || to.Disabled:
		return nil, problem.Refuse(problem.Invalid, "to", "there is no such user, or they are disabled; choose someone else")
	case a.bars(to):
		return nil, problem.Refuse(problem.Invalid, "to", "%s asked for this approval, so cannot decide it; choose someone else", to.DisplayName())
	case a.names(to) || a.hasVoted(to): // one person must not count for two
		return nil, problem.Refuse(problem.Invalid, "to", "%s is among the approvers already; choose someone else", to.DisplayName())
	}
	reader, err := auth.PrincipalFor(data.Tx, id, auth.KindSystem, "flow "+a.Flow)
	if err != nil {
		return nil, err
	}
	d, err := data.As(records.Actor{User: reader}).Dossier(a.Object, a.RecordID)
	if err == nil && slices.ContainsFunc(d.Parts(), func(part *records.Part) bool { return part.Lent }) {
		err = problem.Refuse(problem.Invalid, "to", "%s may not read this record and its details; choose someone who may", to.DisplayName())
	}
	return to, err
}

// replace gives one user's seats to another.
func (a *Request) replace(tx store.Writer, from, to *auth.User) {
	a.unlist(tx)
	for i, s := range a.Seats {
		switch {
		case !s.isHeldBy(from):
		case s.Position == "":
			a.Seats[i].UserID = to.ID
		default:
			a.Seats[i].Except = append(s.Except, from.ID)
			a.Seats = append(a.Seats, Seat{UserID: to.ID, Group: s.Group})
		}
	}
}

// reassign replaces all seats, and lets the first response decide.
func (a *Request) reassign(tx store.Writer, seats []Seat) {
	a.unlist(tx)
	a.Seats, a.Behavior = seats, ""
}

// Reassign gives the request to the holders of other seats, unless none of them could decide it. The caller
// must then call Put.
func (a *Request) Reassign(tx store.Writer, seats []Seat) (done bool, err error) {
	tried := *a
	tried.Seats, tried.Behavior = seats, ""
	if outlook, err := tried.Outlook(tx); outlook.Stuck || err != nil {
		return false, err
	}
	a.reassign(tx, seats)
	return true, nil
}
