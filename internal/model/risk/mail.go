package risk

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/emailtemplate"
	"github.com/draftgate/draftgate/internal/model/flowplan"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// judgeEmailTemplate counts a template as part of each flow that sends it, since its tokens read with that flow's
// rights. Runs that wait are not affected, because they keep the template as it was.
func judgeEmailTemplate(j *judgement, before, after *metadata.EmailTemplate) {
	if after == nil {
		return
	}
	was := orZero(before)
	if hosts := missing(emailtemplate.Hosts(&after.EmailContent), emailtemplate.Hosts(&was.EmailContent)); len(hosts) > 0 {
		j.risk(CallsOutside, "bodyHtml", "The mail links to, or loads pictures from, %s.", words(hosts))
	}
	if after.ReplyTo != "" && after.ReplyTo != was.ReplyTo {
		j.risk(CallsOutside, "replyTo", "Answers to the mail go to %s.", quote(after.ReplyTo))
	}
	for key := range j.next.Dependents(j.key) {
		if key.Type != metadata.TypeFlow || j.next.Flow(key.Name) == nil {
			continue
		}
		j.mails("", j.next.Flow(key.Name), j.key.Name)
		// Whatever would keep a publisher from changing the flow also keeps them from changing its mail.
		for _, o := range outletsOf(j.next, key) {
			j.exposedBy(o)
		}
		sender := &judgement{key: key, live: j.live, next: j.next}
		sender.starters()
		if j.next.Flow(key.Name).Def.RunsAsSystem() {
			sender.risk(RunsAsSystem, "", "It reads past everyone's permissions.")
		}
		for _, r := range sender.risks {
			j.risk(r.Kind, "", "This changes the flow %s. %s", j.flow(key.Name), problem.Either(r.Message, r.Plain()))
		}
	}
}

// mails notes the steps of a flow that mail a template or files. If template is not empty, only those that send it count.
func (j *judgement) mails(at problem.Path, plan *flowplan.Plan, template string) {
	for node := range plan.Nodes() {
		step, ok := node.Step.(*flowplan.Notify)
		if !ok || !step.Email || template != "" && orZero(step.Mail).Name != template {
			continue
		}
		to := written(step.Recipients)
		if step.Mail != nil {
			j.risk(CallsOutside, at, "The step %s of %s mails %s to %s.", stepTerm(node), j.flow(plan.Def.Name), j.item(metadata.TypeEmailTemplate, step.Mail.Name), to)
		}
		if len(step.Attachments) > 0 {
			j.risk(CallsOutside, at, "The step %s of %s mails the files in %s to %s, whether or not they may read them.", stepTerm(node), j.flow(plan.Def.Name), list(step.Attachments, written), to)
		}
	}
}

func written(v *flowplan.Value) problem.Term { return problem.Either(v.String(), v.String()) }
