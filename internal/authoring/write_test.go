package authoring_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func TestDraftIsKeptAsWrittenAndIsNotLive(t *testing.T) {
	f := newFixture(t)
	const definition = `{"fields":{"zz":{"type":"number","defaultValue":9007199254740993},"aa":{"label":"Prüfung 审批","type":"text"}},"icon":"box"}`
	created := f.call("create_metadata", ref("object", "memo", `"definition": `+definition))
	f.has(created, "status", "drafted", "packageId", "default", "reviewUrl", "http://127.0.0.1:8787/console/review/object/memo")
	f.has(f.call("describe_metadata", ref("object", "memo", "")), "state", "draft", "definition", definition, "revision", created.Get("revision").Str)
	if f.Snapshot().Live.Len() != 0 {
		t.Error("a draft went live")
	}
	f.has(f.call("create_metadata", ref("object", "memo", `"definition":`+definition)), "status", "unchanged")
	f.refuse("create_metadata", ref("object", "memo", `"definition":`+memo), problem.Exists, "update_metadata")
}

func TestDefinitionSentAsAStringGivesTheSameDraft(t *testing.T) {
	f := newFixture(t)
	f.call("create_metadata", ref("object", "memo", `"definition":`+strconv.Quote(memo)))
	if got := f.definition("object", "memo"); got != memo {
		t.Errorf("got %s", got)
	}
	f.refuse("create_metadata", ref("object", "note", `"definition":"{\"fields\":"`), problem.Invalid, "definition")
}

func TestPatchChangesOnlyWhatItNames(t *testing.T) {
	f := withTickets(t)
	f.has(f.call("update_metadata", ref("object", "ticket", `"patch":{"fields":{"status":{"label":"State"}}}`)), "changedKeys", `["fields.status.label"]`)
	if got, want := f.definition("object", "ticket"), strings.Replace(ticket, `"Status"`, `"State"`, 1); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	removal := f.call("update_metadata", ref("object", "ticket", `"patch":{"fields":{"notes":null,"status":{"options":[{"label":"Open","value":"open"}]}}}`))
	f.mentions(removal.Get("summary").Str, "removed", "fields.notes", "fields.status.options.closed")
}

func TestPatchBackToLiveLeavesNoDraft(t *testing.T) {
	f := withTickets(t)
	f.Patch("object", "ticket", `{"label":"Case"}`)
	f.Patch("object", "ticket", `{"label":"Ticket"}`)
	if n := f.Snapshot().DraftCount(); n != 0 {
		t.Errorf("%d drafts remain", n)
	}
}

func TestArrayElementsArePatchedByNameOrRefused(t *testing.T) {
	f := withTickets(t)
	f.call("register_flow", `{"flow":`+noteFlow+`}`)
	for _, edit := range []string{
		`"patch":{"nodes[1]":{"label":"X"}}`,
		`"patch":{"nodes":{"1":{"label":"X"}}}`,
		`"operations":[{"op":"replace","path":"/nodes/9/label","value":"X"}]`,
	} {
		f.refuse("update_metadata", ref("flow", "note_due", edit), problem.Invalid)
	}
	f.call("update_metadata", ref("flow", "note_due", `"operations":[{"op":"replace","path":"/nodes/note/label","value":"X"}]`))
	f.has(gjson.Parse(f.definition("flow", "note_due")), "nodes.#.label", `["Start","X","End"]`)
	f.refuse("update_metadata", ref("flow", "note_due", `"operations":[{"op":"replace","path":"/nodes/note/id","value":"jot"}]`), problem.Invalid, "edges.e1", "edges.e2")
}

