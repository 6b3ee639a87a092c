package flow_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
)

// flowMaker writes random flows, some of which name variables that do not exist or are not set yet.
type flowMaker struct {
	*rand.Rand
	host *listener
	ids  int
}

func (m *flowMaker) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m *flowMaker) number() string {
	if m.IntN(60) == 0 {
		return m.pick("nowhere", "record.amont", "z", "n1.result")
	}
	return m.pick("amount", "record.amount", "previous.amount", "x", "y", "x + 1", "amount / 3", "x * y", "0 - amount", "7")
}

func (m *flowMaker) condition() string {
	return m.pick("amount", "x", "y", "record.price") + m.pick(" > ", " < ", " != ") + m.pick("2", "5", "previous.amount")
}

func (m *flowMaker) node(depth int) string {
	m.ids++
	id := fmt.Sprint("n", m.ids)
	kinds := 13
	if depth > 1 {
		kinds = 9
	}
	inner := func() string { return "{" + m.graph(depth+1, nil) + "}" }
	switch m.IntN(kinds) {
	case 0, 1:
		return node(id, "create_record", `{"objectName":"note","fields":{"text":"`+id+` {subject}","n":"{`+m.number()+`}"}}`)
	case 2:
		return node(id, "assignment", `{"assignments":{"`+m.pick("x", "y", "z")+`":"{`+m.number()+`}"}}`)
	case 3:
		return setOwn(id, `{"`+m.pick("price", "amount")+`":"{`+m.number()+`}"}`) // an amount below 0 fails
	case 4:
		return node(id, "update_record", `{"objectName":"note","multi":true,"filter":{"n":{"$gt":"{`+m.number()+`}"}},"fields":{"text":"`+id+`"}}`)
	case 5:
		return node(id, "delete_record", `{"objectName":"note","multi":true,"filter":{"n":{"$lt":"{`+m.number()+`}"}}}`)
	case 6:
		return m.pick(timer(id, "PT1S"), m.host.post(id, "/", ""))
	case 7:
		return m.pick(broken(id), node(id, "decision", "{}"))
	case 8:
		return node(id, "subflow", `{"flowName":"child","input":{"n":"{`+m.number()+`}"}}`)
	case 9:
		return node(id, "loop", `{"collection":[1,4],"iteratorVariable":"y","body":`+inner()+`}`)
	case 10:
		return node(id, "parallel", `{"branches":[`+inner()+`,`+inner()+`]}`)
	case 11:
		return node(id, "map", `{"collection":[2,9],"flowName":"child","input":{"n":"{item}"}}`)
	}
	return node(id, "try_catch", `{"retry":{"maxRetries":1,"backoffMs":`+m.pick("0", "100")+`},"try":`+inner()+`,"catch":`+inner()+`}`)
}

// graph is a line of nodes, with edges that skip ahead on a condition or a fault.
func (m *flowMaker) graph(depth int, nodes []string) string {
	for range 1 + m.IntN(5-2*depth+depth/2) {
		nodes = append(nodes, m.node(depth))
	}
	id := func(i int) string { return gjson.Get(nodes[i], "id").Str }
	var edges []string
	for i := range len(nodes) - 1 {
		edges = append(edges, id(i)+">"+id(i+1))
		if far := i + 2 + m.IntN(2); far < len(nodes) && (depth > 0 || i > 0) {
			edges = append(edges, id(i)+">"+id(far)+m.pick("/fault", "?"+m.condition()))
		}
	}
	return graph(strings.Join(edges, ";"), nodes...)
}

// applyWrites plays a dry run's writes on the stored values, by id.
func applyWrites(state map[string]map[string]string, writes gjson.Result) {
	for _, write := range writes.Array() {
		id := write.Get("id").Str
		switch write.Get("op").Str {
		case "delete":
			delete(state, id)
			continue
		case "create":
			state[id] = map[string]string{}
		}
		for name, v := range write.Get("fields").Map() {
			state[id][name] = v.String()
		}
	}
}

