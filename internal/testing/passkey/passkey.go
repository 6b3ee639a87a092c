// Package passkey is an authenticator in software, for tests that have no browser.
package passkey

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"net/url"
	"slices"

	"github.com/tidwall/gjson"
)

// The flags of authenticator data.
const (
	present  = 1 << 0
	verified = 1 << 2
	attested = 1 << 6
)

var encode = base64.RawURLEncoding.EncodeToString

// Key is one passkey. A test may change its members to spoil an answer.
type Key struct {
	// Origin is that of the page which asks.
	Origin string
	// Unverified leaves out the check of a fingerprint or PIN.
	Unverified bool
	// Count is how many signatures it has made.
	Count uint32

	id, user string
	private  ed25519.PrivateKey
}

// New returns a passkey that no server knows yet.
func New(origin string) *Key {
	_, private, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	return &Key{Origin: origin, id: rand.Text(), private: private}
}

// Answer answers the options of navigator.credentials.create or get. Both are in WebAuthn's JSON form.
func (k *Key) Answer(options string) string {
	credential := func(response string) string {
		return fmt.Sprintf(`{"type":"public-key","id":%[1]q,"rawId":%[1]q,"response":{%s}}`, encode([]byte(k.id)), response)
	}
	clientData := func(ceremony string) []byte {
		return fmt.Appendf(nil, `{"type":"webauthn.%s","challenge":%q,"origin":%q}`, ceremony, gjson.Get(options, "challenge").Str, k.Origin)
	}
	if user := gjson.Get(options, "user.id"); user.Exists() {
		k.user = user.Str
		// Both are CBOR maps: an Ed25519 key in COSE form, and an attestation of the format "none".
		publicKey := append([]byte("\xa4\x01\x01\x03\x27\x20\x06\x21\x58\x20"), k.private.Public().(ed25519.PublicKey)...)
		data := slices.Concat(k.data(attested), make([]byte, 16), []byte{0, byte(len(k.id))}, []byte(k.id), publicKey)
		object := slices.Concat([]byte("\xa3\x63fmt\x64none\x67attStmt\xa0\x68authData\x58"), []byte{byte(len(data))}, data)
		return credential(fmt.Sprintf(`"clientDataJSON":%q,"attestationObject":%q`, encode(clientData("create")), encode(object)))
	}
	k.Count++
	client, data := clientData("get"), k.data(0)
	digest := sha256.Sum256(client)
	signature := ed25519.Sign(k.private, slices.Concat(data, digest[:]))
	return credential(fmt.Sprintf(`"clientDataJSON":%q,"authenticatorData":%q,"signature":%q,"userHandle":%q`, encode(client), encode(data), encode(signature), k.user))
}

func (k *Key) data(flags byte) []byte {
	origin, _ := url.Parse(k.Origin) // a test's own
	site := sha256.Sum256([]byte(origin.Hostname()))
	if flags |= present; !k.Unverified {
		flags |= verified
	}
	return binary.BigEndian.AppendUint32(append(site[:], flags), k.Count)
}
