package authoring_test

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func (f *fixture) addTicket(data string) (get string) {
	f.t.Helper()
	return `{"objectName":"ticket","recordId":` + f.call("create_record", `{"objectName":"ticket","data":`+data+`}`).Get("id").Raw + `}`
}

func only(in release.PublishInput, names ...string) release.PublishInput {
	in.Items = slices.DeleteFunc(in.Items, func(item release.PublishItem) bool { return !slices.Contains(names, item.Key().String()) })
	return in
}

func TestOnlyAPublisherPublishes(t *testing.T) {
	f := withTickets(t)
	f.Patch("object", "ticket", `{"label":"Case"}`)
	author := f.NewUser("author", auth.Author)
	for _, h := range []auth.Human{{}, author} {
		f.refused(f.publishAs(h, f.Pending()), problem.Forbidden)
		f.refused(f.rollbackAs(h, 1), problem.Forbidden)
	}
	f.check(f.publishAs(f.NewUser("publisher", auth.Publisher), f.Pending())())
	f.has(f.call("describe_object", `{"objectName":"ticket"}`), "label", "Case")
}

func TestStaleReviewPublishesNothing(t *testing.T) {
	f := withTickets(t)
	f.Draft(apptest.Item("object", "memo", memo))
	f.Patch("object", "ticket", `{"label":"Case"}`)
	shown := f.Pending()
	f.call("update_metadata", ref("object", "ticket", `"patch":{"label":"Unseen"}`))
	f.refused(f.publishAs(f.Admin, shown), problem.Conflict, "object.ticket: the draft changed")

	shown = f.Pending()
	f.Publish()
	f.refused(f.publishAs(f.Admin, shown), problem.Conflict, "no such draft")
}

func TestPartOfTheDraftsPublishesOnlyWithWhatItNeeds(t *testing.T) {
	f := withTickets(t)
	f.Publish(apptest.Item("view", "ticket", ticketView))
	f.Patch("object", "ticket", `{"fields":{"due":null,"start":{"type":"datetime"}}}`)
	f.Patch("view", "ticket", `{"list":{"sort":[{"field":"start","order":"asc"}]}}`)
	f.Draft(apptest.Item("object", "memo", memo))

	review, err := f.Releases.ReviewPart(t.Context(), f.agent, everyDraft)
	f.check(err)
	f.has(f.json(review.Drafts), "#.needs.#.type", `[[],["view"],["object"]]`)
	f.refused(f.publishAs(f.Admin, only(f.Pending(), "object/ticket")), problem.Invalid, "view.ticket.list.sort")
	f.refused(f.publishAs(f.Admin, only(f.Pending(), "view/ticket")), problem.Invalid, "view.ticket.list.sort")
	f.check(f.publishAs(f.Admin, only(f.Pending(), "object/ticket", "view/ticket"))())
	f.has(f.json(f.Pending()), "items.#.name", `["memo"]`)
}

func TestWideningAccessAndSystemFlowsNeedAnAdmin(t *testing.T) {
	f := withTickets(t)
	publisher := f.NewUser("publisher", auth.Publisher)
	for _, item := range []authoring.Item{
		apptest.Item("permission", "clerk", `{"isDefault":true,"objects":{"ticket":{"allowRead":true,"allowEdit":true}}}`),
		apptest.Item("flow", "note_due", strings.Replace(noteFlow, `"type":"record_change"`, `"type":"record_change","runAs":"system"`, 1)),
	} {
		f.Draft(item)
		f.refused(f.publishAs(publisher, f.Pending()), problem.Forbidden, "only an admin")
		f.Publish()
	}
	f.Patch("permission", "clerk", `{"objects":{"ticket":{"allowEdit":false}}}`)
	f.check(f.publishAs(publisher, f.Pending())())
	f.refused(f.rollbackAs(publisher, 4), problem.Forbidden, "only an admin")
	f.Rollback(4)
}

