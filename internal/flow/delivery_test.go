package flow_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/store"
)

func TestRetryAfterIsHonoured(t *testing.T) {
	for name, wrap := range map[string]func(l *listener) string{
		"by default": func(l *listener) string { return l.post("call", "/", "") },
		"if durable": func(l *listener) string { return l.post("call", "/", `"durable":true,`) },
		"by try_catch": func(l *listener) string {
			return node("try", "try_catch", `{"retry":{"maxRetries":1},"try":`+region(l.post("call", "/", ""))+`}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.host.respond(func(n int, rw http.ResponseWriter, _ received) {
				if n == 0 {
					rw.Header().Set("Retry-After", "30")
					rw.WriteHeader(http.StatusTooManyRequests)
				}
			})
			w.Publish(newFlow("f", "", onCreate, "", wrap(w.host)))
			w.create("ticket", `{"subject":"a"}`)
			w.after(0)
			w.after(29 * time.Second)
			w.equal("calls within the wait", len(w.host.received()), 1)
			w.after(time.Second)
			w.equal("calls after it", len(w.host.received()), 2)
			w.wantRun("f", flow.Completed, "")
		})
	}
}

func TestARequestThatWasTakenIsNotSentAgain(t *testing.T) {
	for name, answer := range map[string]func(int, http.ResponseWriter, received){
		"its result fails": func(_ int, rw http.ResponseWriter, call received) {
			rw.Header().Set("Location", "/result")
			rw.WriteHeader(map[string]int{"POST": http.StatusSeeOther, "GET": http.StatusServiceUnavailable}[call.method])
		},
		"it is sent to sign in": func(_ int, rw http.ResponseWriter, call received) {
			rw.Header().Set("Location", "/login")
			rw.Header().Set("Content-Type", "text/html; charset=utf-8")
			rw.WriteHeader(map[string]int{"POST": http.StatusSeeOther, "GET": http.StatusOK}[call.method])
		},
		"its answer breaks off": func(_ int, rw http.ResponseWriter, _ received) { rw.Header().Set("Content-Length", "10") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.host.respond(answer)
			w.Publish(newFlow("waits", "", onCreate, "", w.host.post("call", "/", "")), newFlow("queues", "", onCreate, "", w.host.post("call", "/", `"durable":true,`)))
			w.create("ticket", `{"subject":"a"}`)
			w.settle()
			w.wantRun("waits", flow.Failed, "not sent again")
			if name == "its answer breaks off" { // only here is the data known to have arrived
				w.wantRun("queues", flow.Completed, "")
			} else {
				w.wantRun("queues", flow.Failed, "not sent again")
			}
			posts := 0
			for _, call := range w.host.received() {
				posts += strings.Count(call.method, "POST")
			}
			w.equal("posts", posts, 2)
		})
	}
}

// faltering is a store whose next write fails on request.
type faltering struct {
	store.Store
	fail atomic.Bool
}

func (f *faltering) Update(ctx context.Context, fn func(store.Writer) error) error {
	if f.fail.Swap(false) {
		return errors.New("the database is away")
	}
	return f.Store.Update(ctx, fn)
}

func TestWhatArrivedIsNotSentAgainWhenTheStoreFalters(t *testing.T) {
	w := newWorld(t)
	db := &faltering{Store: w.DB}
	w.host.respond(func(int, http.ResponseWriter, received) { db.fail.Store(true) })
	w.Publish(newFlow("f", "", onCreate, "", w.host.post("call", "/", `"durable":true,`)))
	w.create("ticket", `{"subject":"a"}`)
	node := services.New(db, w.Now, services.Config{Flows: flow.Config{AllowEgress: []string{w.host.addr}}})
	w.contains("the first try", node.Flows.RunDue(t.Context()), "the database is away")
	w.Advance(time.Minute)
	w.must(node.Flows.RunDue(t.Context()))
	w.settle()
	w.equal("calls", len(w.host.received()), 1)
}

func TestANodeWithNoKeyLeavesACallToTheOthers(t *testing.T) {
	w := newWorld(t)
	w.setSecret("api", w.host.addr)
	w.Publish(newFlow("f", "", onCreate, "", w.host.post("call", "/{$secret.api}", "")))
	w.create("ticket", `{"subject":"a"}`)
	keyless := services.New(w.DB, w.Now, services.Config{Records: records.Config{Box: seal.OpenOnly("")}})
	w.contains("its error", keyless.Flows.RunDue(t.Context()), "--secret-key")
	w.settle()
	w.wantRun("f", flow.Completed, "")
}

func TestARecordsDurableCallsArriveInOrder(t *testing.T) {
	w := newWorld(t)
	var arrived []string
	var down atomic.Bool
	w.host.respond(func(_ int, rw http.ResponseWriter, call received) {
		if down.Load() && call.uri != "/other" {
			rw.WriteHeader(http.StatusBadGateway)
		} else {
			arrived = append(arrived, call.uri)
		}
	})
	w.Publish(newFlow("f", "", onUpdate, "", w.host.post("call", "/{notes}", `"durable":true,`)))
	id := w.create("ticket", `{"subject":"a"}`)
	down.Store(true)
	for n := range 3 {
		w.update("ticket", id, fmt.Sprintf(`{"notes":"%d"}`, n))
		w.settle()
	}
	w.update("ticket", w.create("ticket", `{"subject":"b"}`), `{"notes":"other"}`)
	w.after(0)
	down.Store(false)
	w.update("ticket", id, `{"notes":"3"}`)
	w.after(0)
	w.after(time.Hour)
	w.equal("the order", arrived, []string{"/other", "/0", "/1", "/2", "/3"})
}

func TestABodyIsWrittenAsItsTypeSays(t *testing.T) {
	const text = `a&b=<c>, "d"`
	w := newWorld(t)
	w.setSecret("api", w.host.addr)
	inForm := "q=" + url.QueryEscape(text) + "&key=" + url.QueryEscape(token)
	cases := [][3]string{
		{"application/x-www-form-urlencoded", `{"q":"{notes}","key":"{$secret.api}"}`, inForm},
		{"application/x-www-form-urlencoded", `"q={notes}&key={$secret.api}"`, inForm},
		{"text/plain", `"{notes} {$secret.api}"`, text + " " + token},
		{"text/csv", `"1,{notes},\"{notes}\""`, `1,"a&b=<c>, ""d""","a&b=<c>, ""d"""`},
		{"text/xml", `"<q key='{$secret.api}'>{notes}</q>"`, `<q key='s3cr3t/+&#34;value'>a&amp;b=&lt;c&gt;, &#34;d&#34;</q>`},
		{"text/xml", `{"q":{"z":"{notes}","a":1}}`, `<q><z>a&amp;b=&lt;c&gt;, &#34;d&#34;</z><a>1</a></q>`},
		{"multipart/form-data", `{"q":"{notes}","key":"{$secret.api}"}`, ""},
	}
	var nodes []string
	for i, c := range cases {
		nodes = append(nodes, w.host.post(fmt.Sprint("call", i), "/", `"signingSecret":"{$secret.api}","headers":{"content-type":"`+c[0]+`"},"body":`+c[1]+`,`))
	}
	w.Publish(newFlow("f", "", onCreate, "", nodes...))
	w.create("ticket", `{"subject":"a","notes":`+asJSON(text).Raw+`}`)
	w.after(0)
	w.wantRun("f", flow.Completed, "")
	for i, call := range w.host.received() {
		w.equal("the signature", call.header.Get("X-Signature"), sign(call.body))
		if cases[i][2] != "" {
			w.equal(cases[i][1], []string{call.header.Get("Content-Type"), call.body}, []string{cases[i][0], cases[i][2]})
			continue
		}
		upload, err := http.NewRequest("POST", "/", strings.NewReader(call.body))
		w.must(err)
		upload.Header = call.header
		w.equal("the parts", []string{upload.FormValue("q"), upload.FormValue("key")}, []string{text, token})
	}
	w.equal("a dry run", w.dryRun(w.admin, `{"name":"f","record":{"subject":"a","notes":"&"}}`).Get("effects.0.body"), "q=%26&key={$secret.api}")

	unfit := newFlow("g", "", onCreate, "", w.host.post("call", "/", `"headers":{"Content-Type":"multipart/form-data"},"body":"a={notes}",`))
	proposal, err := w.Drafts.ProposeFlow(t.Context(), w.admin, draft.ProposeInput{Flow: unfit.Definition})
	w.must(err)
	w.contains("the draft's answer", asJSON(proposal).Raw, "give an object")
}

func TestAResponseIsReadAsItWasSent(t *testing.T) {
	w := newWorld(t)
	w.host.respond(func(_ int, rw http.ResponseWriter, _ received) {
		rw.Header().Set("Content-Type", "application/json; charset=ISO-8859-15")
		rw.Header().Set("Content-Encoding", "gzip")
		_, _ = rw.Write(zipped("{\"price\":\"5\xa4\"}"))
	})
	w.Publish(newFlow("f", "", onCreate, "", w.host.post("call", "/", `"headers":{"Accept-Encoding":"br, gzip"},`), write("a", "{call.response.price}")))
	w.create("ticket", `{"subject":"a"}`)
	w.after(0)
	w.wantNotes("5€")
}

func zipped(text string) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return packed.Bytes()
}

func TestAnEchoedSecretReachesNothingThatIsStored(t *testing.T) {
	const echo = `s3cr3t/%2B&quot;value`
	w := newWorld(t)
	w.setSecret("api", w.host.addr)
	answers := []func(http.ResponseWriter){
		func(rw http.ResponseWriter) { _, _ = fmt.Fprintf(rw, `{%q:[%[1]q]}`, echo) },
		func(rw http.ResponseWriter) {
			rw.Header().Set("Content-Type", "application/x-www-form-urlencoded")
			_, _ = fmt.Fprint(rw, "key="+echo+"&ok=1")
		},
		func(rw http.ResponseWriter) { http.Error(rw, strings.Repeat(".", 180)+echo, http.StatusBadRequest) },
		func(rw http.ResponseWriter) {
			rw.Header().Set("Location", "http://%zz/"+echo)
			rw.WriteHeader(http.StatusFound)
		},
		func(rw http.ResponseWriter) {
			conn, _, _ := http.NewResponseController(rw).Hijack()
			_, _ = fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n"+token+"\r\n\r\n")
			_ = conn.Close()
		},
	}
	w.host.respond(func(_ int, rw http.ResponseWriter, call received) { answers[gjson.Get(call.body, "n").Int()](rw) })
	w.Publish(newFlow("f", "", onCreate, "", w.host.post("call", "/", `"body":{"n":"{amount}","key":"{$secret.api}"},`), write("a", "={call.response}")))
	for n := range answers {
		w.create("ticket", fmt.Sprintf(`{"subject":"a","amount":%d}`, n))
	}
	w.settle()
	w.wantNotes(`={"[secret]":["[secret]"]} ={"key":"[secret]","ok":"1"}`)
	w.equal("the runs", join(asJSON(w.runs("f")).Get("#.status")), "failed failed failed completed completed")
	w.must(w.DB.View(t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Range{}, func(key, stored []byte) bool {
			w.lacks(fmt.Sprintf("the value of %q", key), string(stored), "s3cr3t")
			return true
		})
	}))
}

func TestAFlowMayAcceptAnUnclearRedirect(t *testing.T) {
	w := newWorld(t)
	w.host.respond(func(_ int, rw http.ResponseWriter, _ received) {
		rw.Header().Set("Location", "/thanks")
		rw.WriteHeader(http.StatusFound)
	})
	w.Publish(newFlow("plain", "", onCreate, "", w.host.post("call", "/", "")),
		newFlow("accepts", "", onCreate, "start>call;call>a/fault", w.host.post("call", "/", ""), write("a", "={call.status}")))
	w.create("ticket", `{"subject":"a"}`)
	w.settle()
	w.wantRun("plain", flow.Failed, "may not have arrived")
	w.wantNotes("=302")
	w.equal("calls", len(w.host.received()), 2)
}
