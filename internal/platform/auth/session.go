package auth

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

const sessionLifetime = 7 * 24 * time.Hour

// Login is a sign-in form.
type Login struct {
	Email    string `json:"email" jsonschema:"required"`
	Password string `json:"password" jsonschema:"required"`
	// BrowserKey, if set, must come with the session's requests.
	BrowserKey BrowserKey `json:"-"`
}

// Session is a new sign-in, for SetCookies.
type Session struct {
	User            *User `json:"user"`
	secret, pageKey string
}

// PageKey returns what Human.PageKey will return for this session.
func (s *Session) PageKey() string { return s.pageKey }

var errBadLogin = problem.Refuse(problem.Unauthorized, "", "the email address or password is wrong, or the account is disabled; try again, or ask an admin")

// SignIn checks a password and starts a session. remoteAddr is the request's
// RemoteAddr. After repeated failures the error is rate_limited; see SetRetryAfter.
func (s *Service) SignIn(ctx context.Context, remoteAddr string, in Login) (*Session, error) {
	user, verified, err := s.verify(ctx, remoteAddr, in)
	if err != nil {
		return nil, err
	}
	var session *Session
	err = s.db.Update(ctx, func(tx store.Writer) error {
		// The password may have been reset while it was being checked.
		current, err := store.GetJSON[passwordHash](tx, passwords.Key(user.ID))
		if err != nil {
			return err
		}
		if !bytes.Equal(current.Salt, verified.Salt) {
			return errBadLogin
		}
		session, err = s.startSession(tx, user, remoteAddr, in.BrowserKey, byPassword)
		return err
	})
	if err != nil {
		return nil, err
	}
	return session, nil
}

// verify returns the enabled user whose password this is, and the hash that it
// matched. An unknown address costs the same hashing and gets the same answer.
func (s *Service) verify(ctx context.Context, remoteAddr string, in Login) (user *User, hash *passwordHash, err error) {
	right, err := s.throttle.attempt(ctx, remoteAddr, canonicalEmail(in.Email), func() (bool, error) {
		err := s.db.View(ctx, func(tx store.Reader) (err error) {
			hash = s.blankHash()
			if user, err = UserByEmail(tx, in.Email); user != nil && !user.Disabled && !user.NoPassword {
				hash, err = store.GetJSON[passwordHash](tx, passwords.Key(user.ID))
			}
			return err
		})
		if err != nil {
			return false, err
		}
		// A password over the limit cannot match, so hashing one byte past the limit is enough.
		right, err := hash.matches(ctx, in.Password[:min(len(in.Password), maxPasswordBytes+1)])
		if err == nil && !right && user != nil {
			s.logFailure(ctx, user, remoteAddr)
		}
		return right, err
	})
	if err == nil && !right {
		err = errBadLogin
	}
	return user, hash, err
}

// logFailure audits a failed sign-in. It only logs its own error, because returning one would stop the throttle from
// counting failures while the store refuses writes.
func (s *Service) logFailure(ctx context.Context, user *User, remoteAddr string) {
	event := personEvent(s.now(), user, audit.LoginFailed, remoteAddr)
	if err := s.db.Update(ctx, func(tx store.Writer) error { return audit.Append(tx, event) }); err != nil {
		slog.WarnContext(ctx, "could not audit a failed sign-in", "user", user.ID, "error", err)
	}
}

func personEvent(now time.Time, user *User, action audit.Action, remoteAddr string) audit.Event {
	p := Principal{User: user, Kind: KindHuman, Client: ConsoleClient}
	return p.Event(now, action, "user", user.Email).WithDetail("from %s", Network(remoteAddr).Addr())
}

// signInMethod is how someone has shown who they are.
type signInMethod struct {
	// detail ends the audit event's.
	detail string
	// countsAsTouch is set for a passkey, and for a one-time link whose bearer may add their first.
	countsAsTouch bool
}

var (
	byPassword  = signInMethod{}
	byPasskey   = signInMethod{", with a passkey", true}
	bySetupLink = signInMethod{"", true}
)

func (s *Service) startSession(tx store.Writer, user *User, remoteAddr string, key BrowserKey, by signInMethod) (*Session, error) {
	now, secret := s.now().UTC(), key.bind(newSecret(user.ID))
	stored := &Credential{
		ID: Digest(secret), UserID: user.ID, Name: ConsoleClient, Scopes: AllScopes,
		CreatedAt: now, LastUsedAt: now, ExpiresAt: now.Add(sessionLifetime),
	}
	if by.countsAsTouch {
		stored.TouchedAt = now
	}
	if err := s.addEvicting(tx, sessions, stored); err != nil {
		return nil, err
	}
	event := personEvent(now, user, audit.Login, remoteAddr)
	event.Detail += by.detail
	return &Session{User: user, secret: secret, pageKey: key.forPages(secret)}, audit.Append(tx, event)
}

// SignOut ends the person's session. Clear its cookies with SetCookies.
func (s *Service) SignOut(ctx context.Context, h Human) error {
	p, err := h.Require(Member)
	if err != nil {
		return err
	}
	return s.db.Update(ctx, func(tx store.Writer) error {
		tx.Delete(sessions.Key(p.User.ID, h.sessionID))
		return audit.Append(tx, p.Event(s.now(), audit.Logout, "user", p.User.Email))
	})
}

// SignOutBrowser ends the sessions whose cookies a request carries. It needs no browser key, so that a browser which
// has lost its key can still sign out.
func (s *Service) SignOutBrowser(r *http.Request) error {
	if err := s.checkPersonal(r); err != nil {
		return err
	}
	outcome := errSignedOut
	for _, secret := range s.sessionSecrets(r) {
		h, err := s.sessionOf(r.Context(), secret)
		if err == nil {
			outcome, err = nil, s.SignOut(r.Context(), h)
		}
		if err != nil && !errors.Is(err, errSignedOut) {
			return err
		}
	}
	return outcome
}

// endSessions ends all of a user's sessions except the one whose id is keep.
func (s *Service) endSessions(tx store.Writer, userID, keep string) error {
	held, err := s.credentialsIn(tx, sessions.Key(userID))
	for _, session := range held {
		if session.ID != keep {
			tx.Delete(session.key(sessions))
		}
	}
	return err
}
