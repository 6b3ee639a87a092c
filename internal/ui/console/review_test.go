package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/ui/people"
	"github.com/draftgate/draftgate/internal/web"
)

func plainObject(name string) authoring.Item {
	return apptest.Item(metadata.TypeObject, name, `{"fields":{"name":{"type":"text"}}}`)
}

func (v visitor) token(t metadata.Type, name string) string {
	return tokenOf(v.app.Snapshot(), metadata.Key{Type: t, Name: name})
}

// then follows the redirect that ends a post.
func (v visitor) then(form url.Values) answer {
	v.t.Helper()
	to, _, _ := strings.Cut(v.post(reviewPath, form).want(http.StatusSeeOther).Header().Get("Location"), "#")
	return v.get(to)
}

func TestNothingButAnAcknowledgementMakesADraftSeen(t *testing.T) {
	admin := newConsole(t)
	admin.app.Patch(metadata.TypeObject, "note", `{"label":"Memo"}`)
	first := admin.get(reviewPath).want(http.StatusOK, "Publish 1 draft<")
	admin.app.Patch(metadata.TypeObject, "note", `{"label":"Minute"}`)
	admin.app.Draft(plainObject("shelf"))
	flagged := []string{"from “Memo” to “Minute”", "is new.", "Publish 0 drafts", `id="unacknowledged"`}

	comment := first.press("comment " + first.press("").Get("item"))
	comment.Set("comment.object-note", "Fine by me")
	admin.then(comment).want(http.StatusOK, append(flagged, "on an earlier revision")...)
	admin.get(reviewPath+"/object/shelf").want(http.StatusOK, "Publish 0 drafts")
	admin.post(reviewPath, first.press("discard-chosen")).want(http.StatusConflict, "Nothing was discarded")
	admin.then(first.press("acknowledge "+first.press("").Get("item"))).want(http.StatusOK, flagged...)

	// Another node, and another session of the same person, know as much.
	admin.mux = new(web.Mux)
	New(admin.app.App, people.Config{}).Routes(admin.mux)
	admin = admin.signedIn(apptest.AdminEmail)
	form := admin.get(reviewPath).want(http.StatusOK, flagged...).press("publish")
	form["item"] = strings.Fields(form.Get("seen"))
	admin.post(reviewPath, form).want(http.StatusConflict, "Nothing was published", "acknowledge it first")

	// For another person it is the first visit, and their publishing ends only their own review.
	other := admin.as(auth.Publisher)
	other.then(other.get(reviewPath).want(http.StatusOK, "Publish 2 drafts").press("publish"))
	admin.app.Draft(plainObject("crate"))
	other.get(reviewPath).want(http.StatusOK, "Publish 1 draft<")
	form = admin.get(reviewPath).want(http.StatusOK, "Publish 0 drafts").press("publish")
	form.Set("read."+admin.token(metadata.TypeObject, "crate"), admin.token(metadata.TypeObject, "crate"))
	admin.then(form).want(http.StatusOK, "Release 3")
}

func TestADraftWaitsForAnUnacknowledgedOneThatItNeeds(t *testing.T) {
	admin := newConsole(t)
	admin.app.Draft(plainObject("author"), apptest.Item(metadata.TypeObject, "book", `{"fields":{"by":{"type":"lookup","reference":"author"}}}`),
		apptest.Item(metadata.TypeView, "book", `{"list":{"columns":["by"]}}`), plainObject("shelf"))
	admin.get(reviewPath).want(http.StatusOK, "Publish 4 drafts")
	admin.app.Patch(metadata.TypeObject, "author", `{"label":"Writer"}`)
	page := admin.get(reviewPath).want(http.StatusOK, "Publish 1 draft<", "It needs the object")

	// Ticking the two that wait does not acknowledge what they need.
	page = admin.then(page.press("refresh")).want(http.StatusOK, "Publish 1 draft<", `id="unacknowledged"`)
	admin.post(reviewPath, page.press("publish")).want(http.StatusUnprocessableEntity, "Nothing was published")
	admin.then(page.press("acknowledge "+admin.token(metadata.TypeObject, "author"))).want(http.StatusOK, "Publish 4 drafts")
}

func TestChecksAreThoseOfTheTickedDraftsWithoutTheScript(t *testing.T) {
	admin := newConsole(t)
	answering := func(n string) []authoring.Item {
		return []authoring.Item{
			apptest.Item(metadata.TypeFlow, "answer", `{"label":"F","type":"autolaunched","variables":[{"name":"n","type":"number","isOutput":true,"defaultValue":`+n+`}],
				"nodes":[{"id":"s","type":"start","label":"S"}],"edges":[]}`),
			apptest.Item(metadata.TypeFlowTest, "answer", `{"flow":"answer","expect":{"outputs":{"n":`+n+`}}}`),
		}
	}
	admin.app.Publish(answering("1")...)
	admin.app.Draft(answering("2")...)
	form := admin.get(reviewPath).want(http.StatusOK, "1 flow test passed", "Changes a test").press("refresh")
	form["item"] = form["item"][:1]
	admin.then(form).want(http.StatusOK, "Flow tests: 1 of 1 failed", "None found", "fail their")
}

