package published

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/shape"
)

type shownApproval struct {
	flow.Approval
	Record, Submitter cell
}

func (v *visit) shownApproval(a flow.Approval) shownApproval {
	return shownApproval{a, v.reference(a.Object, a.RecordID), v.reference(metadata.SysUserName, a.SubmitterID)}
}

type shownNotification struct {
	flow.Notification
	URL    string
	Record cell
}

func (p *Pages) inboxPage(r *page.Request) error {
	open, err := p.app.Flows.Approvals(r.Context(), r.Human)
	if err != nil {
		return err
	}
	inbox, err := p.app.Flows.Inbox(r.Context(), r.Human, r.Form.Get("cursor"))
	if err != nil {
		return err
	}
	return p.show(r, func(v *visit) (content, error) {
		var body struct {
			Approvals                []shownApproval
			Notifications            []shownNotification
			MoreApprovals, HasUnread bool
			Older                    string
		}
		for _, a := range open.Approvals {
			body.Approvals = append(body.Approvals, v.shownApproval(a))
		}
		for _, n := range inbox.Notifications {
			body.Notifications = append(body.Notifications, shownNotification{n, v.appLink(n.ActionURL), v.reference(n.SourceObject, n.SourceID)})
			body.HasUnread = body.HasUnread || !n.Read
		}
		if body.MoreApprovals = open.More; inbox.NextCursor != "" {
			body.Older = v.here("cursor", inbox.NextCursor)
		}
		return content{template: "inbox", title: "Inbox", body: body}, nil
	})
}

func (p *Pages) markRead(r *page.Request) error {
	if err := p.app.Flows.MarkRead(r.Context(), r.Human); err != nil {
		return err
	}
	return r.Redirect(inboxPath, "")
}

var decisionNotices = map[string]string{
	"pending": "Your decision is recorded. Others must still decide.", "approved": "Approved.", "rejected": "Rejected.",
	"revision": "Sent back for changes.", "resubmitted": "Resubmitted.", "withdrawn": "Withdrawn.",
}

// approvalPage shows a request beside its record, and takes the decision.
func (p *Pages) approvalPage(r *page.Request) error {
	open, err := p.app.Flows.Approvals(r.Context(), r.Human)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(open.Approvals, func(a flow.Approval) bool { return a.ID == r.PathValue("id") })
	if at < 0 {
		return problem.Refuse(problem.NotFound, "", "this request does not wait for you; it may have been decided already")
	}
	a := open.Approvals[at]
	var refusal error
	if isSaving(r) {
		var notice string
		if notice, refusal = p.decide(r, a); refusal == nil {
			return r.Redirect(inboxPath, notice)
		}
	}
	return p.show(r, func(v *visit) (content, error) {
		type vote struct {
			flow.Vote
			User cell
		}
		body := struct {
			shownApproval
			Form             *form
			Comment, EditURL string
			Details          []*section
			Votes            []vote
		}{shownApproval: v.shownApproval(a), Form: &form{}, Comment: r.PostForm.Get("comment")}
		for _, cast := range a.History {
			body.Votes = append(body.Votes, vote{cast, v.reference(metadata.SysUserName, cast.UserID)})
		}
		if o := v.object(a.Object); o.offers("get") {
			record, err := v.data.Get(a.Object, a.RecordID)
			if err == nil {
				body.Details = v.details(o, record)
			} else if !isRefusal(err) {
				return content{}, err
			}
			if a.Status == "revision" && o.offers("update") {
				body.EditURL = address(o.recordURL(a.RecordID)+"/edit", "back", v.URL.Path)
			}
		}
		body.Form.Sections, err = v.questions(a.Outputs)
		v.finish(body.Form, refusal)
		return content{template: "approval", title: a.Label, body: body, section: inboxPath}, err
	})
}

func (p *Pages) decide(r *page.Request, a flow.Approval) (notice string, err error) {
	outputs, err := answers(r, a.Outputs)
	if err != nil {
		return "", err
	}
	// The service leaves the limits of its input to whoever decodes it.
	in, problems := shape.Decode[flow.DecisionInput](jsontext.Value(asObject(map[string]any{
		"decision": r.PostForm.Get("decision"), "comment": r.PostForm.Get("comment"), "outputs": outputs,
	})), "")
	if len(problems) > 0 {
		return "", problems.Err()
	}
	decided, err := p.app.Flows.Decide(r.Context(), r.Human, a.ID, *in)
	if err != nil {
		return "", err
	}
	if notice = decisionNotices[decided.Status]; decided.RunStatus == flow.Failed {
		notice += " The flow then failed."
	}
	return notice, nil
}
