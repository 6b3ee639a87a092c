package authoring_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func several(items ...string) string { return `{"items":[` + strings.Join(items, ",") + `]}` }

func TestSeveralItemsAreDraftedAllOrNone(t *testing.T) {
	f := withTickets(t)
	view, link := ref("view", "memo", `"definition":{"list":{"columns":["text"]}}`), ref("object", "ticket", `"patch":{"fields":{"memo":{"type":"lookup","reference":"memo"}}}`)
	object := ref("object", "memo", `"definition":`+memo)
	f.refuse("draft_items", several(strings.Replace(view, "text", "txt", 1), link, object), problem.Invalid, "view.memo.list.columns", `"text"`)
	f.refuse("draft_items", several(object, object, ref("view", "ticket", "")), problem.Invalid, "object.memo: the item is given twice", "view.ticket: give either")
	f.refuse("draft_items", several(object, ref("object", "person", `"definition":`+memo)), problem.Exists, "ifRevision")
	f.as(f.Agent(f.Admin, auth.MetadataWrite)).refuse("draft_items", several(object, ref("flow", "note_due", `"definition":`+noteFlow)), problem.Forbidden, "flow:write")
	f.has(f.call("draft_items", several(view, link, object)), "status", "drafted", "items.#.op", `["create","update","create"]`)
	f.has(f.call("draft_items", several(view, link, object)), "status", "unchanged")
	f.has(f.call("verify_drafts", `{}`), "[ok,drafts]", "[true,3]")
}

func TestOperationsAndAPatchGoTogether(t *testing.T) {
	f := withTickets(t)
	f.call("update_metadata", ref("object", "ticket", `"operations":[{"op":"move","from":"/fields/due","path":"/fields/due_on"}],"patch":{"fields":{"due_on":{"renamedFrom":"due"}}}`))
	f.mentions(f.definition("object", "ticket"), `"due_on":{"type":"date","renamedFrom":"due"}`)
}

// dealApp has the fields COST and FIRM of deal, and the words amount and client wherever they mean something else.
func dealApp(cost, firm string) (items []authoring.Item) {
	for _, item := range [][3]string{
		{"object", "firm", `{"fields":{"name":{"type":"text"},"amount":{"type":"number"},"total":{"type":"summary","summaryOperations":{"object":"deal","field":"COST","function":"sum","filter":{"COST":{"$gt":0}}}}}}`},
		{"object", "deal", `{"label":"The amount","fields":{"name":{"type":"text"},"COST":{"name":"COST","type":"number","label":"amount"},"FIRM":{"type":"lookup","reference":"firm"},` +
			`"share":{"type":"formula","expression":"record.name == 'amount' ? record.COST / record.FIRM.amount : record.COST"}},"indexes":[{"fields":["FIRM","COST"]}],` +
			`"validations":[{"type":"script","name":"amount","condition":"record.COST < 0","message":"The amount {record.COST} is negative."}]}`},
		{"view", "deal", `{"list":{"columns":["COST","FIRM.amount"],"sort":[{"field":"COST"}],"filter":[{"field":"COST","operator":"greater_than","value":1}]},"form":{"sections":[{"label":"amount","fields":["COST","FIRM"]}]}}`},
		{"dataset", "deals", `{"label":"Deals","object":"deal","include":["FIRM"],"dimensions":[{"name":"client","field":"FIRM.name"}],"measures":[{"name":"amount","aggregate":"sum","field":"COST"}]}`},
		{"dashboard", "sales", `{"label":"Sales","widgets":[{"id":"amount","dataset":"deals","values":["amount"],"filter":{"COST":{"$gt":5}}}]}`},
		{"permission", "clerk", `{"objects":{"deal":{"allowRead":true},"firm":{"allowRead":true}},"fields":{"deal.COST":{"readable":false},"firm.amount":{"readable":true}},` +
			`"rowLevelSecurity":[{"name":"small","object":"deal","operation":"select","using":"COST < 100"}]}`},
		{"seed", "deal", `{"records":[{"name":"amount","COST":7},{"name":"b","COST":8}]}`},
		{"flow", "tell", `{"label":"Tell","type":"record_change","nodes":[{"id":"s","type":"start","label":"S","config":{"objectName":"deal","triggerType":"record-after-update","condition":"COST != previous.COST"}},` +
			`{"id":"u","type":"update_record","label":"U","config":{"objectName":"firm","filter":{"id":"{record.FIRM}"},"fields":{"amount":"{COST}","name":"amount:\n{record.COST}"}}}],"edges":[{"id":"e","source":"s","target":"u"}]}`},
	} {
		items = append(items, apptest.Item(metadata.Type(item[0]), item[1], strings.NewReplacer("COST", cost, "FIRM", firm).Replace(item[2])))
	}
	return items
}

