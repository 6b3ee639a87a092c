package auth

import (
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/rights"
)

// Rights returns what the live catalog grants the user. A caller's scopes limit it further.
func (u *User) Rights(live *catalog.Catalog) *rights.Rights {
	return rights.For(live, rights.User{
		User:           expr.User{ID: u.ID, Name: u.Name, Email: u.Email, Positions: u.Positions},
		Admin:          u.Role == Admin,
		PermissionSets: u.PermissionSets,
		GuestOf:        u.guestOf,
	})
}

// unusableScopes returns the scopes under which the rights would refuse every call.
func unusableScopes(r *rights.Rights) (unusable Scopes) {
	if !r.ReadsAny() {
		unusable |= ScopesOf(DataRead)
	}
	if !r.WritesAny() {
		unusable |= ScopesOf(DataDraft, DataWrite)
	}
	if !r.HoldsAny() {
		unusable |= ScopesOf(ActionsExecute)
	}
	return unusable
}
