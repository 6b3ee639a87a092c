package oauth

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/web"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

const (
	base     = "https://draftgate.example"
	mcpURL   = base + "/api/v1/mcp"
	callback = "http://localhost:7777/callback"
	verifier = "a-verifier-of-at-least-forty-three-characters"
	password = "correct horse battery"
	defaults = "metadata:read metadata:write automation:flow:write data:read data:draft"
	grace    = 5 * time.Minute
)

// fixture is one node, with a person's browser and a client's requests.
type fixture struct {
	*Server
	t       testing.TB
	mux     *web.Mux
	elapsed *atomic.Int64
	cookie  *http.Cookie
}

func newFixture(t testing.TB) *fixture {
	f := startNode(t, storetest.Open(t), new(atomic.Int64))
	f.signIn("admin@example.com")
	return f
}

func startNode(t testing.TB, db store.Store, elapsed *atomic.Int64) *fixture {
	now := func() time.Time {
		return time.Date(2027, 3, 10, 12, 0, 0, 0, time.UTC).Add(time.Duration(elapsed.Load()))
	}
	a := services.New(db, now, services.Config{Access: auth.Config{PublicURL: base, AdminEmail: "admin@example.com", AdminPassword: password, HashKiB: 8}})
	f := &fixture{Server: New(a, Config{PublicURL: base, RefreshGrace: grace}), t: t, mux: new(web.Mux), elapsed: elapsed}
	must(a.Access.Bootstrap(t.Context()))
	if err := f.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	f.Routes(f.mux)
	return f
}

// otherNode shares only the store, the clock and the browser, as after a restart.
func (f *fixture) otherNode() *fixture {
	other := startNode(f.t, f.app.DB, f.elapsed)
	other.cookie = f.cookie
	return other
}

func (f *fixture) advance(d time.Duration) { f.elapsed.Add(int64(d)) }

func (f *fixture) signIn(email string) {
	f.cookie = f.app.Access.Cookies(must(f.app.Access.SignIn(f.t.Context(), "", auth.Login{Email: email, Password: password})))[0]
}

func (f *fixture) human() auth.Human {
	r := httptest.NewRequest("GET", "/", nil)
	r.AddCookie(f.cookie)
	return must(f.app.Access.Human(r))
}

type reply struct {
	*httptest.ResponseRecorder
	t testing.TB
}

func (r reply) get(path string) string { return gjson.Get(r.Body.String(), path).String() }

func (r reply) is(status int) reply {
	r.t.Helper()
	if r.Code != status {
		r.t.Fatalf("status %d, want %d: %s%s", r.Code, status, r.Header().Get("Location"), r.Body)
	}
	return r
}

// has checks pairs of a JSON path and its value.
func (r reply) has(pairs ...string) reply {
	r.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := r.get(pairs[i]); got != pairs[i+1] {
			r.t.Errorf("%s is %q, want %q", pairs[i], got, pairs[i+1])
		}
	}
	return r
}

func (r reply) fails(code string) { r.t.Helper(); r.is(http.StatusBadRequest).has("error", code) }

// sentBack returns the parameters of a redirect to the client.
func (r reply) sentBack(to string) url.Values {
	r.t.Helper()
	location := r.Header().Get("Location")
	if r.Code/100 != 3 || !strings.HasPrefix(location, to) {
		r.t.Fatalf("status %d to %q, want a redirect to %s: %s", r.Code, location, to, r.Body)
	}
	params := must(url.Parse(location)).Query()
	if params.Get("iss") != base || params.Get("state") != state {
		r.t.Errorf("%s lacks the issuer or the state", location)
	}
	return params
}

func (r reply) isErrorPage(status int) {
	r.t.Helper()
	if r.is(status); r.Header().Get("Location") != "" || !strings.Contains(r.Body.String(), "Cannot connect") {
		r.t.Errorf("not an error page: %v %s", r.Header(), r.Body)
	}
}

// send takes headers as pairs. Its Host is not the public one, which must not matter.
func (f *fixture) send(method, target, body string, headers ...string) reply {
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	w := httptest.NewRecorder()
	f.mux.ServeHTTP(w, r)
	return reply{w, f.t}
}