func TestARenameRewritesItsUsesAndNothingElse(t *testing.T) {
	f := newFixture(t)
	f.Publish(dealApp("amount", "client")...)
	rename := func(names string) string { return ref("object", "deal", `"renameFields":`+names) }
	f.refuse("update_metadata", rename(`{"amont":"price"}`), problem.Invalid, `did you mean "amount"`)
	f.refuse("update_metadata", rename(`{"amount":"name"}`), problem.Invalid, "already")
	f.refuse("update_metadata", rename(`{"amount":"a\"b"}`), problem.Invalid, "renameFields.amount")
	f.refuse("update_metadata", rename(`{"owner_id":"boss"}`), problem.Invalid, "keeps its name")

	f.call("update_metadata", rename(`{"amount":"price"}`))
	f.call("update_metadata", rename(`{"price":"amount"}`))
	f.has(f.call("verify_drafts", `{}`), "drafts", "0")

	f.has(f.call("update_metadata", rename(`{"amount":"price"}`)), "rewritten.#", "7", "warnings", "")
	f.call("update_metadata", rename(`{"price":"cost","client":"buyer"}`))
	for _, want := range dealApp("cost", "buyer") {
		got := strings.NewReplacer(`,"renamedFrom":"amount"`, "", `,"renamedFrom":"client"`, "").Replace(f.definition(want.Type, want.Name))
		if got != string(want.Definition) {
			t.Errorf("got  %s\nwant %s", got, want.Definition)
		}
	}
	f.Publish()
	f.has(f.records("deal"), "#.cost", "[7,8]")
}

func TestARenameKeepsVariablesAndFieldsApart(t *testing.T) {
	f := withTickets(t)
	flow := func(variable, text string) string {
		return fmt.Sprintf(`{"label":"F","type":"record_change","nodes":[{"id":"s","type":"start","label":"S","config":{"objectName":"ticket","triggerType":"record-after-create"}},`+
			`{"id":"a","type":"assignment","label":"A","config":{"assignments":{%q:1}}},{"id":"n","type":"notify","label":"N","config":{"recipients":"role:admin","title":%q}}],`+
			`"edges":[{"id":"e","source":"s","target":"a"},{"id":"f","source":"a","target":"n"}]}`, variable, text)
	}
	f.Publish(apptest.Item("flow", "old_name", flow("amount", "{amount} {record.amount}")), apptest.Item("flow", "new_name", flow("cost", "{amount} {cost}")))
	rename := ref("object", "ticket", `"renameFields":{"amount":"cost"}`)

	withoutFlows := f.as(f.Agent(f.Admin, auth.MetadataWrite))
	answer := withoutFlows.call("update_metadata", rename)
	f.has(answer, "rewritten", "")
	f.mentions(lines(answer.Get("warnings")), "flow.old_name", "mend it before publishing")
	withoutFlows.call("discard_draft", ref("object", "ticket", ""))

	f.call("update_metadata", rename)
	f.mentions(f.definition("flow", "old_name"), flow("amount", "{amount} {record.cost}"))
	f.mentions(f.definition("flow", "new_name"), flow("cost", "{record.cost} {cost}"))
}

func TestALoadedSeedBlocksNoLaterChange(t *testing.T) {
	f := newFixture(t)
	seed := apptest.Item("seed", "town", `{"records":[{"name":"Oslo","zip":"0150"}]}`)
	f.Publish(apptest.Item("object", "town", `{"fields":{"name":{"type":"text"},"zip":{"type":"text"}}}`), seed)
	answer := f.call("update_metadata", ref("object", "town", `"renameFields":{"zip":"code"},"patch":{"fields":{"country":{"type":"text","required":true,"fill":"Norway"}}}`))
	f.mentions(lines(answer.Get("warnings")), "seed.town: the seed no longer fits")
	release := f.Publish()
	f.has(f.records("town"), "#.[name,code,country]", `[["Oslo","0150","Norway"]]`)

	_, err := f.importing(draft.ImportInput{}, seed)
	f.check(err)
	f.refuse("update_metadata", ref("seed", "town", `"patch":{"label":"Towns"}`), problem.Invalid, "zip")
	f.Publish(apptest.Item("object", "shop", `{"fields":{"name":{"type":"text"},"town":{"type":"lookup","reference":"town"}}}`), apptest.Item("seed", "shop", `{"records":[{"name":"a","town":"Oslo"}]}`))
	f.has(f.records("shop"), "0.town", f.records("town").Get("0.id").Str)
	f.Rollback(release)
}

func TestRepeatedWarningsAreSummedUp(t *testing.T) {
	var warnings problem.List
	for i := range 150 {
		warnings.Add(problem.Invalid, problem.Path("nodes").Index(i), "often")
	}
	warnings.Add(problem.Invalid, "a", "twice")
	warnings.Add(problem.Invalid, "b", "twice")
	const want = "nodes.0: often (likewise in 149 more places, such as nodes.1, nodes.2, nodes.3)|a: twice|b: twice"
	if got := strings.Join(authoring.Briefly(warnings), "|"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestHarmlessKeysOfObjectStackAreAccepted(t *testing.T) {
	f := newFixture(t)
	object := func(more string) string {
		return ref("object", "memo", `"definition":{"fields":{"text":{"type":"text"}},`+more+`}`)
	}
	f.refuse("create_metadata", object(`"tenancy":{"enabled":true}`), problem.Unsupported, "one organization")
	f.refuse("create_metadata", object(`"requiredPermissions":["memo.read"]`), problem.Invalid, "there is no capability")
	f.refuse("create_metadata", ref("permission", "clerk", `"definition":{"objects":{},"systemPermissions":["manage_user"]}`), problem.Invalid, "manage_users")
	f.call("create_metadata", ref("permission", "clerk", `"definition":{"objects":{},"systemPermissions":["memo.read"]}`))
	f.call("create_metadata", object(`"tenancy":{"enabled":false},"requiredPermissions":["memo.read"]`))
	f.Publish()
	f.mentions(lines(f.call("update_metadata", ref("permission", "clerk", `"patch":{"systemPermissions":[]}`)).Get("warnings")), "object.memo.requiredPermissions")
}
