package mcp

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/search"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/skill"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/tools"
)

const serverName = "draftgate"

// surface is one address of the endpoint. The main one serves every built-in
// tool; an agent's serves the tools of its skills and no others.
type surface struct {
	*Endpoint
	agent     skill.Surface
	path      string
	transport func() *server.StreamableHTTPServer
}

func (e *Endpoint) surfaces() []*surface {
	all := []*surface{{agent: skill.Both, path: web.MCPPath}, {agent: skill.Ask, path: web.MCPPath + "/ask"}, {agent: skill.Build, path: web.MCPPath + "/build"}}
	for _, s := range all {
		s.Endpoint, s.transport = e, sync.OnceValue(s.newTransport)
	}
	return all
}

func (s *surface) newTransport() *server.StreamableHTTPServer {
	hooks := &server.Hooks{}
	hooks.AddBeforeAny(refuseToolMessage)
	protocol := server.NewMCPServer(serverName, s.cfg.Version,
		server.WithHooks(hooks),
		server.WithToolCapabilities(false),
		server.WithPromptCapabilities(false),
		server.WithResourceCapabilities(false, false),
		server.WithExtensions(map[string]any{mcpgo.ExtensionSkills: struct{}{}}),
		server.WithInstructions(skill.Instructions(s.agent)),
	)
	servePrompts(protocol, hooks)
	serveResources(protocol, hooks)
	serveSkillFiles(protocol)
	return server.NewStreamableHTTPServer(protocol, server.WithStateLess(true), server.WithDisableStreaming(true), server.WithStreamableHTTPLogger(slog.Default()))
}

func (e *Endpoint) live(ctx context.Context) (live *catalog.Catalog, err error) {
	err = e.app.DB.View(ctx, func(tx store.Reader) (err error) {
		live, err = e.app.Catalogs.Live(tx)
		return err
	})
	return live, err
}

// offered returns the surface's tools, not yet cut down by the caller's scopes.
func (s *surface) offered(ctx context.Context, p *auth.Principal) ([]*tools.Tool, error) {
	if s.agent == skill.Both {
		return s.tools, nil
	}
	live, err := s.live(ctx)
	if err != nil {
		return nil, err
	}
	skills := skill.For(live, s.agent, p)
	candidates := slices.Clone(s.tools)
	if p.Scopes.Has(auth.ActionsExecute) && slices.ContainsFunc(skills, func(s *skill.Skill) bool { return !s.IsBuiltIn() }) {
		actions, err := tools.Actions(ctx, s.app, p)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, actions...)
	}
	return slices.DeleteFunc(candidates, func(tool *tools.Tool) bool { return !skill.AnyHasTool(skills, tool.Name) }), nil
}

// find returns the tool to call for a name, or nil if the name means nothing.
func (s *surface) find(ctx context.Context, p *auth.Principal, name string) (*tools.Tool, error) {
	builtIn := s.byName[name]
	if s.agent == skill.Both {
		return builtIn, nil
	}
	live, err := s.live(ctx)
	if err != nil {
		return nil, err
	}
	skills := skill.For(live, s.agent, p)
	isOffered := skill.AnyHasTool(skills, name)
	switch actionName, isAction := strings.CutPrefix(name, metadata.ActionToolPrefix); {
	case builtIn != nil && isOffered:
		return searchingWithin(builtIn, skill.Indexes(skills)), nil
	case builtIn != nil:
		return s.decline(live, p, builtIn), nil
	case isAction && isOffered:
		return tools.Action(s.app, actionName), nil
	}
	return nil, nil
}

// searchingWithin returns the tool with its searches narrowed to some objects, if there are any.
func searchingWithin(tool *tools.Tool, objects []string) *tools.Tool {
	narrowed := *tool
	narrowed.Call = func(ctx context.Context, p *auth.Principal, arguments []byte) (jsontext.Value, error) {
		return tool.Call(search.Within(ctx, objects), p, arguments)
	}
	return &narrowed
}

// decline stands in for a tool that the surface lacks, and says where it is served.
func (s *surface) decline(live *catalog.Catalog, p *auth.Principal, tool *tools.Tool) *tools.Tool {
	other := map[skill.Surface]skill.Surface{skill.Ask: skill.Build, skill.Build: skill.Ask}[s.agent]
	where := "the main endpoint, " + s.cfg.PublicURL + web.MCPPath
	if skill.AnyHasTool(skill.For(live, other, p), tool.Name) {
		where = "the " + string(other) + " agent, " + s.cfg.PublicURL + web.MCPPath + "/" + string(other)
	}
	declined := *tool
	declined.Call = func(context.Context, *auth.Principal, []byte) (jsontext.Value, error) {
		return nil, problem.Refuse(problem.Forbidden, "", "the %s agent does not have the tool %s; connect to %s", s.agent, tool.Name, where)
	}
	return &declined
}
