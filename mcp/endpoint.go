// Package mcp serves the MCP endpoint: its transport, surfaces, prompts and resources.
package mcp

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/oauth"
	"github.com/draftgate/draftgate/skill"
	"github.com/draftgate/draftgate/tools"
)

// Config holds the endpoint's settings; its tags make them flags of the serve command.
type Config struct {
	Enabled     bool     `name:"mcp" default:"true" negatable:"" env:"OS_MCP_SERVER_ENABLED,DRAFTGATE_MCP" help:"Serve MCP."`
	AllowOrigin []string `placeholder:"ORIGIN" help:"A web origin, besides the public URL, whose pages may call the MCP endpoint (repeatable)."`
	PublicURL   string   `kong:"-"`
	Version     string   `kong:"-"`
	// ObserveTool, if set, is told of each call of a built-in tool; code is "" for a success.
	ObserveTool func(name string, code problem.Code, took time.Duration) `kong:"-"`
}

// Endpoint is the MCP server.
type Endpoint struct {
	app    *services.App
	auth   *oauth.Server
	cfg    Config
	tools  []*tools.Tool
	byName map[string]*tools.Tool
}

// New returns the endpoint.
func New(a *services.App, auth *oauth.Server, cfg Config) *Endpoint {
	e := &Endpoint{app: a, auth: auth, cfg: cfg, tools: tools.All(a), byName: map[string]*tools.Tool{}}
	for _, tool := range e.tools {
		e.byName[tool.Name] = tool
	}
	a.Drafts.SetBuiltIn(func(live *catalog.Catalog) []catalog.Item { return skill.Items(live, e.tools) })
	return e
}

// Routes registers the endpoint, unless it is turned off.
func (e *Endpoint) Routes(mux *web.Mux) {
	if !e.cfg.Enabled {
		return
	}
	for _, s := range e.surfaces() {
		serve := func(w http.ResponseWriter, r *http.Request) { e.serve(s, w, r) }
		// Both spellings are served, since clients lose their credential on a redirect.
		mux.HandleFunc(s.path, serve)
		mux.HandleFunc(s.path+"/{$}", serve)
	}
	mux.HandleFunc("GET "+web.MCPPath+"/skill", e.serveSkill)
	mux.HandleFunc("GET "+web.MCPPath+"/plugin", e.download("draftgate-plugin.tar.gz", "application/gzip", e.writePlugin))
	mux.HandleFunc("GET "+web.MCPPath+"/bundle", e.download("draftgate.mcpb", "application/zip", e.writeBundle))
	mux.HandleFunc("GET "+web.MCPPath+"/server.json", e.download("server.json", "application/json", e.writeRegistryEntry))
}

func (e *Endpoint) serve(s *surface, w http.ResponseWriter, r *http.Request) {
	if !e.admitOrigin(w, r) {
		return
	}
	principal, err := e.auth.Authenticate(r)
	if err != nil {
		e.refuse(w, r, err)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", "POST, OPTIONS")
		http.Error(w, "This endpoint is stateless: send each message by POST.", http.StatusMethodNotAllowed)
		return
	}
	body, err := web.ReadBody(w, r, web.MaxBody)
	if err == nil && isBatch(r.Header, body) {
		err = s.exchangeBatch(principal, w, r, body)
	} else if err == nil {
		err = s.exchange(principal, w, r, body)
	}
	if err != nil {
		e.refuse(w, r, err)
	}
}

// admitOrigin refuses pages of other sites and answers preflights, both before
// authentication. It reports whether the request goes on.
func (e *Endpoint) admitOrigin(w http.ResponseWriter, r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		matches := func(allowed string) bool { return strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin) }
		if !matches(e.cfg.PublicURL) && !slices.ContainsFunc(e.cfg.AllowOrigin, matches) {
			web.WriteError(w, r, problem.Refuse(problem.Forbidden, "", "pages at %s may not call this server; name that origin with --allow-origin", problem.Quote(origin)))
			return false
		}
		w.Header().Set("Access-Control-Allow-Origin", origin)
		w.Header().Set("Access-Control-Expose-Headers", "WWW-Authenticate")
		w.Header().Set("Vary", "Origin")
	}
	if r.Method != http.MethodOptions {
		return true
	}
	w.Header().Set("Access-Control-Allow-Methods", "POST, GET, DELETE, OPTIONS")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, x-api-key, MCP-Protocol-Version, Mcp-Method, Mcp-Name")
	w.Header().Set("Access-Control-Max-Age", "3600")
	w.WriteHeader(http.StatusNoContent)
	return false
}

func (e *Endpoint) refuse(w http.ResponseWriter, r *http.Request, err error) {
	e.auth.Challenge(w, r, err)
	web.WriteError(w, r, err)
}
