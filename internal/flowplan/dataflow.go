package flowplan

import (
	"math/big"
	"slices"
)

// state says which variables are set at a point in a flow.
type state struct {
	// sure are set on every path to the point, and may on some.
	sure, may big.Int
	// promised are set sooner or later by the branches that run beside that path.
	promised big.Int
	// tested may have been set before a choice on the way here, which may hold just when they are.
	tested big.Int
	// unknown is set where an error in the graph hides what comes before.
	unknown bool
}

func (s *state) clone() *state {
	copied := &state{unknown: s.unknown}
	copied.sure.Set(&s.sure)
	copied.may.Set(&s.may)
	copied.promised.Set(&s.promised)
	copied.tested.Set(&s.tested)
	return copied
}

func (s *state) add(bit int) {
	s.sure.SetBit(&s.sure, bit, 1)
	s.may.SetBit(&s.may, bit, 1)
}

func (s *state) surely(bit int) bool {
	return s.unknown || s.sure.Bit(bit) == 1 || s.promised.Bit(bit) == 1 && s.may.Bit(bit) == 1
}

// surelySet is surely for a variable. A promise counts only if it is kept before this point:
// by a promised node that comes earlier, or because all that set the variable do.
func (s *state) surelySet(v *symbol) bool {
	if s.unknown || s.sure.Bit(v.bit) == 1 {
		return true
	}
	later := func(n *node) bool { return n.Step == nil }
	return s.surely(v.bit) && (!slices.ContainsFunc(v.setters, later) || slices.ContainsFunc(v.setters, func(n *node) bool { return s.surely(n.bit) && !later(n) }))
}

func (s *state) possibly(bit int) bool { return s.unknown || s.may.Bit(bit) == 1 }

// after is the state once the node has succeeded.
func (n *node) after() *state {
	s := n.before.clone()
	s.sure.Or(&s.sure, &n.sure)
	s.may.Or(&s.may, &n.may)
	return s
}

// summarize works out, from the last node back, what is sure to be set from each node on.
func (g *graph) summarize() {
	for _, n := range slices.Backward(g.nodes) {
		var chosen big.Int
		var fault *node
		choices := 0
		n.ahead.Set(&n.sure)
		for _, e := range n.out {
			switch {
			case !e.forward():
			case e.fault():
				fault = e.to
			case e.always():
				n.ahead.Or(&n.ahead, &e.to.ahead)
			case choices == 0:
				choices++
				chosen.Set(&e.to.ahead)
			default:
				choices++
				chosen.And(&chosen, &e.to.ahead)
			}
		}
		// Two or more conditions are taken to cover every case.
		if choices > 1 || choices == 1 && (n.cyclic || n.mustChoose()) {
			n.ahead.Or(&n.ahead, &chosen)
		}
		if fault != nil {
			n.ahead.And(&n.ahead, &fault.ahead)
		}
		g.may.Or(&g.may, &n.may)
	}
	if g.broken {
		g.sure.Set(&g.may)
	} else if g.entry != nil {
		g.sure.Set(&g.entry.ahead)
	}
}

// enter works out what is set before n from the nodes that lead to it, which have been entered.
func (c *compiler) enter(n *node, entry *state) {
	s, g := &n.before, n.graph
	first := true
	meet := func(sure, may, promised *big.Int) {
		if first {
			s.sure.Set(sure)
			s.promised.Set(promised)
		}
		first = false
		s.sure.And(&s.sure, sure)
		s.promised.And(&s.promised, promised)
		s.may.Or(&s.may, may)
	}
	if s.unknown = entry.unknown || g.broken; n == g.entry || g.broken {
		meet(&entry.sure, &entry.may, &entry.promised)
		s.tested.Set(&entry.tested)
	}
	var sure big.Int
	for _, e := range n.in {
		if from := e.from; !e.back && !g.broken {
			if e.fault() {
				sure.SetBit(&from.before.sure, from.bit, 1).SetBit(&sure, c.symbols[errorVariable].bit, 1)
			} else {
				sure.Or(&from.before.sure, &from.sure)
			}
			meet(&sure, &from.before.may, from.promises(e))
			s.may.Or(&s.may, &from.may).Or(&s.may, &sure)
			if s.tested.Or(&s.tested, &from.before.tested); !e.always() {
				s.tested.Or(&s.tested, &from.before.may)
			}
		}
	}
	// What a later node of a cycle sets may be there the next time round.
	if n.cyclic && (n.Rank == 0 || g.nodes[n.Rank-1].component != n.component) {
		g.cycleMay.SetInt64(0)
		for _, member := range g.nodes[n.Rank:] {
			if member.component != n.component {
				break
			}
			g.cycleMay.Or(&g.cycleMay, &member.may)
		}
	}
	if n.cyclic {
		s.may.Or(&s.may, &g.cycleMay)
	}
}

// promises is what is promised along an edge: with it, the plain edges of its branch are taken too.
func (n *node) promises(along *edge) *big.Int {
	if len(n.out) < 2 || along.fault() {
		return &n.before.promised
	}
	if n.promised == nil {
		n.promised = map[string]*big.Int{}
		edges := map[string]int{}
		for _, e := range n.out {
			if !e.fault() {
				edges[e.branch]++
			}
		}
		for _, e := range n.out {
			if e.forward() && !e.fault() && !e.fallback && e.def.Condition == nil && edges[e.branch] > 1 {
				if n.promised[e.branch] == nil {
					n.promised[e.branch] = new(big.Int).Set(&n.before.promised)
				}
				n.promised[e.branch].Or(n.promised[e.branch], &e.to.ahead)
			}
		}
	}
	if promised := n.promised[along.branch]; promised != nil {
		return promised
	}
	return &n.before.promised
}
