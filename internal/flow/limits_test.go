package flow_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow"
)

func TestAFlowThatTriggersItselfStops(t *testing.T) {
	bump := setOwn("bump", `{"amount":"{amount + 1}"}`)
	for name, flows := range map[string][]authoring.Item{
		"itself": {newFlow("main", "", onUpdate, "", bump)},
		"fanning out": {newFlow("main", "", onUpdate, "",
			loop("each", numbers(10), setOwn("bump", `{"amount":"{amount + each_item + 1}"}`)))},
		"catching the failure": {newFlow("main", "", onUpdate, "start>bump; bump>c/fault", bump, write("c", "caught"))},
		"through another object": {
			newFlow("main", "", onUpdate, "", write("a", "{record.id}")),
			newFlow("back", "", `{"objectName":"note","triggerType":"record-after-create"}`, "",
				node("u", "update_record", `{"objectName":"ticket","filter":{"id":"{record.text}"},"fields":{"notes":"{record.id}"}}`)),
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Draft(flows[1:]...)
			drafted, err := w.Drafts.RegisterFlow(t.Context(), w.admin, draft.RegisterInput{ProposeInput: draft.ProposeInput{Flow: flows[0].Definition}})
			w.must(err)
			w.contains("the draft's warnings", drafted.Warnings, "trigger")
			w.Publish()
			id := w.create("ticket", `{"subject":"a","amount":0}`)
			w.update("ticket", id, `{"amount":5}`)
			w.wantRun("main", flow.Failed, "limit of 16 deep")
			w.equal("runs", len(w.runs("")), 1)
			w.equal("the amount", w.get("ticket", id).Get("amount"), 5)
			w.wantNotes("")
		})
	}
}

func TestAFlowThatKeepsAFieldUpToDateComesToRest(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", "", onUpdate, "", setOwn("total", `{"price":"{amount * 2}"}`)))
	id := w.create("ticket", `{"subject":"a"}`)
	w.update("ticket", id, `{"amount":4}`)
	w.wantRun("f", flow.Completed, "")
	w.equal("the price", w.get("ticket", id).Get("price"), 8)
}

func TestACycleThatWaitsStopsToo(t *testing.T) {
	for fanOut, limit := range map[int]string{1: "16 deep", 1000: "5,000 runs"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			// Every note starts a run, but only the first of each round leads to another round.
			w.Publish(newFlow("f", "", `{"objectName":"note","triggerType":"record-after-create"}`, "start>nap?text == '=0'; nap>each",
				timer("nap", "PT1S"), loop("each", numbers(fanOut), write("a", "={each_item}"))))
			w.create("note", `{"text":"=0"}`)
			for range 20 {
				w.after(time.Second)
			}
			page, err := w.Flows.ListRuns(t.Context(), w.admin, flow.ListRunsInput{Status: flow.Failed})
			w.must(err)
			w.contains("the failed runs", page.Runs, limit)
			if notes := w.all("note").Get("#").Int(); notes > 5001 {
				t.Errorf("%d notes", notes)
			}
		})
	}
}

func TestSubflowsNestSixteenDeep(t *testing.T) {
	for depth, status := range map[int]flow.Status{16: flow.Completed, 17: flow.Failed} {
		w := newWorld(t)
		w.Publish(newFlow("down", `"variables":[{"name":"n","type":"number","isInput":true}],`, manual, "start>sub?n > 1", node("sub", "subflow", `{"flowName":"down","input":{"n":"{n - 1}"}}`)),
			newFlow("main", "", onCreate, "", node("sub", "subflow", fmt.Sprintf(`{"flowName":"down","input":{"n":%d}}`, depth))))
		w.create("ticket", `{"subject":"a"}`)
		w.wantRun("main", status, "")
	}
}

func TestALongRunStopsAtAMillionNodes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Publish(newFlow("f", "", onCreate, "", loop("outer", numbers(2000), loop("inner", numbers(2000), node("set", "assignment", `{"x":1}`)))))
	w.create("ticket", `{"subject":"a"}`)
	w.after(0)
	if run := w.wantRun("f", flow.Failed, "1,000,000 node executions"); len(run.Steps) > 150 || run.StepsOmitted < 900_000 {
		t.Errorf("the log has %d steps, and omits %d", len(run.Steps), run.StepsOmitted)
	}
}

// Searching a long text counts as much work, and takes little time.
var (
	longText   = node("text", "assignment", `{"text_to_search":"`+strings.Repeat("x", 100_000)+`"}`)
	searchText = node("search", "assignment", `{"found":{"dialect":"cel","source":"text_to_search.contains('y')"}}`)
)

func TestABulkWriteLeavesSlowRunsToTheBackground(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Publish(newFlow("f", "", onCreate, "", longText, loop("each", numbers(5000), searchText)))
	_, err := w.Records.CreateMany(t.Context(), w.admin, "ticket", []byte("["+strings.Repeat(`{"subject":"a"},`, 49)+`{"subject":"last"}]`))
	w.must(err)
	w.equal("steps of the last run", len(w.wantRun("f", flow.Waiting, "").Steps), 0)
}

func TestASegmentThatCannotGiveWayStopsAtTheLimitOfWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// A before-trigger cannot give way between iterations.
	w.Publish(newFlow("f", "", `{"objectName":"ticket","triggerType":"record-before-create"}`, "", longText, loop("each", numbers(5000), searchText)))
	_, err := w.createAs(w.admin, "ticket", `{"subject":"a"}`)
	w.refused(err, problem.TooLarge, "limit of work")
	w.equal("tickets", w.all("ticket").Get("#"), 0)
}
