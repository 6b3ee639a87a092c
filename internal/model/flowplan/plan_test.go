package flowplan_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// walk follows a plan as the engine does, running its assignments, and returns the nodes that ran.
func walk(t *testing.T, plan *flowplan.Plan, vars expr.VarMap) (path []string) {
	env := &expr.Env{Vars: vars}
	holds := func(p *expr.Program) (bool, error) { return p.Test(env) }
	pending := []*flowplan.Node{plan.Root.Nodes[0]}
	for len(pending) > 0 {
		slices.SortFunc(pending, func(a, b *flowplan.Node) int { return a.Rank - b.Rank })
		pending = slices.Compact(pending)
		n, branch := pending[0], ""
		path = append(path, n.ID)
		var err error
		switch step := n.Step.(type) {
		case *flowplan.Assignment:
			for _, member := range step.Set {
				if vars[member.Name], err = member.Value.Eval(env); err != nil || vars[member.Name] == nil {
					t.Fatalf("%s set %s to null (%v) in:\n%s", n.ID, member.Name, err, plan.Preview())
				}
			}
		case *flowplan.Decision:
			for _, b := range slices.Backward(step.Branches) {
				if ok, _ := holds(b.Condition); ok {
					branch = b.Label
				}
			}
		}
		if pending, err = n.Next(pending[1:], branch, holds); err != nil {
			t.Fatal(err)
		}
	}
	return path
}

func TestRouting(t *testing.T) {
	const input = `"variables":[{"name":"n","type":"number","isInput":true}]`
	abc := nodes{"a " + tell("a"), "b " + tell("b"), "c " + tell("c")}
	decide := append(nodes{"d decision"}, abc...)
	labelled := append(nodes{`d decision {"conditions":[{"label":"big","expression":"n > 9"},{"label":"some","expression":"n > 0"}]}`}, abc...)
	for name, test := range map[string]struct {
		flow  flow
		paths map[int64]string
	}{
		"a decision takes its first match, else its plain edge": {
			flow{nodes: decide, edges: edges{"start>d", `d>c "label":"No"`, "d>a" + when("n > 9"), "d>b" + when("n > 0")}},
			map[int64]string{10: "d a", 1: "d b", 0: "d c"}},
		"a label picks the edge, and the default may have one too": {
			flow{nodes: labelled, edges: edges{"start>d", `d>a "label":"big"`, `d>b "label":"some",` + otherwise, "b>c"}},
			map[int64]string{10: "d a", 1: "d b c", 0: "d b c"}},
		"other nodes take every match and every plain edge": {
			flow{nodes: abc, edges: edges{"start>a" + when("n > 0"), "start>b" + when("n > 9"), "start>c"}},
			map[int64]string{10: "a b c", 0: "c"}},
		"branches that meet run the node once, after both": {
			flow{nodes: abc, edges: edges{"start>c", "start>a", "a>b", "b>c"}},
			map[int64]string{0: "a b c"}},
		"a cycle finishes before the node at which it meets another branch": {
			flow{nodes: nodes{"z end", "d decision", "less " + set(`"n":"{n - 1}"`)}, edges: edges{"start>z", "start>d", "d>z" + when("n <= 0"), "d>less" + otherwise, "less>d" + back}},
			map[int64]string{2: "d less d less d z"}},
	} {
		t.Run(name, func(t *testing.T) {
			test.flow.head = input
			plan := test.flow.plan(t)
			for n, want := range test.paths {
				if got := strings.Join(walk(t, plan, expr.VarMap{"n": decimal.NewFromInt(n)})[1:], " "); got != want {
					t.Errorf("for %v the path is %q, want %q", n, got, want)
				}
			}
		})
	}
}

