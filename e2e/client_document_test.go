package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestAClientIsKnownByItsDocument(t *testing.T) {
	t.Parallel()
	const callback = "com.example.app:/callback"
	var fetches atomic.Int32
	documents := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		id, more := "https://"+r.Host+r.URL.Path, ""
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/good", http.StatusFound)
			return
		case "/another":
			id += "x"
		case "/secret":
			more = `,"token_endpoint_auth_method":"client_secret_post"`
		case "/large":
			more = `,"logo_uri":"` + strings.Repeat("a", 6000) + `"`
		}
		_, _ = fmt.Fprintf(w, `{"client_id":%q,"client_name":"Notes <b>","redirect_uris":[%q]%s}`, id, callback, more)
	})
	site, unlisted := httptest.NewTLSServer(documents), httptest.NewTLSServer(documents)
	defer site.Close()
	defer unlisted.Close()
	roots := filepath.Join(t.TempDir(), "roots.pem")
	noError(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}), 0o600))
	s := harness.StartWith(t, &harness.Server{
		Env: []string{"SSL_CERT_FILE=" + roots, "DRAFTGATE_ALLOW_EGRESS=" + site.Listener.Addr().String(), "DRAFTGATE_ADVERTISE_CLIENT_DOCUMENTS=true"},
	})
	open := func(c *harness.Client, id, callback string) harness.Response {
		return c.Do("GET", strings.TrimPrefix(c.App(id, callback).AuthorizeURL, s.URL), nil)
	}

	if got := s.Anonymous().Must("GET", "/.well-known/oauth-authorization-server", nil); !got.Get("client_id_metadata_document_supported").Bool() {
		t.Error(got)
	}
	if got := open(s.Anonymous(), site.URL+"/good", callback); !strings.Contains(got.Header.Get("Location"), "/console/login") {
		t.Errorf("a stranger was not sent to sign in: %v", got)
	}
	if got := open(s.Admin, unlisted.URL+"/good", callback); got.Status != http.StatusBadRequest || !strings.Contains(got.Body, "--allow-egress") {
		t.Errorf("a loopback address was not refused: %v", got)
	}
	if fetches.Load() != 0 {
		t.Error("a document was fetched for a stranger, or past the guard")
	}
	for path, want := range map[string]string{
		"/moved": "status 302", "/another": "not its own address", "/secret": "none", "/large": "5 KiB", "/": "needs a path", "/a/../good": "needs a path",
	} {
		if got := open(s.Admin, site.URL+path, callback); got.Status != http.StatusBadRequest || !strings.Contains(got.Body, want) {
			t.Errorf("%s: %v", path, got)
		}
	}
	if got := open(s.Admin, site.URL+"/good", "https://other.example/callback"); got.Status != http.StatusBadRequest {
		t.Errorf("an unlisted redirect: %v", got)
	}
	if got := open(s.Admin, site.URL+"/good", callback); !strings.Contains(got.Body, "Notes &lt;b&gt;") || !strings.Contains(got.Body, site.Listener.Addr().String()) {
		t.Errorf("the consent page lacks the name or its site: %v", got)
	}

	app := s.Admin.App(site.URL+"/good", callback)
	code := s.Admin.Consent(app.AuthorizeURL).Query().Get("code")
	site.Close() // tokens do not depend on the client's site
	_, refreshToken := app.Redeem(code)
	agent, _ := app.Refresh(refreshToken)
	if got := agent.RPC("tools/call", `{"name":"get_context"}`); !got.Get("result.structuredContent.user").Exists() {
		t.Error(got)
	}
}
