package flowplan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// decisionField types <approval>.decision, so that a comparison with "approved" is caught.
var decisionField = &metadata.Field{Name: "decision", Type: metadata.FieldSelect, Options: []metadata.Option{{Value: Approve}, {Value: Reject}, {Value: Revise}}}

func readApproval(c *compiler, n *node, config *metadata.ApprovalConfig) func() Step {
	return func() Step {
		step := &Approval{
			Behavior: cmp.Or(config.Behavior, "first_response"), MinApprovals: max(config.MinApprovals, 1), LockRecord: config.LockRecord.On(),
			StatusField: config.ApprovalStatusField, OnEmpty: cmp.Or(config.OnEmptyApprovers, "admin_rescue"), MaxRevisions: 3, AllowSubmitter: config.AllowSubmitter,
			CanRevise: slices.ContainsFunc(n.out, func(e *edge) bool { return e.branch == Revise }),
		}
		if config.MaxRevisions != nil {
			step.MaxRevisions = *config.MaxRevisions
		}
		c.waits(n.at, "an approval")
		if !c.hasStoredRecord() && !c.plan.Trigger.Before {
			c.Errorf(n.at, "an approval is about the record that started the flow, and this trigger gives no stored record; trigger on a record, or get records and call a flow with the approval in a map node")
		}
		if config.Escalation != nil && config.Escalation.Enabled.On() {
			c.Unsupportedf(n.key("escalation"), "escalation is not supported; remove it, and remind approvers with a scheduled flow")
		}
		for i, def := range config.Approvers {
			step.Approvers = append(step.Approvers, c.approver(def, n.key("approvers").Index(i)))
		}
		c.checkBehavior(n, config, step)
		c.checkStatusField(n, config.ApprovalStatusField)
		n.outputs = map[string]expr.Type{"decision": expr.FieldType(decisionField)}
		for i, output := range config.DecisionOutputs {
			at := n.key("decisionOutputs").Index(i)
			if output.Type == "position" {
				output.Type = ""
			}
			field := &metadata.Field{Name: output.Key, Label: metadata.Label(output.Label), Type: c.answerType(output.Type, at.Key("type")), Multiple: output.Multiple, Required: output.Required}
			if _, taken := n.outputs[output.Key]; taken {
				c.Errorf(at, "the approval already has the output %s; use another key", problem.Quote(output.Key))
			} else if field.Kind() == metadata.KindOption {
				c.Errorf(at.Key("type"), `a decision output has no options to choose from; use the type "text"`)
			}
			n.outputs[output.Key] = expr.FieldType(field)
			step.Questions = append(step.Questions, Question{Field: field})
		}
		return step
	}
}

var (
	approverTypes        = []string{"user", "position", "field", "expression"}
	unsupportedApprovers = map[string]string{
		"team": "use a position", "department": "use a position", "queue": "use a position",
		"role": "use a position", "org_membership_level": "use a position",
		"manager": `keep the manager in a user field of the record, and use the type "field"`,
	}
)

func (c *compiler) approver(def metadata.Approver, at problem.Path) Approver {
	approver := Approver{Group: def.Group, Positions: def.ResolveAs == "position"}
	value := at.Key("value")
	switch {
	case def.Type == "" && c.HasUndecodedKey(at):
	case unsupportedApprovers[def.Type] != "":
		c.Unsupportedf(at.Key("type"), "approvers of type %q are not supported; %s", def.Type, unsupportedApprovers[def.Type])
	case !slices.Contains(approverTypes, def.Type):
		c.Errorf(at.Key("type"), "unknown type of approver %s; %s", problem.Quote(def.Type), problem.Suggest(def.Type, slices.Values(approverTypes)))
	case def.Organization != "":
		c.Unsupportedf(at.Key("organization"), "a deployment has one organization; remove this key")
	case def.ResolveAs != "" && def.ResolveAs != "user" && (def.ResolveAs != "position" || def.Type != "expression"):
		c.Unsupportedf(at.Key("resolveAs"), `only an expression can be resolved, as "user" or "position"; use one of these`)
	case strings.TrimSpace(def.Value) == "":
		c.Missingf(value, "the approver is blank; name the %s in value", def.Type)
	case def.Type == "user":
		approver.User = c.text(def.Value, value)
		c.checkPerson(approver.User, value)
	case def.Type == "position":
		approver.Position = def.Value
		compile.Need[metadata.Position](c.Context, value, metadata.TypePosition, def.Value)
	case def.Type == "field":
		approver.Field = def.Value
		if field := c.NeedField(value, c.record.object, def.Value); field != nil && !namesPeople(expr.FieldType(field)) {
			c.Errorf(value, "%s is %s and cannot name an approver; use a field of type user or email", problem.Quote(def.Value), expr.FieldType(field))
		}
	default:
		c.inApprover = true
		approver.Expression = c.expression(def.Value, expr.Any, value)
		c.inApprover = false
		if p := approver.Expression; p != nil && !namesPeople(p.Type()) && (!approver.Positions || p.Type().Kind != expr.KindText) {
			c.Errorf(value, "the expression gives %s, which names nobody; give a user's id or a list of them", p.Type())
		}
	}
	return approver
}

func (c *compiler) checkBehavior(n *node, config *metadata.ApprovalConfig, step *Approval) {
	named := !slices.ContainsFunc(config.Approvers, func(a metadata.Approver) bool { return a.Type != "user" || expr.HasToken(a.Value) })
	switch {
	case n.damaged:
	case step.Behavior == "quorum" && config.MinApprovals == 0:
		c.Errorf(n.key("minApprovals"), "a quorum needs its size; give minApprovals")
	case step.Behavior == "quorum" && named && step.MinApprovals > len(config.Approvers):
		c.Errorf(n.key("minApprovals"), "%d approvers can never give %d approvals; lower minApprovals, or add approvers", len(config.Approvers), step.MinApprovals)
	case step.MinApprovals > 1 && step.Behavior == "first_response":
		c.Errorf(n.key("minApprovals"), `the first response decides, so minApprovals has no effect; give "behavior": "quorum"`)
	}
}

func (c *compiler) checkStatusField(n *node, name string) {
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

func readApprovalRevise(*compiler, *node, *struct{}) func() Step {
	return func() Step { return &ApprovalRevise{} }
}
