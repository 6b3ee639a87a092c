package flowplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func init() {
	define(readApproval, NodeType{
		Name:    "approval",
		Summary: "Waits for people to approve or reject the flow's record. No agent can decide it.",
		Effect:  AsksPeople,
		Waits:   always,
		Outputs: []string{"decision", "decidedBy", "comment"},
		route:   routeApproval,
		answers: approvalAnswers,
		outline: func(o *outline, _ RawNode) { o.approves = true },
	})
}

// Approval waits for people to decide on the run's record, and leaves by the branch Approve, Reject, Revise or
// Withdraw. Its outputs are "decision", which is that branch, "decidedBy", "comment", and the answers to Questions.
type Approval struct {
	Approvers []Approver
	// Fallback are asked instead if nobody among Approvers may decide.
	Fallback []Approver
	// Behavior is first_response, unanimous, quorum or per_group.
	Behavior     string
	MinApprovals int
	LockRecord   bool
	// AllowSubmitter lets the user who started the run decide, if they are among the approvers.
	AllowSubmitter bool
	// StatusField, if set, takes pending, approved and rejected.
	StatusField string
	// OnEmpty is admin_rescue, fail, auto_approve or fallback.
	OnEmpty string
	// CanRevise and OnWithdraw are set if an edge leads on from the branches Revise and Withdraw.
	CanRevise, OnWithdraw bool
	MaxRevisions          int
	Questions             []Question
	// RemindEvery is zero if nobody is reminded, and Escalation nil if the request just waits.
	RemindEvery time.Duration
	Escalation  *Escalation
}

func (s *Approval) describe(w Vocabulary) string {
	rule := "the first response decides"
	switch s.Behavior {
	case "unanimous":
		rule = "all must approve"
	case "quorum":
		rule = fmt.Sprintf("%d must approve", s.MinApprovals)
	case "per_group":
		rule = fmt.Sprintf("%d of each group must approve", s.MinApprovals)
	}
	return "ask " + list(s.Approvers, func(a Approver) string { return a.describe(w) }) + " for approval (" + rule + when(s.LockRecord, "; the record is locked meanwhile") +
		when(s.AllowSubmitter, "; whoever asked may approve their own request") +
		when(s.OnEmpty == "auto_approve", "; with no approver it counts as approved") +
		when(len(s.Fallback) > 0, "; with no approver it asks "+list(s.Fallback, func(a Approver) string { return a.describe(w) })) +
		when(s.RemindEvery > 0, "; reminders every "+inHours(s.RemindEvery)) + s.Escalation.describe(w) + ")"
}

func (s *Approval) trace(t *usesTracer, _ *Node) {
	t.uses.Approvals = append(t.uses.Approvals, s)
	if s.StatusField != "" {
		t.uses.Writes = append(t.uses.Writes, expr.Read{Object: Subject, Field: s.StatusField})
	}
	for _, approver := range slices.Concat(s.Approvers, s.Fallback) {
		if approver.Field != "" && approver.Expression == nil {
			t.Read(expr.Read{Object: Subject, Field: approver.Field})
		}
	}
}

func approvalAnswers(n RawNode) []string {
	names := []string{n.ID + ".decision", n.ID + ".decidedBy", n.ID + ".comment"}
	for _, output := range n.get("decisionOutputs").Array() {
		names = append(names, n.ID+"."+cmp.Or(output.Str, output.Get("key").Str))
	}
	return names
}

var approvalBranches = []string{Approve, Reject, Revise, Withdraw}

