// Package oauth is the OAuth 2.1 authorization server through which MCP clients
// connect, and the check of the keys and tokens that they then send.
package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/app"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/web"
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
	mcpPath       = "/api/v1/mcp"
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

	// PublicURL is the origin at which clients reach the server, with no
	// trailing slash. Every address that the package publishes comes from it.
	PublicURL string `kong:"-"`
}

// Server serves the OAuth endpoints.
type Server struct {
	app *app.App
	cfg Config

	accessKey, refreshKey []byte
	verified              *lru.Cache[string, *claims]
	registrations         *lru.Cache[netip.Prefix, *rate.Limiter]
}

// New returns a server. Call Start before it serves or authenticates.
func New(a *app.App, cfg Config) *Server {
	cfg.TokenLifetime = max(cmp.Or(cfg.TokenLifetime, time.Hour), time.Second)
	return &Server{
		app: a, cfg: cfg,
		verified:      access.NewCache[string, *claims](),
		registrations: access.NewCache[netip.Prefix, *rate.Limiter](),
	}
}

// Start loads the signing keys, creating them at a deployment's first start.
// They live in the store, so tokens hold across restarts and nodes.
func (s *Server) Start(ctx context.Context) (err error) {
	if s.accessKey, err = s.signingKey(ctx, "access"); err != nil {
		return err
	}
	s.refreshKey, err = s.signingKey(ctx, "refresh")
	return err
}

func (s *Server) signingKey(ctx context.Context, purpose string) ([]byte, error) {
	var key string
	read := func(tx store.Reader) error {
		stored, err := tx.Get(secrets.Key(purpose))
		key = string(stored)
		return err
	}
	err := s.app.DB.View(ctx, read)
	if err == nil && key == "" {
		err = s.app.DB.Update(ctx, func(tx store.Writer) error {
			if err := read(tx); err != nil || key != "" {
				return err
			}
			key = rand.Text() + rand.Text()
			tx.Put(secrets.Key(purpose), []byte(key))
			return nil
		})
	}
	return []byte(key), err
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
		access.DeleteExpired(ctx, db, codes, now),
		access.DeleteExpired(ctx, db, families, now),
		access.DeleteExpired(ctx, db, clients, now),
		s.trimUnusedClients(ctx, maxUnusedClients),
	)
}

func allowAnyOrigin(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		next(w, r)
	}
}

func preflight(method string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Methods", method+", OPTIONS")
		w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, MCP-Protocol-Version, *")
		w.Header().Set("Access-Control-Max-Age", "7200")
		w.WriteHeader(http.StatusNoContent)
	}
}

// protocolError is a failure in OAuth's own terms. Clients act on its code, so
// a failure of the store must never become one.
type protocolError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *protocolError) Error() string { return e.Code + ": " + e.Description }

func refuse(code, description string) error { return &protocolError{code, description} }

// endpoint serves a JSON answer or its error.
func endpoint[T any](success int, handle func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		answer, err := handle(r)
		if err == nil {
			writeJSON(w, success, answer)
			return
		}
		status := http.StatusBadRequest
		failure, ok := errors.AsType[*protocolError](err)
		switch {
		case !ok:
			refusal := problem.Public(r.Context(), err)
			status, failure = max(refusal.Code.HTTPStatus(), http.StatusInternalServerError), &protocolError{"server_error", refusal.Error()}
		case failure.Code == "invalid_client":
			status = http.StatusUnauthorized
			if _, _, basic := r.BasicAuth(); basic {
				w.Header().Set("WWW-Authenticate", `Basic realm="Draftgate"`)
			}
		case failure.Code == "too_many_requests":
			status = http.StatusTooManyRequests
			w.Header().Set("Retry-After", "1")
		}
		writeJSON(w, status, failure)
	}
}

func writeJSON(w http.ResponseWriter, status int, answer any) {
	body, _ := web.Encode(answer) // the package's answers hold only strings and numbers
	web.WriteJSON(w, status, body)
}
