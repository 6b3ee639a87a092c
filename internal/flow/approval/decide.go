package approval

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// DecisionInput is a person's answer to an Approval.
type DecisionInput struct {
	Decision string       `json:"decision" jsonschema:"required,enum=approve,enum=reject,enum=revise,enum=resubmit,enum=withdraw"`
	Comment  string       `json:"comment,omitzero" jsonschema:"maxLength=4000"`
	Outputs  shape.Object `json:"outputs,omitzero"`
	// Revision, if given, refuses the decision unless the record and its details are still those of that Approval.Revision.
	Revision string `json:"revision,omitzero"`
}

// Decide records the person's decision, and resumes the run once the approval is settled.
func (s *Service) Decide(ctx context.Context, h auth.Human, id string, in DecisionInput) (result *Decided, err error) {
	p, err := h.Require(auth.Member)
	if err != nil {
		return nil, err
	}
	outputs, err := value.DecodeObject(in.Outputs)
	if err != nil {
		return nil, err
	}
	err = s.txn.Update(ctx, func(data *records.Session) error {
		data.Warnings = &records.Warnings{For: p}
		result, err = s.takeDecision(data, p, id, in, outputs)
		return err
	})
	return result, err
}

// need returns an open request, with its outdated votes marked.
func need(data *records.Session, id string) (*Request, error) {
	a, err := Find(data.Tx, id)
	if a == nil {
		return nil, cmp.Or(err, problem.Refuse(problem.NotFound, "id", "the request%s is not open; it may have been decided already", problem.ForAgents(" "+problem.Quote(id))))
	}
	return a, a.expireVotes(data, "")
}

func (s *Service) takeDecision(data *records.Session, p *auth.Principal, id string, in DecisionInput, outputs map[string]any) (*Decided, error) {
	a, err := need(data, id)
	if err != nil {
		return nil, err
	}
	rescues, err := a.admit(data.Tx, p.User, in.Decision)
	if err != nil {
		return nil, err
	}
	var cast ballot
	if a.Status == Pending && in.Decision != Withdraw && !a.isOrphan(data) { // an orphan's run fails as it resumes
		if cast.Revision, err = a.checkRevision(data, p, in); err != nil {
			return nil, err
		}
	}
	if cast.Answers.V, err = s.checkOutputs(data, a, in.Decision, outputs); err != nil {
		return nil, err
	}
	if a.Ballots == nil {
		a.Ballots = map[string]ballot{}
	}
	a.Ballots[p.User.ID] = cast
	if err := a.AddVote(data, Vote{UserID: p.User.ID, Decision: in.Decision, Comment: in.Comment}); err != nil {
		return nil, err
	}
	event := p.Event(data.Now, audit.ApprovalDecide, "flow", a.Flow).WithDetail("%s at %s for %s %s", in.Decision, a.Node, a.Object, a.RecordID)
	if err := audit.Append(data.Tx, event); err != nil {
		return nil, err
	}
	users, err := a.candidates(data.Tx)
	if err != nil {
		return nil, err
	}
	if !rescues && in.Decision == flowplan.Approve && !a.isMet(a.deciders(users), a.hasVoted) {
		return &Decided{OK: true, Status: Pending, RunID: a.RunID, RunStatus: "waiting"}, store.PutJSON(data.Tx, approvals.Key(id), a)
	}
	return s.runs.Resume(data, p, a, in.Decision)
}

// admit refuses a decision that the user may not give, and reports whether they give it as the admin of a stuck approval.
func (a *Request) admit(tx store.Reader, user *auth.User, decision string) (rescues bool, err error) {
	if decision == Withdraw && user.ID == a.SubmitterID {
		return false, nil
	}
	switch rescues, err = a.admitsAsRescuer(tx, user); {
	case err != nil:
		return false, err
	case rescues:
	case a.bars(user):
		return false, problem.Refuse(problem.Forbidden, "", "you asked for this approval, so others must decide it%s", problem.ForAgents(", unless the node has allowSubmitter"))
	case !a.seats(user):
		return false, problem.Refuse(problem.Forbidden, "", "you are not among those who may decide this; leave it to them, or have an admin cancel the run")
	case a.hasVoted(user):
		return false, problem.Refuse(problem.Conflict, "", "you have decided this already; it waits for the other approvers")
	}
	if !slices.Contains(a.Decisions, decision) {
		return false, problem.Refuse(problem.Invalid, "decision", "%s is not possible here; use one of %s", problem.Quote(decision), problem.Choices(a.Decisions))
	}
	return rescues, nil
}

// checkRevision refuses a decision on content other than the present, and returns that content's revision.
func (a *Request) checkRevision(data *records.Session, p *auth.Principal, in DecisionInput) (string, error) {
	now, err := a.showTo(data, p)
	switch {
	case err != nil:
		return "", err
	case in.Revision != "" && in.Revision != now.revision:
		return "", problem.Refuse(problem.Conflict, "revision", "the record or its details changed after you saw them, so nothing was decided; look at them again, and decide anew")
	case in.Decision == flowplan.Approve && len(now.dossier.Subject.Records) == 0:
		return "", problem.Refuse(problem.Conflict, "", "the record has been deleted, so there is nothing to approve; reject the request to close it")
	}
	return now.revision, now.remember(data.Tx, a.ID, p.User.ID)
}

// checkOutputs returns what an approver entered, if it is in order.
func (s *Service) checkOutputs(data *records.Session, a *Request, decision string, given map[string]any) (map[string]any, error) {
	questions, err := s.runs.Questions(data, a)
	if err != nil {
		return nil, err
	}
	answers, err := question.Check(ForDecision(questions, decision), given, "outputs")
	maps.DeleteFunc(answers, func(_ string, v any) bool { return v == nil })
	return answers, err
}
