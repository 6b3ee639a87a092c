package flow_test

import (
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Each case publishes flows, creates one ticket, lets all short waits pass, and checks the notes that were written.
func TestRunSemantics(t *testing.T) {
	one := func(members, edges string, nodes ...string) []authoring.Item {
		return []authoring.Item{newFlow("main", members, onCreate, edges, nodes...)}
	}
	assign := func(id, assignments string) string { return node(id, "assignment", `{"assignments":`+assignments+`}`) }
	try := func(config string) string { return node("try", "try_catch", config) }
	double := newFlow("double", `"variables":[{"name":"n","type":"number","isInput":true},{"name":"twice","type":"number","isOutput":true}],`,
		manual, "", timer("nap", "PT5S"), assign("calc", `{"twice":"{n * 2}"}`))
	for _, c := range []struct {
		name   string
		flows  []authoring.Item
		notes  string
		status flow.Status
		why    string
	}{
		{name: "a decision takes its first matching edge", notes: "a", flows: one("",
			"start>d; d>a?amount > 2; d>b?amount > 1; d>c*", node("d", "decision", "{}"), write("a", "a"), write("b", "b"), write("c", "c"))},
		{name: "a decision falls back on its one plain edge", notes: "b", flows: one("",
			"start>d; d>a?amount > 100; d>b:No", node("d", "decision", "{}"), write("a", "a"), write("b", "b"))},
		{name: "a plain edge beside a matching one is not taken", notes: "a", flows: one("",
			"start>d; d>a?amount > 1; d>b:No", node("d", "decision", "{}"), write("a", "a"), write("b", "b"))},
		{name: "a decision's conditions pick a label", notes: "b", flows: one("", "start>d; d>a:big; d>b:small",
			node("d", "decision", `{"conditions":[{"label":"big","expression":"amount > 100"},{"label":"small","expression":"true"}]}`), write("a", "a"), write("b", "b"))},
		{name: "branches that meet run that node once", notes: "a b b2 z", flows: one("",
			"start>a; start>b; b>b2; a>z; b2>z", write("a", "a"), write("b", "b"), write("b2", "b2"), write("z", "z"))},
		{name: "a pause keeps the sibling paths", notes: "a b", flows: one("",
			"start>nap; nap>a; start>b", timer("nap", "PT5S"), write("a", "a"), write("b", "b"))},
		{name: "an empty value compares as false", notes: "no", flows: one("",
			"start>d; d>a?record.price > 1 || record.price < 1; d>b*", node("d", "decision", "{}"), write("a", "yes"), write("b", "no"))},
		{name: "a declared variable with no value is null", notes: "null", flows: one(`"variables":[{"name":"v","type":"text","isInput":true}],`,
			"start>a?v == null", write("a", "null"))},
		{name: "division is not integer division", notes: "=3.5", flows: one("", "", write("a", "={7 / 2}"))},
		{name: "quoted words in a token are text", notes: "hi", flows: one("", "", write("a", `{amount > 1 ? "hi" : "lo"}`))},
		{name: "a token's value is not expanded again", notes: "{amount}!", flows: one("", "", assign("set", `{"v":"{record.notes}"}`), write("a", "{v}!"))},
		{name: "big numbers keep their digits", notes: "=12345678", flows: one("", "", write("a", "={amount * 0 + 12345678}"))},
		{name: "the user has an address", notes: "admin@example.com", flows: one("", "", write("a", "{$User.Email}"))},
		{name: "a path goes through a lookup", notes: "admin@example.com", flows: one("", "", write("a", "{record.owner_id.email}"))},
		{name: "a template goes deep into a node's output", notes: "a a!", flows: one("", "", write("a", "a"), write("b", "{a.record.text}!"))},
		{name: "limit decides between a record and a list", notes: "Printer =1", flows: one("", "",
			node("one", "get_record", `{"objectName":"ticket","filter":{"amount":7},"outputVariable":"found"}`), write("a", "{found.subject}"),
			node("many", "get_record", `{"objectName":"ticket","limit":5,"outputVariable":"list"}`), write("b", "={size(list)}"))},
		{name: "get_record reads the chosen fields", notes: "Printer/", flows: one("", "",
			node("one", "get_record", `{"objectName":"ticket","filter":{"amount":7},"fields":["subject"],"outputVariable":"found"}`), write("a", "{found.subject}/"))},
		{name: "a collection that is no list fails", status: flow.Failed, why: "is empty, not a list", flows: one(`"variables":[{"name":"v","type":"list","isInput":true}],`, "", loop("each", `"{v}"`, write("a", "a")))},
		{name: "a notification needs a recipient", status: flow.Failed, why: "no recipient", flows: one("", "", node("tell", "notify", `{"recipients":"{record.owner}","title":"a"}`))},
		{name: "multi changes every match", notes: "x x kept", flows: one("", "", write("a", "a"), write("b", "a"), write("c", "kept"), write("d", "doomed"),
			node("u", "update_record", `{"objectName":"note","filter":{"text":"a"},"multi":true,"fields":{"text":"x"}}`),
			node("del", "delete_record", `{"objectName":"note","filter":{"text":"doomed"},"multi":true}`))},
		{name: "a loop may pause", notes: "x y done", flows: one("", "", loop("each", `["x","y"]`, timer("nap", "PT5S"), write("a", "{each_item}")), write("z", "done"))},
		{name: "parallel branches run in order and may pause", notes: "a b z", flows: one("", "",
			node("both", "parallel", `{"branches":[`+region(timer("nap", "PT5S"), write("a", "a"))+`,`+region(write("b", "b"))+`]}`), write("z", "z"))},
		{name: "a subflow pauses its parent and returns its outputs", notes: "=14", flows: append(one("", "",
			node("sub", "subflow", `{"flowName":"double","input":{"n":"{amount}"},"outputVariable":"out"}`), write("a", "={out.twice}")), double)},
		{name: "a map collects each subflow's outputs", notes: `=[{"twice":2},{"twice":4}]`, flows: append(one("", "",
			node("m", "map", `{"collection":[1,2],"flowName":"double","input":{"n":"{item}"},"outputVariable":"out"}`), write("a", "={out}")), double)},
		{name: "a back edge repeats", notes: "=1 =2 =3", flows: one(`"variables":[{"name":"i","type":"number","defaultValue":0}],`,
			"start>inc; inc>a; a>inc/back?i < 3", assign("inc", `{"i":"{i + 1}"}`), write("a", "={i}"))},
		{name: "an end stops only its own path", notes: "b", flows: one("", "start>stop; start>b", node("stop", "end", "{}"), write("b", "b"))},
		{name: "a refused end keeps its message", status: flow.Refused, why: "No Printer", flows: one("", "", node("stop", "end", `{"outcome":"refused","message":"No {subject}"}`))},

		{name: "a failed run's writes are undone", status: flow.Failed, why: "nodes.bad: ", flows: one("", "", write("a", "a"), broken("bad"))},
		{name: "an earlier segment's writes stay", notes: "a", status: flow.Failed, flows: one("", "", write("a", "a"), timer("nap", "PT5S"), write("b", "b"), broken("bad"))},
		{name: "a fault edge handles a failure", notes: "a bad", flows: one("",
			"start>a; a>bad; bad>b; bad>c/fault", write("a", "a"), broken("bad"), write("b", "b"), write("c", "{$error.nodeId}"))},
		{name: "a fault edge undoes the whole failed loop", notes: "handled", flows: one("",
			"start>each; each>c/fault", loop("each", `["x",""]`, write("a", "{each_item}")), write("c", "handled"))},
		{name: "try is retried, undone and caught", notes: "bad =3", flows: one("", "",
			try(`{"retry":{"maxRetries":2},"try":`+region(write("a", "a"), broken("bad"))+`,"catch":`+region(write("c", "{$error.nodeId}"))+`}`), write("z", "={try.attempts}"))},
		{name: "a failure in catch fails the node", status: flow.Failed, why: "nodes.worse", flows: one("", "", try(`{"try":`+region(broken("bad"))+`,"catch":`+region(broken("worse"))+`}`))},
		{name: "too many items fail a loop", status: flow.Failed, why: "at most 1", flows: one("", "", assign("set", `{"list":[1,2]}`),
			node("each", "loop", `{"collection":"{list}","maxIterations":1,"body":`+region(write("a", "a"))+`}`))},
		{name: "a cycle stops after 100 entries", status: flow.Failed, why: "limit of 100 entries", flows: one("",
			"start>a; a>b; b>a/back?amount > 0", write("a", "a"), write("b", "b"))},
		{name: "a value that keeps doubling is stopped", status: flow.Failed, why: "16 MiB", flows: one(`"variables":[{"name":"v","type":"list","defaultValue":[1]}],`, "",
			loop("each", numbers(64), assign("grow", `{"v":["{v}","{v}"]}`)))},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Publish(c.flows...)
			id := w.create("ticket", `{"subject":"Printer","amount":7,"notes":"{amount}"}`)
			w.settle()
			if c.status == "" {
				c.status = flow.Completed
			}
			w.wantRun("main", c.status, c.why)
			w.wantNotes(c.notes)
			w.equal("the triggering record", w.get("ticket", id).Get("subject"), "Printer")
		})
	}
}

