package flowplan

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// always reports whether the edge is taken whenever its source succeeds.
func (e *edge) always() bool {
	return !e.fault() && e.branch == "" && !e.fallback && e.def.Condition == nil
}

// mustChoose reports whether one of the node's conditional edges is sure to be taken.
func (n *node) mustChoose() bool {
	has := func(branch string) bool {
		return slices.ContainsFunc(n.out, func(e *edge) bool { return e.branch == branch && e.def.Condition == nil })
	}
	if n.Type == "approval" {
		return has(Approve) && has(Reject)
	}
	return slices.ContainsFunc(n.out, func(e *edge) bool { return e.fallback })
}

// route decides what each edge that leaves n means, and refuses those that could never be taken.
func (c graphReader) route(n *node) {
	onSuccess := n.out
	if n.hasFaultEdge {
		onSuccess = slices.DeleteFunc(slices.Clone(n.out), (*edge).fault)
	}
	var fault *edge
	for _, e := range n.out {
		switch {
		case !e.fault():
		case fault != nil:
			c.Errorf(e.at(), "the node %s already has the fault edge %s; keep one", problem.Quote(n.ID), problem.Quote(fault.def.ID))
		case e.def.Condition != nil:
			c.Errorf(e.at().Key("condition"), "a fault edge takes no condition; lead it to a decision")
		default:
			fault = e
		}
		if e.def.IsDefault && e.def.Condition != nil {
			c.Errorf(e.at().Key("isDefault"), "a default edge is taken when no condition holds, so it cannot have one; remove isDefault or the condition")
		}
		e.fallback = e.def.IsDefault && !e.fault() && e.def.Condition == nil
	}
	switch {
	case n.kind == nil:
	case n.kind.route != nil:
		n.kind.route(c.compiler, n, onSuccess)
	default:
		c.checkPlainEdges(onSuccess)
	}
}

// checkPlainEdges reports an edge that is always taken, although its type or label suggests a condition.
func (c graphReader) checkPlainEdges(edges []*edge) {
	for _, e := range edges {
		switch label := strings.ToLower(e.def.Label); {
		case !e.always() || e.def.Type != "conditional" && (len(edges) == 1 || label == "") || c.HasUndecodedKey(e.at()):
		case e.def.Type == "conditional":
			c.Errorf(e.at().Key("condition"), `a conditional edge needs a condition; give one, or "isDefault": true`)
		case slices.Contains([]string{"error", "on error", "fault", "fail", "failed", "failure"}, label):
			c.Warnf(e.at().Key("label"), `a label decides nothing, so this edge is taken whenever the node succeeds; give it "type": "fault"`)
		case slices.Contains([]string{"no", "false", "else", "otherwise", "default"}, label):
			c.Warnf(e.at().Key("label"), `a label decides nothing, so this edge is always taken; give it "isDefault": true or a condition`)
		}
	}
}
