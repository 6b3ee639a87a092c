// Package webhook checks that a request comes from someone who has a secret, in
// the ways in which services prove that, and remembers which events have arrived.
package webhook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// SignatureHeader carries Draftgate's own signature of a body, inbound and outbound.
const SignatureHeader = "X-Signature"

// tolerance is how far a signed time may be from ours.
const tolerance = 5 * time.Minute

// Request is a webhook as it arrived.
type Request struct {
	Header http.Header
	// Query is the address's query, which may hold the secret.
	Query string
	Body  []byte
}

// sender is the way in which a request proved itself.
type sender int

const (
	own sender = iota
	standard
	stripe
	slack
	gitHub
	byAddress
)

// Verified is a request that comes from someone who has the secret.
type Verified struct {
	*Request
	sender sender
	secret string
	// signedID and signedTime are what the signature covers besides the body.
	signedID, signedTime string
}

// ErrUnsigned refuses a request that proves nothing.
var ErrUnsigned = problem.Refuse(problem.Unauthorized, "", "the signature is missing or wrong, or the flow's secret is not set; "+
	"send %s: sha256=<hex HMAC-SHA256 of the body>, or sign as Standard Webhooks, GitHub, Stripe or Slack do", SignatureHeader)

// Verify refuses a request unless it is signed with the secret, or has it in its
// address. Each way needs the secret itself, so none has to be switched on.
func (r *Request) Verify(secret string, now time.Time) (*Verified, error) {
	for _, check := range []func(string) *Verified{r.asStandard, r.asStripe, r.asSlack, r.asBodyAlone, r.asAddress} {
		v := check(secret)
		if v == nil {
			continue
		}
		v.Request, v.secret = r, secret
		if seconds, _ := strconv.ParseInt(v.signedTime, 10, 64); v.signedTime != "" && now.Sub(time.Unix(seconds, 0)).Abs() > tolerance {
			return nil, problem.Refuse(problem.Unauthorized, "", "the signed time is more than 5 minutes from the server's; sign the request anew, and check both clocks")
		}
		return v, nil
	}
	return nil, ErrUnsigned
}

// Sign returns the value of SignatureHeader.
func Sign(secret string, body []byte) string { return "sha256=" + hexMAC(secret, "", body) }

func mac(key, prefix string, body []byte) []byte {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(prefix))
	h.Write(body)
	return h.Sum(nil)
}

func hexMAC(key, prefix string, body []byte) string {
	return hex.EncodeToString(mac(key, prefix, body))
}

// includes compares in constant time. A sender that is changing its secret signs with both.
func includes(given []string, want string) bool {
	return slices.ContainsFunc(given, func(one string) bool { return hmac.Equal([]byte(one), []byte(want)) })
}

func listed(header string) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(header), ",", " "))
}

// One secret serves every way, so what is signed in one must not pass for another:
// signedPrefix is what some put before the body, and no id reaches into a body.
var (
	signedPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(v0:\d{9,}:|([\w:-]+\.)?\d{9,}\.)`) })
	messageID    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w:-]+$`) })
)

// asStandard checks a Standard Webhooks signature, also under the header names of Svix.
func (r *Request) asStandard(secret string) *Verified {
	header := func(name string) string { return cmp.Or(r.Header.Get("Webhook-"+name), r.Header.Get("Svix-"+name)) }
	id, sent := header("Id"), header("Timestamp")
	if sent == "" || !messageID().MatchString(id) {
		return nil
	}
	keys := []string{secret} // some senders use the secret as it is
	if key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "=")); err == nil && len(key) > 0 {
		keys = append(keys, string(key))
	}
	for _, key := range keys {
		if includes(strings.Fields(header("Signature")), "v1,"+base64.StdEncoding.EncodeToString(mac(key, id+"."+sent+".", r.Body))) {
			return &Verified{sender: standard, signedID: id, signedTime: sent}
		}
	}
	return nil
}

func (r *Request) asStripe(secret string) *Verified {
	given := listed(r.Header.Get("Stripe-Signature"))
	at := slices.IndexFunc(given, func(one string) bool { return strings.HasPrefix(one, "t=") && one != "t=" })
	if at < 0 {
		return nil
	}
	if sent := given[at][len("t="):]; includes(given, "v1="+hexMAC(secret, sent+".", r.Body)) {
		return &Verified{sender: stripe, signedTime: sent}
	}
	return nil
}

func (r *Request) asSlack(secret string) *Verified {
	sent := r.Header.Get("X-Slack-Request-Timestamp")
	if sent != "" && includes(listed(r.Header.Get("X-Slack-Signature")), "v0="+hexMAC(secret, "v0:"+sent+":", r.Body)) {
		return &Verified{sender: slack, signedTime: sent}
	}
	return nil
}

// asBodyAlone checks Draftgate's signature and GitHub's, which differ only in their header.
func (r *Request) asBodyAlone(secret string) *Verified {
	switch want := Sign(secret, r.Body); {
	case signedPrefix().Match(r.Body):
	case includes(listed(r.Header.Get("X-Hub-Signature-256")), want):
		return &Verified{sender: gitHub}
	case includes(listed(r.Header.Get(SignatureHeader)), want):
		return &Verified{sender: own}
	}
	return nil
}

func (r *Request) asAddress(secret string) *Verified {
	encoded, _ := url.ParseQuery(r.Query)                                // the well-formed parameters count
	pasted, _ := url.ParseQuery(strings.ReplaceAll(r.Query, "+", "%2B")) // with a plus that nobody encoded
	if includes(append(encoded["secret"], pasted["secret"]...), secret) {
		return &Verified{sender: byAddress}
	}
	return nil
}
