package datachange_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// writingShop is a shop whose agent also writes records directly.
func writingShop(t *testing.T, more ...authoring.Item) *shop {
	s := newShop(t, more...)
	s.agent = s.Agent(s.Admin, auth.DataRead, auth.DataWrite, auth.DataDraft)
	return s
}

func (s *shop) tryUpdate(p *auth.Principal, object, id, format string, args ...any) error {
	_, err := s.Records.Update(s.t.Context(), p, records.UpdateInput{ObjectRef: records.ObjectRef{ObjectName: object}, RecordID: id, Data: fmt.Appendf(nil, format, args...)})
	return err
}

func (s *shop) updateAs(p *auth.Principal, object, id, format string, args ...any) {
	s.t.Helper()
	s.must(s.tryUpdate(p, object, id, format, args...))
}

func (s *shop) deleteAs(p *auth.Principal, object, id string) {
	s.t.Helper()
	_, err := s.Records.Delete(s.t.Context(), p, records.DeleteInput{ObjectRef: records.ObjectRef{ObjectName: object}, RecordID: id})
	s.must(err)
}

func (s *shop) read(object, id string) gjson.Result {
	s.t.Helper()
	answer, err := s.Records.Query(s.t.Context(), s.Admin.Principal(), records.QueryInput{ObjectRef: records.ObjectRef{ObjectName: object}, Selection: records.Selection{Where: fmt.Appendf(nil, `{"id": %q}`, id)}})
	s.must(err)
	return gjson.GetBytes(answer, "records.0")
}

const undoMine = `{"op": "undo", "of": {"writer": "me"}}`

func undoOf(format string, args ...any) string {
	return `{"op": "undo", "of": {` + fmt.Sprintf(format, args...) + `}}`
}

// wantApplied applies a change, which must count the same before and after.
func (s *shop) wantApplied(c *datachange.Change, want counts) *datachange.Change {
	s.t.Helper()
	s.wantCounts(c, want)
	c = s.apply(c)
	s.wantCounts(c, want)
	return c
}

func TestUndoKeepsOthersEditsAndCanBeUndone(t *testing.T) {
	s := writingShop(t)
	var ids []string
	for range 4 {
		ids = append(ids, s.create("item", `{"name": "old", "price": 1, "pin": "1234"}`))
		s.updateAs(s.agent, "item", ids[len(ids)-1], `{"price": 2}`)
		s.updateAs(s.agent, "item", ids[len(ids)-1], `{"name": "bad", "price": 3, "pin": "0000"}`)
	}
	s.update("item", ids[0], `{"price": 7}`)
	s.update("item", ids[1], `{"cost": 1}`)
	c := s.draft(undoMine)
	s.wantCounts(c, counts{Update: 4, Skipped: 1})
	s.wantIn(c, `"field":"price","message":"someone else has changed it since`, `"after":{"name":"old"`)
	s.update("item", ids[2], `{"name": "meanwhile"}`)
	s.wantCounts(s.apply(c), counts{Update: 3, Skipped: 2})
	s.wantColumn("item", "price", "[7,1,3,1]")
	s.wantColumn("item", "name", `["old","old","meanwhile","old"]`)
	s.wantColumn("item", "cost", "[null,1,null,null]")

	timeline, err := s.History.Timeline(t.Context(), s.agent, history.Input{ObjectRef: records.ObjectRef{ObjectName: "item"}, RecordID: ids[3]})
	s.must(err)
	s.wantIn(timeline.Events[0], `"reason":"undo"`, c.ID)
	s.wantCounts(s.draft(undoMine), counts{Update: 1, Unchanged: 2, Skipped: 2})

	s.wantApplied(s.draft(undoOf(`"changeId": %q`, c.ID)), counts{Update: 3})
	s.wantColumn("item", "price", "[7,3,3,3]")
}

