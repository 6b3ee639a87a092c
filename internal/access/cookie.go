package access

import (
	"cmp"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/problem"
)

// A browser sends a cookie to every port of a host, and an agent may listen on
// one, as an OAuth client's callback does. So a session's cookies cover only the
// paths that read them. Since a listener can lead the browser to those paths too,
// a session opened in a browser also changes nothing without that browser's key,
// which the console's session.js keeps where only this origin can read it.
const (
	// BrowserKeyField carries the key in a form, and browserKeyHeader in any other request.
	BrowserKeyField  = "browserKey"
	browserKeyHeader = "X-Browser-Key"
)

// BrowserKey returns the key that a request carries, if any. A form must have been parsed.
func BrowserKey(r *http.Request) string {
	return cmp.Or(r.Header.Get(browserKeyHeader), r.PostForm.Get(BrowserKeyField))
}

// bind adds a browser's key to a session's secret. The session is stored under
// the digest of the whole, so the binding cannot be cut off.
func bind(secret, browserKey string) string {
	if browserKey == "" {
		return secret
	}
	return secret + "." + Digest(browserKey)
}

type cookiePlace struct{ name, path string }

var (
	// The names differ, since some cookie jars hold one cookie of each name. Any of them is good on any route.
	plainCookies = []cookiePlace{
		{"draftgate_session", "/api/v1"},
		{"draftgate_console_session", "/console"},
		{"draftgate_consent_session", "/oauth/authorize"},
	}
	// The prefix keeps sibling domains from setting the cookie, and allows no narrower path.
	secureCookies = []cookiePlace{{"__Host-draftgate_session", "/"}}
)

func (s *Service) isHTTPS() bool { return strings.HasPrefix(s.cfg.PublicURL, "https:") }

func (s *Service) cookiePlaces() []cookiePlace {
	if s.isHTTPS() {
		return secureCookies
	}
	return plainCookies
}

// Cookies returns the cookies that carry a session, or for nil those that clear it.
func (s *Service) Cookies(session *Session) (cookies []*http.Cookie) {
	for _, place := range s.cookiePlaces() {
		// Lax, because an OAuth client sends the person here from another site.
		cookie := &http.Cookie{Name: place.name, Path: place.path, HttpOnly: true, Secure: s.isHTTPS(), SameSite: http.SameSiteLaxMode, MaxAge: -1}
		if session != nil {
			cookie.Value, cookie.MaxAge = session.secret, int(sessionLifetime/time.Second)
		}
		cookies = append(cookies, cookie)
	}
	return cookies
}

// SetCookies gives the browser a session, or takes it away if session is nil.
func (s *Service) SetCookies(w http.ResponseWriter, session *Session) {
	for _, cookie := range s.Cookies(session) {
		http.SetCookie(w, cookie)
	}
}

// CookiesReach reports whether the browser that made a request would also send its session to an address.
func (s *Service) CookiesReach(r *http.Request, address *url.URL) bool {
	if !strings.EqualFold(address.Hostname(), (&url.URL{Host: r.Host}).Hostname()) || s.isHTTPS() && address.Scheme != "https" {
		return false
	}
	return slices.ContainsFunc(s.cookiePlaces(), func(place cookiePlace) bool {
		return strings.HasPrefix(path.Clean("/"+address.Path)+"/", strings.TrimSuffix(place.path, "/")+"/")
	})
}

var (
	errSignedOut    = problem.Refuse(problem.Unauthorized, "", "you are not signed in; sign in first")
	errOtherBrowser = problem.Refuse(problem.Unauthorized, "", "this session makes changes only from the browser in which it was opened; sign in again%s", problem.ForAgents(", which a script does at POST /api/v1/auth/login"))
	errCrossSite    = problem.Refuse(problem.Forbidden, "", "the request came from another site; use the console's own pages")
)

// CheckOrigin refuses a request that changes something and that a browser sent
// from another site.
func (s *Service) CheckOrigin(r *http.Request) error {
	if origin := r.Header.Get("Origin"); origin != "" && origin == s.cfg.PublicURL {
		return nil // also behind a proxy that rewrites Host
	}
	if s.origins.Check(r) != nil {
		return errCrossSite
	}
	return nil
}

// HasAgentCredential reports whether a request carries a key or token, valid or not.
// Basic authentication is neither: a proxy in front may ask people for it.
func HasAgentCredential(r *http.Request) bool {
	return len(r.Header["X-Api-Key"]) > 0 ||
		slices.ContainsFunc(r.Header["Authorization"], func(value string) bool { return !strings.HasPrefix(value, "Basic ") })
}

// Human returns the signed-in person who made a request, whose form, if it has
// one, must have been parsed. It is unauthorized without a session, or for a
// write that lacks the session's browser key. It is forbidden for a cross-site
// write, and for a request that carries a key or token, whatever its cookie.
func (s *Service) Human(r *http.Request) (Human, error) {
	if HasAgentCredential(r) {
		return Human{}, errNotHuman
	}
	if err := s.CheckOrigin(r); err != nil {
		return Human{}, err
	}
	secret := s.sessionSecret(r)
	h, err := s.sessionOf(r, secret)
	if err != nil {
		return Human{}, err
	}
	_, boundTo, bound := strings.Cut(secret, ".")
	if bound && r.Method != http.MethodGet && r.Method != http.MethodHead && boundTo != Digest(BrowserKey(r)) {
		return Human{}, errOtherBrowser
	}
	return h, nil
}

// HasSession reports whether a request carries a session's cookie. That allows it nothing: Human decides.
func (s *Service) HasSession(r *http.Request) bool {
	_, err := s.sessionOf(r, s.sessionSecret(r))
	return err == nil
}

func (s *Service) sessionSecret(r *http.Request) string {
	for _, cookie := range r.Cookies() {
		if slices.ContainsFunc(s.cookiePlaces(), func(place cookiePlace) bool { return place.name == cookie.Name }) {
			return cookie.Value
		}
	}
	return ""
}

func (s *Service) sessionOf(r *http.Request, secret string) (Human, error) {
	if secret == "" {
		return Human{}, errSignedOut
	}
	id := Digest(secret)
	p, err := s.authenticate(r.Context(), sessions, ownerOf(secret), id)
	if p == nil {
		return Human{}, cmp.Or(err, errSignedOut)
	}
	return Human{principal: p, sessionID: id}, nil
}
