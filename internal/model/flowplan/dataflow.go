package flowplan

import "slices"

// state says which variables are set at a point in a flow.
type state struct {
	// sure are set on every path to the point, and may on some.
	sure, may set
	// promised are set sooner or later by the branches that run beside that path.
	promised set
	// tested may have been set before a choice on the way here, which may hold just when they are.
	tested set
	// unknown is set where an error in the graph hides what comes before.
	unknown bool
}

func (s *state) add(bit int) { s.sure, s.may = s.sure.with(bit), s.may.with(bit) }

func (s *state) surely(bit int) bool {
	return s.unknown || s.sure.has(bit) || s.promised.has(bit) && s.may.has(bit)
}

// surelySet is surely for a variable. A promise counts only if it is kept before this point:
// by a promised node that comes earlier, or because all that set the variable do.
func (s *state) surelySet(v *symbol) bool {
	if s.unknown || s.sure.has(v.bit) {
		return true
	}
	later := func(n *node) bool { return n.Step == nil }
	return s.surely(v.bit) && (!slices.ContainsFunc(v.setters, later) || slices.ContainsFunc(v.setters, func(n *node) bool { return s.surely(n.bit) && !later(n) }))
}

func (s *state) possibly(bit int) bool { return s.unknown || s.may.has(bit) }

// after is the state once the node has succeeded.
func (n *node) after() state {
	s := n.before
	s.sure, s.may = s.sure.union(n.sure), s.may.union(n.may)
	return s
}

// summarize works out, from the last node back, what is sure to be set from each node on.
func (g *graph) summarize() {
	for _, n := range slices.Backward(g.nodes) {
		var chosen set
		var fault *node
		choices := 0
		n.ahead = n.sure
		for _, e := range n.out {
			switch {
			case !e.forward():
			case e.fault():
				fault = e.to
			case e.always():
				n.ahead = n.ahead.union(e.to.ahead)
			case choices == 0:
				choices, chosen = 1, e.to.ahead
			default:
				choices, chosen = choices+1, chosen.intersect(e.to.ahead)
			}
		}
		// Two or more conditions are taken to cover every case.
		if choices > 1 || choices == 1 && (n.cyclic || n.mustChoose()) {
			n.ahead = n.ahead.union(chosen)
		}
		if fault != nil {
			n.ahead = n.ahead.intersect(fault.ahead)
		}
		g.may = g.may.union(n.may)
	}
	if g.broken {
		g.sure = g.may
	} else if g.entry != nil {
		g.sure = g.entry.ahead
	}
}

// enter works out what is set before n from the nodes that lead to it, which have been entered.
func (c *compiler) enter(n *node, entry state) {
	s, g := &n.before, n.graph
	reached := n == g.entry || g.broken
	if reached {
		*s = entry
	}
	for _, e := range n.in {
		if e.back || g.broken {
			continue
		}
		along := c.along(e)
		if !reached {
			*s, reached = along, true
			continue
		}
		s.sure, s.promised = s.sure.intersect(along.sure), s.promised.intersect(along.promised)
		s.may, s.tested = s.may.union(along.may), s.tested.union(along.tested)
	}
	s.unknown = entry.unknown || g.broken
	if n.cyclic {
		s.may = s.may.union(g.setInCycle(n))
	}
}

// setInCycle is what the nodes of n's cycle might set, which may be there the next
// time round. It is asked for in the order of the nodes' ranks.
func (g *graph) setInCycle(n *node) set {
	if n.Rank == 0 || g.nodes[n.Rank-1].component != n.component {
		g.cycleMay = set{}
		for _, member := range g.nodes[n.Rank:] {
			if member.component != n.component {
				break
			}
			g.cycleMay = g.cycleMay.union(member.may)
		}
	}
	return g.cycleMay
}

// along is the state of a run that takes an edge.
func (c *compiler) along(e *edge) state {
	from := e.from
	s := from.after()
	if e.fault() {
		s.sure = from.before.sure
		s.add(from.bit)
		s.add(c.symbols[errorVariable].bit)
	} else if len(from.out) > 1 {
		s.promised = s.promised.union(from.promises(e.branch))
	}
	if !e.always() {
		s.tested = s.tested.union(from.before.may)
	}
	return s
}

// promises is what the plain edges of a branch are sure to set, if it has
// several edges: whichever of those a run takes, it takes the plain ones too.
func (n *node) promises(branch string) set {
	if n.promised == nil {
		n.promised = map[string]set{}
		edges := map[string]int{}
		for _, e := range n.out {
			if !e.fault() {
				edges[e.branch]++
			}
		}
		for _, e := range n.out {
			if e.forward() && !e.fault() && !e.fallback && e.def.Condition == nil && edges[e.branch] > 1 {
				n.promised[e.branch] = n.promised[e.branch].union(e.to.ahead)
			}
		}
	}
	return n.promised[branch]
}
