package datachange_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// onItem is a flow with one node, which an update of an item starts.
func onItem(name, when, condition, node string) string {
	return fmt.Sprintf(`{"name": %q, "label": "Flow", "type": "record_change", "runAs": "system", "nodes": [
		{"id": "start", "type": "start", "label": "Start", "config": {"objectName": "item", "triggerType": "record-%s-update", "condition": %q}},
		{"id": "work", "label": "Work", %s}], "edges": [{"id": "a", "source": "start", "target": "work"}]}`, name, when, condition, node)
}

func TestThePreviewNamesTheStepAtWhichAFlowFails(t *testing.T) {
	s := newShop(t, apptest.Item(metadata.TypeFlow, "share", onItem("share", "after", "record.price > 2",
		`"type": "assignment", "config": {"assignments": {"each": "{100 / (record.price - 4)}"}}`)))
	s.create("item", `{"name": "a", "price": 2}`)
	s.create("item", `{"name": "b", "price": 3}`)
	s.wantIn(s.draftAs(s.Admin.Principal(), doubled).Flows, `"runs":2,"failed":1,"failedAt":"work"`)
	s.wantIn(s.draft(doubled).Flows, `"runs":2,"failed":1}`) // this key may not read definitions
}

func TestAnApprovalsLockRefusesARecord(t *testing.T) {
	s := newShop(t, apptest.Item(metadata.TypeFlow, "ask", onItem("ask", "after", "record.name == 'ask'",
		`"type": "approval", "config": {"approvers": [{"type": "user", "value": "`+apptest.AdminEmail+`"}], "lockRecord": true}`)))
	before, since := s.create("item", `{"name": "a", "price": 1}`), s.create("item", `{"name": "b", "price": 1}`)
	s.create("item", `{"name": "c", "price": 1}`)
	s.wantIn(s.draft(`{"op": "update", "objectName": "item", "where": {}, "set": {"name": "ask"}}`).Flows, `"runs":3,"approvals":3`)
	s.update("item", before, `{"name": "ask"}`)
	c := s.draft(doubled)
	s.wantCounts(c, counts{Update: 2, Refused: 1})
	s.update("item", since, `{"name": "ask"}`)
	s.wantCounts(s.apply(c), counts{Update: 1, Refused: 2})
	s.wantColumn("item", "price", "[1,1,2]")
}

func TestABeforeTriggerIsShownAndActsOnce(t *testing.T) {
	s := newShop(t, apptest.Item(metadata.TypeFlow, "tip", onItem("tip", "before", "record.price != previous.price",
		`"type": "update_record", "config": {"objectName": "item", "filter": {"id": "{record.id}"}, "fields": {"price": {"dialect": "cel", "source": "record.price + 1"}, "code": "tipped"}}`)))
	id := s.create("item", `{"name": "a", "price": 10}`)
	c := s.draft(doubled)
	s.wantIn(c.Samples, `"after":{"code":"tipped","price":21}`)
	s.apply(c)
	s.wantColumn("item", "price", "[21]")

	timeline, err := s.History.Timeline(t.Context(), s.agent, history.Input{ObjectRef: records.ObjectRef{ObjectName: "item"}, RecordID: id})
	s.must(err)
	s.wantIn(timeline, `"changeId":"`+c.ID+`"`, `"writer":"`+s.agent.WriterID()+`"`)
}

func TestAPlanDoesNotRevealWhatASystemFlowReads(t *testing.T) {
	s := newShop(t, apptest.Item(metadata.TypeFlow, "copy", onItem("copy", "before", "record.name != previous.name",
		`"type": "update_record", "config": {"objectName": "item", "filter": {"id": "{record.id}"}, "fields": {"code": "cost {record.cost}"}}`)))
	clerk := s.NewUser("clerk", auth.Member, "clerk")
	s.update("item", s.createAs(clerk.Principal(), "item", `{"name": "a"}`), `{"cost": 777.25}`)
	c := s.draftAs(s.Agent(clerk, auth.DataRead, auth.DataDraft), `{"op": "update", "objectName": "item", "where": {}, "set": {"name": "b"}}`)
	if s.wantCounts(c, counts{Update: 1}); strings.Contains(asJSON(c), "777.25") {
		t.Errorf("the plan shows the hidden cost: %s", asJSON(c))
	}
}

