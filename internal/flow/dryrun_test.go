package flow_test

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/flow/trial"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/store"
)

func (w *world) tryDryRun(p *auth.Principal, arguments string) (gjson.Result, error) {
	in, err := shape.DecodeArguments[trial.Input]([]byte(arguments))
	if err != nil {
		return gjson.Result{}, err
	}
	result, err := w.Trials.DryRun(w.t.Context(), p, *in)
	return asJSON(result), err
}

func (w *world) dryRun(p *auth.Principal, arguments string) gjson.Result {
	w.t.Helper()
	result, err := w.tryDryRun(p, arguments)
	w.must(err)
	return result
}

func (w *world) fingerprint() string {
	digest := sha256.New()
	w.must(w.DB.View(w.t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Range{}, func(key, stored []byte) bool {
			digest.Write(fmt.Appendf(nil, "%q%q", key, stored))
			return true
		})
	}))
	return fmt.Sprintf("%x", digest.Sum(nil))
}

func TestADryRunChangesAndSendsNothing(t *testing.T) {
	w := newWorld(t)
	w.Draft(apptest.Item(metadata.TypeObject, "memo", `{"fields":{"text":{"type":"text"}}}`),
		newFlow("chained", "", `{"objectName":"memo","triggerType":"record-after-create"}`, "", write("a", "from {record.text}")),
		newFlow("f", "", onClose, "start>call; call>memo; memo>tell; tell>nap; nap>ask; ask>own:approve",
			w.host.post("call", "/{subject}", ""), node("memo", "create_record", `{"objectName":"memo","fields":{"text":"{call.response.ref}"}}`),
			node("tell", "notify", `{"recipients":"admin@example.com","title":"Closed"}`), timer("nap", "P1D"),
			approvalNode(`"approvers":[{"type":"user","value":"admin@example.com"}]`), setOwn("own", `{"amount":"{amount + 1}"}`)))
	w.Draft(newFlow("faulty", "", `{"objectName":"note","triggerType":"record-after-create"}`, "", broken("bad")))
	id := w.create("ticket", `{"subject":"a b","amount":1,"status":"open"}`)
	before := w.fingerprint()

	result := w.dryRun(w.admin, `{"name":"f","record":{"id":"`+id+`","status":"closed"},"inputs":{"call.response":{"ref":"R1"},"ask.decision":"approve"}}`)
	w.equal("the path", join(result.Get("path")), "start call memo tell nap ask own")
	w.equal("the writes", result.Get("writes.#.[op,object,fields,flow]"),
		`[["create","memo",{"text":"R1"}],["create","note",{"text":"from R1"},"chained"],["update","ticket",{"amount":2}]]`)
	w.equal("the effects", join(result.Get("effects.#.type")), "http notify wait approval")
	w.equal("the address", result.Get("effects.0.url"), w.host.url+"/a%20b")

	w.contains("the warnings", w.dryRun(w.admin, `{"name":"chained","record":{"text":"a"}}`).Get("warnings"), "faulty is triggered in turn, and fails at bad")
	w.equal("with no decision", w.dryRun(w.admin, `{"name":"f","record":{"status":"closed"},"inputs":{"call.response":{"ref":"R"}}}`).Get("[ok,status]"), `[true,"waiting"]`)
	w.equal("with a failing call", w.dryRun(w.admin, `{"name":"f","record":{"status":"closed"},"inputs":{"call.status":500}}`).Get("[ok,status]"), `[false,"failed"]`)
	w.equal("closed before", w.dryRun(w.admin, `{"name":"f","record":{"status":"closed"},"previous":{"status":"closed"}}`).Get("[ok,triggered,path]"), `[true,false,[]]`)
	w.settle()
	w.equal("the store", w.fingerprint(), before)
	w.equal("calls", len(w.host.received()), 0)

	for arguments, want := range map[string]string{
		`{}`: "name: ", `{"name":"g"}`: "name: ", `{"name":"f"}`: "record: ", `{"name":"f","recordId":"gone"}`: "gone",
		`{"name":"f","record":{"statu":"closed"}}`: `record.statu: `, `{"name":"f","record":{},"previous":{"amount":"x"}}`: "previous.amount: ",
		`{"name":"f","record":{},"inputs":{"ask.decison":"approve"}}`: `"ask.decision"`,
	} {
		_, err := w.tryDryRun(w.admin, arguments)
		w.contains(arguments, err, want)
	}
}

