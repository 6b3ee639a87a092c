package authoring_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// pages gathers what is at a path of each page of an answer. arguments has a %s for the cursor.
func (f *fixture) pages(tool, arguments, path string) (all []gjson.Result, count int) {
	f.t.Helper()
	for cursor := ""; count == 0 || cursor != ""; count++ {
		page := f.call(tool, fmt.Sprintf(arguments, cursor))
		all, cursor = append(all, page.Get(path).Array()...), page.Get("nextCursor").Str
	}
	return all, count
}

func (f *fixture) eachOnce(all []gjson.Result, want int) {
	f.t.Helper()
	seen := map[string]bool{}
	for _, element := range all {
		seen[element.Raw] = true
	}
	if len(all) != want || len(seen) != want {
		f.t.Errorf("got %d, of which %d differ; want %d", len(all), len(seen), want)
	}
}

func TestDescribeObjectFollowsDraftsAndPublishing(t *testing.T) {
	f := withTickets(t)
	const arguments = `{"objectName":"ticket"}`
	f.has(f.call("describe_object", arguments), "fields.#.name", `["subject","status","due","amount","notes","owner"]`, "draft", "",
		"fields.0.required", "true", "fields.1.options.#.value", `["open","closed"]`, "fields.5.reference", "person", "enableFeatures", "{}")

	f.Patch("object", "ticket", `{"fields":{"notes":null,"urgent":{"type":"boolean"}}}`)
	f.Draft(apptest.Item("object", "memo", memo))
	f.has(f.call("describe_object", arguments), "fields.4.name", "notes", "draft.fields.#.name", `["urgent"]`, "draft.removedFields", `["notes"]`)
	f.has(f.call("describe_object", `{"objectName":"memo"}`), "state", "draft", "fields.0.name", "text")
	f.has(f.call("list_objects", `{}`), "objects.#.[name,state,draft.op]", `[["memo","draft"],["person","published"],["ticket","published","update"]]`)

	dataOnly := f.as(f.Agent(f.Admin, auth.DataRead))
	f.has(dataOnly.call("describe_object", arguments), "draft", "")
	f.has(dataOnly.call("list_objects", `{}`), "totalCount", "2")
	dataOnly.refuse("describe_object", `{"objectName":"memo"}`, problem.NotFound)

	f.Publish()
	f.has(f.call("describe_object", arguments), "fields.5.name", "urgent", "draft", "")
	f.has(f.call("list_objects", `{}`), "objects.#.state", `["published","published","published"]`)
	f.Delete("object", "memo")
	f.has(f.call("list_objects", `{}`), "objects.#.[name,draft.op]", `[["memo","delete"],["person"],["ticket"]]`)
}

func TestMemberSeesOnlyTheSchemaThatTheirRightsReach(t *testing.T) {
	f := withTickets(t)
	f.Publish(apptest.Item("permission", "clerk", `{"objects":{"ticket":{"allowRead":true}},"fields":{"ticket.amount":{"readable":false}}}`))
	f.call("describe_object", `{"objectName":"ticket"}`) // the full answer is now kept
	member := f.as(f.Agent(f.NewUser("member", auth.Member, "clerk")))

	f.has(member.call("list_objects", `{}`), "objects.#.[name,fieldCount]", `[["ticket",5]]`)
	f.has(member.call("describe_object", `{"objectName":"ticket"}`), "fields.#.name", `["subject","status","due","notes","owner"]`)
	member.refuse("describe_object", `{"objectName":"person"}`, problem.NotFound, "use one of ticket")
}

func TestEachTypeIsDescribedWithinOneAnswer(t *testing.T) {
	f := newFixture(t)
	for _, itemType := range metadata.Types {
		if page := f.call("describe_type", `{"type":"`+string(itemType)+`"}`); !page.Get("example").IsObject() {
			t.Errorf("%s has no example", itemType)
		}
	}
}

