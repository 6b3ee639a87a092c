package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func doctorFails(t *testing.T, step, fix string, args ...string) {
	t.Helper()
	expectCommand(t, append([]string{"doctor"}, args...), 1, "could not "+step, fix)
}

func TestDoctorNamesTheFirstFailingStepAndItsFix(t *testing.T) {
	// A fault runs in a proxy before the server, and reports whether it has answered.
	type fault func(w http.ResponseWriter, r *http.Request) bool
	var current atomic.Pointer[fault]
	proxy := httptest.NewUnstartedServer(nil)
	public := "http://" + proxy.Listener.Addr().String()
	s := harness.Start(t, "--public-url", public)
	backend := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: s.Addr})
	proxy.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !(*current.Load())(w, r) {
			backend.ServeHTTP(w, r)
		}
	})
	proxy.Start()
	defer proxy.Close()

	answers := func(prefix string, status int) fault {
		return func(w http.ResponseWriter, r *http.Request) bool {
			if !strings.HasPrefix(r.URL.Path, prefix) {
				return false
			}
			w.WriteHeader(status)
			return true
		}
	}
	drops := func(header string) fault {
		return func(_ http.ResponseWriter, r *http.Request) bool { r.Header.Del(header); return false }
	}
	key := s.Admin.NewKey().Key
	for _, test := range []struct {
		fault     fault
		step, fix string
	}{
		{answers("/", http.StatusBadGateway), "reach the server", "start Draftgate"},
		{answers("/api/", http.StatusFound), "get the challenge", "final address"},
		{answers("/api/", http.StatusNotFound), "get the challenge", "OS_MCP_SERVER_ENABLED"},
		{answers("/api/", http.StatusUnauthorized), "get the challenge", "WWW-Authenticate"},
		{func(_ http.ResponseWriter, r *http.Request) bool { r.Host = "backend"; return false }, "get the challenge", "keep the Host header"},
		{answers("/.well-known/", http.StatusOK), "read the resource document", "forward all of /.well-known/"},
		{answers("/.well-known/openid", http.StatusOK), "read the authorization server's document", "openid-configuration"},
		{answers("/oauth/", http.StatusNotFound), "register a client", "forward /oauth/"},
		{answers("/console/", http.StatusNotFound), "reach the sign-in page", "forward /console/"},
		{answers("/oauth/token", http.StatusForbidden), "reach the token endpoint", "forward /oauth/"},
		{drops("Authorization"), "send a bearer token", "forward the Authorization header"},
		{drops("X-Api-Key"), "list the tools", "x-api-key"},
		{drops("Mcp-Method"), "list the tools", "Mcp-Method"},
	} {
		current.Store(&test.fault)
		doctorFails(t, test.step, test.fix, public, "--key", key)
	}
	doctorFails(t, "read the resource document", "--public-url "+s.URL, s.URL)
	doctorFails(t, "reach the server", "use http://", "https://"+s.Addr)
	wantOneLine(t, "not a server's address; write it as http://", "doctor", s.Addr)
	s.Stop()
	doctorFails(t, "reach the server", "is running", s.URL)
}