func TestAPublisherIsShownWhatAFlowDoesWithItsUsersRights(t *testing.T) {
	f := withTickets(t)
	f.Publish(apptest.Item("flow", "list_people", `{"label":"List","type":"autolaunched","edges":[{"id":"e","source":"s","target":"n"}],"nodes":[
			{"id":"s","type":"start","label":"S"},{"id":"n","type":"get_record","label":"N","config":{"objectName":"person","limit":9}}]}`))
	publisher := f.NewUser("publisher", auth.Publisher)
	for _, c := range []struct{ nodeType, config, shown string }{
		{"update_record", `"objectName":"ticket","filter":{"id":"{record.id}"},"fields":{"notes":"x"}`, ""},
		{"create_record", `"objectName":"person","fields":{"name":"{record.subject}"}`, ""},
		{"update_record", `"objectName":"person","filter":{"id":"{record.owner}"},"fields":{"name":"x"}`, "It can change records of"},
		{"get_record", `"objectName":"ticket","limit":9,"filter":{"owner":"{record.owner}","status":"open"}`, "It can read records of"},
		{"subflow", `"flowName":"list_people"`, "It can read records of"},
		{"delete_record", `"objectName":"ticket","multi":true,"filter":{"owner":{"$ne":"{record.owner}"}}`, "It can delete records of"},
	} {
		const step = `"update_record","label":"Note","config":{"objectName":"ticket","filter":{"id":"{record.id}"},"fields":{"notes":"Has a date"}}`
		f.Draft(apptest.Item("flow", "note_due", strings.Replace(noteFlow, step, `"`+c.nodeType+`","label":"Note","config":{`+c.config+`}`, 1)))
		risks := f.as(publisher.Principal()).review("flow", "note_due").Get("risks").Raw
		if strings.Contains(risks, "runs_as_user") != (c.shown != "") || !strings.Contains(risks, c.shown) {
			t.Errorf("%s: the risks are %s", c.config, risks)
		}
		f.check(f.publishAs(publisher, f.Pending())())
	}
}

func TestFourEyes(t *testing.T) {
	f := newFixture(t, func(cfg *services.Config) { cfg.Authoring.FourEyes = true })
	second, third := f.NewUser("second", auth.Publisher), f.NewUser("third", auth.Publisher)
	f.call("create_metadata", ref("object", "memo", `"definition":`+memo))
	f.as(second.Principal()).call("update_metadata", ref("object", "memo", `"patch":{"label":"Note"}`))

	f.has(f.review("object", "memo"), "authors.#.[principalKind,client]", `[["agent","test key"],["human","console"]]`, "barred", "true")
	f.refused(f.publishAs(f.Admin, f.Pending()), problem.Forbidden, "four eyes")
	f.refused(f.publishAs(second, f.Pending()), problem.Forbidden, "four eyes")
	f.check(f.publishAs(third, f.Pending())())

	// A writer may take their work back, but never put it live again.
	for _, live := range []uint64{1, 3} {
		f.check(f.rollbackAs(second, live)())
		f.refused(f.rollbackAs(second, live+1), problem.Forbidden, "release 1", "four eyes")
		f.check(f.rollbackAs(third, live+1)())
	}
}

