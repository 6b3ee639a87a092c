package people

import (
	"fmt"
	"strings"

	"github.com/draftgate/draftgate/internal/client/install"
)

// client is how to connect one MCP client.
type client struct {
	Name string
	// Steps say what to do with Snippet, which signs in through the browser.
	Steps, Snippet string
	// KeySteps and KeySnippet do the same with an API key, where the client takes one.
	KeySteps, KeySnippet string
	// Download is a file that the steps speak of.
	Download download
	// InCloud marks a client that calls from its vendor's servers.
	InCloud bool
}

type download struct{ Name, Path string }

func clients(origin, key string) []client {
	endpoint := origin + "/api/v1/mcp"
	header := fmt.Sprintf(`--header "x-api-key: %s"`, key)
	headers := fmt.Sprintf(",\n"+`      "headers": {"x-api-key": %q}`, key)
	config := func(section, members string) string {
		return fmt.Sprintf("{\n  %q: {\n    \"draftgate\": {\n      %s\n    }\n  }\n}", section, members)
	}
	claude := "claude mcp add --transport http draftgate " + endpoint
	codex := "codex mcp add draftgate --url " + endpoint
	inspector := "npx @modelcontextprotocol/inspector --server-url " + endpoint + " --transport http"
	cursor := fmt.Sprintf(`"url": %q`, endpoint)
	vsCode := `"type": "http",` + "\n      " + cursor
	remote := fmt.Sprintf(`"command": "npx",`+"\n      "+`"args": ["-y", "mcp-remote", %q`, endpoint)
	if strings.HasPrefix(origin, "http:") {
		remote += `, "--allow-http"`
	}
	const withKey = "Or with an API key:"
	return []client{
		{
			Name: "Claude Code", Steps: "Run this in a terminal, then allow access in the browser.", Snippet: claude + "\nclaude mcp login draftgate",
			KeySteps: withKey, KeySnippet: claude + " " + header,
		},
		{
			Name:    "Claude Code, as a plugin with the skill",
			Steps:   "Run this in a terminal, then allow access in the browser.",
			Snippet: "mkdir -p ~/.claude/skills && curl -fsS " + endpoint + "/plugin | tar -xz -C ~/.claude/skills\nclaude mcp login plugin:draftgate:draftgate",
		},
		{
			Name: "Claude Desktop", Download: download{"draftgate.mcpb", "/api/v1/mcp/bundle"},
			Steps: "Create an API key on this page, open the bundle, and paste the key when Claude Desktop asks. The bundle is for " +
				install.Platform() + ". On another kind of computer, install Draftgate there and make the bundle with this command.",
			Snippet: "draftgate bundle --url " + origin,
		},
		{
			Name: "claude.ai", InCloud: true,
			Steps: "Under Settings, Connectors, choose Add custom connector and paste this address.", Snippet: endpoint,
		},
		{
			Name: "Cursor", Steps: "Put this in ~/.cursor/mcp.json.", Snippet: config("mcpServers", cursor),
			KeySteps: withKey, KeySnippet: config("mcpServers", cursor+headers),
		},
		{
			Name: "VS Code", Steps: "Put this in .vscode/mcp.json.", Snippet: config("servers", vsCode),
			KeySteps: withKey, KeySnippet: config("servers", vsCode+headers),
		},
		{Name: "ChatGPT", InCloud: true, Steps: "Turn on developer mode and create an app with this address.", Snippet: endpoint},
		{
			Name: "Codex", Steps: "Run this in a terminal. Versions 0.143 and 0.144 cannot finish signing in, and need a key.", Snippet: codex + "\ncodex mcp login draftgate",
			KeySteps: withKey, KeySnippet: "export DRAFTGATE_KEY=" + key + "\n" + codex + " --bearer-token-env-var DRAFTGATE_KEY",
		},
		{
			Name: "Gemini CLI", Steps: "Run this in a terminal, then type /mcp auth draftgate in Gemini.", Snippet: "gemini mcp add --transport http draftgate " + endpoint,
			KeySteps: "Or with an API key, in .gemini/settings.json:", KeySnippet: config("mcpServers", fmt.Sprintf(`"httpUrl": %q`, endpoint)+headers),
		},
		{Name: "MCP Inspector", Steps: "Run this in a terminal.", Snippet: inspector, KeySteps: withKey, KeySnippet: inspector + " " + header},
		{
			Name: "An MCP registry", Download: download{"server.json", "/api/v1/mcp/server.json"},
			Steps: "This file lists the server in a registry, from which your team's clients can add it. Publish it with this command.", Snippet: "mcp-publisher publish server.json",
		},
		{
			Name:  "Clients that only start a command (stdio)",
			Steps: "Put this in the client's configuration, such as Claude Desktop's claude_desktop_config.json.", Snippet: config("mcpServers", remote+"]"),
			KeySteps:   "Or with an API key and no Node.js:",
			KeySnippet: config("mcpServers", fmt.Sprintf(`"command": "draftgate",`+"\n      "+`"args": ["stdio", "--url", %q],`+"\n      "+`"env": {"DRAFTGATE_KEY": %q}`, origin, key)),
		},
	}
}
