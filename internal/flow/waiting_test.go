package flow_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring/release"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

func TestARunResumesOnTheVersionItStartedWith(t *testing.T) {
	w := newWorld(t)
	for _, version := range []string{"v1", "v2", "v3"} {
		w.Publish(newFlow("f", "", onCreate, "", timer("nap_"+version, "P1D"), write("a", version+":{subject}")))
		w.create("ticket", `{"subject":"`+version+`"}`)
		w.Advance(time.Minute)
	}
	w.after(23 * time.Hour)
	w.wantNotes("")
	w.after(time.Hour)
	w.wantNotes("v1:v1 v2:v2 v3:v3")
}

func TestARunResumesUnderTheCurrentSchemaAndRights(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", "", onCreate, "", timer("nap", "PT1M"), setOwn("u", `{"notes":"late"}`)))
	clerk := w.NewUser("clerk", auth.Member, "clerk").Principal()
	start := func() {
		_, err := w.createAs(clerk, "ticket", `{"subject":"a"}`)
		w.must(err)
	}
	start()
	w.Patch(metadata.TypePermission, "clerk", `{"objects":{"ticket":{"allowEdit":false}}}`)
	w.Publish()
	w.after(time.Minute)
	w.wantRun("f", flow.Failed, "nodes.u: ")

	start()
	w.Patch(metadata.TypeObject, "ticket", `{"fields":{"notes":null}}`)
	w.Publish(newFlow("f", "", onCreate, "", write("a", "new")))
	w.after(time.Minute)
	w.wantRun("f", flow.Failed, "no longer fits the schema")
}

func TestRemovingAFlowCancelsItsRuns(t *testing.T) {
	for name, remove := range map[string]func(w *world, release uint64){
		"rollback": func(w *world, release uint64) { w.Rollback(release) },
		"deletion": func(w *world, _ uint64) { w.Delete(metadata.TypeFlow, "f"); w.Publish() },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			number := w.Publish(newFlow("f", "", onCreate, "", approvalNode(`"approvers":[{"type":"user","value":"admin@example.com"}]`), write("a", "late")))
			id := w.create("ticket", `{"subject":"a"}`)
			detail, err := w.Releases.Get(t.Context(), w.admin, release.Ref{Release: number})
			w.must(err)
			w.equal("waiting runs", detail.WaitingRuns, 1)
			remove(w, number)
			w.wantRun("f", flow.Failed, "cancelled because")
			w.update("ticket", id, `{"subject":"no longer locked"}`)
			w.contains("the submitter's inbox", w.inbox(w.Admin), "Your request was cancelled")
			w.wantOnlySpaces("rn")
		})
	}
}

// wantNothingLeft checks that the store holds nothing of flows but their history.
func (w *world) wantNothingLeft() {
	w.t.Helper()
	w.wantOnlySpaces("r")
}

// wantNoRunLeft also allows the flows' versions, which go with their next release.
func (w *world) wantNoRunLeft() {
	w.t.Helper()
	w.wantOnlySpaces("rv")
}

func (w *world) wantOnlySpaces(letters string) {
	w.t.Helper()
	var left []string
	w.must(w.DB.View(w.t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Prefix([]byte("f")), func(key, _ []byte) bool {
			if strings.IndexByte(letters, key[1]) < 0 {
				left = append(left, fmt.Sprintf("%q", key))
			}
			return true
		})
	}))
	w.equal("the keys left", left, "[]")
}

func TestAScheduleFiresOnceForEachDueTime(t *testing.T) {
	w := newWorld(t)
	release := w.Publish(newFlow("f", asSystem, `{"schedule":{"type":"cron","expression":"0 9 * * *","timezone":"America/New_York"}}`, "", write("a", "tick")))
	notesAfter := func(d time.Duration, want int) {
		t.Helper()
		w.after(d)
		w.equal("runs", w.all("note").Get("#"), want)
	}
	notesAfter(2*time.Hour-time.Second, 0) // the clock starts at 7:00 in New York
	notesAfter(time.Second, 1)
	notesAfter(time.Hour, 1)
	notesAfter(3*24*time.Hour, 4) // times missed while the server was down
	notesAfter(22*time.Hour, 5)   // summer time has begun
	notesAfter(1000*24*time.Hour, 105)
	w.Rollback(release)
	notesAfter(48*time.Hour, 105)
	w.wantNothingLeft()
}

