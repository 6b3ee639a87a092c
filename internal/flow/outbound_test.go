package flow_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/outside/webhook"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/secrets"
	"github.com/draftgate/draftgate/store"
)

func TestRecordTextStaysTextInACall(t *testing.T) {
	w := newWorld(t)
	w.host.respond(func(_ int, rw http.ResponseWriter, _ received) { _, _ = rw.Write([]byte(`{"id":9007199254740993}`)) })
	w.Publish(newFlow("f", "", onCreate, "",
		w.host.post("call", "/t/{notes}?q={notes}&k=1", `"headers":{"X-Note":"is {notes}"},"body":{"text":"{notes}!"},`), write("a", "{call.status} {call.response.id}")))
	const text = "a/b?c=d&e#f \"g\"\r\nX-Evil: 1"
	w.create("ticket", `{"subject":"a","notes":`+asJSON(text).Raw+`}`)
	w.equal("calls before the worker runs", len(w.host.received()), 0)
	w.after(0)
	call := w.host.received()[0]
	address, err := url.Parse(call.uri)
	w.must(err)
	w.equal("the path's segments", strings.Count(address.EscapedPath(), "/"), 2)
	w.equal("the query", address.Query(), url.Values{"q": {text}, "k": {"1"}})
	w.equal("an injected header", call.header.Get("X-Evil"), "")
	w.equal("the body", gjson.Get(call.body, "text"), text+"!")
	w.wantNotes("200 9007199254740993")
}

func TestALeadingTokenIsTheAddress(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", "", onCreate, "", node("call", "http", `{"url":"{notes}/t/{subject}"}`)))
	w.create("ticket", `{"subject":"a/b","notes":"`+w.host.url+`/v1"}`)
	w.after(0)
	w.wantRun("f", flow.Completed, "")
	w.equal("the path", w.host.received()[0].uri, "/v1/t/a%2Fb")
}

