package oauth

import (
	"crypto/rand"
	_ "embed" // for pages.html
	"encoding/base64"
	"html/template"
	"log/slog"
	"net/http"
	"sync"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

//go:embed pages.html
var pagesHTML string

var pages = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(pagesHTML)) })

// The policy has no form-action: Chromium applies it to every redirect after the
// post, including those that the client's own callback goes on to make.
const contentSecurityPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; base-uri 'none'; frame-ancestors 'none'"

type consentPage struct {
	Client, Host string
	// Site is where the app describes itself, if it did not register.
	Site     string
	Local    bool // the code stays on the person's machine
	User     *auth.User
	Request  string
	Scopes   []scopeChoice
	Packages []string
	// Token makes the form act once.
	Token string
	// AnyTicked is false if the app asked for nothing that is ticked beforehand.
	AnyTicked bool
}

type scopeChoice struct {
	Scope auth.Scope
	// Live is set for a scope that changes things without review. The person
	// must tick it themselves, even if it was asked for.
	Asked, Live bool
}

func (s *Server) showConsent(w http.ResponseWriter, r *http.Request, req *request, h auth.Human) error {
	if _, err := h.RequireForConsent(); err != nil {
		return err
	}
	packages, err := s.app.Access.PackageChoices(r.Context(), h)
	if err != nil {
		return err
	}
	page := consentPage{
		Client: req.client.displayName(), Site: req.client.documentHost(), Host: redirectHost(req.target), Local: isLoopback(req.target),
		User: h.Principal().User, Request: base64.RawURLEncoding.EncodeToString([]byte(req.query)), Packages: packages, Token: rand.Text(),
	}
	for _, scope := range h.Principal().Scopes.List() {
		choice := scopeChoice{Scope: scope, Asked: req.scopes().Has(scope), Live: !auth.DefaultScopes.Has(scope)}
		page.Scopes, page.AnyTicked = append(page.Scopes, choice), page.AnyTicked || choice.Asked && !choice.Live
	}
	render(w, r, http.StatusOK, "consent", page)
	return nil
}

func showError(w http.ResponseWriter, r *http.Request, err error) {
	refusal := problem.Public(r.Context(), err)
	status := refusal.Code.HTTPStatus()
	if refusal.Code == problem.Invalid {
		status = http.StatusBadRequest
	}
	render(w, r, status, "error", refusal.Problems)
}

func render(w http.ResponseWriter, r *http.Request, status int, name string, data any) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	if err := pages().ExecuteTemplate(w, name, data); err != nil && r.Context().Err() == nil {
		slog.ErrorContext(r.Context(), "could not render a page", "page", name, "error", err)
	}
}
