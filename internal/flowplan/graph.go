package flowplan

import (
	"slices"
	"strconv"

	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
)

// graph is a Region while it is compiled.
type graph struct {
	at    problem.Path
	entry *node
	// nodes are in file order until order has ranked them.
	nodes []*node
	// broken is set once the graph's shape has an error. What follows from the shape
	// is then not checked, since it would only repeat that error.
	broken bool
	// sure and may hold what every run through the graph sets, and what some run does.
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
func (c *compiler) readGraph(def metadata.Region, at problem.Path, top bool) *graph {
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

func (c *compiler) readNodes(g *graph, defs []metadata.FlowNode) {
	// These are allocated together, with room for the two edges in and out that most nodes stay within.
	nodes, compiled, room := make([]node, len(defs)), make([]Node, len(defs)), make([][4]*edge, len(defs))
	g.nodes, c.plan.nodes = make([]*node, len(defs)), slices.Grow(c.plan.nodes, len(defs))
	for i := range defs {
		n, def := &nodes[i], &defs[i]
		n.Node, n.def, n.graph, n.in, n.out = &compiled[i], def, g, room[i][:0:2], room[i][2:2]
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

func (c *compiler) readEdges(g *graph, defs []metadata.FlowEdge) {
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

func (c *compiler) findStart(g *graph, def metadata.Region) {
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

// findEntry takes the first node to which no edge leads. Any other is unreachable.
func (c *compiler) findEntry(g *graph) {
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

// order ranks the nodes: depth first in the order of their edges, each after all
// that lead to it, and a whole cycle before what follows it.
func (c *compiler) order(g *graph) {
	markCycles(g)
	sorted := make([]*node, 0, len(g.nodes))
	var visit func(n *node)
	visit = func(n *node) {
		n.visited, n.onPath = true, true
		for _, e := range slices.Backward(n.out) {
			switch {
			case !e.forward():
			case e.to.onPath:
				c.reportCycle(e)
				e.back = true
			case !e.to.visited:
				visit(e.to)
			}
		}
		n.onPath = false
		sorted = append(sorted, n)
	}
	if g.entry != nil {
		visit(g.entry)
	}
	reached := len(sorted)
	for _, n := range g.nodes {
		if !n.visited {
			visit(n)
		}
	}
	if reached < len(sorted) && !g.broken {
		c.reportUnreachable(g, sorted[reached:])
	}
	slices.Reverse(sorted[:reached])
	slices.Reverse(sorted[reached:])
	slices.SortStableFunc(sorted[:reached], func(a, b *node) int { return b.component - a.component })
	for rank, n := range sorted {
		n.Rank = rank
	}
	g.nodes = sorted
}

func (c *compiler) reportCycle(e *edge) {
	if !e.graph.broken {
		c.Errorf(e.at(), `the edge from %s to %s closes a cycle; to repeat until a condition holds give it "type": "back", and to go through a list use a loop node with a body`, problem.Quote(e.def.Source), problem.Quote(e.def.Target))
	}
	e.graph.broken = true
}

// reportUnreachable names the first node of each part that the entry does not lead to.
func (c *compiler) reportUnreachable(g *graph, nodes []*node) {
	g.broken = true
	for _, n := range nodes {
		switch {
		case slices.ContainsFunc(n.in, (*edge).forward):
		case len(n.in) > 0:
			c.Errorf(n.at, `only a back edge leads to the node %s; add an edge to it, and keep "type": "back" for the edge that returns to an earlier node`, problem.Quote(n.ID))
		default:
			c.Errorf(n.at, "no edge leads to the node %s, so it never runs; add an edge to it, or remove it", problem.Quote(n.ID))
		}
	}
}

// markCycles numbers the strongly connected components, last to run first (Tarjan's
// algorithm). A back edge that closes no cycle becomes an ordinary one.
func markCycles(g *graph) {
	stack := make([]*node, 0, len(g.nodes))
	visits, components := 0, 0
	var visit func(n *node) int
	visit = func(n *node) (low int) {
		visits++
		n.visit, low = visits, visits
		stack = append(stack, n)
		for _, e := range slices.Backward(n.out) {
			switch {
			case e.to == nil:
			case e.to.visit == 0:
				low = min(low, visit(e.to))
			case e.to.component == 0:
				low = min(low, e.to.visit)
			}
		}
		if low == n.visit {
			components++
			for n.component == 0 {
				stack[len(stack)-1].component = components
				stack = stack[:len(stack)-1]
			}
		}
		return low
	}
	if g.entry != nil {
		visit(g.entry)
	}
	for _, n := range g.nodes {
		if n.visit == 0 {
			visit(n)
		}
	}
	for _, n := range g.nodes {
		for _, e := range n.out {
			inCycle := e.to != nil && e.to.component == n.component
			e.back = e.back && inCycle
			n.cyclic = n.cyclic || inCycle
		}
	}
}

// checkCyclesEnd refuses a cycle that no outcome of its nodes leaves. A node can end
// if all its unconditional edges lead to nodes that can, and one of its choices does.
func (c *compiler) checkCyclesEnd(g *graph) {
	if g.broken || !slices.ContainsFunc(g.nodes, func(n *node) bool { return n.cyclic }) {
		return
	}
	type needs struct {
		always       int
		choice, ends bool
	}
	open := make([]needs, len(g.nodes))
	var ending []*node
	settle := func(n *node, byFault bool) {
		if o := &open[n.Rank]; !o.ends && (byFault || o.always == 0 && !o.choice) {
			o.ends = true
			ending = append(ending, n)
		}
	}
	for _, n := range g.nodes {
		for _, e := range n.out {
			if e.always() {
				open[n.Rank].always++
			}
		}
		open[n.Rank].choice = n.mustChoose()
		settle(n, false)
	}
	for i := 0; i < len(ending); i++ {
		for _, e := range ending[i].in {
			if e.always() {
				open[e.from.Rank].always--
			} else if !e.fault() {
				open[e.from.Rank].choice = false
			}
			settle(e.from, e.fault())
		}
	}
	for _, n := range slices.Backward(g.nodes) {
		for _, e := range n.out {
			if e.back && !open[n.Rank].ends && !open[e.to.Rank].ends {
				c.Errorf(e.at(), "the cycle through %s and %s can never end; put a decision in it with a branch that leaves", problem.Quote(e.def.Target), problem.Quote(e.def.Source))
				return
			}
		}
	}
}
