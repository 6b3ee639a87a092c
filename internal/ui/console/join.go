package console

import (
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const forgotPath = "/console/login/forgot"

func (c *Console) invite(r *page.Request) error {
	invitee, err := c.app.Access.Invite(r.Context(), r.Human, r.PathValue("id"))
	if err != nil {
		return err
	}
	return c.renderInvitation(r, invitee)
}

func (c *Console) renderInvitation(r *page.Request, invitee *auth.Invitee) error {
	return pages.Render(r, page.Page{Template: "invitation", Title: "Invitation", Section: usersPath, Data: struct {
		*auth.Invitee
		CanMail bool
	}{invitee, c.app.Access.CanMail()}})
}

func (c *Console) joinPage(r *page.Request) error { return c.renderJoin(r, page.Form{Values: r.Form}) }

func (c *Console) renderJoin(r *page.Request, form page.Form) error {
	user, err := c.app.Access.LinkHolder(r.Context(), r.FormValue("token"))
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "join", Title: "Choose a password", Data: struct {
		page.Form
		User   *auth.User
		SignOn bool
	}{form, user, c.app.SignOn != nil}})
}

func (c *Console) join(r *page.Request) error {
	session, err := c.app.Access.Join(r.Context(), r.RemoteAddr, auth.Joining{
		Token: r.FormValue("token"), Name: r.PostFormValue("name"), Password: r.PostFormValue("password"), BrowserKey: auth.BrowserKeyOf(r.Request),
	})
	if err != nil {
		return c.renderJoin(r, r.Refused(err))
	}
	r.SetSession(session)
	if c.app.Access.RequiresPasskey() && !session.User.HasPasskey {
		return r.Redirect(accountPath, "Your password is set. Now add a passkey.")
	}
	return r.Redirect(homeOf(session.User), "Your password is set.")
}

func (c *Console) forgotPage(r *page.Request) error {
	return c.renderForgot(r, page.Form{Values: r.Form}, false)
}

func (c *Console) renderForgot(r *page.Request, form page.Form, asked bool) error {
	return pages.Render(r, page.Page{Template: "forgot", Title: "Forgotten password", Data: struct {
		page.Form
		CanMail, Asked bool
	}{form, c.app.Access.CanMail(), asked}})
}

func (c *Console) forgot(r *page.Request) error {
	if err := c.app.Access.ForgotPassword(r.RemoteAddr, r.PostFormValue("email")); err != nil {
		return c.renderForgot(r, r.Refused(err), false)
	}
	return c.renderForgot(r, page.Form{Values: r.Form}, true)
}
