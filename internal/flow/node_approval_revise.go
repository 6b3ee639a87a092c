package flow

import (
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func init() { define("approval_revise", requestRevision, nil) }

func requestRevision(g *segment, f *frame, _ *flowplan.ApprovalRevise) error {
	if g.dry != nil {
		return g.stopAt(f, "the submitter would now rework the record")
	}
	a := newApproval(g, f, approval.Revising, approval.Resubmit, approval.Withdraw)
	a.Seats = []approval.Seat{{UserID: g.UserID}}
	return awaitDecision(g, f, a, forRevision)
}