func TestIntervalAndOnceSchedules(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("often", asSystem, `{"schedule":{"type":"interval","intervalMs":3600000}}`, "", write("a", "often")),
		newFlow("once", asSystem, `{"schedule":{"type":"once","at":"`+apptest.Epoch.Add(90*time.Minute).Format(time.RFC3339)+`"}}`, "", write("a", "once")))
	w.after(3 * time.Hour)
	w.wantNotes("often once often often")
}

func TestASweepStartsOneRunForEachRecordAndDay(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", asSystem, `{"schedule":"0 13,15 * * *","timeRelative":{"object":"ticket","dateField":"due","offsetDays":[1,3],"filter":{"status":"open"}}}`,
		"", write("a", "{record.subject}@{TODAY()}")))
	for subject, values := range map[string]string{"soon": `"due":"2027-03-13","status":"open"`, "closed": `"due":"2027-03-13","status":"closed"`, "past": `"due":"2027-03-09","status":"open"`, "undated": `"status":"open"`} {
		w.create("ticket", `{"subject":"`+subject+`",`+values+`}`)
	}
	for due, want := range map[string]bool{"2027-03-11": true, "2027-03-12": false} {
		w.equal("a dry run for "+due, w.dryRun(w.admin, `{"name":"f","record":{"subject":"a","status":"open","due":"`+due+`"}}`).Get("triggered"), want)
	}
	for range 4 * 12 {
		w.after(2 * time.Hour)
	}
	w.wantNotes("soon@2027-03-10 soon@2027-03-12")
}

func TestTheHistoryIsBounded(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("busy", "", `{"objectName":"note","triggerType":"record-after-create"}`, "", node("z", "end", "{}")),
		newFlow("waits", "", onCreate, "", loop("each", numbers(2100), write("a", "n"), node("tell", "notify", `{"recipients":"{$User.Id}","title":"n"}`)), timer("nap", "P200D")))
	w.create("ticket", `{"subject":"a"}`)
	w.after(0)
	w.must(w.Flows.Expire(t.Context()))
	seen, notifications := map[string]bool{}, 0
	for in := (flow.ListRunsInput{Flow: "busy", Limit: 1000}); ; {
		page, err := w.Flows.ListRuns(t.Context(), w.admin, in)
		w.must(err)
		for _, run := range page.Runs {
			seen[run.ID] = true
		}
		if in.Cursor = page.NextCursor; in.Cursor == "" {
			break
		}
	}
	for cursor := ""; ; {
		page, err := w.Inbox.Page(t.Context(), w.Admin, cursor)
		w.must(err)
		notifications += len(page.Notifications)
		if cursor = page.NextCursor; cursor == "" {
			break
		}
	}
	w.equal("runs and notifications", []int{len(seen), notifications}, []int{1000, 1000})
	w.Advance(100 * 24 * time.Hour)
	w.must(w.Flows.Expire(t.Context()))
	w.equal("the runs left", join(asJSON(w.runs("")).Get("#.flow")), "waits")
}

func TestARefusalInsideARunHidesWhatTheViewerMayNotRead(t *testing.T) {
	w := newWorld(t)
	w.create("ticket", `{"subject":"a","salary":"98765"}`)
	w.Publish(apptest.Item(metadata.TypePermission, "notes", `{"objects":{"note":{"allowRead":true,"viewAllRecords":true}}}`),
		newFlow("f", asSystem, `{"schedule":"0 13 * * *"}`, "", write("a", "a")),
		newFlow("guard", asSystem, `{"objectName":"note","triggerType":"record-before-create"}`, "",
			node("find", "get_record", `{"objectName":"ticket","filter":{"subject":"a"},"outputVariable":"found"}`), node("no", "end", `{"outcome":"refused","message":"{found.salary}"}`)))
	w.after(time.Hour)
	w.wantRun("f", flow.Failed, "98765")
	page, err := w.Flows.ListRuns(t.Context(), w.Agent(w.NewUser("author", auth.Author, "notes")), flow.ListRunsInput{})
	w.must(err)
	w.equal("runs", len(page.Runs), 2)
	w.lacks("the author's list", page.Runs, "98765")
}

