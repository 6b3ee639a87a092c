package console

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/web"
)

// client is how to connect one MCP client.
type client struct {
	Name string
	// Steps say what to do with Snippet, which signs in through the browser.
	Steps, Snippet string
	// KeySteps and KeySnippet do the same with an API key, where the client takes one.
	KeySteps, KeySnippet string
	// InCloud marks a client that calls from its vendor's servers.
	InCloud bool
}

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
			Name: "claude.ai and Claude Desktop", InCloud: true,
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
			Name:  "Clients that only start a command (stdio)",
			Steps: "Put this in the client's configuration, such as Claude Desktop's claude_desktop_config.json.", Snippet: config("mcpServers", remote+"]"),
			KeySteps:   "Or with an API key and no Node.js:",
			KeySnippet: config("mcpServers", fmt.Sprintf(`"command": "draftgate",`+"\n      "+`"args": ["stdio", "--url", %q],`+"\n      "+`"env": {"DRAFTGATE_KEY": %q}`, origin, key)),
		},
	}
}

// credentials is the dot of the tables of keys and connected apps.
type credentials struct {
	Keys, Grants []*access.Credential
	// Owners names users by id. It is nil where all are the reader's own.
	Owners map[string]string
	// Back is the page to return to after revoking.
	Back string
}

func (c *Console) credentials(r *page.Request, back string) (list credentials, err error) {
	list.Back = back
	if list.Keys, err = c.app.Access.Keys(r.Context(), r.Human); err != nil {
		return list, err
	}
	list.Grants, err = c.app.Access.Grants(r.Context(), r.Human)
	return list, err
}

type connectView struct {
	Config
	Form        page.Form
	Minted      *access.MintedKey
	Clients     []client
	Reachable   bool
	Scopes      []access.Scope
	Packages    []string
	Credentials credentials
}

func (c *Console) connectPage(r *page.Request) error { return c.renderConnect(r, newKeyForm(), nil) }

func newKeyForm() page.Form {
	return page.Form{Values: url.Values{"scopes": access.DefaultScopes.Names(), "expiresInDays": {"90"}}}
}

func (c *Console) renderConnect(r *page.Request, form page.Form, minted *access.MintedKey) (err error) {
	key := "osk_YOUR_KEY"
	if minted != nil {
		key = minted.Key
	}
	view := connectView{
		Config: c.cfg, Form: form, Minted: minted, Clients: clients(c.cfg.PublicURL, key),
		Reachable: web.ReachableFromCloud(c.cfg.PublicURL), Scopes: r.Principal.Scopes.List(),
	}
	if view.Packages, err = c.app.Access.PackageChoices(r.Context(), r.Human); err != nil {
		return err
	}
	if view.Credentials, err = c.credentials(r, "/console/connect"); err != nil {
		return err
	}
	anothers := func(credential *access.Credential) bool { return credential.UserID != r.Principal.User.ID }
	view.Credentials.Keys = slices.DeleteFunc(view.Credentials.Keys, anothers)
	view.Credentials.Grants = slices.DeleteFunc(view.Credentials.Grants, anothers)
	return pages.Render(r, page.Page{Template: "connect", Title: "Connect an Agent", Section: "/console/connect", Data: view})
}

func (c *Console) mintKey(r *page.Request) error {
	key := access.NewKey{Name: r.PostFormValue("name"), Scopes: ticked(r, "scopes"), PackageID: r.PostFormValue("packageId")}
	if text := r.PostFormValue("expiresInDays"); text != "" {
		days, err := strconv.Atoi(text)
		if err != nil {
			return c.renderConnect(r, r.Refused(problem.Refuse(problem.Invalid, "expiresInDays", "is not a whole number; choose from the list")), nil)
		}
		key.ExpiresInDays = &days
	}
	minted, err := c.app.Access.CreateKey(r.Context(), r.Human, key)
	if err != nil {
		return c.renderConnect(r, r.Refused(err), nil)
	}
	return c.renderConnect(r, newKeyForm(), minted)
}

// ticked returns the chosen checkboxes. None is an empty list and not nil, which
// services read as "not given".
func ticked(r *page.Request, name string) []string { return append([]string{}, r.PostForm[name]...) }

func (c *Console) revokeKey(r *page.Request) error {
	if err := c.app.Access.RevokeKey(r.Context(), r.Human, r.PathValue("id")); err != nil {
		return err
	}
	return r.Redirect(localAddress(r.PostFormValue("back")), "The key is revoked.")
}

func (c *Console) revokeGrant(r *page.Request) error {
	if err := c.app.Access.RevokeGrant(r.Context(), r.Human, r.PathValue("id")); err != nil {
		return err
	}
	return r.Redirect(localAddress(r.PostFormValue("back")), "The app is disconnected.")
}
