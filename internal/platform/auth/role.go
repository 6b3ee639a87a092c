package auth

import "slices"

// Role is what a user may do beyond using records.
type Role string

// The roles. Each may do all that the ones before it may.
const (
	Member    Role = "member"
	Author    Role = "author"
	Publisher Role = "publisher"
	Admin     Role = "admin"
)

// Roles lists the roles from the least to the most trusted.
var Roles = []Role{Member, Author, Publisher, Admin}

// AtLeast reports whether r may do all that other may.
func (r Role) AtLeast(other Role) bool { return slices.Index(Roles, r) >= slices.Index(Roles, other) }

// Scopes returns the most that a credential of a user with the role can do.
func (r Role) Scopes() Scopes {
	if r.AtLeast(Author) {
		return AllScopes
	}
	return memberScopes
}