// What would go wrong quietly at run time is an error in the draft.
func TestMistakesAreRefusedInTheDraft(t *testing.T) {
	w := newWorld(t)
	for want, item := range map[string]authoring.Item{
		`"owner"`:    newFlow("f", "", onCreate, "", node("d", "delete_record", `{"objectName":"ticket","multi":true,"filter":{"owner":"{record.ownr}"}}`)),
		"nowhere":    newFlow("f", "", onCreate, "", write("a", "{nowhere}")),
		"body":       newFlow("f", "", onCreate, "", node("each", "loop", `{"collection":[1]}`)),
		"missing":    newFlow("f", "", onCreate, "start>a; a>missing", write("a", "a")),
		"small":      newFlow("f", "", onCreate, "start>d; d>a:other", node("d", "decision", `{"conditions":[{"label":"small","expression":"true"}]}`), write("a", "a")),
		"multi":      newFlow("f", "", onCreate, "", node("d", "delete_record", `{"objectName":"note","filter":{"text":"a"}}`)),
		"filter":     newFlow("f", "", onCreate, "", node("g", "get_record", `{"objectName":"note"}`)),
		"P1M":        newFlow("f", "", onCreate, "", timer("nap", "P1M")),
		"secret":     newFlow("f", asSystem, `{"triggerType":"api"}`, "", write("a", "a")),
		"runAs":      newFlow("f", "", `{"schedule":"0 8 * * *"}`, "", write("a", "a")),
		"stamp":      newFlow("f", "", onCreate, "", setOwn("u", `{"stamp":"x"}`)),
		"strategy":   newFlow("f", `"errorHandling":{"strategy":"continue"},`, onCreate, "", write("a", "a")),
		"brace":      newFlow("f", "", onCreate, "start>a?{amount} > 1", write("a", "a")),
		"wait":       newFlow("f", "", `{"objectName":"ticket","triggerType":"record-before-create"}`, "", timer("nap", "PT1S")),
		"triggerTyp": newFlow("f", "", `{"objectName":"ticket","triggerType":"record-after-save"}`, "", write("a", "a")),
	} {
		w.contains("the errors", w.draftErrors(item), want)
	}
}

