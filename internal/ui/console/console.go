// Package console serves the web pages in which people review and publish
// drafts, and administer the server.
package console

import (
	"embed"
	"html/template"
	"net/http"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/files"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/ui/app"
	"github.com/draftgate/draftgate/internal/ui/page"
	"github.com/draftgate/draftgate/internal/ui/people"
	"github.com/draftgate/draftgate/internal/web"
)

//go:embed templates/*.html
var templateFiles embed.FS

var pages = page.NewTemplates(templateFiles, template.FuncMap{
	"blueprintBadge": blueprintBadge,
	"capital":        page.Capital,
	"json":           shownJSON,
	"many":           many,
	"labelled":       labelled,
	"words":          plain.Name,
	"opBadge":        opBadge,
	"shorten":        problem.Shorten,
	"typeName":       typeName,
})

// Console is the pages of one app.
type Console struct {
	app    *services.App
	site   *page.Site
	people *people.Pages
	// published is the app's own pages.
	published *app.Pages
}

// New returns the console.
func New(a *services.App, cfg people.Config) *Console {
	return &Console{app: a, site: page.NewSite(a), people: people.New(a, cfg), published: app.New(a)}
}

// Routes registers every page with the least role that may open it. The services
// check again, and more finely.
func (c *Console) Routes(mux *web.Mux) {
	member := func(pattern string, h page.Handler) { mux.Handle(pattern, c.site.SignedIn(auth.Member, h)) }
	author := func(pattern string, h page.Handler) { mux.Handle(pattern, c.site.SignedIn(auth.Author, h)) }
	admin := func(pattern string, h page.Handler) { mux.Handle(pattern, c.site.SignedIn(auth.Admin, h)) }

	mux.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusSeeOther))
	mux.HandleFunc("GET /console/static/{file}", page.Static(page.Files))

	mux.Handle("GET "+files.UploadPath+"{token}", c.site.Public(c.uploadPage))
	mux.Handle("POST "+files.UploadPath+"{token}", c.site.PublicWithFiles(c.receiveUpload, c.uploadPage))

	member("/console/", page.NotFound)
	member("GET /console/{$}", home)
	c.people.Routes(mux, c.site)
	c.published.Routes(mux)

	author("GET /console/review", c.reviewPage)
	author("POST /console/review", c.submitReview)
	author("GET /console/review/{type}/{name}", c.reviewPage)
	author("POST /console/review/{type}/{name}", c.submitReview)
	author("GET "+evidencePath, c.evidencePage)
	author("GET "+evidencePath+"/path/{flow}", c.pathPage)
	author("GET "+evidencePath+"/access/{object}/{user}", c.shiftedPage)
	author("GET /console/review/state", c.reviewState)
	author("POST /console/review/ticks", c.reviewTicks)
	author("POST /console/example", c.loadExample)
	author("GET "+fromSheetPath, chooseSheet)
	author("POST "+fromSheetPath, chooseSheet)
	author("GET "+fromSheetPath+"/{file}", c.fromSheet)
	author("POST "+fromSheetPath+"/{file}", c.fromSheet)
	author("GET /console/blueprints", c.blueprintsPage)
	author("GET /console/blueprints/{id}", c.blueprintPage)
	author("POST /console/blueprints/{id}", c.decideBlueprint)
	author("GET /console/metadata", c.metadataPage)
	author("GET /console/metadata/diagram", c.diagramPage)
	author("GET /console/metadata/new", c.newItemPage)
	author("POST /console/metadata/new", c.createItem)
	author("GET /console/metadata/{type}/{name}", c.itemPage)
	author("GET /console/metadata/{type}/{name}/history", c.historyPage)
	author("GET /console/metadata/{type}/{name}/edit", c.formEditorPage)
	author("POST /console/metadata/{type}/{name}/edit", c.saveForm)
	author("GET /console/metadata/{type}/{name}/json", c.jsonEditorPage)
	author("POST /console/metadata/{type}/{name}/json", c.saveJSON)
	author("POST /console/metadata/{type}/{name}/delete", c.draftDeletion)
	author("POST /console/metadata/{type}/{name}/opened", c.noteOpened)
	author("GET /console/progress", c.buildProgress)
	author("GET /console/releases", c.releasesPage)
	author("GET /console/releases/{n}", c.releasePage)
	author("POST /console/releases/{n}", c.rollBack)

	admin("GET /console/admin/secrets", c.secretsPage)
	admin("POST /console/admin/secrets", c.setSecret)
	admin("POST /console/admin/secrets/{name}/delete", c.deleteSecret)
	admin("GET /console/admin/packages", c.packagesPage)
	admin("POST /console/admin/packages", c.savePackage)
	admin("GET /console/admin/removed", c.removedPage)
	admin("POST /console/admin/removed/{id}/purge", c.purge)
	admin("GET /console/admin/timezone", c.timezonePage)
	admin("POST /console/admin/timezone", c.saveTimezone)
	admin("GET /console/admin/audit", c.auditPage)
}

func home(r *page.Request) error { return r.Redirect(page.Home(r.Principal.User), "") }
