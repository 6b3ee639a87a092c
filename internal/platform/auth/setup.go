package auth

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

const setupLifetime = 24 * time.Hour

// Bootstrap prepares the first admin when the server starts. If there is no user yet, it creates the configured admin
// or, if none is configured, returns a one-time link to show the operator. Otherwise it does nothing and returns "".
func (s *Service) Bootstrap(ctx context.Context) (setupLink string, err error) {
	if needed, err := s.NeedsSetup(ctx); !needed || err != nil {
		return "", err
	}
	if s.cfg.AdminEmail == "" && s.cfg.AdminPassword == "" {
		token := rand.Text()
		return s.cfg.PublicURL + "/console/setup?token=" + token, s.db.Update(ctx, func(tx store.Writer) error {
			return store.PutJSON(tx, setupTokens.Key(Digest(token)), expiry{ExpiresAt: s.now().Add(setupLifetime).UTC()})
		})
	}
	admin, hash, err := s.prepareUser(ctx, NewUser{Email: s.cfg.AdminEmail, Password: s.cfg.AdminPassword, Role: Admin}, false)
	if err != nil {
		return "", fmt.Errorf("create the admin from DRAFTGATE_ADMIN_EMAIL and DRAFTGATE_ADMIN_PASSWORD: %w", err)
	}
	return "", s.db.Update(ctx, func(tx store.Writer) error {
		if empty, err := hasNoUser(tx); !empty || err != nil {
			return err // another node was first
		}
		return s.insertUser(tx, admin, hash, SystemEvent(s.now(), audit.UserCreate, "user", admin.Email))
	})
}

// NeedsSetup reports whether there is no user yet.
func (s *Service) NeedsSetup(ctx context.Context) (bool, error) { return view(ctx, s.db, hasNoUser) }

func hasNoUser(tx store.Reader) (bool, error) {
	empty := true
	err := tx.Scan(store.Prefix(users.Key()), func(_, _ []byte) bool { empty = false; return false })
	return empty, err
}

// CheckSetupToken refuses a set-up link that is unknown, expired or no longer needed.
func (s *Service) CheckSetupToken(ctx context.Context, token string) error {
	return s.db.View(ctx, func(tx store.Reader) error { return s.checkSetupToken(tx, token) })
}

func (s *Service) checkSetupToken(tx store.Reader, token string) error {
	empty, err := hasNoUser(tx)
	if err != nil {
		return err
	}
	if !empty {
		return problem.Refuse(problem.Forbidden, "", "the first admin exists already; sign in instead")
	}
	stored, err := store.GetJSON[expiry](tx, setupTokens.Key(Digest(token)))
	if err == nil && (stored == nil || !s.now().Before(stored.ExpiresAt)) {
		return problem.Refuse(problem.Forbidden, "", "this set-up link is wrong or has expired; restart the server and open the link that it prints")
	}
	return err
}

// FirstAdmin is the set-up form.
type FirstAdmin struct {
	Token, Email, Name, Password string
	// BrowserKey is as in Login.
	BrowserKey BrowserKey
}

// Setup creates the first admin from a set-up link, and signs them in.
func (s *Service) Setup(ctx context.Context, remoteAddr string, in FirstAdmin) (*Session, error) {
	if err := s.CheckSetupToken(ctx, in.Token); err != nil {
		return nil, err // checked first, so that a stranger cannot make the server hash a password
	}
	admin, hash, err := s.prepareUser(ctx, NewUser{Email: in.Email, Name: in.Name, Password: in.Password, Role: Admin}, false)
	if err != nil {
		return nil, err
	}
	var session *Session
	err = s.db.Update(ctx, func(tx store.Writer) (err error) {
		if err := s.checkSetupToken(tx, in.Token); err != nil {
			return err
		}
		if err := s.insertUser(tx, admin, hash, personEvent(s.now(), admin, audit.UserCreate, remoteAddr)); err != nil {
			return err
		}
		session, err = s.startSession(tx, admin, remoteAddr, in.BrowserKey, bySetupLink)
		return err
	})
	if err != nil {
		return nil, err
	}
	return session, nil
}