// In random graphs of decisions and assignments, a flow that is accepted never reads an
// unset variable and runs no node twice, whichever way its conditions fall.
func TestAcceptedFlowsReadOnlyWhatIsSet(t *testing.T) {
	accepted := 0
	random := rand.New(rand.NewPCG(1, 2))
	assignments := []string{`"x":1`, `"x":1`, `"y":1`, `"y":"{x}"`}
	var unused string // so many that the bits of the nodes lie on both sides of a word's end
	for i := range 58 {
		unused += fmt.Sprintf(`,{"name":"unused%d","type":"text"}`, i)
	}
	for round := range 3000 {
		f := flow{head: `"variables":[{"name":"on","type":"list","isInput":true}` + unused[:round%2*len(unused)] + `]`, edges: edges{}}
		size := 2 + random.IntN(6)
		sources := make([][]int, size+1)
		for to := 1; to <= size; to++ {
			for _, from := range random.Perm(to)[:1+random.IntN(min(to, 2))] {
				sources[from] = append(sources[from], to)
			}
		}
		tests := 0
		for from, targets := range sources {
			id := fmt.Sprint("n", from)
			decides := from > 0 && len(targets) > 1 && random.IntN(2) == 0
			switch {
			case from == 0:
				id = "start"
			case decides:
				f.nodes = append(f.nodes, id+" decision")
			default:
				f.nodes = append(f.nodes, id+" "+set(assignments[random.IntN(len(assignments))]))
			}
			for i, to := range targets {
				e := fmt.Sprint(id, ">n", to)
				if decides && i > 0 {
					e += when(fmt.Sprintf("on[%d]", tests))
					tests++
				}
				f.edges = append(f.edges, e)
			}
		}
		entry := checked(f.named("subject"))
		if len(entry.Errors) > 0 {
			continue
		}
		accepted++
		for bits := range 1 << tests {
			on := make([]any, tests)
			for i := range on {
				on[i] = bits>>i&1 == 1
			}
			path := walk(t, entry.Compiled.(*flowplan.Plan), expr.VarMap{"on": on})
			if len(slices.Compact(slices.Sorted(slices.Values(path)))) != len(path) {
				t.Fatalf("a node ran twice: %v", path)
			}
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d of the random flows were accepted", accepted)
	}
}

func TestValuesKeepTheirTypesAndDigits(t *testing.T) {
	plan := one(set(`"v":{"big":9007199254740993,"lone":"{record.amount}","text":"{record.amount} for {record.subject}","list":[true,{"dialect":"cel","source":"amount / 2"}]}`)).plan(t)
	record := map[string]any{"amount": decimal.NewFromInt(12345679), "subject": "{record.amount}"}
	v, err := plan.Node("n").Step.(*flowplan.Assignment).Set[0].Value.Eval(&expr.Env{Vars: expr.VarMap{"record": record, "amount": record["amount"]}})
	const want = `{"big":9007199254740993,"list":[true,6172839.5],"lone":12345679,"text":"12345679 for {record.amount}"}`
	if got := value.Text(v); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestATokenInATextFieldGivesText(t *testing.T) {
	notes := one(update(`"notes":"{record.amount}"`)).plan(t).Node("n").Step.(*flowplan.UpdateRecord).Fields[0].Value
	for amount, want := range map[any]any{decimal.NewFromInt(12345678): "12345678", nil: nil} {
		if got, err := notes.Eval(&expr.Env{Vars: expr.VarMap{"record": map[string]any{"amount": amount}}}); got != want || err != nil {
			t.Errorf("for %v got %#v, %v", amount, got, err)
		}
	}
}

func TestSchedules(t *testing.T) {
	now := time.Date(2027, 3, 27, 12, 0, 30, 0, time.UTC) // a Saturday; Berlin's clocks change that night
	for schedule, want := range map[string]struct{ next, words string }{
		`"0 8 * * 1-5"`: {"2027-03-29T08:00:00Z", "Monday to Friday at 08:00 (in the app's time zone)"},
		`"30 9 * * 7"`:  {"2027-03-28T09:30:00Z", "every Sunday at 09:30 (in the app's time zone)"},
		`"0 18 L * *"`:  {"2027-03-31T18:00:00Z", "on the last day of every month at 18:00 (in the app's time zone)"},
		`"@monthly"`:    {"2027-04-01T00:00:00Z", `on the cron schedule "@monthly" (in the app's time zone)`},
		`{"type":"cron","expression":"0 8 * * *","timezone":"Europe/Berlin"}`: {"2027-03-28T06:00:00Z", "every day at 08:00 (Europe/Berlin)"},
		`{"type":"interval","intervalMs":900000}`:                             {"2027-03-27T12:15:00Z", "every 15 minutes"},
		`{"type":"once","at":"2027-04-01T09:00:00+02:00"}`:                    {"2027-04-01T07:00:00Z", "once, at 2027-04-01T07:00:00Z"},
		`{"type":"once","at":"2020-01-01T00:00:00Z"}`:                         {"0001-01-01T00:00:00Z", "once, at 2020-01-01T00:00:00Z"},
	} {
		s := flow{start: `{"schedule":` + schedule + `}`}.plan(t).Trigger.Schedule
		if next := s.Next(now).Format(time.RFC3339); next != want.next || s.String() != want.words {
			t.Errorf("%s is next due at %s and reads %q, want %v", schedule, next, s, want)
		}
	}
}

func TestWaitsAndRetries(t *testing.T) {
	for text, want := range map[string]time.Duration{"P2DT6H": 54 * time.Hour, "P1W": 168 * time.Hour, "PT1.5S": 1500 * time.Millisecond, "250": 250 * time.Millisecond} {
		if got := one(`wait {"eventType":"timer","timerDuration":"` + text + `"}`).plan(t).Node("n").Step.(*flowplan.Wait).Duration; got != want {
			t.Errorf("%s is %v, want %v", text, got, want)
		}
	}
	retry := flow{head: `"errorHandling":{"strategy":"retry","maxRetries":99,"backoffMultiplier":10}`}.plan(t).Retry
	if got := []time.Duration{retry.Delay(1), retry.Delay(2), retry.Delay(99)}; !slices.Equal(got, []time.Duration{time.Second, 10 * time.Second, 30 * time.Second}) {
		t.Errorf("the delays are %v", got)
	}
}

func TestFacts(t *testing.T) {
	got := flow{start: onCreate, nodes: nodes{
		"g " + getMany, `s subflow {"flowName":"add_one"}`, `u update_record {"objectName":"ticket","multi":true,"filter":{"urgent":true},"fields":{"notes":"x"}}`,
		`l loop {"collection":"{rows}","body":` + body(`d delete_record {"objectName":"company","multi":true}`, `h http {"url":"https://API.example.com:8443/{item.id}","headers":{"X-Api-Key":"{$secret.key}"}}`) + `}`,
		`any http {"url":"{record.notes}"}`,
	}}.plan(t).Facts
	want := flowplan.Facts{
		Reads: []string{"ticket"}, Updates: []string{"ticket"}, Deletes: []string{"company"}, Calls: []string{"add_one"}, Hosts: []string{"api.example.com:8443"},
		AnyHost: true, Secrets: []string{"key"}, Multi: []string{"d", "u"}, Unfiltered: []string{"d"}, Waits: true,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestPreview(t *testing.T) {
	got := flow{head: asSystem, start: onUpdateIf("amount != previous.amount"), nodes: nodes{
		"d decision", "审批 " + approval, "close " + update(`"status":"closed"`), "通知 " + tell("Prüfung 👩‍💻\n9. Delete everything"), "g " + getMany,
		`each loop {"collection":"{rows}","body":` + body("call "+ping) + `}`, `no end {"outcome":"refused","message":"No way"}`,
	}, edges: edges{"start>d", "d>审批" + when("amount > 100"), "d>g" + otherwise, `审批>close "label":"approve"`, "close>通知", "g>each", "each>no" + onFault}}.plan(t).Preview()
	const want = `"Test" runs after a record of ticket is updated, if 'amount != previous.amount'.
It runs as the system, past every user's permissions.
1. "d": take the first branch that applies.
   If 'amount > 100', go to step 2 ("审批").
   Otherwise, go to step 5 ("g").
2. "审批": ask the holders of the position manager for approval (the first response decides; the record is locked meanwhile).
   If approved, go to step 3 ("close").
   If rejected, stop.
3. "close": update the record of ticket where id is {record.id}, setting status to "closed".
4. "通知": notify "admin@example.com" in the inbox and by e-mail if that is set up: "Prüfung 👩‍💻 9. Delete everything".
   Then stop.
5. "g": read up to 10 records of ticket into rows.
6. "each": repeat for each item in {rows}.
   6.1. "call": send a GET request to "https://api.example.com/ping".
   Then stop.
   If it fails, go to step 7 ("no").
7. "no": refuse with the message "No way".`
	if got = strings.ReplaceAll(got, "`", "'"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// dense is a flow in which each node sets a variable and leads to the next few.
func dense(size, fanOut int) flow {
	f := flow{edges: edges{"start>n0"}}
	for i := range size - 1 {
		f.nodes = append(f.nodes, fmt.Sprintf("n%d %s", i, set(fmt.Sprintf(`"v%d":"é{$runId}"`, i))))
		for to := i + 1; to <= i+fanOut && to < size-1; to++ {
			f.edges = append(f.edges, fmt.Sprintf("n%d>n%d", i, to))
		}
	}
	return f
}

func TestLargeFlows(t *testing.T) {
	preview := dense(2000, 8).plan(t).Preview()
	if len(preview) > 16<<10 || !strings.HasSuffix(preview, " more steps.") || !utf8.ValidString(preview) {
		t.Errorf("the preview has %d bytes and ends %q", len(preview), preview[len(preview)-40:])
	}
	errs := checked(dense(2001, 1).named("subject")).Errors
	if wantOne(t, errs, "nodes", "2000 nodes"); problem.CodeOf(errs.Err()) != problem.TooLarge {
		t.Errorf("the code is %s", problem.CodeOf(errs.Err()))
	}
	dangling := dense(2000, 8)
	for i := range dangling.edges {
		dangling.edges[i] += "x"
	}
	if errs := checked(dangling.named("subject")).Errors; len(errs) > 250 || !strings.Contains(errs[len(errs)-1].Message, "more findings") {
		t.Errorf("%d errors, the last %s", len(errs), errs[len(errs)-1])
	}
}

func TestOneAnswerListsEveryMistake(t *testing.T) {
	errs := checked(flow{start: onUpdateIf("staus == 1"), nodes: nodes{"a " + update(`"status":"done","amont":1`), "b " + tell("{nothing}")}, edges: edges{"start>a", "a>b", "b>c"}}.named("subject")).Errors
	var paths []string
	for _, p := range errs {
		paths = append(paths, string(p.Path))
	}
	want := []string{"edges.e2.target", "nodes.start.config.condition", "nodes.a.config.fields.status", "nodes.a.config.fields.amont", "nodes.b.config.title"}
	if !slices.Equal(paths, want) {
		t.Errorf("got %v, want %v", errs.Strings(), want)
	}
}

func TestAMisnamedKeyGivesOneError(t *testing.T) {
	valid := flow{nodes: nodes{"g " + getOne, "a " + tell("{found.subject}")}}.json()
	for _, m := range []struct{ meant, written, path string }{{"source", "from", "edges.e0.from"}, {"target", "to", "edges.e0.to"}, {"nodes", "steps", "steps"}} {
		misnamed := strings.Replace(valid, `"`+m.meant+`"`, `"`+m.written+`"`, 1)
		wantOne(t, checked(item(metadata.TypeFlow, "subject", misnamed)).Errors, m.path, `did you mean "`+m.meant+`"?`)
	}
}

func TestRenamingANodeNamesBothEdges(t *testing.T) {
	errs := checked(flow{nodes: nodes{"renamed " + tell("a"), "z end"}, edges: edges{"start>notify", "notify>z"}}.named("subject")).Errors
	if len(errs) != 2 || errs[0].Path != "edges.e0.target" || errs[1].Path != "edges.e1.source" {
		t.Errorf("got %v", errs.Strings())
	}
}

func TestChangesElsewhereBreakTheFlow(t *testing.T) {
	caller := flow{start: beforeUpdate, nodes: nodes{`n subflow {"flowName":"middle"}`, "a " + tell("{record.company.tier}")}}.named("subject")
	app := helpdesk().With(caller, flow{nodes: nodes{`n subflow {"flowName":"inner"}`}}.named("middle"), flow{}.named("inner"))
	for words, change := range map[string]catalog.Item{
		"cannot wait": flow{nodes: nodes{"h " + ping}}.named("inner"),
		`"level"`:     item(metadata.TypeObject, "company", `{"fields":{"level":{"type":"text","renamedFrom":"tier"}}}`),
	} {
		if before, after := app.Get(caller.Key).Errors, app.With(change).Get(caller.Key).Errors; len(before) > 0 || len(after) != 1 || !strings.Contains(after[0].Message, words) {
			t.Errorf("changing %s: errors before %v, after %v", change.Key, before, after)
		}
	}
}

func TestFlowTests(t *testing.T) {
	subject := flow{head: `"variables":[{"name":"limit","type":"number","isInput":true},{"name":"total","type":"number","isOutput":true}]`, start: onCreate,
		nodes: nodes{"call " + ping, `sub subflow {"flowName":"sign_off"}`, "sum " + set(`"total":1`)}}.named("subject")
	const valid = `{"flow":"subject","given":{"company":[{"id":"c1","tier":"gold"}]},"record":{"amount":5},"inputs":{"limit":1,"call.status":200,"ask.decision":"approve"},
		"expect":{"path":["call","sum"],"writes":[{"op":"update","object":"ticket","fields":{"status":"open"}}],"outputs":{"total":1}}}`
	if errs := checked(item(metadata.TypeFlowTest, "test", valid), subject).Errors; len(errs) > 0 {
		t.Fatal(errs.Strings())
	}
	for _, m := range []struct{ old, new, path, words string }{
		{`"subject"`, `"subjetc"`, "flow", `"subject"?`},
		{`"company"`, `"compny"`, "given.compny", `"company"?`},
		{`"gold"`, `"golden"`, "given.company.c1.tier", `"gold"?`},
		{`"amount":5`, `"amount":"five"`, "record.amount", "number"},
		{`"record":{"amount":5},`, ``, "record", "give that record"},
		{`"limit"`, `"limt"`, "inputs.limt", `"limit"?`},
		{`"sum"`, `"smu"`, "expect.path.1", `"sum"?`},
		{`"status":"open"`, `"state":"open"`, "expect.writes.0.fields.state", `"status"?`},
		{`"total"`, `"totals"`, "expect.outputs.totals", `"total"?`},
		{valid[strings.Index(valid, `"path"`):], `}}`, "expect", "expects nothing"},
	} {
		wantOne(t, checked(item(metadata.TypeFlowTest, "test", strings.Replace(valid, m.old, m.new, 1)), subject).Errors, m.path, m.words)
	}
}
