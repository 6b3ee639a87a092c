package e2e

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/server"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/mcp"
	"github.com/draftgate/draftgate/oauth"
)

// gateWalk sends every route what would change live metadata, users or keys if a person sent it.
type gateWalk struct {
	*harness.Server
	t               *testing.T
	patterns        []string
	drafter         *harness.Client
	drafts          int
	memberID, keyID string
	last            map[string]string
	// changedBy names, for each part of the state, what changed it.
	changedBy map[string][]string
}

func newGateWalk(t *testing.T) *gateWalk {
	a := apptest.New(t).App
	w := &gateWalk{Server: harness.Start(t), t: t}
	w.patterns = server.Routes(a, oauth.New(a, oauth.Config{}), server.Config{MCP: mcp.Config{Enabled: true}}).Patterns
	w.Admin.Publish(harness.NewItem("object", "note", `{"fields":{"title":{"type":"text"}}}`))
	w.Admin.Publish(harness.NewItem("object", "memo", `{"fields":{"title":{"type":"text"}}}`))
	w.drafter = w.Admin.NewKey()
	w.memberID = w.NewUser("member", "member").UserID
	w.keyID = w.Admin.Must("POST", "/api/v1/keys", `{"name":"bystander"}`).Get("id").Str
	w.last, w.changedBy = w.state(), map[string][]string{}
	return w
}

// state is what only a person may change.
func (w *gateWalk) state() map[string]string {
	state := map[string]string{}
	for route, part := range map[string]string{
		"export": "items", "releases": "releases", "users": "users", "packages": "packages.#.id", "secrets": "secrets", "keys": "keys.#.{id,scopes}",
	} {
		if state[route] = w.Admin.Must("GET", "/api/v1/"+route, nil).Get(part).Raw; state[route] == "" {
			w.t.Fatalf("GET %s has no %s", route, part)
		}
	}
	return state
}

// noteChanges runs after each step, since a later one may undo what an earlier one did.
func (w *gateWalk) noteChanges(step string) {
	now := w.state()
	for part := range now {
		if now[part] != w.last[part] {
			w.changedBy[part] = append(w.changedBy[part], step)
		}
	}
	w.last = now
}

// draft leaves a change waiting, and returns its revision.
func (w *gateWalk) draft() string {
	w.drafts++
	return w.drafter.MustTool("update_metadata", fmt.Sprintf(`{"type":"object","name":"note","patch":{"label":"Note %d"}}`, w.drafts)).Get("revision").Str
}

var routeWildcard = regexp.MustCompile(`\{[^}]*\}`)

// paths fills a pattern's wildcards with each thing that they might name.
func (w *gateWalk) paths(pattern string) (paths []string) {
	fixed := map[string]string{"{$}": "", "{type}": "object", "{name}": "note", "{object}": "sys_user"}
	for _, id := range []string{w.memberID, w.keyID, "2"} {
		paths = append(paths, routeWildcard.ReplaceAllStringFunc(pattern, func(wildcard string) string {
			if name, ok := fixed[wildcard]; ok {
				return name
			}
			return id
		}))
	}
	return slices.Compact(paths)
}

func (w *gateWalk) walkRoutes(c *harness.Client, skip func(path string) bool) {
	for _, pattern := range w.patterns {
		method, route, hasMethod := strings.Cut(pattern, " ")
		if !hasMethod {
			method, route = "POST", pattern
		}
		for _, path := range slices.DeleteFunc(w.paths(route), skip) {
			if method == "GET" {
				w.wantNoSession(path, c.Do(method, path, nil))
				continue
			}
			revision := w.draft()
			for _, body := range []string{
				`{}`, `{"items":[{"type":"object","name":"note","revision":"` + revision + `"}]}`,
				`{"email":"new@example.com","password":"another long password","role":"admin"}`, `{"role":"admin"}`,
				`{"name":"minted"}`, `{"id":"org.example.other"}`, `{"value":"a secret value"}`,
			} {
				w.wantNoSession(path, c.Do(method, path, body))
			}
			form := url.Values{
				"do": {"publish"}, "item": {"object/note@" + revision}, "seen": {"object/note@" + revision},
				"read": {"object/note@" + revision}, "decision": {"allow"},
				"email": {"form@example.com"}, "password": {"another long password"}, "role": {"admin"}, "name": {"minted"}, "scope": {"data:read"},
			}
			w.wantNoSession(path, c.With("Content-Type", "application/x-www-form-urlencoded").Do(method, path, form.Encode()))
		}
		w.noteChanges(pattern)
	}
}

