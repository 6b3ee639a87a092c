package e2e

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestStdioRelaysBothProtocolsAndOutlivesFailures(t *testing.T) {
	s := harness.Start(t)
	cmd := harness.Command("stdio", "--url", s.URL)
	cmd.Env = append(cmd.Env, "DRAFTGATE_KEY="+s.Admin.NewKey().Key+"\n")
	in, err := cmd.StdinPipe()
	noError(t, err)
	out, err := cmd.StdoutPipe()
	noError(t, err)
	noError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Process.Kill() }) // only a failed test leaves it running
	answers := bufio.NewReader(out)
	expect := func(lines, path, want string) {
		t.Helper()
		_, err := io.WriteString(in, lines+"\r\n")
		noError(t, err)
		answer, err := answers.ReadString('\n')
		if got := gjson.Get(answer, path).String(); err != nil || !gjson.Valid(answer) || !strings.Contains(got, want) {
			t.Fatalf("%.200s: want %q at %s of %.2000s (%v)", lines, want, path, answer, err)
		}
	}
	const failure = `[id,error.message]`
	context := harness.ToolCall("get_context", nil)

	expect(harness.Message("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`), "result.protocolVersion", "2025-06-18")
	expect(`{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n\n"+harness.Message("tools/list", nil), "result.tools.#.name", "create_metadata")
	expect(`{"jsonrpc":"2.0","id":"modern","method":"tools/call","params":{"name":"get_context","_meta":{`+
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`,
		"[id,result.structuredContent.principalKind]", `["modern","agent"]`)

	expect(`{"jsonrpc":`, "error.code", "-32700")
	expect(harness.ToolCall("get_context", `{"x":"`+strings.Repeat("x", 5<<20)+`"}`), failure, `[1,"the message is over the limit of 4 MiB`)
	expect(harness.ToolCall("create_record", nil), "error.message", "data:write")

	s.Stop()
	expect(context, failure, `[1,"cannot reach the server`)
	s.Restart()
	expect(context, "result.structuredContent.principalKind", "agent")

	s.Admin.Must("DELETE", "/api/v1/keys/"+s.Admin.Must("GET", "/api/v1/keys", nil).Get("keys.0.id").Str, nil)
	expect(context, failure, `[1,"the server answered 401 Unauthorized: the API key is unknown, revoked`)

	noError(t, in.Close())
	noError(t, cmd.Wait())
}
