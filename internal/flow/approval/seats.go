package approval

import (
	"slices"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// This file says who may decide an approval, and when enough of them have.

// Seat is one approver of a request: a user, or whoever holds a position at the time of the decision.
type Seat struct {
	UserID   string `json:"userId,omitzero"`
	Position string `json:"position,omitzero"`
	Group    string `json:"group,omitzero"`
	// Except are the ids of the position's holders who have handed the request on.
	Except []string `json:"except,omitzero"`
}

// forAdmins is the audience of a request that too few people can decide.
const forAdmins = "admins"

func fromUser(id string) string { return "from " + id }

func onRecord(object, id string) string { return "on " + object + " " + id }

func (s Seat) audience() string {
	if s.Position != "" {
		return "position " + s.Position
	}
	return "user " + s.UserID
}

func (s Seat) isHeldBy(user *auth.User) bool {
	return !user.Disabled && (user.ID == s.UserID || s.Position != "" && slices.Contains(user.Positions, s.Position) && !slices.Contains(s.Except, user.ID))
}

// candidates returns a list of users that includes everyone who holds a seat. It reads all users only if a
// seat names a position.
func (a *Request) candidates(tx store.Reader) (users []*auth.User, err error) {
	if slices.ContainsFunc(a.Seats, func(s Seat) bool { return s.Position != "" }) {
		return auth.AllUsers(tx)
	}
	read := map[string]bool{}
	for _, s := range a.Seats {
		user, err := auth.UserByID(tx, s.UserID)
		if err != nil {
			return nil, err
		}
		if user != nil && !read[user.ID] {
			read[user.ID], users = true, append(users, user)
		}
	}
	return users, nil
}

// deciders returns the users who hold a seat now.
func (a *Request) deciders(users []*auth.User) []*auth.User {
	return slices.DeleteFunc(slices.Clone(users), func(user *auth.User) bool { return !a.seats(user) })
}

func (a *Request) seats(user *auth.User) bool { return a.names(user) && !a.bars(user) }

// bars reports whether the user may not decide because they are the submitter. The request is then treated
// as if it did not name them.
func (a *Request) bars(user *auth.User) bool {
	return user.ID == a.SubmitterID && a.Status == Pending && !a.AllowSubmitter
}

func (a *Request) names(user *auth.User) bool {
	return slices.ContainsFunc(a.Seats, func(s Seat) bool { return s.isHeldBy(user) })
}

// hasVoted reports whether a vote of the user's counts in this round.
func (a *Request) hasVoted(user *auth.User) bool {
	return slices.ContainsFunc(a.History[a.Earlier:], func(v Vote) bool { return v.UserID == user.ID && !v.Outdated })
}

// isMet reports whether the approval would pass if exactly the deciders selected by approves voted for it.
func (a *Request) isMet(deciders []*auth.User, approves func(*auth.User) bool) bool {
	approvers := slices.DeleteFunc(slices.Clone(deciders), func(user *auth.User) bool { return !approves(user) })
	switch a.Behavior {
	case "unanimous":
		return len(approvers) > 0 && len(approvers) == len(deciders)
	case "quorum":
		return len(approvers) >= a.Needed
	case "per_group":
		counts := map[string]int{}
		for _, user := range approvers {
			groups := map[string]bool{}
			for _, s := range a.Seats {
				if s.isHeldBy(user) && !groups[s.Group] {
					groups[s.Group] = true
					counts[s.Group]++
				}
			}
		}
		return len(approvers) > 0 && !slices.ContainsFunc(a.Seats, func(s Seat) bool { return counts[s.Group] < a.Needed })
	}
	return len(approvers) > 0
}

// isStuck reports whether the remaining deciders cannot get the request approved. An admin may then decide it.
func (a *Request) isStuck(users []*auth.User) bool {
	deciders := a.deciders(users)
	return !slices.ContainsFunc(deciders, func(user *auth.User) bool { return !a.hasVoted(user) }) ||
		!a.isMet(deciders, func(*auth.User) bool { return true })
}

// isRescuedBy reports whether a user may decide a stuck approval as an admin. A barred submitter may do so
// only if there is no other enabled admin. users must list every user.
func (a *Request) isRescuedBy(user *auth.User, users []*auth.User) bool {
	if user.Role != auth.Admin || !a.isStuck(users) {
		return false
	}
	return !a.bars(user) || !slices.ContainsFunc(users, func(other *auth.User) bool {
		return other.ID != user.ID && other.Role == auth.Admin && !other.Disabled
	})
}

// admitsAsRescuer reads all users and calls isRescuedBy.
func (a *Request) admitsAsRescuer(tx store.Reader, user *auth.User) (bool, error) {
	if user.Role != auth.Admin {
		return false, nil
	}
	users, err := auth.AllUsers(tx)
	return err == nil && a.isRescuedBy(user, users), err
}

// Awaited returns the users whose decision the request waits for. For a stuck one, they include the admins.
func (a *Request) Awaited(data *records.Session) ([]*auth.User, error) {
	if err := a.expireVotes(data, ""); err != nil {
		return nil, err
	}
	users, err := a.candidates(data.Tx)
	stuck := a.isStuck(users)
	if stuck && err == nil {
		users, err = auth.AllUsers(data.Tx)
	}
	return slices.DeleteFunc(slices.Clone(users), func(user *auth.User) bool {
		return user.Disabled || (!a.seats(user) || a.hasVoted(user)) && (!stuck || !a.isRescuedBy(user, users))
	}), err
}

// Holders returns the users who hold one of some seats.
func Holders(tx store.Reader, seats []Seat) ([]*auth.User, error) {
	a := &Request{Seats: seats}
	users, err := a.candidates(tx)
	return a.deciders(users), err
}

// Outlook says whether the people who hold a request's seats can decide it.
type Outlook struct {
	// Nobody is set if no one may decide. OnlySubmitter is then set if the submitter holds a seat.
	Nobody, OnlySubmitter bool
	// Stuck is set if those who may decide cannot get the request approved.
	Stuck bool
}

// Outlook looks up who holds the request's seats now.
func (a *Request) Outlook(tx store.Reader) (Outlook, error) {
	users, err := a.candidates(tx)
	nobody := len(a.deciders(users)) == 0
	return Outlook{Nobody: nobody, OnlySubmitter: nobody && slices.ContainsFunc(users, a.names), Stuck: a.isStuck(users)}, err
}
