package mcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/web"
)

// Tools are not served through mcp-go for three reasons. It decodes arguments through float64, it
// encodes each answer twice, and it keys cancellation by request id alone, which would let one
// caller cancel another's call.

func (s *surface) listTools(ctx context.Context, p *auth.Principal, w http.ResponseWriter, m *message) error {
	offered, err := s.offered(ctx, p)
	if err != nil {
		return err
	}
	s.sendResult(w, m, func(out []byte) []byte {
		if m.isModern() {
			out = append(out, notCached...)
		}
		out = append(out, `"tools":[`...)
		for _, tool := range offered {
			if tool.Permits(p) {
				out = append(append(out, tool.Listing()...), ',')
			}
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	})
	return nil
}

func (s *surface) callTool(ctx context.Context, p *auth.Principal, w http.ResponseWriter, m *message) error {
	tool, err := s.find(ctx, p, m.Params.Name)
	if err != nil {
		return err
	}
	if tool == nil {
		return m.sendError(w, mcpgo.INVALID_PARAMS, fmt.Sprintf("tool '%s' not found", problem.Shorten(m.Params.Name, 128)))
	}
	if err := tool.Permit(p); err != nil {
		return err
	}
	start := time.Now()
	answer, err := tool.Call(ctx, p, m.Params.Arguments)
	if s.cfg.ObserveTool != nil && s.byName[tool.Name] != nil {
		s.cfg.ObserveTool(tool.Name, problem.CodeOf(err), time.Since(start))
	}
	if _, lacksScope := errors.AsType[*auth.ScopeError](err); lacksScope {
		return err
	}
	s.sendResult(w, m, func(out []byte) []byte {
		out = append(out, `"content":[{"type":"text","text":`...)
		if err != nil {
			return append(appendAsString(out, web.RefusalJSON(problem.Public(ctx, err))), `}],"isError":true`...)
		}
		return append(append(appendAsString(out, answer), `}],"structuredContent":`...), answer...)
	})
	return nil
}

// notCached begins a result that varies with the caller and with each publish.
const notCached = `"ttlMs":0,"cacheScope":"private",`

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// sendResult answers with a result whose members are appended by a function. They are JSON
// already, which an encoder would check again.
func (e *Endpoint) sendResult(w http.ResponseWriter, m *message, members func([]byte) []byte) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	out := append(append(append((*buffer)[:0], `{"jsonrpc":"2.0","id":`...), m.ID...), `,"result":{`...)
	if m.isModern() {
		out = fmt.Appendf(out, `"resultType":"complete","_meta":{%q:{"name":%q,"version":%q}},`, mcpgo.MetaKeyServerInfo, serverName, e.cfg.Version)
	}
	*buffer = append(members(out), "}}\n"...)
	web.WriteJSON(w, http.StatusOK, *buffer)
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
