package approval

import (
	"cmp"
	"context"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

const maxListedApprovals = 200

// List lists what waits for the person, oldest first, each with its revision.
func (s *Service) List(ctx context.Context, h auth.Human) (list *List, err error) {
	p, err := h.Require(auth.Member)
	if err != nil {
		return nil, err
	}
	err = s.txn.View(ctx, func(tx store.Reader, live *catalog.Catalog) (err error) {
		data := s.txn.Reading(tx, live, p)
		if list, err = Awaiting(data); err != nil {
			return err
		}
		if list.Submitted, err = Submitted(data); err != nil {
			return err
		}
		for i, listed := range list.Approvals {
			if listed.Status != Pending || listed.isOrphan(data) {
				continue
			}
			now, err := listed.showTo(data, p)
			if err != nil {
				return err
			}
			list.Approvals[i].Revision = now.revision
		}
		return nil
	})
	return list, err
}

// Awaiting lists what waits for the session's user, oldest first. That includes a
// request that they have voted on, if its content has changed since.
func Awaiting(data *records.Session) (*List, error) {
	user, list := data.Actor.User.User, approvalsOf
	if data.Actor.User.IsAdmin() {
		list = approvalsOfAdmin
	}
	open, err := list(data.Tx, user, maxListedApprovals+1, func(a *Request) error { return a.expireVotes(data, user.ID) })
	return &List{Approvals: append([]Approval{}, open[:min(len(open), maxListedApprovals)]...), More: len(open) > maxListedApprovals}, err
}

// approvalsOf returns the oldest requests that wait for a user. It calls recheck on each request first,
// which may mark the user's vote as outdated.
func approvalsOf(tx store.Reader, user *auth.User, limit int, recheck func(*Request) error) ([]Approval, error) {
	audiences := []string{Seat{UserID: user.ID}.audience()}
	for _, position := range user.Positions {
		audiences = append(audiences, Seat{Position: position}.audience())
	}
	if user.Role == auth.Admin {
		audiences = append(audiences, forAdmins)
	}
	var open []Approval
	for _, audience := range audiences {
		consider := func(id string) error {
			a, err := Find(tx, id)
			if a == nil {
				return err
			}
			asks := a.seats(user)
			if !asks && audience == forAdmins {
				asks, err = a.admitsAsRescuer(tx, user)
			}
			if err = cmp.Or(err, recheck(a)); asks && !a.hasVoted(user) {
				open = append(open, a.Approval)
			}
			return err
		}
		var findErr error
		enough := len(open) + limit
		err := tx.Scan(store.Prefix(approvalsFor.Key(audience)), func(_, id []byte) bool {
			findErr = consider(string(id))
			return findErr == nil && len(open) < enough
		})
		if err := cmp.Or(err, findErr); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(open, func(a, b Approval) int { return cmp.Compare(a.ID, b.ID) })
	open = slices.CompactFunc(open, func(a, b Approval) bool { return a.ID == b.ID })
	return open[:min(len(open), limit)], nil
}

// approvalsOfAdmin is like approvalsOf, but also finds requests that became stuck after they were made.
func approvalsOfAdmin(tx store.Reader, admin *auth.User, limit int, recheck func(*Request) error) ([]Approval, error) {
	users, err := auth.AllUsers(tx)
	if err != nil {
		return nil, err
	}
	var open []Approval
	var recheckErr error
	err = store.ScanJSON(tx, store.Prefix(approvals.Key()), func(_ []byte, a *Request) bool {
		if recheckErr = recheck(a); a.seats(admin) && !a.hasVoted(admin) || a.isRescuedBy(admin, users) {
			open = append(open, a.Approval)
		}
		return recheckErr == nil && len(open) < limit
	})
	return open, cmp.Or(err, recheckErr)
}

// Count counts the requests that wait for the session's user, up to limit.
func Count(data *records.Session, limit int) (int, error) {
	user, rechecked := data.Actor.User.User, 0
	open, err := approvalsOf(data.Tx, user, limit, func(a *Request) error {
		// Every page shows this count, so the number of votes to recheck is limited. A preview rechecks
		// none, because its drafts must not outdate a vote.
		if !a.hasVoted(user) || rechecked == limit || data.Catalog != data.Live {
			return nil
		}
		rechecked++
		return a.expireVotes(data, user.ID)
	})
	return len(open), err
}
