package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"

	"github.com/draftgate/draftgate/store"
)

// Digest is the form in which a random secret is stored and looked up.
func Digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:16])
}

// newSecret returns the secret of a session or key. It begins with the user's
// id, so that one round trip to the store fetches both credential and user.
func newSecret(userID string) string { return userID + rand.Text() }

// ownerOf returns the user id with which a secret begins.
func ownerOf(secret string) string { return secret[:min(len(secret), userIDLength)] }

// SharedSecret returns the random secret that all nodes keep under a key, making it at first use.
func SharedSecret(ctx context.Context, db store.Store, key []byte) (secret string, err error) {
	read := func(tx store.Reader) error {
		stored, err := tx.Get(key)
		secret = string(stored)
		return err
	}
	if err := db.View(ctx, read); err != nil || secret != "" {
		return secret, err
	}
	err = db.Update(ctx, func(tx store.Writer) error {
		if err := read(tx); err != nil || secret != "" {
			return err // another node was first
		}
		secret = rand.Text() + rand.Text()
		tx.Put(key, []byte(secret))
		return nil
	})
	return secret, err
}
