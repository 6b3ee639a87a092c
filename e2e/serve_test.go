package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/bolt"
)

func TestFirstStart(t *testing.T) {
	s := harness.Launch(t, &harness.Server{Data: filepath.Join(t.TempDir(), "data")})
	for _, want := range []string{"claude mcp add --transport http draftgate " + s.URL + "/api/v1/mcp\n", s.URL + "/console/setup?token="} {
		if !strings.Contains(s.Output(), want) {
			t.Errorf("%q is not printed:\n%s", want, s.Output())
		}
	}
	if got := s.Anonymous().With("Host", "10.0.0.5").Do("GET", "/healthz", nil); got.Status != http.StatusOK {
		t.Error(got)
	}
	s.Stop()
	err := filepath.Walk(s.Data, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("others may read %s (%v)", path, info.Mode())
		}
		return err
	})
	noError(t, err)
}

func TestHelpAndVersionAreWhereOneLooks(t *testing.T) {
	for args, want := range map[string]string{"": "Commands:", "help": "Commands:", "help backup": "--database-url", "version": "draftgate ", "--version": "draftgate "} {
		expectCommand(t, strings.Fields(args), 0, want)
	}
}

func TestLogsHoldNoSecret(t *testing.T) {
	s := harness.Start(t)
	agent, token := s.Admin.NewKey(), s.Admin.NewToken()
	agent.MustTool("get_context", nil)
	token.MustTool("get_context", nil)
	s.Anonymous().Do("POST", "/api/v1/auth/login", `{"email":"admin@example.com","password":"a wrong password"}`)
	s.Stop()
	_, session, _ := strings.Cut(s.Admin.Header.Get("Cookie"), "=")
	for _, secret := range []string{harness.Password, "a wrong password", agent.Key, session, strings.TrimPrefix(token.Header.Get("Authorization"), "Bearer ")} {
		if strings.Contains(s.Output(), secret) {
			t.Errorf("%q is in the log", secret)
		}
	}
}

func TestStartIsRefusedInOneLine(t *testing.T) {
	running := harness.StartWith(t, &harness.Server{Data: filepath.Join(t.TempDir(), "data")})
	unused := filepath.Join(t.TempDir(), "unused")
	serve := func(flags ...string) []string {
		return append([]string{"serve", "--addr", "127.0.0.1:0", "--data", unused}, flags...)
	}
	wantOneLine(t, "already in use", serve("--addr", running.Addr)...)
	wantOneLine(t, "another process has it open", serve("--data", running.Data)...)
	wantOneLine(t, "--public-url must be an origin", serve("--public-url", "example.com/path")...)
	for _, flag := range []string{
		"--public-url=http://127.0.0.1:99999", "--addr=8787", "--secret-key=short", "--allow-origin=localhost:6274", "--allow-origin=https://*.example.com",
		"--token-lifetime=0s", "--refresh-grace=-1m", "--audit-retention=-1h",
	} {
		name, _, _ := strings.Cut(flag, "=")
		wantOneLine(t, name, serve(flag)...)
	}
	wantOneLine(t, "--tls-cert", serve("--tls-cert", "no.pem", "--tls-key", "no.pem")...)
	// The running server's port speaks HTTP, not PostgreSQL.
	for url, cause := range map[string]string{
		"postgres://gate:hunter2@" + running.Addr + "/gate?connect_timeout=1": "cannot open the database",
		"postgres://gate:hunter2%@:x/gate":                                    "malformed",
		"mysql://gate:hunter2@/gate":                                          "malformed",
	} {
		if line := wantOneLine(t, cause, serve("--database-url", url)...); strings.Contains(line, "hunter2") {
			t.Errorf("the password is printed: %s", line)
		}
	}
	if _, err := os.Stat(unused); err == nil {
		t.Error("a refused start made a data folder")
	}

	running.Stop()
	file := filepath.Join(running.Data, "draftgate.db")
	db, err := bolt.Open(file)
	noError(t, err)
	if err := db.Update(t.Context(), func(tx store.Writer) error { tx.Put(store.FormatKey, []byte("999")); return nil }); err != nil || db.Close() != nil {
		t.Fatal(err)
	}
	wantOneLine(t, "newer Draftgate", serve("--data", running.Data)...)
	noError(t, os.Truncate(file, 5000))
	wantOneLine(t, "damaged", serve("--data", running.Data)...)
}

func TestMetricsAreServedApart(t *testing.T) {
	s := harness.Start(t, "--metrics-addr", "127.0.0.1:0")
	s.Admin.NewKey().MustTool("get_context", nil)
	if got := s.Admin.Do("GET", "/metrics", nil); got.Status != http.StatusNotFound {
		t.Errorf("the public address serves metrics: %v", got)
	}
	addr := regexp.MustCompile(`"serving metrics","addr":"([^"]+)"`).FindStringSubmatch(s.Output())[1]
	got := harness.NewClient(t, "http://"+addr).Do("GET", "/metrics", nil).Body
	for _, want := range []string{`draftgate_tool_call_seconds_count{code="",tool="get_context"} 1`, `draftgate_http_request_seconds_count{route="POST /api/v1/keys",status="201"} 1`} {
		if !strings.Contains(got, want) {
			t.Errorf("%s is missing from\n%s", want, got)
		}
	}
}
