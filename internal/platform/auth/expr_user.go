package auth

import "github.com/draftgate/draftgate/internal/model/expr"

// ExprUser returns the principal's user as the expressions of flows and actions see them. p may be nil.
func (p *Principal) ExprUser() *expr.User {
	if p == nil {
		return nil
	}
	return &expr.User{ID: p.User.ID, Name: p.User.DisplayName(), Email: p.User.Email, Positions: p.User.Positions}
}
