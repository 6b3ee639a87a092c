package app

import (
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/ui/page"
)

type shownApproval struct {
	approval.Approval
	Record, Submitter cell
}

func (v *pageRequest) shownApproval(a approval.Approval) shownApproval {
	return shownApproval{a, v.reference(a.Object, a.RecordID), v.reference(metadata.SysUserName, a.SubmitterID)}
}

type shownNotification struct {
	notify.Notification
	From, URL string
	Record    cell
}

func (p *Pages) inboxPage(r *page.Request) error {
	inbox, err := p.app.Inbox.Page(r.Context(), r.Human, r.Form.Get("cursor"))
	if err != nil {
		return err
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		open, err := approval.Awaiting(v.data)
		if err != nil {
			return content{}, err
		}
		var body struct {
			Approvals                []shownApproval
			Submitted                []shownProgress
			Notifications            []shownNotification
			MoreApprovals, HasUnread bool
			Older                    string
		}
		for _, a := range open.Approvals {
			body.Approvals = append(body.Approvals, v.shownApproval(a))
		}
		if body.Submitted, err = v.ownRequests(); err != nil {
			return content{}, err
		}
		for _, n := range inbox.Notifications {
			body.Notifications = append(body.Notifications, shownNotification{n, v.flowLabel(n.Flow), v.appLink(n.ActionURL), v.reference(n.SourceObject, n.SourceID)})
			body.HasUnread = body.HasUnread || !n.Read
		}
		if body.MoreApprovals = open.More; inbox.NextCursor != "" {
			body.Older = v.here("cursor", inbox.NextCursor)
		}
		return content{template: "inbox", title: "Inbox", body: body}, v.withoutIDs()
	})
}

func (p *Pages) markRead(r *page.Request) error {
	if err := p.app.Inbox.MarkRead(r.Context(), r.Human); err != nil {
		return err
	}
	return r.Redirect(inboxPath, "")
}
