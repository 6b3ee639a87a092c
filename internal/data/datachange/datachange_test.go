package datachange_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

type counts = datachange.Counts

const doubled = `{"op": "update", "objectName": "item", "where": {"state": "open"}, "set": {"price": {"dialect": "cel", "source": "record.price * 2"}}}`

func TestAnUpdateChangesNothingUntilAPersonAppliesIt(t *testing.T) {
	s := newShop(t)
	for _, price := range []int{10, 0, 600} {
		s.create("item", `{"name": "a", "price": %d}`, price)
	}
	s.create("item", `{"name": "b", "price": 7, "state": "sold"}`)
	c := s.draft(doubled)
	s.wantCounts(c, counts{Update: 1, Unchanged: 1, Refused: 1})
	s.wantIn(c, `"status":"drafted"`, `"before":{"price":10},"after":{"price":20}`, "Too dear")
	s.wantColumn("item", "price", "[10,0,600,7]")

	apply := func(h auth.Human, in datachange.ApplyInput) error {
		_, err := s.DataChanges.Apply(t.Context(), h, c.ID, in)
		return err
	}
	s.wantRefusal(apply(auth.Human{}, datachange.ApplyInput{Revision: c.Revision, SkipRefused: true}), problem.Forbidden, "person")
	s.wantRefusal(apply(s.Admin, datachange.ApplyInput{Revision: "old", SkipRefused: true}), problem.Conflict, "revision")
	s.wantRefusal(apply(s.Admin, datachange.ApplyInput{Revision: c.Revision}), problem.Invalid, "skipRefused")
	s.apply(c)
	s.wantRefusal(s.tryApply(s.Admin, c), problem.Conflict, "applied already")
	s.wantColumn("item", "price", "[20,0,600,7]")
}

func TestMistakesInTheArgumentsAreRefusedAtOnce(t *testing.T) {
	s := newShop(t)
	for arguments, want := range map[string]string{
		`{"op": "delete", "objectName": "item"}`:                                                                                  "{} for all records",
		`{"op": "delete", "objectName": "item", "where": {}, "set": {"price": 1}}`:                                                "does not take it",
		`{"op": "delete", "objectName": "item", "where": {"prise": 1}}`:                                                           "price",
		`{"op": "update", "objectName": "item", "where": {}, "set": {}}`:                                                          "no field is given",
		`{"op": "update", "objectName": "item", "where": {}, "set": {"prise": 1}}`:                                                "set.prise",
		`{"op": "update", "objectName": "item", "where": {}, "set": {"state": "lost"}}`:                                           "set.state",
		`{"op": "update", "objectName": "item", "where": {}, "set": {"name": {"dialect": "cel", "source": "record.pin"}}}`:        "set.name",
		`{"op": "update", "objectName": "item", "where": {}, "set": {"price": {"dialect": "cel", "source": "record.prise + 1"}}}`: "set.price",
		`{"op": "import", "objectName": "item", "rows": [], "matchOn": ["cod"]}`:                                                  "matchOn.0",
	} {
		_, err := s.tryDraft(s.agent, arguments)
		s.wantRefusal(err, problem.Invalid, want)
	}
	_, err := s.tryDraft(s.Agent(s.Admin, auth.DataDraft), doubled)
	s.wantRefusal(err, problem.Forbidden, "data:read")
	s.draftAs(s.Agent(s.Admin, auth.DataRead, auth.DataWrite), doubled)
}

func TestApplyingSkipsWhatOthersHaveChanged(t *testing.T) {
	s := newShop(t)
	steady, moved := s.create("vendor", `{"markup": 2}`), s.create("vendor", `{"markup": 2}`)
	var ids []string
	for _, vendor := range []string{steady, steady, steady, steady, steady, steady, moved} {
		ids = append(ids, s.create("item", `{"name": "a", "price": 5, "cost": 4, "vendor": %q}`, vendor))
	}
	c := s.draft(`{"op": "update", "objectName": "item", "where": {"state": "open"}, "set": {"price": {"dialect": "cel", "source": "record.cost * record.vendor.markup"}}}`)
	s.update("item", ids[1], `{"name": "renamed, which does not matter"}`)
	s.update("item", ids[2], `{"price": 6}`)
	s.update("item", ids[3], `{"cost": 3}`)
	s.update("item", ids[4], `{"state": "sold"}`)
	_, err := s.Records.Delete(t.Context(), s.Admin.Principal(), records.DeleteInput{ObjectRef: records.ObjectRef{ObjectName: "item"}, RecordID: ids[5]})
	s.must(err)
	s.update("vendor", moved, `{"markup": 3}`)
	c = s.apply(c)
	s.wantCounts(c, counts{Update: 2, Skipped: 5})
	s.wantIn(c.Problems, "price has changed", "was worked out has changed", "no longer matches", "has been deleted")
	s.wantColumn("item", "price", "[8,8,6,5,5,5]")
}