func TestRefusedWritesChangeNothing(t *testing.T) {
	f := withTickets(t)
	f.Patch("object", "ticket", `{"label":"Case"}`)
	definition := `"definition":` + memo
	for _, c := range []struct {
		tool, arguments string
		code            problem.Code
		word            string
	}{
		{"create_metadata", ref("objcet", "memo", definition), problem.Invalid, `did you mean "object"`},
		{"create_metadata", ref("page", "home", definition), problem.Unsupported, "use a view"},
		{"create_metadata", ref("agent", "helper", definition), problem.Unsupported, "skill"},
		{"create_metadata", ref("object", "../memo", definition), problem.Invalid, "not a valid name"},
		{"create_metadata", ref("object", "memo", definition+`,"mode":"publish"`), problem.Invalid, "draft"},
		{"create_metadata", ref("object", "memo", definition+`,"packageId":"defualt"`), problem.NotFound, `did you mean "default"`},
		{"create_metadata", ref("object", "memo", `"definition":{"name":"other","fields":{}}`), problem.Invalid, "differs"},
		{"create_metadata", ref("object", "memo", `"definition":{"label":"`+strings.Repeat("x", 1<<20)+`"}`), problem.TooLarge, "1 MiB"},
		{"update_metadata", ref("object", "tickte", `"patch":{}`), problem.NotFound, `did you mean "ticket"`},
		{"update_metadata", ref("object", "ticket", ""), problem.Invalid, "patch or operations"},
		{"update_metadata", ref("object", "ticket", `"patch":{"fields":{"größe":{"type":"text"}}}`), problem.Invalid, "not a valid name"},
		{"update_metadata", ref("object", "ticket", `"patch":{"fields":{"owner":{"reference":"persn"}}}`), problem.Invalid, `fields.owner.reference: there is no object "persn"`},
		{"update_metadata", ref("object", "ticket", `"operations":[{"op":"remove","path":"/fields/due"},{"op":"remove","path":"/fields/dew"}]`), problem.Invalid, "operations.1"},
		{"delete_metadata", ref("object", "memo", ""), problem.NotFound, "no object"},
		{"discard_draft", ref("object", "person", ""), problem.NotFound, "has no draft"},
		{"register_flow", `{"flow":{"label":"No name"}}`, problem.Invalid, "name: the name is missing"},
	} {
		f.refuse(c.tool, c.arguments, c.code, c.word)
	}
}

func TestConcurrentPatchesAllSurvive(t *testing.T) {
	f := withTickets(t)
	var writers sync.WaitGroup
	for i := range 32 {
		writer := f.as(f.Agent(f.Admin))
		writers.Go(func() {
			if _, err := writer.try("update_metadata", ref("object", "ticket", fmt.Sprintf(`"patch":{"fields":{"extra_%d":{"type":"text"}}}`, i))); err != nil {
				t.Error(err)
			}
			if _, err := writer.try("update_metadata", ref("object", "ticket", `"patch":{"fields":{"bad":{"type":"txet"}}}`)); err == nil {
				t.Error("a bad patch was accepted")
			}
		})
	}
	writers.Wait()
	f.Publish()
	f.has(f.call("describe_object", `{"objectName":"ticket"}`), "fields.#", "38", "draft", "")
}

func TestStaleRevisionIsAConflict(t *testing.T) {
	a := withTickets(t)
	b := a.as(a.Agent(a.Admin))
	seen := `,"ifRevision":` + a.call("describe_metadata", ref("object", "ticket", "")).Get("revision").Raw
	current := a.call("update_metadata", ref("object", "ticket", `"patch":{"label":"A"}`+seen)).Get("revision").Str
	b.refuse("update_metadata", ref("object", "ticket", `"patch":{"label":"B"}`+seen), problem.Conflict, current)

	published := b.call("describe_metadata", ref("object", "ticket", `"state":"published"`))
	b.refuse("discard_draft", ref("object", "ticket", `"ifRevision":`+published.Get("revision").Raw), problem.Conflict)
}

func TestAnotherWritersDraftIsNotOverwrittenUnseen(t *testing.T) {
	a := withTickets(t)
	b := a.as(a.Agent(a.Admin))
	changed := strings.Replace(noteFlow, "Has a date", "Dated", 1)
	revision := a.call("register_flow", `{"flow":`+noteFlow+`}`).Get("revision")

	b.has(b.call("register_flow", `{"flow":`+noteFlow+`}`), "status", "unchanged")
	b.refuse("register_flow", `{"flow":`+changed+`}`, problem.Conflict, revision.Str)
	b.refuse("delete_metadata", ref("flow", "note_due", ""), problem.Conflict)
	b.refuse("discard_draft", ref("flow", "note_due", ""), problem.Conflict)
	b.call("register_flow", `{"flow":`+changed+`,"ifRevision":`+revision.Raw+`}`)

	a.refuse("discard_draft", ref("flow", "note_due", ""), problem.Conflict)
	a.call("update_metadata", ref("flow", "note_due", `"patch":{"label":"Patched"}`))
	a.has(a.call("discard_draft", ref("flow", "note_due", "")), "status", "discarded")
}

