package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

func init() { define("approval", requestApproval, nil) }

func newApproval(g *segment, f *frame, status string, decisions ...string) *approval.Request {
	return &approval.Request{Earlier: len(g.Votes), RunFlow: g.Flow, Approval: approval.Approval{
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
	named, err := fillSeats(g, f, step, a)
	if err != nil {
		return err
	}
	outlook, err := a.Outlook(g.tx())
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
			f.output("decision", flowplan.Approve)
			return g.completeBy(f, flowplan.Approve)
		}
	}
	if err := setStatus(g, f, step, approval.Pending); err != nil {
		return err
	}
	g.markPaused()
	if g.dry != nil {
		return pretendApproval(g, f, a, named, questions)
	}
	if step.LockRecord {
		if err := g.system(f.call, f.object).Lock(f.object, f.id, a.ID); err != nil {
			return asFailure(err)
		}
	}
	return awaitDecision(g, f, a, outlook.Stuck, forApproval)
}

// fillSeats fills in the approval's seats, and returns the approvers as the flow names them.
func fillSeats(g *segment, f *frame, step *flowplan.Approval, a *approval.Request) (named []string, err error) {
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
				named, a.Seats = append(named, "position:"+name), append(a.Seats, approval.Seat{Position: name, Group: approver.Group})
				continue
			}
			user, err := notify.FindUser(g.tx(), name)
			if err != nil {
				return nil, err
			}
			if named = append(named, name); user != nil {
				a.Seats = append(a.Seats, approval.Seat{UserID: user.ID, Group: approver.Group})
			}
		}
		if len(a.Seats) == seated { // an empty seat keeps its group from counting as met
			a.Seats = append(a.Seats, approval.Seat{Group: approver.Group})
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

// awaitDecision stores a request, and pauses the run until it is decided.
func awaitDecision(g *segment, f *frame, a *approval.Request, stuck bool, reason string) error {
	if err := a.Put(g.tx(), stuck); err != nil {
		return err
	}
	g.Approval = a.ID
	return g.pause(reason, cmp.Or(f.node.Timeout, untilAnswered))
}

// settleApproval leaves an approval node by the branch that people have decided on.
func settleApproval(g *segment, f *frame, decision string, answers map[string]any) error {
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
		if err := setStatus(g, f, step, approval.StatusAfter(decision)); err != nil {
			return err
		}
	}
	for _, q := range step.Questions {
		g.data.TrustUploads(q.Field, answers[q.Field.Name]) // they are the approvers' own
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
func pretendApproval(g *segment, f *frame, a *approval.Request, approvers []string, questions []question.Question) error {
	g.record(f, Effect{Type: "approval", Title: f.node.Label, Recipients: approvers})
	decision := value.Text(g.dry.inputs[f.node.ID+".decision"])
	if !slices.Contains(a.Decisions, decision) {
		return g.stopAt(f, "to go on, give the input %s.decision as one of %s", f.node.ID, problem.Choices(a.Decisions))
	}
	answers, err := question.Check(approval.ForDecision(questions, decision), g.dry.given(f.node.ID+".", questions), problem.Path("inputs").Key(f.node.ID))
	if err != nil {
		return g.stopAt(f, "%v", err)
	}
	return settleApproval(g, f, decision, answers)
}
