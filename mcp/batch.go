package mcp

import (
	"bytes"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	mcpgo "github.com/mark3labs/mcp-go/mcp"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/web"
)

// maxBatch bounds the answers that one request can make the server hold.
const maxBatch = 100

// isBatch reports whether the body is a list of messages, under a revision that allows one. Later
// revisions do not, and always name themselves in the header.
func isBatch(header http.Header, body []byte) bool {
	return jsontext.Value(body).Kind() == '[' && header.Get(mcpgo.HeaderProtocolVersion) <= "2025-03-26"
}

// exchangeBatch answers each message in order.
func (s *surface) exchangeBatch(p *auth.Principal, w http.ResponseWriter, r *http.Request, body []byte) error {
	var messages []jsontext.Value
	if err := json.Unmarshal(body, &messages, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return s.exchange(p, w, r, body) // for the parse error
	}
	if len(messages) == 0 || len(messages) > maxBatch {
		return new(message).sendError(w, mcpgo.INVALID_REQUEST, "a batch holds 1 to 100 messages")
	}
	var answers [][]byte
	for _, one := range messages {
		answer := &heldAnswer{header: http.Header{}}
		err := s.exchange(p, answer, r, one)
		if err == nil && len(answer.body) > 0 && !jsontext.Value(answer.body).IsValid() {
			err = problem.Refuse(problem.Invalid, "", "%s", bytes.TrimSpace(answer.body)) // mcp-go words some refusals as plain text
		}
		if err != nil { // an HTTP refusal would hide that the calls before this one have run
			answer.body = nil
			m := new(message)
			_ = json.Unmarshal(one, m) // without an id, the error has none
			if err := m.sendError(answer, mcpgo.INVALID_REQUEST, problem.Public(r.Context(), err).Error()); err != nil {
				return err
			}
		}
		if len(answer.body) > 0 {
			answers = append(answers, bytes.TrimSpace(answer.body))
		}
	}
	if answers == nil {
		w.WriteHeader(http.StatusAccepted)
		return nil
	}
	web.WriteJSON(w, http.StatusOK, append(append([]byte("["), bytes.Join(answers, []byte(","))...), ']'))
	return nil
}
