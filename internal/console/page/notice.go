package page

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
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
	if n.Text != "" {
		setNoticeCookie(r.W, url.Values{n.Tone: {n.Text}}.Encode(), 30)
	}
	http.Redirect(r.W, r.Request, path, http.StatusSeeOther)
	return nil
}

func setNoticeCookie(w http.ResponseWriter, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{Name: noticeCookie, Value: value, Path: "/console", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode})
}

func (r *Request) takeNotice() notice {
	cookie, err := r.Cookie(noticeCookie)
	if err != nil {
		return notice{}
	}
	setNoticeCookie(r.W, "", -1)
	texts, _ := url.ParseQuery(cookie.Value) // a damaged notice is no notice
	if texts.Has("warn") {
		return notice{"warn", texts.Get("warn")}
	}
	return notice{"good", texts.Get("good")}
}
