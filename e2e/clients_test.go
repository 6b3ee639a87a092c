package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// deployment is a server as clients see it.
type deployment struct {
	*harness.Server
	public string
	// caFile and transport trust its certificate, if it has one.
	caFile    string
	transport http.RoundTripper
}

func (d *deployment) mcpURL() string { return d.public + "/api/v1/mcp" }

// eachDeployment runs a test against the server itself, and behind nginx with TLS.
func eachDeployment(t *testing.T, test func(*testing.T, *deployment), flags ...string) {
	t.Run("direct", func(t *testing.T) {
		s := harness.Start(t, flags...)
		test(t, &deployment{Server: s, public: s.URL, transport: http.DefaultTransport})
	})
	t.Run("nginx", func(t *testing.T) { test(t, behindNginx(t, flags)) })
}

// behindNginx uses the configuration that the manual gives.
func behindNginx(t *testing.T, flags []string) *deployment {
	nginx, dir := program(t, "nginx"), t.TempDir()
	manual, err := os.ReadFile(filepath.Join(corpus.Root(), "docs", "deployment.md"))
	noError(t, err)
	site := regexp.MustCompile("(?s)```nginx\n(.*?)```").FindSubmatch(manual)[1]

	// A test server lends its certificate, and holds a free port until nginx needs it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	addr, roots := lender.Listener.Addr().String(), x509.NewCertPool()
	roots.AddCert(lender.Certificate())
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	noError(t, err)
	d := &deployment{
		Server: harness.Start(t, append([]string{"--public-url", lender.URL, "--trusted-proxy", "127.0.0.1/32"}, flags...)...),
		public: lender.URL, caFile: filepath.Join(dir, "cert.pem"),
		transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}},
	}
	// "user" applies only under root, and keeps nginx from giving the folder away.
	for name, content := range map[string][]byte{
		"cert.pem": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		"key.pem":  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		"nginx.conf": fmt.Appendf(nil, `user root; daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
			http {
				access_log off;
				client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
				%s
			}`, strings.NewReplacer("443", addr, "/etc/ssl/gate.pem", "cert.pem", "/etc/ssl/gate.key", "key.pem", "127.0.0.1:8787", d.Addr).Replace(string(site))),
	} {
		noError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	lender.Close()
	proxy := exec.CommandContext(t.Context(), nginx, "-p", dir, "-c", "nginx.conf", "-e", "stderr")
	proxy.Stderr = t.Output()
	noError(t, proxy.Start())
	t.Cleanup(func() { _ = proxy.Wait() }) // the test's context has killed it
	harness.Eventually(t, "nginx listens", func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	})
	return d
}

func program(t *testing.T, name string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	corpus.Missing(t, name)
	return ""
}

// npmFile finds a file of the packages that clients/package.json pins.
func npmFile(t *testing.T, pattern string) string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(corpus.Root(), "e2e", "clients", "node_modules", pattern))
	if err != nil || len(found) == 0 {
		corpus.Missing(t, "npm ci --prefix e2e/clients --ignore-scripts")
	}
	return found[0]
}

// client returns a run of a program that knows nothing of this machine but home.
func (d *deployment) client(t *testing.T, home, path string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	if d.caFile != "" {
		cmd.Env = append(cmd.Env, "NODE_EXTRA_CA_CERTS="+d.caFile, "SSL_CERT_FILE="+d.caFile)
	}
	return cmd
}

func TestTypeScriptClientsConsentRefreshAndLoseAccess(t *testing.T) {
	node := program(t, "node")
	npmFile(t, "@modelcontextprotocol/client")
	eachDeployment(t, func(t *testing.T, d *deployment) {
		for _, client := range []string{"sdk", "client"} {
			cmd := d.client(t, t.TempDir(), node, filepath.Join(corpus.Root(), "e2e", "clients", "session.js"), client, d.mcpURL())
			cmd.Env = append(cmd.Env, "COOKIE="+d.Admin.Header.Get("Cookie"))
			prints(t, cmd, "finished")
		}
	})
}

func TestConformanceScenarios(t *testing.T) {
	node, suite := program(t, "node"), npmFile(t, "@modelcontextprotocol/conformance/dist/index.js")
	if exec.Command(node, "-e", "process.exit(parseInt(process.versions.node) < 22 ? 1 : 0)").Run() != nil {
		corpus.Missing(t, "Node.js 22 or later")
	}
	// The suite cannot send a key, so it calls through a relay that adds one.
	var upstream atomic.Pointer[httputil.ReverseProxy]
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { upstream.Load().ServeHTTP(w, r) }))
	defer relay.Close()
	eachDeployment(t, func(t *testing.T, d *deployment) {
		target, err := url.Parse(d.public)
		noError(t, err)
		key := d.Admin.NewKey(harness.AllScopes...).Key
		upstream.Store(&httputil.ReverseProxy{Transport: d.transport, Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host
			r.Out.Header.Set("X-Api-Key", key)
		}})
		for _, scenario := range []string{"server-initialize", "ping", "tools-list", "resources-list", "prompts-list", "dns-rebinding-protection"} {
			prints(t, d.client(t, t.TempDir(), node, suite, "server", "--url", relay.URL+"/api/v1/mcp", "--scenario", scenario), `Passed: [1-9]\d*/\d+, 0 failed`)
		}
	}, "--allow-origin", relay.URL)
}

func TestDoctorPassesASoundDeployment(t *testing.T) {
	eachDeployment(t, func(t *testing.T, d *deployment) {
		prints(t, d.client(t, t.TempDir(), harness.Binary, "doctor", d.public, "--key", d.Admin.NewKey().Key), `(?s)ok +list the tools.*use draftgate stdio`)
		if d.caFile != "" {
			doctorFails(t, "reach the server", "certificate for this name", d.public)
		}
	})
}
