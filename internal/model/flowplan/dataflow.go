package flowplan

import "slices"

// state says which variables have a value at a point in a flow.
type state struct {
	// sure are set on every path to the point, and may on at least one.
	sure, may set
	// sureBeside are always set by the branches that run beside the path, though perhaps after this point.
	sureBeside set
	// beforeCondition may have been set before a conditional edge that leads here. That condition may hold only when
	// they have a value, so reading them gets a warning instead of an error.
	beforeCondition set
	// unknown is set if an error in the graph hides what comes before. Every variable then counts as set.
	unknown bool
}

func (s *state) add(bit int) { s.sure, s.may = s.sure.with(bit), s.may.with(bit) }

func (s *state) alwaysSet(bit int) bool {
	return s.unknown || s.sure.has(bit) || s.sureBeside.has(bit) && s.may.has(bit)
}

// variableAlwaysSet reports whether a variable always has a value here. If only a branch beside this path sets
// it, that counts when the branch has done so by now: either a node that always runs has set it, or all
// the nodes that set it come earlier.
func (s *state) variableAlwaysSet(v *symbol) bool {
	if s.unknown || s.sure.has(v.bit) {
		return true
	}
	later := func(n *node) bool { return n.Step == nil }
	return s.alwaysSet(v.bit) && (!slices.ContainsFunc(v.setters, later) || slices.ContainsFunc(v.setters, func(n *node) bool { return s.alwaysSet(n.bit) && !later(n) }))
}

func (s *state) maybeSet(bit int) bool { return s.unknown || s.may.has(bit) }

// after returns the state once the node has succeeded.
func (n *node) after() state {
	s := n.before
	s.sure, s.may = s.sure.union(n.sure), s.may.union(n.may)
	return s
}

// summarize works out what the graph always sets and what it may set, going from its last node to its first.
func (g *graph) summarize() {
	for _, n := range slices.Backward(g.nodes) {
		var chosen set
		var fault *node
		choices := 0
		n.sureOnward = n.sure
		for _, e := range n.out {
			switch {
			case !e.forward():
			case e.fault():
				fault = e.to
			case e.always():
				n.sureOnward = n.sureOnward.union(e.to.sureOnward)
			case choices == 0:
				choices, chosen = 1, e.to.sureOnward
			default:
				choices, chosen = choices+1, chosen.intersect(e.to.sureOnward)
			}
		}
		// Assume that two or more conditions cover every case.
		if choices > 1 || choices == 1 && (n.cyclic || n.mustChoose()) {
			n.sureOnward = n.sureOnward.union(chosen)
		}
		if fault != nil {
			n.sureOnward = n.sureOnward.intersect(fault.sureOnward)
		}
		g.may = g.may.union(n.may)
	}
	if g.broken {
		g.sure = g.may
	} else if g.entry != nil {
		g.sure = g.entry.sureOnward
	}
}

// enter works out what is set before n. Call it first for the nodes that lead to n.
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
		s.sure, s.sureBeside = s.sure.intersect(along.sure), s.sureBeside.intersect(along.sureBeside)
		s.may, s.beforeCondition = s.may.union(along.may), s.beforeCondition.union(along.beforeCondition)
	}
	s.unknown = entry.unknown || g.broken
	if n.cyclic {
		s.may = s.may.union(g.setInCycle(n))
	}
}

// setInCycle returns what the nodes of n's cycle may set, since a later round can read that. It must be
// called in the order of the nodes' ranks, because it works out the answer at a cycle's first node.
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

// along returns the state of a run that takes an edge.
func (c *compiler) along(e *edge) state {
	from := e.from
	s := from.after()
	if e.fault() {
		s.sure = from.before.sure
		s.add(from.bit)
		s.add(c.symbols[errorVariable].bit)
	} else if len(from.out) > 1 {
		s.sureBeside = s.sureBeside.union(from.sureOnPlainEdges(e.branch))
	}
	if !e.always() {
		s.beforeCondition = s.beforeCondition.union(from.before.may)
	}
	return s
}

// sureOnPlainEdges returns what is always set along the unconditional edges of a branch that has several edges.
// Whichever of the branch's edges a run takes, it takes the unconditional ones too.
func (n *node) sureOnPlainEdges(branch string) set {
	if n.sureBeside == nil {
		n.sureBeside = map[string]set{}
		edges := map[string]int{}
		for _, e := range n.out {
			if !e.fault() {
				edges[e.branch]++
			}
		}
		for _, e := range n.out {
			if e.forward() && !e.fault() && !e.fallback && e.def.Condition == nil && edges[e.branch] > 1 {
				n.sureBeside[e.branch] = n.sureBeside[e.branch].union(e.to.sureOnward)
			}
		}
	}
	return n.sureBeside[branch]
}
