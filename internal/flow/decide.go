package flow

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/audit"
	"github.com/draftgate/draftgate/internal/flowplan"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/shape"
	"github.com/draftgate/draftgate/store"
)

const (
	maxListedApprovals = 200
	// keptVotes is how many decisions a run carries on to its next approval.
	keptVotes = 50
)

// DecisionInput is a person's answer to an Approval.
type DecisionInput struct {
	Decision string       `json:"decision" jsonschema:"required,enum=approve,enum=reject,enum=revise,enum=resubmit,enum=withdraw"`
	Comment  string       `json:"comment,omitzero" jsonschema:"maxLength=4000"`
	Outputs  shape.Object `json:"outputs,omitzero"`
}

// Approvals lists what waits for the person, oldest first.
func (s *Service) Approvals(ctx context.Context, h access.Human) (list *Approvals, err error) {
	p, err := h.Require(access.Member)
	if err != nil {
		return nil, err
	}
	err = s.db.View(ctx, func(tx store.Reader) error {
		find := approvalsOf
		if p.IsAdmin() {
			find = approvalsOfAdmin
		}
		open, err := find(tx, p.User, maxListedApprovals+1)
		list = &Approvals{Approvals: append([]Approval{}, open[:min(len(open), maxListedApprovals)]...), More: len(open) > maxListedApprovals}
		return err
	})
	return list, err
}

// approvalsOf returns the oldest requests that are addressed to a user.
func approvalsOf(tx store.Reader, user *access.User, limit int) ([]Approval, error) {
	audiences := []string{seat{UserID: user.ID}.audience()}
	for _, position := range user.Positions {
		audiences = append(audiences, seat{Position: position}.audience())
	}
	if user.Role == access.Admin {
		audiences = append(audiences, forAdmins)
	}
	var open []Approval
	for _, audience := range audiences {
		var findErr error
		enough := len(open) + limit
		err := tx.Scan(store.Prefix(approvalsFor.Key(audience)), func(_, id []byte) bool {
			var a *approval
			if a, findErr = findApproval(tx, string(id)); a != nil && !a.hasVoted(user) {
				open = append(open, a.Approval)
			}
			return findErr == nil && len(open) < enough
		})
		if err := cmp.Or(err, findErr); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(open, func(a, b Approval) int { return cmp.Compare(a.ID, b.ID) })
	open = slices.CompactFunc(open, func(a, b Approval) bool { return a.ID == b.ID })
	return open[:min(len(open), limit)], nil
}

// approvalsOfAdmin also finds the requests that have become stuck since they were made.
func approvalsOfAdmin(tx store.Reader, admin *access.User, limit int) ([]Approval, error) {
	users, err := access.AllUsers(tx)
	if err != nil {
		return nil, err
	}
	var open []Approval
	err = store.ScanJSON(tx, store.Prefix(approvals.Key()), func(_ []byte, a *approval) bool {
		if a.seats(admin) && !a.hasVoted(admin) || a.isStuck(users) {
			open = append(open, a.Approval)
		}
		return len(open) < limit
	})
	return open, err
}

// Decide records the person's decision, and resumes the run once the approval is settled.
func (s *Service) Decide(ctx context.Context, h access.Human, id string, in DecisionInput) (result *Decided, err error) {
	p, err := h.Require(access.Member)
	if err != nil {
		return nil, err
	}
	outputs, err := decodeObject(in.Outputs)
	if err != nil {
		return nil, err
	}
	err = s.update(ctx, func(data *records.Session) error {
		a, err := findApproval(data.Tx, id)
		if a == nil {
			return cmp.Or(err, problem.Refuse(problem.NotFound, "id", "no approval %s is open; it may have been decided already", problem.Quote(id)))
		}
		settles, err := a.vote(data, p.User, in)
		if err != nil {
			return err
		}
		event := p.Event(data.Now, audit.ApprovalDecide, "flow", a.Flow).WithDetail("%s at %s for %s %s", in.Decision, a.Node, a.Object, a.RecordID)
		if err := audit.Append(data.Tx, event); err != nil {
			return err
		}
		run, err := findParked(data.Tx, a.RunID)
		if err != nil {
			return err
		}
		if err := s.takeOutputs(data, a, run, in.Decision, outputs); err != nil {
			return err
		}
		result = &Decided{OK: true, Status: pending, RunID: a.RunID, RunStatus: Waiting}
		if !settles {
			return store.PutJSON(data.Tx, approvals.Key(id), a)
		}
		g, err := s.resume(data, run, func(g *segment, f *frame) error { return g.decided(f, a, in.Decision) })
		if err == nil {
			result.Status, result.RunStatus = statusAfter[cmp.Or(g.settled, in.Decision)], g.Status
		}
		return err
	})
	return result, err
}

// vote adds a user's decision to the history, and reports whether it settles the approval.
func (a *approval) vote(data *records.Session, user *access.User, in DecisionInput) (settles bool, err error) {
	users, err := a.candidates(data.Tx)
	if err != nil {
		return false, err
	}
	rescues := user.Role == access.Admin && a.isStuck(users)
	switch {
	case rescues:
	case !a.seats(user):
		return false, problem.Refuse(problem.Forbidden, "", "you are not among those who may decide this; leave it to them, or have an admin cancel the run")
	case a.hasVoted(user):
		return false, problem.Refuse(problem.Conflict, "", "you have decided this already; it waits for the other approvers")
	}
	if !slices.Contains(a.Decisions, in.Decision) {
		return false, problem.Refuse(problem.Invalid, "decision", "%s is not possible here; use one of %s", problem.Quote(in.Decision), problem.Choices(a.Decisions))
	}
	a.History = append(a.History, Vote{UserID: user.ID, Decision: in.Decision, Comment: in.Comment, Time: data.Now.UTC()})
	return rescues || in.Decision != flowplan.Approve || a.isMet(a.deciders(users), a.hasVoted), nil
}

// takeOutputs checks what an approver entered, and lays it over the earlier approvers' entries.
func (s *Service) takeOutputs(data *records.Session, a *approval, run *parked, decision string, given map[string]any) error {
	var questions []question
	// A run whose flow no longer compiles fails as it resumes, and needs no outputs.
	if g := s.newSegment(data); len(a.Outputs) > 0 && g.restore(run.saved) == nil {
		step, _ := g.top().node.Step.(*flowplan.Approval)
		for _, q := range step.Questions {
			questions = append(questions, question{field: q.Field, zone: data.Now.Location()})
		}
	}
	answers, err := answer(forDecision(questions, decision), given, "outputs")
	maps.DeleteFunc(answers, func(_ string, v any) bool { return v == nil })
	merged := map[string]any{}
	if earlier, ok := a.Answers.V.(map[string]any); ok {
		maps.Copy(merged, earlier)
	}
	maps.Copy(merged, answers)
	a.Answers.V = merged
	return err
}

// decided goes on from the node at which the run waited for a person.
func (g *segment) decided(f *frame, a *approval, decision string) error {
	g.Votes = a.History[max(len(a.History)-keptVotes, 0):]
	g.leaveChain()
	switch decision {
	case resubmit:
		return g.resubmitted(f)
	case withdraw:
		g.logStep(f, Refused, "")
		g.Status, g.Error, g.PublicError = Refused, "the submitter withdrew the request", true
		return nil
	}
	answers, _ := a.Answers.V.(map[string]any)
	return g.settle(f, decision, answers)
}
