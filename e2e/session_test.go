package e2e

import (
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// startListener is a program on another port of the server's host. Its page
// shows the cookies that came, and /lure leads on to a path that the console uses.
func startListener(t *testing.T) string {
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/lure" {
			http.Redirect(w, r, "/console/lured", http.StatusFound)
			return
		}
		_, _ = w.Write([]byte("cookies:" + r.Header.Get("Cookie")))
	}))
	t.Cleanup(listener.Close)
	return listener.URL
}

// consentTo allows an app with this callback, and returns the cookies that the browser then brings there.
func consentTo(s *harness.Server, tab *browser.Tab, callback string) string {
	tab.Visit(s.Admin.Register("local app", callback).AuthorizeURL)
	if tab.Count("[name=password]") > 0 {
		tab.SignIn(harness.AdminEmail, harness.Password)
	}
	tab.Follow("[value=allow]")
	tab.Expect("cookies:")
	return strings.TrimPrefix(strings.TrimSpace(tab.Text("body")), "cookies:")
}

func TestACallbackOnTheSameHostGetsNoCookie(t *testing.T) {
	s, listener := harness.Start(t), startListener(t)
	tab := browser.Open(t, s.URL)
	for _, path := range []string{"/", "/callback", "/oauth/callback", "/api/v1/callback", "/console", "/a/%2e%2e/oauth/authorize/b"} {
		if cookies := consentTo(s, tab, listener+path); cookies != "" {
			t.Errorf("%s got %s", path, cookies)
		}
	}
}

func TestABrowsersCookieAloneChangesNothing(t *testing.T) {
	s, listener := harness.Start(t), startListener(t)
	s.Admin.NewKey().MustTool("create_metadata", harness.NewItem("object", "book", libraryBook))
	tab := browser.Open(t, s.URL)
	cookie := consentTo(s, tab, listener+"/lure")
	thief := s.Anonymous().With("Cookie", cookie)
	tab.Visit("/console/review")
	thief.With("X-Browser-Key", keyOf(tab)).Must("GET", "/api/v1/drafts", nil) // it is the session
	tab.Visit(listener)

	unbound, _, _ := strings.Cut(cookie, ".")
	for _, c := range []*harness.Client{thief, thief.With("X-Browser-Key", "a guess"), thief.With("Cookie", unbound)} {
		hasStatus(t, c.Do("POST", "/api/v1/publish", s.Admin.Pending()), http.StatusUnauthorized)
	}
	if got := browser.Eval[int](tab, "localStorage.length"); got != 0 {
		t.Errorf("the listener's page sees %d stored values", got)
	}

	// A browser that has lost its key is signed out at its next write, and then carries on.
	tab.Visit("/console/review")
	browser.Eval[bool](tab, "localStorage.clear(), true")
	wantLoaded(t, tab, tab.Follow("#publish"), http.StatusUnauthorized)
	tab.Visit("/console/review")
	tab.SignIn(harness.AdminEmail, harness.Password)
	tab.Follow("#publish")
	tab.Expect("Release 1 is live")
}

func TestAScriptsCookieJarWorksOnEveryRouteAndNoOther(t *testing.T) {
	s := harness.Start(t)
	jar, err := cookiejar.New(nil)
	noError(t, err)
	at := func(path string) *url.URL { return &url.URL{Scheme: "http", Host: s.Addr, Path: path} }
	keep := func(answer harness.Response) {
		jar.SetCookies(at("/"), (&http.Response{Header: answer.Header}).Cookies())
	}
	on := func(path string) *harness.Client {
		cookies := jar.Cookies(at(path))
		if len(cookies) != 1 {
			t.Fatalf("%s gets %v", path, cookies)
		}
		return s.Anonymous().With("Cookie", cookies[0].String())
	}
	keep(logInAsAdmin(s.Anonymous(), harness.Password))
	on("/api/v1/keys").NewKey()
	on("/oauth/authorize").NewToken()
	on("/console/review").Must("GET", "/console/review", nil)
	if cookies := jar.Cookies(at("/callback")); len(cookies) > 0 {
		t.Errorf("a callback gets %v", cookies)
	}
	keep(on("/api/v1/auth/logout").Do("POST", "/api/v1/auth/logout", nil))
	if cookies := jar.Cookies(at("/console/review")); len(cookies) > 0 {
		t.Errorf("signing out left %v", cookies)
	}
}