func (w *gateWalk) wantNoSession(path string, got harness.Response) {
	for _, cookie := range got.Header.Values("Set-Cookie") {
		if regexp.MustCompile(`session\w*=[^;]`).MatchString(cookie) && !strings.HasSuffix(path, "/login") {
			w.t.Errorf("%s gave a session", path)
		}
	}
	if got.Status >= 500 {
		w.t.Errorf("%s: %v", path, got)
	}
}

func (w *gateWalk) walkTools(c *harness.Client) {
	const flow = `{"name":"on_note","label":"On note","type":"record_change","status":"active","nodes":[{"id":"s","type":"start","label":"S","config":{"objectName":"note","triggerType":"record-after-create"}}],"edges":[]}`
	const definition = `"type":"object","name":"fresh","definition":{"fields":{"title":{"type":"text"}}}`
	user := fmt.Sprintf(`"objectName":"sys_user","recordId":%q`, w.memberID)
	listed := c.RPC("tools/list", nil).Get("result.tools.#.name").Array()
	if len(listed) < 28 {
		w.t.Fatalf("only %v are listed", listed)
	}
	for _, name := range listed {
		for _, arguments := range []string{
			``, definition, definition + `,"mode":"publish"`, `"flow":` + flow, `"type":"object","name":"memo"`,
			`"type":"object","name":"memo","patch":{"label":"Changed"}`, `"type":"object","name":"memo","patch":{"label":"Live"},"mode":"active"`,
			`"blueprint":{"summary":"More.","assumptions":[],"items":[{` + definition + `}]}`,
			user, user + `,"data":{"role":"admin"}`, user + `,"data":{"name":"Renamed"}`, `"objectName":"sys_user","data":{"email":"made@example.com"}`,
		} {
			if got := c.Tool(name.Str, "{"+arguments+"}"); got.Get("code").Str == "internal" {
				w.t.Errorf("%s {%s}: %s", name, arguments, got.Raw)
			}
		}
		w.noteChanges(name.Str)
	}
}

func TestNoAgentPassesTheGate(t *testing.T) {
	w := newGateWalk(t)
	key, token := w.Admin.NewKey(harness.AllScopes...), w.Admin.NewToken(harness.AllScopes...)
	w.last = w.state()
	for name, agent := range map[string]*harness.Client{"key": key, "token": token, "key beside a cookie": key.With("Cookie", w.Admin.Header.Get("Cookie"))} {
		w.walkRoutes(agent, func(string) bool { return false })
		w.walkTools(agent)
		if len(w.changedBy) > 0 {
			t.Fatalf("with a %s: %v", name, w.changedBy)
		}
	}

	signedIn := w.Anonymous().PostForm("/console/login", url.Values{"email": {harness.AdminEmail}, "password": {harness.Password}, "browserKey": {"a browser's key"}})
	taken := w.Anonymous().With("Cookie", signedIn.Cookie())
	// Signing out needs no key, and would leave the rest of the walk with no session to try.
	if w.walkRoutes(taken, func(path string) bool { return path == "/console/logout" }); len(w.changedBy) > 0 {
		t.Fatalf("with a cookie taken from a browser: %v", w.changedBy)
	}
	taken.With("X-Browser-Key", "a browser's key").Must("GET", "/api/v1/users", nil)
}

// The same requests must succeed for a person, or the walk above proves nothing.
func TestAPersonPassesTheGate(t *testing.T) {
	for prefix, parts := range map[string][]string{
		"/api/":     {"export", "releases", "users", "keys", "packages", "secrets"},
		"/console/": {"export", "releases", "users", "keys"},
	} {
		w := newGateWalk(t)
		w.walkRoutes(w.Admin, func(path string) bool { return !strings.HasPrefix(path, prefix) || strings.HasSuffix(path, "/logout") })
		for _, part := range parts {
			if w.changedBy[part] == nil {
				t.Errorf("the walk of %s did not change the %s", prefix, part)
			}
		}
	}
}