func TestCallsAreRetriedWithOneKey(t *testing.T) {
	for name, wrap := range map[string]func(l *listener) string{
		"by default": func(l *listener) string { return l.post("call", "/", "") },
		"if durable": func(l *listener) string { return l.post("call", "/", `"durable":true,`) },
		"by try_catch": func(l *listener) string {
			return node("try", "try_catch", `{"retry":{"maxRetries":2},"try":`+region(l.post("call", "/", ""))+`}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.host.failFirst(2)
			w.Publish(newFlow("f", "", onCreate, "", loop("each", "[1,2]", wrap(w.host))))
			w.create("ticket", `{"subject":"a"}`)
			w.after(0)
			if calls := len(w.host.received()); calls > 2 {
				t.Errorf("%d calls with no delay", calls)
			}
			w.settle()
			w.wantRun("f", flow.Completed, "")
			keys := map[string]bool{}
			for _, call := range w.host.received() {
				keys[call.header.Get("Idempotency-Key")] = true
			}
			w.equal("calls and keys", []int{len(w.host.received()), len(keys)}, []int{4, 2})
		})
	}
}

func TestADeliveryThatIsGivenUpIsLogged(t *testing.T) {
	w := newWorld(t)
	w.host.respond(func(_ int, rw http.ResponseWriter, _ received) { rw.WriteHeader(http.StatusGone) })
	w.Publish(newFlow("f", "", onCreate, "", w.host.post("call", "/", `"durable":true,`)))
	w.create("ticket", `{"subject":"a"}`)
	w.settle()
	w.wantRun("f", flow.Failed, "status 410")
	w.equal("calls", len(w.host.received()), 1)
}

func TestNothingIsSentForAWriteThatIsRolledBack(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("waits", "", onCreate, "", w.host.post("call", "/", "")),
		newFlow("fails", "", onUpdate, "", w.host.post("call", "/", `"durable":true,`), broken("bad")))
	undo := errors.New("undo")
	err := w.Records.Write(t.Context(), w.admin, func(s *records.Session) error {
		_, err := s.Create("ticket", fields(`{"subject":"a"}`))
		return errors.Join(err, undo)
	})
	w.equal("the error", err, undo)
	w.settle()
	w.equal("calls after the rollback", len(w.host.received()), 0)
	w.update("ticket", w.create("ticket", `{"subject":"b"}`), `{"amount":1}`)
	w.settle()
	w.equal("calls", len(w.host.received()), 1)
}

func TestAPrivateAddressMustBeAllowed(t *testing.T) {
	w, other := newWorld(t), listen(t)
	w.Publish(newFlow("f", "", onCreate, "", other.post("call", "/", "")))
	w.create("ticket", `{"subject":"a"}`)
	w.after(0)
	w.wantRun("f", flow.Failed, "--allow-egress "+other.addr)
	w.equal("calls", len(other.received()), 0)
}

const token = `s3cr3t/+"value`

func (w *world) setSecret(name, host string) {
	w.t.Helper()
	_, err := w.Secrets.Set(w.t.Context(), w.Admin, name, secrets.Input{Value: token, Host: &host})
	w.must(err)
}

func sign(body string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(body))
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

func signedWith(signature, body string) *webhook.Request {
	return &webhook.Request{Header: http.Header{"X-Signature": {signature}}, Body: []byte(body)}
}

func TestASecretGoesOnlyToItsHostAndIsNeverShown(t *testing.T) {
	w := newWorld(t)
	w.host.respond(func(n int, rw http.ResponseWriter, call received) {
		if n > 0 {
			rw.WriteHeader(http.StatusForbidden)
		}
		_, _ = fmt.Fprint(rw, asJSON([]string{call.uri, call.header.Get("Authorization"), call.body}).Raw)
	})
	w.Publish(newFlow("f", "", onCreate, "", w.host.post("call", "/?key={$secret.api}",
		`"signingSecret":"{$secret.api}","headers":{"Authorization":"Bearer {$secret.api}"},"body":{"key":"{$secret.api}","text":"{subject}"},`), write("a", "={call.response}")))
	run := func() {
		w.create("ticket", `{"subject":"{$secret.api}"}`)
		w.after(0)
	}

	run()
	w.wantRun("f", flow.Failed, "secret api is not set")
	for _, host := range []string{"", "example.com", "127.0.0.1:1"} {
		w.setSecret("api", host)
		run()
		w.wantRun("f", flow.Failed, "may not be sent to this host")
	}
	w.equal("calls", len(w.host.received()), 0)

	w.setSecret("api", w.host.addr)
	run()
	call := w.host.received()[0]
	w.equal("the header", call.header.Get("Authorization"), "Bearer "+token)
	w.equal("the query", call.uri, "/?key="+url.QueryEscape(token))
	w.equal("the body", join(gjson.Get(call.body, "[key,text]")), token+" {$secret.api}")
	w.equal("the signature", call.header.Get("X-Signature"), sign(call.body))
	w.contains("the echo", w.all("note"), "Bearer [secret]")
	run()
	w.wantRun("f", flow.Failed, "status 403")

	dry := w.dryRun(w.admin, `{"name":"f","record":{"subject":"a"}}`)
	w.equal("the dry run's header", dry.Get("effects.0.headers.Authorization"), "Bearer {$secret.api}")
	w.create("ticket", `{"subject":"still queued"}`)
	w.must(w.DB.View(t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Range{}, func(key, stored []byte) bool {
			w.lacks(fmt.Sprintf("the value of %q", key), string(stored), "s3cr3t")
			return true
		})
	}))
}

func TestOnlyAnAdminSetsSecrets(t *testing.T) {
	w := newWorld(t)
	for _, person := range []auth.Human{{}, w.NewUser("publisher", auth.Publisher)} {
		_, err := w.Secrets.Set(t.Context(), person, "api", secrets.Input{Value: "x"})
		w.refused(err, problem.Forbidden, "")
	}
	_, err := w.Secrets.Set(t.Context(), w.Admin, "api", secrets.Input{Value: "x", Host: new("https://example.com/a")})
	w.refused(err, problem.Invalid, "host")
	w.setSecret("api", "example.com")
	list, err := w.Secrets.List(t.Context(), w.Admin)
	w.must(err)
	w.equal("the secrets", asJSON(list).Get("#.[name,host]"), `[["api","example.com"]]`)
	_, err = w.Secrets.Delete(t.Context(), w.Admin, "api")
	w.must(err)
	_, err = w.Secrets.Delete(t.Context(), w.Admin, "api")
	w.refused(err, problem.NotFound, "")
}

func TestAWebhookNeedsItsSignature(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("hook", asSystem, `{"triggerType":"api","secret":"{$secret.key}"}`, "", write("a", "{record.text}")), newFlow("other", "", manual, "", write("a", "a")))
	post := func(name, signature, body string) error {
		_, err := w.Flows.Hook(t.Context(), name, signedWith(signature, body))
		return err
	}
	const body = `{"text":"hello"}`
	w.refused(post("hook", sign(body), body), problem.Unauthorized, "")
	w.setSecret("key", "")
	w.refused(post("hook", "", body), problem.Unauthorized, "")
	w.refused(post("hook", sign(body), `{"text":"forged"}`), problem.Unauthorized, "")
	w.refused(post("other", sign(body), body), problem.NotFound, "")
	w.refused(post("hook", sign("1"), "1"), problem.Invalid, "object")
	w.must(post("hook", sign(body), body))
	w.wantNotes("hello")
}

func TestNotificationsReachEachRecipientOnce(t *testing.T) {
	w := newWorld(t)
	clerk := w.NewUser("clerk", auth.Member, "clerk")
	w.Publish(newFlow("f", "", onCreate, "", node("tell", "notify",
		`{"recipients":["role:admin","{$User.Id}","owner_of:ticket:{record.id}","{record.owner}","nobody@example.com"],"title":"New: {subject}"}`)))
	for _, subject := range []string{"a", "b"} {
		_, err := w.createAs(clerk.Principal(), "ticket", `{"subject":"`+subject+`"}`)
		w.must(err)
	}
	w.contains("the step's note", w.wantRun("f", flow.Completed, "").Steps[1].Note, "nobody@example.com")
	for _, person := range []auth.Human{w.Admin, clerk} {
		w.equal("the inbox", join(w.inbox(person).Get("#.title")), "New: b New: a")
		for _, want := range []int{2, 0} {
			var unread int
			w.must(w.Records.Read(t.Context(), person.Principal(), false, func(data *records.Session) (err error) {
				unread, err = notify.Unread(data)
				return err
			}))
			w.equal("unread", unread, want)
			w.must(w.Inbox.MarkRead(t.Context(), person))
		}
	}
}
