package oauth

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

const (
	// grantLifetime counts from the last refresh.
	grantLifetime = 90 * 24 * time.Hour
	// usedCodeKept is how long a second use of a code is recognized as one.
	usedCodeKept = 24 * time.Hour
)

// code is a stored authorization code.
type code struct {
	ClientID    string    `json:"clientId"`
	UserID      string    `json:"userId"`
	GrantID     string    `json:"grantId"`
	RedirectURI string    `json:"redirectUri"`
	Challenge   string    `json:"challenge"`
	Used        bool      `json:"used,omitzero"`
	ExpiresAt   time.Time `json:"expiresAt"`
}

type tokens struct {
	AccessToken  string `json:"access_token"`
	TokenType    string `json:"token_type"`
	ExpiresIn    int64  `json:"expires_in"`
	RefreshToken string `json:"refresh_token"`
	Scope        string `json:"scope"`
}

// errReplayed is the one refusal whose transaction commits, since it revokes a grant.
var errReplayed = refuse("invalid_grant", "this was used before, so the access that it gave is revoked; authorize again")

func (s *Server) token(r *http.Request) (*tokens, error) {
	if err := parseForm(r); err != nil {
		return nil, err
	}
	form := r.PostForm
	if !form.Has("grant_type") {
		return nil, refuse("invalid_request", "grant_type is missing; send authorization_code or refresh_token")
	}
	if !slices.Contains(grantTypes, form.Get("grant_type")) {
		return nil, refuse("unsupported_grant_type", "grant_type must be authorization_code or refresh_token")
	}
	c, err := s.authenticateClient(r)
	if err != nil {
		return nil, err
	}
	if err := s.checkResources(form); err != nil {
		return nil, err
	}
	exchange := s.redeemCode
	if form.Get("grant_type") == "refresh_token" {
		exchange = s.refresh
	}
	var issued *tokens
	var outcome error
	err = s.app.DB.Update(r.Context(), func(tx store.Writer) error {
		if issued, outcome = exchange(tx, c, form); errors.Is(outcome, errReplayed) {
			return nil
		}
		return outcome
	})
	return issued, cmp.Or(err, outcome)
}

func parseForm(r *http.Request) error {
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if mediaType != "application/x-www-form-urlencoded" || r.ParseForm() != nil {
		return refuse("invalid_request", "the body must be application/x-www-form-urlencoded, of at most 64 KiB")
	}
	return checkSingle(r.PostForm)
}

func (s *Server) redeemCode(tx store.Writer, c *client, form url.Values) (*tokens, error) {
	if form.Get("code") == "" {
		return nil, refuse("invalid_request", "code is missing")
	}
	key, now := codes.Key(auth.Digest(form.Get("code"))), s.app.Now()
	stored, err := store.GetJSON[code](tx, key)
	if err != nil {
		return nil, err
	}
	verifier := sha256.Sum256([]byte(form.Get("code_verifier")))
	// A replay is checked last, so that someone who has only seen the code, and lacks the verifier, cannot end the
	// grant.
	switch {
	case stored == nil || stored.ClientID != c.ID || !now.Before(stored.ExpiresAt):
		return nil, refuse("invalid_grant", "the code is unknown, expired or another client's; authorize again")
	case form.Get("code_verifier") == "" || base64.RawURLEncoding.EncodeToString(verifier[:]) != stored.Challenge:
		return nil, refuse("invalid_grant", "code_verifier is missing or does not match the code's challenge")
	case form.Has("redirect_uri") && !sameRedirect(stored.RedirectURI, form.Get("redirect_uri")):
		return nil, refuse("invalid_grant", "redirect_uri differs from the one to which the code was sent")
	case stored.Used:
		return nil, cmp.Or(s.endGrant(tx, stored.UserID, stored.GrantID, "its authorization code was used twice"), errReplayed)
	}
	stored.Used, stored.ExpiresAt = true, now.Add(usedCodeKept).UTC()
	if err := store.PutJSON(tx, key, stored); err != nil {
		return nil, err
	}
	return s.issue(tx, c, &family{GrantID: stored.GrantID, UserID: stored.UserID, ClientID: c.ID}, 0)
}

// issue stores a family and returns its current refresh token with a new access
// token, narrowed to asked unless that is empty.
func (s *Server) issue(tx store.Writer, c *client, f *family, asked auth.Scopes) (*tokens, error) {
	f.ExpiresAt = s.app.Now().Add(grantLifetime).UTC()
	grant, err := s.app.Access.RenewGrant(tx, f.UserID, f.GrantID, f.ExpiresAt)
	if err != nil {
		return nil, err
	}
	if grant == nil {
		return nil, refuse("invalid_grant", "the access is revoked or expired, or its user is disabled; authorize again")
	}
	scopes := grant.Scopes & cmp.Or(asked, grant.Scopes)
	if scopes == 0 {
		return nil, refuse("invalid_scope", "scope names nothing that was granted; leave it out, or authorize again")
	}
	if err := cmp.Or(store.PutJSON(tx, families.Key(f.GrantID), f), s.keepClient(tx, *c)); err != nil {
		return nil, err
	}
	accessToken, err := s.signAccessToken(grant, scopes)
	return &tokens{
		AccessToken: accessToken, TokenType: "Bearer", ExpiresIn: int64(s.cfg.TokenLifetime / time.Second),
		RefreshToken: s.refreshToken(f.GrantID, f.Generation), Scope: scopes.String(),
	}, err
}

// revoke ends the grant of either kind of token. A token that is dead, or
// another client's, is no error (RFC 7009).
func (s *Server) revoke(r *http.Request) (done struct{}, err error) {
	if err := parseForm(r); err != nil {
		return done, err
	}
	c, err := s.authenticateClient(r)
	if err != nil {
		return done, err
	}
	token := r.PostForm.Get("token")
	if token == "" {
		return done, refuse("invalid_request", "token is missing")
	}
	grantID, _, ok := s.parseRefreshToken(token)
	if !ok {
		claims := s.verifyAccessToken(token)
		if claims == nil {
			return done, nil
		}
		grantID = claims.GrantID
	}
	return done, s.app.DB.Update(r.Context(), func(tx store.Writer) error {
		f, err := store.GetJSON[family](tx, families.Key(grantID))
		if f == nil || f.ClientID != c.ID {
			return err
		}
		return s.endGrant(tx, f.UserID, grantID, "revoked by the client")
	})
}

func (s *Server) endGrant(tx store.Writer, userID, grantID, reason string) error {
	tx.Delete(families.Key(grantID))
	return s.app.Access.EndGrant(tx, userID, grantID, reason)
}
