package flow_test

import (
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

func TestGetRecordSortsAlsoAfterARename(t *testing.T) {
	w := newWorld(t)
	a := w.create("ticket", `{"subject":"a","amount":2}`)
	b := w.create("ticket", `{"subject":"b","amount":3,"parent":"`+a+`"}`)
	w.create("ticket", `{"subject":"c","amount":1,"parent":"`+b+`"}`)
	sorting := newFlow("f", "", `{"objectName":"note","triggerType":"record-after-create","condition":"text == 'go'"}`, "",
		timer("nap", "PT1H"),
		node("top", "get_record", `{"objectName":"ticket","orderBy":"amount desc","outputVariable":"largest"}`),
		node("all", "get_record", `{"objectName":"ticket","orderBy":[{"field":"parent.amount","order":"desc"}],"limit":2,"outputVariable":"two"}`),
		write("first", "{largest.subject}"), loop("each", `"{two}"`, write("row", "{each_item.subject}")))
	w.Publish(sorting)
	w.create("note", `{"text":"go"}`)
	w.Patch(metadata.TypeObject, "ticket", `{"fields":{"amount":null,"size":{"type":"number","min":0,"renamedFrom":"amount"}}}`)
	w.Publish(apptest.Item(metadata.TypeFlow, "f", strings.ReplaceAll(string(sorting.Definition), "amount", "size")))
	w.after(time.Hour)
	w.wantNotes("go b c b")
	w.contains("the errors", w.draftErrors(sorting), `config.orderBy.0: ticket has no field "amount"`)
}

func TestALongDryRunIsSummedUpForAModel(t *testing.T) {
	w := newWorld(t)
	w.Draft(newFlow("f", "", manual, "", loop("each", numbers(300), write("a", "row {each_item}")), write("last", "done")))
	brief, err := w.Trials.DryRunBriefly(t.Context(), w.admin, trial.Input{Name: "f"})
	w.must(err)
	result := asJSON(brief)
	w.equal("the totals", result.Get(`[totals.steps.a,totals.writes,writes.#,status]`), `[300,{"create note":301},3,"completed"]`)
	w.contains("the path", result.Get("path"), `"a","a","a","last"`)
	w.equal("it is short", len(result.Raw) < 1500, true)
}
