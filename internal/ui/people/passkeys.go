package people

import (
	"net/http"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
	"github.com/draftgate/draftgate/internal/web"
)

const (
	accountPath  = "/console/account"
	passkeysPath = accountPath + "/passkeys"
)

// touchForConsent gets a touch, and leads back to the consent page.
func touchForConsent(r *page.Request) error {
	if _, err := r.Human.RequireForConsent(); err != nil {
		return err
	}
	return r.Redirect(localAddress(r.FormValue("next")), "")
}

func (p *Pages) passkeyOptions(r *page.Request) error {
	options, err := p.app.Access.Passkeys.SignInOptions()
	if err == nil {
		web.WriteJSON(r.W, http.StatusOK, options)
	}
	return err
}

func (p *Pages) signInWithPasskey(r *page.Request) error {
	session, err := p.app.Access.Passkeys.SignIn(r.Context(), r.RemoteAddr, auth.TouchOf(r.Request), auth.BrowserKeyOf(r.Request))
	if err != nil {
		return p.renderLogin(r, r.Refused(err))
	}
	r.SetSession(session)
	return r.Redirect(localAddress(r.FormValue("next")), "")
}

// passkeysView is the part of the account's page that lists and adds passkeys.
type passkeysView struct {
	*auth.PasskeyList
	Form page.Form
	// Origin is where passkeys work, or "" if nowhere.
	Origin string
}

func (p *Pages) addPasskey(r *page.Request) error {
	_, err := p.app.Access.Passkeys.Add(r.Context(), r.Human, auth.NewPasskey{Name: r.PostFormValue("name"), Code: r.PostFormValue("code")})
	if err != nil {
		return p.renderAccount(r, page.Form{}, r.Refused(err))
	}
	return r.Redirect(accountPath, "The passkey is added. You can now sign in with it.")
}

func (p *Pages) removePasskey(r *page.Request) error {
	if err := p.app.Access.Passkeys.Remove(r.Context(), r.Human, r.PathValue("id")); err != nil {
		return p.renderAccount(r, page.Form{}, r.Refused(err))
	}
	return r.Redirect(accountPath, "The passkey is removed, and your other sessions have ended.")
}

func (p *Pages) resetPasskeys(r *page.Request) error {
	code, err := p.app.Access.Passkeys.Reset(r.Context(), r.Human, r.PathValue("id"))
	if err != nil {
		return err
	}
	if !p.app.Access.Passkeys.Required() {
		return r.Redirect(usersPath, code.Email+" has no passkey now, and is signed out everywhere.")
	}
	return pages.Render(r, page.Page{Template: "passkey_code", Title: "Passkey code", Section: usersPath, Data: code})
}
