package console

import (
	"cmp"
	"html/template"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/console/graph"
	"github.com/draftgate/draftgate/internal/diff"
)

// flowPicture draws a flow with what differs from before marked, removed steps
// included, and with the steps of a dry run's path numbered. It reads the
// definitions as written, so that a flow with errors can be drawn too.
func flowPicture(before, after []byte, path []string) template.HTML {
	p := flowPainter{marks: before != nil && after != nil, entered: map[string][]int{}}
	for i, id := range path {
		p.entered[id] = append(p.entered[id], i+1)
	}
	return graph.SVG(p.region("", gjson.ParseBytes(before), gjson.ParseBytes(after)), "The flow's steps")
}

type flowPainter struct {
	marks   bool             // a wholly new or deleted flow has nothing to point out
	entered map[string][]int // for each node, its places in the path
}

// pair is one thing in two versions, in either of which it may not exist.
type pair struct{ before, after gjson.Result }

func (p pair) latest() gjson.Result {
	if p.after.Exists() {
		return p.after
	}
	return p.before
}

func (p pair) get(path string) pair { return pair{p.before.Get(path), p.after.Get(path)} }

// elements matches the elements of two arrays by the values at some keys.
func (p pair) elements(keys ...string) []pair {
	identity := func(element gjson.Result) (id string) {
		for _, key := range keys {
			id += strconv.Quote(element.Get(key).String())
		}
		return id
	}
	var pairs []pair
	index := map[string]int{}
	for _, element := range p.after.Array() {
		index[identity(element)], pairs = len(pairs), append(pairs, pair{after: element})
	}
	for _, element := range p.before.Array() {
		if i, kept := index[identity(element)]; kept {
			pairs[i].before = element
		} else {
			pairs = append(pairs, pair{before: element})
		}
	}
	return pairs
}

func (f flowPainter) mark(p pair) badge {
	switch {
	case !f.marks:
		return badge{}
	case !p.before.Exists():
		return opBadge(authoring.OpCreate)
	case !p.after.Exists():
		return badge{"remove", "removed"}
	case len(diff.Changes([]byte(p.before.Raw), []byte(p.after.Raw))) > 0:
		return opBadge(authoring.OpUpdate)
	}
	return badge{}
}

func (f flowPainter) region(title string, before, after gjson.Result) *graph.Graph {
	g, region := &graph.Graph{Title: diff.Visible(title)}, pair{before, after}
	for _, node := range region.get("nodes").elements("id") {
		if drawn := f.node(node); node.latest().Get("type").Str == "start" {
			g.Nodes = slices.Insert(g.Nodes, 0, drawn)
		} else {
			g.Nodes = append(g.Nodes, drawn)
		}
	}
	var current []*graph.Edge
	for _, edge := range region.get("edges").elements("id", "source", "target") {
		e := edge.latest()
		mark := f.mark(edge)
		label := cmp.Or(e.Get("label").Str, e.Get("condition.source").Str, e.Get("condition").Str,
			when(e.Get("isDefault").Bool(), "otherwise"), when(e.Get("type").Str == "fault", "on failure"))
		drawn := &graph.Edge{From: e.Get("source").Str, To: e.Get("target").Str, Label: diff.Visible(cmp.Or(label, mark.Text)), Class: mark.Tone}
		if g.Edges = append(g.Edges, drawn); edge.after.Exists() {
			current = append(current, drawn)
		}
	}
	f.trace(current)
	return g
}

func (f flowPainter) node(node pair) *graph.Node {
	n, mark := node.latest(), f.mark(node)
	id, config := n.Get("id").Str, n.Get("config")
	subject := cmp.Or(config.Get("objectName").Str, config.Get("object").Str, config.Get("flowName").Str, config.Get("flow").Str)
	drawn := &graph.Node{
		ID: id, Title: diff.Visible(cmp.Or(n.Get("label").Str, id)), Subtitle: diff.Visible(typeName(n.Get("type").Str) + prefixed(" · ", subject)),
		Class: mark.Tone, Mark: mark.Text,
	}
	if places := f.entered[id]; len(places) > 0 && node.after.Exists() {
		drawn.Class += " taken"
		drawn.Mark = strconv.Itoa(places[0]) + prefixed(" · ", mark.Text)
	}
	for _, inner := range [][2]string{{"body", "for each item"}, {"try", "try"}, {"catch", "on failure"}} {
		if region := node.get("config." + inner[0]); region.latest().Get("nodes").IsArray() && n.Get("type").Str != "http" {
			drawn.Inner = append(drawn.Inner, f.region(inner[1], region.before, region.after))
		}
	}
	branches := node.get("config.branches")
	for i := range max(len(branches.before.Array()), len(branches.after.Array())) {
		branch := branches.get(strconv.Itoa(i))
		drawn.Inner = append(drawn.Inner, f.region(cmp.Or(branch.latest().Get("name").Str, "branch"), branch.before, branch.after))
	}
	return drawn
}

// trace marks the edges that a run took. A path names only nodes, so each visit
// is put down to the edge from the node that ran last before it.
func (f flowPainter) trace(edges []*graph.Edge) {
	arriving := map[string][]*graph.Edge{}
	for _, edge := range edges {
		arriving[edge.To] = append(arriving[edge.To], edge)
	}
	for to, candidates := range arriving {
		taken := map[*graph.Edge]bool{}
		for _, visit := range f.entered[to] {
			var best *graph.Edge
			latest := 0
			for _, edge := range candidates {
				places := f.entered[edge.From]
				if i, _ := slices.BinarySearch(places, visit); i > 0 && places[i-1] > latest {
					best, latest = edge, places[i-1]
				}
			}
			if best != nil && !taken[best] {
				taken[best] = true
				best.Class += " taken"
			}
		}
	}
}
