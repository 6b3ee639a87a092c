package page

import (
	"bytes"
	"errors"
	"html/template"
	"io/fs"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Templates are a package's pages. Each is a file templates/NAME.html that defines
// "content". It can use the parts in templates/_*.html and in the layout. A page
// is parsed when it is first shown, so that the server starts small.
type Templates struct {
	files  fs.FS
	funcs  template.FuncMap
	parsed sync.Map // name -> *template.Template
}

// NewTemplates returns the pages in files, which can call funcs besides the common ones.
func NewTemplates(files fs.FS, funcs template.FuncMap) *Templates {
	return &Templates{files: files, funcs: funcs}
}

// Page is one answer.
type Page struct {
	Template string
	Title    string
	// Section is the path of the navigation entry to mark.
	Section string
	// Data is the dot of "content".
	Data any
}

// frame is the dot of the layout.
type frame struct {
	Page
	User       *auth.User
	Navigation []navGroup
	// DataChanges is how many await the user.
	DataChanges int
	Notice      notice
	Refused     bool
	// ForGuest leaves out all that belongs to the console.
	ForGuest bool
	// CookieSuffix ends the names of the cookies that scripts set.
	CookieSuffix string
	// UsesZone makes the browser reload the page if its time zone has changed. AskZone asks an admin to choose the
	// deployment's time zone.
	UsesZone, AskZone bool
}

func (t *Templates) lookup(name string) (*template.Template, error) {
	if parsed, ok := t.parsed.Load(name); ok {
		return parsed.(*template.Template), nil
	}
	parsed, err := template.New(name).Funcs(commonFuncs).Funcs(t.funcs).ParseFS(Files, "layout.html")
	if err != nil {
		return nil, err
	}
	if t.files != nil {
		parts, _ := fs.Glob(t.files, "templates/_*.html") // the pattern is well-formed
		if parsed, err = parsed.ParseFS(t.files, append(parts, "templates/"+name+".html")...); err != nil {
			return nil, err
		}
	}
	t.parsed.Store(name, parsed)
	return parsed, nil
}

// Render sends a page in the layout: with navigation for a signed-in person,
// else as a narrow column.
func (t *Templates) Render(r *Request, p Page) error {
	if r.needsTouch != nil {
		return r.askForTouch()
	}
	parsed, err := t.lookup(p.Template)
	if err != nil {
		return err
	}
	f := frame{Page: p, Refused: r.Status >= http.StatusBadRequest, ForGuest: r.forGuest, CookieSuffix: auth.CookieSuffix(r.Request)}
	if r.Principal != nil {
		f.DataChanges, _ = r.site.app.DataChanges.CountWaiting(r.Context(), r.Principal) // the error page is shown also when the store fails
		f.User, f.Navigation, f.Notice = r.Principal.User, r.navigation(f.DataChanges), r.takeNotice()
		f.UsesZone, f.AskZone = r.usesZone && r.Method == http.MethodGet, p.Template != "timezone" && r.mustChooseZone()
	}
	var html bytes.Buffer
	if err := parsed.ExecuteTemplate(&html, "layout", f); err != nil {
		return err
	}
	page, inputs := r.prepareForms(r.inViewersZone(html.Bytes()))
	if homeless := r.typedTexts(inputs); f.Refused && len(homeless) > 0 { // the page no longer has inputs for these texts
		html.Reset()
		if err := parsed.ExecuteTemplate(&html, "typed", homeless); err != nil {
			return err
		}
		page = slices.Insert(page, bytes.LastIndex(page, []byte("</main>")), html.Bytes()...)
	}
	r.W.Header().Set("Content-Type", "text/html; charset=utf-8")
	r.W.WriteHeader(r.Status)
	_, _ = r.W.Write(page) // nothing can be done for a browser that has gone
	return nil
}

// Fragment renders one part that a page defines, such as "content", to be placed in another page.
func (t *Templates) Fragment(name, part string, data any) (template.HTML, error) {
	parsed, err := t.lookup(name)
	if err != nil {
		return "", err
	}
	var html bytes.Buffer
	err = parsed.ExecuteTemplate(&html, part, data)
	return template.HTML(html.String()), err
}

// errorPage is the layout with its own "content", which shows a refusal.
var errorPage = NewTemplates(nil, nil)

func (r *Request) fail(err error) {
	if problem.CodeOf(err) == problem.Unauthorized && r.Principal == nil {
		if r.Method == http.MethodPost {
			r.SetSession(nil) // a session that only reads would keep the sign-in page from showing
		} else if errors.Is(err, auth.ErrNoBrowserKey) && r.Reopen(r.URL.RequestURI()) == nil {
			return
		}
		r.Status = http.StatusUnauthorized
		if !r.worthKeeping() || r.offerToResend(resend{Title: "Your session has ended", SignedOut: true}) != nil {
			r.sendToSignIn()
		}
		return
	}
	form := r.Refused(err)
	title := http.StatusText(r.Status)
	if r.Status == http.StatusUnprocessableEntity {
		title = "That Did Not Work"
	}
	data := struct {
		Form
		Title    string
		ForGuest bool
	}{form, title, r.forGuest}
	if err := errorPage.Render(r, Page{Template: "error", Title: title, Data: data}); err != nil {
		slog.ErrorContext(r.Context(), "rendering the error page", "error", err)
		http.Error(r.W, title, r.Status)
	}
}