func TestAFilterWithAnUnsetTokenMatchesNothing(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("purge", `"variables":[{"name":"who","type":"text","isInput":true}],`, manual, "start>d; d>c/fault",
		node("d", "delete_record", `{"objectName":"ticket","multi":true,"filter":{"owner":"{who}"}}`), write("c", "caught")))
	w.create("ticket", `{"subject":"unowned"}`)
	w.create("ticket", `{"subject":"owned","owner":"`+w.admin.User.ID+`"}`)
	_, err := w.Actions.StartFlow(t.Context(), w.Admin, "purge", nil)
	w.refused(err, problem.Invalid, "who")
	w.wantRun("purge", flow.Failed, "nodes.d: ")
	w.wantNotes("")
	w.equal("tickets", w.all("ticket").Get("#"), 2)
}

func TestPublishingIsTheOnSwitch(t *testing.T) {
	w := newWorld(t)
	w.Draft(newFlow("f", `"status":"draft",`, onCreate, "", write("a", "{subject}")))
	w.create("ticket", `{"subject":"drafted"}`)
	w.Publish()
	w.create("ticket", `{"subject":"published"}`)
	w.Patch(metadata.TypeFlow, "f", `{"status":"obsolete"}`)
	w.Publish()
	w.create("ticket", `{"subject":"obsolete"}`)
	w.wantNotes("published")
}

func TestRecordTriggersSeeRecordAndPrevious(t *testing.T) {
	w := newWorld(t)
	on := func(event string) string { return `{"objectName":"ticket","triggerType":"record-` + event + `"}` }
	w.Publish(newFlow("written", "", on("after-write"), "", write("a", "{previous.subject}>{record.subject}")),
		newFlow("deleting", "", on("before-delete"), "", write("a", "deleting:{record.subject}")),
		newFlow("deleted", "", on("after-delete"), "", write("a", "deleted:{record.subject}")))
	id := w.create("ticket", `{"subject":"a"}`)
	w.update("ticket", id, `{"subject":"b"}`)
	w.must(w.tryDelete("ticket", id))
	w.wantNotes(">a a>b deleting:b deleted:b")
}