func TestADryRunOfABeforeTrigger(t *testing.T) {
	w := newWorld(t)
	given := newFlow("f", "", `{"objectName":"ticket","triggerType":"record-before-create"}`, "start>set; set>no?price > 10",
		setOwn("set", `{"price":"{amount * 2}"}`), node("no", "end", `{"outcome":"refused","message":"too dear"}`))
	try := func(amount string) gjson.Result {
		return w.dryRun(w.admin, `{"flow":`+string(given.Definition)+`,"record":{"amount":`+amount+`}}`).Get("[status,writes.#.fields,error]")
	}
	w.equal("changed", try("2"), `["completed",[{"price":4}]]`)
	w.equal("refused", try("6"), `["refused",[],"too dear"]`)
}

func TestADryRunRevealsNothingThatTheCallerMayNotRead(t *testing.T) {
	w := newWorld(t)
	author := w.NewUser("author", auth.Author, "clerk")
	hidden := w.create("ticket", `{"subject":"HIDDEN row"}`)
	own := w.create("ticket", `{"subject":"visible","salary":"HIDDEN field","parent":"`+hidden+`","owner_id":"`+author.Principal().User.ID+`"}`)
	spy := newFlow("spy", asSystem, onUpdate, "", node("all", "get_record", `{"objectName":"ticket","limit":10,"outputVariable":"rows"}`),
		write("a", "{rows} {record.salary} {record.parent.subject}"))
	w.Draft(spy, apptest.Item(metadata.TypePermission, "clerk", `{"objects":{"*":{"viewAllRecords":true}}}`))
	onOwn := `{"name":"spy","recordId":"` + own + `"}`
	w.contains("the admin's run", w.dryRun(w.admin, onOwn), "HIDDEN field")

	agent := w.Agent(author)
	result := w.dryRun(agent, onOwn)
	w.contains("the author's run", result, "visible")
	w.lacks("the author's run", result, "HIDDEN")
	_, err := w.tryDryRun(agent, `{"name":"spy","recordId":"`+hidden+`"}`)
	w.refused(err, problem.NotFound, "")

	blind := w.Agent(w.Admin, auth.MetadataRead, auth.FlowWrite)
	result = w.dryRun(blind, `{"name":"spy","record":{"subject":"given","parent":"`+hidden+`"}}`)
	w.contains("the run without data:read", result.Get("writes"), "given")
	w.lacks("the run without data:read", result, "HIDDEN")

	for p, matched := range map[*auth.Principal]int{w.admin: 2, agent: 1, blind: 0} {
		answer, err := w.Drafts.RegisterFlow(t.Context(), p, draft.RegisterInput{ProposeInput: draft.ProposeInput{Flow: spy.Definition}, DryRun: true})
		w.must(err)
		w.equal("matched and samples", asJSON(answer).Get("[matched,samples.#]"), fmt.Sprintf("[%d,%[1]d]", matched))
		w.equal("reveals", strings.Contains(asJSON(answer).Raw, "HIDDEN"), p == w.admin)
	}
}

func TestAnAuthorTriesAFlowOnDraftedObjects(t *testing.T) {
	w := newWorld(t)
	w.Draft(apptest.Item(metadata.TypeObject, "memo", `{"fields":{"text":{"type":"text"}}}`),
		newFlow("f", "", `{"objectName":"memo","triggerType":"record-after-create"}`, "", node("u", "update_record", `{"objectName":"memo","filter":{"id":"{record.id}"},"fields":{"text":"{text}!"}}`)))
	result := w.dryRun(w.Agent(w.NewUser("author", auth.Author)), `{"name":"f","record":{"text":"a"}}`)
	w.equal("the writes of "+result.Raw, result.Get("writes.#.fields.text"), `["a!"]`)
}

