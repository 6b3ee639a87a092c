package flowplan

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// order ranks the nodes. It goes depth first, in the order of the edges. Each node comes after all that lead
// to it, and all nodes of a cycle come before those that follow the cycle.
func (c graphReader) order(g *graph) {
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

func (c graphReader) reportCycle(e *edge) {
	if !e.graph.broken {
		c.Errorf(e.at(), `the edge from %s to %s closes a cycle; to repeat until a condition holds give it "type": "back", and to go through a list use a loop node with a body`, problem.Quote(e.def.Source), problem.Quote(e.def.Target))
	}
	e.graph.broken = true
}

// reportUnreachable reports the first node of each part of the graph that cannot be reached from its entry.
func (c graphReader) reportUnreachable(g *graph, nodes []*node) {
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

// markCycles finds the cycles, as the strongly connected components of Tarjan's algorithm. A component that
// runs later gets a lower number. An edge that is marked as back but closes no cycle becomes an ordinary edge.
func markCycles(g *graph) {
	stack := make([]*node, 0, len(g.nodes))
	visits, components := 0, 0
	var visit func(n *node) int
	visit = func(n *node) (low int) {
		visits++
		n.discovered, low = visits, visits
		stack = append(stack, n)
		for _, e := range slices.Backward(n.out) {
			switch {
			case e.to == nil:
			case e.to.discovered == 0:
				low = min(low, visit(e.to))
			case e.to.component == 0:
				low = min(low, e.to.discovered)
			}
		}
		if low == n.discovered {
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
		if n.discovered == 0 {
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

// checkCyclesEnd refuses a cycle that a run can never leave. A run can end after a node if it can end along
// all the node's unconditional edges and, where it must choose, along one of the conditional ones.
func (c graphReader) checkCyclesEnd(g *graph) {
	// A node of an unknown type may be the way out.
	if g.broken || !slices.ContainsFunc(g.nodes, func(n *node) bool { return n.cyclic }) || slices.ContainsFunc(g.nodes, func(n *node) bool { return n.cyclic && n.Type == "" }) {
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
