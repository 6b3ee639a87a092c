package auth

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

// KeyPrefix begins every API key.
const KeyPrefix = "osk_"

const (
	maxKeysPerUser = 1000
	maxKeyDays     = 3650
	// expiredKeysListed is how long an expired key stays listed, so that its owner can see why it stopped working.
	expiredKeysListed = 30 * 24 * time.Hour
)

// NewKey asks for an API key.
type NewKey struct {
	Name string `json:"name" jsonschema:"required"`
	// Scopes is DefaultScopes if nil. An empty list is refused.
	Scopes    []string `json:"scopes,omitzero"`
	PackageID string   `json:"packageId,omitzero"`
	// ExpiresInDays is nil for a key that lasts until it is revoked.
	ExpiresInDays *int `json:"expiresInDays,omitzero"`
}

// MintedKey is a new key with its secret, which is never shown again.
type MintedKey struct {
	Credential
	Key string `json:"key"`
}

// CreateKey mints a key that acts for the person.
func (s *Service) CreateKey(ctx context.Context, h Human, in NewKey) (*MintedKey, error) {
	p, err := h.RequireRecent(Member, "create a key")
	if err != nil {
		return nil, err
	}
	now, secret := s.now().UTC(), newSecret(p.User.ID)
	key := Credential{
		ID: Digest(secret), UserID: p.User.ID, Name: strings.TrimSpace(in.Name), Suffix: secret[len(secret)-4:],
		Scopes: DefaultScopes, PackageID: in.PackageID, CreatedAt: now,
	}
	var problems problem.List
	if key.Name == "" {
		problems.Add(problem.Invalid, "name", "%sis empty; name the key after what will use it", problem.ForPeople("the name "))
	}
	checkName(key.Name, &problems)
	if in.Scopes != nil {
		key.Scopes = parseScopes(in.Scopes, &problems)
	}
	if days := in.ExpiresInDays; days != nil {
		if *days < 1 || *days > maxKeyDays {
			problems.Add(problem.Invalid, "expiresInDays", "%smust be from 1 to %d%s", problem.ForPeople("the days until the key expires "), maxKeyDays, problem.ForAgents("; leave it out for a key that does not expire"))
		}
		key.ExpiresAt = now.AddDate(0, 0, *days)
	}
	if err := problems.Err(); err != nil {
		return nil, err
	}
	err = s.db.Update(ctx, func(tx store.Writer) error {
		if err := checkPackage(tx, key.PackageID); err != nil {
			return err
		}
		held := 0
		if err := tx.Scan(store.Prefix(apiKeys.Key(key.UserID)), func(_, _ []byte) bool { held++; return true }); err != nil {
			return err
		}
		if held >= maxKeysPerUser {
			return problem.Refuse(problem.TooLarge, "", "you have %d keys, which is the limit; revoke one first", held)
		}
		if err := store.PutJSON(tx, key.key(apiKeys), &key); err != nil {
			return err
		}
		return audit.Append(tx, p.Event(now, audit.KeyCreate, "key", key.Name).WithDetail("%s", key.summary()))
	})
	if err != nil {
		return nil, err
	}
	return &MintedKey{Credential: key, Key: KeyPrefix + secret}, nil
}

func parseScopes(names []string, problems *problem.List) Scopes {
	if len(names) == 0 {
		problems.Add(problem.Invalid, "scopes", "%s", problem.Either("is empty; name at least one scope, or leave it out for "+DefaultScopes.String(), "tick at least one scope"))
	}
	for i, name := range names[:min(len(names), maxListed)] {
		if ScopesOf(name) == 0 {
			problems.Add(problem.Invalid, problem.Path("scopes").Index(i), "unknown scope %s; %s", problem.Quote(name), problem.Suggest(name, slices.Values(AllScopes.Names())))
		}
	}
	if len(names) > maxListed {
		problems.Add(problem.TooLarge, "scopes", "has more than %d entries; name each scope once", maxListed)
	}
	return ScopesOf(names...)
}

// summary says what a new key or grant allows, for the audit log.
func (c *Credential) summary() string {
	text := "id " + c.ID + ", scopes " + c.Scopes.String()
	if c.PackageID != "" {
		text += ", package " + c.PackageID
	}
	return text
}

// Keys lists the person's keys, or everyone's for an admin, newest first.
func (s *Service) Keys(ctx context.Context, h Human) ([]*Credential, error) {
	return s.list(ctx, h, apiKeys)
}

// RevokeKey ends one of the keys that Keys lists, at once.
func (s *Service) RevokeKey(ctx context.Context, h Human, id string) error {
	return s.revoke(ctx, h, apiKeys, id, "key", audit.KeyRevoke)
}

var errBadKey = problem.Refuse(problem.Unauthorized, "", "the API key is unknown, revoked or expired, or its user is disabled; a person can mint a new one in the console, under Connect an Agent")

// KeyPrincipal returns the agent that an API key stands for.
func (s *Service) KeyPrincipal(ctx context.Context, key string) (*Principal, error) {
	secret, ok := strings.CutPrefix(key, KeyPrefix)
	if !ok {
		return nil, errBadKey
	}
	p, err := s.authenticate(ctx, apiKeys, ownerOf(secret), Digest(secret))
	if p == nil && err == nil {
		return nil, errBadKey
	}
	return p, err
}
