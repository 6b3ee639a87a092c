// Package page is what the console's pages share: the session guard, security
// headers, layout, stylesheet and script, and the way refusals are shown.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/app"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/web"
)

// Files are the layout, and the static files that it links to.
//
//go:embed layout.html static
var Files embed.FS

const (
	maxFormBytes = 4 << 20

	contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; " +
		"connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Handler answers a request. An error that it returns becomes an error page.
type Handler func(r *Request) error

// Site turns handlers into guarded routes.
type Site struct{ app *app.App }

// NewSite returns the site for an app.
func NewSite(a *app.App) *Site { return &Site{app: a} }

// Public serves a page that needs no session. Posts from other sites are refused.
// Its policy has no form-action, which browsers apply to every redirect after a
// post: signing in can lead through the consent page to a client's callback.
func (s *Site) Public(handle Handler) http.Handler {
	return s.serve(func(r *Request) error { return s.app.Access.CheckOrigin(r.Request) }, handle)
}

// SignedIn serves a page to people who have at least a role, and sends those
// without a session to sign in. Keys, tokens and posts from other sites are refused.
func (s *Site) SignedIn(role access.Role, handle Handler) http.Handler {
	return s.serve(func(r *Request) (err error) {
		r.W.Header().Set("Content-Security-Policy", contentSecurityPolicy+"; form-action 'self'")
		if r.Human, err = s.app.Access.Human(r.Request); err != nil {
			return err
		}
		r.Principal = r.Human.Principal()
		_, err = r.Human.Require(role)
		return err
	}, handle)
}

func (s *Site) serve(guard, handle Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		web.SetPageHeaders(w.Header(), contentSecurityPolicy)
		r := &Request{Request: req, W: w, Status: http.StatusOK, site: s}
		err := r.readForm() // first, since it may hold the browser's key
		if err == nil {
			err = guard(r)
		}
		if err == nil {
			err = handle(r)
		}
		if err != nil {
			r.fail(err)
		}
	})
}

// Static serves the folder static of files on a route that ends in {file}.
func Static(files fs.FS) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name := r.PathValue("file")
		content, err := fs.ReadFile(files, "static/"+name)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}

// Request is a request for a page. Its Form has been parsed.
type Request struct {
	*http.Request
	W http.ResponseWriter
	// Human and Principal are the signed-in person. They are zero on a public page.
	Human     access.Human
	Principal *access.Principal
	// Status is the status with which the page will be sent.
	Status int

	site *Site
}

func (r *Request) readForm() error {
	r.Body = http.MaxBytesReader(r.W, r.Body, maxFormBytes)
	err := r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return problem.Refuse(problem.TooLarge, "", "the form is larger than 4 MiB; go back and send less")
	}
	if err != nil {
		return problem.Refuse(problem.Invalid, "", "the form or address could not be read; go back and try again")
	}
	return nil
}

const flashCookie = "draftgate_notice"

// Redirect sends the browser on after a post. The next page shows the notice, if
// there is one, as the console's own words.
func (r *Request) Redirect(path, notice string) error {
	if notice != "" {
		setFlash(r.W, url.QueryEscape(notice), 30)
	}
	http.Redirect(r.W, r.Request, path, http.StatusSeeOther)
	return nil
}

func setFlash(w http.ResponseWriter, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{Name: flashCookie, Value: value, Path: "/console", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode})
}

func (r *Request) takeFlash() string {
	cookie, err := r.Cookie(flashCookie)
	if err != nil {
		return ""
	}
	setFlash(r.W, "", -1)
	notice, _ := url.QueryUnescape(cookie.Value) // a damaged notice is no notice
	return notice
}

// Form is what a form shows: values, and the problems for which they were refused.
// The template "problems" lists the latter.
type Form struct {
	url.Values
	Problems problem.List
}

// Refused returns the posted form with what is wrong with it, so that it can be
// shown again with nothing lost, and sets the page's status.
func (r *Request) Refused(err error) Form {
	refusal := problem.Public(r.Context(), err)
	r.Status = refusal.Code.HTTPStatus()
	return Form{Values: r.Form, Problems: refusal.Problems}
}

// Invalid reports whether an input has a problem, for aria-invalid.
func (f Form) Invalid(name string) bool { return f.Problem(name) != "" }

// Problem returns the first problem whose path is an input's name, or "".
func (f Form) Problem(name string) string {
	for _, p := range f.Problems {
		if string(p.Path) == name {
			return p.Message
		}
	}
	return ""
}

// Chosen reports whether a value is among those of a select or of checkboxes.
func (f Form) Chosen(name string, value any) bool {
	return slices.Contains(f.Values[name], fmt.Sprint(value))
}
