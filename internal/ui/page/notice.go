package page

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/seal"
)

const noticeCookie = "draftgate_notice"

// notice is a sentence at the top of the page that follows a post.
type notice struct {
	// Tone is the class "good" or "warn".
	Tone, Text string
}

// Redirect sends the browser on after a post. The next page shows the text, if
// there is one, as the console's own words.
func (r *Request) Redirect(path, text string) error { return r.redirect(path, notice{"good", text}) }

// Warn is Redirect for a post that did less than was asked, or had a bad consequence.
func (r *Request) Warn(path, text string) error { return r.redirect(path, notice{"warn", text}) }

func (r *Request) redirect(path string, n notice) error {
	if slices.ContainsFunc(r.listed(lostField), r.lost) {
		n = notice{"warn", strings.TrimSpace(n.Text + " The password or secret that you typed earlier was not saved, because it was not typed again.")}
	}
	if n.Text != "" || r.Method == http.MethodPost && r.Noted(noticeCookie) != "" {
		r.setNotice(n, "")
	}
	http.Redirect(r.W, r.Request, path, http.StatusSeeOther)
	return nil
}

// noticeBox returns the box that encrypts notices. Other programs on the host can get and set the cookie, and must not
// be able to read or forge a notice.
func (r *Request) noticeBox() *seal.Box {
	return seal.New("notice for the browser with key "+r.pageKey, "")
}

// setNotice stores a notice in the cookie, or clears the cookie if the notice is empty. shownAt is the digest of the
// address that has shown it, or "" if none has.
func (r *Request) setNotice(n notice, shownAt string) {
	cookie := &http.Cookie{Name: noticeCookie + auth.CookieSuffix(r.Request), Path: "/console", MaxAge: -1, HttpOnly: true, SameSite: http.SameSiteStrictMode}
	if n.Text != "" {
		sealed, _ := r.noticeBox().Seal([]byte(n.Tone+" "+shownAt+" "+n.Text), noticeCookie) // its key is always long enough
		cookie.Value, cookie.MaxAge = base64.RawURLEncoding.EncodeToString(sealed), 30
	}
	http.SetCookie(r.W, cookie)
}

// takeNotice returns the notice for this page. The notice stays until another page is opened, because after a double
// click the browser may drop the first response that shows it.
func (r *Request) takeNotice() notice {
	noted := r.Noted(noticeCookie)
	if noted == "" {
		return notice{}
	}
	// A damaged notice is treated as empty.
	sealed, _ := base64.RawURLEncoding.DecodeString(noted)
	opened, _ := r.noticeBox().Open(sealed, noticeCookie)
	tone, rest, _ := strings.Cut(string(opened), " ")
	shownAt, text, _ := strings.Cut(rest, " ")
	if tone != "warn" {
		tone = "good"
	}
	n, here := notice{tone, text}, auth.Digest(r.URL.RequestURI())
	switch {
	case r.Method == http.MethodPost || shownAt != "" && shownAt != here:
		r.setNotice(notice{}, "")
		return notice{}
	case shownAt == "":
		r.setNotice(n, here)
	}
	return n
}