func (f *fixture) post(path string, form url.Values, headers ...string) reply {
	return f.send("POST", path, form.Encode(), append([]string{"Content-Type", "application/x-www-form-urlencoded"}, headers...)...)
}

func (f *fixture) registerJSON(body string) reply { return f.send("POST", registerPath, body) }

// publicClient registers a client with no secret, and returns its id.
func (f *fixture) publicClient(redirects ...string) string {
	f.t.Helper()
	return f.registerJSON(`{"client_name":"Editor","token_endpoint_auth_method":"none","redirect_uris":["` + strings.Join(redirects, `","`) + `"]}`).
		is(http.StatusCreated).get("client_id")
}

// params builds a form from pairs. A later pair wins, and an empty value removes.
func params(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if values.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			values.Del(pairs[i])
		}
	}
	return values
}

const state = "a b&c=ü+/%"

func authorizeURL(clientID string, changes ...string) string {
	challenge := sha256.Sum256([]byte(verifier))
	return authorizePath + "?" + params(append([]string{
		"response_type", "code", "client_id", clientID, "redirect_uri", callback, "state", state, "resource", mcpURL,
		"code_challenge", base64.RawURLEncoding.EncodeToString(challenge[:]), "code_challenge_method", "S256",
	}, changes...)...).Encode()
}

func (f *fixture) authorize(clientID string, changes ...string) reply {
	return f.send("GET", authorizeURL(clientID, changes...), "", "Cookie", f.cookie.Name+"="+f.cookie.Value)
}

var (
	hiddenInput = regexp.MustCompile(`type="hidden" name="(\w+)" value="([^"]*)"`)
	checkbox    = regexp.MustCompile(`type="checkbox" name="scope" value="([^"]*)"( checked)?`)
)

// form returns what a browser would send from a consent page, and the scopes that it offers.
func (r reply) form(decision string) (form url.Values, offered []string) {
	r.t.Helper()
	page := r.is(http.StatusOK).Body.String()
	form = params("decision", decision)
	for _, input := range hiddenInput.FindAllStringSubmatch(page, -1) {
		form.Set(input[1], input[2])
	}
	for _, box := range checkbox.FindAllStringSubmatch(page, -1) {
		if offered = append(offered, box[1]); box[2] != "" {
			form.Add("scope", box[1])
		}
	}
	return form, offered
}

func (f *fixture) submit(form url.Values, headers ...string) reply {
	return f.post(authorizePath, form, append([]string{"Cookie", f.cookie.Name + "=" + f.cookie.Value, "Origin", base}, headers...)...)
}

// allow consents to what is ticked, and returns the code.
func (f *fixture) allow(clientID string, changes ...string) string {
	f.t.Helper()
	form, _ := f.authorize(clientID, changes...).form("allow")
	return f.submit(form).sentBack("").Get("code")
}

func (f *fixture) redeem(clientID, code string, changes ...string) reply {
	return f.post(tokenPath, params(append([]string{
		"grant_type", "authorization_code", "client_id", clientID, "code", code, "redirect_uri", callback, "code_verifier", verifier, "resource", mcpURL,
	}, changes...)...))
}

func (f *fixture) renew(clientID string, issued reply, changes ...string) reply {
	return f.post(tokenPath, params(append([]string{"grant_type", "refresh_token", "client_id", clientID, "refresh_token", issued.get("refresh_token")}, changes...)...))
}

// connect goes from registration to tokens.
func (f *fixture) connect() (clientID string, issued reply) {
	f.t.Helper()
	clientID = f.publicClient(callback)
	return clientID, f.redeem(clientID, f.allow(clientID)).is(http.StatusOK)
}

func bearer(token string) *http.Request {
	r := httptest.NewRequest("POST", mcpURL, nil)
	r.Header.Set("Authorization", "Bearer "+token)
	return r
}

// agent returns who an access token stands for, or nil.
func (f *fixture) agent(issued reply) *auth.Principal {
	p, _ := f.Authenticate(bearer(issued.get("access_token")))
	return p
}

func (f *fixture) count(space store.Space) (n int) {
	err := f.app.DB.View(f.t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Prefix(space.Key()), func(_, _ []byte) bool { n++; return true })
	})
	return must(n, err)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
