package auth

import (
	"cmp"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
)

// Kind tells a person from a program.
type Kind string

// The kinds of principal. A key or token always gives KindAgent.
const (
	KindHuman Kind = "human"
	KindAgent Kind = "agent"
	// KindSystem marks what the server or its operator did; no request has it.
	KindSystem Kind = "system"
	// KindGuest is whoever sends a public form.
	KindGuest Kind = "guest"
)

// ConsoleClient is the Client of a signed-in person.
const ConsoleClient = "console"

// Principal is who is calling, as of this call. It is read-only.
type Principal struct {
	User *User
	Kind Kind
	// Client is for people to read: a key's name, an OAuth client's name, or "console".
	Client string
	// Writer tells apart those who can overwrite each other's drafts: each key,
	// each OAuth client of a user, and each person in the console.
	Writer string
	// Scopes are the credential's scopes, cut down to the user's role.
	Scopes Scopes
	// Unusable are the scopes under which the user's permission sets would refuse every call.
	Unusable Scopes
	// PackageID is the one package in which the credential may draft, if any.
	PackageID string

	// credentialID is the id of an agent's key or grant.
	credentialID string

	// credential lets a link stand in for the principal.
	credential credentialRef

	// touchedAt is a session's Credential.TouchedAt.
	touchedAt time.Time
}

// WriterID is the id of the principal's key or grant, or else of the person.
func (p *Principal) WriterID() string { return cmp.Or(p.credentialID, p.User.ID) }

// IsAdmin reports whether the principal acts for an admin.
func (p *Principal) IsAdmin() bool { return p.User.Role == Admin }

// Require refuses a principal that lacks any of the scopes. The error is a *ScopeError.
func (p *Principal) Require(scopes ...Scope) error {
	needed := ScopesOf(scopes...)
	if missing := needed &^ p.Scopes; missing != 0 {
		return p.lacks(needed, missing, " and ")
	}
	return nil
}

// RequireAny refuses a principal that has none of the scopes. The error is a *ScopeError.
func (p *Principal) RequireAny(scopes ...Scope) error {
	accepted := ScopesOf(scopes...)
	if accepted&p.Scopes != 0 {
		return nil
	}
	if grantable := accepted & p.User.Role.Scopes(); grantable != 0 {
		accepted = grantable
	}
	return p.lacks(accepted, accepted, " or ")
}

func (p *Principal) lacks(needed, missing Scopes, conjunction string) error {
	advice := "ask the user to connect again and allow it, or for a key that has it"
	if missing&^p.User.Role.Scopes() != 0 {
		advice = "the role " + string(p.User.Role) + " does not allow it, so ask an admin for the role author"
	}
	return &ScopeError{
		Needed: needed,
		Held:   p.Scopes,
		refusal: problem.Reword(problem.Refuse(problem.Forbidden, "", "this needs the scope %s; %s", strings.Join(missing.Names(), conjunction), advice),
			"the role %s does not allow this; ask an admin for the role author", p.User.Role),
	}
}

// ScopeError is a forbidden Refusal that also names the scopes which the call needs.
type ScopeError struct {
	Needed, Held Scopes
	refusal      error
}

func (e *ScopeError) Error() string { return e.refusal.Error() }
func (e *ScopeError) Unwrap() error { return e.refusal }

// Event returns an audit event for something that the principal did.
func (p *Principal) Event(now time.Time, action audit.Action, subjectType, name string) audit.Event {
	return audit.Event{
		Time: now, Action: action, Type: subjectType, Name: name,
		UserID: p.User.ID, PrincipalKind: string(p.Kind), Client: p.Client,
	}
}

// SystemEvent returns an audit event for something that no user did.
func SystemEvent(now time.Time, action audit.Action, subjectType, name string) audit.Event {
	return audit.Event{Time: now, Action: action, Type: subjectType, Name: name, PrincipalKind: string(KindSystem), Client: "server"}
}

// Human is proof that a signed-in person made the request. Only Service.Human
// can fill one, and the zero value is refused.
type Human struct {
	principal *Principal
	sessionID string
	pageKey   string
	touches   touches
}

// PageKey is a secret that comes with every request of the person's browser, and that no
// cookie holds. It is "" for a session whose pages need no browser key.
func (h Human) PageKey() string { return h.pageKey }

var errNotHuman = problem.Refuse(problem.Forbidden, "", "only a signed-in person may do this, never a key or token; ask a person to do it in the console")

// Require returns the person's principal, and refuses the zero Human and a person below role.
func (h Human) Require(role Role) (*Principal, error) {
	if h.principal == nil {
		return nil, errNotHuman
	}
	if held := h.principal.User.Role; !held.AtLeast(role) {
		return nil, problem.Refuse(problem.Forbidden, "", "this needs the role %s, and yours is %s; ask an admin", role, held)
	}
	return h.principal, nil
}

// Principal returns the person as a caller with all of their role's scopes, or
// nil for the zero Human.
func (h Human) Principal() *Principal { return h.principal }
