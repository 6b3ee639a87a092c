package auth

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/store"
)

// LinkLifetime is how long an agent's link works.
const LinkLifetime = 10 * time.Minute

// linkKeys holds the one key that signs links.
const linkKeys store.Space = "aL"

// credentialRef says where a principal's credential is stored.
type credentialRef struct {
	space store.Space
	id    string
}

// Start loads the key that signs links.
func (s *Service) Start(ctx context.Context) (err error) {
	s.linkKey, err = SharedSecret(ctx, s.db, linkKeys.Key())
	return err
}

// Link returns a token for an address, which stands in for p's credential for one purpose and subject.
// The subject is signed but not hidden. Nothing is stored, so a page may hold many links.
//
// An agent's link works for whoever has it, for LinkLifetime. A person's link takes the place of the browser
// key alone, as an image needs: it works only together with their session's cookie, and for as long.
func (s *Service) Link(p *Principal, purpose, subject string) string {
	var expires int64
	if p.credential.space != sessions {
		expires = s.now().Add(LinkLifetime).Unix()
	}
	claims := strings.Join([]string{
		string(p.credential.space), p.User.ID, p.credential.id, strconv.FormatUint(uint64(p.Scopes), 36),
		strconv.FormatInt(expires, 36), base64.RawURLEncoding.EncodeToString([]byte(subject)),
	}, ".")
	return claims + "." + s.signLink(purpose, claims)
}

func (s *Service) signLink(purpose, claims string) string {
	mac := hmac.New(sha256.New, []byte(s.linkKey))
	mac.Write([]byte(purpose + "\n" + claims))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:18])
}

var errBadLink = problem.Refuse(problem.Forbidden, "", "this link has run out, is incomplete, or is no longer allowed; ask for a new one")

// FollowLink returns who made a link, with the scopes and rights that they still have, and its subject.
func (s *Service) FollowLink(r *http.Request, purpose, token string) (p *Principal, subject string, err error) {
	parts := strings.SplitN(token, ".", 8)
	if len(parts) != 7 || s.linkKey == "" || !hmac.Equal([]byte(parts[6]), []byte(s.signLink(purpose, strings.Join(parts[:6], ".")))) {
		return nil, "", errBadLink
	}
	// The signature vouches for the form of these.
	space, userID, id := store.Space(parts[0]), parts[1], parts[2]
	scopes, _ := strconv.ParseUint(parts[3], 36, 64)
	expires, _ := strconv.ParseInt(parts[4], 36, 64)
	decoded, _ := base64.RawURLEncoding.DecodeString(parts[5])

	valid := s.now().Unix() < expires
	if space == sessions {
		valid = slices.ContainsFunc(s.sessionSecrets(r), func(secret string) bool { return Digest(secret) == id })
	}
	if !valid {
		return nil, "", errBadLink
	}
	if p, err = s.authenticate(r.Context(), space, userID, id); err != nil {
		return nil, "", err
	} else if p == nil {
		return nil, "", errBadLink
	}
	p.Scopes &= Scopes(scopes)
	return p, string(decoded), nil
}

// Box encrypts what a browser holds for the server between two requests, which may reach different nodes.
func (s *Service) Box() *seal.Box { return seal.New("held by a browser "+s.linkKey, "") }
