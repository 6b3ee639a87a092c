package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestTheBundleIsValidAndConnects(t *testing.T) {
	t.Parallel()
	node, mcpb := program(t, "node"), npmFile(t, "@anthropic-ai/mcpb/dist/cli/cli.js")
	s := harness.Start(t)
	d := &deployment{Server: s, public: s.URL}
	if got := s.Anonymous().Do("GET", "/api/v1/mcp/bundle", nil); got.Status != http.StatusUnauthorized {
		t.Errorf("a stranger got %d", got.Status)
	}
	dir := t.TempDir()
	downloaded, made := filepath.Join(dir, "downloaded.mcpb"), filepath.Join(dir, "made.mcpb")
	noError(t, os.WriteFile(downloaded, []byte(s.Admin.Do("GET", "/api/v1/mcp/bundle", nil).Body), 0o600))
	prints(t, harness.Command("bundle", "--url", s.URL, "--out", made), "Wrote")
	first, err := os.Stat(downloaded)
	noError(t, err)
	if second, err := os.Stat(made); err != nil || first.Size() != second.Size() {
		t.Errorf("the command's bundle differs from the server's: %v", err)
	}

	unpacked := filepath.Join(dir, "unpacked")
	prints(t, d.client(t, dir, node, mcpb, "unpack", downloaded, unpacked), "unpacked")
	prints(t, d.client(t, dir, node, mcpb, "validate", filepath.Join(unpacked, "manifest.json")), "passes")

	// This is what Claude Desktop does with the manifest.
	raw, err := os.ReadFile(filepath.Join(unpacked, "manifest.json"))
	noError(t, err)
	config := gjson.Get(strings.NewReplacer(
		"${__dirname}", unpacked, "${user_config.url}", gjson.GetBytes(raw, "user_config.url.default").Str, "${user_config.key}", s.Admin.NewKey().Key,
	).Replace(string(raw)), "server.mcp_config")
	bridge := d.client(t, dir, config.Get("command").Str)
	for _, arg := range config.Get("args").Array() {
		bridge.Args = append(bridge.Args, arg.Str)
	}
	for name, value := range config.Get("env").Map() {
		bridge.Env = append(bridge.Env, name+"="+value.Str)
	}
	bridge.Stdin = strings.NewReader(harness.ToolCall("get_context", nil))
	prints(t, bridge, harness.AdminEmail)
}

func TestTheRegistryEntryNamesThePublicAddress(t *testing.T) {
	t.Parallel()
	got := harness.Start(t, "--public-url", "https://gate.example.com").Anonymous().Must("GET", "/api/v1/mcp/server.json", nil)
	if got.Get("name").Str != "com.example.gate/draftgate" || got.Get("remotes.0.url").Str != "https://gate.example.com/api/v1/mcp" {
		t.Error(got)
	}
}