func (w *world) state() map[string]map[string]string {
	state := map[string]map[string]string{}
	for _, record := range append(w.all("ticket").Array(), w.all("note").Array()...) {
		values := map[string]string{}
		for _, name := range []string{"text", "n", "amount", "price"} {
			values[name] = record.Get(name).String()
		}
		state[record.Get("id").Str] = values
	}
	return state
}

// contents lists the records without their ids, which differ between the two runs.
func contents(state map[string]map[string]string) []string {
	var rows []string
	for _, values := range state {
		rows = append(rows, values["text"]+"/"+values["n"]+"/"+values["amount"]+"/"+values["price"])
	}
	slices.Sort(rows)
	return rows
}

func TestADryRunReportsTheWritesThatTheRealRunMakes(t *testing.T) {
	w := newWorld(t)
	w.Publish(
		newFlow("child", `"variables":[{"name":"n","type":"number","isInput":true}],`, manual, "start>a; a>bad?n > 8",
			node("a", "create_record", `{"objectName":"note","fields":{"text":"child","n":"{n}"}}`), broken("bad")),
		newFlow("chained", "", `{"objectName":"note","triggerType":"record-after-create","condition":"n == 7"}`, "", write("a", "chained")))
	outcomes, writes := map[string]int{}, 0
	for seed := range uint64(150) {
		m := &flowMaker{Rand: rand.New(rand.NewPCG(seed, 1)), host: w.host}
		item := authoring.Item{ItemRef: authoring.ItemRef{Type: "flow", Name: "main"}, Definition: []byte(
			`{"name":"main","label":"Main","type":"record_change","variables":[{"name":"x","type":"number","defaultValue":3},{"name":"y","type":"number","defaultValue":6}],` +
				m.graph(0, []string{node("start", "start", onClose)}) + `}`)}
		if w.draftErrors(item) != "" {
			outcomes["invalid"]++
			continue
		}
		w.must(w.Records.Write(t.Context(), w.admin, deleteAll))
		w.create("note", `{"text":"old","n":4}`)
		id := w.create("ticket", fmt.Sprintf(`{"subject":"s","status":"open","amount":%d}`, m.IntN(9)))
		amount := m.IntN(9)
		change := fmt.Sprintf(`"status":"closed","amount":%d}`, amount)

		dry := w.dryRun(w.admin, `{"flow":`+string(item.Definition)+`,"record":{"id":"`+id+`",`+change+`}`)
		predicted := w.state()
		predicted[id]["amount"] = fmt.Sprint(amount)
		applyWrites(predicted, dry.Get("writes"))

		w.Publish(item)
		w.update("ticket", id, "{"+change)
		for w.runs("main")[0].Status == flow.Waiting {
			w.after(time.Second)
		}
		what := fmt.Sprintf("seed %d, flow %s, dry run %s", seed, item.Definition, dry)
		run := w.wantRun("main", flow.Status(dry.Get("status").Str), "")
		w.equal(what, contents(w.state()), contents(predicted))
		w.equal(what, run.Error, dry.Get("error").Str)
		// A flow that validates fails only on its data: a missing record, a value out of range or an empty one.
		if run.Error != "" && !expectedFailure.MatchString(run.Error) {
			t.Fatalf("%s: %s", what, run.Error)
		}
		outcomes[string(run.Status)]++
		writes += len(dry.Get("writes").Array())
	}
	if outcomes["completed"] < 30 || outcomes["failed"] < 10 || outcomes["invalid"] < 5 || writes < 100 {
		t.Errorf("too little was tried: %v, %d writes", outcomes, writes)
	}
}

var expectedFailure = regexp.MustCompile(`"gone"|: amount: |no value|empty`)

func deleteAll(s *records.Session) error {
	for _, object := range []string{"ticket", "note"} {
		page, err := s.Query(records.Query{Object: object, Limit: 10_000})
		for i := 0; err == nil && i < len(page.Records); i++ {
			err = s.Delete(object, page.Records[i].ID())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
