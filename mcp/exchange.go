package mcp

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/skill"
	"github.com/draftgate/draftgate/tools"
)

// An exchange is one request and its response.
//
// mcp-go handles the protocol of every message, but never sees a payload: a
// tool's arguments are cut out before it reads the request, and the answer or
// the tool list is spliced into the empty result that it writes. It would
// otherwise decode the arguments five times, through float64, and encode each
// answer twice. A tool also runs outside it because it keys cancellation by
// request id alone, which would let one caller cancel another's call.
type exchange struct {
	surface   *surface
	principal *auth.Principal

	// Set by hooks once mcp-go has accepted the message.
	tool       *tools.Tool
	listsTools bool
	prompt     *skill.Skill
	err        error

	// What mcp-go wrote.
	header   http.Header
	status   int
	envelope []byte

	out []byte
}

var exchanges = sync.Pool{New: func() any { return new(exchange) }}

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func (x *exchange) Header() http.Header    { return x.header }
func (x *exchange) WriteHeader(status int) { x.status = status }
func (x *exchange) Flush()                 {}
func (x *exchange) CanStream() bool        { return false }

func (x *exchange) Write(p []byte) (int, error) {
	x.envelope = append(x.envelope, p...)
	return len(p), nil
}

func (s *surface) exchange(p *auth.Principal, w http.ResponseWriter, r *http.Request, body []byte) error {
	x := exchanges.Get().(*exchange)
	defer exchanges.Put(x)
	*x = exchange{surface: s, principal: p, header: w.Header(), envelope: x.envelope[:0], out: x.out[:0]}
	ctx := context.WithValue(r.Context(), exchangeKey{}, x)

	message, arguments := body, []byte(nil)
	switch mcpgo.MCPMethod(gjson.GetBytes(body, "method").Str) {
	case mcpgo.MethodToolsCall:
		message, arguments = cutArguments(body)
	case mcpgo.MethodSubscriptionsListen: // to which mcp-go, unable to stream, would answer 500
		return sendError(w, http.StatusNotFound, gjson.GetBytes(body, "id").Value(), mcpgo.METHOD_NOT_FOUND, "this server sends no notifications")
	}
	s.transport().Handle(x, &server.HTTPRequest{Method: r.Method, URL: r.URL, Header: r.Header, Body: message, Context: ctx})
	switch {
	case x.err != nil:
		return x.err
	case x.listsTools:
		return x.sendToolList(ctx, w)
	case x.tool != nil:
		return x.sendAnswer(ctx, w, arguments)
	}
	w.WriteHeader(max(x.status, http.StatusOK))
	_, _ = w.Write(x.envelope) // fails only when the client has gone
	return nil
}

// cutArguments takes a tool call's arguments out of a message. Whether they are
// well-formed is left to the tool's decoder.
func cutArguments(body []byte) (message, arguments []byte) {
	cut := gjson.GetBytes(body, "params.arguments")
	if cut.Index == 0 || cut.Raw == "null" {
		return body, nil
	}
	end := cut.Index + len(cut.Raw)
	return slices.Concat(body[:cut.Index], []byte("null"), body[end:]), body[cut.Index:end]
}

// standIn names the one tool and the one prompt that mcp-go knows.
const standIn = "stand-in"

// nameFor sends mcp-go to the stand-in if the caller named something that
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

func routeToolCall(ctx context.Context, _ any, request *mcpgo.CallToolRequest) {
	x := exchangeOf(ctx)
	x.tool, x.err = x.surface.find(ctx, x.principal, request.Params.Name)
	request.Params.Name = nameFor(x.tool != nil, request.Params.Name)
}

func acceptToolCall(context.Context, mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
	return &mcpgo.CallToolResult{}, nil
}

func noteToolList(ctx context.Context, _ any, _ *mcpgo.ListToolsRequest, result *mcpgo.ListToolsResult) {
	exchangeOf(ctx).listsTools = true
	result.Tools = []mcpgo.Tool{}
}

func (x *exchange) sendToolList(ctx context.Context, w http.ResponseWriter) error {
	offered, err := x.surface.offered(ctx, x.principal)
	if err != nil {
		return err
	}
	before, after, _ := bytes.Cut(x.envelope, []byte(`"tools":[]`))
	x.out = append(append(x.out, before...), `"tools":[`...)
	for _, tool := range offered {
		if tool.Permits(x.principal) {
			x.out = append(append(x.out, tool.Listing()...), ',')
		}
	}
	x.out = append(append(bytes.TrimSuffix(x.out, []byte(",")), ']'), after...)
	web.WriteJSON(w, http.StatusOK, x.out)
	return nil
}

func (x *exchange) sendAnswer(ctx context.Context, w http.ResponseWriter, arguments []byte) error {
	before, after, accepted := bytes.Cut(x.envelope, []byte(`"content":[]`))
	if !accepted {
		web.WriteJSON(w, x.status, x.envelope)
		return nil
	}
	if err := x.tool.Permit(x.principal); err != nil {
		return err
	}
	start := time.Now()
	answer, err := x.tool.Call(ctx, x.principal, arguments)
	if e := x.surface; e.cfg.ObserveTool != nil && e.byName[x.tool.Name] != nil {
		e.cfg.ObserveTool(x.tool.Name, problem.CodeOf(err), time.Since(start))
	}
	if _, lacksScope := errors.AsType[*auth.ScopeError](err); lacksScope {
		return err
	}
	x.out = append(append(x.out, before...), `"content":[{"type":"text","text":`...)
	if err == nil {
		x.out = append(append(appendAsString(x.out, answer), `}],"structuredContent":`...), answer...)
	} else {
		if arguments != nil && !jsontext.Value(arguments).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)) {
			return sendError(w, http.StatusBadRequest, nil, mcpgo.PARSE_ERROR, "params.arguments: "+problem.Public(ctx, err).Error())
		}
		x.out = append(appendAsString(x.out, web.RefusalJSON(problem.Public(ctx, err))), `}],"isError":true`...)
	}
	x.out = append(x.out, after...)
	web.WriteJSON(w, http.StatusOK, x.out)
	return nil
}

func sendError(w http.ResponseWriter, status int, id any, code int, message string) error {
	body, err := web.Encode(mcpgo.NewJSONRPCError(mcpgo.NewRequestId(id), code, message, nil))
	if err == nil {
		web.WriteJSON(w, status, body)
	}
	return err
}

// appendAsString quotes compact JSON, in which only quotes and backslashes need
// escaping. A general quoter, which also validates UTF-8, takes three times as long.
func appendAsString(dst, compact []byte) []byte {
	at := len(dst)
	dst = slices.Grow(dst, 2*len(compact)+2)[:at+2*len(compact)+2]
	dst[at] = '"'
	at++
	for _, c := range compact {
		dst[at] = '\\'
		at += int(needsEscape[c])
		dst[at] = c
		at++
	}
	dst[at] = '"'
	return dst[:at+1]
}

var needsEscape = [256]uint8{'"': 1, '\\': 1}
