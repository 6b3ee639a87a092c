package mcp

import (
	"context"
	"net/http"

	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/skill"
)

// An exchange is one request that mcp-go answers. The answer is held back, so that a hook
// can replace it with an HTTP refusal, such as the one for a missing scope.
type exchange struct {
	surface   *surface
	principal *auth.Principal

	// These are set by hooks.
	prompt *skill.Skill
	err    error

	heldAnswer
}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

// heldAnswer is a response that has not been sent.
type heldAnswer struct {
	header http.Header
	status int
	body   []byte
}

func (a *heldAnswer) Header() http.Header    { return a.header }
func (a *heldAnswer) WriteHeader(status int) { a.status = status }
func (a *heldAnswer) Flush()                 {}
func (a *heldAnswer) CanStream() bool        { return false }

func (a *heldAnswer) Write(p []byte) (int, error) {
	a.body = append(a.body, p...)
	return len(p), nil
}

// exchange answers one message. Tools and skills are served here, and mcp-go has the rest of the protocol,
// which includes wording the error for any message that breaks it.
func (s *surface) exchange(p *auth.Principal, w http.ResponseWriter, r *http.Request, body []byte) error {
	if m := readMessage(body); m.isValid(r.Header) {
		switch m.Method {
		case mcpgo.MethodToolsCall:
			return s.callTool(r.Context(), p, w, m)
		case mcpgo.MethodToolsList:
			return s.listTools(r.Context(), p, w, m)
		case mcpgo.MethodSkillsList, mcpgo.MethodSkillsGet:
			return s.describeSkills(r.Context(), p, w, m)
		case mcpgo.MethodSubscriptionsListen: // mcp-go would answer 500, since it may not stream here
			return m.sendError(w, mcpgo.METHOD_NOT_FOUND, "this server sends no notifications")
		}
	}
	x := &exchange{surface: s, principal: p, heldAnswer: heldAnswer{header: w.Header()}}
	ctx := context.WithValue(r.Context(), exchangeKey{}, x)
	s.transport().Handle(x, &server.HTTPRequest{Method: r.Method, URL: r.URL, Header: r.Header, Body: body, Context: ctx})
	if x.err != nil {
		return x.err
	}
	w.WriteHeader(max(x.status, http.StatusOK))
	_, _ = w.Write(x.body) // fails only when the client has gone
	return nil
}

// refuseToolMessage is a hook. A message about tools reaches mcp-go only if it is not valid. Where mcp-go
// overlooks the flaw, it would wrongly answer that there are no tools.
func refuseToolMessage(ctx context.Context, _ any, method mcpgo.MCPMethod, _ any) {
	if method == mcpgo.MethodToolsCall || method == mcpgo.MethodToolsList {
		exchangeOf(ctx).err = problem.Refuse(problem.Invalid, "", "this is not a valid JSON-RPC request; give it a string or a number as its id, valid UTF-8, and no key twice")
	}
}

func send(w http.ResponseWriter, status int, response any) error {
	body, err := web.Encode(response)
	if err == nil {
		web.WriteJSON(w, status, body)
	}
	return err
}
