package oauth

import (
	"net/http"

	"github.com/draftgate/draftgate/internal/access"
)

// Caller is Authenticate for a route that also accepts a session cookie. The
// Human is zero unless a cookie made the call.
func (s *Server) Caller(r *http.Request) (*access.Principal, access.Human, error) {
	if access.HasAgentCredential(r) {
		p, err := s.Authenticate(r)
		return p, access.Human{}, err
	}
	person, err := s.app.Access.Human(r)
	return person.Principal(), person, err
}
