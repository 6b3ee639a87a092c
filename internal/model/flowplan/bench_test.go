package flowplan_test

import (
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// definitions shows a catalog to a check, so that a benchmark times the check alone.
type definitions struct{ app *catalog.Catalog }

func (d definitions) Definition(key metadata.Key) (any, bool) {
	def := d.app.Definition(key)
	return def, def != nil
}
func (d definitions) Names(t metadata.Type) iter.Seq[string] { return d.app.Names(t) }
func (definitions) FlowsOn(string) []*metadata.Flow          { return nil }

func (definitions) Advice(_ string, compute func() string) string { return compute() }

func benchmarkCompile(b *testing.B, f flow, others ...catalog.Item) {
	raw, app := []byte(f.json()), definitions{helpdesk().With(others...)}
	b.ReportAllocs()
	for b.Loop() {
		def, problems := metadata.Decode[metadata.Flow]("subject", raw)
		c := compile.NewContext(app, metadata.Key{Type: metadata.TypeFlow, Name: "subject"}, problems)
		if flowplan.Compile(c, def); len(c.Errors) > 0 {
			b.Fatal(c.Errors.Strings())
		}
	}
}

var tenNodes = flow{
	start: onUpdateIf(`record.status == "closed" && previous.status != "closed"`),
	nodes: nodes{
		`get get_record {"objectName":"company","filter":{"id":"{record.company}"},"outputVariable":"customer"}`,
		"fee " + set(`"fee":"{record.amount}"`), "d decision",
		`follow create_record {"objectName":"ticket","fields":{"subject":"Follow up on {record.subject}","status":"open","amount":"{fee}","company":"{customer.id}"},"outputVariable":"next"}`,
		"boss " + tell("{customer.name} has a follow-up: {next.subject}"), "note " + update(`"notes":"Closed for {customer.name}"`),
		"done " + tell("Closed {record.subject}"), "hook " + ping, "z end",
	},
	edges: edges{"start>get", "get>fee", "fee>d", "d>follow" + when(`customer.tier == "gold"`), "d>note" + otherwise, "follow>boss", "boss>done", "note>done", "done>hook", "hook>z"},
}

func BenchmarkCompileTenNodes(b *testing.B)  { benchmarkCompile(b, tenNodes) }
func BenchmarkCompileDense200(b *testing.B)  { benchmarkCompile(b, dense(200, 8)) }
func BenchmarkCompileDense2000(b *testing.B) { benchmarkCompile(b, dense(2000, 8)) }

// Each of many calls must cost the same, however large the called flow is.
func BenchmarkCompileManyCalls(b *testing.B) {
	var variables []string
	for i := range 4000 {
		variables = append(variables, fmt.Sprintf(`{"name":"v%d","type":"text","isInput":true,"isOutput":true}`, i))
	}
	called, caller := dense(900, 1), flow{start: onUpdate}
	called.head = `"variables":[` + strings.Join(variables, ",") + `]`
	for i := range 1999 {
		caller.nodes = append(caller.nodes, fmt.Sprintf(`n%d subflow {"flowName":"called","input":{"v3999":"x"}}`, i))
	}
	benchmarkCompile(b, caller, called.named("called"))
}

func BenchmarkPreviewTenNodes(b *testing.B) {
	plan := tenNodes.plan(b)
	b.ReportAllocs()
	for b.Loop() {
		plan.Preview()
	}
}
