package console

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

func (c *Console) passkeyOptions(r *page.Request) error {
	options, err := c.app.Access.SignInOptions()
	if err == nil {
		web.WriteJSON(r.W, http.StatusOK, options)
	}
	return err
}

func (c *Console) signInWithPasskey(r *page.Request) error {
	session, err := c.app.Access.SignInWithPasskey(r.Context(), r.RemoteAddr, auth.TouchOf(r.Request), auth.BrowserKeyOf(r.Request))
	if err != nil {
		return c.renderLogin(r, r.Refused(err))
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

func (c *Console) addPasskey(r *page.Request) error {
	_, err := c.app.Access.AddPasskey(r.Context(), r.Human, auth.NewPasskey{Name: r.PostFormValue("name"), Code: r.PostFormValue("code")})
	if err != nil {
		return c.renderAccount(r, page.Form{}, r.Refused(err))
	}
	return r.Redirect(accountPath, "The passkey is added. You can now sign in with it.")
}

func (c *Console) removePasskey(r *page.Request) error {
	if err := c.app.Access.RemovePasskey(r.Context(), r.Human, r.PathValue("id")); err != nil {
		return c.renderAccount(r, page.Form{}, r.Refused(err))
	}
	return r.Redirect(accountPath, "The passkey is removed, and your other sessions have ended.")
}

func (c *Console) resetPasskeys(r *page.Request) error {
	code, err := c.app.Access.ResetPasskeys(r.Context(), r.Human, r.PathValue("id"))
	if err != nil {
		return err
	}
	if !c.app.Access.RequiresPasskey() {
		return r.Redirect(usersPath, code.Email+" has no passkey now, and is signed out everywhere.")
	}
	return pages.Render(r, page.Page{Template: "passkey_code", Title: "Passkey code", Section: usersPath, Data: code})
}
