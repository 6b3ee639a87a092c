package mcp

import (
	"context"
	"log/slog"
	"net/http"
	"sync"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/tools"
)

type surface struct {
	endpoint  *Endpoint
	path      string
	transport func() *server.StreamableHTTPServer
}

func (e *Endpoint) surfaces() []*surface {
	s := &surface{endpoint: e, path: Path}
	s.transport = sync.OnceValue(s.newTransport)
	return []*surface{s}
}

func (s *surface) newTransport() *server.StreamableHTTPServer {
	hooks := &server.Hooks{}
	hooks.AddBeforeCallTool(routeToolCall)
	hooks.AddAfterListTools(noteToolList)
	protocol := server.NewMCPServer("draftgate", s.endpoint.cfg.Version,
		server.WithHooks(hooks),
		server.WithToolCapabilities(false),
		server.WithPromptCapabilities(false),
		server.WithResourceCapabilities(false, false),
		server.WithInstructions("You draft; a person publishes."),
	)
	protocol.AddTool(mcpgo.Tool{Name: acceptedTool}, acceptToolCall)
	return server.NewStreamableHTTPServer(protocol, server.WithStateLess(true), server.WithDisableStreaming(true), server.WithStreamableHTTPLogger(slog.Default()))
}

func (s *surface) find(_ context.Context, _ *access.Principal, name string) (*tools.Tool, error) {
	return s.endpoint.byName[name], nil
}

func (s *surface) offered(context.Context, *access.Principal) ([]*tools.Tool, error) {
	return s.endpoint.tools, nil
}

func (e *Endpoint) serveSkill(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) }
