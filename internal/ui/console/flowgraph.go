package console

import (
	"cmp"
	"html/template"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/diff"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/ui/graph"
)

// flowPicture draws a flow. It marks what differs from before, including removed steps, and each step's outcome in a
// dry run. It reads the definitions as written, so that a flow with errors can be drawn too.
func flowPicture(c *catalog.Catalog, name string, before []byte, run *flow.DryRun) template.HTML {
	p := newFlowPainter(c, name)
	p.marks = before != nil && p.definition != nil
	if run != nil {
		for i, id := range run.Path {
			p.entered[id] = append(p.entered[id], i+1)
		}
		for _, setback := range run.Setbacks {
			if setback.Flow == "" && (setback.Status != flow.Undone || p.numbers[setback.Node] != "") {
				p.setbacks[setback.Node] = setback.Status
			}
		}
	}
	return graph.SVG(p.region("", gjson.ParseBytes(before), gjson.ParseBytes(p.definition)), "The flow's steps")
}

// countedPicture draws a flow with how often a replay reached each step and took each branch.
func countedPicture(c *catalog.Catalog, name string, moves map[flow.Move]int) template.HTML {
	p := newFlowPainter(c, name)
	p.times = func(from, to string) int { return moves[flow.Move{Flow: name, From: from, To: to}] }
	return graph.SVG(p.region("", gjson.Result{}, gjson.ParseBytes(p.definition)), "The flow's steps, and how often each was reached")
}

func newFlowPainter(c *catalog.Catalog, name string) flowPainter {
	item, _ := c.Item(metadata.Key{Type: metadata.TypeFlow, Name: name})
	p := flowPainter{catalog: c, definition: item.Raw, entered: map[string][]int{}, setbacks: map[string]flow.Status{}}
	plan := c.Flow(name)
	if p.record = plain.RecordOf(c, plan); plan != nil {
		p.numbers = plan.StepNumbers()
	}
	return p
}

// counted returns the words and the class that show how often something was reached.
func counted(times int) (words, class string) {
	if times == 0 {
		return "never", "never"
	}
	return many(times, "time", "times"), "taken"
}

type flowPainter struct {
	catalog    *catalog.Catalog
	definition []byte
	// times, if set, says how often an edge was taken or, without from, how often a node was reached.
	times    func(from, to string) int
	record   plain.Subject
	numbers  map[string]string // as in the flow's description
	setbacks map[string]flow.Status
	marks    bool             // a wholly new or deleted flow has nothing to point out
	entered  map[string][]int // for each node, its places in the path
}

// pair is a JSON value before and after a change. Either version may be missing.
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
	g, region := &graph.Graph{Title: wording.Visible(title)}, pair{before, after}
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
		label := cmp.Or(f.condition(cmp.Or(e.Get("condition.source").Str, e.Get("condition").Str), e.Get("label").Str),
			when(e.Get("isDefault").Bool(), "otherwise"), when(e.Get("type").Str == "fault", "on failure"))
		drawn := &graph.Edge{From: e.Get("source").Str, To: e.Get("target").Str, Label: wording.Visible(cmp.Or(label, mark.Text)), Class: mark.Tone}
		if f.times != nil {
			var times string
			if times, drawn.Class = counted(f.times(drawn.From, drawn.To)); label != "" {
				drawn.Label = times + ": " + drawn.Label
			}
		}
		if g.Edges = append(g.Edges, drawn); edge.after.Exists() {
			current = append(current, drawn)
		}
	}
	f.trace(current)
	return g
}

// condition labels an edge with its condition in words, or else with its author's label, or else with the code.
func (f flowPainter) condition(source, label string) string {
	if source == "" {
		return label
	}
	if words := f.record.Condition(source); words != plain.Code(source) {
		return words
	}
	return cmp.Or(label, source)
}

func (f flowPainter) node(node pair) *graph.Node {
	n, mark := node.latest(), f.mark(node)
	id, config := n.Get("id").Str, n.Get("config")
	subject := ""
	if object := cmp.Or(config.Get("objectName").Str, config.Get("object").Str); object != "" {
		subject = plain.Item(f.catalog, metadata.TypeObject, object)
	} else if called := cmp.Or(config.Get("flowName").Str, config.Get("flow").Str); called != "" {
		subject = plain.Item(f.catalog, metadata.TypeFlow, called)
	}
	drawn := &graph.Node{
		ID: id, Title: wording.Visible(cmp.Or(n.Get("label").Str, id)), Subtitle: wording.Visible(typeName(n.Get("type").Str) + prefixed(" · ", subject)),
		Class: mark.Tone, Mark: mark.Text,
	}
	if number := f.numbers[id]; number != "" && node.after.Exists() {
		drawn.Title = number + ". " + drawn.Title
	}
	if f.times != nil {
		drawn.Mark, drawn.Class = counted(f.times("", id))
	}
	if len(f.entered[id]) > 0 && node.after.Exists() {
		outcome := cmp.Or(string(f.setbacks[id]), "ran")
		drawn.Class += " taken " + outcome
		drawn.Mark = outcome + prefixed(" · ", mark.Text)
	}
	// If the node's type has changed, the regions of its old type are shown too, as removed.
	types := []*flowplan.NodeType{flowplan.FindNodeType(node.before.Get("type").Str), flowplan.FindNodeType(node.after.Get("type").Str)}
	for _, t := range slices.Compact(types) {
		for _, key := range cmp.Or(t, new(flowplan.NodeType)).Regions {
			drawn.Inner = append(drawn.Inner, f.regions(key, node.get("config."+key.Key))...)
		}
	}
	return drawn
}

// regions draws the region, or the list of regions, under one key of a node's config.
func (f flowPainter) regions(key flowplan.RegionKey, value pair) (drawn []*graph.Graph) {
	if !key.IsList {
		if value.latest().Get("nodes").IsArray() {
			drawn = append(drawn, f.region(key.Title, value.before, value.after))
		}
		return drawn
	}
	for i := range max(len(value.before.Array()), len(value.after.Array())) {
		region := value.get(strconv.Itoa(i))
		drawn = append(drawn, f.region(cmp.Or(region.latest().Get("name").Str, key.Title), region.before, region.after))
	}
	return drawn
}

// trace marks the edges that a run took. A run's path lists only nodes, so each time it enters a node, the edge taken
// is assumed to be the incoming one whose source ran most recently.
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

// flowLine is one line of a flow's description. Written is the same line with names and CEL, if that differs from
// Words.
type flowLine struct {
	Depth          int
	Words, Written string
}

func flowLines(c *catalog.Catalog, plan *flowplan.Plan) (lines []flowLine) {
	const indent, deepest = 3, 4
	written := strings.Split(plan.Preview(), "\n")
	inWords := strings.Split(plan.InWords(plain.Vocabulary(c, plan)), "\n")
	sameQuotes := strings.NewReplacer("“", `"`, "”", `"`)
	for i, text := range inWords {
		words := strings.TrimLeft(text, " ")
		line := flowLine{Depth: min((len(text)-len(words))/indent, deepest), Words: wording.Visible(words)}
		if len(written) == len(inWords) && sameQuotes.Replace(written[i]) != sameQuotes.Replace(text) {
			line.Written = wording.Visible(strings.TrimLeft(written[i], " "))
		}
		lines = append(lines, line)
	}
	return lines
}
