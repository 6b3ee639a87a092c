package mcp

import (
	"errors"
	"mime"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
)

// message is as much of a JSON-RPC request as serving tools and skills takes. The id and the arguments stay
// as they were written, so that numbers keep their digits.
type message struct {
	JSONRPC string          `json:"jsonrpc"`
	ID      jsontext.Value  `json:"id"`
	Method  mcpgo.MCPMethod `json:"method"`
	Params  struct {
		Name      string         `json:"name"`
		URI       string         `json:"uri"`
		Arguments jsontext.Value `json:"arguments"`
		Meta      struct {
			Version      string    `json:"io.modelcontextprotocol/protocolVersion"`
			Capabilities *struct{} `json:"io.modelcontextprotocol/clientCapabilities"`
		} `json:"_meta"`
	} `json:"params"`
}

// readMessage returns nil for a body that is not a well-formed message.
func readMessage(body []byte) *message {
	m := new(message)
	err := json.Unmarshal(body, m)
	// The tool refuses a repeated key or invalid text in its arguments, in words that a model can act on.
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && strings.HasPrefix(string(syntax.JSONPointer), "/params/arguments/") {
		err = json.Unmarshal(body, m, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	}
	if err != nil {
		return nil
	}
	if m.Params.Arguments.Kind() == 'n' {
		m.Params.Arguments = nil
	}
	return m
}

// isModern reports whether the request is of a revision that has no handshake.
func (m *message) isModern() bool { return mcpgo.IsModernProtocol(m.Params.Meta.Version) }

// isValid reports whether m is a request that keeps the rules of its revision, and agrees with its headers.
func (m *message) isValid(header http.Header) bool {
	if m == nil || m.JSONRPC != mcpgo.JSONRPC_VERSION || m.ID.Kind() != '"' && m.ID.Kind() != '0' {
		return false
	}
	if mediaType, _, err := mime.ParseMediaType(header.Get("Content-Type")); err != nil || mediaType != "application/json" {
		return false
	}
	version := header.Get(mcpgo.HeaderProtocolVersion)
	if version != "" && !mcpgo.IsValidProtocolVersion(version) {
		return false
	}
	if !m.isModern() && !mcpgo.IsModernProtocol(version) {
		return true
	}
	name := func() (string, bool) { return m.Params.Name, true }
	return version == m.Params.Meta.Version && m.Params.Meta.Capabilities != nil && header.Get(mcpgo.HeaderLastEventID) == "" &&
		mcpgo.ValidateStandardHeadersFunc(header.Get, version, m.Method, name) == nil
}

// sendError answers with a JSON-RPC error, which modern revisions also show in the HTTP status.
func (m *message) sendError(w http.ResponseWriter, code int, text string) error {
	status := http.StatusOK
	if code == mcpgo.METHOD_NOT_FOUND {
		status = http.StatusNotFound
	} else if m.isModern() {
		status = http.StatusBadRequest
	}
	return send(w, status, struct {
		JSONRPC string                    `json:"jsonrpc"`
		ID      jsontext.Value            `json:"id"`
		Error   mcpgo.JSONRPCErrorDetails `json:"error"`
	}{mcpgo.JSONRPC_VERSION, m.ID, mcpgo.JSONRPCErrorDetails{Code: code, Message: text}})
}
