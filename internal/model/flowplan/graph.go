package flowplan

import (
	"slices"
	"strconv"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// graphReader makes the first pass over a graph: it reads the nodes and edges, checks the shape that they
// form, and puts the nodes in the order in which they run.
type graphReader struct{ *compiler }

// graph is a Region while it is compiled.
type graph struct {
	at    problem.Path
	entry *node
	// nodes are in file order until order has ranked them.
	nodes []*node
	// broken is set once the graph's shape has an error. What follows from the shape
	// is then not checked, since it would only repeat that error.
	broken bool
	// sure holds what every run through the graph sets, and may what at least one run sets.
	sure, may set
	// cycleMay holds what the nodes of the cycle that is being built might set.
	cycleMay set
}

// edge is an edge while it is compiled.
type edge struct {
	def      *metadata.FlowEdge
	graph    *graph
	index    int
	from, to *node // to is nil if the target does not exist
	back     bool
	// branch and fallback become Edge.Branch and Edge.Default.
	branch   string
	fallback bool
}

func (e *edge) at() problem.Path { return e.graph.at.Key("edges." + strconv.Itoa(e.index)) }
func (e *edge) fault() bool      { return e.def.Type == "fault" }
func (e *edge) forward() bool    { return e.to != nil && !e.back }

// readGraph reads a region's nodes and edges, checks its shape and ranks its nodes.
func (c graphReader) readGraph(def metadata.Region, at problem.Path, top bool) *graph {
	g := &graph{at: at}
	if len(c.plan.nodes)+len(def.Nodes) > maxNodes {
		c.tooLarge(at.Key("nodes"), "a flow may have %d nodes, counting those in regions; move some into a subflow", maxNodes)
		return g
	}
	c.readNodes(g, def.Nodes)
	c.readEdges(g, def.Edges)
	if top {
		c.findStart(g, def)
	} else {
		c.findEntry(g)
	}
	c.order(g)
	for _, n := range g.nodes {
		c.route(n)
	}
	c.checkCyclesEnd(g)
	g.summarize()
	return g
}

func (c graphReader) readNodes(g *graph, defs []metadata.FlowNode) {
	// Allocate all nodes at once, each with space for two edges in and two out, which is enough for most.
	nodes, compiled, edges := make([]node, len(defs)), make([]Node, len(defs)), make([][4]*edge, len(defs))
	g.nodes, c.plan.nodes = make([]*node, len(defs)), slices.Grow(c.plan.nodes, len(defs))
	for i := range defs {
		n, def := &nodes[i], &defs[i]
		n.Node, n.def, n.graph, n.in, n.out = &compiled[i], def, g, edges[i][:0:2], edges[i][2:2]
		n.ID, n.Label, n.Timeout = def.ID, def.Label, milliseconds(def.TimeoutMs)
		n.configAt = g.at.Key("nodes." + strconv.Itoa(i) + ".config")
		n.at = n.configAt[:len(n.configAt)-len(".config")]
		g.nodes[i], c.plan.nodes = n, append(c.plan.nodes, n.Node)
	}
	for _, n := range g.nodes {
		switch first := c.nodes[n.ID]; {
		case n.ID == "":
			g.broken = true
		case first != nil:
			c.Errorf(n.at.Key("id"), "the id %s is also that of the node labelled %s; give each node its own id, also inside regions", problem.Quote(n.ID), problem.Quote(first.Label))
			g.broken = true
		default:
			c.nodes[n.ID] = n
		}
		c.readNode(n)
	}
}

// ids yields the ids of the graph's nodes.
func (g *graph) ids(yield func(string) bool) {
	for _, n := range g.nodes {
		if !yield(n.ID) {
			return
		}
	}
}

func (c graphReader) readEdges(g *graph, defs []metadata.FlowEdge) {
	unnamed := g.broken && slices.ContainsFunc(g.nodes, func(n *node) bool { return c.nodes[n.ID] != n }) ||
		len(g.nodes) == 0 && c.HasUndecodedKey(g.at)
	end := func(e *edge, key, id string) *node {
		n := c.nodes[id]
		if n != nil && n.graph == g {
			return n
		}
		g.broken = true
		switch {
		case id == "" || c.Full():
		case unnamed: // the edge may mean the node whose id is repeated or missing
		case n != nil:
			c.Errorf(e.at().Key(key), "the node %s is in another region, and an edge cannot cross into or out of one; connect the node that holds the region instead", problem.Quote(id))
		default:
			c.Errorf(e.at().Key(key), "the edge %s names the node %s, which does not exist; %s", problem.Quote(e.def.ID), problem.Quote(id), problem.Suggest(id, g.ids))
		}
		return nil
	}
	edges := make([]edge, len(defs))
	ids := make(map[string]struct{}, len(defs))
	for i := range defs {
		e, def := &edges[i], &defs[i]
		*e = edge{def: def, graph: g, index: i, back: def.Type == "back"}
		if _, repeated := ids[def.ID]; repeated && def.ID != "" {
			c.Errorf(e.at().Key("id"), "another edge has the id %s; give each edge its own", problem.Quote(def.ID))
		}
		ids[def.ID] = struct{}{}
		e.from, e.to = end(e, "source", def.Source), end(e, "target", def.Target)
		switch {
		case e.from == nil:
			continue
		case e.from.Type == "end":
			c.Errorf(e.at().Key("source"), "no edge can leave the end node %s; remove the edge, or start it at the node before the end", problem.Quote(def.Source))
			g.broken = true
		case e.to != nil && e.to.Type == "start":
			c.Errorf(e.at().Key("target"), "no edge can lead to the start node; point it at the first node to run again")
			g.broken, e.to = true, nil
		}
		e.from.out, e.from.hasFaultEdge = append(e.from.out, e), e.from.hasFaultEdge || e.fault()
		if e.to != nil {
			e.to.in = append(e.to.in, e)
		}
	}
}

func (c graphReader) findStart(g *graph, def metadata.Region) {
	mistyped := def.Nodes == nil
	for _, n := range g.nodes {
		switch {
		case n.Type == "":
			mistyped = mistyped || len(n.in) == 0
		case n.Type != "start":
		case g.entry == nil:
			g.entry = n
		default:
			c.Errorf(n.at.Key("type"), "the flow already has the start node %s; keep one, and make a second flow for a second trigger", problem.Quote(g.entry.ID))
			g.broken = true
		}
	}
	if g.entry == nil && !mistyped {
		c.Errorf("nodes", `the flow has no start node; add {"id": "start", "type": "start", "label": "Start"} and an edge from it`)
	}
	g.broken = g.broken || g.entry == nil || def.Edges == nil
}

// findEntry makes the first node to which no edge leads the entry of a region. order reports any other such node.
func (c graphReader) findEntry(g *graph) {
	g.broken = g.broken || c.HasUndecodedKey(g.at) // the undecoded key may be a misspelt "edges"
	for _, n := range g.nodes {
		if !slices.ContainsFunc(n.in, (*edge).forward) {
			g.entry = n
			return
		}
	}
	if len(g.nodes) > 0 { // a cycle, which order reports
		g.entry = g.nodes[0]
	}
}