func TestScopesHoldInTheService(t *testing.T) {
	f := withTickets(t)
	f.call("register_flow", `{"flow":`+noteFlow+`}`)
	flowWrites := map[string]string{
		"create_metadata": ref("flow", "other", `"definition":`+strings.Replace(noteFlow, "note_due", "other", 1)),
		"update_metadata": ref("flow", "note_due", `"patch":{"label":"X"}`),
		"delete_metadata": ref("flow", "note_due", ""),
		"discard_draft":   ref("flow", "note_due", ""),
		"register_flow":   `{"flow":` + noteFlow + `}`,
	}
	reader, drafter := f.as(f.Agent(f.Admin, auth.MetadataRead, auth.DataRead)), f.as(f.Agent(f.Admin, auth.MetadataWrite))
	for tool, arguments := range flowWrites {
		reader.refuse(tool, arguments, problem.Forbidden, "write")
		drafter.refuse(tool, arguments, problem.Forbidden, "automation:flow:write")
	}
	drafter.refuse("describe_metadata", ref("object", "ticket", ""), problem.Forbidden, "metadata:read")
}

func TestDeletion(t *testing.T) {
	f := withTickets(t)
	f.call("create_metadata", ref("object", "memo", `"definition":`+memo))
	f.mentions(f.call("delete_metadata", ref("object", "memo", "")).Get("summary").Str, "never published")

	f.mentions(lines(f.call("delete_metadata", ref("object", "person", "")).Get("warnings")), "object.ticket.fields.owner.reference")
	f.has(f.call("list_metadata", `{"state":"draft"}`), "items.#.[name,op]", `[["person","delete"]]`)
	f.has(f.call("describe_object", `{"objectName":"person"}`), "state", "published", "draft.op", "delete")
	f.refuse("update_metadata", ref("object", "person", `"patch":{"label":"X"}`), problem.NotFound, "discard_draft")
	f.call("discard_draft", ref("object", "person", ""))
	f.has(f.call("verify_drafts", `{}`), "ok", "true", "drafts", "0")
}

func TestDraftAgainstALockIsFlagged(t *testing.T) {
	f := newFixture(t)
	f.Publish(apptest.Item("object", "memo", `{"protection":{"lock":"no-delete","reason":"Audited"},"fields":{"text":{"type":"text"}}}`))
	if warnings := f.Patch("object", "memo", `{"label":"Note"}`).Warnings; strings.Contains(fmt.Sprint(warnings), "Audited") {
		t.Errorf("a change is allowed, yet got %v", warnings)
	}
	f.Delete("object", "memo")
	f.mentions(lines(f.review("object", "memo").Get("warnings")), `"Audited"`)
}

func TestSummaryMayBeDraftedBeforeItsChild(t *testing.T) {
	f := newFixture(t)
	parent := f.call("create_metadata", ref("object", "order", `"definition":{"fields":{"total":{"type":"summary","summaryOperations":{"object":"line","field":"price","function":"sum"}}}}`))
	f.mentions(lines(parent.Get("warnings")), "line")
	f.refused(f.publishAs(f.Admin, f.Pending()), problem.Invalid, "object.order.fields.total")
	f.Publish(apptest.Item("object", "line", `{"fields":{"price":{"type":"number"},"order":{"type":"master_detail","reference":"order"}}}`))
}

func TestProposeAndDryRunStoreNothing(t *testing.T) {
	f := withTickets(t)
	f.call("create_record", `{"objectName":"ticket","data":{"subject":"A","due":"2027-05-01"}}`)
	f.call("create_record", `{"objectName":"ticket","data":{"subject":"B"}}`)
	before := string(f.dump())

	proposal := f.call("propose_flow", `{"flow":`+noteFlow+`}`)
	f.has(proposal, "ok", "true", "name", "note_due")
	f.mentions(proposal.Get("preview").Str, "ticket")
	misspelt := f.call("propose_flow", `{"flow":`+strings.Replace(noteFlow, "record.due", "record.deu", 1)+`}`)
	f.has(misspelt, "ok", "false", "errors.#", "1")
	f.mentions(lines(misspelt.Get("errors")), "nodes.begin.config.condition: ", `"due"`)
	f.has(f.call("register_flow", `{"dryRun":true,"flow":`+noteFlow+`}`), "status", "dry_run", "matched", "1", "samples.0.writes.0.fields.notes", "Has a date")
	if before != string(f.dump()) {
		t.Error("the store changed")
	}
}
