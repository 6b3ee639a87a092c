// Package app serves the pages of the app that people published: its
// lists, records, actions, dashboards and inbox. The pages that only read also
// preview the drafts on real records.
//
// No page decides who may do what. Each asks the services as the signed-in person.
package app

import (
	"embed"
	"html/template"
	"regexp"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/wording"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/notify"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/rights"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/ui/page"
	"github.com/draftgate/draftgate/internal/web"
)

const (
	appRoot     = "/console/app"
	previewRoot = "/console/preview"
	// previewAsRoot is followed by the id of the user whose drafted rights apply.
	previewAsRoot = previewRoot + "/as/"
	inboxPath     = appRoot + "/inbox"
	runsPath      = appRoot + "/runs"
)

//go:embed templates/*.html static
var embedded embed.FS

var templates = page.NewTemplates(embedded, template.FuncMap{"words": words, "tone": tone})

// Pages is the pages of one deployment.
type Pages struct{ app *services.App }

// New returns the pages.
func New(a *services.App) *Pages { return &Pages{app: a} }

// Routes registers every page.
func (p *Pages) Routes(mux *web.Mux) {
	site := page.NewSite(p.app)
	member := func(method, path string, h page.Handler) {
		mux.Handle(method+" "+appRoot+path, site.SignedIn(auth.Member, h))
	}
	previewed := func(method, path string, h page.Handler) {
		member(method, path, h)
		mux.Handle(method+" "+previewRoot+path, site.SignedIn(auth.Author, h))
		mux.Handle(method+" "+previewAsRoot+"{as}"+path, site.SignedIn(auth.Admin, h))
	}

	mux.HandleFunc("GET "+appRoot+"/static/{file}", page.Static(embedded))
	for _, method := range []string{"GET", "POST"} {
		mux.Handle(method+" "+metadata.PublicFormPath+"{name}", site.ForGuests(p.receivePublicFile, p.publicFormPage))
	}
	previewed("GET", "/{$}", p.home)
	previewed("GET", "/browse", p.showing((*pageRequest).browsePage))
	previewed("GET", "/search", p.searchPage)
	previewed("GET", "/objects/{object}", p.showing((*pageRequest).listPage))
	previewed("GET", "/objects/{object}/{id}", p.showing((*pageRequest).recordPage))
	previewed("GET", "/create/{object}", p.recordFormPage)
	previewed("GET", "/dashboards/{name}", p.showing((*pageRequest).dashboardPage))
	previewed("GET", "/reports/{name}", p.showing((*pageRequest).reportPage))

	member("POST", "/objects/{object}", p.changeSavedFilters)
	member("GET", "/objects/{object}/{id}/edit", p.recordFormPage)
	member("POST", "/objects/{object}/{id}/edit", p.recordFormPage)
	member("GET", "/objects/{object}/{id}/history", p.showing((*pageRequest).historyPage))
	mux.Handle("GET "+appRoot+"/objects/{object}/{id}/erase", site.SignedIn(auth.Admin, p.erasePage))
	mux.Handle("POST "+appRoot+"/objects/{object}/{id}/erase", site.SignedIn(auth.Admin, p.erasePage))
	member("POST", "/objects/{object}/{id}/comments", p.addComment)
	member("POST", "/objects/{object}/{id}/comments/{comment}/delete", p.deleteComment)
	member("GET", "/objects/{object}/{id}/mentions", p.suggestMentions)
	member("GET", "/trash/{object}", p.trashPage)
	member("POST", "/create/{object}", p.recordFormPage)
	member("GET", "/import/{object}", p.chooseImportFile)
	member("POST", "/import/{object}", p.chooseImportFile)
	member("GET", "/import/{object}/{file}", p.importFile)
	member("POST", "/import/{object}/{file}", p.importFile)
	member("GET", "/export/{object}", p.downloading(p.exportList))
	member("GET", "/reports/{name}/export", p.downloading((*pageRequest).exportReport))
	member("GET", "/change/{object}", p.bulkPage)
	member("POST", "/change/{object}", p.bulkPage)
	member("GET", "/change-all/{object}", p.changeAllPage)
	member("POST", "/change-all/{object}", p.changeAllPage)
	member("GET", "/activity", p.activityPage)
	member("POST", "/activity", p.activityPage)
	member("GET", "/data-changes", p.dataChangesPage)
	member("GET", "/data-changes/{id}", p.dataChangePage)
	member("POST", "/data-changes/{id}", p.dataChangePage)
	member("POST", "/data-changes/{id}/discard", p.discardDataChange)
	member("GET", "/actions/{name}", p.actionPage)
	member("POST", "/actions/{name}", p.actionPage)
	member("GET", "/flows/{name}", p.startPage)
	member("POST", "/flows/{name}", p.startPage)
	member("GET", "/runs", p.runsPage)
	member("GET", "/runs/{id}", p.runPage)
	member("POST", "/runs/{id}/signal", p.signalRun)
	member("POST", "/runs/{id}/cancel", p.cancelRun)
	member("POST", "/runs/{id}/retry", p.retryRun)
	member("POST", "/runs/{id}/dismiss", p.dismissRun)
	member("POST", "/flows/{name}/retry", p.retryAll)
	member("GET", "/runs/{id}/screen", p.screenPage)
	member("POST", "/runs/{id}/screen", p.screenPage)
	member("GET", "/inbox", p.inboxPage)
	member("POST", "/inbox", p.markRead)
	member("GET", "/approvals/{id}", p.approvalPage)
	member("POST", "/approvals/{id}", p.approvalPage)
	member("GET", "/approvals/{id}/withdraw", p.withdrawPage)
	member("POST", "/approvals/{id}/withdraw", p.withdrawPage)
	member("GET", "/approvals/{id}/hand-on", p.handOnPage)
	member("POST", "/approvals/{id}/hand-on", p.handOnPage)
	member("POST", "/approvals/{id}/remind", p.remindApprovers)
}

