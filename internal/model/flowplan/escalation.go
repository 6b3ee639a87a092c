package flowplan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// What an Escalation can do.
const (
	EscalateNotify   = "notify"
	EscalateReassign = "reassign"
	EscalateApprove  = "auto_approve"
	EscalateReject   = "auto_reject"
)

// Escalation is what happens, once, to an approval that is still open after some time.
type Escalation struct {
	After  time.Duration
	Action string
	// To has at most one entry: who is told, or with EscalateReassign asked instead.
	To              []Approver
	NotifySubmitter bool
}

// Deciders returns everyone who may come to be asked.
func (s *Approval) Deciders() []Approver {
	if e := s.Escalation; e != nil && e.Action == EscalateReassign {
		return slices.Concat(s.Approvers, s.Fallback, e.To)
	}
	return slices.Concat(s.Approvers, s.Fallback)
}

func (e *Escalation) describe(w Vocabulary) string {
	if e == nil {
		return ""
	}
	lead, to := "; after "+inHours(e.After)+" undecided, ", list(e.To, func(a Approver) string { return a.describe(w) })
	switch e.Action {
	case EscalateReassign:
		return lead + "ask " + to + " instead, whose first response decides"
	case EscalateApprove:
		return lead + "it counts as APPROVED"
	case EscalateReject:
		return lead + "it counts as rejected"
	}
	return lead + "remind them" + when(len(e.To) > 0, " and tell "+to)
}

func hours(count float64) time.Duration { return time.Duration(count * float64(time.Hour)) }

func inHours(d time.Duration) string {
	return strconv.FormatFloat(d.Hours(), 'g', 6, 64) + " hour" + when(d != time.Hour, "s")
}

func compileEscalation(c *compiler, n *node, def *metadata.ApprovalEscalation) *Escalation {
	if def == nil || !def.Enabled.On() {
		return nil
	}
	at := n.key("escalation")
	e := &Escalation{After: hours(def.TimeoutHours), Action: cmp.Or(def.Action, EscalateNotify), NotifySubmitter: def.NotifySubmitter.On()}
	switch {
	case n.undecoded:
	case e.After <= 0:
		c.Missingf(at.Key("timeoutHours"), "the time is missing; say after how many hours the request escalates")
	case n.Timeout > 0 && n.Timeout <= e.After:
		c.Errorf(at.Key("timeoutHours"), "timeoutMs fails the approval before it can escalate; raise or remove timeoutMs")
	case def.EscalateTo == "" && e.Action == EscalateReassign:
		c.Missingf(at.Key("escalateTo"), "there is nobody to reassign to; say who is asked instead: a position, or a user's id, e-mail address or token")
	}
	if to := def.EscalateTo; to != "" {
		kind := "position"
		if !c.Exists(metadata.TypePosition, to) && (expr.HasToken(to) || strings.ContainsAny(to, "@0123456789")) {
			kind = "user"
		}
		e.To = []Approver{compileApprover(c, metadata.Approver{Type: kind, Value: to}, at, "escalateTo")}
	}
	return e
}
