package mcp

import (
	"bytes"
	"context"
	"net/http"
	"slices"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/skill"
)

// standIn names the one prompt that mcp-go knows.
const standIn = "stand-in"

// nameFor sends mcp-go to the stand-in if the caller named a prompt that
// exists here, and otherwise to a name that it will refuse.
func nameFor(exists bool, name string) string {
	switch {
	case exists:
		return standIn
	case name == standIn:
		return ""
	}
	return problem.Shorten(name, 128)
}

// servePrompts serves each skill as a prompt. They vary with the caller and with
// each publish, so hooks supply them in place of mcp-go's fixed table.
func servePrompts(protocol *server.MCPServer, hooks *server.Hooks) {
	hooks.AddAfterListPrompts(func(ctx context.Context, _ any, _ *mcpgo.ListPromptsRequest, result *mcpgo.ListPromptsResult) {
		result.Prompts = []mcpgo.Prompt{}
		for _, s := range exchangeOf(ctx).skills(ctx) {
			result.Prompts = append(result.Prompts, mcpgo.Prompt{Name: s.Name, Title: s.Label, Description: s.Description})
		}
	})
	hooks.AddBeforeGetPrompt(func(ctx context.Context, _ any, request *mcpgo.GetPromptRequest) {
		x := exchangeOf(ctx)
		for _, s := range x.skills(ctx) {
			if s.Name == request.Params.Name {
				x.prompt = s
			}
		}
		request.Params.Name = nameFor(x.prompt != nil, request.Params.Name)
	})
	protocol.AddPrompt(mcpgo.Prompt{Name: standIn}, func(ctx context.Context, _ mcpgo.GetPromptRequest) (*mcpgo.GetPromptResult, error) {
		s := exchangeOf(ctx).prompt
		return mcpgo.NewGetPromptResult(s.Description, []mcpgo.PromptMessage{mcpgo.NewPromptMessage(mcpgo.RoleUser, mcpgo.NewTextContent(s.Prompt()))}), nil
	})
}

func (x *exchange) skills(ctx context.Context) (skills []*skill.Skill) {
	skills, x.err = x.surface.prompts(ctx, x.surface.agent, x.principal)
	return skills
}

func (e *Endpoint) prompts(ctx context.Context, surface skill.Surface, p *auth.Principal) ([]*skill.Skill, error) {
	live, err := e.live(ctx)
	if err != nil {
		return nil, err
	}
	return skill.Prompts(live, surface, p), nil
}

// serveSkill serves SKILL.md to anyone, with the published skills for a caller who is signed in.
func (e *Endpoint) serveSkill(w http.ResponseWriter, r *http.Request) {
	var manual bytes.Buffer
	published, err := e.publishedSkills(r)
	if err == nil {
		err = skill.Render(&manual, e.tools, published)
	}
	if err != nil {
		e.refuse(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
	disposition := "inline"
	if r.URL.Query().Has("download") { // a link's own download attribute would leave out the browser's key
		disposition = "attachment"
	}
	w.Header().Set("Content-Disposition", disposition+`; filename="SKILL.md"`)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	_, _ = manual.WriteTo(w) // fails only when the client has gone
}

func (e *Endpoint) publishedSkills(r *http.Request) ([]*skill.Skill, error) {
	p, _, err := e.auth.Caller(r)
	if problem.CodeOf(err) == problem.Unauthorized && !auth.HasAgentCredential(r) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	skills, err := e.prompts(r.Context(), skill.Both, p)
	return slices.DeleteFunc(skills, (*skill.Skill).IsBuiltIn), err
}
