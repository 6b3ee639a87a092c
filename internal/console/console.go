// Package console serves the web pages in which people review and publish
// drafts, connect agents and administer the server.
package console

import (
	"embed"
	"html/template"
	"net/http"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/app"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/web"
)

//go:embed templates/*.html
var templateFiles embed.FS

var pages = page.NewTemplates(templateFiles, template.FuncMap{
	"minPasswordLength": func() int { return access.MinPasswordLength },
})

// Config holds what the pages need to know about the deployment.
type Config struct {
	// PublicURL is the origin at which clients reach the server.
	PublicURL string
	// MCPDisabled is set when the MCP endpoint is turned off.
	MCPDisabled bool
}

// Console is the pages of one app.
type Console struct {
	app  *app.App
	cfg  Config
	site *page.Site
}

// New returns the console.
func New(a *app.App, cfg Config) *Console {
	return &Console{app: a, cfg: cfg, site: page.NewSite(a)}
}

// Routes registers every page with the least role that may open it. The services
// check again, and more finely.
func (c *Console) Routes(mux *web.Mux) {
	public := func(pattern string, h page.Handler) { mux.Handle(pattern, c.site.Public(h)) }
	member := func(pattern string, h page.Handler) { mux.Handle(pattern, c.site.SignedIn(access.Member, h)) }
	admin := func(pattern string, h page.Handler) { mux.Handle(pattern, c.site.SignedIn(access.Admin, h)) }

	mux.Handle("GET /{$}", http.RedirectHandler("/console/", http.StatusSeeOther))
	mux.HandleFunc("GET /console/static/{file}", page.Static)
	public("GET /console/setup", c.setupPage)
	public("POST /console/setup", c.setUp)
	public("GET /console/login", c.loginPage)
	public("POST /console/login", c.signIn)

	member("/console/", notFound)
	member("GET /console/{$}", home)
	member("POST /console/logout", c.signOut)
	member("GET /console/account", accountPage)
	member("POST /console/account", c.changePassword)
	member("GET /console/connect", c.connectPage)
	member("POST /console/connect", c.mintKey)
	member("POST /console/keys/{id}/revoke", c.revokeKey)
	member("POST /console/grants/{id}/revoke", c.revokeGrant)

	admin("GET /console/admin/credentials", c.credentialsPage)
	admin("GET /console/admin/audit", c.auditPage)
	admin("GET /console/admin/audit/export", c.exportAudit)
}

func home(r *page.Request) error {
	if r.Principal.User.Role.AtLeast(access.Author) {
		return r.Redirect("/console/review", "")
	}
	return r.Redirect("/console/connect", "")
}

func notFound(*page.Request) error {
	return problem.Refuse(problem.NotFound, "", "there is no page at this address")
}
