package auth

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

// Consent is what a person allows an OAuth client.
type Consent struct {
	ClientID, ClientName, RedirectHost string
	Scopes                             Scopes
	PackageID                          string
	// ExpiresAt is when the grant ends unless RenewGrant extends it.
	ExpiresAt time.Time
}

// ConsentTouchPath is the console's page that gets the touch which consent needs, and then leads to its parameter "next".
const ConsentTouchPath = "/console/connect/passkey"

// RequireForConsent returns the person's principal, and refuses one who may not connect an app now.
func (h Human) RequireForConsent() (*Principal, error) {
	return h.RequireRecent(Member, "connect an app")
}

// CreateGrant records a person's consent, cut down to their role.
func (s *Service) CreateGrant(tx store.Writer, h Human, in Consent) (*Credential, error) {
	p, err := h.RequireForConsent()
	if err != nil {
		return nil, err
	}
	now := s.now().UTC()
	grant := &Credential{
		ID: rand.Text(), UserID: p.User.ID, Name: in.ClientName, ClientID: in.ClientID, RedirectHost: in.RedirectHost,
		Scopes: in.Scopes & p.Scopes, PackageID: in.PackageID, CreatedAt: now, LastUsedAt: now, ExpiresAt: in.ExpiresAt.UTC(),
	}
	if err := checkPackage(tx, grant.PackageID); err != nil {
		return nil, err
	}
	if err := s.addEvicting(tx, grants, grant); err != nil {
		return nil, err
	}
	return grant, audit.Append(tx, p.Event(now, audit.GrantCreate, "grant", grant.Name).WithDetail("%s, to %s", grant.summary(), grant.RedirectHost))
}

// RenewGrant extends a grant for which tokens are being issued, once a day at
// most. It returns nil if the grant is revoked or expired, or its user is disabled.
func (s *Service) RenewGrant(tx store.Writer, userID, id string, until time.Time) (*Credential, error) {
	key := grants.Key(userID, id)
	grant, _, err := usable(tx, key, userID, s.now())
	if grant == nil || until.Sub(grant.ExpiresAt) < 24*time.Hour {
		return grant, err
	}
	renewed := *grant
	renewed.ExpiresAt, renewed.LastUsedAt = until.UTC(), s.now().UTC()
	return &renewed, store.PutJSON(tx, key, &renewed)
}

// EndGrant revokes a grant, if it exists, because of what its client did.
func (s *Service) EndGrant(tx store.Writer, userID, id, reason string) error {
	key := grants.Key(userID, id)
	grant, err := store.GetJSON[Credential](tx, key)
	if grant == nil {
		return err
	}
	tx.Delete(key)
	return audit.Append(tx, audit.Event{
		Time: s.now(), Action: audit.GrantRevoke, Type: "grant", Name: grant.Name,
		UserID: userID, PrincipalKind: string(KindAgent), Client: grant.Name,
	}.WithDetail("id %s: %s", id, reason))
}

// Grants lists the person's connected apps, or everyone's for an admin, newest first.
func (s *Service) Grants(ctx context.Context, h Human) ([]*Credential, error) {
	all, err := s.list(ctx, h, grants)
	now := s.now()
	return slices.DeleteFunc(all, func(c *Credential) bool { return c.Expired(now) }), err
}

// RevokeGrant disconnects one of the apps that Grants lists: its access and
// refresh tokens stop working at once.
func (s *Service) RevokeGrant(ctx context.Context, h Human, id string) error {
	return s.revoke(ctx, h, grants, id, "grant", audit.GrantRevoke)
}

var errBadGrant = problem.Refuse(problem.Unauthorized, "", "the access token is revoked, or its user is disabled; sign in again")

// GrantPrincipal returns the agent that a verified access token stands for.
func (s *Service) GrantPrincipal(ctx context.Context, userID, grantID string, tokenScopes Scopes) (*Principal, error) {
	p, err := s.authenticate(ctx, grants, userID, grantID)
	if err != nil {
		return nil, err
	}
	if p == nil {
		return nil, errBadGrant
	}
	p.Scopes &= tokenScopes
	return p, nil
}