func TestWritersCanBeUndoneOneAfterTheOther(t *testing.T) {
	s := writingShop(t)
	other := s.Agent(s.Admin, auth.DataRead, auth.DataWrite, auth.DataDraft)
	id := s.createAs(s.agent, "item", `{"name": "a", "price": 1}`)
	s.Advance(time.Hour)
	since := s.Now().Format(time.RFC3339Nano)
	s.updateAs(s.agent, "item", id, `{"price": 2}`)
	s.updateAs(other, "item", id, `{"price": 3}`)
	s.wantCounts(s.draft(undoMine), counts{Skipped: 1})
	s.apply(s.draftAs(other, undoMine))
	s.wantApplied(s.draft(undoOf(`"writer": "me", "since": %q`, since)), counts{Update: 1})
	s.wantColumn("item", "price", "[1]")
	s.wantApplied(s.draft(undoOf(`"writer": "me", "until": %q`, since)), counts{Delete: 1})
	s.wantColumn("item", "price", "[]")
}

func TestARecordReturnsWithItsDetailsAndLookups(t *testing.T) {
	s := writingShop(t)
	s.Patch(metadata.TypeObject, "item", `{"fields": {"notes": {"type": "summary", "summaryOperations": {"object": "note", "function": "count"}}}}`)
	s.Patch(metadata.TypeObject, "vendor", `{"fields": {"best": {"type": "lookup", "reference": "item"}}}`)
	s.Patch(metadata.TypeObject, "item", `{"fields": {"pinned": {"type": "lookup", "reference": "note"}}}`)
	s.Publish()
	item := s.create("item", `{"name": "a", "code": "12"}`)
	s.create("note", `{"name": "one", "item": %q}`, item)
	pinned := s.create("note", `{"name": "two", "item": %q}`, item)
	s.updateAs(s.agent, "item", item, `{"pinned": %q}`, pinned)
	s.create("vendor", `{"best": %q}`, item)
	moved := s.create("vendor", `{"best": %q}`, item)
	created := s.read("item", item).Get("created_at").Str
	s.Advance(time.Hour)
	since := s.Now().Format(time.RFC3339Nano)
	s.deleteAs(s.agent, "item", item)
	other := s.create("item", `{"name": "b", "code": "12"}`)
	s.updateAs(s.Admin.Principal(), "vendor", moved, `{"best": %q}`, other)
	restore := undoOf(`"objectName": "item", "recordId": %q, "since": %q`, item, since)
	blocked := s.draft(restore)
	s.wantCounts(blocked, counts{Skipped: 5})
	s.wantIn(blocked.Problems, "must be unique")

	s.update("item", other, `{"code": "13"}`)
	s.Advance(time.Second)
	s.Patch(metadata.TypeObject, "item", `{"fields": {"no": {"type": "autonumber"}, "code": {"type": "number"}}}`)
	s.Publish()
	twice := s.draft(restore)
	c := s.apply(s.draft(restore))
	if c.Counts.Create != 3 || c.Counts.Skipped != 1 || c.Counts.Refused != 0 {
		t.Errorf("the restore counts %+v: %v", c.Counts, c.Problems)
	}
	if got := s.read("item", item); got.Get("[code,notes,pinned,created_at]").Raw != fmt.Sprintf(`[12,2,%q,%q]`, pinned, created) || !strings.HasSuffix(got.Get("no").Str, "2") {
		t.Errorf("the item came back as %s", got.Raw)
	}
	s.wantColumn("vendor", "best", fmt.Sprintf(`[%q,%q]`, item, other))
	if again := s.apply(twice); again.Counts.Writes() != 0 {
		t.Errorf("a second restore counts %+v", again.Counts)
	}

	s.apply(s.draft(undoOf(`"changeId": %q`, c.ID)))
	s.wantColumn("item", "name", `["b"]`)
	s.wantColumn("note", "name", "[]")
}

func TestACreatedRecordIsRemovedUnlessOthersBuiltOnIt(t *testing.T) {
	s := writingShop(t)
	var items []string
	for _, name := range []string{"alone", "edited", "noted", "late"} {
		items = append(items, s.createAs(s.agent, "item", `{"name": %q}`, name))
		s.createAs(s.agent, "note", `{"name": "the agent's", "item": %q}`, items[len(items)-1])
	}
	s.update("item", items[1], `{"price": 1}`)
	s.create("note", `{"name": "before", "item": %q}`, items[2])
	c := s.draft(undoMine)
	s.wantCounts(c, counts{Delete: 6, Skipped: 2})
	s.create("note", `{"name": "after", "item": %q}`, items[3])
	s.wantCounts(s.apply(c), counts{Delete: 5, Skipped: 3})
	s.wantColumn("item", "name", `["edited","noted","late"]`)
	s.wantColumn("note", "name", `["before","after"]`)
}