func routeApproval(c *compiler, n *node, edges []*edge) {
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

func (n *node) hasWithdrawEdge() bool {
	return slices.ContainsFunc(n.out, func(e *edge) bool { return strings.EqualFold(e.def.Label, Withdraw) })
}

// decisionField gives <approval>.decision its type, so that a comparison with "approved" is reported.
var decisionField = &metadata.Field{Name: "decision", Type: metadata.FieldSelect, Options: []metadata.Option{{Value: Approve}, {Value: Reject}, {Value: Revise}, {Value: Withdraw}}}

// settlementFields are the outputs that say who settled an approval, and what they wrote.
var settlementFields = []*metadata.Field{{Name: "decidedBy", Type: metadata.FieldUser}, {Name: "comment", Type: metadata.FieldText}}

func readApproval(c *compiler, n *node, config *metadata.ApprovalConfig) func() Step {
	return func() Step {
		step := &Approval{
			Behavior: cmp.Or(config.Behavior, "first_response"), MinApprovals: max(config.MinApprovals, 1), LockRecord: config.LockRecord.On(),
			StatusField: config.ApprovalStatusField, OnEmpty: cmp.Or(config.OnEmptyApprovers, "admin_rescue"), MaxRevisions: 3, AllowSubmitter: config.AllowSubmitter,
			CanRevise:  slices.ContainsFunc(n.out, func(e *edge) bool { return e.branch == Revise }),
			OnWithdraw: n.hasWithdrawEdge(), RemindEvery: hours(config.ReminderHours),
		}
		if config.MaxRevisions != nil {
			step.MaxRevisions = *config.MaxRevisions
		}
		c.noteWait(n.at, "an approval")
		if !c.hasStoredRecord() && !c.plan.Trigger.Before {
			c.Errorf(n.at, "an approval is about the record that started the flow, and this trigger gives no stored record; trigger on a record, or get records and call a flow with the approval in a map node")
		}
		for i, def := range config.Approvers {
			step.Approvers = append(step.Approvers, compileApprover(c, def, n.key("approvers").Index(i), "value"))
		}
		step.Fallback = compileFallback(c, n, config)
		step.Escalation = compileEscalation(c, n, config.Escalation)
		checkBehavior(c, n, config, step)
		checkStatusField(c, n, config.ApprovalStatusField)
		n.outputs = map[string]expr.Type{"decision": expr.FieldType(decisionField)}
		for i, output := range config.DecisionOutputs {
			at := n.key("decisionOutputs").Index(i)
			if output.Type == "position" {
				output.Type = ""
			}
			field := &metadata.Field{Name: output.Key, Label: metadata.Label(output.Label), Type: answerType(c, output.Type, at.Key("type")), Multiple: output.Multiple, Required: output.Required}
			if _, taken := n.outputs[output.Key]; taken {
				c.Errorf(at, "the approval already has the output %s; use another key", problem.Quote(output.Key))
			} else if field.Kind() == metadata.KindOption {
				c.Errorf(at.Key("type"), `a decision output has no options to choose from; use the type "text"`)
			}
			n.outputs[output.Key] = expr.FieldType(field)
			step.Questions = append(step.Questions, Question{Field: field})
		}
		// A decision output may take one of these names.
		for _, field := range settlementFields {
			if _, taken := n.outputs[field.Name]; !taken {
				n.outputs[field.Name] = expr.FieldType(field)
			}
		}
		return step
	}
}

func compileFallback(c *compiler, n *node, config *metadata.ApprovalConfig) (approvers []Approver) {
	switch wanted, given := config.OnEmptyApprovers == "fallback", len(config.FallbackApprovers) > 0; {
	case wanted && !given:
		c.reportMissing(n, "fallbackApprovers", "the fallback names nobody; give fallbackApprovers, in the form of approvers")
	case given && !wanted:
		c.reportMissing(n, "onEmptyApprovers", `the fallbackApprovers would never be asked; give "onEmptyApprovers": "fallback"`)
	}
	for i, def := range config.FallbackApprovers {
		approvers = append(approvers, compileApprover(c, def, n.key("fallbackApprovers").Index(i), "value"))
	}
	return approvers
}

func checkBehavior(c *compiler, n *node, config *metadata.ApprovalConfig, step *Approval) {
	named := !slices.ContainsFunc(config.Approvers, func(a metadata.Approver) bool { return a.Type != "user" || expr.HasToken(a.Value) })
	switch {
	case n.undecoded:
	case step.Behavior == "quorum" && config.MinApprovals == 0:
		c.Errorf(n.key("minApprovals"), "a quorum needs its size; give minApprovals")
	case step.Behavior == "quorum" && named && step.MinApprovals > len(config.Approvers):
		c.Errorf(n.key("minApprovals"), "%d approvers can never give %d approvals; lower minApprovals, or add approvers", len(config.Approvers), step.MinApprovals)
	case step.MinApprovals > 1 && step.Behavior == "first_response":
		c.Errorf(n.key("minApprovals"), `the first response decides, so minApprovals has no effect; give "behavior": "quorum"`)
	}
}

func checkStatusField(c *compiler, n *node, name string) {
	if name == "" {
		return
	}
	at := n.key("approvalStatusField")
	field := c.NeedField(at, c.record.object, name)
	if field == nil {
		return
	}
	for _, status := range [...]string{"pending", "approved", "rejected"} {
		if _, err := field.Normalize(status); err != nil || field.IsServerSet() || field.Target() != "" {
			c.Errorf(at, "the field %s cannot take the value %q; use a text field, or a select with the options pending, approved and rejected", problem.Quote(name), status)
			return
		}
	}
}
