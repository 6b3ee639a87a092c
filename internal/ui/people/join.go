package people

import (
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const forgotPath = "/console/login/forgot"

func (p *Pages) invite(r *page.Request) error {
	invitee, err := p.app.Access.Invite(r.Context(), r.Human, r.PathValue("id"))
	if err != nil {
		return err
	}
	return p.renderInvitation(r, invitee)
}

func (p *Pages) renderInvitation(r *page.Request, invitee *auth.Invitee) error {
	return pages.Render(r, page.Page{Template: "invitation", Title: "Invitation", Section: usersPath, Data: struct {
		*auth.Invitee
		CanMail bool
	}{invitee, p.app.Access.CanMail()}})
}

func (p *Pages) joinPage(r *page.Request) error { return p.renderJoin(r, page.Form{Values: r.Form}) }

func (p *Pages) renderJoin(r *page.Request, form page.Form) error {
	user, err := p.app.Access.LinkHolder(r.Context(), r.FormValue("token"))
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "join", Title: "Choose a password", Data: struct {
		page.Form
		User   *auth.User
		SignOn bool
	}{form, user, p.app.SignOn != nil}})
}

func (p *Pages) join(r *page.Request) error {
	session, err := p.app.Access.Join(r.Context(), r.RemoteAddr, auth.Joining{
		Token: r.FormValue("token"), Name: r.PostFormValue("name"), Password: r.PostFormValue("password"), BrowserKey: auth.BrowserKeyOf(r.Request),
	})
	if err != nil {
		return p.renderJoin(r, r.Refused(err))
	}
	r.SetSession(session)
	if p.app.Access.Passkeys.Required() && !session.User.HasPasskey {
		return r.Redirect(accountPath, "Your password is set. Now add a passkey.")
	}
	return r.Redirect(page.Home(session.User), "Your password is set.")
}

func (p *Pages) forgotPage(r *page.Request) error {
	return p.renderForgot(r, page.Form{Values: r.Form}, false)
}

func (p *Pages) renderForgot(r *page.Request, form page.Form, asked bool) error {
	return pages.Render(r, page.Page{Template: "forgot", Title: "Forgotten password", Data: struct {
		page.Form
		CanMail, Asked bool
	}{form, p.app.Access.CanMail(), asked}})
}

func (p *Pages) forgot(r *page.Request) error {
	if err := p.app.Access.ForgotPassword(r.RemoteAddr, r.PostFormValue("email")); err != nil {
		return p.renderForgot(r, r.Refused(err), false)
	}
	return p.renderForgot(r, page.Form{Values: r.Form}, true)
}