func TestUndoOfADeletionAndItsReplacement(t *testing.T) {
	s := writingShop(t)
	s.Patch(metadata.TypeObject, "vendor", `{"fields": {"name": {"unique": true}}}`)
	s.Publish()
	first := s.create("vendor", `{"name": "Acme", "markup": 1}`)
	item := s.create("item", `{"name": "a", "vendor": %q}`, first)
	s.deleteAs(s.agent, "vendor", first)
	s.updateAs(s.agent, "item", item, `{"vendor": %q}`, s.createAs(s.agent, "vendor", `{"name": "Acme", "markup": 2}`))
	s.wantApplied(s.draft(undoMine), counts{Create: 1, Update: 1, Delete: 1})
	s.wantColumn("vendor", "markup", "[1]")
	s.wantColumn("item", "vendor", `["`+first+`"]`)
}

func TestUndoTakesBackFlowsStartsNoneAndNamesWhatWasSent(t *testing.T) {
	s := writingShop(t,
		apptest.Item(metadata.TypeFlow, "log", onItem("log", "after", "true", `"type": "create_record", "config": {"objectName": "vendor", "fields": {"name": "logged"}}`)),
		apptest.Item(metadata.TypeFlow, "tell", onItem("tell", "after", "true", `"type": "notify", "config": {"recipients": ["{record.owner_id}"], "title": "Changed"}`)))
	mine, others := s.create("item", `{"name": "a"}`), s.create("item", `{"name": "b"}`)
	s.updateAs(s.agent, "item", mine, `{"price": 1}`)
	s.update("item", others, `{"price": 2}`)
	c := s.wantApplied(s.draft(undoMine), counts{Update: 1, Delete: 1})
	s.wantIn(c, `"cannotTakeBack":[{"flow":"tell","runs":0,"notifications":1}]`)
	s.wantColumn("vendor", "name", `["logged"]`)
	s.wantApplied(s.draft(undoOf(`"flow": "log"`)), counts{Delete: 1, Unchanged: 1})
	s.wantColumn("item", "price", "[null,2]")
}

func TestUndoNeedsAnAdminForWhatIsNotOnesOwn(t *testing.T) {
	s := writingShop(t,
		apptest.Item(metadata.TypeFlow, "log", onItem("log", "after", "record.price == 5", `"type": "update_record", "config": {"objectName": "item", "filter": {"id": "{record.id}"}, "fields": {"cost": 4.25}}`)),
		apptest.Item(metadata.TypeFlow, "ask", onItem("ask", "after", "record.name == 'ask'", `"type": "approval", "config": {"approvers": [{"type": "user", "value": "`+apptest.AdminEmail+`"}], "lockRecord": true}`)))
	clerk := s.NewUser("clerk", auth.Member, "clerk")
	agent := s.Agent(clerk, auth.DataRead, auth.DataWrite, auth.DataDraft)
	priced, locked := s.createAs(clerk.Principal(), "item", `{"name": "a"}`), s.createAs(clerk.Principal(), "item", `{"name": "b"}`)
	s.updateAs(agent, "item", priced, `{"price": 5}`)
	s.updateAs(agent, "item", locked, `{"name": "ask"}`)
	s.updateAs(s.agent, "item", priced, `{"code": "x"}`)
	s.createAs(s.agent, "item", `{"name": "hidden"}`)

	_, err := s.tryDraft(agent, undoOf(`"writer": %q`, s.agent.WriterID()))
	s.wantRefusal(err, problem.Forbidden, "only an admin")
	s.wantCounts(s.draftAs(agent, undoOf(`"objectName": "item"`)), counts{Refused: 2, Update: 1, Skipped: 1})
	c := s.draftAs(agent, undoMine)
	if s.wantCounts(c, counts{Update: 1, Refused: 2}); strings.Contains(asJSON(c), "cost") {
		t.Errorf("the plan names the hidden field: %s", asJSON(c))
	}
	s.wantApplied(s.draft(undoOf(`"writer": %q`, agent.WriterID())), counts{Update: 2})
	s.wantColumn("item", "cost", "[null,null,null]")
	s.wantColumn("item", "name", `["a","b","hidden"]`)
}

