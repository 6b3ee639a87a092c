package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func logInAsAdmin(c *harness.Client, password string) harness.Response {
	return c.Do("POST", "/api/v1/auth/login", map[string]string{"email": harness.AdminEmail, "password": password})
}

func TestConsentInABrowser(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Must("POST", "/api/v1/packages", `{"id":"sales"}`)
	// Like a hosted client's, the callback goes on to yet another origin.
	landing := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer landing.Close()
	callback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, landing.URL+"/?"+r.URL.RawQuery, http.StatusFound)
	}))
	defer callback.Close()
	app := s.Admin.Register("<b>Editor</b>", callback.URL+"/callback")

	tab := browser.Open(t, s.URL)
	decide := func(decision string) url.Values {
		tab.Follow("button[name=decision][value=" + decision + "]")
		query, ok := strings.CutPrefix(tab.URL(), landing.URL+"/?")
		answer, err := url.ParseQuery(query)
		if !ok || err != nil || answer.Get("state") != "state" || answer.Get("iss") != s.URL {
			t.Fatalf("ended at %s", tab.URL())
		}
		return answer
	}
	tab.Visit(app.AuthorizeURL)
	tab.SignIn(harness.AdminEmail, harness.Password)
	tab.Expect("Connect <b>Editor</b>?", callback.Listener.Addr().String(), harness.AdminEmail)
	tab.CheckUsable("consent")
	if answer := decide("deny"); answer.Get("error") != "access_denied" || answer.Has("code") {
		t.Errorf("denying answered %v", answer)
	}

	tab.Visit(app.AuthorizeURL)
	tab.Click(`[value="automation:flow:write"]`)
	tab.Click(`[value="data:write"]`)
	tab.Fill("[name=packageId]", "sales")
	agent, refreshToken := app.Redeem(decide("allow").Get("code"))

	s.Restart()
	refreshed, _ := app.Refresh(refreshToken)
	for _, client := range []*harness.Client{agent, refreshed} {
		got := client.MustTool("get_context", nil)
		if got.Get("scopes").Raw != `["metadata:read","metadata:write","data:read","data:draft","data:write"]` || !strings.Contains(got.Get("activePackage").Raw, `"sales"`) {
			t.Errorf("the agent's context is %s", got.Raw)
		}
	}

	if status := tab.Visit("/oauth/authorize?client_id=unknown"); status != http.StatusBadRequest {
		t.Errorf("an unknown client gets %d", status)
	}
	tab.CheckUsable("consent-error")
}

