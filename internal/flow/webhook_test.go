package flow_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/outside/webhook"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

const onHook = `{"triggerType":"api","secret":"{$secret.key}"}`

func delivered(body string, headers ...string) *webhook.Request {
	r := signedWith(sign(body), body)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

func (w *world) hook(name string, r *webhook.Request) *flow.Accepted {
	w.t.Helper()
	answer, err := w.Flows.Hook(w.t.Context(), name, r)
	w.must(err)
	return answer
}

func TestAWebhookTakesFormsListsAndOtherEncodings(t *testing.T) {
	w := newWorld(t)
	w.setSecret("key", "")
	w.Publish(newFlow("one", asSystem+`"variables":[{"name":"n","type":"number","isInput":true}],`, onHook, "", write("a", "{record.who.name}:{n + 1}")),
		newFlow("many", asSystem, onHook, "", timer("pause", "PT1S"), loop("each", `"{record}"`, write("a", "{each_item.name}"))),
		newFlow("text", asSystem, onHook, "", write("a", "={record}")))
	w.hook("one", delivered("who[name]=Zo%C3%AB&n=1", "Content-Type", "application/x-www-form-urlencoded"))
	w.hook("one", delivered(string(zipped("{\"who\":{\"name\":\"Zo\xeb\"},\"n\":2}")), "Content-Type", "application/json; charset=latin1", "Content-Encoding", "gzip"))
	w.hook("many", delivered("\ufeff"+`[{"name":"a"},{"name":"b"}]`))
	w.after(time.Second)
	w.hook("text", delivered("<a/>", "Content-Type", "text/xml"))
	w.wantNotes("Zoë:2 Zoë:3 a b =<a/>")
	w.equal("a dry run", w.dryRun(w.admin, `{"name":"many","inputs":{"record":[{"name":"c"}]}}`).Get("writes.0.fields.text"), "c")
	w.Publish(apptest.Item(metadata.TypeFlowTest, "listed", `{"flow":"many","inputs":{"record":[{"name":"c"}]},"expect":{"path":["start","pause","each"]}}`))
	for _, r := range []*webhook.Request{delivered(`{"n":`, "Content-Type", "text/plain"), delivered("{\"n\":\"\xeb\"}"), delivered("{}", "Content-Encoding", "gzip")} {
		_, err := w.Flows.Hook(t.Context(), "one", r)
		w.refused(err, problem.Invalid, "")
	}
}

func TestAnEventRunsOnceUnlessItsRunFailed(t *testing.T) {
	w := newWorld(t)
	w.setSecret("key", "")
	w.Publish(newFlow("f", asSystem, onHook, "", write("a", "f"), broken("bad")), newFlow("other", asSystem, onHook, "", write("a", "other")))
	event := delivered(`{}`, "Idempotency-Key", "1")
	w.hook("f", event)
	w.wantRun("f", flow.Failed, "")
	w.Publish(newFlow("f", asSystem, onHook, "", write("a", "f")))
	first := w.hook("f", event)
	w.hook("other", event)
	w.Advance(30 * 24 * time.Hour)
	w.must(w.Flows.Expire(t.Context()))
	w.equal("the repeat's answer", *w.hook("f", event), flow.Accepted{OK: true, RunID: first.RunID, Duplicate: true})
	w.hook("f", delivered(`{}`))
	w.hook("f", delivered(`{}`))
	w.wantNotes("f other f f")

	w.Advance(10 * 24 * time.Hour)
	w.must(w.Flows.Expire(t.Context()))
	w.must(w.DB.View(t.Context(), func(tx store.Reader) error {
		return tx.Scan(webhook.Forgotten(w.Now().AddDate(1, 0, 0)), func(key, _ []byte) bool {
			t.Errorf("the event %q is still kept", key)
			return false
		})
	}))
}

func TestARepeatedSignalEndsOneWait(t *testing.T) {
	w := newWorld(t)
	w.setSecret("key", "")
	w.Publish(newFlow("f", "", onCreate, "", loop("each", "[1,2,3]", waitFor(`"eventType":"webhook","secret":"{$secret.key}"`), write("a", "{each_item}{hold.payload.text}"))))
	w.create("ticket", `{"subject":"a"}`)
	run := w.wantRun("f", flow.Waiting, "").ID
	keyed := delivered(fmt.Sprintf(`{"runId":%q,"idempotencyKey":"1","payload":{"text":"a"}}`, run))
	form := delivered("runId="+run+"&payload[text]=b", "Content-Type", "application/x-www-form-urlencoded", "Idempotency-Key", "1")
	for i, r := range []*webhook.Request{keyed, keyed, form, form} {
		answer, err := w.Flows.HookSignal(t.Context(), "f", r)
		w.must(err)
		w.equal("a duplicate", answer.Duplicate, i%2 == 1)
	}
	w.wantNotes("1a 2b")
}
