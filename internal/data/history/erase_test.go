package history_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

func notifying(title string) string {
	return `"type":"notify","config":{"recipients":["admin@example.com"],"title":"` + title + `"}`
}

// wantStored checks in which key spaces some text is.
func (c client) wantStored(text string, spaces ...string) {
	c.t.Helper()
	if got := slices.Compact(c.keysWith(text)); !slices.Equal(got, spaces) {
		c.t.Errorf("%s is stored in %v, want %v", text, got, spaces)
	}
}

func (c client) wantWaiting(want int) {
	c.t.Helper()
	runs, err := c.Flows.ListRuns(c.t.Context(), c.p, flow.ListRunsInput{Status: flow.Waiting})
	if c.check(err); len(runs.Runs) != want {
		c.t.Errorf("%d runs wait, want %d", len(runs.Runs), want)
	}
}

func TestAnEraseLeavesNoCopyAndNothingElseGoes(t *testing.T) {
	t.Parallel()
	const findCustomers = `"type":"get_record","config":{"objectName":"customer","filter":{"id":"{record.customer}"},"outputVariable":"buyer"}`
	c := start(t, append(slices.Clone(shop),
		flowOn("greet", "customer", "create", notifying("Hello {record.name}"),
			`"type":"http","config":{"url":"https://crm.invalid/","method":"POST","body":{"name":"{record.name}"},"durable":true}`, waitAnHour),
		flowOn("tell", "sale", "create", findCustomers, notifying("Sold to {buyer.name}"), `"type":"assignment","config":{"assignments":{"who":"{buyer.name}"}}`, waitAnHour),
		flowOn("mourn", "customer", "delete", notifying("Lost {record.name}")))...)
	erased, kept := c.add("customer", `{"name":"ERASED"}`), c.add("customer", `{"name":"KEPT"}`)
	c.update("customer", erased, `{"name":"ERASED, renamed"}`)
	sale := c.add("sale", `{"customer":%q}`, erased)
	c.add("sale", `{"customer":%q}`, kept)
	c.wantStored("ERASED", "fj", "fn", "fs", "hl", "rr")
	keptIn := c.keysWith("KEPT")

	c.erase("customer", erased)
	c.wantStored("ERASED")
	if got := c.keysWith("KEPT"); !slices.Equal(got, keptIn) {
		t.Errorf("the other record was in %v, and is in %v", keptIn, got)
	}
	c.wantWaiting(2)
	c.wantTimeline("sale", sale, "changes.0.reason", `"unlink"`)
	if _, err := c.page(history.Input{ObjectRef: ref("customer"), RecordID: erased}); problem.CodeOf(err) != problem.NotFound {
		t.Errorf("the history of an erased record gives %v", err)
	}
	var ops []records.Op
	c.check(c.DB.View(t.Context(), func(tx store.Reader) error {
		return history.Scan(tx, history.Span{}, func(e *history.Entry) bool {
			if e.ID == erased {
				ops = append(ops, e.Op)
			}
			return true
		})
	}))
	if !slices.Equal(ops, []records.Op{history.Erased}) {
		t.Errorf("the log has %v of the record", ops)
	}

	again := records.DeleteInput{ObjectRef: ref("customer"), RecordID: erased}
	if _, err := c.History.Erase(t.Context(), c.Admin, again); problem.CodeOf(err) != problem.NotFound {
		t.Errorf("a second erase gives %v", err)
	}
	again.RecordID = kept
	if _, err := c.History.Erase(t.Context(), c.NewUser("publisher", auth.Publisher), again); problem.CodeOf(err) != problem.Forbidden {
		t.Errorf("a publisher's erase gives %v", err)
	}
}

func TestAnEraseTakesAllDetailsAlong(t *testing.T) {
	t.Parallel()
	for _, fromTrash := range []bool{false, true} {
		c := start(t, shop...)
		sale, other := c.add("sale", `{"name":"ERASED"}`), c.add("sale", `{}`)
		early, kept := c.add("line", `{"name":"ERASED","sale":%q}`, sale), c.add("line", `{"sale":%q}`, other)
		c.delete("line", early)
		c.delete("line", kept)
		line := `{"name":"ERASED","sale":"` + sale + `"}`
		details := map[bool]int{false: 2, true: 1100}[fromTrash] // more than one round
		_, err := c.Records.CreateMany(t.Context(), c.p, "line", []byte("["+strings.Repeat(line+",", details-1)+line+"]"))
		if c.check(err); fromTrash {
			c.delete("sale", sale)
		}
		c.erase("sale", sale)
		c.wantStored("ERASED")
		followers, _ := c.size("hf")
		queued, _ := c.size("he")
		if trash := c.trash("line"); !slices.Equal(trash, []string{kept}) || c.trash("sale") != nil || followers+queued > 0 {
			t.Errorf("the trash has %d lines; %d followers and %d queued records remain", len(trash), followers, queued)
		}
	}
}

