package oauth

import (
	"bytes"
	"cmp"
	"context"
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/platform/auth"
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

// maxIDBytes bounds a client's id, which may be an address.
const maxIDBytes = 512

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
	if c.SecretDigest != "" && subtle.ConstantTimeCompare([]byte(auth.Digest(secret)), []byte(c.SecretDigest)) != 1 {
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