func TestADeletionReachesOnlyWhatWasShown(t *testing.T) {
	s := newShop(t)
	var ids []string
	for _, name := range []string{"as shown", "gains a note", "edited"} {
		ids = append(ids, s.create("item", `{"name": %q}`, name))
		s.create("note", `{"name": "old", "item": %q}`, ids[len(ids)-1])
	}
	c := s.draft(`{"op": "delete", "objectName": "item", "where": {}}`)
	s.wantIn(c, `"alsoDeleted":[{"object":"note","count":3}]`)
	s.create("note", `{"name": "new", "item": %q}`, ids[1])
	s.update("item", ids[2], `{"price": 1}`)
	c = s.apply(c)
	s.wantCounts(c, counts{Delete: 1, Skipped: 2})
	s.wantIn(c, "not shown", `"alsoDeleted":[{"object":"note","count":1}]`, `"name":"as shown"`)
	s.wantColumn("note", "name", `["old","old","new"]`)
}

func TestImportMatchesRowsWithRecords(t *testing.T) {
	s := newShop(t)
	s.create("item", `{"name": "kept", "code": "A", "price": 1}`)
	same := s.create("item", `{"name": "same", "code": "B", "price": 2}`)
	const rows = `"rows": [{"code": "A", "name": "", "price": 5}, {"code": "B", "price": 2}, {"code": "C", "name": "new", "pin": "1234"}, {"code": "C", "name": "twice"}, {"code": "D"}]`
	c := s.draft(`{"op": "import", "objectName": "item", "matchOn": ["code"], ` + rows + `}`)
	twin := s.draft(`{"op": "import", "objectName": "item", "matchOn": "code", ` + rows + `}`)
	s.wantCounts(c, counts{Create: 1, Update: 1, Unchanged: 1, Refused: 2})
	s.wantIn(c.Problems, `"row":4,"field":"code","message":"row 3 has`, `"row":5,"field":"name"`)
	if s.isStored("1234") || strings.Contains(asJSON(c), "1234") {
		t.Error("a secret is in the plan as it was given")
	}
	s.apply(c)
	s.wantCounts(s.apply(twin), counts{Unchanged: 1, Refused: 2, Skipped: 2})
	s.wantColumn("item", "name", `["kept","same","new"]`)

	c = s.apply(s.draft(`{"op": "import", "objectName": "item", "matchOn": ["id"], "clearEmpty": true, "rows": [{"id": "` + same + `", "price": null}, {"id": "nobody", "name": "x"}]}`))
	s.wantCounts(c, counts{Update: 1, Refused: 1})
	s.wantColumn("item", "price", `[5,null,null]`)
}

func TestALongImportKnowsItsEarlierRowsAndIsNotDoubled(t *testing.T) {
	s := newShop(t)
	const n = 2*datachange.BatchSize + 10
	var rows strings.Builder
	for i := range n {
		fmt.Fprintf(&rows, `{"name": "item %d", "code": "c%d"},`, i, i)
	}
	arguments := `{"op": "import", "objectName": "item", "matchOn": ["name"], "rows": [` + rows.String() + `{"name": "late", "code": "c0"}, {"name": "item 1"}, {"name": "no code"}]}`
	c, twin := s.draft(arguments), s.draft(arguments)
	s.wantCounts(s.apply(c), counts{Create: n + 1, Refused: 2})
	s.wantCounts(s.apply(twin), counts{Skipped: n + 1, Refused: 2})
	s.wantCounts(s.draft(arguments), counts{Unchanged: n + 1, Refused: 2})

	steps, err := s.DataChanges.Steps(t.Context(), s.agent, c.ID, datachange.Writes, datachange.BatchSize-1, 3)
	s.must(err)
	if len(steps) != 3 || steps[0].Row != datachange.BatchSize || steps[2].Row != datachange.BatchSize+2 {
		t.Errorf("a page across two chunks is %v", steps)
	}
}