func TestADiscardComesBackWholeAndOverwritesNothing(t *testing.T) {
	admin := newConsole(t)
	admin.app.Draft(plainObject("shelf"))
	admin.app.Patch(metadata.TypeObject, "note", `{"label":"Memo"}`)
	key := metadata.Key{Type: metadata.TypeObject, Name: "note"}
	before := admin.app.Snapshot()
	other := admin.as(auth.Publisher)
	comment := other.get(reviewPath).press("comment " + admin.token(key.Type, key.Name))
	comment.Set("comment.object-note", "Why a memo?")
	other.then(other.then(comment).press("discard-chosen")).want(http.StatusOK, "No drafts are waiting", "Memo", "Shelf", "Bring back")

	restore := url.Values{"do": {"restore 1"}}
	admin.post(reviewPath, restore).want(http.StatusNotFound, "Nothing was brought back")
	admin.app.Patch(key.Type, key.Name, `{"label":"Minute"}`)
	form := other.post(reviewPath, restore).want(http.StatusConflict, "has a newer draft").press("discard " + admin.token(key.Type, key.Name))
	if admin.app.Snapshot().DraftCount() != 1 {
		t.Fatal("a part of the discard came back")
	}
	other.then(form)
	other.then(restore).want(http.StatusOK, "Publish 2 drafts", "Why a memo?")
	if after := admin.app.Snapshot(); after.Revision(key) != before.Revision(key) || len(after.Draft(key).Authors) != 1 || after.Draft(key).Authors[0] != before.Draft(key).Authors[0] {
		t.Errorf("the draft came back as %+v", after.Draft(key))
	}
	other.post(reviewPath, restore).want(http.StatusNotFound, "brought back already")
}

func TestADryRunOfAnActionsFlowTellsOfFailures(t *testing.T) {
	admin := newConsole(t)
	admin.app.Publish(apptest.Item(metadata.TypeSeed, "note", `{"object":"note","externalId":"text","records":[{"text":"First words"},{"text":"Last words"}]}`))
	admin.app.Draft(apptest.Item(metadata.TypeFlow, "tidy", `{"label":"Tidy","type":"autolaunched","variables":[{"name":"recordId","type":"text","isInput":true}],"nodes":[
		{"id":"s","type":"start","label":"S"},
		{"id":"mark","type":"update_record","label":"Mark","config":{"objectName":"note","filter":{"id":"{recordId}"},"fields":{"text":"tidied"}}},
		{"id":"drop","type":"delete_record","label":"Drop","config":{"objectName":"note","filter":{"id":"absent"}}},{"id":"e","type":"end","label":"E"}],
		"edges":[{"id":"a","source":"s","target":"mark"},{"id":"b","source":"mark","target":"drop"},{"id":"c","source":"drop","target":"e"}]}`))
	admin.app.Patch(metadata.TypeObject, "note", `{"actions":[{"name":"tidy","label":"Tidy","type":"flow","target":"tidy"}]}`)
	try := func(page answer, search string) answer {
		form := page.press("try " + admin.token(metadata.TypeFlow, "tidy"))
		form.Set("find.flow-tidy", search)
		return admin.then(form)
	}
	page := try(admin.get(reviewPath), "first").want(http.StatusOK, "<q>First words</q>", "The run fails at step 2 “Drop”", "Step 1 “Mark” is undone")
	if strings.Contains(page.Body.String(), "Would update") {
		t.Error("an undone write is promised")
	}
	try(page, "no such").want(http.StatusOK, "o Note that you may read")

	admin.app.Patch(metadata.TypeFlow, "tidy", `{"edges":[{"id":"a","source":"s","target":"mark"},{"id":"b","source":"mark","target":"drop"},{"id":"c","source":"drop","target":"e","type":"fault"}]}`)
	try(page, "last").want(http.StatusOK, `verdict warn`, "something fails on the way", "Step 2 “Drop” fails", "Would update a Note, setting Text to “tidied”", `id="unacknowledged"`)
}

func TestReleasesSayWhatUndidOrBlocksThem(t *testing.T) {
	admin := newConsole(t)
	for _, label := range []string{"Memo", "Minute"} {
		admin.app.Patch(metadata.TypeObject, "note", `{"label":"`+label+`"}`)
		admin.app.Publish()
	}
	rollBack := func(n uint64) {
		admin.post(releasePath(n), admin.get(releasePath(n)).press("")).want(http.StatusSeeOther)
	}
	blockedBy := func(n uint64, by string) {
		t.Helper()
		admin.get(releasePath(n)).want(http.StatusOK, "cannot be rolled back", "Release "+by+"</a> changed")
	}
	blockedBy(1, "3")
	rollBack(3)
	admin.get(releasesPath).want(http.StatusOK, "undone by release 4")
	admin.get(releasePath(3)).want(http.StatusOK, "was undone by")
	admin.post(releasePath(3), nil).want(http.StatusConflict, "Nothing was rolled back")
	blockedBy(1, "2")
	rollBack(4)
	if page := admin.get(releasesPath).want(http.StatusOK, "undone by release 5"); strings.Contains(page.Body.String(), "undone by release 4") {
		t.Error("a release that stands again is marked as undone")
	}
	blockedBy(2, "3")
}

func TestARenameIsOneRowAndOneSentence(t *testing.T) {
	admin := newConsole(t)
	admin.app.Patch(metadata.TypeObject, "note", `{"fields":{"text":null,"body":{"type":"text","renamedFrom":"text"}}}`)
	page := admin.get(reviewPath).want(http.StatusOK, "Renames the field Text to Body", "<del>text</del> <ins>body</ins>", "Diff, 1 change<").Body.String()
	for _, unwanted := range []string{"Removes", "Adds", `class="add"`, `class="remove"`} {
		if strings.Contains(page, unwanted) {
			t.Errorf("the page has %s", unwanted)
		}
	}
}
