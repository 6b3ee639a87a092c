package notify

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// Users returns the users that one recipient stands for. ownerOf returns the id of a record's owner, or "".
func Users(tx store.Reader, recipient string, ownerOf func(object, id string) (string, error)) (_ []*auth.User, err error) {
	switch kind, rest, _ := strings.Cut(recipient, ":"); kind {
	case "role", "position":
		if role := auth.Role(rest); kind == "role" && slices.Contains(auth.Roles, role) {
			return auth.UsersWithRole(tx, role)
		}
		return auth.UsersInPosition(tx, rest)
	case "owner_of":
		object, id, _ := strings.Cut(rest, ":")
		if recipient, err = ownerOf(object, id); recipient == "" {
			return nil, err
		}
	case "user":
		recipient = rest
	}
	user, err := FindUser(tx, recipient)
	if user == nil {
		return nil, err
	}
	return []*auth.User{user}, nil
}

// FindUser looks a user up by id or e-mail address.
func FindUser(tx store.Reader, name string) (*auth.User, error) {
	if strings.Contains(name, "@") {
		return auth.UserByEmail(tx, name)
	}
	return auth.UserByID(tx, name)
}
