// Package install makes the files with which a client connects in one step: a Claude Code plugin, a
// Claude Desktop bundle, and the server.json of MCP registries. Each names one server, and holds no key.
package install

import (
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	name    = "draftgate"
	title   = "Draftgate"
	summary = "Draft business apps for a person to publish, and work with their records."
	license = "Apache-2.0"
)

// Server is what the files say of a deployment.
type Server struct {
	// Endpoint is the address of its MCP endpoint.
	Endpoint string
	Version  string
}

// about is what a plugin's and a bundle's manifests have in common.
type about struct {
	Name        string `json:"name"`
	Version     string `json:"version"`
	Description string `json:"description"`
	License     string `json:"license"`
	Author      author `json:"author"`
}

type author struct {
	Name string `json:"name"`
}

func (s Server) about() about {
	return about{name, s.semanticVersion(), summary, license, author{title}}
}

// semanticVersion is the version in the form that every manifest demands. A build from a checkout may have none.
func (s Server) semanticVersion() string {
	if version := strings.TrimPrefix(s.Version, "v"); regexp.MustCompile(`^\d+\.\d+\.\d+`).MatchString(version) {
		return version
	}
	return "0.0.0"
}

// remote is a server that a client reaches over HTTP.
type remote struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

func encode(manifest any) ([]byte, error) { return json.Marshal(manifest, jsontext.WithIndent("  ")) }

// WriteRegistryEntry writes server.json.
func (s Server) WriteRegistryEntry(w io.Writer) error {
	return json.MarshalWrite(w, struct {
		Schema      string   `json:"$schema"`
		Name        string   `json:"name"`
		Title       string   `json:"title"`
		Description string   `json:"description"`
		Version     string   `json:"version"`
		Remotes     []remote `json:"remotes"`
	}{
		"https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json",
		s.namespace() + "/" + name, title, summary, s.semanticVersion(), []remote{{"streamable-http", s.Endpoint}},
	}, jsontext.WithIndent("  "))
}

// namespace is the server's host name backwards. A registry lets whoever owns that name publish under it.
func (s Server) namespace() string {
	address, err := url.Parse(s.Endpoint)
	if err != nil {
		return name
	}
	labels := strings.FieldsFunc(address.Hostname(), func(r rune) bool { return r == '.' || r == ':' })
	slices.Reverse(labels)
	return strings.Join(labels, ".")
}