func TestALargeDryRunIsCut(t *testing.T) {
	w := newWorld(t)
	w.Draft(newFlow("f", "", manual, "", loop("each", numbers(300), write("a", strings.Repeat("x", 1000)))))
	result := w.dryRun(w.admin, `{"name":"f"}`)
	if len(result.Raw) > shape.MaxAnswerBytes {
		t.Errorf("%d bytes", len(result.Raw))
	}
	w.contains("the warning", result.Get("warnings"), "of 300 writes")
}

func TestStoredTests(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", `"variables":[{"name":"total","type":"number","isOutput":true}],`, onClose, "",
		write("a", "{record.parent.subject}"), write("b", "{TODAY()}"), setOwn("own", `{"owner":"{$User.Id}"}`), node("set", "assignment", `{"total":"{amount * 2}"}`)),
		newFlow("unrelated", "", manual, "", timer("nap", "PT1S")))
	w.create("ticket", `{"subject":"stored"}`)
	test := func(expect string) authoring.Item {
		return apptest.Item(metadata.TypeFlowTest, "closing", `{"flow":"f","given":{"ticket":[{"id":"p1","subject":"Parent"}]},
			"record":{"status":"closed","parent":"p1","amount":2.5},"previous":{"status":"open"},"expect":`+expect+`}`)
	}
	const passing = `{"triggered":true,"path":["a","set"],"outputs":{"total":5.0},"writes":[{"object":"note"},{"op":"create","fields":{"text":"Parent"}}]}`
	for expect, want := range map[string]string{
		passing: "",
		`{"writes":[{"fields":{"text":"2030-01-07"}}]}`: "",
		`{"triggered":false}`:                           "expect.triggered",
		`{"path":["b","a"]}`:                            "expect.path.1",
		`{"writes":[]}`:                                 "expected none",
		`{"outputs":{"total":6}}`:                       "expected 6, but it is 5",
		`{"writes":[{"object":"note","fields":{"text":"Parent"}},{"object":"note","fields":{"text":"Parent"}}]}`: "expect.writes.1",
	} {
		w.Draft(test(expect))
		result := trial.RunTests(t.Context(), w.Snapshot().DraftView(), []string{"closing"})[0]
		w.equal(expect+fmt.Sprint(result.Errors), result.Passed, want == "")
		w.contains(expect, result.Errors, want)
	}

	w.Publish(test(passing))
	touching := func(itemType metadata.Type, name string) []string {
		return trial.TestsTouching(w.Snapshot().Live, []metadata.Key{{Type: itemType, Name: name}})
	}
	w.equal("tests of an object that the flow writes", touching(metadata.TypeObject, "note"), "[closing]")
	w.equal("tests of another flow", touching(metadata.TypeFlow, "unrelated"), "[]")
	// The new flow is not the one under test, but it refuses that one's write.
	w.Draft(newFlow("guard", "", `{"objectName":"note","triggerType":"record-before-create"}`, "", node("no", "end", `{"outcome":"refused","message":"no notes"}`)))
	_, err := w.Releases.Publish(t.Context(), w.Admin, w.Pending())
	w.refused(err, problem.Invalid, "no notes")
}

func TestThePreviousValuesOfAStoredRecordReachItsFormulas(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Patch(metadata.TypeObject, "ticket", `{"fields":{"twice":{"type":"formula","expression":"record.amount * 2"}}}`)
	w.Publish(newFlow("f", "", `{"objectName":"ticket","triggerType":"record-after-update","condition":"record.twice >= 80 && previous.twice < 80"}`, "", setOwn("mark", `{"notes":"x"}`)))
	id := w.create("ticket", `{"subject":"a","amount":45}`)
	for amount, want := range map[string]string{"10": "true", "41": "false"} {
		w.equal("from "+amount, w.dryRun(w.admin, `{"name":"f","recordId":"`+id+`","previous":{"amount":`+amount+`}}`).Get("triggered"), want)
	}
}
