package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

const modernVersion = "2026-07-28"

// modern sends a request as clients of the handshake-free revision do. members are those of params.
func modern(c *harness.Client, version, method, members string) harness.Response {
	params := fmt.Sprintf(`{"_meta":{"io.modelcontextprotocol/protocolVersion":%q,"io.modelcontextprotocol/clientCapabilities":{}}%s}`, version, members)
	return c.With("MCP-Protocol-Version", version).With("Mcp-Method", method).RPC(method, params)
}

func TestTransport(t *testing.T) {
	s := harness.Start(t, "--allow-origin", "http://localhost:6274")
	agent := s.Admin.NewKey()
	ping := harness.Message("ping", nil)

	t.Run("both eras carry the instructions", func(t *testing.T) {
		answers := []harness.Response{modern(agent, modernVersion, "server/discover", "")}
		for _, version := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"} {
			answer := agent.RPC("initialize", `{"protocolVersion":"`+version+`","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
			if answer.Get("result.protocolVersion").Str != version {
				t.Errorf("%s: %v", version, answer)
			}
			answers = append(answers, answer)
		}
		for _, surface := range []string{"ask", "build"} {
			answers = append(answers, modern(agent.On(surface), modernVersion, "server/discover", ""))
		}
		for _, answer := range answers {
			instructions := answer.Get("result.instructions").Str
			if !strings.Contains(instructions, "publish") || len(instructions) > 2048 {
				t.Errorf("instructions: %v", answer)
			}
			if answer.Header.Get("Mcp-Session-Id") != "" || answer.Get("result.capabilities.tools.listChanged").Bool() || !answer.Get("result.capabilities.tools").Exists() {
				t.Errorf("the server claims state that it does not keep: %v %v", answer.Header, answer)
			}
		}
	})

	t.Run("protocol errors", func(t *testing.T) {
		for name, c := range map[string]struct {
			got          harness.Response
			status, code int
		}{
			"unknown version":     {modern(agent, "2099-01-01", "tools/list", ""), 400, -32022},
			"contradicting name":  {modern(agent.With("Mcp-Name", "list_objects"), modernVersion, "tools/call", `,"name":"get_context"`), 400, -32020},
			"unknown method":      {modern(agent, modernVersion, "no/such", ""), 404, -32601},
			"unknown tool":        {agent.Do("POST", agent.MCPPath, harness.ToolCall("publish", nil)), 200, -32602},
			"malformed message":   {agent.Do("POST", agent.MCPPath, `{"jsonrpc":`), 400, -32700},
			"malformed arguments": {agent.Do("POST", agent.MCPPath, harness.ToolCall("get_context", `{"a":tru}`)), 400, -32700},
			"arguments twice":     {agent.RPC("tools/call", `{"name":"get_context","arguments":{},"arguments":{"a":1}}`), 200, -32600},
		} {
			if c.got.Status != c.status || int(c.got.Get("error.code").Int()) != c.code {
				t.Errorf("%s: got %v, want %d with %d", name, c.got, c.status, c.code)
			}
		}
		if got := modern(agent, "2099-01-01", "tools/list", ""); !strings.Contains(got.Get("error.data").Raw, modernVersion) {
			t.Errorf("the supported versions are not named: %v", got)
		}
	})

	t.Run("a notification gets an empty 202", func(t *testing.T) {
		got := agent.Do("POST", agent.MCPPath, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
		if got.Status != http.StatusAccepted || got.Body != "" {
			t.Error(got)
		}
	})

	t.Run("only POST is served, and never as a stream", func(t *testing.T) {
		for _, method := range []string{"GET", "DELETE", "PUT"} {
			if got := agent.Do(method, agent.MCPPath, nil); got.Status != http.StatusMethodNotAllowed {
				t.Errorf("%s: %v", method, got)
			}
		}
		for _, accept := range []string{"*/*", "application/json", "text/event-stream, application/json"} {
			for _, path := range []string{agent.MCPPath, agent.MCPPath + "/"} {
				got := agent.With("Accept", accept).Do("POST", path, ping)
				if got.Status != http.StatusOK || got.Header.Get("Content-Type") != "application/json" {
					t.Errorf("%s with %s: %v", path, accept, got)
				}
			}
		}
		if got := modern(agent, modernVersion, "subscriptions/listen", `,"notifications":{}`); got.Status >= 500 || got.Header.Get("Content-Type") != "application/json" {
			t.Error(got)
		}
	})

	t.Run("a cookie is no credential", func(t *testing.T) {
		if got := s.Admin.RPC("ping", nil); got.Status != http.StatusUnauthorized {
			t.Error(got)
		}
	})

	t.Run("a missing scope is a 403 that names it", func(t *testing.T) {
		got := agent.Do("POST", agent.MCPPath, harness.ToolCall("create_record", nil))
		challenge := got.Header.Get("WWW-Authenticate")
		if got.Status != http.StatusForbidden || !strings.Contains(challenge, `error="insufficient_scope", resource_metadata=`) || !strings.Contains(challenge, "data:write") {
			t.Error(got, challenge)
		}
	})

	t.Run("no page answers for an unknown discovery document", func(t *testing.T) {
		if got := s.Anonymous().Do("GET", "/.well-known/openid-configuration", nil); got.Status != http.StatusNotFound {
			t.Error(got)
		}
	})

	t.Run("origins and hosts", func(t *testing.T) {
		for header, want := range map[[2]string]int{
			{"Origin", s.URL}: 200, {"Origin", "http://localhost:6274"}: 200, {"Host", "localhost:1"}: 200,
			{"Origin", "https://other.example"}: 403, {"Origin", "null"}: 403, {"Host", "other.example"}: 403,
		} {
			if got := agent.With(header[0], header[1]).RPC("ping", nil); got.Status != want {
				t.Errorf("%v: %v", header, got)
			}
		}
	})

	t.Run("CORS comes before authentication", func(t *testing.T) {
		page := s.Anonymous().With("Origin", "http://localhost:6274")
		preflight := page.With("Access-Control-Request-Method", "POST").Do("OPTIONS", page.MCPPath, nil)
		for _, header := range []string{"Authorization", "Content-Type", "x-api-key", "MCP-Protocol-Version", "Mcp-Method", "Mcp-Name"} {
			if preflight.Status != http.StatusNoContent || !strings.Contains(preflight.Header.Get("Access-Control-Allow-Headers"), header) {
				t.Errorf("%s is not allowed: %v", header, preflight.Header)
			}
		}
		if got := page.RPC("ping", nil); got.Status != 401 || got.Header.Get("Access-Control-Expose-Headers") != "WWW-Authenticate" || got.Header.Get("Access-Control-Allow-Origin") != "http://localhost:6274" {
			t.Error(got, got.Header)
		}
	})

	t.Run("the tool list is stable and private", func(t *testing.T) {
		first, second := modern(agent, modernVersion, "tools/list", ""), modern(agent, modernVersion, "tools/list", "")
		if first.Body != second.Body || first.Get("result.cacheScope").Str != "private" || first.Get("result.tools.#").Int() == 0 {
			t.Error(first)
		}
	})

	t.Run("an answer is whole in both forms, and a refusal is text alone", func(t *testing.T) {
		named := agent.With("Mcp-Name", "get_context")
		for _, got := range []harness.Response{agent.RPC("tools/call", `{"name":"get_context"}`), modern(named, modernVersion, "tools/call", `,"name":"get_context","arguments":{}`)} {
			if text := got.Get("result.content.0.text").Str; !strings.Contains(text, harness.AdminEmail) || text != got.Get("result.structuredContent").Raw {
				t.Error(got)
			}
		}
		refused := agent.Do("POST", agent.MCPPath, harness.ToolCall("describe_object", `{"objectNane":"a\"\\é"}`))
		want := `{"ok":false,"code":"invalid","errors":["objectNane: unknown key; did you mean \"objectName\"?"]}`
		if !refused.Get("result.isError").Bool() || refused.Get("result.structuredContent").Exists() || refused.Get("result.content.0.text").Str != want {
			t.Error(refused)
		}
	})

	t.Run("a batch is answered in order where the revision has batches", func(t *testing.T) {
		call := func(id int, tool string) string {
			return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q}}`, id, tool)
		}
		const notification = `{"jsonrpc":"2.0","method":"notifications/initialized"}`
		batch := "[" + call(1, "get_context") + "," + notification + "," + call(2, "create_record") + `,{"jsonrpc":"2.0","id":3,"method":"ping"}]`
		got := agent.With("MCP-Protocol-Version", "2025-03-26").Do("POST", agent.MCPPath, batch)
		if got.Get("#.id").Raw != "[1,2,3]" || !got.Get("0.result.structuredContent.user").Exists() || !strings.Contains(got.Get("1.error.message").Str, "data:write") {
			t.Error(got)
		}
		if got := agent.Do("POST", agent.MCPPath, "["+notification+"]"); got.Status != http.StatusAccepted {
			t.Error(got)
		}
		if got := agent.With("MCP-Protocol-Version", "2025-06-18").Do("POST", agent.MCPPath, batch); got.Status != http.StatusBadRequest {
			t.Error(got)
		}
	})

	t.Run("an id that is an object runs nothing", func(t *testing.T) {
		for _, method := range []string{"tools/call", "tools/list"} {
			got := agent.Do("POST", agent.MCPPath, `{"jsonrpc":"2.0","id":{"content":[]},"method":"`+method+`","params":{"name":"get_context"}}`)
			if got.Get("result").Exists() || strings.Contains(got.Body, harness.AdminEmail) {
				t.Error(got)
			}
		}
	})

	t.Run("the ask agent challenges for no authoring scope", func(t *testing.T) {
		if got := s.Anonymous().On("ask").RPC("ping", nil).Header.Get("WWW-Authenticate"); !strings.HasSuffix(got, `scope="data:read data:draft"`) {
			t.Error(got)
		}
	})

	t.Run("a request's id comes back as it was sent", func(t *testing.T) {
		for _, id := range []string{`9007199254740993`, `"\"content\":[]"`} {
			got := agent.Do("POST", agent.MCPPath, `{"jsonrpc":"2.0","id":`+id+`,"method":"tools/call","params":{"name":"get_context"}}`)
			if got.Get("id").Raw != id || !got.Get("result.structuredContent.user").Exists() {
				t.Error(got)
			}
		}
	})
}

