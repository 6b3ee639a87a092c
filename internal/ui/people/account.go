package people

import (
	"errors"
	"net/url"
	"strings"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

func (p *Pages) setupPage(r *page.Request) error {
	if err := p.app.Access.CheckSetupToken(r.Context(), r.FormValue("token")); err != nil {
		return err
	}
	return renderSetup(r, page.Form{Values: r.Form})
}

func renderSetup(r *page.Request, form page.Form) error {
	return pages.Render(r, page.Page{Template: "setup", Title: "Set up", Data: form})
}

func (p *Pages) setUp(r *page.Request) error {
	session, err := p.app.Access.Setup(r.Context(), r.RemoteAddr, auth.FirstAdmin{
		Token: r.FormValue("token"), Email: r.PostFormValue("email"), Name: r.PostFormValue("name"), Password: r.PostFormValue("password"),
		BrowserKey: auth.BrowserKeyOf(r.Request),
	})
	if err != nil {
		return renderSetup(r, r.Refused(err))
	}
	r.SetSession(session)
	if err := p.app.Settings.TakeBrowserZone(r.Context(), r.BrowserZone()); err != nil {
		return err
	}
	if p.app.Access.Passkeys.Required() {
		return r.Redirect(accountPath, "Your account is ready. Now add a passkey.")
	}
	return r.Redirect("/console/connect", "Your account is ready. Now connect an agent.")
}

func (p *Pages) loginPage(r *page.Request) error {
	next := localAddress(r.FormValue("next"))
	switch _, err := p.app.Access.Human(r.Request); {
	case err == nil:
		return r.Redirect(next, "")
	case errors.Is(err, auth.ErrNoBrowserKey) && !r.Form.Has(page.AnewParam):
		return r.Reopen(next)
	}
	return p.renderLogin(r, page.Form{Values: r.Form})
}

func (p *Pages) renderLogin(r *page.Request, form page.Form) error {
	needsSetup, err := p.app.Access.NeedsSetup(r.Context())
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "login", Title: "Sign in", Data: struct {
		page.Form
		NeedsSetup, SignOn bool
		// Origin is where passkeys work, or "" if nowhere.
		Origin string
	}{form, needsSetup, p.app.SignOn != nil, p.app.Access.Passkeys.Origin()}})
}

func (p *Pages) signIn(r *page.Request) error {
	session, err := p.app.Access.SignIn(r.Context(), r.RemoteAddr, auth.Login{
		Email: r.PostFormValue("email"), Password: r.PostFormValue("password"), BrowserKey: auth.BrowserKeyOf(r.Request),
	})
	if err != nil {
		auth.SetRetryAfter(r.W, err)
		return p.renderLogin(r, r.Refused(err))
	}
	r.SetSession(session)
	return r.Redirect(localAddress(r.FormValue("next")), "")
}

// localAddress returns next if it is a path on this server, else the console's
// start. Browsers read a backslash as a slash, and "//" as the start of a host.
func localAddress(next string) string {
	address, err := url.Parse(next)
	if err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") ||
		strings.Contains(address.Path, `\`) || strings.Contains(address.Path, "//") {
		return "/console/"
	}
	return address.RequestURI()
}

func (p *Pages) signOut(r *page.Request) error {
	if err := p.app.Access.SignOutBrowser(r.Request); err != nil {
		return err
	}
	r.SetSession(nil)
	return r.Redirect("/console/login", "")
}

func (p *Pages) accountPage(r *page.Request) error {
	return p.renderAccount(r, page.Form{}, page.Form{})
}

func (p *Pages) renderAccount(r *page.Request, passwordForm, passkeyForm page.Form) error {
	passkeys, err := p.app.Access.Passkeys.List(r.Context(), r.Human)
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "account", Title: "Your account", Data: struct {
		page.Form
		User     *auth.User
		Passkeys passkeysView
	}{passwordForm, r.Principal.User, passkeysView{passkeys, passkeyForm, p.app.Access.Passkeys.Origin()}}})
}

func (p *Pages) changePassword(r *page.Request) error {
	err := p.app.Access.ChangePassword(r.Context(), r.Human, r.RemoteAddr, auth.PasswordChange{
		CurrentPassword: r.PostFormValue("currentPassword"), NewPassword: r.PostFormValue("newPassword"),
	})
	if err != nil {
		return p.renderAccount(r, r.Refused(err), page.Form{})
	}
	return r.Redirect(accountPath, "Your password is changed, and your other sessions have ended.")
}