func TestTheHistoryShowsOnlyWhatTheCallerMayRead(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", asSystem, onCreate, "", node("u", "update_record", `{"objectName":"note","filter":{"id":"{record.salary}"},"fields":{"n":1}}`)))
	author := w.NewUser("author", auth.Author, "clerk")
	id, err := w.createAs(author.Principal(), "ticket", `{"subject":"own"}`)
	w.must(err)
	w.create("ticket", `{"subject":"hidden","salary":"98765"}`)
	w.create("ticket", `{"subject":"shared","salary":"98765","owner_id":"`+author.Principal().User.ID+`"}`)
	list := func(p *auth.Principal, in flow.ListRunsInput) string {
		page, err := w.Flows.ListRuns(t.Context(), p, in)
		w.must(err)
		return asJSON(page.Runs).Raw
	}
	w.contains("the admin's list", list(w.admin, flow.ListRunsInput{}), "98765")
	w.lacks("the list without data:read", list(w.Agent(w.Admin, auth.MetadataRead), flow.ListRunsInput{}), "98765")
	seen := list(w.Agent(author), flow.ListRunsInput{})
	w.equal("the author's runs", gjson.Get(seen, "#"), 2)
	w.equal("the oldest", gjson.Get(seen, "1.recordId"), id)
	w.lacks("the author's list", seen+list(w.Agent(author), flow.ListRunsInput{RunID: gjson.Get(seen, "0.id").Str}), "98765")
	w.equal("a member's runs", list(w.NewUser("member", auth.Member, "clerk").Principal(), flow.ListRunsInput{}), "[]")
}

func TestTheHistoryDoesNotCountHiddenRecords(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", asSystem, onCreate, "", loop("each", "[1,2,3]", write("a", "hidden"))),
		newFlow("in_turn", asSystem, `{"objectName":"note","triggerType":"record-after-create"}`, "", node("done", "end", "{}")))
	author := w.Agent(w.NewUser("author", auth.Author, "clerk"), auth.MetadataRead, auth.DataRead, auth.DataWrite)
	_, err := w.createAs(author, "ticket", `{"subject":"own"}`)
	w.must(err)
	page, err := w.Flows.ListRuns(t.Context(), author, flow.ListRunsInput{})
	w.must(err)
	w.equal("the author's runs", join(asJSON(page.Runs).Get("#.flow")), "f")
	page, err = w.Flows.ListRuns(t.Context(), author, flow.ListRunsInput{RunID: page.Runs[0].ID})
	w.must(err)
	w.equal("the author's steps", join(asJSON(page.Runs[0].Steps).Get("#.node")), "start a each")
	w.equal("the admin's steps", join(asJSON(w.wantRun("f", flow.Completed, "").Steps).Get("#.node")), "start a a a each")
}

func TestAPauseDoesNotStoreALongListAgain(t *testing.T) {
	const count = 300
	w := newWorld(t)
	w.Publish(newFlow("double", `"variables":[{"name":"n","type":"number","isInput":true},{"name":"twice","type":"number","isOutput":true}],`, manual, "",
		timer("nap", "PT1S"), node("set", "assignment", `{"twice":"{n * 2}"}`)),
		newFlow("f", "", onCreate, "", node("set", "assignment", `{"list":`+numbers(count)+`}`),
			node("each", "map", `{"collection":"{list}","flowName":"double","input":{"n":"{item}"},"outputVariable":"doubled"}`), write("a", "={doubled}")))
	stored := func(space string) (keys []string, size int) {
		w.must(w.DB.View(t.Context(), func(tx store.Reader) error {
			return tx.Scan(store.Prefix([]byte(space)), func(key, raw []byte) bool {
				keys, size = append(keys, string(key)), size+len(raw)
				return true
			})
		}))
		return keys, size
	}
	w.create("ticket", `{"subject":"a"}`)
	first, _ := stored("fl")
	w.equal("stored lists", len(first), 1)
	var want []string
	for n := range count {
		lists, _ := stored("fl")
		if _, size := stored("fs"); lists[0] != first[0] || len(lists) > 2 || size > 3000 {
			t.Fatalf("at item %d the state has %d bytes, and the lists are %q", n, size, lists)
		}
		if n%100 == 99 { // empties the cache
			w.must(w.Flows.Expire(t.Context()))
		}
		w.after(time.Second)
		want = append(want, fmt.Sprintf(`{"twice":%d}`, 2*n))
	}
	w.wantNotes("=[" + strings.Join(want, ",") + "]")

	w.create("ticket", `{"subject":"cancelled"}`)
	w.Delete(metadata.TypeFlow, "f")
	w.Publish()
	left, _ := stored("fl")
	w.equal("lists that are left", len(left), 0)
}
