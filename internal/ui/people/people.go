// Package people serves the console's pages for signing in, for a person's account and agents, and for managing users.
package people

import (
	"embed"
	"html/template"

	"github.com/draftgate/draftgate/internal/outside/sso"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/ui/page"
	"github.com/draftgate/draftgate/internal/web"
)

//go:embed templates/*.html
var templateFiles embed.FS

var pages = page.NewTemplates(templateFiles, template.FuncMap{"minPasswordLength": func() int { return auth.MinPasswordLength }})

// Config holds what the pages need to know about the deployment.
type Config struct {
	// PublicURL is the origin at which clients reach the server.
	PublicURL string
	// MCPDisabled is set when the MCP endpoint is turned off.
	MCPDisabled bool
}

// Pages is the package's pages.
type Pages struct {
	app *services.App
	cfg Config
}

// New returns the pages.
func New(a *services.App, cfg Config) *Pages { return &Pages{app: a, cfg: cfg} }

// Routes registers every page with the least role that may open it. The services check again, and more finely.
func (p *Pages) Routes(mux *web.Mux, site *page.Site) {
	public := func(pattern string, h page.Handler) { mux.Handle(pattern, site.Public(h)) }
	member := func(pattern string, h page.Handler) { mux.Handle(pattern, site.SignedIn(auth.Member, h)) }
	admin := func(pattern string, h page.Handler) { mux.Handle(pattern, site.SignedIn(auth.Admin, h)) }

	public("GET /console/setup", p.setupPage)
	public("POST /console/setup", p.setUp)
	public("GET /console/login", p.loginPage)
	public("POST /console/login", p.signIn)
	public("GET /console/login/passkey/options", p.passkeyOptions)
	public("POST /console/login/passkey", p.signInWithPasskey)
	public("POST "+signOnPath, p.beginSignOn)
	public("GET "+sso.CallbackPath, p.signOnCallback)
	public("POST "+sso.CallbackPath, p.finishSignOn)
	public("GET "+forgotPath, p.forgotPage)
	public("POST "+forgotPath, p.forgot)
	public("GET "+auth.JoinPath, p.joinPage)
	public("POST "+auth.JoinPath, p.join)
	public("POST /console/logout", p.signOut)

	member("GET /console/account", p.accountPage)
	member("POST /console/account", p.changePassword)
	member("POST "+passkeysPath, p.addPasskey)
	member("POST "+passkeysPath+"/{id}/remove", p.removePasskey)
	member("GET "+auth.ConsentTouchPath, touchForConsent)
	member("POST "+auth.ConsentTouchPath, touchForConsent)
	member("GET /console/connect", p.connectPage)
	member("POST /console/connect", p.mintKey)
	member("POST /console/keys/{id}/revoke", p.revokeKey)
	member("POST /console/grants/{id}/revoke", p.revokeGrant)

	admin("GET /console/admin/users", p.usersPage)
	admin("GET /console/admin/users/new", p.newUserPage)
	admin("POST /console/admin/users/new", p.createUser)
	admin("GET /console/admin/users/{id}", p.userPage)
	admin("POST /console/admin/users/{id}", p.updateUser)
	admin("POST /console/admin/users/{id}/invitation", p.invite)
	admin("POST /console/admin/users/{id}/passkeys/reset", p.resetPasskeys)
	admin("GET /console/admin/credentials", p.credentialsPage)
}
