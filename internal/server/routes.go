package server

import (
	"github.com/draftgate/draftgate/internal/api"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/ui/console"
	"github.com/draftgate/draftgate/internal/ui/people"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/mcp"
	"github.com/draftgate/draftgate/oauth"
)

// Routes returns every route of the server.
func Routes(a *services.App, auth *oauth.Server, cfg Config) *web.Mux {
	mux := new(web.Mux)
	mux.HandleFunc("GET "+healthPath, health(a.DB))
	auth.Routes(mux)
	mcp.New(a, auth, cfg.MCP).Routes(mux)
	api.New(a, auth).Routes(mux)
	console.New(a, people.Config{PublicURL: cfg.PublicURL, MCPDisabled: !cfg.MCP.Enabled}).Routes(mux)
	return mux
}
