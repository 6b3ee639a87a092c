// Package page is what the console's pages share: the session guard, security
// headers, layout, stylesheet and scripts, and the way forms are sent and refused.
package page

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/internal/web/receipt"
)

// Files are the layout, and the static files that it links to.
//
//go:embed layout.html static
var Files embed.FS

const (
	maxFormBytes = 4 << 20
	// maxGuestBytes bounds a guest's post, with its files.
	maxGuestBytes = 64 << 20

	contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' data:; media-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Handler answers a request. An error that it returns becomes an error page.
type Handler func(r *Request) error

// Site turns handlers into guarded routes.
type Site struct {
	app      *services.App
	receipts *receipt.Keeper
}

// NewSite returns the site for an app.
func NewSite(a *services.App) *Site { return &Site{app: a, receipts: receipt.New(a.DB, a.Now)} }

// Public serves a page that needs no session. Posts from other sites are refused.
// Its policy has no form-action, which browsers apply to every redirect after a
// post: signing in can lead through the consent page to a client's callback.
func (s *Site) Public(handle Handler) http.Handler { return s.PublicWithFiles(nil, handle) }

// PublicWithFiles is Public for a page whose form takes files.
func (s *Site) PublicWithFiles(receive Receiver, handle Handler) http.Handler {
	return s.serve(func(r *Request) error { return s.app.Access.CheckOrigin(r.Request) }, receive, handle)
}

// ForGuests is PublicWithFiles for people who have nothing to do with the console. Their pages do not lead there.
func (s *Site) ForGuests(receive Receiver, handle Handler) http.Handler {
	return http.MaxBytesHandler(s.serve(func(r *Request) error {
		r.forGuest = true
		return s.app.Access.CheckOrigin(r.Request)
	}, receive, handle), maxGuestBytes)
}

// SignedIn serves a page to people who have at least a role, and sends those
// without a session to sign in. Keys, tokens and posts from other sites are refused.
func (s *Site) SignedIn(role auth.Role, handle Handler) http.Handler {
	return s.serve(func(r *Request) (err error) {
		r.W.Header().Set("Content-Security-Policy", contentSecurityPolicy+"; form-action 'self'")
		if r.Human, err = s.app.Access.Human(r.Request); err != nil {
			return err
		}
		r.Principal, r.pageKey = r.Human.Principal(), r.Human.PageKey()
		_, err = r.Human.Require(role)
		return err
	}, func(r *Request, _ string, upload files.Upload) (*files.File, error) {
		return s.app.Files.Store(r.Context(), r.Principal, upload)
	}, takingTouch(handle))
}

// serve runs a handler behind its guard. A form from one of our pages acts once, however often it is sent. If the
// handler answers it with a page, that page is stored and the browser is redirected to it.
func (s *Site) serve(guard Handler, receive Receiver, handle Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		web.SetPageHeaders(w.Header(), contentSecurityPolicy)
		r := &Request{Request: req, W: w, Status: http.StatusOK, site: s}
		keptPage := receipt.TakePageName(req)
		if err := r.readForm(guard, receive); err != nil { // first, since it may hold the browser's key
			r.fail(err)
			return
		}
		refusal, post := guard(r), receipt.Post{Request: req}
		if r.Principal != nil {
			post.UserID = r.Principal.User.ID
		}
		switch shown, err := s.receipts.ShowPage(w, req, keptPage, post.UserID); {
		case shown:
		case err != nil:
			r.fail(err)
		case refusal == nil:
			if err := s.receipts.Once(w, post, r.answering(handle)); err != nil {
				s.receipts.Refuse(w, post, r.answering(func(r *Request) error {
					return r.offerToResend(resend{Title: "That Did Not Work", Form: r.Refused(err)})
				}))
			}
		case r.Principal == nil && problem.CodeOf(refusal) != problem.Unauthorized: // not from a person's own page
			r.fail(refusal)
		default:
			s.receipts.Refuse(w, post, r.answering(func(*Request) error { return refusal }))
		}
	})
}

// answering adapts a Handler to an http.HandlerFunc that reuses r and turns an error into an error page.
func (r *Request) answering(handle Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		r.W, r.Request = w, req
		if err := handle(r); err != nil {
			r.fail(err)
		}
	}
}

// Static serves the "static" folder of files. The route must end in {file}.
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
		if name == "worker.js" {
			w.Header().Set("Service-Worker-Allowed", "/") // consent and downloads lie outside /console
		}
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	}
}

// Request is a request for a page. Its Form has been parsed.
type Request struct {
	*http.Request
	W http.ResponseWriter
	// Human and Principal are the signed-in person. They are zero on a public page.
	Human     auth.Human
	Principal *auth.Principal
	// Status is the status with which the page will be sent.
	Status int

	site *Site
	// pageKey is the session's Human.PageKey. It is also set when this request opens the session.
	pageKey string
	// resendToken is the posted form's token. It is set when the page offers to send that form again.
	resendToken string
	// forGuest is set on a public form's pages.
	forGuest bool
	// usesZone is set once the page depends on the viewer's time zone.
	usesZone bool
	// refusedFiles says why files of the posted form were not stored.
	refusedFiles problem.List
	// needsTouch is a refusal that a passkey would lift. The next page that is rendered asks for one instead.
	needsTouch error
}

var (
	errFormTooLarge   = problem.Refuse(problem.TooLarge, "", "the form is larger than 4 MiB; go back and send less")
	errFormUnreadable = problem.Refuse(problem.Invalid, "", "the form or address could not be read; go back and try again")
)

// readForm parses the form. A file in it is received only once the request has passed guard.
func (r *Request) readForm(guard Handler, receive Receiver) error {
	if parts := r.partsOf(); parts != nil && receive != nil {
		return r.readParts(parts, func(r *Request, input string, upload files.Upload) (*files.File, error) {
			if err := guard(r); err != nil {
				return nil, err
			}
			return receive(r, input, upload)
		})
	}
	r.Body = http.MaxBytesReader(r.W, r.Body, maxFormBytes)
	err := r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errFormTooLarge
	}
	if err != nil {
		return errFormUnreadable
	}
	for _, input := range r.PostForm[refusedFilesField] { // the form is being sent again after a new sign-in
		r.refusedFiles.Add(problem.Invalid, problem.Path(input), "the file was not stored; choose it again")
	}
	return nil
}

// NotFound is the handler of an address that has no page.
func NotFound(*Request) error {
	return problem.Refuse(problem.NotFound, "", "there is no page at this address")
}
