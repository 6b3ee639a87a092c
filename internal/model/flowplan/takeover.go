package flowplan

import "slices"

// Place is where a run stands in one graph of a flow.
type Place struct {
	// Node is the id of the node in progress, if any, and Pending those of the nodes that are ready.
	Node    string
	Pending []string
	// Again is set if Node is to be run from its beginning.
	Again bool
}

// position is a region, as the id of the node that has it and its number there.
type position struct {
	node   string
	region int
}

func regionsOf(n *Node) []innerRegion {
	if step, ok := n.Step.(container); ok {
		return slices.DeleteFunc(step.regions(), func(r innerRegion) bool { return r.Region == nil })
	}
	return nil
}

// positions returns the region of each node that is not in the flow's own graph.
func (p *Plan) positions() map[string]position {
	found := map[string]position{}
	for _, n := range p.nodes {
		for i, region := range regionsOf(n) {
			for _, inner := range region.Nodes {
				found[inner.ID] = position{n.ID, i}
			}
		}
	}
	return found
}

// ahead returns the ids of the nodes that a run can still begin, apart from a loop's later rounds.
func (p *Plan) ahead(places []Place) map[string]bool {
	found := map[string]bool{}
	var reach func(*Node)
	leave := func(n *Node) {
		reach(n.Fault)
		for _, edge := range n.Edges {
			reach(edge.To)
		}
	}
	reach = func(n *Node) {
		if n == nil || found[n.ID] {
			return
		}
		found[n.ID] = true
		leave(n)
		for _, region := range regionsOf(n) {
			for _, inner := range region.Nodes {
				reach(inner)
			}
		}
	}
	for _, place := range places {
		if n := p.Node(place.Node); place.Again {
			reach(n)
		} else if n != nil {
			leave(n)
		}
		for _, id := range place.Pending {
			reach(p.Node(id))
		}
	}
	return found
}

// TakesOver reports whether a run of an older version of the flow can go on in this one. For that the nodes at
// which it stands must still be in their regions, no node that it has passed may lie ahead, and those behind it
// may set no variable that it lacks.
func (p *Plan) TakesOver(old *Plan, places []Place) bool {
	now, then := p.positions(), old.positions()
	for _, place := range places {
		for _, id := range append([]string{place.Node}, place.Pending...) {
			is, was := p.Node(id), old.Node(id)
			hasBegun := id == place.Node && !place.Again
			if id != "" && (is == nil || was == nil || now[id] != then[id] || hasBegun && is.Type != was.Type) {
				return false
			}
		}
	}
	ahead, wasAhead := p.ahead(places), old.ahead(places)
	has := map[string]bool{"": true}
	for _, v := range old.Variables {
		has[v.Name] = true
	}
	for _, n := range old.nodes {
		for _, name := range append([]string{n.Outputs}, n.sets...) {
			has[name] = has[name] || !wasAhead[n.ID]
		}
	}
	lacks := func(name string) bool { return !has[name] }
	return !slices.ContainsFunc(p.Variables, func(v Variable) bool { return (v.Input || v.Default != nil) && lacks(v.Name) }) &&
		!slices.ContainsFunc(p.nodes, func(n *Node) bool {
			if ahead[n.ID] {
				return old.Node(n.ID) != nil && !wasAhead[n.ID]
			}
			return lacks(n.Outputs) || slices.ContainsFunc(n.sets, lacks)
		})
}