func TestBuiltInItemsCanBeReadButNotWritten(t *testing.T) {
	f := newFixture(t)
	const skill = `{"label":"Guide","tools":[]}`
	f.Drafts.SetBuiltIn(func(*catalog.Catalog) []catalog.Item {
		return []catalog.Item{{Key: metadata.Key{Type: "skill", Name: "guide"}, Raw: []byte(skill)}, {Key: metadata.Key{Type: "agent", Name: "ask"}, Raw: []byte(`{}`)}}
	})
	f.Draft(apptest.Item("skill", "own", skill))
	f.has(f.call("list_metadata", `{"type":"skill"}`), "items.#.[name,packageId]", `[["guide","platform"],["own","default"]]`)
	f.has(f.call("list_metadata", `{}`), "items.#", "1")
	f.has(f.call("describe_metadata", ref("agent", "ask", "")), "state", "published", "definition", "{}")
	f.refuse("describe_metadata", ref("agent", "aks", ""), problem.NotFound, `did you mean "ask"`)
	f.refuse("create_metadata", ref("skill", "guide", `"definition":`+skill), problem.ReadOnly)
	f.refuse("update_metadata", ref("agent", "ask", `"patch":{"label":"X"}`), problem.ReadOnly, "skill")
	f.refuse("delete_metadata", ref("skill", "guide", ""), problem.ReadOnly)
}

func TestDescribeByPath(t *testing.T) {
	f := withTickets(t)
	f.Draft(apptest.Item("flow", "note_due", noteFlow), apptest.Item("permission", "clerk", `{"objects":{},"fields":{"ticket.amount":{"readable":false}}}`))
	for _, path := range []string{"nodes.note.label", "nodes.1.label", "/nodes/note/label"} {
		f.has(f.call("describe_metadata", ref("flow", "note_due", `"path":"`+path+`"`)), "definition", "Note")
	}
	f.has(f.call("describe_metadata", ref("permission", "clerk", `"path":"fields.ticket.amount"`)), "definition", `{"readable":false}`)
	f.refuse("describe_metadata", ref("flow", "note_due", `"path":"nodes.ntoe"`), problem.NotFound, `did you mean "note"`)
	f.refuse("describe_metadata", ref("flow", "note_due", `"state":"published"`), problem.NotFound, "only drafted")
}

func TestLargeItemIsOutlinedAndPaged(t *testing.T) {
	f := newFixture(t)
	fields := make([]string, 1000)
	for i := range fields {
		fields[i] = fmt.Sprintf(`"field_%d_%s":{"type":"text","label":"Field"}`, i, strings.Repeat("x", 80))
	}
	text := strings.Repeat("审批", 20000)
	f.Publish(apptest.Item("object", "wide", `{"description":"`+text+`","fields":{`+strings.Join(fields, ",")+`}}`))

	f.has(f.call("describe_metadata", ref("object", "wide", "")), "definition", "", "outline", `["description","fields"]`)
	paths, _ := f.pages("describe_metadata", ref("object", "wide", `"path":"fields","cursor":"%s"`), "outline")
	f.eachOnce(paths, 1000)
	f.has(f.call("describe_metadata", ref("object", "wide", `"path":`+paths[999].Raw)), "definition.type", "text")

	pieces, _ := f.pages("describe_metadata", ref("object", "wide", `"path":"description","cursor":"%s"`), "text")
	var joined strings.Builder
	for _, piece := range pieces {
		joined.WriteString(piece.Str)
	}
	if joined.String() != text {
		t.Error("the pieces do not make up the text")
	}
	names, _ := f.pages("describe_object", `{"objectName":"wide","cursor":"%s"}`, "fields.#.name")
	f.eachOnce(names, 1000)
}

func TestListsGiveEachItemOnce(t *testing.T) {
	f := newFixture(t)
	var live, drafted []authoring.Item
	for i := range 600 {
		item := apptest.Item("object", fmt.Sprint("object_", i), fmt.Sprintf(`{"label":"Thing %d %s","fields":{"name":{"type":"text"}}}`, i, strings.Repeat("x", 100)))
		if i%3 == 0 {
			drafted = append(drafted, item)
		} else {
			live = append(live, item)
		}
	}
	f.Publish(append(live, apptest.Item("position", "manager", `{"label":"Manager"}`))...)
	f.Draft(drafted...)
	f.Patch("object", "object_1", `{"label":"Special"}`)

	for arguments, want := range map[string]int{"": 601, `,"type":"object"`: 600, `,"state":"draft"`: 201, `,"state":"published"`: 401, `,"search":"SPECIAL"`: 1} {
		names, _ := f.pages("list_metadata", `{"cursor":"%s"`+arguments+`}`, "items.#.name")
		f.eachOnce(names, want)
	}
	names, pages := f.pages("list_objects", `{"cursor":"%s"}`, "objects.#.name")
	if f.eachOnce(names, 600); pages < 2 {
		t.Error("the objects fit one page, so paging went untested")
	}
	f.mentions(lines(f.call("get_context", `{}`).Get("warnings")), "101 more")
	f.refuse("list_metadata", `{"cursor":"nonsense"}`, problem.Invalid, "cursor")
}
