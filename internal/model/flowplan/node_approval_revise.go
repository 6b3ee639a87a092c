package flowplan

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
)

func init() {
	define(readApprovalRevise, NodeType{
		Name:    "approval_revise",
		Summary: "Waits for the submitter to revise the record and resubmit it.",
		Effect:  AsksPeople,
		Waits:   always,
		route:   routeRevision,
	})
}

// ApprovalRevise waits for the submitter to resubmit.
type ApprovalRevise struct {
	// OnWithdraw is the id of the approval by whose Withdraw branch the run goes on if they give up, or "".
	OnWithdraw string
}

func (*ApprovalRevise) describe(Vocabulary) string {
	return "wait for the submitter to revise and resubmit"
}

func (*ApprovalRevise) trace(*usesTracer, *Node) {}

func readApprovalRevise(_ *compiler, n *node, _ *struct{}) func() Step {
	return func() Step {
		for _, e := range n.in {
			if e.from.hasWithdrawEdge() {
				return &ApprovalRevise{OnWithdraw: e.from.ID}
			}
		}
		return &ApprovalRevise{}
	}
}

// routeRevision requires that only an approval's revise edge leads to the node, and that an edge leads back.
func routeRevision(c *compiler, n *node, _ []*edge) {
	switch {
	case n.graph.broken:
	case len(n.in) == 0 || slices.ContainsFunc(n.in, func(e *edge) bool { return e.from.Type != "" && !strings.EqualFold(e.def.Label, Revise) }):
		c.Errorf(n.at, `an approval_revise node can only follow an approval; lead to it by the edge with "label": "revise" alone`)
	case !n.cyclic:
		c.Errorf(n.at, `nothing resubmits the revised record; add an edge with "type": "back" and "label": "resubmit" from %s to %s`, problem.Quote(n.ID), problem.Quote(n.in[0].from.ID))
	}
}
