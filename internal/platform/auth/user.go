package auth

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/store"
)

// The package's stored keys.
const (
	users           store.Space = "au" // user id -> User
	emails          store.Space = "ae" // email -> user id
	passwords       store.Space = "ap" // user id -> password hash
	setupTokens     store.Space = "at" // digest -> expiry
	sessions        store.Space = "as" // user id, digest -> Credential
	apiKeys         store.Space = "ak" // user id, digest -> Credential
	grants          store.Space = "ag" // user id, grant id -> Credential
	passkeys        store.Space = "aw" // user id, passkey id -> storedPasskey
	spentChallenges store.Space = "ax" // digest -> expiry
	tickets         store.Space = "aT" // user id, purpose, digest -> expiry
)

// User is a person's account. Users are disabled, never deleted, so an id in a
// record or a log always has a name. A *User is shared: do not change it.
type User struct {
	ID             string    `json:"id"`
	Email          string    `json:"email"`
	Name           string    `json:"name"`
	Role           Role      `json:"role"`
	PermissionSets []string  `json:"permissionSets"`
	Positions      []string  `json:"positions"`
	Manager        string    `json:"manager,omitzero"` // a user's id
	Disabled       bool      `json:"disabled"`
	HasPasskey     bool      `json:"hasPasskey,omitzero"`
	NoPassword     bool      `json:"noPassword,omitzero"`
	SignOnID       string    `json:"signOnId,omitzero"` // their provider's issuer, and their subject there
	CreatedAt      time.Time `json:"createdAt"`

	// guestOf is set for a guest, and names the object of their form.
	guestOf string
}

// IsInvited reports whether the user has no way of their own to sign in yet.
func (u *User) IsInvited() bool { return u.NoPassword && u.SignOnID == "" && !u.HasPasskey }

// DisplayName is the user's name, or their email address if they have none.
func (u *User) DisplayName() string { return cmp.Or(u.Name, u.Email) }

// UserByID returns a user, disabled or not, or nil if there is none.
func UserByID(tx store.Reader, id string) (*User, error) {
	if id == "" || len(id) > store.MaxKeyBytes/2 {
		return nil, nil
	}
	raw, err := tx.Get(users.Key(id))
	if err != nil {
		return nil, err
	}
	return decodeCached(decodedUsers, raw)
}

// UserByEmail is UserByID for an email address, in any case and with its accents in any form.
func UserByEmail(tx store.Reader, email string) (*User, error) {
	email = canonicalEmail(email)
	if len(email) > maxEmailBytes {
		return nil, nil
	}
	id, err := tx.Get(emails.Key(email))
	if id == nil && err == nil && utf8.RuneCountInString(email) < len(email) {
		// Non-ASCII letters can be encoded in several ways. The exact spelling was tried first, because two users'
		// addresses may differ only in that.
		wanted, prefix := collation.Address(email), emails.Key()
		err = tx.Scan(store.Prefix(prefix), func(key, owner []byte) bool {
			if collation.Address(string(key[len(prefix):len(key)-1])) == wanted {
				id = owner
			}
			return id == nil
		})
	}
	if err != nil {
		return nil, err
	}
	return UserByID(tx, string(id))
}

// PutUser stores a user without any checks. Other packages should call it only on an overlay that is discarded, as a
// flow test does to have a user in its empty store.
func PutUser(tx store.Writer, user *User) error {
	tx.Put(emails.Key(canonicalEmail(user.Email)), []byte(user.ID))
	return store.PutJSON(tx, users.Key(user.ID), user)
}

// editUser stores a change to a user that needs no checks, and returns the changed user.
func editUser(tx store.Writer, id string, edit func(*User)) (*User, error) {
	stored, err := existingUser(tx, id)
	if err != nil {
		return nil, err
	}
	user := *stored
	edit(&user)
	return &user, PutUser(tx, &user)
}

// AllUsers returns every user, disabled ones too, in the order of their ids.
func AllUsers(tx store.Reader) ([]*User, error) {
	var all []*User
	var decodeErr error
	err := tx.Scan(store.Prefix(users.Key()), func(_, raw []byte) bool {
		var user *User
		user, decodeErr = decodeCached(decodedUsers, raw)
		all = append(all, user)
		return decodeErr == nil
	})
	if err := cmp.Or(err, decodeErr); err != nil {
		return nil, err
	}
	return all, nil
}

// UsersInPosition returns the enabled users who hold a position.
func UsersInPosition(tx store.Reader, position string) ([]*User, error) {
	return enabledUsers(tx, func(u *User) bool { return slices.Contains(u.Positions, position) })
}

// UsersWithRole returns the enabled users who have exactly this role.
func UsersWithRole(tx store.Reader, role Role) ([]*User, error) {
	return enabledUsers(tx, func(u *User) bool { return u.Role == role })
}

func enabledUsers(tx store.Reader, keep func(*User) bool) ([]*User, error) {
	all, err := AllUsers(tx)
	return slices.DeleteFunc(all, func(u *User) bool { return u.Disabled || !keep(u) }), err
}

// PrincipalFor returns a user with all of their role's scopes, for a published
// flow that runs on their behalf. It refuses an unknown or disabled user.
func PrincipalFor(tx store.Reader, userID string, kind Kind, client string) (*Principal, error) {
	user, err := UserByID(tx, userID)
	if err != nil {
		return nil, err
	}
	if user == nil || user.Disabled {
		return nil, problem.Refuse(problem.Forbidden, "", "the user%s is disabled or unknown; ask an admin", problem.ForAgents(" "+problem.Quote(userID)))
	}
	return &Principal{User: user, Kind: kind, Client: client, Writer: "user:" + user.ID, Scopes: user.Role.Scopes()}, nil
}

const (
	userIDLength  = 16
	maxEmailBytes = 254
)

func canonicalEmail(email string) string { return strings.ToLower(strings.TrimSpace(email)) }
