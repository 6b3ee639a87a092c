package flow

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func init() { define("approval", requestApproval, nil) }

func newApproval(g *segment, f *frame, status string, decisions ...string) *approval.Request {
	return &approval.Request{Earlier: len(g.Votes), RunFlow: g.Flow, Indirect: g.Indirect, Approval: approval.Approval{
		ID: g.svc.ids.Next(g.data.Now), RunID: g.id(), Flow: f.plan.Def.Name, Node: f.node.ID, Label: f.node.Label, Status: status,
		Object: f.object, RecordID: f.id, SubmitterID: g.UserID, RequestedAt: g.data.Now.UTC(), Decisions: decisions, History: g.Votes,
	}}
}

func requestApproval(g *segment, f *frame, step *flowplan.Approval) error {
	if f.object == "" || f.id == "" {
		return stopped(problem.Invalid, "an approval needs a record; start the flow from a record's change, or from an action on a record")
	}
	a := newApproval(g, f, approval.Pending, flowplan.Approve, flowplan.Reject)
	a.AllowSubmitter = step.AllowSubmitter
	if a.Behavior, a.Needed = step.Behavior, max(step.MinApprovals, 1); step.CanRevise {
		a.Decisions = append(a.Decisions, flowplan.Revise)
	}
	questions, err := prepareQuestions(g, step.Questions)
	if err != nil {
		return err
	}
	a.Outputs = question.Describe(questions)
	named, outlook, err := seatApprovers(g, f, a, step.Approvers)
	if err == nil && outlook.Nobody && len(step.Fallback) > 0 {
		named, outlook, err = seatApprovers(g, f, a, step.Fallback)
	}
	if err != nil {
		return err
	}
	// A dry run whose inputs give a decision skips this check, because a stored test has no approvers.
	if outlook.Nobody && (g.dry == nil || g.dry.inputs[f.node.ID+".decision"] == nil) {
		switch {
		case step.OnEmpty == "fail" && outlook.OnlySubmitter:
			return fault("the only approver is the submitter, who may not decide%s", problem.ForAgents(" without allowSubmitter"))
		case step.OnEmpty == "fail":
			return fault("no enabled user is among the approvers")
		case step.OnEmpty == "auto_approve" && !outlook.OnlySubmitter: // otherwise submitters could approve by naming themselves
			if err := setStatus(g, f, step, approval.StatusAfter(flowplan.Approve)); err != nil {
				return err
			}
			outputVote(f, approval.Vote{Decision: flowplan.Approve})
			return g.completeBy(f, flowplan.Approve)
		}
	}
	if err := setStatus(g, f, step, approval.Pending); err != nil {
		return err
	}
	g.markPaused()
	if g.dry != nil {
		if step.OnWithdraw {
			a.Decisions = append(a.Decisions, flowplan.Withdraw)
		}
		return pretendApproval(g, f, a, named, questions)
	}
	if step.LockRecord {
		if err := g.system(f.call, f.object).Lock(f.object, f.id, a.ID); err != nil {
			return asFailure(err)
		}
	}
	if err := cmp.Or(startClock(g, f, step, a), a.Note(g.system(f.call, f.object), history.Note{What: "Asked for", UserID: g.UserID})); err != nil {
		return err
	}
	return awaitDecision(g, f, a, forApproval)
}

// awaitDecision stores a request, and pauses the run until it is decided.
func awaitDecision(g *segment, f *frame, a *approval.Request, reason string) error {
	if err := cmp.Or(a.Put(g.tx()), g.svc.askByMail(g.system(f.call, f.object), a)); err != nil {
		return err
	}
	g.Approval = a.ID
	return g.pause(reason, cmp.Or(f.node.Timeout, untilAnswered))
}

// settleApproval leaves an approval node by the branch that people have decided on.
func settleApproval(g *segment, f *frame, last approval.Vote, answers map[string]any) error {
	step, _ := f.node.Step.(*flowplan.Approval)
	if last.Decision == flowplan.Revise {
		if f.revisions == nil {
			f.revisions = map[string]int{}
		}
		if f.revisions[f.node.ID]++; f.revisions[f.node.ID] > step.MaxRevisions {
			last.Decision = flowplan.Reject
		}
	}
	decision := last.Decision
	if decision == flowplan.Approve || decision == flowplan.Reject {
		if err := setStatus(g, f, step, approval.StatusAfter(decision)); err != nil {
			return err
		}
	}
	for _, q := range step.Questions {
		g.data.TrustUploads(q.Field, answers[q.Field.Name]) // they are the approvers' own
	}
	outputVote(f, last)
	for key, v := range answers {
		f.output(key, v)
	}
	g.settled, g.HalfApproved = decision, halfApprovedBy(f, step, decision)
	g.keepWrites() // the decision stands, even if a later node fails
	return g.completeBy(f, decision)
}

// outputVote sets the outputs that describe the vote which settled an approval.
func outputVote(f *frame, last approval.Vote) {
	f.output("decision", last.Decision)
	f.output("decidedBy", orNil(last.UserID))
	f.output("comment", orNil(last.Comment))
}

// pretendApproval decides as the dry run's inputs say, or stops there.
func pretendApproval(g *segment, f *frame, a *approval.Request, approvers []string, questions []question.Question) error {
	g.record(f, Effect{Type: "approval", Title: f.node.Label, Recipients: approvers})
	input := func(key string) string { return value.Text(g.dry.inputs[f.node.ID+"."+key]) }
	decision := input("decision")
	if !slices.Contains(a.Decisions, decision) {
		return g.stopAt(f, "to go on, give the input %s.decision as one of %s", f.node.ID, problem.Choices(a.Decisions))
	}
	answers, err := question.Check(approval.ForDecision(questions, decision), g.dry.given(f.node.ID+".", questions), problem.Path("inputs").Key(f.node.ID))
	if err != nil {
		return g.stopAt(f, "%v", err)
	}
	return settleApproval(g, f, approval.Vote{Decision: decision, UserID: cmp.Or(input("decidedBy"), g.UserID), Comment: input("comment")}, answers)
}