func TestRemovalIsCountedBlockedWhileUsedAndUndone(t *testing.T) {
	f := withTickets(t)
	var last string
	for range 40 {
		last = f.addTicket(`{"subject":"A","notes":"kept"}`)
	}
	f.call("register_flow", `{"flow":`+noteFlow+`}`)
	f.Publish()

	f.mentions(strings.Join(f.Patch("object", "ticket", `{"fields":{"notes":null}}`).Warnings, "\n"), "flow.note_due.nodes.note.config.fields.notes")
	f.Delete("object", "person") // leaves the draft of ticket with an error
	f.mentions(f.review("object", "person").Get("errors").Raw, "object.ticket.fields.owner")
	f.mentions(f.review("object", "ticket").Get("risks").Raw, "40")
	f.as(f.Admin.Principal()).call("discard_draft", ref("object", "person", ""))
	review := f.review("object", "ticket")
	f.mentions(review.Get("errors").Raw, "flow.note_due")
	if uncounted := f.as(f.Agent(f.Admin, auth.MetadataRead)).review("object", "ticket").Get("risks").Raw; strings.Contains(uncounted, "40") {
		t.Errorf("a caller who may read no record is told %s", uncounted)
	}
	f.has(f.call("verify_drafts", `{}`), "ok", "false")
	f.refused(f.publishAs(f.Admin, f.Pending()), problem.Invalid, "flow.note_due")
	f.has(f.call("get_record", last), "notes", "kept")

	f.Delete("flow", "note_due")
	removal := f.Publish()
	f.has(f.call("get_record", last), "notes", "")
	f.Rollback(removal)
	f.has(f.call("get_record", last), "notes", "kept")
}

func TestRenameKeepsValuesAndListsEveryReference(t *testing.T) {
	f := withTickets(t)
	record := f.addTicket(`{"subject":"A","due":"2027-05-01"}`)
	f.Publish(apptest.Item("view", "ticket", ticketView), apptest.Item("flow", "note_due", noteFlow))
	f.has(f.call("describe_metadata", ref("object", "ticket", "")), "usedBy.#.type", `["flow","view"]`)

	renamed := f.Patch("object", "ticket", `{"fields":{"due":null,"due_on":{"type":"date"}}}`)
	f.mentions(strings.Join(renamed.Warnings, "\n"), `"renamedFrom": "due"`, "view.ticket.list.sort", "flow.note_due.nodes.begin")
	f.mentions(f.Patch("object", "ticket", `{"fields":{"due_on":{"renamedFrom":"deu"}}}`).Warnings[0], `did you mean "due"`)
	f.Patch("object", "ticket", `{"fields":{"due_on":{"renamedFrom":"due"}}}`)
	f.refused(f.publishAs(f.Admin, f.Pending()), problem.Invalid, "view.ticket", "flow.note_due")

	release := f.Publish(apptest.Item("view", "ticket", strings.Replace(ticketView, "due", "due_on", 1)),
		apptest.Item("flow", "note_due", strings.Replace(noteFlow, "record.due", "record.due_on", 1)))
	f.has(f.call("get_record", record), "due_on", "2027-05-01")
	f.Rollback(release)
	f.has(f.call("get_record", record), "due", "2027-05-01", "due_on", "")
}

func TestChangeThatStoredRecordsViolateIsRefused(t *testing.T) {
	f := withTickets(t)
	f.addTicket(`{"subject":"A"}`)
	f.Patch("object", "ticket", `{"fields":{"notes":{"required":true}}}`)
	f.mentions(lines(f.call("verify_drafts", `{}`).Get("errors")), "object.ticket.fields.notes")
	f.refused(f.publishAs(f.Admin, f.Pending()), problem.Invalid, "object.ticket.fields.notes", "1 ")
}

func TestNewFieldNeverShowsAnOldOnesValues(t *testing.T) {
	f := withTickets(t)
	f.Patch("object", "ticket", `{"fields":{"first":{"type":"text"}}}`)
	added := f.Publish()
	record := f.addTicket(`{"subject":"A","first":"old"}`)
	f.Rollback(added)
	f.Patch("object", "ticket", `{"fields":{"first":{"type":"text"}}}`)
	f.Publish()
	f.has(f.call("get_record", record), "subject", "A", "first", "")
}

