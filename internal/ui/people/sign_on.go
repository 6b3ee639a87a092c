package people

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/outside/sso"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const (
	signOnPath     = "/console/login/sso"
	signOnCookie   = "draftgate_sign_on"
	signOnLifetime = 10 * time.Minute
)

// signingOn is what a browser holds, encrypted, while its person is at the provider.
type signingOn struct {
	sso.Attempt
	Next      string    `json:"next"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// signOnContext ties an attempt to the browser's key. Another program on the host can set the cookie, and could otherwise
// have a person finish an attempt of its own.
func signOnContext(r *page.Request) string {
	return "sign-on by " + auth.BrowserKeyOf(r.Request).Digest()
}

func (p *Pages) setSignOnCookie(r *page.Request, value string, maxAge int) {
	http.SetCookie(r.W, &http.Cookie{
		Name: signOnCookie + auth.CookieSuffix(r.Request), Value: value, Path: signOnPath, MaxAge: maxAge,
		HttpOnly: true, Secure: strings.HasPrefix(p.cfg.PublicURL, "https:"), SameSite: http.SameSiteLaxMode,
	})
}

func (p *Pages) beginSignOn(r *page.Request) error {
	if p.app.SignOn == nil {
		return page.NotFound(r)
	}
	address, attempt, err := p.app.SignOn.Begin(r.Context())
	if err != nil {
		return p.renderLogin(r, r.Refused(err))
	}
	held, err := json.Marshal(signingOn{attempt, localAddress(r.FormValue("next")), p.app.Now().Add(signOnLifetime)})
	if err != nil {
		return err
	}
	sealed, err := p.app.Access.Box().Seal(held, signOnContext(r))
	if err != nil {
		return err
	}
	p.setSignOnCookie(r, base64.RawURLEncoding.EncodeToString(sealed), int(signOnLifetime.Seconds()))
	return r.Redirect(address, "")
}

// signOnCallback posts the provider's answer on, because only a form of ours carries the browser's key.
func (p *Pages) signOnCallback(r *page.Request) error {
	if !r.Form.Has("code") {
		return p.renderLogin(r, r.Refused(problem.Refuse(problem.Unauthorized, "", "your sign-in provider did not let you in; try again, or sign in another way")))
	}
	return pages.Render(r, page.Page{Template: "sign_on", Title: "Signing in", Data: r.Form})
}

func (p *Pages) finishSignOn(r *page.Request) error {
	sealed, _ := base64.RawURLEncoding.DecodeString(r.Noted(signOnCookie)) // what is damaged does not open
	opened, err := p.app.Access.Box().Open(sealed, signOnContext(r))
	var held signingOn
	if p.app.SignOn == nil || err != nil || json.Unmarshal(opened, &held) != nil || !p.app.Now().Before(held.ExpiresAt) {
		return p.renderLogin(r, r.Refused(problem.Refuse(problem.Unauthorized, "", "this sign-in took too long, or began in another browser; start it again")))
	}
	p.setSignOnCookie(r, "", -1)
	var session *auth.Session
	who, err := p.app.SignOn.Finish(r.Context(), held.Attempt, r.PostFormValue("state"), r.PostFormValue("code"))
	if err == nil {
		session, err = p.app.Access.SignInWithIdentity(r.Context(), r.RemoteAddr, who, auth.BrowserKeyOf(r.Request))
	}
	if err != nil {
		r.Form = url.Values{"next": {held.Next}}
		return p.renderLogin(r, r.Refused(err))
	}
	r.SetSession(session)
	return r.Redirect(held.Next, "")
}
