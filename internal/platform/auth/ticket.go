package auth

import (
	"bytes"
	"time"

	"github.com/draftgate/draftgate/store"
)

// purpose is what a ticket is good for. A ticket is a secret that lets its bearer do one thing to one account.
type purpose string

const (
	forPasskey    purpose = "passkey"
	forInvitation purpose = "invitation"
	forPassword   purpose = "password"
)

func (s *Service) issueTicket(tx store.Writer, userID string, use purpose, lifetime time.Duration) (secret string, err error) {
	secret = newSecret(userID)
	return secret, store.PutJSON(tx, tickets.Key(userID, string(use), Digest(secret)), expiry{s.now().Add(lifetime).UTC()})
}

// ticketHolder returns the enabled user for whom a ticket is good, or nil.
func (s *Service) ticketHolder(tx store.Reader, use purpose, secret string) (*User, error) {
	if len(secret) <= userIDLength {
		return nil, nil
	}
	stored, err := store.GetJSON[expiry](tx, tickets.Key(ownerOf(secret), string(use), Digest(secret)))
	if stored == nil || !s.now().Before(stored.ExpiresAt) {
		return nil, err
	}
	user, err := UserByID(tx, ownerOf(secret))
	if user == nil || user.Disabled {
		return nil, err
	}
	return user, nil
}

// deleteUnder deletes the few keys that begin with prefix.
func deleteUnder(tx store.Writer, prefix []byte) error {
	var keys [][]byte
	err := tx.Scan(store.Prefix(prefix), func(key, _ []byte) bool {
		keys = append(keys, bytes.Clone(key))
		return true
	})
	for _, key := range keys {
		tx.Delete(key)
	}
	return err
}
