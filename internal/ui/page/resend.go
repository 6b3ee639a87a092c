package page

import (
	"embed"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/web/receipt"
)

//go:embed templates/*.html
var ownFiles embed.FS

var ownPages = NewTemplates(ownFiles, nil)

// resend is the template data of the page that offers to send a form again.
type resend struct {
	Form
	Title, Action string
	// SignedOut is set if the person must sign in before they send it again.
	SignedOut bool
	// Hidden holds the posted values. It is nil if they include a password, and so cannot be sent again.
	Hidden url.Values
}

// offerToResend answers with a page that holds what was posted, and sends it
// again as the same form, so that it still acts only once.
func (r *Request) offerToResend(view resend) error {
	if view.Action = r.URL.RequestURI(); !r.holdsSecret() {
		view.Hidden = r.formValues()
	}
	r.resendToken = r.PostForm.Get(receipt.TokenField)
	return ownPages.Render(r, Page{Template: "resend", Title: view.Title, Data: view})
}

// formValues are the posted values without those that the next page adds again.
func (r *Request) formValues() url.Values {
	values := maps.Clone(r.PostForm)
	values.Del(auth.BrowserKeyField)
	values.Del(receipt.TokenField)
	return values
}

// holdsSecret reports whether the posted form holds a password or secret. It also goes by the inputs' names, because a
// script does not send secretField.
func (r *Request) holdsSecret() bool {
	for name := range r.PostForm {
		isSecret := slices.Contains(r.listed(secretField), name) || strings.Contains(strings.ToLower(name), "password") || name == "secret"
		if isSecret && r.PostForm.Get(name) != "" {
			return true
		}
	}
	return false
}

// worthKeeping reports whether the request is a form posted from a page, with values that can be shown or sent again.
func (r *Request) worthKeeping() bool {
	return r.Method == http.MethodPost && r.Referer() != "" && (len(r.typedTexts(nil)) > 0 || len(r.formValues()) > 0 && !r.holdsSecret())
}
