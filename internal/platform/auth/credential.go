package auth

import (
	"context"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

// Credential is what the store knows of a session, an API key or an OAuth
// grant. It holds no secret.
type Credential struct {
	ID     string `json:"id"`
	UserID string `json:"userId"`
	// Name is a key's name, or the name that a grant's client gave itself.
	Name       string    `json:"name"`
	Scopes     Scopes    `json:"scopes"`
	PackageID  string    `json:"packageId,omitzero"`
	CreatedAt  time.Time `json:"createdAt"`
	ExpiresAt  time.Time `json:"expiresAt,omitzero"`
	LastUsedAt time.Time `json:"lastUsedAt,omitzero"`

	// TouchedAt is when a session last showed a passkey.
	TouchedAt time.Time `json:"touchedAt,omitzero"`

	// Suffix is a key's last characters, by which its owner can recognize it.
	Suffix string `json:"suffix,omitzero"`

	// ClientID and RedirectHost say to whom a grant was given.
	ClientID     string `json:"clientId,omitzero"`
	RedirectHost string `json:"redirectHost,omitzero"`
}

// Expired reports whether the credential has run out.
func (c *Credential) Expired(now time.Time) bool {
	return !c.ExpiresAt.IsZero() && !now.Before(c.ExpiresAt)
}

func (c *Credential) key(space store.Space) []byte { return space.Key(c.UserID, c.ID) }

// usable returns a credential and its user, or nils if it is unknown, revoked
// or expired, or the user is disabled.
func usable(tx store.Reader, key []byte, userID string, now time.Time) (*Credential, *User, error) {
	stored, err := tx.GetMany([][]byte{key, users.Key(userID)})
	if err != nil {
		return nil, nil, err
	}
	credential, err := decodeCached(decodedCredentials, stored[0])
	if err != nil || credential == nil || credential.Expired(now) {
		return nil, nil, err
	}
	user, err := decodeCached(decodedUsers, stored[1])
	if err != nil || user == nil || user.Disabled {
		return nil, nil, err
	}
	return credential, user, nil
}

// authenticate reads a credential and its user afresh, so a revocation or a
// change of role or permissions holds at once on every node. It returns nil if they are not usable.
func (s *Service) authenticate(ctx context.Context, space store.Space, userID, id string) (*Principal, error) {
	key, now := space.Key(userID, id), s.now()
	var credential *Credential
	var user *User
	var unusable Scopes
	err := s.db.View(ctx, func(tx store.Reader) (err error) {
		if credential, user, err = usable(tx, key, userID, now); credential == nil || user.Role == Admin {
			return err
		}
		live, err := s.catalogs.Live(tx)
		if err == nil {
			unusable = unusableScopes(user.Rights(live))
		}
		return err
	})
	if err != nil || credential == nil {
		return nil, err
	}
	if now.Sub(credential.LastUsedAt) >= lastUseResolution {
		s.uses.note(key, now)
	}
	p := &Principal{
		User: user, Kind: KindAgent, Client: credential.Name,
		Scopes: credential.Scopes.withIncluded() & user.Role.Scopes(), Unusable: unusable, PackageID: credential.PackageID,
		credential: credentialRef{space, id},
	}
	switch space {
	case sessions:
		p.Kind, p.Writer, p.touchedAt = KindHuman, "user:"+userID, credential.TouchedAt
	case apiKeys:
		p.Writer, p.credentialID = "key:"+id, id
	case grants:
		p.Writer, p.credentialID = "client:"+userID+":"+credential.ClientID, id
	}
	return p, nil
}

// credentialsIn returns the credentials whose keys begin with prefix, newest first.
func (s *Service) credentialsIn(tx store.Reader, prefix []byte) ([]*Credential, error) {
	found := []*Credential{}
	err := store.ScanJSON(tx, store.Prefix(prefix), func(key []byte, c *Credential) bool {
		if at, ok := s.uses.unsaved(key); ok {
			c.LastUsedAt = at
		}
		found = append(found, c)
		return true
	})
	slices.SortStableFunc(found, func(a, b *Credential) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return found, err
}

// visibleTo is the prefix of the credentials that p may list and revoke: their
// own, or everyone's for an admin.
func visibleTo(p *Principal, space store.Space) []byte {
	if p.IsAdmin() {
		return space.Key()
	}
	return space.Key(p.User.ID)
}

func (s *Service) list(ctx context.Context, h Human, space store.Space) ([]*Credential, error) {
	p, err := h.Require(Member)
	if err != nil {
		return nil, err
	}
	return view(ctx, s.db, func(tx store.Reader) ([]*Credential, error) { return s.credentialsIn(tx, visibleTo(p, space)) })
}

func (s *Service) revoke(ctx context.Context, h Human, space store.Space, id, noun string, action audit.Action) error {
	p, err := h.requireRecentOfHolder(Member, "revoke a key or disconnect an app")
	if err != nil {
		return err
	}
	return s.db.Update(ctx, func(tx store.Writer) error {
		visible, err := s.credentialsIn(tx, visibleTo(p, space))
		if err != nil {
			return err
		}
		i := slices.IndexFunc(visible, func(c *Credential) bool { return c.ID == id })
		if i < 0 {
			return problem.Refuse(problem.NotFound, "id", "you have no %s; it may be revoked already", problem.Either(noun+" "+problem.Quote(id), "such "+noun))
		}
		tx.Delete(visible[i].key(space))
		return audit.Append(tx, p.Event(s.now(), action, noun, visible[i].Name).WithDetail("id %s, of user %s", id, visible[i].UserID))
	})
}

// maxPerUser bounds a user's sessions, and likewise their grants.
const maxPerUser = 200

// addEvicting stores a session or grant. If the user is at the limit, it deletes their least recently used one.
func (s *Service) addEvicting(tx store.Writer, space store.Space, c *Credential) error {
	held, err := s.credentialsIn(tx, space.Key(c.UserID))
	if err != nil {
		return err
	}
	if len(held) >= maxPerUser {
		tx.Delete(slices.MinFunc(held, func(a, b *Credential) int { return a.LastUsedAt.Compare(b.LastUsedAt) }).key(space))
	}
	return store.PutJSON(tx, c.key(space), c)
}
