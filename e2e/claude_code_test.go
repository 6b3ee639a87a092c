package e2e

import (
	"html"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// offline reports whether loopback is the only network. If not, it runs the
// test again in a network namespace where it is.
func offline(t *testing.T) bool {
	interfaces, err := net.Interfaces()
	noError(t, err)
	if !slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		return true
	}
	unshare, ip := program(t, "unshare"), program(t, "ip")
	if exec.Command(unshare, "--map-root-user", "--net", "true").Run() != nil {
		corpus.Missing(t, "permission to create a network namespace")
	}
	again := exec.CommandContext(t.Context(), unshare, "--map-root-user", "--net", "sh", "-c", `"$0" link set lo up && exec "$@"`,
		ip, os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), "E2E_BINARY="+harness.Binary, "TEST_STORE=") // no database can be reached from there
	prints(t, again, "--- PASS: "+t.Name()+" ")
	return false
}

func TestClaudeCodeConnects(t *testing.T) {
	binary := npmFile(t, "@anthropic-ai/claude-code-linux-*/claude")
	program(t, "nginx")
	if !offline(t) {
		return
	}
	eachDeployment(t, func(t *testing.T, d *deployment) {
		home := t.TempDir()
		claude := func(args ...string) *exec.Cmd { return d.client(t, home, binary, append([]string{"mcp"}, args...)...) }
		add := func(name string, args ...string) {
			prints(t, claude(append([]string{"add", "--transport", "http", name, d.mcpURL()}, args...)...), "Added")
		}
		const connected = `: \S+ \(HTTP\) - \S+ Connected`

		// "list" exits with 0 whatever it finds, so its words decide.
		add("keyed", "--header", "x-api-key: "+d.Admin.NewKey().Key)
		add("wrong", "--header", "x-api-key: osk_wrong")
		add("draftgate")
		prints(t, claude("list"), `keyed`+connected+`\nwrong: .*(Failed|Needs auth).*\ndraftgate: .*Needs auth`)

		logIn(t, claude("login", "draftgate", "--no-browser"), d.Admin)
		prints(t, claude("list"), "draftgate"+connected)
		grant := d.Admin.Must("GET", "/api/v1/grants", nil).Get("grants.0")
		if scopes := grant.Get("scopes").Raw; scopes != `["metadata:read","metadata:write","automation:flow:write","data:read","data:draft"]` {
			t.Errorf("granted %s", scopes)
		}

		d.Restart()
		spent := expireClaudeToken(t, home)
		prints(t, claude("list"), "draftgate"+connected)
		if expireClaudeToken(t, home) == spent {
			t.Error("Claude Code did not refresh its token")
		}

		d.Admin.Must("DELETE", "/api/v1/grants/"+grant.Get("id").Str, nil)
		prints(t, claude("list"), `draftgate: .*Needs auth`)
	})
}

func TestClaudeCodeInstallsThePlugin(t *testing.T) {
	binary := npmFile(t, "@anthropic-ai/claude-code-linux-*/claude")
	program(t, "curl")
	if !offline(t) {
		return
	}
	s, home := harness.Start(t), t.TempDir()
	d := &deployment{Server: s, public: s.URL}
	steps := regexp.MustCompile(`(mkdir -p .*)\nclaude (mcp login [a-z:]+)`).FindStringSubmatch(html.UnescapeString(s.Admin.Do("GET", "/console/connect", nil).Body))
	if steps == nil {
		t.Fatal("the Connect page does not offer the plugin")
	}
	prints(t, d.client(t, home, "/bin/sh", "-c", steps[1]), "")
	prints(t, d.client(t, home, binary, "plugin", "validate", "--strict", filepath.Join(home, ".claude", "skills", "draftgate")), `(?s)skills: draftgate.*Validation passed`)
	logIn(t, d.client(t, home, binary, append(strings.Fields(steps[2]), "--no-browser")...), s.Admin)
	prints(t, d.client(t, home, binary, "mcp", "list"), `draftgate: \S+ \(HTTP\) - \S+ Connected`)
}

// logIn plays the person at a terminal: it consents at the address that the
// command prints, and pastes back the one that the browser ends on.
func logIn(t *testing.T, login *exec.Cmd, person *harness.Client) {
	terminal, err := pty.StartWithSize(login, &pty.Winsize{Rows: 50, Cols: 2000})
	noError(t, err)
	defer func() { _ = terminal.Close() }()
	address := regexp.MustCompile(`(?s)(http[!-~]+/oauth/authorize\?[!-~]+).*paste`)
	var screen []byte
	for chunk := make([]byte, 4096); !address.Match(screen); {
		n, err := terminal.Read(chunk)
		if screen = append(screen, chunk[:n]...); err != nil {
			t.Fatalf("no address to open: %v\n%s", err, screen)
		}
	}
	_, err = io.WriteString(terminal, person.Consent(string(address.FindSubmatch(screen)[1])).String()+"\r")
	noError(t, err)
	rest, _ := io.ReadAll(terminal) // ends in an error once the command has exited
	if err := login.Wait(); err != nil {
		t.Fatalf("login: %v\n%s%s", err, screen, rest)
	}
}

// expireClaudeToken makes Claude Code believe that its access token has run
// out, and returns its refresh token.
func expireClaudeToken(t *testing.T, home string) string {
	path := filepath.Join(home, ".claude", ".credentials.json")
	saved, err := os.ReadFile(path)
	noError(t, err)
	noError(t, os.WriteFile(path, regexp.MustCompile(`"expiresAt":\s*\d+`).ReplaceAll(saved, []byte(`"expiresAt":1000`)), 0o600))
	return gjson.GetBytes(saved, "mcpOAuth.draftgate*.refreshToken").Str
}
