package page

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/seal"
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
		sealed, err := r.noticeBox().Seal([]byte(n.Tone+" "+n.Text), noticeCookie)
		if err != nil {
			return err
		}
		r.setNoticeCookie(base64.RawURLEncoding.EncodeToString(sealed), 30)
	}
	http.Redirect(r.W, r.Request, path, http.StatusSeeOther)
	return nil
}

// noticeBox keeps other programs on the host, which can get and set the cookie, from reading or forging a notice.
func (r *Request) noticeBox() *seal.Box {
	return seal.New("notice for the browser with key "+r.pageKey, "")
}

func (r *Request) setNoticeCookie(value string, maxAge int) {
	http.SetCookie(r.W, &http.Cookie{
		Name: noticeCookie + access.CookieSuffix(r.Request), Value: value, Path: "/console", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode,
	})
}

func (r *Request) takeNotice() notice {
	noted := r.Noted(noticeCookie)
	if noted == "" {
		return notice{}
	}
	r.setNoticeCookie("", -1)
	// A damaged notice is no notice.
	sealed, _ := base64.RawURLEncoding.DecodeString(noted)
	opened, _ := r.noticeBox().Open(sealed, noticeCookie)
	tone, text, _ := strings.Cut(string(opened), " ")
	if tone != "warn" {
		tone = "good"
	}
	return notice{tone, text}
}
