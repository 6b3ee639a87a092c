package oauth

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// browserSchemes mean something to a browser itself, so none is an app's private scheme.
var browserSchemes = []string{
	"javascript", "data", "vbscript", "file", "blob", "about", "filesystem", "view-source", "intent", "ftp", "ws", "wss",
}

// parseRedirect accepts https, http on loopback, and a private scheme that has a host or is a reversed
// domain name, as in com.example.app:/callback (RFC 8252, section 7.1).
func parseRedirect(uri string) (*url.URL, error) {
	u, err := url.Parse(uri)
	switch {
	case err != nil, strings.ContainsFunc(uri, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }):
		return nil, errors.New("is not a URI in plain ASCII")
	case slices.Contains(browserSchemes, u.Scheme):
		return nil, errors.New("has a scheme that the browser would act on; use https, http on localhost, or your app's own scheme")
	case u.Scheme == "" || u.Hostname() == "" && (!strings.Contains(u.Scheme, ".") || !strings.HasPrefix(u.Path, "/")):
		return nil, errors.New("needs a scheme and a host, as in https://example.com/callback")
	case strings.ContainsAny(uri, "#*") || u.User != nil:
		return nil, errors.New("may not hold a fragment, a wildcard or a user name")
	case u.Scheme == "http" && !isLoopback(u):
		return nil, errors.New("uses http beyond this machine; use https, or localhost")
	}
	return u, nil
}

func isLoopback(u *url.URL) bool {
	host := strings.ToLower(u.Hostname())
	return (u.Scheme == "http" || u.Scheme == "https") && (host == "localhost" || host == "127.0.0.1" || host == "::1")
}

// redirectMatches compares exactly, except that a loopback address may have
// another port (RFC 8252, section 7.3) and another of loopback's names.
func redirectMatches(registered, asked string) bool {
	if registered == asked {
		return true
	}
	a, errA := parseRedirect(registered)
	b, errB := parseRedirect(asked)
	return errA == nil && errB == nil && isLoopback(a) && isLoopback(b) &&
		a.Scheme == b.Scheme && a.EscapedPath() == b.EscapedPath() && a.RawQuery == b.RawQuery
}

// sameRedirect is redirectMatches for a code, which is bound to its port too.
func sameRedirect(issuedTo, presented string) bool {
	a, errA := url.Parse(issuedTo)
	b, errB := url.Parse(presented)
	return errA == nil && errB == nil && a.Port() == b.Port() && redirectMatches(issuedTo, presented)
}

// redirectHost is what a person is shown of where a code goes.
func redirectHost(u *url.URL) string {
	if u.Scheme == "http" || u.Scheme == "https" {
		return u.Host
	}
	return strings.TrimSuffix(u.Scheme+"://"+u.Host, "://")
}
