package auth

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

// Passkeys is the part of the service that keeps passkeys, and asks for and checks their touches.
type Passkeys struct{ svc *Service }

const maxPasskeys = 20

// Passkey is what a person sees of one of their passkeys.
type Passkey struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	CreatedAt  time.Time `json:"createdAt"`
	LastUsedAt time.Time `json:"lastUsedAt,omitzero"`
}

type storedPasskey struct {
	Passkey
	CredentialID   []byte                            `json:"credentialId"`
	PublicKey      []byte                            `json:"publicKey"`
	Transports     []protocol.AuthenticatorTransport `json:"transports,omitzero"`
	BackupEligible bool                              `json:"backupEligible,omitzero"`
	SignCount      uint32                            `json:"signCount,omitzero"`
}

// holder is a user with their passkeys, as the WebAuthn library takes one.
type holder struct {
	*User
	passkeys []*storedPasskey
}

func holderOf(tx store.Reader, userID string) (*holder, error) {
	user, err := existingUser(tx, userID)
	if err != nil {
		return nil, err
	}
	owner := &holder{User: user}
	return owner, store.ScanJSON(tx, store.Prefix(passkeys.Key(userID)), func(_ []byte, key *storedPasskey) bool {
		owner.passkeys = append(owner.passkeys, key)
		return true
	})
}

func (o *holder) WebAuthnID() []byte          { return []byte(o.ID) }
func (o *holder) WebAuthnName() string        { return o.Email }
func (o *holder) WebAuthnDisplayName() string { return o.DisplayName() }

func (o *holder) WebAuthnCredentials() (all []webauthn.Credential) {
	for _, key := range o.passkeys {
		all = append(all, webauthn.Credential{
			ID: key.CredentialID, PublicKey: key.PublicKey, Transport: key.Transports,
			Flags: webauthn.CredentialFlags{BackupEligible: key.BackupEligible}, Authenticator: webauthn.Authenticator{SignCount: key.SignCount},
		})
	}
	return all
}

func markHasPasskey(tx store.Writer, userID string, has bool) error {
	_, err := editUser(tx, userID, func(user *User) { user.HasPasskey = has })
	return err
}

// PasskeyList is a person's passkeys, oldest first.
type PasskeyList struct {
	Passkeys []Passkey `json:"passkeys"`
	// Required is set if the server lets nobody go without one, and NeedsCode if adding one now takes a code.
	Required  bool `json:"required"`
	NeedsCode bool `json:"needsCode"`
}

