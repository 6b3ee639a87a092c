package flow

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// MailWarnings warns of a flow that is meant to send mail, if the server cannot. plan may be nil.
func (s *Service) MailWarnings(plan *flowplan.Plan) (warnings problem.List) {
	if plan == nil || s.cfg.SMTP.Host != "" {
		return nil
	}
	for node := range plan.Nodes() {
		if notify, ok := node.Step.(*flowplan.Notify); ok && notify.Email && (!notify.Inbox || notify.Mail != nil) {
			warnings.Add(problem.Invalid, "", "the server has no mail server, so users get this flow's mail in their inbox, and others get nothing; whoever runs it can set --smtp-host")
			break
		}
	}
	return warnings
}
