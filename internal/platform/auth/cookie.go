package auth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
)

type cookiePlace struct{ name, path string }

var (
	// A browser sends a cookie to every port of a host, so these cover only the paths that read them.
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

// CookieSuffix returns the suffix for the names of cookies set in answer to r. It holds the port, so that two servers
// on one host do not replace each other's cookies.
func CookieSuffix(r *http.Request) string {
	if port := (&url.URL{Host: r.Host}).Port(); port != "" {
		return "_" + port
	}
	return ""
}

// The cookies in which the console's scripts note the browser's time zone, and the app that was used last.
const (
	ZoneCookie = "draftgate_zone"
	AppCookie  = "draftgate_app"
)

// SetCookies gives the browser a session. If session is nil, it clears the session, time zone and app cookies.
func (s *Service) SetCookies(w http.ResponseWriter, r *http.Request, session *Session) {
	cookies := s.Cookies(session)
	if session == nil {
		cookies = append(cookies, &http.Cookie{Name: ZoneCookie, Path: "/console", MaxAge: -1}, &http.Cookie{Name: AppCookie, Path: "/console", MaxAge: -1})
	}
	for _, cookie := range cookies {
		cookie.Name += CookieSuffix(r)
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
	errSignedOut = problem.Refuse(problem.Unauthorized, "", "you are not signed in; sign in first")
	errCrossSite = problem.Refuse(problem.Forbidden, "", "the request came from another site; use the console's own pages")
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

// checkPersonal refuses a request that cannot be a person's own, whatever its cookie.
func (s *Service) checkPersonal(r *http.Request) error {
	if HasAgentCredential(r) {
		return errNotHuman
	}
	return s.CheckOrigin(r)
}

// Human returns the signed-in person who made a request, whose form, if it has
// one, must have been parsed. It is unauthorized without a session, or without
// the session's browser key. It is forbidden for a cross-site write, and for a
// request that carries a key or token, whatever its cookie.
func (s *Service) Human(r *http.Request) (Human, error) {
	if err := s.checkPersonal(r); err != nil {
		return Human{}, err
	}
	h, secret, err := s.firstSession(r)
	if err != nil {
		return Human{}, err
	}
	key := BrowserKeyOf(r)
	if !key.unlocks(secret, r.Method) {
		return Human{}, ErrNoBrowserKey
	}
	h.pageKey = key.forPages(secret)
	return h, nil
}

// HasSession reports whether a request carries the cookie of a valid session. It does not check the browser key, so use
// Human to authorize a request.
func (s *Service) HasSession(r *http.Request) bool {
	_, _, err := s.firstSession(r)
	return err == nil
}

// maxSessionCookies bounds the reads that a stranger's request can cause.
const maxSessionCookies = 4

// sessionSecrets returns the values of a request's session cookies, with those for this port first. The others may have
// been set by another node, or before the server changed its port.
func (s *Service) sessionSecrets(r *http.Request) []string {
	var own, others []string
	for _, cookie := range r.Cookies() {
		for _, place := range s.cookiePlaces() {
			switch suffix, ok := strings.CutPrefix(cookie.Name, place.name); {
			case !ok || cookie.Value == "":
			case suffix == CookieSuffix(r):
				own = append(own, cookie.Value)
			default:
				others = append(others, cookie.Value)
			}
		}
	}
	all := append(own, others...)
	return all[:min(len(all), maxSessionCookies)]
}

func (s *Service) firstSession(r *http.Request) (h Human, secret string, err error) {
	for _, secret := range s.sessionSecrets(r) {
		if h, err := s.sessionOf(r.Context(), secret); !errors.Is(err, errSignedOut) {
			return h, secret, err
		}
	}
	return Human{}, "", errSignedOut
}

func (s *Service) sessionOf(ctx context.Context, secret string) (Human, error) {
	id := Digest(secret)
	p, err := s.authenticate(ctx, sessions, ownerOf(secret), id)
	if p == nil {
		return Human{}, cmp.Or(err, errSignedOut)
	}
	return Human{principal: p, sessionID: id, touches: touches{required: s.cfg.RequirePasskey, recent: s.now().Sub(p.touchedAt) < RecentTouch}}, nil
}
