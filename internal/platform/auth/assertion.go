package auth

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"net/http"
	"slices"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/store"
)

// A request carries a passkey's answer, in WebAuthn's JSON form, in this input or this header.
const (
	TouchField  = "_touch"
	TouchHeader = "X-Passkey-Touch"
)

const maxAnswerBytes = 32 << 10

// TouchOf returns the passkey's answer that a request carries, or "". A form must have been parsed.
func TouchOf(r *http.Request) string {
	return cmp.Or(r.Header.Get(TouchHeader), r.PostForm.Get(TouchField))
}

// Touch returns the person together with a passkey's answer, which it spends. An answer that is wrong counts as none,
// so whatever needs one asks again.
func (s Passkeys) Touch(ctx context.Context, h Human, answer string) (Human, error) {
	if answer == "" || h.principal == nil {
		return h, nil
	}
	if gjson.Get(answer, "response.attestationObject").Exists() {
		h.touches.created = answer
		return h, nil
	}
	userID := h.principal.User.ID
	var proof *Proof
	err := s.svc.db.Update(ctx, func(tx store.Writer) (err error) {
		if proof, err = s.checkAssertion(tx, userID, h.touchAudience(), answer); err != nil {
			return err
		}
		return s.noteTouch(tx, userID, h.sessionID)
	})
	switch {
	case problem.CodeOf(err) == problem.Unauthorized:
		h.touches.fault = err.Error()
	case err != nil:
		return Human{}, err
	default:
		h.touches.proof, h.touches.recent = proof, true
	}
	return h, nil
}

func (s Passkeys) noteTouch(tx store.Writer, userID, sessionID string) error {
	key := sessions.Key(userID, sessionID)
	session, err := store.GetJSON[Credential](tx, key)
	if session == nil {
		return cmp.Or(err, errSignedOut)
	}
	session.TouchedAt = s.svc.now().UTC()
	return store.PutJSON(tx, key, session)
}

// checkAssertion verifies that one of a user's passkeys has answered a challenge of ours, and spends that.
func (s Passkeys) checkAssertion(tx store.Writer, userID, audience, answer string) (*Proof, error) {
	party, err := s.relyingParty()
	if err != nil {
		return nil, err
	}
	parsed, err := parseAssertion(answer)
	if err != nil {
		return nil, err
	}
	owner, err := holderOf(tx, userID)
	if problem.CodeOf(err) == problem.NotFound || err == nil && owner.Disabled {
		return nil, errBadTouch
	} else if err != nil {
		return nil, err
	}
	challenge := parsed.Response.CollectedClientData.Challenge
	used, err := party.ValidateLogin(owner, webauthn.SessionData{Challenge: challenge, UserID: owner.WebAuthnID(), UserVerification: protocol.VerificationRequired}, parsed)
	if err != nil {
		return nil, errBadTouch
	}
	digest, err := s.spendChallenge(tx, audience, challenge)
	if err != nil {
		return nil, err
	}
	if used.Authenticator.CloneWarning { // its count of signatures has gone back, as a copy's would
		return nil, errBadTouch
	}
	key := owner.passkeys[slices.IndexFunc(owner.passkeys, func(key *storedPasskey) bool { return bytes.Equal(key.CredentialID, used.ID) })]
	key.SignCount, key.LastUsedAt = used.Authenticator.SignCount, s.svc.now().UTC()
	raw := parsed.Raw.AssertionResponse
	return &Proof{
		PasskeyID: key.ID, PasskeyName: key.Name, Digest: hex.EncodeToString(digest), PublicKey: key.PublicKey,
		ClientDataJSON: raw.ClientDataJSON, AuthenticatorData: raw.AuthenticatorData, Signature: raw.Signature,
	}, store.PutJSON(tx, passkeys.Key(userID, key.ID), key)
}

func parseAssertion(answer string) (*protocol.ParsedCredentialAssertionData, error) {
	parsed, err := protocol.ParseCredentialRequestResponseBytes([]byte(answer[:min(len(answer), maxAnswerBytes)]))
	if err != nil {
		return nil, errBadTouch
	}
	return parsed, nil
}

// SignIn starts a session from the answer to SignInOptions.
func (s Passkeys) SignIn(ctx context.Context, remoteAddr, answer string, key BrowserKey) (session *Session, err error) {
	parsed, err := parseAssertion(answer)
	if err != nil {
		return nil, err
	}
	userID := string(parsed.Response.UserHandle)
	check := func(tx store.Writer) error {
		_, err := s.checkAssertion(tx, userID, signInAudience, answer)
		return err
	}
	// A stranger's guess must not hold up writers.
	if err := s.svc.db.View(ctx, func(tx store.Reader) error { return check(store.NewOverlay(tx)) }); err != nil {
		return nil, err
	}
	err = s.svc.db.Update(ctx, func(tx store.Writer) error {
		if err := check(tx); err != nil {
			return err
		}
		user, err := existingUser(tx, userID)
		if err != nil {
			return err
		}
		session, err = s.svc.startSession(tx, user, remoteAddr, key, byPasskey)
		return err
	})
	if err != nil {
		return nil, err
	}
	return session, nil
}
