package oauth

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

const (
	// Each network may register this many clients at once, then one a second.
	registrationBurst = 100

	maxRedirectBytes   = 4096 // of all of a client's redirects together
	maxClientNameBytes = 100
)

// clientMetadata is the part of RFC 7591's request that has an effect; the rest is ignored.
type clientMetadata struct {
	RedirectURIs []string `json:"redirect_uris"`
	Name         string   `json:"client_name,omitzero"`
	GrantTypes   []string `json:"grant_types"`
	AuthMethod   string   `json:"token_endpoint_auth_method"`
}

type registration struct {
	ID              string `json:"client_id"`
	IssuedAt        int64  `json:"client_id_issued_at"`
	Secret          string `json:"client_secret,omitzero"`
	SecretExpiresAt *int64 `json:"client_secret_expires_at,omitzero"`
	clientMetadata
	ResponseTypes []string `json:"response_types"`
}

func (s *Server) register(r *http.Request) (*registration, error) {
	now := s.app.Now()
	if !s.registrationLimiter(r).AllowN(now, 1) {
		return nil, refuse("too_many_requests", "too many registrations from this address; try again in a second")
	}
	answer := &registration{ID: rand.Text(), IssuedAt: now.Unix(), ResponseTypes: []string{"code"}}
	if err := json.UnmarshalRead(r.Body, &answer.clientMetadata); err != nil {
		return nil, refuse("invalid_client_metadata", "the body must be a JSON object of at most 64 KiB, with redirect_uris as a list of strings")
	}
	if err := answer.normalize(); err != nil {
		return nil, err
	}
	stored := client{ID: answer.ID, Name: answer.Name, RedirectURIs: answer.RedirectURIs, ExpiresAt: now.Add(unusedClientLifetime).UTC()}
	if answer.AuthMethod != "none" {
		answer.Secret, answer.SecretExpiresAt = rand.Text()+rand.Text(), new(int64) // 0 is never
		stored.SecretDigest = auth.Digest(answer.Secret)
	}
	return answer, s.app.DB.Update(r.Context(), func(tx store.Writer) error { return store.PutJSON(tx, clients.Key(stored.ID), &stored) })
}

func (s *Server) registrationLimiter(r *http.Request) *rate.Limiter {
	fresh := rate.NewLimiter(1, registrationBurst)
	if known, ok, _ := s.registrations.PeekOrAdd(auth.Network(r.RemoteAddr), fresh); ok {
		return known
	}
	return fresh
}

// normalize checks a request, and fills in its defaults.
func (m *clientMetadata) normalize() error {
	if len(m.RedirectURIs) == 0 || len(strings.Join(m.RedirectURIs, " ")) > maxRedirectBytes {
		return refuse("invalid_redirect_uri", fmt.Sprintf("redirect_uris must list at least one address, and at most %d bytes of them", maxRedirectBytes))
	}
	for i, uri := range m.RedirectURIs {
		if _, err := parseRedirect(uri); err != nil {
			return refuse("invalid_redirect_uri", fmt.Sprintf("redirect_uris[%d] %v", i, err))
		}
	}
	m.AuthMethod = cmp.Or(m.AuthMethod, "client_secret_basic")
	if !slices.Contains(authMethods, m.AuthMethod) {
		return refuse("invalid_client_metadata", "token_endpoint_auth_method must be one of "+strings.Join(authMethods, ", "))
	}
	asked := m.GrantTypes
	m.GrantTypes = slices.DeleteFunc(slices.Clone(grantTypes), func(t string) bool { return len(asked) > 0 && !slices.Contains(asked, t) })
	if !slices.Contains(m.GrantTypes, "authorization_code") {
		return refuse("invalid_client_metadata", "grant_types must include authorization_code; a client that cannot open a browser uses an API key")
	}
	// The name is shown to the person who consents, so it must read as it is.
	words := strings.FieldsFunc(m.Name, func(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Bidi_Control) })
	m.Name = problem.Shorten(strings.Join(words, " "), maxClientNameBytes)
	return nil
}