func TestAdministeringUsersAndKeysOverREST(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Publish(harness.NewItem("permission", "reader", `{"label":"Reader","objects":{}}`), harness.NewItem("position", "support", `{"label":"Support"}`))
	s.Admin.Import(harness.NewItem("permission", "drafted", `{"label":"Drafted","objects":{}}`))
	author := s.NewUser("author", "author", "reader")
	patch := func(body string) harness.Response { return s.Admin.Do("PATCH", "/api/v1/users/"+author.UserID, body) }

	hasStatus(t, patch(`{"permissionSets":["raeder","drafted"],"positions":["suport"]}`), http.StatusUnprocessableEntity,
		`permissionSets.0: `, `did you mean \"reader\"`, "permissionSets.1: ", "only a draft", "positions.0: ")
	hasStatus(t, patch(`{"rol":"admin"}`), http.StatusUnprocessableEntity, `did you mean \"role\"`)
	hasStatus(t, patch(`{"positions":["support"]}`), http.StatusOK, `"permissionSets":["reader"],"positions":["support"]`)
	hasStatus(t, patch(`{"permissionSets":[]}`), http.StatusOK, `"permissionSets":[],"positions":["support"]`)

	for _, body := range []string{`"scopes":[]`, `"scopes":["data:raed"]`, `"scope":["data:read"]`, `"expiresInDays":0`} {
		hasStatus(t, author.Do("POST", "/api/v1/keys", `{"name":"k",`+body+`}`), http.StatusUnprocessableEntity)
	}
	key, token := author.NewKey(), author.NewToken()
	for _, agent := range []*harness.Client{key, token} {
		agent.MustTool("list_metadata", nil)
	}
	s.Restart()
	if listed := author.Must("GET", "/api/v1/keys", nil); !listed.Get("keys.0.lastUsedAt").Exists() || strings.Contains(listed.Raw, key.Key[20:]) {
		t.Errorf("listed %s", listed.Raw)
	}
	for _, step := range []struct {
		change string
		status int
	}{{`{"role":"member"}`, http.StatusForbidden}, {`{"disabled":true}`, http.StatusUnauthorized}} {
		hasStatus(t, patch(step.change), http.StatusOK)
		for _, agent := range []*harness.Client{key, token} {
			hasStatus(t, agent.Do("POST", agent.MCPPath, harness.ToolCall("list_metadata", nil)), step.status)
		}
	}

	page := s.Admin.Must("GET", "/api/v1/audit?limit=2&userId="+author.UserID, nil)
	rest := s.Admin.Must("GET", "/api/v1/audit?userId="+author.UserID+"&cursor="+page.Get("nextCursor").Str, nil)
	if got := page.Get("events.#.action").Raw + rest.Get("events.#.action").Raw; got != `["grant.create","key.create"]["login"]` {
		t.Errorf("the author's events are %s", got)
	}
	hasStatus(t, s.Admin.Do("GET", "/api/v1/audit/export?format=csv&action=user", nil), http.StatusOK, "time,action,", "user.update", "role member")
	hasStatus(t, s.Admin.Do("GET", "/api/v1/audit/export?format=xls", nil), http.StatusUnprocessableEntity)

	s.Admin.Must("POST", "/api/v1/auth/logout", nil)
	hasStatus(t, s.Admin.Do("GET", "/api/v1/keys", nil), http.StatusUnauthorized)
	for _, secret := range []string{harness.Password, key.Key, token.Header.Get("Authorization")} {
		if strings.Contains(s.Output(), secret) {
			t.Errorf("the log holds %s", secret)
		}
	}
}

func TestFailedSignInsSlowOnlyTheirOwnAddress(t *testing.T) {
	s := harness.Start(t, "--trusted-proxy", "127.0.0.1/32")
	guesser := s.Anonymous().With("X-Forwarded-For", "192.0.2.1")
	for range 5 {
		hasStatus(t, logInAsAdmin(guesser, "wrong"), http.StatusUnauthorized)
	}
	slowed := logInAsAdmin(guesser, "wrong")
	if hasStatus(t, slowed, http.StatusTooManyRequests); slowed.Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	hasStatus(t, logInAsAdmin(s.Anonymous().With("X-Forwarded-For", "192.0.2.2"), harness.Password), http.StatusOK)
	hasStatus(t, logInAsAdmin(s.Anonymous().With("Origin", "https://other.example"), harness.Password), http.StatusForbidden)
}

func TestResetPasswordCommand(t *testing.T) {
	s := harness.Start(t)
	s.Stop()
	missing := filepath.Join(t.TempDir(), "mistyped")
	for _, args := range [][]string{{harness.AdminEmail, "--data", missing}, append(s.StorageFlags(), "nobody@example.com")} {
		if stdout, stderr, code := harness.CLI(t, append([]string{"reset-password"}, args...)...); code != 1 || stdout != "" {
			t.Errorf("%v: exit %d: %s%s", args, code, stdout, stderr)
		}
	}
	if _, err := os.Stat(missing); err == nil {
		t.Error("a mistyped folder was created")
	}

	reset := append([]string{"reset-password", harness.AdminEmail}, s.StorageFlags()...)
	stdout, _, _ := harness.CLI(t, reset...)
	s.Restart()
	hasStatus(t, s.Admin.Do("GET", "/api/v1/keys", nil), http.StatusUnauthorized)
	hasStatus(t, logInAsAdmin(s.Anonymous(), regexp.MustCompile(`[A-Z2-7]{26}`).FindString(stdout)), http.StatusOK)

	s.Stop()
	own := harness.Command(append(reset, "--password-stdin")...)
	own.Stdin = strings.NewReader(harness.Password + "\r\n")
	prints(t, own, "changed")
	s.Restart()
	s.SignIn(harness.AdminEmail)
}
