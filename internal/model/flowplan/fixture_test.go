package flowplan_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func item(t metadata.Type, name, definition string) catalog.Item {
	return catalog.Item{Key: metadata.Key{Type: t, Name: name}, Raw: []byte(definition)}
}

// helpdesk is the application in which the tests' flows are checked.
var helpdesk = sync.OnceValue(func() *catalog.Catalog {
	return catalog.Build(
		item("object", "company", `{"fields":{"name":{"type":"text","required":true},"tier":{"type":"select","options":[{"label":"Gold","value":"gold"},{"label":"Basic","value":"basic"}]},
			"manager":{"type":"user"},"tickets":{"type":"summary","summaryOperations":{"object":"ticket","field":"id","function":"count"}}}}`),
		item("object", "ticket", `{"fields":{"subject":{"type":"text","required":true},
			"status":{"type":"select","required":true,"options":[{"label":"Open","value":"open"},{"label":"Closed","value":"closed"}]},
			"due":{"type":"date"},"amount":{"type":"number","max":1000000},"notes":{"type":"textarea"},"owner":{"type":"user"},"urgent":{"type":"boolean"},
			"company":{"type":"lookup","reference":"company"},"labels":{"type":"tags"},"score":{"type":"number","readonly":true},
			"doubled":{"type":"formula","returnType":"number","expression":"coalesce(record.amount, 0) * 2"}}}`),
		item("position", "manager", `{"label":"Manager"}`),
		flow{head: `"variables":[{"name":"amount","type":"number","isInput":true},{"name":"total","type":"number","isOutput":true}]`,
			nodes: nodes{`add assignment {"assignments":{"total":"{amount + 1}"}}`}}.named("add_one"),
		flow{nodes: nodes{`hold wait {"eventType":"timer","timerDuration":"P1D"}`}}.named("pause"),
		flow{nodes: nodes{`call subflow {"flowName":"pause"}`}}.named("pause_inside"),
		flow{nodes: nodes{`ask approval {"approvers":[{"type":"position","value":"manager"}]}`}}.named("sign_off"),
		flow{nodes: nodes{`tell notify {"recipients":"{record.owner}","title":"{record.subject}"}`}}.named("tell_owner"),
		flow{nodes: nodes{`all get_record {"objectName":"ticket","limit":5}`}}.named("read_as_user"),
		flow{head: `"status":"obsolete"`}.named("retired"),
	)
})

const (
	onUpdate     = `{"objectName":"ticket","triggerType":"record-after-update"}`
	onCreate     = `{"objectName":"ticket","triggerType":"record-after-create"}`
	beforeUpdate = `{"objectName":"ticket","triggerType":"record-before-update"}`
	daily        = `{"schedule":"0 8 * * *"}`
	asSystem     = `"runAs":"system"`
)

func onUpdateIf(condition string) string {
	return fmt.Sprintf(`{"objectName":"ticket","triggerType":"record-after-update","condition":%q}`, condition)
}

// nodes are written "id type config", and edges "source>target other members".
type (
	nodes []string
	edges []string
)

// flow is a short way to write a flow. Without edges its nodes follow the start in a row.
type flow struct {
	head, start string
	nodes       nodes
	edges       edges
}

func region(ns nodes, es edges) string {
	var nodeJSON, edgeJSON []string
	previous := ""
	for _, n := range ns {
		parts := append(strings.SplitN(n, " ", 3), "")
		if strings.HasPrefix(parts[2], "{") {
			parts[2] = `"config":` + parts[2]
		}
		nodeJSON = append(nodeJSON, strings.TrimSuffix(fmt.Sprintf(`{"id":%q,"type":%q,"label":%[1]q,%[3]s`, parts[0], parts[1], parts[2]), ",")+"}")
		if es == nil && previous != "" {
			edgeJSON = append(edgeJSON, edgeOf(len(edgeJSON), previous+">"+parts[0]))
		}
		previous = parts[0]
	}
	for i, e := range es {
		edgeJSON = append(edgeJSON, edgeOf(i, e))
	}
	return `"nodes":[` + strings.Join(nodeJSON, ",") + `],"edges":[` + strings.Join(edgeJSON, ",") + `]`
}

func edgeOf(index int, short string) string {
	ends, rest, _ := strings.Cut(short, " ")
	source, target, _ := strings.Cut(ends, ">")
	return strings.TrimSuffix(fmt.Sprintf(`{"id":"e%d","source":%q,"target":%q,%s`, index, source, target, rest), ",") + "}"
}

func body(ns ...string) string { return "{" + region(ns, nil) + "}" }

func (f flow) json() string {
	head := `"label":"Test",`
	if !strings.HasPrefix(f.head, `"type"`) {
		head += `"type":"autolaunched",`
	}
	if f.head != "" {
		head += f.head + ","
	}
	return "{" + head + region(append(nodes{"start start " + f.start}, f.nodes...), f.edges) + "}"
}

func (f flow) named(name string) catalog.Item { return item(metadata.TypeFlow, name, f.json()) }

// checked puts an item into the application, beside any others, and returns what its check gave.
func checked(it catalog.Item, others ...catalog.Item) *catalog.Entry {
	return helpdesk().With(append(others, it)...).Get(it.Key)
}

func (f flow) plan(t testing.TB) *flowplan.Plan {
	t.Helper()
	entry := checked(f.named("subject"))
	if len(entry.Errors) > 0 {
		t.Fatalf("the flow was refused: %v", entry.Errors.Strings())
	}
	return entry.Compiled.(*flowplan.Plan)
}

// wantOne requires exactly one finding, at a path, whose message has the given words.
func wantOne(t *testing.T, findings problem.List, path, words string) {
	t.Helper()
	if len(findings) != 1 || string(findings[0].Path) != path || !strings.Contains(findings[0].Message, words) {
		t.Errorf("want one finding at %s saying %q, got:\n%s", path, words, strings.Join(findings.Strings(), "\n"))
	} else if !strings.Contains(findings[0].Message, "; ") {
		t.Errorf("the finding does not say how to fix it: %s", findings[0])
	}
}

func tell(title string) string {
	return fmt.Sprintf(`notify {"recipients":"admin@example.com","title":%q}`, title)
}

func set(assignments string) string { return `assignment {"assignments":{` + assignments + `}}` }

func update(fields string) string {
	return `update_record {"objectName":"ticket","filter":{"id":"{record.id}"},"fields":{` + fields + `}}`
}

func when(condition string) string { return fmt.Sprintf(` "condition":%q`, condition) }

const (
	otherwise = ` "isDefault":true`
	back      = ` "type":"back"`
	onFault   = ` "type":"fault"`

	getOne   = `get_record {"objectName":"ticket","filter":{"status":"open"},"outputVariable":"found"}`
	getMany  = `get_record {"objectName":"ticket","limit":10,"outputVariable":"rows"}`
	approval = `approval {"approvers":[{"type":"position","value":"manager"}]}`
	ping     = `http {"url":"https://api.example.com/ping"}`
)

// loop is a loop over rows whose body is one node.
func loop(inside string) string {
	return `l loop {"collection":"{rows}","iteratorVariable":"row","body":` + body("a "+inside) + `}`
}
