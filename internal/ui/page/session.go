package page

import (
	"net/http"
	"net/url"

	"github.com/draftgate/draftgate/internal/platform/auth"
)

// AnewParam in the sign-in page's address says that the browser's key did not unlock its session.
const AnewParam = "anew"

// SetSession gives the browser a session, or takes it away if session is nil.
func (r *Request) SetSession(session *auth.Session) {
	r.site.app.Access.SetCookies(r.W, r.Request, session)
	if r.pageKey = ""; session != nil {
		r.pageKey = session.PageKey()
	}
}

// Reopen answers a GET that has a session's cookie but not its browser key, as after a hard reload. The page repeats
// the request with the key. If that fails, it leads to the sign-in page and from there to next.
func (r *Request) Reopen(next string) error {
	r.Status = http.StatusUnauthorized
	return ownPages.Render(r, Page{Template: "reopen", Title: "Opening the page", Data: signInAddress(next) + "&" + AnewParam + "=1"})
}

func signInAddress(next string) string { return "/console/login?next=" + url.QueryEscape(next) }

// sendToSignIn redirects to the sign-in page. After signing in, the person returns to the page that they asked for or,
// after a post, to the page that held the form.
func (r *Request) sendToSignIn() {
	back := r.URL
	if r.Method == http.MethodPost {
		var err error
		if back, err = url.Parse(r.Referer()); err != nil {
			back = &url.URL{}
		}
	}
	http.Redirect(r.W, r.Request, signInAddress(back.RequestURI()), http.StatusSeeOther)
}

// Noted returns the value of one of this server's cookies, or "".
func (r *Request) Noted(name string) string {
	cookie, err := r.Cookie(name + auth.CookieSuffix(r.Request))
	if err != nil {
		return ""
	}
	return cookie.Value
}
