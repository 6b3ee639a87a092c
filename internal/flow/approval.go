package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/store"
)

// The decisions of a submitter whose record was sent back.
const (
	resubmit = "resubmit"
	withdraw = "withdraw"
)

// statusAfter names an approval's status after each decision that settles it.
var statusAfter = map[string]string{
	flowplan.Approve: "approved", flowplan.Reject: "rejected", flowplan.Revise: forRevision,
	resubmit: "resubmitted", withdraw: "withdrawn",
}

const pending = "pending"

// approval is a stored request.
type approval struct {
	Approval
	Seats    []seat `json:"seats"`
	Behavior string `json:"behavior,omitzero"`
	Needed   int    `json:"needed,omitzero"`
	// Earlier is the number of votes at the start of History that belong to earlier rounds.
	Earlier int `json:"earlier,omitzero"`
	// Ballots holds the details of each user's latest vote in this round, by user id.
	Ballots map[string]ballot `json:"ballots,omitzero"`
	// Answers are the outputs of the votes of store format 1, which have no ballots.
	Answers value.JSON `json:"answers"`
	// AllowSubmitter lets the submitter hold a seat.
	AllowSubmitter bool `json:"allowSubmitter,omitzero"`
	// RunFlow is the flow that the record triggered, which differs from Flow in a subflow.
	RunFlow string `json:"runFlow"`
}

// ballot is the revision that an approver voted for, and the outputs that they entered.
type ballot struct {
	Revision string     `json:"revision"`
	Answers  value.JSON `json:"answers"`
}

func (g *segment) newApproval(f *frame, status string, decisions ...string) *approval {
	return &approval{Earlier: len(g.Votes), RunFlow: g.Flow, Approval: Approval{
		ID: g.svc.ids.next(g.data.Now), RunID: g.id(), Flow: f.plan.Def.Name, Node: f.node.ID, Label: f.node.Label, Status: status,
		Object: f.object, RecordID: f.id, SubmitterID: g.UserID, RequestedAt: g.data.Now.UTC(), Decisions: decisions, History: g.Votes,
	}}
}

func (g *segment) requestApproval(f *frame, step *flowplan.Approval) error {
	if f.object == "" || f.id == "" {
		return stopped(problem.Invalid, "an approval needs a record; start the flow from a record's change, or from an action on a record")
	}
	a := g.newApproval(f, pending, flowplan.Approve, flowplan.Reject)
	a.AllowSubmitter = step.AllowSubmitter
	if a.Behavior, a.Needed = step.Behavior, max(step.MinApprovals, 1); step.CanRevise {
		a.Decisions = append(a.Decisions, flowplan.Revise)
	}
	questions, err := g.ask(step.Questions)
	if err != nil {
		return err
	}
	a.Outputs = describeQuestions(questions)
	named, err := g.seat(f, step, a)
	if err != nil {
		return err
	}
	users, err := a.candidates(g.tx())
	if err != nil {
		return err
	}
	// A dry run whose inputs give a decision skips this check, because a stored test has no approvers.
	if len(a.deciders(users)) == 0 && (g.dry == nil || g.dry.inputs[f.node.ID+".decision"] == nil) {
		onlySubmitter := slices.ContainsFunc(users, a.names)
		switch {
		case step.OnEmpty == "fail" && onlySubmitter:
			return fault("the only approver is the submitter, who may not decide%s", problem.ForAgents(" without allowSubmitter"))
		case step.OnEmpty == "fail":
			return fault("no enabled user is among the approvers")
		case step.OnEmpty == "auto_approve" && !onlySubmitter: // otherwise submitters could approve by naming themselves
			if err := g.setStatus(f, step, statusAfter[flowplan.Approve]); err != nil {
				return err
			}
			f.output("decision", flowplan.Approve)
			return g.completeBy(f, flowplan.Approve)
		}
	}
	if err := g.setStatus(f, step, pending); err != nil {
		return err
	}
	g.markPaused()
	if g.dry != nil {
		return g.pretendApproval(f, a, named, questions)
	}
	if step.LockRecord {
		if err := g.system(f.call, f.object).Lock(f.object, f.id, a.ID); err != nil {
			return asFailure(err)
		}
	}
	return g.await(f, a, a.isStuck(users), forApproval)
}

// seat fills in the approval's seats, and returns the approvers as the flow names them.
func (g *segment) seat(f *frame, step *flowplan.Approval, a *approval) (named []string, err error) {
	var current any
	if record, err := g.system(f.call, f.object).Get(f.object, f.id); err == nil {
		current = g.underFlowNames(record)
	} else if err = unlessNotFound(err); err != nil {
		return nil, err
	}
	trigger := f.original
	if trigger == nil {
		trigger = f.record
	}
	defer g.showing(map[string]any{"current": current, "trigger": trigger})()
	for _, approver := range step.Approvers {
		var names any
		switch {
		case approver.Position != "":
			names = approver.Position
		case approver.Field != "":
			names, _ = value.Member(current, approver.Field)
		case approver.Expression != nil:
			names, err = approver.Expression.Eval(&g.env)
		default:
			names, err = g.eval(approver.User)
		}
		if err != nil {
			return nil, asFailure(err)
		}
		seated := len(a.Seats)
		for _, name := range approverNames(names) {
			if approver.Position != "" || approver.Positions {
				name = problem.Shorten(name, 200)
				named, a.Seats = append(named, "position:"+name), append(a.Seats, seat{Position: name, Group: approver.Group})
				continue
			}
			user, err := findUser(g.tx(), name)
			if err != nil {
				return nil, err
			}
			if named = append(named, name); user != nil {
				a.Seats = append(a.Seats, seat{UserID: user.ID, Group: approver.Group})
			}
		}
		if len(a.Seats) == seated { // an empty seat keeps its group from counting as met
			a.Seats = append(a.Seats, seat{Group: approver.Group})
		}
	}
	return named, nil
}

