package page

import (
	"embed"
	"net/http"
	"net/url"
	"strings"

	"github.com/draftgate/draftgate/internal/access"
)

//go:embed templates/resend.html
var resendFiles embed.FS

var resendPage = NewTemplates(resendFiles, nil)

// worthKeeping reports whether a request is a form from one of our own pages
// that can be put into another page: one with no password or secret in it.
func (r *Request) worthKeeping() bool {
	if r.Method != http.MethodPost || r.Referer() == "" {
		return false
	}
	r.PostForm.Del(access.BrowserKeyField)
	for name := range r.PostForm {
		if strings.Contains(strings.ToLower(name), "password") || name == "secret" {
			return false
		}
	}
	return len(r.PostForm) > 0
}

// offerToResend answers a form that outlived its session with a page that holds
// what was typed, and sends it again once the person has signed in.
func (r *Request) offerToResend() error {
	r.Status = http.StatusUnauthorized
	return resendPage.Render(r, Page{Template: "resend", Title: "Your session has ended", Data: struct{ Values url.Values }{r.PostForm}})
}
