package flow_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// moreThanATurn is how many records one segment cannot change.
const moreThanATurn = 4000

func (w *world) countNotes(where string) int {
	return len(w.all("note").Get("#(" + where + ")#").Array())
}

func TestAChangeOfManyRecordsGoesOnInTheBackground(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	ids := w.fill("note", moreThanATurn, `{"text":"open","n":0}`)
	const open = `"objectName":"note","multi":true,"filter":{"text":"open"}`
	w.Publish(newFlow("f", "", onCreate, "", node("all", "update_record", `{`+open+`,"fields":{"n":"{amount}"}}`), setOwn("count", `{"notes":"={all.result}"}`)))
	answer, err := w.Records.Create(t.Context(), w.admin, records.CreateInput{ObjectRef: records.ObjectRef{ObjectName: "ticket"}, Data: []byte(`{"subject":"a","amount":7}`)})
	w.must(err)
	w.contains("the answer", string(answer), "the flow f has much to do and goes on in the background")
	if done := w.countNotes("n==7"); done == 0 || done > moreThanATurn-10 {
		t.Fatalf("the first segment changed %d records", done)
	}

	ticket, last := asJSON(answer).Get("id").Str, len(ids)-1
	w.update("ticket", ticket, `{"amount":8}`) // the node has its values already
	w.must(w.tryDelete("note", ids[last]))
	w.update("note", ids[last-1], `{"text":"paid"}`)
	w.update("note", ids[0], `{"n":1}`)
	w.create("note", `{"text":"open","n":2}`)
	w.Patch(metadata.TypeObject, "note", `{"fields":{"n":null,"total":{"type":"number","renamedFrom":"n"}}}`)
	w.Publish(newFlow("f", "", onClose, "", node("all", "delete_record", `{`+open+`}`)))
	w.after(0)
	w.wantRun("f", flow.Completed, "")
	w.equal("the records", fmt.Sprint(w.countNotes("total==7"), w.countNotes("total<7")), fmt.Sprint(moreThanATurn-3, 3))
	w.equal("the node's result", w.get("ticket", ticket).Get("notes"), fmt.Sprint("=", moreThanATurn-2))

	w.update("ticket", ticket, `{"status":"closed"}`)
	w.equal("the delete waits for", w.wantRun("f", flow.Waiting, "").WaitingFor, "turn")
	w.after(0)
	w.wantNotes("paid")
}

func TestACycleThroughManyRecordsStopsAtOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	ids := w.fill("note", moreThanATurn, `{"text":"a","n":0}`)
	w.Publish(newFlow("f", "", `{"objectName":"note","triggerType":"record-after-update"}`, "",
		node("all", "update_record", `{"objectName":"note","multi":true,"fields":{"n":"{n + 1}"}}`)))
	w.update("note", ids[0], `{"n":1}`)
	w.wantRun("f", flow.Failed, "limit of 16 deep")
	w.equal("changed records", w.countNotes("n>0"), 1)
	w.must(w.Flows.Dismiss(t.Context(), w.Admin, w.runs("f")[0].ID))
	w.after(time.Hour)
	w.after(24 * time.Hour)
	w.wantOnlySpaces("rvn") // the history, the version and the alert
}

// flaky is a store in whose transactions one read fails.
type flaky struct {
	store.Store
	// reads counts down to that read.
	reads *int
}

type flakyTx struct {
	store.Writer
	reads *int
}

var errLost = store.Unavailable("the database cannot be reached", errors.New("connection lost"))

func (f flaky) Update(ctx context.Context, fn func(store.Writer) error) error {
	return f.Store.Update(ctx, func(tx store.Writer) error { return fn(flakyTx{tx, f.reads}) })
}

func (tx flakyTx) fails() bool { *tx.reads--; return *tx.reads == 0 }

func (tx flakyTx) Get(key []byte) ([]byte, error) {
	if tx.fails() {
		return nil, errLost
	}
	return tx.Writer.Get(key)
}

func (tx flakyTx) GetMany(keys [][]byte) ([][]byte, error) {
	if tx.fails() {
		return nil, errLost
	}
	return tx.Writer.GetMany(keys)
}

func (tx flakyTx) Scan(r store.Range, visit func(key, value []byte) bool) error {
	if tx.fails() {
		return errLost
	}
	return tx.Writer.Scan(r, visit)
}

func TestAFailureOfTheStoreOnlyDelaysARun(t *testing.T) {
	w := newWorld(t)
	parent := w.create("ticket", `{"subject":"parent","amount":0}`)
	w.Publish(newFlow("f", "", onCreate, "start>get_rows; get_rows>nap; nap>each; each>c/fault",
		getRows("ticket", `"filter":{"subject":"parent"},`), timer("nap", "PT1S"),
		loop("each", `"{rows}"`,
			node("find", "get_record", `{"objectName":"ticket","filter":{"subject":"{record.parent.subject}"},"outputVariable":"found"}`),
			node("add", "update_record", `{"objectName":"ticket","filter":{"id":"{found.id}"},"fields":{"amount":"{each_item.amount + amount}"}}`)),
		write("c", "caught")))
	reads := 0
	engine := flow.New(flaky{w.DB, &reads}, w.Catalogs, w.Records, w.Now, flow.Config{})
	for failing := 1; ; failing++ {
		w.create("ticket", `{"subject":"a","amount":1,"parent":"`+parent+`"}`)
		w.Advance(time.Hour)
		reads = failing
		err := engine.RunDue(t.Context())
		w.after(time.Hour)
		w.wantRun("f", flow.Completed, "")
		w.wantNotes("")
		w.equal("the amount", w.get("ticket", parent).Get("amount"), failing)
		if reads > 0 {
			w.must(err)
			return
		}
	}
}

func TestStoredTurnsAreNotRetried(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const policy = `"maxRetries":2,"backoffMs":0`
	try := node("try", "try_catch", `{"retry":{`+policy+`},"try":`+region(write("once", "once"), longText, loop("each", numbers(100), searchText), broken("x"))+`}`)
	w.Publish(newFlow("f", `"errorHandling":{"strategy":"retry",`+policy+`},`, onCreate, "", try))
	w.create("ticket", `{"subject":"a"}`)
	w.equal("the run waits for", w.wantRun("f", flow.Waiting, "").WaitingFor, "turn")
	w.settle()
	w.wantRun("f", flow.Failed, "nodes.x")
	w.wantNotes("once")
	w.contains("the alert", w.inbox(w.Admin), "could not finish")
}
