// Package api serves the REST routes. A handler decodes, calls one service
// method with the caller, and returns its answer.
package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/oauth"
)

const prefix = "/api/v1"

// guard says who may reach a route. The service behind it decides what they may do.
type guard int

const (
	// person needs a session cookie, and refuses any request that carries a key or token.
	person guard = iota
	// caller accepts a key, a token or a session.
	caller
	// anyone needs no credential.
	anyone
)

// A handler returns what to send as JSON, or nil if it has written to r.w itself.
type handler func(r *request) (any, error)

type route struct {
	// pattern is a method and a path below the prefix, as in "GET /drafts/{type}/{name}".
	pattern string
	guard   guard
	handle  handler
	// status is that of a success; 200 if unset.
	status int
	// bulk raises the limit on the body to web.MaxBulkBody.
	bulk bool
}

// okAnswer is the answer of a route that has nothing more to say.
var okAnswer = struct {
	OK bool `json:"ok"`
}{true}

// API is the REST surface.
type API struct {
	app  *services.App
	auth *oauth.Server
}

// New returns the REST surface.
func New(a *services.App, auth *oauth.Server) *API { return &API{a, auth} }

// Routes registers every route.
func (api *API) Routes(mux *web.Mux) {
	a := api.app
	for _, rt := range slices.Concat(accessRoutes(a), authoringRoutes(a), blueprintRoutes(a), commentRoutes(a), dataRoutes(a), dataChangeRoutes(a), fileRoutes(a), flowRoutes(a), historyRoutes(a), sheetRoutes(a), passkeyRoutes(a)) {
		method, path, _ := strings.Cut(rt.pattern, " ")
		mux.HandleFunc(method+" "+prefix+path, api.handler(rt))
	}
	delivery := deliveryRoute(a)
	mux.HandleFunc(delivery.pattern, api.handler(delivery))
	mux.HandleFunc(prefix+"/", func(w http.ResponseWriter, r *http.Request) {
		if allowed := mux.Methods(r); len(allowed) > 0 {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			refusal := problem.Public(r.Context(), problem.Refuse(problem.Invalid, "", "this route does not take %s; use %s", r.Method, strings.Join(allowed, " or ")))
			web.WriteJSON(w, http.StatusMethodNotAllowed, web.RefusalJSON(refusal))
			return
		}
		web.WriteError(w, r, problem.Refuse(problem.NotFound, "", "there is no route %s; see docs/rest.md", problem.Quote(r.URL.Path)))
	})
}

func (api *API) handler(rt route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := api.serve(rt, w, r); err != nil {
			api.refuse(w, r, err)
		}
	}
}

func (api *API) serve(rt route, w http.ResponseWriter, r *http.Request) (err error) {
	req := &request{Request: r, w: w, maxBody: web.MaxBody}
	if rt.bulk {
		req.maxBody = web.MaxBulkBody
	}
	switch rt.guard {
	case anyone:
	case caller:
		req.principal, req.human, err = api.auth.Caller(r)
	case person:
		req.human, err = api.app.Access.Human(r)
		req.principal = req.human.Principal()
	}
	if err != nil {
		return err
	}
	if req.human, err = api.app.Access.Passkeys.Touch(r.Context(), req.human, auth.TouchOf(r)); err != nil {
		return err
	}
	answer, err := rt.handle(req)
	if auth.NeedsTouch(err) {
		return api.askForTouch(req, err)
	}
	if err != nil || answer == nil {
		return err
	}
	encoded, err := web.Encode(answer)
	if err != nil {
		return err
	}
	web.WriteJSON(w, cmp.Or(rt.status, http.StatusOK), encoded)
	return nil
}

func (api *API) refuse(w http.ResponseWriter, r *http.Request, err error) {
	api.auth.Challenge(w, r, err)
	auth.SetRetryAfter(w, err)
	if _, malformed := errors.AsType[malformedError](err); malformed {
		web.WriteJSON(w, http.StatusBadRequest, web.RefusalJSON(problem.Public(r.Context(), err)))
		return
	}
	web.WriteError(w, r, err)
}
