package page

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// heldField holds a whole form while its sender is asked for their passkey. It is encrypted, as it may hold a password.
const heldField = "_held"

// touchView is the template data of the page that asks for a passkey.
type touchView struct {
	*auth.Ask
	Action, Held string
	// Back is the page of the form, and Elsewhere the same page where passkeys work.
	Back, Elsewhere string
	// MayPublish is set if the form may start a release, whose progress the page then shows.
	MayPublish bool
}

// heldFor ties a held form to its sender and its address.
func (r *Request) heldFor() string { return r.Principal.User.ID + " " + r.URL.Path }

// askForTouch answers a form that was refused for want of a touch. The page gets one, and sends the form again with it.
// So no form or handler needs to know of passkeys.
func (r *Request) askForTouch() error {
	access, refusal := r.site.app.Access, r.needsTouch
	r.needsTouch = nil
	ask, err := access.Passkeys.Ask(r.Context(), r.Human, refusal)
	if err != nil {
		r.fail(err)
		return nil
	}
	if !r.PostForm.Has(backField) {
		r.PostForm.Set(backField, r.Referer())
	}
	values := r.formValues()
	values.Del(auth.TouchField)
	held, err := access.Box().Seal([]byte(values.Encode()), r.heldFor())
	if err != nil {
		return err
	}
	view := touchView{Ask: ask, Action: r.URL.RequestURI(), Held: base64.RawURLEncoding.EncodeToString(held), Back: r.formPage()}
	view.MayPublish = r.Principal.User.Role.AtLeast(auth.Publisher)
	if view.Elsewhere = ask.Origin + view.Back; r.Method == http.MethodGet {
		view.Elsewhere = ask.Origin + view.Action
	}
	r.PostForm.Del(typedField) // nothing is lost, so the page need not give it back
	return ownPages.Render(r, Page{Template: "touch", Title: "Use your passkey", Data: view})
}

// backField remembers the page of a form through the pages that ask for a passkey.
const backField = "_back"

func (r *Request) formPage() string {
	address, err := url.Parse(r.PostForm.Get(backField))
	if err != nil || !strings.HasPrefix(address.Path, "/console/") {
		return "/console/"
	}
	return address.RequestURI()
}

var errHeldForm = problem.Refuse(problem.Invalid, "", "the form could not be read back; open its page and fill it in again")

// takingTouch gives a handler the touch that a post carries, and the form that was held for it.
func takingTouch(handle Handler) Handler {
	return func(r *Request) error {
		if r.Method != http.MethodPost {
			return handle(r)
		}
		access := r.site.app.Access
		touched, err := access.Passkeys.Touch(r.Context(), r.Human, auth.TouchOf(r.Request))
		if err != nil {
			return err
		}
		if r.Human = touched; !r.PostForm.Has(heldField) {
			return handle(r)
		}
		sealed, _ := base64.RawURLEncoding.DecodeString(r.PostForm.Get(heldField)) // what is damaged does not open
		held, err := access.Box().Open(sealed, r.heldFor())
		if err != nil {
			return errHeldForm
		}
		if r.PostForm, err = url.ParseQuery(string(held)); err != nil {
			return errHeldForm
		}
		r.Form = nil
		if err := r.ParseForm(); err != nil { // it joins the address's values to those of PostForm
			return errHeldForm
		}
		return handle(r)
	}
}