func TestDeletedObjectKeepsItsRecordsAndItsKeys(t *testing.T) {
	f := withTickets(t)
	record := f.addTicket(`{"subject":"A"}`)
	f.Delete("object", "ticket")
	deletion := f.Publish()
	recreation := f.Publish(apptest.Item("object", "ticket", ticket))
	f.has(f.call("query_records", `{"objectName":"ticket"}`), "total", "0")

	f.refused(f.rollbackAs(f.Admin, deletion), problem.Conflict, "a later release")
	f.Rollback(recreation)
	restoration := f.Rollback(deletion)
	f.has(f.call("get_record", record), "subject", "A")

	// A key given out between two restorations stays spent.
	f.Patch("object", "ticket", `{"fields":{"first":{"type":"text"}}}`)
	f.Rollback(f.Publish())
	f.Rollback(restoration)
	f.Rollback(deletion)
	if last := f.Snapshot().Live.Object("ticket").LastKey; last != 7 {
		t.Errorf("the last key is %d, want 7", last)
	}
}

func TestRollback(t *testing.T) {
	f := withTickets(t)
	f.Patch("object", "ticket", `{"label":"Case"}`)
	second := f.Publish()
	before := f.Patch("object", "ticket", `{"icon":"box"}`).Revision
	f.refused(f.rollbackAs(f.Admin, 1), problem.Conflict, "object.ticket")
	f.refused(f.rollbackAs(f.Admin, 9), problem.NotFound)

	f.Rollback(second)
	f.refused(f.rollbackAs(f.Admin, second), problem.Conflict)
	review := f.review("object", "ticket")
	f.has(review, "changes.#.path", `["label","icon"]`)
	if review.Get("revision").Str == before {
		t.Error("the draft kept its revision though the live version moved")
	}
	releases, err := f.Releases.List(t.Context(), f.agent, authoring.PageInput{})
	f.check(err)
	f.has(f.json(releases), "releases.#.release", "[3,2,1]", "releases.0.rollbackOf", "2", "releases.2.items.#.op", `["create","create"]`)
	history, err := f.Releases.History(t.Context(), f.agent, release.HistoryInput{ItemRef: authoring.ItemRef{Type: "object", Name: "ticket"}})
	f.check(err)
	f.has(f.json(history), "versions.#.after.label", `["Ticket","Case","Ticket"]`)
}

func TestRollbackMayNotBreakALaterItem(t *testing.T) {
	f := withTickets(t)
	f.Publish(apptest.Item("view", "ticket", ticketView))
	f.refused(f.rollbackAs(f.Admin, 1), problem.Invalid, "view.ticket")
}

func TestFailingFlowTestBlocksPublishingButNotRollback(t *testing.T) {
	f := withTickets(t)
	flowRelease := f.Publish(apptest.Item("flow", "note_due", noteFlow))
	f.Publish(apptest.Item("flow_test", "notes_a_date", `{"flow":"note_due","record":{"subject":"A","due":"2027-05-01"},
		"expect":{"writes":[{"op":"update","object":"ticket","fields":{"notes":"Has a date"}}]}}`))

	f.Draft(apptest.Item("flow", "note_due", strings.Replace(noteFlow, "Has a date", "Other", 1)))
	f.has(f.call("verify_drafts", `{}`), "ok", "false", "tests.#.[name,passed]", `[["notes_a_date",false]]`)
	f.mentions(lines(f.review("flow", "note_due").Get("errors")), "flow_test.notes_a_date")
	f.refused(f.publishAs(f.Admin, f.Pending()), problem.Invalid, "flow_test.notes_a_date")
	f.Rollback(flowRelease)
}

func TestTwoNodesPublishAtOnce(t *testing.T) {
	f := newFixture(t)
	var cfg services.Config
	cfg.Locate("http://127.0.0.1:8787", t.TempDir())
	nodes := []*services.App{f.App.App, services.New(f.DB, f.Now, cfg)}
	f.Draft(manyItems(40)...)
	var publishers sync.WaitGroup
	for i, object := range f.Pending().Items[:20] {
		publishers.Go(func() {
			if _, err := nodes[i%2].Releases.Publish(t.Context(), f.Admin, release.PublishInput{Items: []release.PublishItem{object}}); err != nil {
				t.Error(err)
			}
		})
	}
	publishers.Wait()
	if release := f.Publish(); release != 21 {
		t.Errorf("the views are release %d, want 21", release)
	}
	ids := map[uint64]bool{}
	for object := range f.Snapshot().Live.All("object") {
		ids[object.Layout.ID] = true
	}
	if len(ids) != 20 {
		t.Errorf("20 objects have %d ids", len(ids))
	}
}

