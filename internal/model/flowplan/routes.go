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
func (c *compiler) route(n *node) {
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
	switch n.Type {
	case "":
	case "decision":
		c.routeDecision(n, onSuccess)
	case "approval":
		c.routeApproval(n, onSuccess)
	case "approval_revise":
		c.routeRevision(n)
	default:
		c.checkPlainEdges(onSuccess)
	}
}

// checkPlainEdges looks for edges that are always taken and were meant not to be.
func (c *compiler) checkPlainEdges(edges []*edge) {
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

var approvalBranches = []string{Approve, Reject, Revise}

func (c *compiler) routeApproval(n *node, edges []*edge) {
	approves := slices.ContainsFunc(edges, func(e *edge) bool { return strings.EqualFold(e.def.Label, Approve) })
	for _, e := range edges {
		e.branch = strings.ToLower(e.def.Label)
		switch {
		case e.branch == "" && !approves && len(edges) == 1 && e.def.Condition == nil:
			e.branch = Approve
		case !slices.Contains(approvalBranches, e.branch):
			if e.branch != "" {
				c.Errorf(e.at().Key("label"), "an approval has no outcome %s; %s", problem.Quote(e.def.Label), problem.Suggest(e.branch, slices.Values(approvalBranches)))
			} else if !c.HasUndecodedKey(e.at()) {
				c.Errorf(e.at().Key("label"), "an edge that leaves an approval needs a label; use one of %s", problem.Choices(approvalBranches))
			}
			n.graph.broken = true
		case e.branch == Revise && e.to != nil && e.to.Type != "approval_revise" && e.to.Type != "":
			c.Errorf(e.at().Key("target"), `a revise edge must lead to an approval_revise node; add one, with an edge of "type": "back" from it to %s`, problem.Quote(n.ID))
		}
	}
}

// routeRevision requires that a revision comes from an approval and returns to it.
func (c *compiler) routeRevision(n *node) {
	switch {
	case n.graph.broken:
	case len(n.in) == 0 || slices.ContainsFunc(n.in, func(e *edge) bool { return e.from.Type != "" && !strings.EqualFold(e.def.Label, Revise) }):
		c.Errorf(n.at, `an approval_revise node can only follow an approval; lead to it by the edge with "label": "revise" alone`)
	case !n.cyclic:
		c.Errorf(n.at, `nothing resubmits the revised record; add an edge with "type": "back" and "label": "resubmit" from %s to %s`, problem.Quote(n.ID), problem.Quote(n.in[0].from.ID))
	}
}
