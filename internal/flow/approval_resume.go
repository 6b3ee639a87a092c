package flow

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// keptVotes is how many decisions a run carries on to its next approval.
const keptVotes = 50

// approvalRuns lets package approval resume runs.
type approvalRuns struct{ svc *Service }

// ApprovalRuns returns what an approval.Service needs from the engine.
func (s *Service) ApprovalRuns() approval.Runs { return approvalRuns{s} }

// Questions implements approval.Runs.
func (r approvalRuns) Questions(data *records.Session, a *approval.Request) (questions []question.Question, err error) {
	if len(a.Outputs) == 0 {
		return nil, nil
	}
	run, err := findParked(data.Tx, a.RunID)
	if err != nil {
		return nil, err
	}
	// A run whose flow no longer compiles fails as it resumes, and needs no outputs.
	if g := r.svc.newSegment(data); g.restore(run.saved) == nil {
		step, _ := g.top().node.Step.(*flowplan.Approval)
		for _, q := range step.Questions {
			questions = append(questions, question.Question{Field: q.Field, Zone: data.Now.Location(), Data: data})
		}
	}
	return questions, nil
}

// Resume implements approval.Runs. If the run then fails, it tells both the approver and the submitter.
func (r approvalRuns) Resume(data *records.Session, p *auth.Principal, a *approval.Request, decision string) (*approval.Decided, error) {
	g, err := r.svc.settle(data, a)
	if err != nil {
		return nil, err
	}
	result := &approval.Decided{OK: true, Status: approval.StatusAfter(cmp.Or(g.settled, decision)), RunID: a.RunID, RunStatus: string(g.Status), Warnings: data.Warnings.All()}
	if g.Status != Failed {
		return result, nil
	}
	outcome := "the flow %s failed after the decision, so the steps that follow it were not done%s"
	if g.settled == "" {
		result.OK, result.Status, outcome = false, string(Failed), "the flow %s failed before the decision could take effect, so the request must be made again%s"
	}
	var cause problem.Term
	if v := (viewer{p, data.As(records.Actor{User: p})}); v.maySee(&g.entry) {
		cause = problem.ForAgents(": " + v.show(&g.entry).Error)
	}
	warning := problem.Termf(outcome, flowTerm(data.Live, a.RunFlow), cause)
	if result.Warnings = append(result.Warnings, warning); a.SubmitterID == "" || a.SubmitterID == p.User.ID {
		return result, nil
	}
	n := notify.Notification{
		ID: r.svc.ids.Next(data.Now), Time: data.Now.UTC(), Flow: a.RunFlow, Severity: "warning",
		Title: "Your request “" + a.Label + "” ran into a fault", Message: "It was decided, but " + warning.Person + ". Tell an admin.",
	}
	if !g.Indirect {
		n.SourceObject, n.SourceID = a.Object, a.RecordID
	}
	return result, n.Put(data.Tx, a.SubmitterID)
}

// settle resumes the run of a request that its last vote has settled, and tells the submitter the outcome.
func (s *Service) settle(data *records.Session, a *approval.Request) (*segment, error) {
	run, err := findParked(data.Tx, a.RunID)
	if err != nil {
		return nil, err
	}
	last := a.History[len(a.History)-1]
	g, err := s.resume(data, run, func(g *segment, f *frame) error { return takeDecision(g, f, a, last) })
	switch {
	case err != nil:
		return nil, err
	case g.settled == flowplan.Approve || g.settled == flowplan.Reject:
		last.Decision = g.settled
		return g, s.tellOutcome(data, a, last, g.WaitingFor == forApproval)
	case g.settled == "" && g.Status == Failed:
		return g, a.Note(data, history.Note{What: "A fault voided the decision on"})
	}
	return g, nil
}

// takeDecision goes on from the node at which the run waited for a person.
func takeDecision(g *segment, f *frame, a *approval.Request, last approval.Vote) error {
	g.Votes = a.History[max(len(a.History)-keptVotes, 0):]
	g.leaveChain()
	switch last.Decision {
	case approval.Resubmit:
		g.settled = last.Decision
		return g.complete(f)
	case approval.Withdraw:
		if rework, ok := f.node.Step.(*flowplan.ApprovalRevise); ok && rework.OnWithdraw != "" {
			f.node = f.plan.Node(rework.OnWithdraw)
		}
		if step, ok := f.node.Step.(*flowplan.Approval); !ok || !step.OnWithdraw {
			g.logStep(f, Refused, "")
			g.Status, g.Error, g.PublicError = Refused, "the submitter withdrew the request", true
			return nil
		}
	}
	return settleApproval(g, f, last, a.MergedAnswers())
}
