package typedocs

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring/pack"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// flowAround puts a node's example into a flow on a loan, with the edges that its type needs.
func flowAround(t *testing.T, nodeType string) string {
	example := func(topic string) (node, id string) {
		raw := describe(t, Request{Topic: topic}).Example
		if got := gjson.GetBytes(raw, "type").Str; got != topic {
			t.Fatalf("the example of %s is of type %q", topic, got)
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

func TestEachNodeTypeHasRulesAndAValidExample(t *testing.T) {
	examples, err := pack.Read("examples")
	if err != nil {
		t.Fatal(err)
	}
	_, app := examples.Check()
	for _, node := range flowplan.NodeTypes {
		// A node's summary is in the table of node types, so the first line of its file is blank.
		if written := readPage("topics/" + node.Name + ".md"); len(written.Rules) == 0 || written.Summary != "" {
			t.Errorf("%s has %d rules, and the summary %q", node.Name, len(written.Rules), written.Summary)
		}
		key := metadata.Key{Type: metadata.TypeFlow, Name: "example"}
		entry := app.With(catalog.Item{Key: key, Raw: []byte(flowAround(t, node.Name))}).Get(key)
		for _, finding := range append(entry.Errors, entry.Warnings...) {
			t.Errorf("%s: %s", node.Name, finding)
		}
	}
}