// pageRequest is the request for one page, inside its transaction.
type pageRequest struct {
	*page.Request
	data *records.Session
	// rights are the user's, on the catalog that the page shows.
	rights *rights.Rights
	// root begins the address of each page that is linked to.
	root string
	// inert pages offer nothing that writes.
	inert  bool
	zone   *time.Location
	titles titles
	// approvalID is set on an approval's page, which shows its files even to someone who may not read the record.
	approvalID string
	// refusedComment holds a comment that a record's page shows again, with its problem.
	refusedComment page.Form
	// scope begins the names of the inputs of one line of a form. It is empty for the form's own record.
	scope string
	// found remembers the records that lookups offer, since each line of a form asks for the same.
	found map[lookupQuery]lookupSearch
}

func newPageRequest(r *page.Request, data *records.Session) *pageRequest {
	data.Viewer = r.ZoneOr(data.Now.Location())
	return &pageRequest{Request: r, data: data, rights: data.Rights().On(data.Catalog), root: appRoot, zone: data.Viewer, titles: titles{}, found: map[lookupQuery]lookupSearch{}}
}

// content is what a page shows beside the menu.
type content struct {
	template, title string
	body            any
	// section is the address of the menu entry to mark, if it is not the page's own.
	section string
}

// frame is the template data of the layout's parts.
type frame struct {
	Menu    *menu
	Preview bool
	// PreviewAs names the user whose view a preview shows, if it is not the viewer's own.
	PreviewAs string
	Body      any
}

// read runs fn as the signed-in person. fn must call no service, as transactions do not nest.
func (p *Pages) read(r *page.Request, drafts bool, fn func(*pageRequest) error) error {
	return p.app.Records.Read(r.Context(), r.Principal, drafts, func(data *records.Session) error {
		v, err := newReadRequest(r, data, drafts)
		if err != nil {
			return err
		}
		if err := fn(v); err != nil {
			return err
		}
		return v.titles.resolve(v)
	})
}

func isPreview(r *page.Request) bool { return strings.HasPrefix(r.URL.Path, previewRoot) }

// show sends the page that build makes.
func (p *Pages) show(r *page.Request, build func(*pageRequest) (content, error)) error {
	var c content
	f := frame{Preview: isPreview(r)}
	err := p.read(r, f.Preview, func(v *pageRequest) (err error) {
		if c, err = build(v); err != nil {
			return err
		}
		if f.Menu = (menuBuilder{v}).menu(c.section); r.PathValue("as") != "" {
			f.PreviewAs = v.data.Actor.User.User.DisplayName()
			return nil
		}
		f.Menu.Unread, err = notify.Unread(v.data)
		return err
	})
	if err != nil {
		return err
	}
	f.Body = c.body
	return templates.Render(r, page.Page{Template: c.template, Title: c.title, Data: f})
}

func (p *Pages) showing(build func(*pageRequest) (content, error)) page.Handler {
	return func(r *page.Request) error { return p.show(r, build) }
}

func notFound(what string) error {
	return problem.Refuse(problem.NotFound, "", "there is no such %s that you may open", what)
}

// isRefusal reports whether err is a refusal that a page can show, rather than a failure of the server.
func isRefusal(err error) bool {
	code := problem.CodeOf(err)
	return err != nil && code != problem.Internal && code != problem.Unavailable
}

// words turns a name into a label.
func words(name string) string { return page.Capital(strings.ReplaceAll(name, "_", " ")) }

// quoted puts an app author's text in quotes, and shortens it to fit in a notice's cookie.
func quoted(text string) string { return wording.Quoted(text, 400) }

var colourPattern = regexp.MustCompile(`^(#[0-9A-Fa-f]+|[a-z]+)$`)

// safeColour keeps an SVG's fill from naming anything but a colour.
func safeColour(colour string) string {
	if colourPattern.MatchString(colour) {
		return colour
	}
	return ""
}
