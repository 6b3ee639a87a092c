package oauth

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/draftgate/draftgate/store"
)

// maxRotationsKept bounds a family whose client refreshes in a loop.
const maxRotationsKept = 100

// family is the state of a grant's refresh tokens. A token is its grant and
// generation, signed. So every old token is recognized without being stored,
// and refreshes that race all receive the same successor.
type family struct {
	GrantID    string `json:"grantId"`
	UserID     string `json:"userId"`
	ClientID   string `json:"clientId"`
	Generation int    `json:"generation"`
	// Rotations holds when the latest generations were first replaced, newest first.
	Rotations []time.Time `json:"rotations,omitempty"`
	ExpiresAt time.Time   `json:"expiresAt"`
}

func (s *Server) refreshToken(grantID string, generation int) string {
	body := fmt.Sprintf("%s-%d-", grantID, generation)
	mac := hmac.New(sha256.New, s.refreshKey)
	mac.Write([]byte(body))
	return body + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (s *Server) parseRefreshToken(token string) (grantID string, generation int, ok bool) {
	grantID, rest, _ := strings.Cut(token, "-")
	number, _, _ := strings.Cut(rest, "-")
	generation, err := strconv.Atoi(number)
	return grantID, generation, err == nil && hmac.Equal([]byte(token), []byte(s.refreshToken(grantID, generation)))
}

func (s *Server) refresh(tx store.Writer, c *client, form url.Values) (*tokens, error) {
	if form.Get("refresh_token") == "" {
		return nil, refuse("invalid_request", "refresh_token is missing")
	}
	dead := refuse("invalid_grant", "the refresh token is unknown, revoked or another client's; authorize again")
	grantID, generation, ok := s.parseRefreshToken(form.Get("refresh_token"))
	if !ok {
		return nil, dead
	}
	f, err := store.GetJSON[family](tx, families.Key(grantID))
	if err != nil {
		return nil, err
	}
	// A token is ahead of its family only after a restore from backup.
	if f == nil || f.ClientID != c.ID || generation > f.Generation {
		return nil, dead
	}
	now := s.app.Now().UTC()
	f.forgetRotationsUpTo(now.Add(-s.cfg.RefreshGrace))
	switch behind := f.Generation - generation; {
	case behind == 0:
		f.Generation++
		f.Rotations = append([]time.Time{now}, f.Rotations[:min(len(f.Rotations), maxRotationsKept-1)]...)
	case behind > len(f.Rotations):
		return nil, cmp.Or(s.endGrant(tx, f.UserID, f.GrantID, "a refresh token was used again after its grace period"), errReplayed)
	}
	return s.issue(tx, c, f, parseScopes(form))
}

func (f *family) forgetRotationsUpTo(cutoff time.Time) {
	for i, at := range f.Rotations {
		if !at.After(cutoff) {
			f.Rotations = f.Rotations[:i]
			return
		}
	}
}
