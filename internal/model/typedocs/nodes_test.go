package typedocs

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring/pack"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// flowAround puts a node's example into a flow on a loan, with the edges that its type needs.
func flowAround(t *testing.T, nodeType string) string {
	example := func(topic string) (node, id string) {
		raw := describe(t, Request{Topic: topic}).Example
		if got := gjson.GetBytes(raw, "type").Str; got != topic {
			t.Fatalf("topics/%s.json must be an example of such a node, but its type is %q", topic, got)
		}
		return string(raw), gjson.GetBytes(raw, "id").Str
	}
	nodes := []string{`{"id":"start","type":"start","label":"Start","config":{"objectName":"loan"}}`}
	var edges []string
	last := "start"
	link := func(source, target, rest string) {
		edges = append(edges, fmt.Sprintf(`{"id":"e%d","source":%q,"target":%q%s}`, len(edges), source, target, rest))
	}
	add := func(topic, rest string) {
		node, id := example(topic)
		nodes = append(nodes, node)
		link(last, id, rest)
		last = id
	}
	switch nodeType {
	case "start":
		nodes[0], _ = example(nodeType)
	case "loop", "map":
		add("get_record", "")
		add(nodeType, "")
	case "approval_revise":
		add("approval", "")
		approval := last
		add(nodeType, `,"label":"revise"`)
		link(last, approval, `,"type":"back"`)
	case "decision":
		add(nodeType, "")
		decision := last
		add("end", `,"label":"Very late"`)
		link(decision, last, `,"label":"Late"`)
	default:
		add(nodeType, "")
	}
	return `{"label":"Example","type":"screen","nodes":[` + strings.Join(nodes, ",") + `],"edges":[` + strings.Join(edges, ",") + `]}`
}

// TestEachNodeTypeIsComplete compiles and runs the example in each node type's guide, and names whatever the
// type's definition, runner or guide leaves out.
func TestEachNodeTypeIsComplete(t *testing.T) {
	examples, err := pack.Read("examples")
	if err != nil {
		t.Fatal(err)
	}
	_, app := examples.Check()
	manual, err := os.ReadFile("../../../docs/flows.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, node := range flowplan.NodeTypes {
		t.Run(node.Name, func(t *testing.T) {
			if node.Summary == "" || node.Effect == "" || node.Waits == nil {
				t.Fatal("its NodeType must give Summary, Effect and Waits")
			}
			if !strings.Contains(string(manual), "`"+node.Name+"`") {
				t.Error("the table in docs/flows.md lacks it")
			}
			// A node's summary is in its definition, so the first line of its file is blank.
			if written := readPage("topics/" + node.Name + ".md"); len(written.Rules) == 0 || written.Summary != "" {
				t.Errorf("topics/%s.md must have a blank line and then rules; it has %d rules, and the summary %q", node.Name, len(written.Rules), written.Summary)
			}
			key := metadata.Key{Type: metadata.TypeFlow, Name: "example"}
			app := app.With(catalog.Item{Key: key, Raw: []byte(flowAround(t, node.Name))})
			for _, finding := range append(app.Get(key).Errors, app.Get(key).Warnings...) {
				t.Error(finding)
			}
			if plan := app.Flow(key.Name); plan != nil {
				checkDeclarations(t, plan)
				checkRunner(t, app, plan, node)
			}
		})
	}
}

// checkDeclarations compares what the types of a flow's nodes declare with what compiling the flow found.
func checkDeclarations(t *testing.T, plan *flowplan.Plan) {
	declared, waits, effects := map[string]bool{}, false, map[flowplan.Effect]bool{}
	for _, n := range flowplan.RawNodes(plan.Def) {
		declared[n.ID], effects[n.Type.Effect] = true, true
		waits = waits || n.Type.Waits != nil && n.Type.Waits(n)
	}
	facts, uses, numbers := plan.Facts, plan.Uses(), plan.StepNumbers()
	for n := range plan.Nodes() {
		if !declared[n.ID] {
			t.Errorf("Regions lacks the key that holds the node %s", n.ID)
		}
		if numbers[n.ID] == "" && n.Type != "start" {
			t.Errorf("the preview lacks the node %s; give the step that holds it a regions method", n.ID)
		}
		selects := slices.Contains([]flowplan.Effect{flowplan.ReadsRecords, flowplan.UpdatesRecords, flowplan.DeletesRecords}, n.Effect())
		if object, _ := n.Selects(); selects != (object != "") {
			t.Errorf("the step of %s must have a selects method if, and only if, it reads, updates or deletes records", n.ID)
		}
	}
	if waits != facts.Waits {
		t.Errorf("Waits gives %t, which must be whether its read function calls noteWait", waits)
	}
	for effect, noted := range map[flowplan.Effect][]string{
		flowplan.ReadsRecords: facts.Reads, flowplan.CreatesRecords: facts.Creates, flowplan.UpdatesRecords: facts.Updates,
		flowplan.DeletesRecords: facts.Deletes, flowplan.CallsFlow: facts.Calls, flowplan.CallsOutside: facts.Hosts,
	} {
		if effects[effect] != (len(noted) > 0) {
			t.Errorf("the Effect %q must be declared if, and only if, Facts notes it; Facts has %v", effect, noted)
		}
	}
	if (effects[flowplan.CreatesRecords] || effects[flowplan.UpdatesRecords]) && len(uses.Writes) == 0 || effects[flowplan.CallsFlow] && len(uses.Calls) == 0 {
		t.Error("its trace method must note the fields that it writes and the flows that it calls")
	}
}

// checkRunner makes a dry run of the flow on a loan.
func checkRunner(t *testing.T, app *catalog.Catalog, plan *flowplan.Plan, node *flowplan.NodeType) {
	admin := &auth.Principal{User: &auth.User{ID: "admin00000000000", Role: auth.Admin}, Kind: auth.KindSystem, Scopes: auth.AllScopes}
	data := records.NewSession(store.NewOverlay(store.Empty), app, app, records.Actor{User: admin}, time.Now())
	if err := auth.PutUser(data.Tx, admin.User); err != nil {
		t.Fatal(err)
	}
	loan, err := data.Place("loan", map[string]any{"title": "Emma", "borrower": admin.User.ID, "due_on": "2030-01-01", "days_late": value.Int(3)})
	if err != nil {
		t.Fatal(err)
	}
	staged := flow.Staged{Plan: plan, Subject: flow.Subject{Object: "loan", ID: loan.ID(), Record: loan}, Answers: map[string]any{"sign_off.decision": "revise"}}
	run, err := staged.Try(*data)
	if err != nil {
		t.Fatalf("%v; define its runner in internal/flow/node_%s.go", err, node.Name)
	}
	isOfType := func(id string) bool { return plan.Node(id).Type == node.Name }
	if run.Status == flow.Failed || node.Name != "start" && !slices.ContainsFunc(run.Path, isOfType) {
		t.Fatalf("a dry run of its example is %s after %v: %s", run.Status, run.Path, run.Error)
	}
	reachesOut := slices.Contains([]flowplan.Effect{flowplan.CallsOutside, flowplan.NotifiesPeople, flowplan.AsksPeople}, node.Effect)
	recorded := slices.ContainsFunc(run.Effects, func(e flow.Effect) bool { return e.Flow == "" && isOfType(e.Node) })
	if reachesOut && !recorded && run.Status != flow.Waiting {
		t.Error("in a dry run its runner must record its effect, or stop there")
	}
}