func TestPublishedAddressesComeFromThePublicURL(t *testing.T) {
	s := harness.Start(t, "--public-url", "https://Gate.Example.com:443/")
	proxied := s.Anonymous().With("Host", "gate.example.com").With("X-Forwarded-Host", "other.example").With("X-Forwarded-Proto", "http")
	want := `resource_metadata="https://gate.example.com/.well-known/oauth-protected-resource/api/v1/mcp"`
	if got := proxied.RPC("ping", nil); !strings.Contains(got.Header.Get("WWW-Authenticate"), want) {
		t.Error(got, got.Header)
	}
	if got := s.Admin.NewKey().With("Host", "gate.example.com").RPC("ping", nil); got.Status != http.StatusOK {
		t.Error(got)
	}
}

func TestMCPCanBeTurnedOff(t *testing.T) {
	s := harness.StartWith(t, &harness.Server{Env: []string{"OS_MCP_SERVER_ENABLED=false"}})
	agent := s.Admin.NewKey()
	for _, got := range []harness.Response{agent.RPC("ping", nil), agent.On("ask").RPC("ping", nil), agent.Do("GET", "/api/v1/mcp/skill", nil)} {
		if got.Status != http.StatusNotFound {
			t.Error(got)
		}
	}
	if agent.Must("GET", "/api/v1/drafts", nil); strings.Contains(s.Output(), "claude mcp add") {
		t.Error("the server still tells how to connect")
	}
}
