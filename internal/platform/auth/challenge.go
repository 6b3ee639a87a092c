package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	jsonv1 "encoding/json" // the WebAuthn library's types are tagged for it
	"errors"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/store"
)

const challengeLifetime = 5 * time.Minute

// PasskeyOrigin returns the one origin at which passkeys work for a public URL, or "" if there is none. Browsers
// offer them only on a host name, and over plain HTTP only on localhost, which stands in for a loopback address.
func PasskeyOrigin(publicURL string) string {
	public, err := url.Parse(publicURL)
	if err != nil {
		return ""
	}
	name := public.Hostname()
	switch addr, err := netip.ParseAddr(name); {
	case err == nil && addr.IsLoopback():
		return strings.TrimSuffix(public.Scheme+"://localhost:"+public.Port(), ":")
	case err != nil && (public.Scheme == "https" || strings.HasSuffix("."+name, ".localhost")):
		return publicURL
	}
	return ""
}

// Origin returns the origin at which this server's passkeys work, or "".
func (s Passkeys) Origin() string { return PasskeyOrigin(s.svc.cfg.PublicURL) }

// Required reports whether the server lets nobody go without a passkey.
func (s Passkeys) Required() bool { return s.svc.cfg.RequirePasskey }

var errNoHostName = problem.Refuse(problem.Forbidden, "", "passkeys need a host name and HTTPS; have the operator start the server with a --public-url such as https://draftgate.example.com")

func (s Passkeys) relyingParty() (*webauthn.WebAuthn, error) {
	origin, err := url.Parse(s.Origin())
	if err != nil || origin.Host == "" {
		return nil, errNoHostName
	}
	return webauthn.New(&webauthn.Config{
		RPID: origin.Hostname(), RPDisplayName: "Draftgate", RPOrigins: []string{origin.String()},
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			ResidentKey: protocol.ResidentKeyRequirementRequired, RequireResidentKey: new(true), UserVerification: protocol.VerificationRequired,
		},
		ExtensionsUnsolicitedOutputPolicy: protocol.UnsolicitedOutputPolicyIgnore, // password managers add some
	})
}

// A challenge is an act's digest, an expiry, a nonce, and the server's signature of these for one audience. It is
// stored only once it is answered, so asking for one costs no write.
const (
	expiryAt    = sha256.Size
	nonceAt     = expiryAt + 8
	signatureAt = nonceAt + 16
)

// The audiences of challenges.
const signInAudience = "sign-in"

func (h Human) touchAudience() string  { return "touch in " + h.sessionID }
func (h Human) createAudience() string { return "new passkey in " + h.sessionID }

func (s Passkeys) newChallenge(audience string, act Act) []byte {
	digest := act.digest()
	challenge := binary.BigEndian.AppendUint64(digest[:], uint64(s.svc.now().Add(challengeLifetime).Unix()))
	challenge = append(challenge, rand.Text()[:signatureAt-nonceAt]...)
	return append(challenge, s.svc.signLink(audience, string(challenge))...)
}

var (
	errBadTouch   = problem.Refuse(problem.Unauthorized, "", "the passkey was not accepted; use one that you have added to your account here")
	errStaleTouch = problem.Refuse(problem.Unauthorized, "", "the request for your passkey has run out or was answered before; try again")
)

// spendChallenge accepts a challenge once, and returns the digest that it covers.
func (s Passkeys) spendChallenge(tx store.Writer, audience, encoded string) (digest []byte, err error) {
	challenge, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || len(challenge) < signatureAt || s.svc.linkKey == "" ||
		!hmac.Equal(challenge[signatureAt:], []byte(s.svc.signLink(audience, string(challenge[:signatureAt])))) {
		return nil, errStaleTouch
	}
	expiresAt, key := time.Unix(int64(binary.BigEndian.Uint64(challenge[expiryAt:])), 0), spentChallenges.Key(Digest(string(challenge)))
	spent, err := tx.Get(key)
	if err != nil {
		return nil, err
	}
	if spent != nil || !s.svc.now().Before(expiresAt) {
		return nil, errStaleTouch
	}
	// It is remembered for longer than it lasts, since another node's clock may be behind.
	return challenge[:expiryAt], store.PutJSON(tx, key, expiry{ExpiresAt: expiresAt.Add(time.Hour).UTC()})
}

// Ask is what a browser needs to get a touch from a person.
type Ask struct {
	// What is as in Act.
	What string `json:"what"`
	// Origin is the only one at which the passkey works.
	Origin string `json:"origin"`
	// Create asks for a new passkey.
	Create bool `json:"create,omitzero"`
	// PublicKey is the options of navigator.credentials.get or create, in WebAuthn's JSON form.
	PublicKey jsontext.Value `json:"publicKey"`
	// Fault says why the last touch was not accepted.
	Fault string `json:"fault,omitzero"`
}

// Ask returns the challenge that would lift a refusal. One that is no TouchError is returned as the error.
func (s Passkeys) Ask(ctx context.Context, h Human, refusal error) (*Ask, error) {
	needed, ok := errors.AsType[*TouchError](refusal)
	if !ok {
		return nil, refusal
	}
	party, err := s.relyingParty()
	if err != nil {
		return nil, err
	}
	owner, err := view(ctx, s.svc.db, func(tx store.Reader) (*holder, error) { return holderOf(tx, h.principal.User.ID) })
	if err != nil {
		return nil, err
	}
	ask := &Ask{What: needed.act.What, Origin: s.Origin(), Create: needed.create, Fault: h.touches.fault}
	if needed.create {
		creation, _, err := party.BeginRegistration(owner, webauthn.WithExclusions(webauthn.Credentials(owner.WebAuthnCredentials()).CredentialDescriptors()))
		if err != nil {
			return nil, err
		}
		creation.Response.Challenge = s.newChallenge(h.createAudience(), needed.act)
		ask.PublicKey, err = jsonv1.Marshal(creation.Response)
		return ask, err
	}
	assertion, _, err := party.BeginLogin(owner, webauthn.WithChallenge(s.newChallenge(h.touchAudience(), needed.act)))
	if err != nil {
		return nil, err
	}
	ask.PublicKey, err = jsonv1.Marshal(assertion.Response)
	return ask, err
}

// SignInOptions returns the options of navigator.credentials.get for someone who signs in with a passkey.
func (s Passkeys) SignInOptions() (jsontext.Value, error) {
	party, err := s.relyingParty()
	if err != nil {
		return nil, err
	}
	assertion, _, err := party.BeginDiscoverableLogin(webauthn.WithChallenge(s.newChallenge(signInAudience, Act{What: "sign in"})))
	if err != nil {
		return nil, err
	}
	return jsonv1.Marshal(assertion.Response)
}
