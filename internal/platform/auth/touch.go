package auth

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// RecentTouch is how long a touch of a passkey counts as recent, in the session that made it.
const RecentTouch = 5 * time.Minute

// Act is something for which a person touches their passkey.
type Act struct {
	// What completes "Use your passkey to", as in "publish 2 drafts".
	What string `json:"what"`
	// Facts pin the act down, so that a touch for one act is of no use for another.
	Facts []string `json:"facts,omitzero"`
}

// statement is the text whose digest a touch signs.
func (a Act) statement() string {
	text, _ := json.Marshal(a, jsontext.AllowInvalidUTF8(true)) // strings always encode
	return string(text)
}

func (a Act) digest() [sha256.Size]byte { return sha256.Sum256([]byte(a.statement())) }

// Proof shows that a passkey signed a statement. Anyone can check it, with no secret of the server's.
type Proof struct {
	PasskeyID   string `json:"passkeyId"`
	PasskeyName string `json:"passkeyName"`
	Statement   string `json:"statement"`
	// Digest is the SHA-256 of Statement, with which the challenge in ClientDataJSON begins.
	Digest string `json:"digest"`
	// PublicKey is in COSE form. The rest is WebAuthn's assertion.
	PublicKey         []byte `json:"publicKey"`
	ClientDataJSON    []byte `json:"clientDataJSON"`
	AuthenticatorData []byte `json:"authenticatorData"`
	Signature         []byte `json:"signature"`
}

// touches is what a request has shown of its person's passkey.
type touches struct {
	// required is set if the server lets nobody go without a passkey.
	required bool
	// recent is set if the session made a touch within RecentTouch.
	recent bool
	// proof is this request's own touch, which lacks its Statement.
	proof *Proof
	// created is the request's answer to the call for a new passkey, which is not checked yet.
	created string
	// fault says why the request's touch was not accepted.
	fault string
}

// TouchError is a forbidden Refusal that a touch of a passkey would lift. Passkeys.Ask makes its challenge.
type TouchError struct {
	act Act
	// create asks for a new passkey instead.
	create bool
}

func (e *TouchError) Error() string { return e.Unwrap().Error() }

func (e *TouchError) Unwrap() error {
	return problem.Refuse(problem.Forbidden, "", "use your passkey to %s%s", e.act.What, problem.ForAgents("; a password or a session is not enough, so do it in the console"))
}

// NeedsTouch reports whether err is a TouchError.
func NeedsTouch(err error) bool { return errors.As(err, new(*TouchError)) }

var errNoPasskey = problem.Refuse(problem.Forbidden, "", "this server requires a passkey for this; add one on the page Your account")

// Confirm refuses a person who has a passkey, or must have one, unless this very request carries their touch for the
// act. The proof is nil for someone who needs none. Call it after the act's other checks, so that nobody touches in vain.
func (h Human) Confirm(act Act) (*Proof, error) {
	p, err := h.Require(Member)
	switch {
	case err != nil:
		return nil, err
	case !p.User.HasPasskey && h.touches.required:
		return nil, errNoPasskey
	case !p.User.HasPasskey:
		return nil, nil
	}
	if digest := act.digest(); h.touches.proof == nil || h.touches.proof.Digest != hex.EncodeToString(digest[:]) {
		return nil, &TouchError{act: act}
	}
	proof := *h.touches.proof
	proof.Statement = act.statement()
	return &proof, nil
}

// RequireRecent is Require, and also refuses a person who has a passkey, or must have one, unless their session has
// made a recent touch. what is as in Act.
func (h Human) RequireRecent(role Role, what string) (*Principal, error) {
	p, err := h.Require(role)
	if err == nil && !p.User.HasPasskey && h.touches.required {
		return nil, errNoPasskey
	}
	return h.requireRecentOfHolder(role, what)
}

// requireRecentOfHolder is RequireRecent for what a person must be able to do before they have a passkey.
func (h Human) requireRecentOfHolder(role Role, what string) (*Principal, error) {
	p, err := h.Require(role)
	if err == nil && p.User.HasPasskey && !h.touches.recent {
		return nil, &TouchError{act: Act{What: what}}
	}
	return p, err
}

// confirmAccount guards a change to a user. One that could let someone in as a publisher takes a touch of its own:
// otherwise whoever drives the browser just after a touch could make an account, and publish from that.
func (h Human) confirmAccount(user *User, letsIn bool, act Act) (err error) {
	if letsIn && user.Role.AtLeast(Publisher) {
		_, err = h.Confirm(act)
	} else {
		_, err = h.RequireRecent(Admin, act.What)
	}
	return err
}

// checkMayTakeOver keeps an admin who has no passkey from the means of signing in of a user who has one.
func (h Human) checkMayTakeOver(user *User) error {
	if user.HasPasskey && !h.principal.User.HasPasskey {
		return problem.Refuse(problem.Forbidden, "", "%s has a passkey, so only an admin who has one may change how they sign in; add one on the page Your account", user.Email)
	}
	return nil
}

// passwordFact stands for a password in an Act. It is keyed, so that a challenge gives nothing to guess against.
func (s *Service) passwordFact(password *string) string {
	if password == nil {
		return ""
	}
	return s.signLink("password", *password)
}
