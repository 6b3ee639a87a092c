package app

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/flow/approval"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// This file shows where open requests stand, and lets people withdraw, chase and hand them on.

// shownProgress is an entry of the template "requests".
type shownProgress struct {
	approval.Progress
	// Record is nil on the record's own page.
	Record, Awaited cell
	Buttons         []button
}

func approvalURL(id string) string { return appRoot + "/approvals/" + id }

func (v *pageRequest) shownProgress(p approval.Progress) (shown shownProgress, err error) {
	shown.Progress = p
	for _, seat := range p.WaitingFor {
		name := plain.Item(v.data.Live, metadata.TypePosition, seat.Position)
		if seat.Position == "" {
			user, err := auth.UserByID(v.data.Tx, seat.UserID)
			if user == nil {
				return shown, err
			}
			name = user.DisplayName()
		}
		shown.Awaited = append(shown.Awaited, &piece{Text: name})
	}
	offer := func(label, path string) button {
		return button{Label: label, Class: "small", URL: address(approvalURL(p.ID)+path, "back", v.here()), Posts: path == "/remind"}
	}
	submitted, pending := p.SubmitterID == v.Principal.User.ID, p.Status == approval.Pending
	switch {
	case p.Yours && pending:
		shown.Buttons = []button{{Label: "Decide", Class: "small primary", URL: approvalURL(p.ID)}}
	case p.Yours:
		shown.Buttons = []button{{Label: "Rework", Class: "small primary", URL: approvalURL(p.ID)}}
	case submitted:
		shown.Buttons = []button{offer("Remind", "/remind")}
	case v.Principal.IsAdmin() && pending:
		shown.Buttons = []button{offer("Remind", "/remind"), offer("Hand on", "/hand-on")}
	}
	if submitted {
		shown.Buttons = append(shown.Buttons, offer("Withdraw", "/withdraw"))
	}
	return shown, nil
}

// requestsOn returns the open requests about a record that the user may read.
func (v *pageRequest) requestsOn(object, id string) ([]shownProgress, error) {
	if v.inert {
		return nil, nil
	}
	open, err := approval.On(v.data, object, id)
	shown := make([]shownProgress, len(open))
	for i := 0; i < len(open) && err == nil; i++ {
		shown[i], err = v.shownProgress(open[i])
	}
	return shown, err
}

// ownRequests returns the user's requests that wait for others.
func (v *pageRequest) ownRequests() ([]shownProgress, error) {
	open, err := approval.Submitted(v.data)
	shown := make([]shownProgress, len(open))
	for i := 0; i < len(open) && err == nil; i++ {
		shown[i], err = v.shownProgress(open[i])
		shown[i].Record = v.reference(open[i].Object, open[i].RecordID)
	}
	return shown, err
}

func (p *Pages) remindApprovers(r *page.Request) error {
	if err := p.app.Approvals.Remind(r.Context(), r.Human, r.PathValue("id")); err != nil {
		return err
	}
	return r.Redirect(back(r, inboxPath), "The reminder is sent.")
}

var commentInput = question.Input{Name: "comment", Label: "Comment", Type: "textarea", Description: "Everyone who may read the record sees it."}

func (p *Pages) withdrawPage(r *page.Request) error {
	f := &form{Submit: "Withdraw", Danger: true, Description: "Nobody can decide the request after this, and its lock on the record ends."}
	return p.requestForm(r, f, func([]*auth.User) []question.Input { return []question.Input{commentInput} }, func(answers map[string]any) error {
		answers["decision"] = approval.Withdraw
		in, problems := shape.Decode[approval.DecisionInput](asObject(answers), "")
		if len(problems) > 0 {
			return problems.Err()
		}
		decided, err := p.app.Approvals.Decide(r.Context(), r.Human, r.PathValue("id"), *in)
		if err != nil {
			return err
		}
		return report(r, back(r, inboxPath), decisionNotices[decided.Status], decided.Warnings)
	})
}

func (p *Pages) handOnPage(r *page.Request) error {
	f := &form{Submit: "Hand on", Description: "Someone else decides instead. They must be able to read the record."}
	inputs := func(awaited []*auth.User) []question.Input {
		asked := []question.Input{{Name: "to", Label: "To", Type: string(metadata.FieldUser), Reference: metadata.SysUserName, Required: true}, commentInput}
		if slices.ContainsFunc(awaited, func(user *auth.User) bool { return user.ID == r.Principal.User.ID }) {
			return asked
		}
		from := question.Input{Name: "from", Label: "In place of", Type: string(metadata.FieldSelect), Required: true}
		for _, user := range awaited {
			from.Options = append(from.Options, question.Option{Value: user.ID, Label: user.DisplayName()})
		}
		return append([]question.Input{from}, asked...)
	}
	return p.requestForm(r, f, inputs, func(answers map[string]any) error {
		in, problems := shape.Decode[approval.HandOnInput](asObject(answers), "")
		if len(problems) > 0 {
			return problems.Err()
		}
		if err := p.app.Approvals.HandOn(r.Context(), r.Human, r.PathValue("id"), *in); err != nil {
			return err
		}
		return r.Redirect(back(r, inboxPath), "Handed on.")
	})
}

// requestForm serves a form about an open request. inputs gets the users for whom that waits, and save
// either answers the request or returns a refusal.
func (p *Pages) requestForm(r *page.Request, f *form, inputs func([]*auth.User) []question.Input, save func(map[string]any) error) error {
	var request approval.Progress
	var asked []question.Input
	err := p.read(r, false, func(v *pageRequest) (err error) {
		var awaited []*auth.User
		request, awaited, err = approval.Involving(v.data, r.PathValue("id"))
		asked = inputs(awaited)
		return err
	})
	if err != nil {
		return err
	}
	var refusal error
	if isSaving(r) {
		var answers map[string]any
		if answers, refusal = p.answers(r, asked); refusal == nil {
			if refusal = save(answers); refusal == nil {
				return nil
			}
		}
	}
	return p.show(r, func(v *pageRequest) (content, error) {
		f.Title, f.Cancel, f.Subjects = f.Submit+" "+quoted(request.Label), back(r, inboxPath), v.reference(request.Object, request.RecordID)
		f.Sections, err = v.questions(asked)
		v.finish(f, refusal)
		return content{template: "form", title: f.Title, body: f, section: inboxPath}, err
	})
}