func TestAPlanHasItsDraftersRights(t *testing.T) {
	s := newShop(t)
	clerk, other := s.NewUser("clerk", auth.Member, "clerk"), s.NewUser("other", auth.Publisher, "clerk")
	agent := s.Agent(clerk, auth.DataRead, auth.DataDraft)
	s.create("item", `{"name": "not theirs", "price": 10}`)
	s.createAs(clerk.Principal(), "item", `{"name": "theirs", "price": 10}`)
	s.update("item", s.createAs(clerk.Principal(), "item", `{"name": "costly", "price": 10}`), `{"cost": 9}`)

	_, err := s.tryDraft(agent, `{"op": "update", "objectName": "item", "where": {}, "set": {"price": {"dialect": "cel", "source": "record.cost"}}}`)
	s.wantRefusal(err, problem.Invalid, "cost")
	if c := s.draftAs(agent, `{"op": "delete", "objectName": "item", "where": {}}`); strings.Contains(asJSON(c), `"cost"`) || c.Counts.Delete != 2 {
		t.Errorf("the plan shows more than the clerk sees: %s", asJSON(c))
	}
	// The rule on the hidden cost is not tried in the plan, but holds when it is applied.
	c := s.draftAs(agent, `{"op": "update", "objectName": "item", "where": {}, "set": {"price": 5}}`)
	s.wantCounts(c, counts{Update: 2})
	_, err = s.DataChanges.Get(t.Context(), other.Principal(), datachange.GetInput{ChangeID: c.ID})
	s.wantRefusal(err, problem.NotFound, "no data change")
	s.wantRefusal(s.tryApply(other, c), problem.NotFound, "no data change")
	s.must(s.tryApply(clerk, c))
	s.wantCounts(s.get(c), counts{Update: 1, Refused: 1})
	s.wantColumn("item", "price", "[10,5,10]")

	c, later := s.draftAs(agent, doubled), s.draftAs(agent, doubled)
	_, err = s.Access.UpdateUser(t.Context(), s.Admin, agent.User.ID, auth.UserPatch{PermissionSets: []string{}})
	s.must(err)
	s.wantCounts(s.apply(c), counts{Refused: 2})
	_, err = s.Access.UpdateUser(t.Context(), s.Admin, agent.User.ID, auth.UserPatch{Disabled: new(true)})
	s.must(err)
	s.wantRefusal(s.tryApply(s.Admin, later), problem.Forbidden, "disabled")
	s.wantColumn("item", "price", "[10,5,10]")
}

const logPrice = `{"name": "log_price", "label": "Log the price", "type": "record_change", "nodes": [
	{"id": "start", "type": "start", "label": "Start", "config": {"objectName": "item", "triggerType": "record-after-update", "condition": "record.price > 10"}},
	{"id": "log", "type": "create_record", "label": "Log", "config": {"objectName": "note", "fields": {"name": "changed", "item": "{record.id}"}}},
	{"id": "tell", "type": "notify", "label": "Tell", "config": {"recipients": ["{record.owner_id}"], "title": "A price changed"}}],
	"edges": [{"id": "a", "source": "start", "target": "log"}, {"id": "b", "source": "log", "target": "tell"}]}`

func TestFlowsAreCountedAndCanBeSwitchedOff(t *testing.T) {
	s := newShop(t)
	s.create("item", `{"name": "a", "price": 1}`)
	s.create("item", `{"name": "b", "price": 10}`)
	unaware := s.draft(doubled)
	s.Publish(apptest.Item(metadata.TypeFlow, "log_price", logPrice))
	s.wantRefusal(s.tryApply(s.Admin, unaware), problem.Conflict, "revision")
	s.wantIn(s.get(unaware), `"untriedFlows":["log_price"]`)

	c := s.draft(doubled)
	s.wantIn(c.Flows, `[{"flow":"log_price","runs":1,"writes":1,"notifications":1}]`)
	s.wantColumn("note", "name", "[]")
	s.apply(c)
	s.wantColumn("note", "name", `["changed"]`)

	c = s.draft(doubled)
	_, err := s.DataChanges.Apply(t.Context(), s.Admin, c.ID, datachange.ApplyInput{Revision: c.Revision, SkipAfterTriggers: true})
	s.must(err)
	s.must(s.DataChanges.RunDue(t.Context()))
	s.wantColumn("item", "price", "[4,40]")
	s.wantColumn("note", "name", `["changed"]`)
}

