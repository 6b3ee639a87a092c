package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func onOpportunity(event string) string {
	return `{"objectName":"opportunity","triggerType":"record-after-` + event + `"}`
}

// service is a loopback server, with the flag that lets flows call it.
func service(t *testing.T, handle http.HandlerFunc) (address, flag string) {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL, "--allow-egress=" + server.Listener.Addr().String()
}

func TestACallGetsThroughAnAwkwardService(t *testing.T) {
	const secret = "wJal/rXUt+QA9zK7MD="
	var calls atomic.Int32
	var refusedAt atomic.Int64
	address, allow := service(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/old":
			http.Redirect(w, r, "/new", http.StatusMovedPermanently)
		case r.URL.Path == "/result":
			w.Header().Set("Content-Type", "application/json; charset=ISO-8859-15")
			_, _ = fmt.Fprintf(w, "{\"text\":\"%s 5\xa4 wJal/rXUt%%2BQA9zK7MD&#61;\"}", r.FormValue("name"))
		case calls.Add(1) == 1:
			refusedAt.Store(time.Now().UnixMilli())
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case time.Now().UnixMilli()-refusedAt.Load() < 1000 || r.PostFormValue("key") != secret:
			http.Error(w, "too early, or with no key", http.StatusBadRequest)
		default:
			http.Redirect(w, r, "/result?name="+url.QueryEscape(r.PostFormValue("name")), http.StatusSeeOther)
		}
	})
	s := harness.Start(t, allow)
	s.Admin.Must("PUT", "/api/v1/secrets/api", map[string]string{"value": secret, "host": "127.0.0.1"})
	s.Admin.Publish(append(dealAndCase(), harness.LineFlow("call", `"type":"record_change"`, onOpportunity("create"),
		`"type":"http","config":{"method":"POST","url":"`+address+`/old","headers":{"Content-Type":"application/x-www-form-urlencoded"},
		"body":{"name":"{record.name}","key":"{$secret.api}"}}`, createCase("{n1.response.text}")))...)
	s.Admin.Must("POST", "/api/v1/data/opportunity", `{"name":"A&B"}`)
	harness.Eventually(t, "the run ends", func() bool { return s.Admin.Must("GET", "/api/v1/runs", nil).Get("runs.0.status").Str != "waiting" })
	wantCases(t, s.Admin.NewKey(), `["A&B 5€ [secret]"]`)
}

func TestDurableCallsPassAHungHostAndKeepTheirOrderThroughARestart(t *testing.T) {
	hung, allowHung := service(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	var refusals atomic.Int32
	var up atomic.Bool
	arrived := make(chan string, 100)
	flaky, allowFlaky := service(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); up.Load() {
			arrived <- string(body)
			return
		}
		refusals.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	s := harness.Start(t, allowHung, allowFlaky)
	s.Admin.Publish(append(dealAndCase(),
		harness.LineFlow("hang", `"type":"record_change"`, onOpportunity("create"), `"type":"http","config":{"durable":true,"timeoutMs":300000,"url":"`+hung+`"}`),
		harness.LineFlow("sync", `"type":"record_change"`, onOpportunity("update"),
			`"type":"http","config":{"durable":true,"url":"`+flaky+`","headers":{"Content-Type":"text/plain"},"body":"{record.name}"}`))...)
	s.Admin.Must("POST", "/api/v1/data/opportunity", "["+strings.Repeat(`{"name":"Deal"},`, 199)+`{"name":"Deal"}]`)
	record := "/api/v1/data/opportunity/" + s.Admin.Must("POST", "/api/v1/data/opportunity", `{"name":"Deal"}`).Get("id").Str
	rename := func(n int) { s.Admin.Must("PATCH", record, fmt.Sprintf(`{"name":"%d"}`, n)) }
	for n := range 3 {
		rename(n)
	}
	harness.Eventually(t, "the other host is tried twice", func() bool { return refusals.Load() >= 2 })
	s.Restart()
	up.Store(true)
	rename(3)
	harness.Eventually(t, "the calls arrive", func() bool { return len(arrived) == 4 })
	if order := <-arrived + <-arrived + <-arrived + <-arrived; order != "0123" {
		t.Errorf("the calls arrived as %s", order)
	}
}

func TestOneWebhookTakesEverySenderOnce(t *testing.T) {
	const key = "the raw key of the test"
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))
	s := harness.Start(t)
	s.Admin.Publish(append(dealAndCase(),
		harness.LineFlow("intake", `"type":"api","runAs":"system"`, `{"triggerType":"api","secret":"{$secret.intake}"}`, createCase("{record.id}")))...)
	s.Admin.Must("PUT", "/api/v1/secrets/intake", map[string]string{"value": secret})
	now := fmt.Sprint(time.Now().Unix())
	mac := func(key, text string) []byte {
		h := hmac.New(sha256.New, []byte(key))
		h.Write([]byte(text))
		return h.Sum(nil)
	}
	post := func(query, body string, headers ...string) harness.Response {
		sender := s.Anonymous()
		for i := 0; i < len(headers); i += 2 {
			sender = sender.With(headers[i], headers[i+1])
		}
		return sender.Do("POST", "/api/v1/hooks/intake"+query, body)
	}
	const form = "application/x-www-form-urlencoded"
	slack := func(contentType, body string) harness.Response {
		return post("", body, "Content-Type", contentType, "X-Slack-Request-Timestamp", now, "X-Slack-Signature", fmt.Sprintf("v0=%x", mac(secret, "v0:"+now+":"+body)))
	}
	for _, isReplay := range []bool{false, true} {
		for i, answer := range []harness.Response{
			post("", `{"id":"standard"}`, "Webhook-Id", "msg_1", "Webhook-Timestamp", now,
				"Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac(key, "msg_1."+now+`.{"id":"standard"}`))),
			post("", `{"id":"stripe"}`, "Stripe-Signature", fmt.Sprintf("t=%s,v1=%x", now, mac(secret, now+`.{"id":"stripe"}`))),
			post("", `{"id":"github"}`, "X-GitHub-Delivery", "1", "X-Hub-Signature-256", harness.Signature(secret, `{"id":"github"}`)),
			post("?secret="+url.QueryEscape(secret), "id=address", "Content-Type", form, "Idempotency-Key", "1"),
			slack("application/json", `{"id":"slack","event_id":"Ev1"}`),
		} {
			if answer.Status != http.StatusAccepted || answer.Get("duplicate").Bool() != isReplay {
				t.Errorf("sender %d, replayed %t: %s", i, isReplay, answer)
			}
		}
		if answer := slack(form, "id=command"); answer.Status != http.StatusOK || answer.Body != "" {
			t.Errorf("a slash command: %s", answer)
		}
		s.Restart()
	}
	if answer := slack("application/json", `{"type":"url_verification","challenge":"c1"}`); answer.Status != http.StatusOK || answer.Get("challenge").Str != "c1" {
		t.Errorf("Slack's check of the address: %s", answer)
	}
	if answer := post("?secret="+secret[:20], `{"id":"guess"}`); answer.Status != http.StatusUnauthorized {
		t.Errorf("a wrong secret in the address: %s", answer)
	}
	wantCases(t, s.Admin.NewKey(), `["address","command","github","slack","standard","stripe"]`)
	if strings.Contains(s.Output(), secret[:20]) {
		t.Error("the server logged the secret")
	}
}