func TestEveryKindOfValueIsAppliedAsItWasShown(t *testing.T) {
	s := newShop(t, apptest.Item(metadata.TypeObject, "sample", `{"name": "sample", "label": "Sample", "fields": {
		"no": {"type": "autonumber"}, "at": {"type": "datetime"}, "day": {"type": "date"}, "time": {"type": "time"}, "on": {"type": "boolean"}, "share": {"type": "percent"},
		"money": {"type": "currency"}, "tags": {"type": "tags"}, "extra": {"type": "json"}, "place": {"type": "location"}, "page": {"type": "richtext"},
		"link": {"type": "file"}, "vendors": {"type": "lookup", "reference": "vendor", "multiple": true}}}`))
	values := `{"at": "2027-03-01T10:00:00.250+05:30", "day": "2027-03-01", "time": "10:30", "on": false, "share": 0.125, "money": 12345678901234567.89, "tags": ["a", "b"],
		"extra": {"b": [1, null], "a": "x"}, "place": {"lat": 1.5, "lng": 2}, "page": "<p>a &amp; b</p>", "link": "https://example.com/a.pdf", "vendors": ["` + s.create("vendor", `{}`) + `"]}`
	s.create("sample", "%s", values)
	s.create("sample", `{}`)
	s.wantCounts(s.apply(s.draft(`{"op": "import", "objectName": "sample", "rows": [`+values+`]}`)), counts{Create: 1})
	update := `{"op": "update", "objectName": "sample", "where": {}, "set": ` + values + `}`
	s.wantCounts(s.apply(s.draft(update)), counts{Update: 1, Unchanged: 2})
	s.wantCounts(s.draft(update), counts{Unchanged: 3})
}

func TestAConversionOutdatesAPlanUntilItIsRolledBack(t *testing.T) {
	s := newShop(t)
	s.create("vendor", `{"name": "1"}`)
	c := s.draft(`{"op": "update", "objectName": "vendor", "where": {}, "set": {"name": "2"}}`)
	release := s.Publish(apptest.Item(metadata.TypeObject, "vendor", `{"name": "vendor", "label": "Vendor", "fields": {"name": {"type": "number"}, "markup": {"type": "number"}}}`))
	s.wantIn(s.get(c).Problems, "removed or converted")
	s.wantRefusal(s.tryApply(s.Admin, c), problem.Conflict, "draft it again")
	s.Rollback(release)
	s.apply(c)
	s.wantColumn("vendor", "name", `["2"]`)
}

func TestDeletingDetailsKeepsTheirSummaryTrue(t *testing.T) {
	s := newShop(t,
		apptest.Item(metadata.TypeObject, "order", `{"name": "order", "label": "Order", "fields": {"total": {"type": "summary", "summaryOperations": {"object": "line", "function": "sum", "field": "amount"}}}}`),
		apptest.Item(metadata.TypeObject, "line", `{"name": "line", "label": "Line", "fields": {"amount": {"type": "number"}, "order": {"type": "master_detail", "reference": "order"}}}`))
	order := s.create("order", `{}`)
	for amount := range 4 {
		s.create("line", `{"amount": %d, "order": %q}`, amount+1, order)
	}
	s.wantCounts(s.apply(s.draft(`{"op": "delete", "objectName": "line", "where": {"amount": {"$gt": 2}}}`)), counts{Delete: 2})
	s.wantColumn("order", "total", "[3]")

	// Each expression sees the records as they were before the change, not as its earlier steps leave them.
	s.wantCounts(s.apply(s.draft(`{"op": "update", "objectName": "line", "where": {}, "set": {"amount": {"dialect": "cel", "source": "record.amount * 30 / record.order.total"}}}`)), counts{Update: 2})
	s.wantColumn("line", "amount", "[10,20]")
}

func TestARecordThatEarlierStepsDisplaceIsListed(t *testing.T) {
	s := newShop(t, apptest.Item(metadata.TypeFlow, "sell", onItem("sell", "after", "record.name == 'first' && record.price != previous.price",
		`"type": "update_record", "config": {"objectName": "item", "filter": {"name": "second"}, "multi": true, "fields": {"state": "sold"}}`)))
	s.create("item", `{"name": "first", "price": 1}`)
	s.create("item", `{"name": "second", "price": 1}`)
	c := s.draft(doubled)
	s.wantCounts(c, counts{Update: 1, Refused: 1})
	s.wantIn(c.Problems, "stop matching")
}

func TestTooManyWaitingChangesAreRefused(t *testing.T) {
	s := newShop(t)
	s.create("item", `{"name": "a", "price": 1}`)
	var last *datachange.Change
	for range 100 {
		last = s.draft(doubled)
	}
	_, err := s.tryDraft(s.agent, doubled)
	s.wantRefusal(err, problem.TooLarge, "apply or discard some")
	s.apply(last)
	s.draft(doubled)
}
