package oauth

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"
)

const redirectMember = `"redirect_uris":["` + callback + `"]`

func TestRegistrationFillsInDefaultsAndIgnoresTheRest(t *testing.T) {
	f := newFixture(t)
	for _, extra := range []string{"", `,"application_type":"web","x":{"y":1},"logo_uri":"","contacts":null,"grant_types":null,"client_name":null,"client_id":"mine"`} {
		r := f.registerJSON(`{`+redirectMember+extra+`}`).is(http.StatusCreated).has(
			"redirect_uris", `["`+callback+`"]`, "grant_types", `["authorization_code","refresh_token"]`, "response_types", `["code"]`,
			"token_endpoint_auth_method", "client_secret_basic", "client_secret_expires_at", "0")
		if body := r.Body.String(); strings.Contains(body, "null") || strings.Contains(body, `""`) || r.get("client_id") == "mine" {
			t.Errorf("answered %s", body)
		}
	}
}

func TestUnsupportedGrantTypeIsDropped(t *testing.T) {
	newFixture(t).registerJSON(`{`+redirectMember+`,"grant_types":["authorization_code","urn:ietf:params:oauth:grant-type:device_code","refresh_token"]}`).
		is(http.StatusCreated).has("grant_types", `["authorization_code","refresh_token"]`)
}

func TestOnlyAConfidentialClientGetsASecret(t *testing.T) {
	f := newFixture(t)
	for method, wanted := range map[string]bool{"none": false, "client_secret_post": true, "client_secret_basic": true} {
		r := f.registerJSON(`{`+redirectMember+`,"token_endpoint_auth_method":"`+method+`"}`).is(http.StatusCreated).has("token_endpoint_auth_method", method)
		if strings.Contains(r.Body.String(), `"client_secret":`) != wanted {
			t.Errorf("%s: %s", method, r.Body)
		}
	}
}

func TestBadRegistrationStoresNothing(t *testing.T) {
	f := newFixture(t)
	for _, uri := range []string{
		"http://example.com/cb", "http://localhost.example.com/cb", "http://localhost@example.com/cb", "https://example.com/cb#x", "https://example.com/cb#",
		"https://*.example.com/cb", "https://example.com/*", "javascript:alert(1)", "JavaScript://example.com/%0Aalert(1)", "data:text/html,x", "vbscript:x",
		"file://host/etc/hosts", "/callback", "app:callback", "", "https://example.com/a b", "https://exämple.com/", `https://example.com\@localhost/`,
		"https://example.com/" + strings.Repeat("a", maxRedirectBytes),
	} {
		f.registerJSON(`{"redirect_uris":["` + callback + `",` + strconv.Quote(uri) + `]}`).fails("invalid_redirect_uri")
	}
	f.registerJSON(`{}`).fails("invalid_redirect_uri")
	for _, body := range []string{
		``, `[]`, `{"redirect_uris":"x"}`, `{` + redirectMember + `,"token_endpoint_auth_method":"private_key_jwt"}`,
		`{` + redirectMember + `,"grant_types":["client_credentials"]}`, `{` + redirectMember + `,"x":"` + strings.Repeat("x", maxBodyBytes) + `"}`,
	} {
		f.registerJSON(body).fails("invalid_client_metadata")
	}
	if n := f.count(clients); n != 0 {
		t.Errorf("%d clients are stored", n)
	}
}

func TestRedirectMatchesExactlyExceptOnLoopback(t *testing.T) {
	f := newFixture(t)
	id := f.publicClient("http://localhost/callback", "http://127.0.0.1:33418/", "https://example.com/cb?tenant=a", "cursor://anysphere.cursor-mcp/oauth/callback")
	for _, uri := range []string{
		"http://localhost:53124/callback", "http://127.0.0.1:53124/callback", "http://[::1]:1/callback", "http://127.0.0.1:40000/",
		"https://example.com/cb?tenant=a", "cursor://anysphere.cursor-mcp/oauth/callback",
	} {
		form, _ := f.authorize(id, "redirect_uri", uri).form("allow")
		f.redeem(id, f.submit(form).sentBack(uri).Get("code"), "redirect_uri", uri).is(http.StatusOK)
	}
	for _, uri := range []string{
		"", "http://localhost:53124/other", "http://localhost:53124/callback/", "http://localhost:1/callback?x=1", "https://localhost/callback",
		"http://127.0.0.2/callback", "http://localhost:1@example.com/callback", "http://localhost:1/callback#x",
		"https://example.com/cb", "https://example.com:443/cb?tenant=a", "https://EXAMPLE.com/cb?tenant=a", "cursor://anysphere.cursor-mcp:1/oauth/callback",
	} {
		f.authorize(id, "redirect_uri", uri).isErrorPage(http.StatusBadRequest)
	}
}

func TestEachStepMayReachAnotherNode(t *testing.T) {
	f := newFixture(t)
	id, again := f.publicClient(callback), f.publicClient(callback)
	form, _ := f.otherNode().authorize(id).form("allow")
	issued := f.otherNode().redeem(id, f.otherNode().submit(form).sentBack(callback).Get("code")).is(http.StatusOK)
	if f.otherNode().agent(issued) == nil || id == again {
		t.Error("the token is refused, or two registrations share an id")
	}
	f.otherNode().renew(id, issued).is(http.StatusOK)
}

func TestRegistrationIsLimitedForEachNetwork(t *testing.T) {
	f := newFixture(t)
	for range registrationBurst {
		f.registerJSON(`{}`).is(http.StatusBadRequest)
	}
	if f.registerJSON(`{`+redirectMember+`}`).is(http.StatusTooManyRequests).Header().Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	elsewhere, w := httptest.NewRequest("POST", registerPath, strings.NewReader(`{`+redirectMember+`}`)), httptest.NewRecorder()
	elsewhere.RemoteAddr = "198.51.100.1:1"
	f.mux.ServeHTTP(w, elsewhere)
	reply{w, t}.is(http.StatusCreated)
	f.advance(time.Second)
	f.publicClient(callback)
}

func TestOnlyWhatIsInUseIsKept(t *testing.T) {
	f := newFixture(t)
	used, issued := f.connect()
	var newest string
	for range 5 {
		f.advance(time.Second)
		newest = f.publicClient(callback)
	}
	if err := f.trimUnusedClients(t.Context(), 2); err != nil || f.count(clients) != 3 {
		t.Fatalf("%d clients remain, %v", f.count(clients), err)
	}
	f.authorize(newest).is(http.StatusOK)

	expire := func(after time.Duration, want [3]int) {
		t.Helper()
		f.advance(after)
		err := f.Expire(t.Context())
		if got := [3]int{f.count(clients), f.count(codes), f.count(families)}; err != nil || got != want {
			t.Fatalf("clients, codes and families: %v, %v; want %v", got, err, want)
		}
	}
	expire(unusedClientLifetime, [3]int{1, 0, 1})
	for range 6 {
		issued = f.renew(used, issued).is(http.StatusOK)
		expire(grantLifetime-time.Hour, [3]int{1, 0, 1})
	}
	expire(time.Hour, [3]int{1, 0, 0})
	expire(usedClientLifetime, [3]int{})
}
