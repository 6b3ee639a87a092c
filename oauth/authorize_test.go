package oauth

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/platform/auth"
)

func TestUnknownClientGetsAPageAndNoRedirect(t *testing.T) {
	f := newFixture(t)
	for _, id := range []string{"", "unknown", strings.Repeat("x", 5000)} {
		f.authorize(id).isErrorPage(http.StatusBadRequest)
	}
	f.send("GET", authorizeURL(f.publicClient(callback))+"&redirect_uri=https://other.example/", "").isErrorPage(http.StatusBadRequest)
}

func TestOtherFaultsGoBackToTheClient(t *testing.T) {
	f := newFixture(t)
	id := f.publicClient(callback)
	for _, test := range [][3]string{
		{"code_challenge", "", "invalid_request"},
		{"code_challenge", "short", "invalid_request"},
		{"code_challenge_method", "", "invalid_request"},
		{"code_challenge_method", "plain", "invalid_request"},
		{"response_type", "", "invalid_request"},
		{"response_type", "token", "unsupported_response_type"},
		{"resource", "https://other.example/api/v1/mcp", "invalid_target"},
		{"resource", base + ".other.example/api/v1/mcp", "invalid_target"},
		{"resource", base + "/API/v1/mcp", "invalid_target"},
		{"resource", mcpURL + "/other", "invalid_target"},
		{"resource", "https://", "invalid_target"},
	} {
		if got := f.send("GET", authorizeURL(id, test[0], test[1]), "").sentBack(callback); got.Get("error") != test[2] || got.Has("code") {
			t.Errorf("%q: %v", test, got)
		}
	}
}

func TestResourceMayBeSpelledAsClientsDo(t *testing.T) {
	f := newFixture(t)
	id := f.publicClient(callback)
	for _, resource := range []string{"", base, base + "/", mcpURL + "/", "HTTPS://Draftgate.Example/api/v1/mcp", mcpURL + "/ask", mcpURL + "/build/"} {
		if f.agent(f.redeem(id, f.allow(id, "resource", resource), "resource", resource).is(http.StatusOK)) == nil {
			t.Errorf("the token for %q is refused", resource)
		}
	}
}

func TestSignInComesFirstAndReturnsToConsent(t *testing.T) {
	f := newFixture(t)
	target := authorizeURL(f.publicClient(callback))
	if got, want := f.send("GET", target, "").is(http.StatusFound).Header().Get("Location"), base+"/console/login?next="+url.QueryEscape(target); got != want {
		t.Errorf("sent to %s, want %s", got, want)
	}
}

func TestAskedScopesAreTickedButNeverTheLiveOnes(t *testing.T) {
	f := newFixture(t)
	id := f.registerJSON(`{` + redirectMember + `,"token_endpoint_auth_method":"none","scope":"data:read"}`).get("client_id")
	for asked, want := range map[string]string{
		"":                             defaults,
		"openid email profile":         defaults,
		"offline_access":               defaults,
		"  metadata:read  openid ":     "metadata:read",
		auth.AllScopes.String():        defaults,
		"data:read data:write publish": "data:read",
	} {
		form, offered := f.authorize(id, "scope", asked).form("allow")
		if !slices.Equal(offered, auth.AllScopes.Names()) {
			t.Errorf("%q: offers %v", asked, offered)
		}
		issued := f.redeem(id, f.submit(form).sentBack(callback).Get("code")).is(http.StatusOK).has("scope", want)
		if got := f.agent(issued).Scopes.String(); got != want || issued.get("refresh_token") == "" {
			t.Errorf("%q: the agent has %q, or no refresh token", asked, got)
		}
	}
}

func TestPersonGrantsOnlyWhatTheirRoleAllows(t *testing.T) {
	f := newFixture(t)
	must(f.app.Access.CreateUser(t.Context(), f.human(), auth.NewUser{Email: "member@example.com", Password: password, Role: auth.Member}))
	f.signIn("member@example.com")
	id := f.publicClient(callback)
	form, offered := f.authorize(id).form("allow")
	if !slices.Equal(offered, []string{"data:read", "data:draft", "data:write", "actions:execute"}) {
		t.Errorf("offers %v", offered)
	}
	form["scope"] = []string{"metadata:write", "data:write", "publish"}
	f.redeem(id, f.submit(form).sentBack(callback).Get("code")).has("scope", "data:write")
}

func TestDenyingOrTickingNothingGrantsNothing(t *testing.T) {
	f := newFixture(t)
	page := f.authorize(f.publicClient(callback))
	denied, _ := page.form("deny")
	undecided, _ := page.form("")
	empty, _ := page.form("allow")
	empty.Del("scope")
	for _, form := range []url.Values{denied, undecided, empty} {
		if got := f.submit(form).is(http.StatusSeeOther).sentBack(callback); got.Get("error") != "access_denied" || f.count(codes) > 0 {
			t.Errorf("sent back %v", got)
		}
	}
}

func TestConsentPageShowsWhoAsksAsText(t *testing.T) {
	f := newFixture(t)
	id := f.registerJSON(`{"redirect_uris":["https://example.com/cb"],"client_name":"<b>My\u202e\n app</b>"}`).get("client_id")
	page := f.authorize(id, "redirect_uri", "").is(http.StatusOK)
	for _, want := range []string{"&lt;b&gt;My app&lt;/b&gt;", "<strong>example.com</strong>", "admin@example.com"} {
		if !strings.Contains(page.Body.String(), want) {
			t.Errorf("the page lacks %s", want)
		}
	}
	if policy := page.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "form-action") {
		t.Errorf("the policy is %s", policy)
	}
}

func TestOnlyThePersonsOwnPageCanConsent(t *testing.T) {
	f := newFixture(t)
	id, issued := f.connect()
	form, _ := f.authorize(id).form("allow")
	f.submit(form, "Origin", "https://other.example").isErrorPage(http.StatusForbidden)
	f.submit(form, "Origin", "null", "Sec-Fetch-Site", "cross-site").isErrorPage(http.StatusForbidden)
	f.submit(form, "Authorization", "Bearer "+issued.get("access_token")).isErrorPage(http.StatusForbidden)
	f.submit(params("decision", "allow")).isErrorPage(http.StatusBadRequest)
	if to := f.submit(form, "Cookie", "").Header().Get("Location"); !strings.HasPrefix(to, base+"/console/login?") {
		t.Errorf("with no session, sent to %s", to)
	}
	f.authorize(id, "decision", "allow").is(http.StatusOK)
	if n := f.count(codes); n != 1 {
		t.Errorf("%d codes were issued", n)
	}
}
