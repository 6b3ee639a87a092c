package server

import (
	"context"
	"net/http"
	"time"

	"github.com/draftgate/draftgate/internal/api"
	"github.com/draftgate/draftgate/internal/app"
	"github.com/draftgate/draftgate/internal/console"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/mcp"
	"github.com/draftgate/draftgate/oauth"
	"github.com/draftgate/draftgate/store"
)

const (
	healthPath    = "/healthz"
	healthTimeout = 5 * time.Second
)

// Routes returns every route of the server.
func Routes(a *app.App, auth *oauth.Server, cfg Config) *web.Mux {
	mux := new(web.Mux)
	mux.HandleFunc("GET "+healthPath, health(a.DB))
	auth.Routes(mux)
	mcp.New(a, auth, cfg.MCP).Routes(mux)
	api.New(a, auth).Routes(mux)
	console.New(a, console.Config{PublicURL: cfg.PublicURL, MCPDisabled: !cfg.MCP.Enabled}).Routes(mux)
	return mux
}

// health answers whether the store can be read. One that hangs cannot.
func health(db store.Store) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
		defer cancel()
		err := db.View(ctx, func(tx store.Reader) error {
			_, err := store.CheckFormat(tx)
			return err
		})
		if err != nil {
			web.WriteError(w, r, store.Unavailable("the store cannot be read", err))
			return
		}
		web.WriteJSON(w, http.StatusOK, []byte(`{"ok":true}`))
	}
}