func TestDeletingOrRollingBackAFlowCancelsItsWaitingRuns(t *testing.T) {
	f := withTickets(t)
	waits := strings.Replace(noteFlow, `"type":"end"`, `"type":"wait","waitEventConfig":{"eventType":"timer","timerDuration":"P1D"}`, 1)
	f.Publish(apptest.Item("flow", "note_due", waits))
	f.addTicket(`{"subject":"A","due":"2027-05-01"}`)
	f.Patch("flow", "note_due", `{"label":"Changed"}`)
	change := f.Publish()
	f.has(f.call("list_flow_runs", `{"status":"waiting"}`), "runs.#", "1")

	detail, err := f.Releases.Get(t.Context(), f.agent, release.Ref{Release: change})
	f.check(err)
	f.has(f.json(detail), "waitingRuns", "1", "changes.0.changes.0.path", "label")
	f.Rollback(change)
	f.has(f.call("list_flow_runs", `{"status":"waiting"}`), "runs.#", "0")

	f.addTicket(`{"subject":"B","due":"2027-05-01"}`)
	f.Delete("flow", "note_due")
	f.has(f.review("flow", "note_due"), `risks.#(kind=="cancels_runs").message`, "Cancels this flow's waiting runs: 1.")
	f.Publish()
	f.has(f.call("list_flow_runs", `{"status":"waiting"}`), "runs.#", "0")
}

func TestSeedIsVerifiedAndInserted(t *testing.T) {
	f := withTickets(t)
	f.Patch("object", "person", `{"validations":[{"type":"script","name":"no_x","condition":"record.name == 'x'","message":"Not x"}]}`)
	f.Draft(apptest.Item("seed", "person", `{"object":"person","records":[{"name":"x"}]}`))
	f.mentions(lines(f.call("verify_drafts", `{}`).Get("errors")), "Not x")
	f.refused(f.publishAs(f.Admin, f.Pending()), problem.Invalid, "Not x")
	f.Publish(apptest.Item("seed", "person", `{"object":"person","records":[{"name":"y"}]}`))
	f.has(f.call("query_records", `{"objectName":"person"}`), "records.#.name", `["y"]`)
}

func TestFeedbackReachesTheAgent(t *testing.T) {
	f := withTickets(t)
	item := authoring.ItemRef{Type: "object", Name: "ticket"}
	f.Patch("object", "ticket", `{"label":"Case"}`)
	f.check(f.Describe.SetEditing(t.Context(), f.Admin, item))
	_, err := f.Drafts.Comment(t.Context(), f.NewUser("reviewer", auth.Publisher), draft.CommentInput{Item: item, Text: "Call it Issue", RequestChanges: true})
	f.check(err)

	f.has(f.call("get_context", `{}`), "principalKind", "agent", "activePackage", "default", "editing.name", "ticket", "drafts.#.op", `["update"]`,
		"feedback.#.[name,comment,changesRequested,outdated]", `[["ticket","Call it Issue",true]]`)
	f.has(f.as(f.Agent(f.Admin, auth.DataRead)).call("get_context", `{}`), "editing", "", "drafts", "[]", "feedback", "[]")
	f.Patch("object", "ticket", `{"label":"Issue"}`)
	f.has(f.call("get_context", `{}`), "feedback.0.outdated", "true")
	f.Publish()
	f.has(f.call("get_context", `{}`), "drafts", "[]", "feedback", "[]")
}
