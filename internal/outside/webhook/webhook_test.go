package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
)

const key = "whsec_a2V5IG9mIHRoZSB0ZXN0+w=="

var now = time.Date(2027, 3, 10, 12, 0, 0, 0, time.UTC)

func digest(key, text string) []byte {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(text))
	return h.Sum(nil)
}

func request(body string, headers ...string) *Request {
	r := &Request{Header: http.Header{}, Body: []byte(body)}
	if !strings.HasPrefix(body, "{") {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

func standardWebhook(prefix string) func(key, id, body string, at int64) *Request {
	return func(key, id, body string, at int64) *Request {
		raw, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(key, "whsec_"))
		signed := base64.StdEncoding.EncodeToString(digest(string(raw), fmt.Sprintf("%s.%d.%s", id, at, body)))
		return request(body, prefix+"-id", id, prefix+"-timestamp", fmt.Sprint(at), prefix+"-signature", "v1,b2xk v1a,b3RoZXI= v1,"+signed)
	}
}

// senders sign as each service does, with an older signature first where it sends several.
var senders = map[string]func(key, id, body string, at int64) *Request{
	"standard": standardWebhook("webhook"),
	"svix":     standardWebhook("svix"),
	"stripe": func(key, _, body string, at int64) *Request {
		return request(body, "Stripe-Signature", fmt.Sprintf("t=%d,v1=00,v1=%x,v0=00", at, digest(key, fmt.Sprintf("%d.%s", at, body))))
	},
	"slack": func(key, _, body string, at int64) *Request {
		return request(body, "X-Slack-Request-Timestamp", fmt.Sprint(at), "X-Slack-Signature", fmt.Sprintf("v0=%x", digest(key, fmt.Sprintf("v0:%d:%s", at, body))))
	},
	"github": func(key, id, body string, _ int64) *Request {
		return request(body, "X-GitHub-Delivery", id, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", digest(key, body)))
	},
	"own": func(key, id, body string, _ int64) *Request {
		return request(body, "Idempotency-Key", id, "X-Signature", fmt.Sprintf("sha256=%X", digest(key, body)))
	},
	"address": func(key, id, body string, _ int64) *Request {
		r := request(body, "Idempotency-Key", id)
		r.Query = "a=b&secret=" + key
		return r
	},
}

func accept(t *testing.T, r *Request) *Event {
	t.Helper()
	verified, err := r.Verify(key, now)
	if err != nil {
		t.Fatal(err)
	}
	event, err := verified.Event()
	if err != nil {
		t.Fatal(err)
	}
	return event
}

func TestEachSenderIsChecked(t *testing.T) {
	for name, sign := range senders {
		t.Run(name, func(t *testing.T) {
			send := func(key, id string, ago int64) *Request {
				return sign(key, id, fmt.Sprintf(`{"id":%q,"event_id":%[1]q}`, id), now.Unix()-ago)
			}
			first, retry, second := accept(t, send(key, "e1", 299)), accept(t, send(key, "e1", 0)), accept(t, send(key, "e2", 0))
			if first.id == "" || retry.id != first.id || second.id == first.id {
				t.Errorf("the ids are %q, %q for its retry, and %q", first.id, retry.id, second.id)
			}
			refused := map[string]*Request{"another key": send("whsec_b3RoZXI=", "e1", 0), "no key": send("", "e1", 0)}
			if name != "address" {
				refused["another body"] = send(key, "e1", 0)
				refused["another body"].Body = []byte(`{}`)
			}
			if name != "address" && name != "own" && name != "github" {
				refused["an old time"], refused["a future time"] = send(key, "e1", 301), send(key, "e1", -301)
			}
			for what, r := range refused {
				if _, err := r.Verify(key, now); problem.CodeOf(err) != problem.Unauthorized {
					t.Errorf("with %s: %v", what, err)
				}
			}
		})
	}
}

func TestASignatureHoldsOnlyInItsOwnScheme(t *testing.T) {
	at := fmt.Sprint(now.Unix())
	for _, prefix := range []string{"v0:" + at + ":", at + ".", "msg_1." + at + "."} {
		if _, err := senders["own"](key, "", prefix+"a=1&b=2", 0).Verify(key, now); err == nil {
			t.Errorf("what was signed after %s passes for a body", prefix)
		}
	}
	signed := base64.StdEncoding.EncodeToString(digest(key, `{"note":"x.`+at+`.a=1&"}`))
	if _, err := request(`a=1&"}`, "Webhook-Id", `{"note":"x`, "Webhook-Timestamp", at, "Webhook-Signature", "v1,"+signed).Verify(key, now); err == nil {
		t.Error("the end of a signed body passes for a body")
	}
}

func TestEqualEventsAreToldApartUnlessTheyNameThemselves(t *testing.T) {
	if id := accept(t, senders["own"](key, "", `{"id":5}`, 0)).id; id != "" {
		t.Errorf("an event with no key has the id %q", id)
	}
	if accept(t, senders["own"](key, "k", `{"n":1}`, 0)).id == accept(t, senders["own"](key, "k", `{"n":2}`, 0)).id {
		t.Error("a reused header drops another event")
	}
	const keyed = `{"idempotencyKey":"k"}`
	if accept(t, senders["own"](key, "a", keyed, 0)).id != accept(t, senders["own"](key, "b", keyed, 0)).id {
		t.Error("a changed header gets a signed key past the check")
	}
}

func TestWhatSendersPutAroundABody(t *testing.T) {
	for _, c := range [][3]string{
		{"github", "payload=" + url.QueryEscape(`{"n":1}`), `{"n":1}`},
		{"slack", "payload=" + url.QueryEscape(`{"n":1}`), `{"n":1}`},
		{"own", "payload=1", `{"payload":"1"}`},
		{"own", "", `{}`},
		{"address", `{"url":"/hooks/f?secret=` + url.QueryEscape(key) + `"}`, `{"url":"/hooks/f?secret=[secret]"}`},
	} {
		if got := value.Text(accept(t, senders[c[0]](key, "e", c[1], now.Unix())).Body); got != c[2] {
			t.Errorf("%q from %s reads %s", c[1], c[0], got)
		}
	}
}