func TestAMemberRestoresDetailsAndLookupsThatTheyCannotWrite(t *testing.T) {
	s := writingShop(t)
	s.Patch(metadata.TypeObject, "vendor", `{"fields": {"best": {"type": "lookup", "reference": "item"}}}`)
	s.Publish()
	clerk := s.NewUser("clerk", auth.Member, "clerk")
	item := s.createAs(clerk.Principal(), "item", `{"name": "a"}`)
	s.update("item", item, `{"cost": 77.25}`)
	s.create("note", `{"name": "secret", "item": %q}`, item)
	s.create("vendor", `{"name": "secret", "best": %q}`, item)
	agent := s.Agent(clerk, auth.DataRead, auth.DataWrite, auth.DataDraft)
	s.deleteAs(agent, "item", item)
	c := s.draftAs(agent, undoMine)
	if shown := asJSON(c); strings.Contains(shown, "secret") || strings.Contains(shown, "77.25") || len(c.Samples) != 1 {
		t.Errorf("the plan shows too much, or too little: %s", shown)
	}
	s.must(s.tryApply(clerk, c))
	s.wantColumn("item", "cost", "[77.25]")
	s.wantColumn("note", "item", `["`+item+`"]`)
	s.wantColumn("vendor", "best", `["`+item+`"]`)
}

func TestUndoGoesAgainstAStateMachineButMakesNoInvalidMixture(t *testing.T) {
	s := writingShop(t)
	s.Patch(metadata.TypeObject, "item", `{"validations": [
		{"name": "no_loss", "type": "script", "condition": "record.price != null && record.cost != null && record.price < record.cost", "message": "A loss"},
		{"name": "once", "type": "state_machine", "field": "state", "transitions": {"open": ["sold"], "sold": []}, "message": "Sold is final"}]}`)
	s.Publish()
	sold, mixed := s.create("item", `{"name": "a"}`), s.create("item", `{"name": "b", "price": 1}`)
	s.updateAs(s.agent, "item", sold, `{"state": "sold"}`)
	s.update("item", sold, `{"cost": 5}`)
	s.updateAs(s.agent, "item", mixed, `{"price": 10}`)
	s.update("item", mixed, `{"cost": 5}`)
	s.wantIn(s.wantApplied(s.draft(undoMine), counts{Update: 1, Refused: 1}).Problems, "A loss")
	s.wantColumn("item", "state", `["open","open"]`)
}

func TestUndoFollowsAConversion(t *testing.T) {
	s := writingShop(t)
	for _, code := range []string{"1", "none"} {
		s.updateAs(s.agent, "item", s.create("item", `{"name": "a", "code": %q}`, code), `{"code": "%d0"}`, len(code))
	}
	s.Patch(metadata.TypeObject, "item", `{"fields": {"code": null, "number": {"type": "number", "renamedFrom": "code"}}}`)
	s.Publish()
	s.wantIn(s.wantApplied(s.draft(undoMine), counts{Update: 1, Skipped: 1}).Problems, "does not convert")
	s.wantColumn("item", "number", "[1,40]")
}

func TestUndoRefusesWhatItCannotMean(t *testing.T) {
	s := writingShop(t)
	for arguments, part := range map[string]string{
		`{"op": "undo"}`:                          "needs it",
		undoOf(`"since": "2027-01-01"`):           "say whose writes",
		undoOf(`"writer": "me", "since": "noon"`): "not a time",
		undoOf(`"recordId": "x"`):                 "name the record's object",
		undoOf(`"flow": "x", "since": "2027-01-02", "until": "2027-01-01"`): "ends before it begins",
	} {
		_, err := s.tryDraft(s.agent, arguments)
		s.wantRefusal(err, problem.Invalid, part)
	}
	s.wantIn(s.draft(`{"op": "undo", "objectName": "item", "of": {"writer": "Claude"}}`), "nothing to undo that matches", `"of":{"writer":"Claude","objectName":"item"}`)
	_, err := s.tryDraft(s.agent, undoOf(`"changeId": %q`, s.draft(doubled).ID))
	s.wantRefusal(err, problem.Conflict, "has not been applied")
}
