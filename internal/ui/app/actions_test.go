package app

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/model/metadata"
)

func TestActionsOnRowsAndOnTickedRecords(t *testing.T) {
	p := publish(t, "object/task", task,
		"action/grow", `{"label":"Grow","objectName":"task","operation":"update","params":[{"field":"size","required":true}],"confirmText":"Sure?","visible":"record.title != 'Fixed'"}`,
		"action/look", `{"label":"Look","objectName":"task","type":"url","target":"https://example.com/${ctx.recordId}?q=${param.word}","params":[{"name":"word","required":true}]}`,
		"action/split", `{"label":"Split","objectName":"task","type":"form","mode":"create","target":"task.form","locations":["list_item"]}`,
		"view/task", `{"list":{"columns":["title","size","state"],"rowActions":["grow"],"bulkActions":["grow"],
			"bulkActionDefs":[{"name":"drop","operation":"update","patch":{"state":"gone"},"visible":"record.title != 'Fixed'"}]}}`)
	free, fixed := p.addOne("task", map[string]any{"title": "Free"}), p.addOne("task", map[string]any{"title": "Fixed"})
	both := "&record=" + free + "&record=" + fixed
	p.get("/objects/task", "Free – – Grow Split Fixed – – Split", "f.parent="+free)

	p.get("/actions/grow?object=task"+both, "Sure?", "2 records")
	p.expect("POST", "/actions/grow?object=task&record="+free, "was.size=", http.StatusUnprocessableEntity, `id="about-size" class="field-error"`)
	p.expect("POST", "/actions/grow?object=task"+both, "was.size=&f.size=7", http.StatusForbidden, "ran on 1 record", "Record: Fixed")
	p.expect("POST", "/change/task?do=drop"+both, "", http.StatusUnprocessableEntity, "no record was changed")
	p.get("/objects/task", "Free 7 – ")
	p.expect("POST", "/change/task?do=drop&record="+free, "", http.StatusSeeOther)
	p.get("/objects/task", "Free 7 Gone")

	p.expect("POST", "/actions/look?object=task&record="+free, "was.word=&f.word="+url.QueryEscape("a&b #c"), http.StatusOK, `href="https://example.com/`+free+`?q=a%26b%20%23c"`)
	if next := p.expect("POST", "/change/task?do=delete&back=//example.com"+both, "", http.StatusSeeOther).Header().Get("Location"); next != appRoot+"/objects/task" {
		t.Errorf("deleting leads to %s", next)
	}
	p.get("/objects/task", "No records here")
}

func TestADraftWarnsOfBulkButtonsThatAreNotShown(t *testing.T) {
	p := publish(t, "object/task", task, "action/look", `{"label":"Look","objectName":"task","type":"url","target":"/task"}`,
		"view/task", `{"list":{"columns":["title"],"bulkActions":["edit","look"],"bulkActionDefs":[{"name":"nothing","operation":"custom"}]}}`)
	p.addOne("task", nil)
	p.get("/objects/task", "!Ticked rows")
	if warnings := p.app.Snapshot().Live.Get(metadata.Key{Type: metadata.TypeView, Name: "task"}).Warnings; len(warnings) != 3 {
		t.Errorf("the warnings are %q", warnings.Strings())
	}
}

func TestACustomBulkActionKeepsItsListsConditions(t *testing.T) {
	p := publish(t, "object/task", task, "action/finish", `{"label":"Finish","objectName":"task","operation":"update","patch":{"done":true}}`,
		"view/task", `{"list":{"columns":["title","done"],
			"bulkActionDefs":[{"name":"finish","operation":"custom","maxRecords":2,"confirmText":"Really?","visible":"record.size < 5"}]}}`)
	ticked := func(sizes ...int64) string {
		path := "/actions/finish?object=task&view=default"
		for _, size := range sizes {
			path += "&record=" + p.addOne("task", map[string]any{"size": decimal.NewFromInt(size)})
		}
		return path
	}
	p.expect("POST", ticked(1, 2, 3), "", http.StatusUnprocessableEntity, "at most 2 records")
	p.expect("POST", ticked(1, 9), "", http.StatusUnprocessableEntity, "not offered for every chosen record")
	p.get("/objects/task?is.done=true", "Nothing matches")
	path := ticked(1, 2)
	p.get(path, "Really?")
	p.expect("POST", path, "", http.StatusSeeOther)
	p.get("/objects/task?is.done=true", "1–2 of 2")
}
