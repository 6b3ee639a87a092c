package auth

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

const (
	// JoinPath is the console's page at which the bearer of a link chooses a password.
	JoinPath = "/console/join"

	invitationLifetime = 7 * 24 * time.Hour
	// mailPatience is how long an admin waits for the mail server.
	mailPatience = 20 * time.Second
)

// Mailer sends a mail, and returns once the mail server has taken it. A mail that holds a link is never queued in the
// store, where the link could be read.
type Mailer func(ctx context.Context, to, subject, text string) error

// CanMail reports whether the server has a mail server.
func (s *Service) CanMail() bool { return s.cfg.Mail != nil }

func (s *Service) mail(ctx context.Context, to *User, subject, text string) (sent bool) {
	ctx, cancel := context.WithTimeout(ctx, mailPatience)
	defer cancel()
	err := s.cfg.Mail(ctx, to.Email, subject, text)
	if err != nil {
		slog.WarnContext(ctx, "could not mail a link", "user", to.ID, "error", err)
	}
	return err == nil
}

// Invitee is a user, with the link of their invitation if one was just made.
type Invitee struct {
	*User
	InviteURL string `json:"inviteUrl,omitzero"`
	// Mailed is set if the mail server has taken a mail with the link.
	Mailed bool `json:"mailed,omitzero"`
}

func (s *Service) joinURL(token string) string { return s.cfg.PublicURL + JoinPath + "?token=" + token }

// invite gives a user a link in place of any earlier ones.
func (s *Service) invite(tx store.Writer, by *Principal, invitee *Invitee) error {
	if err := endLinks(tx, invitee.ID); err != nil {
		return err
	}
	token, err := s.issueTicket(tx, invitee.ID, forInvitation, invitationLifetime)
	invitee.InviteURL = s.joinURL(token)
	return cmp.Or(err, audit.Append(tx, by.Event(s.now(), audit.UserInvite, "user", invitee.Email)))
}

// endLinks ends a user's invitations and links for a forgotten password.
func endLinks(tx store.Writer, userID string) error {
	return cmp.Or(deleteUnder(tx, tickets.Key(userID, string(forInvitation))), deleteUnder(tx, tickets.Key(userID, string(forPassword))))
}

func (s *Service) mailInvitation(ctx context.Context, from *User, to *Invitee) {
	if to.InviteURL != "" && s.CanMail() {
		to.Mailed = s.mail(ctx, to.User, "You are invited to Draftgate", fmt.Sprintf(
			"%s has invited you to Draftgate at %s.\n\nOpen this link to get in. It works once, for 7 days:\n\n%s\n", from.DisplayName(), s.cfg.PublicURL, to.InviteURL))
	}
}

// Invite lets an admin make a new invitation for another user, which ends their earlier links. It also unties the
// account from its single sign-on, for someone whose account at the provider was replaced.
func (s *Service) Invite(ctx context.Context, h Human, userID string) (*Invitee, error) {
	p, err := h.Require(Admin)
	if err != nil {
		return nil, err
	}
	if userID == p.User.ID {
		return nil, problem.Refuse(problem.Forbidden, "", "this is your own account; change your password on the page Your account")
	}
	invitee := new(Invitee)
	err = s.db.Update(ctx, func(tx store.Writer) (err error) {
		if invitee.User, err = editUser(tx, userID, func(user *User) { user.SignOnID = "" }); err != nil {
			return err
		}
		if invitee.Disabled {
			return problem.Refuse(problem.Conflict, "", "%s is disabled; enable the account first", invitee.Email)
		}
		act := Act{What: "make an invitation for " + invitee.Email, Facts: []string{userID, string(invitee.Role)}}
		if err := cmp.Or(h.checkMayTakeOver(invitee.User), h.confirmAccount(invitee.User, true, act)); err != nil {
			return err
		}
		return s.invite(tx, p, invitee)
	})
	if err != nil {
		return nil, err
	}
	s.mailInvitation(ctx, p.User, invitee)
	return invitee, nil
}

var errDeadLink = problem.Refuse(problem.Forbidden, "", "this link was used already, has run out or is incomplete; sign in, or ask for a new one")

// linkHolder returns the user whom a link lets in, and what kind of link it is.
func (s *Service) linkHolder(tx store.Reader, token string) (*User, purpose, error) {
	for _, use := range []purpose{forInvitation, forPassword} {
		if user, err := s.ticketHolder(tx, use, token); user != nil || err != nil {
			return user, use, err
		}
	}
	return nil, "", errDeadLink
}

// LinkHolder returns the user whom a link lets in. It does not spend the link, since mail scanners open links.
func (s *Service) LinkHolder(ctx context.Context, token string) (*User, error) {
	return view(ctx, s.db, func(tx store.Reader) (*User, error) {
		user, _, err := s.linkHolder(tx, token)
		return user, err
	})
}

// Joining is the form behind an invitation, or a link for a forgotten password.
type Joining struct {
	// Name is taken only if the user has none.
	Token, Name, Password string
	// BrowserKey is as in Login.
	BrowserKey BrowserKey
}

// Join sets the password of a link's user, ends their sessions and starts a new one. Their passkeys stay as they are.
func (s *Service) Join(ctx context.Context, remoteAddr string, in Joining) (session *Session, err error) {
	if _, err := s.LinkHolder(ctx, in.Token); err != nil {
		return nil, err // checked first, so that a stranger cannot make the server hash a password
	}
	name := strings.TrimSpace(in.Name)
	var problems problem.List
	if checkName(name, &problems); len(problems) > 0 {
		return nil, problems.Err()
	}
	hash, err := s.newPassword(ctx, in.Password, "password")
	if err != nil {
		return nil, err
	}
	err = s.db.Update(ctx, func(tx store.Writer) error {
		user, use, err := s.linkHolder(tx, in.Token)
		if err != nil {
			return err
		}
		if err := s.setPassword(tx, user.ID, hash, "", personEvent(s.now(), user, audit.UserPassword, remoteAddr)); err != nil {
			return err
		}
		if user, err = editUser(tx, user.ID, func(user *User) { user.Name = cmp.Or(user.Name, name) }); err != nil {
			return err
		}
		by := signInMethod{detail: ", with a link for a forgotten password"}
		if use == forInvitation { // an admin vouches for it, as for a code
			by = signInMethod{detail: ", with an invitation", countsAsTouch: !user.HasPasskey}
		}
		session, err = s.startSession(tx, user, remoteAddr, in.BrowserKey, by)
		return err
	})
	if err != nil {
		return nil, err
	}
	return session, nil
}