func TestABeforeTriggerChangesOrRefusesTheWrite(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("guard", "", `{"objectName":"ticket","triggerType":"record-before-write"}`,
		"start>log; log>d; d>no?amount > 100; d>bad?amount == 13; d>set*; set>echo", write("log", "seen"), node("d", "decision", "{}"),
		node("no", "end", `{"outcome":"refused","message":"{amount} is too much"}`), broken("bad"), setOwn("set", `{"price":"{amount / 3}"}`), write("echo", "={record.price}")))
	id := w.create("ticket", `{"subject":"a","amount":10}`)
	w.refused(w.tryUpdate("ticket", id, `{"amount":101}`), problem.Invalid, "101 is too much")
	w.wantRun("guard", flow.Refused, "101 is too much")
	_, err := w.createAs(w.admin, "ticket", `{"subject":"b","amount":13}`)
	w.refused(err, problem.Invalid, "failed at the node bad")
	w.wantNotes("seen =3.33")
	w.equal("tickets", w.all("ticket").Get("#.[amount,price]"), "[[10,3.33]]")
}

func TestASubflowOfABeforeTriggerChangesThePendingRecord(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("fill", "", manual, "", setOwn("set", `{"due":"{TODAY() + 1}"}`)),
		newFlow("f", "", `{"objectName":"ticket","triggerType":"record-before-create"}`, "", node("sub", "subflow", `{"flowName":"fill"}`), write("a", "={record.due}")))
	w.equal("the date", w.get("ticket", w.create("ticket", `{"subject":"a"}`)).Get("due"), "2027-03-11")
	w.wantNotes("=2027-03-11")
}

func TestRunAs(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("as_user", "", onCreate, "", write("a", "user")),
		newFlow("as_system", asSystem, onCreate, "", write("a", "system"), setOwn("u", `{"stamp":"set"}`)))
	clerk := w.NewUser("clerk", auth.Member, "clerk").Principal()
	id, err := w.createAs(clerk, "ticket", `{"subject":"a"}`)
	w.must(err)
	w.wantRun("as_user", flow.Failed, "note")
	w.wantNotes("system")
	w.equal("the read-only field", w.get("ticket", id).Get("stamp"), "set")
	w.equal("the note's author", w.all("note").Get("0.created_by"), clerk.User.ID)
}

func TestTheWholeFlowIsRetried(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", `"errorHandling":{"strategy":"retry","maxRetries":2,"backoffMs":60000,"backoffMultiplier":2,"maxRetryDelayMs":600000},`, onCreate, "",
		write("a", "once"), node("find", "get_record", `{"objectName":"note","filter":{"text":"ready"},"outputVariable":"n"}`), write("b", "{n.text}")))
	w.create("ticket", `{"subject":"a"}`)
	w.after(time.Minute)
	w.create("note", `{"text":"ready"}`)
	w.after(119 * time.Second)
	w.wantRun("f", flow.Waiting, "")
	w.after(time.Second)
	w.wantRun("f", flow.Completed, "")
	w.wantNotes("ready once ready")
}

func TestStepsKeepTheirLabelsAndErrors(t *testing.T) {
	w := newWorld(t)
	w.Publish(newFlow("f", "", onCreate, "start>bad; bad>z/fault", broken("bad"), `{"id":"z","type":"end","label":"审批 Prüfung 👩‍💻"}`))
	w.create("ticket", `{"subject":"a"}`)
	steps := asJSON(w.wantRun("f", flow.Completed, "").Steps)
	w.equal("statuses", join(steps.Get("#.status")), "completed failed completed")
	w.contains("the error", steps.Get("1.error"), "gone")
	w.equal("the label", steps.Get("2.label"), "审批 Prüfung 👩‍💻")
}

func TestAnInclusiveDecisionTakesEveryEdgeThatHolds(t *testing.T) {
	for mode, want := range map[string]string{"exclusive": "a end none end", "inclusive": "a b end none end"} {
		w := newWorld(t)
		w.Publish(newFlow("f", "", onCreate, "start>d;d>a?amount > 5;d>b?amount > 1;d>none*;a>z;b>z;none>z",
			node("d", "decision", `{"mode":"`+mode+`"}`), write("a", "a"), write("b", "b"), write("none", "none"), write("z", "end")))
		w.create("ticket", `{"subject":"both hold","amount":9}`)
		w.create("ticket", `{"subject":"neither holds","amount":0}`)
		w.wantNotes(want)
	}
}
