// Package bridge relays MCP between a client that speaks only stdio and a server's HTTP endpoint.
package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/web"
)

// Endpoint takes a server's address, with or without the path of an MCP
// endpoint, and returns the endpoint.
func Endpoint(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("%s is not a server's address; write it as http://127.0.0.1:8787", problem.Quote(address))
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: cmp.Or(strings.TrimSuffix(u.Path, "/"), web.MCPPath)}, nil
}

// NewClient returns a client that follows no redirect, which would carry the key elsewhere.
func NewClient(timeout time.Duration) *http.Client {
	return &http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

// NewRequest returns the POST that carries one message. version is the one that
// initialize agreed on, if any; a message of a later protocol states its own.
func NewRequest(ctx context.Context, endpoint *url.URL, key, version string, message []byte) (*http.Request, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.String(), bytes.NewReader(message))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Accept", "application/json, text/event-stream")
	if key != "" {
		r.Header.Set("X-Api-Key", key)
	}
	params := gjson.GetBytes(message, "params")
	if version = cmp.Or(params.Get("_meta."+gjson.Escape(mcp.MetaKeyProtocolVersion)).Str, version); version != "" {
		r.Header.Set(mcp.HeaderProtocolVersion, version)
	}
	for name, value := range mcp.StandardHeaders(version, mcp.MCPMethod(gjson.GetBytes(message, "method").Str), []byte(params.Raw)) {
		r.Header.Set(name, value)
	}
	return r, nil
}

// Run relays each line of in and writes the answers to out, until in ends. It
// relays one message at a time, so calls take effect in the order sent. A call
// that fails gets an error, and the bridge carries on: the server may be restarting.
func Run(ctx context.Context, endpoint *url.URL, key string, in io.Reader, out, log io.Writer) error {
	b := &bridge{client: NewClient(5 * time.Minute), endpoint: endpoint, key: key}
	lines := bufio.NewReader(in)
	for {
		message, err := readLine(lines)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(message) > 0 {
			answer, failure := b.relay(ctx, message)
			if failure != nil {
				_, _ = fmt.Fprintln(log, "draftgate:", failure)
				answer = errorAnswer(message, failure)
			}
			if answer != nil {
				if _, err := out.Write(append(answer, '\n')); err != nil {
					return err
				}
			}
		}
		if err != nil {
			return nil
		}
	}
}

// readLine keeps little more of a line than the server would accept.
func readLine(r *bufio.Reader) (line []byte, err error) {
	for more := true; more && err == nil; {
		var part []byte
		if part, more, err = r.ReadLine(); len(line) <= web.MaxBody {
			line = append(line, part...)
		}
	}
	return line, err
}

type bridge struct {
	client   *http.Client
	endpoint *url.URL
	key      string
	version  string
}

var (
	errTooLarge = fmt.Errorf("the message is over the limit of %d MiB; send less at a time", web.MaxBody>>20)
	errNotJSON  = errors.New("the line is not JSON; send one JSON-RPC message on each line")
)

// relay returns the server's answer on one line, or nil if the message needs none.
func (b *bridge) relay(ctx context.Context, message []byte) (jsontext.Value, error) {
	switch {
	case len(message) > web.MaxBody:
		return nil, errTooLarge
	case len(bytes.TrimSpace(message)) == 0:
		return nil, nil
	case !jsontext.Value(message).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)):
		return nil, errNotJSON
	}
	request, err := NewRequest(ctx, b.endpoint, b.key, b.version, message)
	if err != nil {
		return nil, err
	}
	response, err := b.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the server; start it, or check --url: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode == http.StatusAccepted {
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, web.MaxBulkBody))
	if err != nil {
		return nil, fmt.Errorf("the server's answer broke off; check whether the call took effect: %w", err)
	}
	answer := jsontext.Value(body)
	if answer.Compact() != nil || !gjson.GetBytes(answer, "jsonrpc").Exists() || gjson.GetBytes(answer, "id").Type == gjson.Null {
		// An answer without an id would leave the client waiting.
		return nil, fmt.Errorf("the server answered %s: %s", response.Status, Reason(body, "run draftgate doctor "+b.endpoint.String()))
	}
	if gjson.GetBytes(message, "method").Str == string(mcp.MethodInitialize) {
		b.version = gjson.GetBytes(answer, "result.protocolVersion").Str
	}
	return answer, nil
}

// Reason picks the server's own words out of a failure's body, or else returns otherwise.
func Reason(body []byte, otherwise string) string {
	return cmp.Or(gjson.GetBytes(body, "errors.0").Str, gjson.GetBytes(body, "error.message").Str, gjson.GetBytes(body, "error_description").Str, otherwise)
}

// errorAnswer is the JSON-RPC error for a message, or nil for a notification.
func errorAnswer(message []byte, failure error) jsontext.Value {
	var answer struct {
		JSONRPC string         `json:"jsonrpc"`
		ID      jsontext.Value `json:"id"`
		Error   struct {
			Code    int    `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	answer.JSONRPC, answer.Error.Code, answer.Error.Message = mcp.JSONRPC_VERSION, mcp.INTERNAL_ERROR, failure.Error()
	switch id := gjson.GetBytes(message, "id"); {
	case errors.Is(failure, errNotJSON):
		answer.Error.Code = mcp.PARSE_ERROR
	case id.Exists():
		answer.ID = jsontext.Value(id.Raw)
	case gjson.GetBytes(message, "method").Exists() && !errors.Is(failure, errTooLarge):
		return nil
	}
	encoded, _ := json.Marshal(answer, jsontext.AllowInvalidUTF8(true)) // nil only for an id that was cut short
	return encoded
}
