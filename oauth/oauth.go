// Package oauth is the OAuth 2.1 authorization server through which MCP clients
// connect, and the check of the keys and tokens that they then send.
package oauth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/draftgate/draftgate/internal/outside/egress"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/internal/web/receipt"
	"github.com/draftgate/draftgate/store"
)

// The package's stored keys.
const (
	secrets  store.Space = "os" // purpose -> key
	clients  store.Space = "oc" // client id -> client
	codes    store.Space = "oa" // digest -> code
	families store.Space = "or" // grant id -> family
)

const (
	mcpPath       = web.MCPPath
	authorizePath = "/oauth/authorize"
	tokenPath     = "/oauth/token"
	registerPath  = "/oauth/register"
	revokePath    = "/oauth/revoke"

	// maxBodyBytes bounds what an anonymous caller can make the server read.
	maxBodyBytes = 64 << 10
)

// Config holds the package's settings; its tags make them flags of the serve command.
type Config struct {
	RefreshGrace  time.Duration `default:"5m" help:"How long a refresh token still works after it is first replaced."`
	TokenLifetime time.Duration `default:"1h" help:"How long an OAuth access token lasts."`
	// This is off by default, because a client that sees the offer no longer registers. It then cannot connect
	// to a server that does not reach the internet.
	AdvertiseClientDocuments bool `help:"Tell OAuth clients that an https address can be their client id, so that they need not register."`

	// AllowEgress lists the private addresses from which a client's document may be fetched.
	AllowEgress []string `kong:"-"`
	// PublicURL is the origin at which clients reach the server, with no
	// trailing slash. Every address that the package publishes comes from it.
	PublicURL string `kong:"-"`
}

// Server serves the OAuth endpoints.
type Server struct {
	app      *services.App
	cfg      Config
	receipts *receipt.Keeper
	outside  *egress.Client

	accessKey, refreshKey []byte
	verified              *lru.Cache[string, *claims]
	registrations         *lru.Cache[netip.Prefix, *rate.Limiter]
}

// New returns a server. Call Start before it serves or authenticates.
func New(a *services.App, cfg Config) *Server {
	cfg.TokenLifetime = cmp.Or(cfg.TokenLifetime, time.Hour)
	return &Server{
		app: a, cfg: cfg, receipts: receipt.New(a.DB, a.Now), outside: egress.New(cfg.AllowEgress),
		verified:      auth.NewCache[string, *claims](),
		registrations: auth.NewCache[netip.Prefix, *rate.Limiter](),
	}
}

// Start loads the signing keys, creating them at a deployment's first start.
// They live in the store, so tokens hold across restarts and nodes.
func (s *Server) Start(ctx context.Context) error {
	accessKey, err := auth.SharedSecret(ctx, s.app.DB, secrets.Key("access"))
	if err != nil {
		return err
	}
	refreshKey, err := auth.SharedSecret(ctx, s.app.DB, secrets.Key("refresh"))
	s.accessKey, s.refreshKey = []byte(accessKey), []byte(refreshKey)
	return err
}

// Routes adds everything under /.well-known/ and /oauth/. The routes that any
// origin may call take no cookie; consent checks the origin itself.
func (s *Server) Routes(mux *web.Mux) {
	anyOrigin := func(method, path string, handler http.HandlerFunc) {
		mux.Handle(method+" "+path, allowAnyOrigin(handler))
		mux.Handle("OPTIONS "+path, allowAnyOrigin(preflight(method)))
	}
	anyOrigin("GET", resourceDocumentPath, s.resourceDocument(mcpPath))
	anyOrigin("GET", serverDocumentPath, s.serverDocument)
	for _, path := range resourcePaths {
		anyOrigin("GET", resourceDocumentPath+path, s.resourceDocument(path))
		anyOrigin("GET", serverDocumentPath+path, s.serverDocument)
	}
	mux.Handle("/.well-known/", allowAnyOrigin(http.NotFound))

	anyOrigin("POST", registerPath, endpoint(http.StatusCreated, s.register))
	anyOrigin("POST", tokenPath, endpoint(http.StatusOK, s.token))
	anyOrigin("POST", revokePath, endpoint(http.StatusOK, s.revoke))

	mux.Handle("GET "+authorizePath, s.page(s.showConsent))
	mux.Handle("POST "+authorizePath, s.page(s.decide))
}

// Expire deletes the codes, refresh tokens and clients that have run out.
func (s *Server) Expire(ctx context.Context) error {
	db, now := s.app.DB, s.app.Now()
	return errors.Join(
		auth.DeleteExpired(ctx, db, codes, now),
		auth.DeleteExpired(ctx, db, families, now),
		auth.DeleteExpired(ctx, db, clients, now),
		s.trimUnusedClients(ctx, maxUnusedClients),
	)
}
