package harness

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

var transport = &http.Transport{MaxIdleConnsPerHost: 64}

// Client calls a server with one credential. Wherever it takes a body or
// arguments, a string or bytes are sent as they are, and anything else as JSON.
type Client struct {
	URL    string
	Header http.Header
	// MCPPath is the surface that RPC and Tool call.
	MCPPath string
	// UserID is whom the client acts for. Key is its API key, if it has one.
	UserID, Key string

	t T
}

// NewClient returns a client of any server, with no credential.
func NewClient(t T, url string) *Client {
	return &Client{t: t, URL: url, MCPPath: "/api/v1/mcp", Header: http.Header{
		"Content-Type": {"application/json"},
		"Accept":       {"application/json, text/event-stream"},
	}}
}

// Anonymous returns a client with no credential.
func (s *Server) Anonymous() *Client { return NewClient(s.t, s.URL) }

// With returns a copy of the client that also sends a header.
func (c *Client) With(header, value string) *Client {
	other := *c
	other.Header = maps.Clone(c.Header)
	other.Header.Set(header, value)
	return &other
}

// On returns a copy of the client for the MCP surface "ask" or "build".
func (c *Client) On(surface string) *Client {
	other := *c
	other.MCPPath += "/" + surface
	return &other
}

// At returns a copy of the client that calls another node, or a proxy.
func (c *Client) At(url string) *Client {
	other := *c
	other.URL = url
	return &other
}

// SignIn returns a client with a user's session cookie.
func (s *Server) SignIn(email string) *Client {
	s.t.Helper()
	answer := s.Anonymous().Do("POST", "/api/v1/auth/login", map[string]string{"email": email, "password": Password})
	if answer.Status != http.StatusOK || answer.Cookie() == "" {
		s.t.Fatalf("sign in as %s: %v", email, answer)
	}
	person := s.Anonymous().With("Cookie", answer.Cookie())
	person.UserID = answer.Get("user.id").Str
	return person
}

// NewUser creates <name>@example.com with a role and permission sets, and signs them in.
func (s *Server) NewUser(name, role string, permissionSets ...string) *Client {
	s.t.Helper()
	email := name + "@example.com"
	s.Admin.Must("POST", "/api/v1/users", map[string]any{"email": email, "password": Password, "role": role, "permissionSets": permissionSets})
	return s.SignIn(email)
}

// AllScopes is every scope.
var AllScopes = []string{"metadata:read", "metadata:write", "automation:flow:write", "data:read", "data:draft", "data:write", "actions:execute"}

// NewKey mints a key for a signed-in person, with the default scopes if none are given.
func (c *Client) NewKey(scopes ...string) *Client {
	c.t.Helper()
	key := c.Must("POST", "/api/v1/keys", struct {
		Name   string   `json:"name"`
		Scopes []string `json:"scopes,omitzero"`
	}{"test key", scopes}).Get("key").Str
	agent := NewClient(c.t, c.URL).With("X-Api-Key", key)
	agent.UserID, agent.Key = c.UserID, key
	return agent
}

// Response is an HTTP answer.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Get picks from the body with a gjson path.
func (r Response) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// Cookie returns the first cookie that the answer sets, as a request carries it.
func (r Response) Cookie() string {
	cookie, _, _ := strings.Cut(r.Header.Get("Set-Cookie"), ";")
	return cookie
}

func (r Response) String() string { return fmt.Sprintf("HTTP %d: %.4000s", r.Status, r.Body) }

// JSON returns what a client sends for v.
func JSON(v any) jsontext.Value {
	switch v := v.(type) {
	case nil:
		return nil
	case string:
		return jsontext.Value(v)
	case []byte:
		return v
	}
	encoded, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return encoded
}

// Try sends a request, and follows no redirect. It is safe in any goroutine.
func (c *Client) Try(method, path string, body any) (Response, error) {
	request, err := http.NewRequest(method, c.URL+path, bytes.NewReader(JSON(body)))
	if err != nil {
		return Response{}, err
	}
	request.Header, request.Host = c.Header, c.Header.Get("Host")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return Response{}, err
	}
	defer func() { _ = response.Body.Close() }() // it has been read
	text, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(text)}, err
}

// Do is Try, failing the test if no answer comes.
func (c *Client) Do(method, path string, body any) Response {
	c.t.Helper()
	response, err := c.Try(method, path, body)
	if err != nil {
		c.t.Fatalf("%s %s: %v", method, path, err)
	}
	return response
}

// Must is Do, failing the test unless the status is a success.
func (c *Client) Must(method, path string, body any) gjson.Result {
	c.t.Helper()
	response := c.Do(method, path, body)
	if response.Status/100 != 2 {
		c.t.Fatalf("%s %s: %v", method, path, response)
	}
	return gjson.Parse(response.Body)
}