func TestAPlanSurvivesARenameButNotARemoval(t *testing.T) {
	s := newShop(t)
	s.create("vendor", `{"name": "a", "markup": 1}`)
	moved := s.create("vendor", `{"name": "a", "markup": 1}`)
	const arguments = `{"op": "update", "objectName": "vendor", "where": {"name": "a"}, "set": {"markup": 2}}`
	c, outdated := s.draft(arguments), s.draft(arguments)
	s.update("vendor", moved, `{"name": "b"}`)
	s.Publish(apptest.Item(metadata.TypeObject, "vendor", `{"name": "vendor", "label": "Vendor", "fields": {
		"title": {"type": "text", "renamedFrom": "name"}, "margin": {"type": "number", "renamedFrom": "markup"}}}`))
	s.wantCounts(s.apply(c), counts{Update: 1, Skipped: 1})
	s.wantColumn("vendor", "margin", "[2,1]")

	s.Publish(apptest.Item(metadata.TypeObject, "vendor", `{"name": "vendor", "label": "Vendor", "fields": {"title": {"type": "text"}}}`))
	s.wantRefusal(s.tryApply(s.Admin, outdated), problem.Conflict, "draft it again")
}

// isStored reports whether a text is anywhere in the plans.
func (s *shop) isStored(text string) (found bool) {
	s.must(s.DB.View(s.t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Prefix([]byte("p")), func(_, value []byte) bool {
			found = bytes.Contains(value, []byte(text))
			return !found
		})
	}))
	return found
}

func TestErasingARecordRemovesItFromPlans(t *testing.T) {
	s := newShop(t)
	id := s.create("item", `{"name": "Private Person"}`)
	s.create("item", `{"name": "other"}`)
	c := s.draft(`{"op": "update", "objectName": "item", "where": {}, "set": {"name": "same"}}`)
	if !s.isStored("Private Person") {
		t.Fatal("the plan lacks the value from before")
	}
	_, err := s.History.Erase(t.Context(), s.Admin, records.DeleteInput{ObjectRef: records.ObjectRef{ObjectName: "item"}, RecordID: id})
	if s.must(err); s.isStored("Private Person") {
		t.Error("the plan still has the erased record's name")
	}
	s.wantCounts(s.apply(c), counts{Update: 1, Skipped: 1})
}

func TestPlansAreDiscardedAndExpire(t *testing.T) {
	s := newShop(t)
	s.create("item", `{"name": "old name"}`)
	const arguments = `{"op": "update", "objectName": "item", "where": {}, "set": {"name": "new name"}}`
	discarded, forgotten := s.draft(arguments), s.draft(arguments)
	_, err := s.DataChanges.Discard(t.Context(), s.Agent(s.Admin, auth.DataRead, auth.DataDraft), datachange.GetInput{ChangeID: discarded.ID})
	s.wantRefusal(err, problem.Forbidden, "drafted itself")
	_, err = s.DataChanges.Discard(t.Context(), s.agent, datachange.GetInput{ChangeID: discarded.ID})
	s.must(err)
	s.wantRefusal(s.tryApply(s.Admin, discarded), problem.Conflict, "discarded")
	context, err := s.Describe.Context(t.Context(), s.agent, struct{}{})
	if s.must(err); len(context.DataChanges) != 1 || context.DataChanges[0].ID != forgotten.ID {
		t.Errorf("get_context has %v", context.DataChanges)
	}

	s.create("vendor", `{"name": "former name"}`)
	applied := s.apply(s.draft(`{"op": "update", "objectName": "vendor", "where": {}, "set": {"name": "x"}}`))

	const week = 7*24*time.Hour + time.Minute
	s.Advance(week)
	s.must(s.DataChanges.RunDue(t.Context()))
	if s.isStored("old name") || s.isStored("former name") {
		t.Error("an expired plan keeps its steps")
	}
	s.Admin = s.SignIn(apptest.AdminEmail)
	s.wantIn(s.get(forgotten), `"status":"discarded"`, "within a week")
	s.wantCounts(s.get(applied), counts{Update: 1})
	s.Advance(week)
	if s.must(s.DataChanges.RunDue(t.Context())); s.isStored(forgotten.ID) {
		t.Error("an expired plan is never removed")
	}
}