// approverNames splits lists and comma-separated text into the names of single approvers.
func approverNames(v any) []string {
	var names []any
	for _, text := range flatten(v) {
		for name := range strings.SplitSeq(text, ",") {
			names = append(names, name)
		}
	}
	return flatten(names)
}

func (g *segment) requestRevision(f *frame) error {
	if g.dry != nil {
		return g.stopAt(f, "the submitter would now rework the record")
	}
	a := g.newApproval(f, forRevision, resubmit, withdraw)
	a.Seats = []seat{{UserID: g.UserID}}
	g.tx().Put(inRevision.Key(a.RunFlow, a.RecordID), nil)
	return g.await(f, a, g.user == nil, forRevision)
}

// isBeingRevised reports whether a run of the flow is waiting for the submitter to rework the record.
// Edits made meanwhile belong to that run, and must not start a second one.
func isBeingRevised(tx store.Reader, plan *flowplan.Plan, recordID string) (bool, error) {
	if !plan.Facts.Waits {
		return false, nil
	}
	mark, err := tx.Get(inRevision.Key(plan.Def.Name, recordID))
	return mark != nil, err
}

// await stores a request, and pauses the run until it is decided.
func (g *segment) await(f *frame, a *approval, stuck bool, reason string) error {
	for _, s := range a.Seats {
		g.tx().Put(approvalsFor.Key(s.audience(), a.ID), []byte(a.ID))
	}
	if stuck {
		g.tx().Put(approvalsFor.Key(forAdmins, a.ID), []byte(a.ID))
	}
	if err := store.PutJSON(g.tx(), approvals.Key(a.ID), a); err != nil {
		return err
	}
	g.Approval = a.ID
	return g.pause(reason, cmp.Or(f.node.Timeout, untilAnswered))
}

func findApproval(tx store.Reader, id string) (*approval, error) {
	if len(id) != idDigits {
		return nil, nil
	}
	return store.GetJSON[approval](tx, approvals.Key(id))
}

func closeApproval(data *records.Session, id string) error {
	a, err := findApproval(data.Tx, id)
	if a == nil {
		return err
	}
	data.Tx.Delete(approvals.Key(id))
	data.Tx.Delete(approvalsFor.Key(forAdmins, id))
	for _, s := range a.Seats {
		data.Tx.Delete(approvalsFor.Key(s.audience(), id))
	}
	if a.Status == forRevision {
		data.Tx.Delete(inRevision.Key(a.RunFlow, a.RecordID))
	}
	data.Unlock(a.Object, a.RecordID, id)
	return query.Clear(data.Tx, showings.Key(id))
}

// settle leaves an approval node by the branch that people have decided on.
func (g *segment) settle(f *frame, decision string, answers map[string]any) error {
	step, _ := f.node.Step.(*flowplan.Approval)
	if decision == flowplan.Revise {
		if f.revisions == nil {
			f.revisions = map[string]int{}
		}
		if f.revisions[f.node.ID]++; f.revisions[f.node.ID] > step.MaxRevisions {
			decision = flowplan.Reject
		}
	}
	if decision != flowplan.Revise {
		if err := g.setStatus(f, step, statusAfter[decision]); err != nil {
			return err
		}
	}
	for key, v := range answers {
		f.output(key, v)
	}
	f.output("decision", decision)
	g.settled = decision
	g.keepWrites() // the decision stands, even if a later node fails
	return g.completeBy(f, decision)
}

// pretendApproval decides as the dry run's inputs say, or stops there.
func (g *segment) pretendApproval(f *frame, a *approval, approvers []string, questions []question) error {
	g.record(f, Effect{Type: "approval", Title: f.node.Label, Recipients: approvers})
	decision := value.Text(g.dry.inputs[f.node.ID+".decision"])
	if !slices.Contains(a.Decisions, decision) {
		return g.stopAt(f, "to go on, give the input %s.decision as one of %s", f.node.ID, problem.Choices(a.Decisions))
	}
	answers, err := answer(forDecision(questions, decision), g.dry.given(f.node.ID+".", questions), problem.Path("inputs").Key(f.node.ID))
	if err != nil {
		return g.stopAt(f, "%v", err)
	}
	return g.settle(f, decision, answers)
}

// forDecision changes the questions so that required outputs are enforced only if the decision is to approve.
func forDecision(questions []question, decision string) []question {
	for i := range questions {
		questions[i].applies = func(map[string]any) (bool, error) { return decision == flowplan.Approve, nil }
	}
	return questions
}
