package auth

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

const passkeyCodeLifetime = 24 * time.Hour

// PasskeyCode lets a user add their first passkey on a server that requires them.
type PasskeyCode struct {
	Email string `json:"email"`
	Code  string `json:"code"`
}

// Reset lets an admin remove all passkeys of another user, who has lost them or has none yet.
func (s Passkeys) Reset(ctx context.Context, h Human, userID string) (code *PasskeyCode, err error) {
	p, err := h.Require(Admin)
	if err != nil {
		return nil, err
	}
	if userID == p.User.ID {
		return nil, problem.Refuse(problem.Forbidden, "", "these are your own passkeys; change them on the page Your account")
	}
	err = s.svc.db.Update(ctx, func(tx store.Writer) error {
		user, err := existingUser(tx, userID)
		if err != nil {
			return err
		}
		if err := h.checkMayTakeOver(user); err != nil {
			return err
		}
		if _, err := h.Confirm(Act{What: "reset the passkeys of " + user.Email, Facts: []string{user.ID}}); err != nil {
			return err
		}
		if code, err = s.resetPasskeys(tx, user); err != nil {
			return err
		}
		return audit.Append(tx, p.Event(s.svc.now(), audit.PasskeyReset, "user", user.Email))
	})
	if err != nil {
		return nil, err
	}
	return code, nil
}

func (s Passkeys) resetPasskeys(tx store.Writer, user *User) (*PasskeyCode, error) {
	err := cmp.Or(
		deleteUnder(tx, passkeys.Key(user.ID)),
		deleteUnder(tx, tickets.Key(user.ID, string(forPasskey))),
		markHasPasskey(tx, user.ID, false),
		s.svc.endSessions(tx, user.ID, ""),
	)
	if err != nil {
		return nil, err
	}
	return s.passkeyCode(tx, user)
}

func (s Passkeys) passkeyCode(tx store.Writer, user *User) (*PasskeyCode, error) {
	code, err := s.svc.issueTicket(tx, user.ID, forPasskey, passkeyCodeLifetime)
	return &PasskeyCode{user.Email, code}, err
}

// FirstCodes returns a code for each admin, to show the operator, if the server requires passkeys and no admin has one.
func (s Passkeys) FirstCodes(ctx context.Context) (codes []*PasskeyCode, err error) {
	if !s.svc.cfg.RequirePasskey {
		return nil, nil
	}
	err = s.svc.db.Update(ctx, func(tx store.Writer) error {
		admins, err := UsersWithRole(tx, Admin)
		if codes = nil; err != nil || slices.ContainsFunc(admins, func(u *User) bool { return u.HasPasskey }) {
			return err
		}
		for _, admin := range admins {
			code, err := s.passkeyCode(tx, admin)
			if err != nil {
				return err
			}
			codes = append(codes, code)
		}
		return nil
	})
	return codes, err
}
