package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"golang.org/x/time/rate"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/store"
)

const (
	// Anyone can register, so a client to which nobody has consented is kept
	// briefly, and only the newest of them.
	unusedClientLifetime = 7 * 24 * time.Hour
	maxUnusedClients     = 5000
	// usedClientLifetime counts from the last consent or token. It outlasts
	// every grant, since a client keeps its id to ask for the next one.
	usedClientLifetime = 365 * 24 * time.Hour

	// Each network may register this many clients at once, then one a second.
	registrationBurst = 100

	maxRedirectBytes   = 4096 // of all of a client's redirects together
	maxClientNameBytes = 100
)

// client is a stored registration.
type client struct {
	ID           string    `json:"id"`
	Name         string    `json:"name,omitzero"`
	RedirectURIs []string  `json:"redirectUris"`
	SecretDigest string    `json:"secretDigest,omitzero"`
	Used         bool      `json:"used,omitzero"`
	ExpiresAt    time.Time `json:"expiresAt"`
}

func (c *client) displayName() string { return cmp.Or(c.Name, "Unnamed client") }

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
		stored.SecretDigest = access.Digest(answer.Secret)
	}
	return answer, s.app.DB.Update(r.Context(), func(tx store.Writer) error { return store.PutJSON(tx, clients.Key(stored.ID), &stored) })
}

func (s *Server) registrationLimiter(r *http.Request) *rate.Limiter {
	fresh := rate.NewLimiter(1, registrationBurst)
	if known, ok, _ := s.registrations.PeekOrAdd(access.Network(r.RemoteAddr), fresh); ok {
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

// findClient returns a registered client, or nil.
func (s *Server) findClient(ctx context.Context, id string) (c *client, err error) {
	if len(id) > maxIDBytes {
		return nil, nil
	}
	err = s.app.DB.View(ctx, func(tx store.Reader) error {
		c, err = store.GetJSON[client](tx, clients.Key(id))
		return err
	})
	return c, err
}

// maxIDBytes is longer than any id that the package issues.
const maxIDBytes = 64

// keepClient marks a client as in use. It writes at most once a day, since many
// grants may share one client.
func (s *Server) keepClient(tx store.Writer, c client) error {
	until := s.app.Now().Add(usedClientLifetime).UTC()
	if c.Used && until.Sub(c.ExpiresAt) < 24*time.Hour {
		return nil
	}
	c.Used, c.ExpiresAt = true, until
	return store.PutJSON(tx, clients.Key(c.ID), &c)
}

// authenticateClient returns the client of a token or revocation request, whose
// form is parsed. Whichever method it registered, its secret may come in the
// body or as Basic credentials.
func (s *Server) authenticateClient(r *http.Request) (*client, error) {
	id, secret := r.PostForm.Get("client_id"), r.PostForm.Get("client_secret")
	if user, password, ok := r.BasicAuth(); ok {
		// A part that does not decode becomes empty, and matches nothing.
		id, _ = url.QueryUnescape(user)
		password, _ = url.QueryUnescape(password)
		secret = cmp.Or(password, secret)
	}
	c, err := s.findClient(r.Context(), id)
	if err != nil {
		return nil, err
	}
	if c == nil {
		return nil, refuse("invalid_client", "client_id is missing or not registered; register again")
	}
	if c.SecretDigest != "" && subtle.ConstantTimeCompare([]byte(access.Digest(secret)), []byte(c.SecretDigest)) != 1 {
		return nil, refuse("invalid_client", "client_secret is missing or wrong; send it, or register with token_endpoint_auth_method none")
	}
	return c, nil
}

// trimUnusedClients deletes all but the newest keep of the clients to which nobody has consented.
func (s *Server) trimUnusedClients(ctx context.Context, keep int) error {
	type entry struct {
		key       []byte
		expiresAt time.Time
	}
	var unused []entry
	err := s.app.DB.View(ctx, func(tx store.Reader) error {
		unused = nil
		return store.ScanJSON(tx, store.Prefix(clients.Key()), func(key []byte, c *client) bool {
			if !c.Used {
				unused = append(unused, entry{bytes.Clone(key), c.ExpiresAt})
			}
			return true
		})
	})
	if err != nil || len(unused) <= keep {
		return err
	}
	slices.SortFunc(unused, func(a, b entry) int { return b.expiresAt.Compare(a.expiresAt) })
	for batch := range slices.Chunk(unused[keep:], 500) {
		err := s.app.DB.Update(ctx, func(tx store.Writer) error {
			for _, e := range batch {
				c, err := store.GetJSON[client](tx, e.key)
				if err != nil {
					return err
				}
				if c != nil && !c.Used {
					tx.Delete(e.key)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
