package oauth

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// claims are an access token's contents (RFC 9068).
type claims struct {
	jwt.RegisteredClaims
	ClientID string `json:"client_id"`
	GrantID  string `json:"sid"`
	Scope    string `json:"scope"`

	scopes auth.Scopes // Scope, parsed once
}

func (s *Server) signAccessToken(grant *auth.Credential, scopes auth.Scopes) (string, error) {
	now := s.app.Now()
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, &claims{
		RegisteredClaims: jwt.RegisteredClaims{
			Issuer: s.cfg.PublicURL, Subject: grant.UserID, Audience: jwt.ClaimStrings{s.cfg.PublicURL + mcpPath},
			IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(s.cfg.TokenLifetime)), ID: rand.Text(),
		},
		ClientID: grant.ClientID, GrantID: grant.ID, Scope: scopes.String(),
	})
	token.Header["typ"] = "at+jwt"
	return token.SignedString(s.accessKey)
}

// maxTokenBytes is longer than any access token that the server issues.
const maxTokenBytes = 4096

// verifyAccessToken returns the claims of a token that is ours and has not
// expired, or nil. Whether its grant still stands is for the caller to check.
func (s *Server) verifyAccessToken(token string) *claims {
	if c, ok := s.verified.Get(token); ok && s.app.Now().Before(c.ExpiresAt.Time) {
		return c
	}
	if len(token) > maxTokenBytes || len(s.accessKey) == 0 {
		return nil
	}
	c := new(claims)
	_, err := jwt.ParseWithClaims(token, c, func(*jwt.Token) (any, error) { return s.accessKey, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithStrictDecoding(),
		jwt.WithIssuer(s.cfg.PublicURL), jwt.WithAudience(s.cfg.PublicURL+mcpPath),
		jwt.WithExpirationRequired(), jwt.WithTimeFunc(s.app.Now))
	if err != nil {
		return nil
	}
	c.scopes = auth.ScopesOf(strings.Fields(c.Scope)...)
	s.verified.Add(strings.Clone(token), c)
	return c
}

var (
	errNoCredential = problem.Refuse(problem.Unauthorized, "", "the request has no credential; send an API key in the x-api-key header, or sign in with OAuth and send Authorization: Bearer")
	errBadToken     = problem.Refuse(problem.Unauthorized, "", "the bearer token is expired or is not this server's; refresh it, or sign in again")
)

// Authenticate returns the agent that a request's API key or access token
// stands for, or an unauthorized Refusal. A cookie or a query string does not count.
func (s *Server) Authenticate(r *http.Request) (*auth.Principal, error) {
	if key := r.Header.Get("X-Api-Key"); key != "" {
		return s.app.Access.KeyPrincipal(r.Context(), key)
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil, errNoCredential
	}
	token = strings.TrimSpace(token)
	if strings.HasPrefix(token, auth.KeyPrefix) {
		return s.app.Access.KeyPrincipal(r.Context(), token)
	}
	c := s.verifyAccessToken(token)
	if c == nil {
		return nil, errBadToken
	}
	return s.app.Access.GrantPrincipal(r.Context(), c.Subject, c.GrantID, c.scopes)
}

// Caller is Authenticate for a route that also accepts a session cookie. The
// Human is zero unless a cookie made the call.
func (s *Server) Caller(r *http.Request) (*auth.Principal, auth.Human, error) {
	if auth.HasAgentCredential(r) {
		p, err := s.Authenticate(r)
		return p, auth.Human{}, err
	}
	person, err := s.app.Access.Human(r)
	return person.Principal(), person, err
}

// Challenge sets the WWW-Authenticate header that belongs with err, if any: for
// an unauthorized Refusal (401) or an *auth.ScopeError (403).
func (s *Server) Challenge(w http.ResponseWriter, r *http.Request, err error) {
	path := strings.TrimSuffix(r.URL.Path, "/")
	if !slices.Contains(resourcePaths, path) {
		path = mcpPath
	}
	failure, scopes := "", auth.DefaultScopes&scopesAt(path)
	if lacking, ok := errors.AsType[*auth.ScopeError](err); ok {
		// A client asks for just these next, and must not lose what it holds.
		failure, scopes = `error="insufficient_scope", `, lacking.Needed|lacking.Held
	} else if problem.CodeOf(err) != problem.Unauthorized {
		return
	} else if auth.HasAgentCredential(r) {
		failure = `error="invalid_token", `
	}
	w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer %sresource_metadata="%s", scope="%s"`, failure, s.cfg.PublicURL+resourceDocumentPath+path, scopes))
}