// purge purges the one thing that has been removed.
func (c client) purge(want string) {
	c.t.Helper()
	list, err := c.History.Removed(c.t.Context(), c.Admin)
	if c.check(err); len(list.Removed) != 1 || list.Removed[0].ObjectName+"."+list.Removed[0].Field != want {
		c.t.Fatalf("%d things are removed, want %s alone", len(list.Removed), want)
	}
	id := list.Removed[0].ID
	_, err = c.History.Purge(c.t.Context(), c.Admin, id)
	c.check(err)
	c.check(c.History.Finish(c.t.Context()))
	if _, err := c.History.Purge(c.t.Context(), c.Admin, id); problem.CodeOf(err) != problem.NotFound {
		c.t.Errorf("a second purge gives %v", err)
	}
}

func TestPurgingAField(t *testing.T) {
	t.Parallel()
	c := start(t, append(slices.Clone(shop),
		flowOn("greet", "customer", "create", notifying("From {record.city}")),
		flowOn("later", "customer", "create", waitAnHour, notifying("Still {record.name}")))...)
	customer, deleted := c.add("customer", `{"name":"Acme","city":"PURGED"}`), c.add("customer", `{"name":"Bolt","city":"PURGED"}`)
	c.update("customer", customer, `{"name":"Acme Inc","city":"PURGED too"}`)
	c.delete("customer", deleted)
	c.Delete(metadata.TypeFlow, "greet")
	c.Patch(metadata.TypeObject, "customer", `{"fields":{"city":null}}`)
	release := c.Publish()
	c.wantStored("PURGED", "fn", "fs", "hl", "rr")

	c.purge("customer.city")
	c.wantStored("PURGED")
	c.wantWaiting(2)
	c.Advance(2 * time.Hour)
	c.check(c.Flows.RunDue(t.Context()))
	c.wantStored("Still Acme Inc", "fn")

	// A field that comes back is empty and safe from the purge, until it is removed again.
	release = c.Rollback(release)
	c.wantTimeline("customer", customer, "changes.0.fields", `{"name":{"before":"Acme","after":"Acme Inc"}}`)
	c.wantTimeline("customer", deleted, "changes.0.fields.@keys", `["owner_id","name"]`)
	c.update("customer", customer, `{"city":"AGAIN"}`)
	c.Rollback(release)
	c.purge("customer.city")
	c.wantStored("AGAIN")
}

func TestPurgingAnObjectSparesItsNamesake(t *testing.T) {
	t.Parallel()
	memo := object("memo", `{"fields":{"text":{"type":"text","unique":true}}}`)
	c := start(t, memo)
	c.update("memo", c.add("memo", `{"text":"PURGED"}`), `{"text":"PURGED too"}`)
	c.delete("memo", c.add("memo", `{"text":"PURGED"}`))
	c.Delete(metadata.TypeObject, "memo")
	c.Publish()
	c.Publish(memo)
	kept := c.add("memo", `{"text":"KEPT"}`)

	c.purge("memo.")
	c.wantStored("PURGED")
	c.wantTimeline("memo", kept, "changes.#.fields.text.after", `["KEPT"]`)
	if keys, _ := c.size("h"); keys != 2 {
		t.Errorf("%d keys remain besides one entry and the mark of the purge", keys-2)
	}
}

func TestPurgingValuesFromBeforeAConversion(t *testing.T) {
	t.Parallel()
	c := start(t, append(slices.Clone(shop), flowOn("later", "customer", "create", waitAnHour))...)
	customer, early := c.add("customer", `{"name":"Acme","city":"+4710"}`), c.add("customer", `{"city":"+4712"}`)
	c.update("customer", customer, `{"city":"+4711"}`)
	c.delete("customer", early)
	c.Advance(time.Minute)
	c.Patch(metadata.TypeObject, "customer", `{"fields":{"city":{"type":"number"}}}`)
	c.Publish()
	c.Advance(time.Minute)
	c.update("customer", customer, `{"city":null}`)
	c.delete("customer", customer)
	c.wantTimeline("customer", customer, "changes.#.fields.city.[before,after]", `[[],[4711,null],["+4710","+4711"],[null,"+4710"]]`)
	c.wantTimeline("customer", early, "changes.0.fields.city.before", `4712`)
	c.wantStored("+471", "fs", "hl")

	c.purge("customer.city")
	c.wantStored("+471")
	c.wantTimeline("customer", customer, "changes.#.fields.city.before", `[4711]`)
	c.wantWaiting(2)
}