// List lists the person's own passkeys.
func (s Passkeys) List(ctx context.Context, h Human) (*PasskeyList, error) {
	p, err := h.Require(Member)
	if err != nil {
		return nil, err
	}
	owner, err := view(ctx, s.svc.db, func(tx store.Reader) (*holder, error) { return holderOf(tx, p.User.ID) })
	if err != nil {
		return nil, err
	}
	list := &PasskeyList{Required: h.touches.required, NeedsCode: h.needsCode()}
	for _, key := range owner.passkeys {
		list.Passkeys = append(list.Passkeys, key.Passkey)
	}
	slices.SortStableFunc(list.Passkeys, func(a, b Passkey) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return list, nil
}

// needsCode reports whether the person's session rests on too little for a first passkey.
func (h Human) needsCode() bool {
	return h.touches.required && !h.principal.User.HasPasskey && !h.touches.recent
}

// NewPasskey asks to add a passkey.
type NewPasskey struct {
	Name string `json:"name,omitzero"`
	// Code is from an admin or the operator. A server that requires passkeys needs it for a person's first.
	Code string `json:"code,omitzero"`
}

// Add adds a passkey to the person's account. It is called until it stops answering with a TouchError: one asks
// for a passkey that they have already, if any, and the next for the new one.
func (s Passkeys) Add(ctx context.Context, h Human, in NewPasskey) (added *Passkey, err error) {
	p, err := h.Require(Member)
	if err != nil {
		return nil, err
	}
	party, err := s.relyingParty()
	if err != nil {
		return nil, err
	}
	name := cmp.Or(strings.TrimSpace(in.Name), "Passkey")
	var problems problem.List
	if checkName(name, &problems); len(problems) > 0 {
		return nil, problems.Err()
	}
	err = s.svc.db.Update(ctx, func(tx store.Writer) error {
		owner, err := holderOf(tx, p.User.ID)
		if err != nil {
			return err
		}
		if len(owner.passkeys) >= maxPasskeys {
			return problem.Refuse(problem.TooLarge, "", "you have %d passkeys, which is the limit; remove one first", maxPasskeys)
		}
		// The act names the present passkeys, so that a challenge from before one was added is of no use after it.
		act := Act{What: "add the passkey " + wording.Quoted(name, 60), Facts: []string{name}}
		for _, key := range owner.passkeys {
			act.Facts = append(act.Facts, key.ID)
		}
		if h.touches.created == "" {
			return cmp.Or[error](s.checkMayAdd(tx, h, owner, act, in.Code), &TouchError{act: act, create: true})
		}
		key, err := s.checkCreated(tx, party, h, owner, act)
		if err != nil {
			return err
		}
		key.Name, added = name, &key.Passkey
		return cmp.Or(
			store.PutJSON(tx, passkeys.Key(owner.ID, key.ID), key),
			markHasPasskey(tx, owner.ID, true),
			deleteUnder(tx, tickets.Key(owner.ID)),
			s.noteTouch(tx, owner.ID, h.sessionID),
			audit.Append(tx, p.Event(s.svc.now(), audit.PasskeyAdd, "user", owner.Email).WithDetail("%s", name)),
		)
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

// checkMayAdd decides who is given the challenge for a new passkey.
func (s Passkeys) checkMayAdd(tx store.Reader, h Human, owner *holder, act Act, code string) error {
	if owner.HasPasskey != h.principal.User.HasPasskey {
		return errPasskeysChanged
	}
	if owner.HasPasskey {
		_, err := h.Confirm(act)
		return err
	}
	if !h.needsCode() {
		return nil
	}
	user, err := s.svc.ticketHolder(tx, forPasskey, strings.TrimSpace(code))
	if err == nil && (user == nil || user.ID != owner.ID) {
		return problem.Refuse(problem.Forbidden, "code", "%sis missing, wrong or has run out; on this server a first passkey takes one, so ask an admin", problem.ForPeople("the code "))
	}
	return err
}

var (
	errNotCreated      = problem.Refuse(problem.Invalid, "", "the new passkey was not accepted, or took too long; add it again")
	errPasskeysChanged = problem.Refuse(problem.Conflict, "", "your passkeys have changed meanwhile; add this one again")
)

// checkCreated verifies the new passkey that a request carries, and spends its challenge.
func (s Passkeys) checkCreated(tx store.Writer, party *webauthn.WebAuthn, h Human, owner *holder, act Act) (*storedPasskey, error) {
	answer := h.touches.created
	parsed, err := protocol.ParseCredentialCreationResponseBytes([]byte(answer[:min(len(answer), maxAnswerBytes)]))
	if err != nil {
		return nil, errNotCreated
	}
	challenge := parsed.Response.CollectedClientData.Challenge
	covered, err := s.spendChallenge(tx, h.createAudience(), challenge)
	if problem.CodeOf(err) == problem.Unauthorized {
		return nil, errNotCreated
	} else if err != nil {
		return nil, err
	}
	if digest := act.digest(); !bytes.Equal(covered, digest[:]) {
		return nil, errPasskeysChanged
	}
	made, err := party.CreateCredential(owner, webauthn.SessionData{
		Challenge: challenge, UserID: owner.WebAuthnID(), UserVerification: protocol.VerificationRequired, CredParams: webauthn.CredentialParametersDefault(),
	}, parsed)
	if err != nil || slices.ContainsFunc(owner.passkeys, func(key *storedPasskey) bool { return bytes.Equal(key.CredentialID, made.ID) }) {
		return nil, errNotCreated
	}
	return &storedPasskey{
		Passkey: Passkey{ID: Digest(string(made.ID)), CreatedAt: s.svc.now().UTC()}, CredentialID: made.ID, PublicKey: made.PublicKey,
		Transports: made.Transport, BackupEligible: made.Flags.BackupEligible, SignCount: made.Authenticator.SignCount,
	}, nil
}

// Remove removes one of the person's own passkeys, and ends their other sessions, which it may have opened.
func (s Passkeys) Remove(ctx context.Context, h Human, id string) error {
	p, err := h.Require(Member)
	if err != nil {
		return err
	}
	return s.svc.db.Update(ctx, func(tx store.Writer) error {
		owner, err := holderOf(tx, p.User.ID)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(owner.passkeys, func(key *storedPasskey) bool { return key.ID == id })
		switch {
		case i < 0:
			return problem.Refuse(problem.NotFound, "id", "you have no such passkey; it may be removed already")
		case !p.User.HasPasskey:
			return errPasskeysChanged
		case len(owner.passkeys) == 1 && h.touches.required:
			return problem.Refuse(problem.Conflict, "", "this server requires a passkey, and this is your last; add another first")
		}
		name := owner.passkeys[i].Name
		if _, err := h.Confirm(Act{What: "remove the passkey " + wording.Quoted(name, 60), Facts: []string{id}}); err != nil {
			return err
		}
		tx.Delete(passkeys.Key(owner.ID, id))
		return cmp.Or(
			markHasPasskey(tx, owner.ID, len(owner.passkeys) > 1),
			s.svc.endSessions(tx, owner.ID, h.sessionID),
			audit.Append(tx, p.Event(s.svc.now(), audit.PasskeyRemove, "user", owner.Email).WithDetail("%s", name)),
		)
	})
}
