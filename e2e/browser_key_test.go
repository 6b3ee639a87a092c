package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/draftgate/draftgate/internal/server"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/mcp"
	"github.com/draftgate/draftgate/oauth"
)

func keyOf(tab *browser.Tab) string { return browser.Eval[string](tab, "localStorage.browserKey") }

// withCookiesOf is a program that has taken a browser's cookies.
func withCookiesOf(s *harness.Server, tab *browser.Tab) *harness.Client {
	return s.Anonymous().With("Cookie", tab.Cookies(s.URL+"/console/"))
}

// recorder is an OAuth callback on another port of the server's host. It leads on to
// a path that the console's cookies cover, and notes all that the browser sends it.
type recorder struct {
	*httptest.Server
	sync.Mutex
	cookies, requests string
}

func startRecorder(t *testing.T, start func(http.Handler) *httptest.Server) *recorder {
	rec := new(recorder)
	rec.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rec.Lock()
		defer rec.Unlock()
		rec.requests += fmt.Sprintln(r.URL, r.Header)
		switch r.URL.Path {
		case "/callback":
			http.Redirect(w, r, "/console/lured", http.StatusFound)
		case "/console/lured":
			rec.cookies = r.Header.Get("Cookie")
			_, _ = w.Write([]byte("connected"))
		}
	}))
	t.Cleanup(rec.Close)
	return rec
}

// stealThroughConsent connects an app, and has another's faulty request sent back at once.
// It returns the cookies that their callback got, which must not have got the key.
func stealThroughConsent(t *testing.T, s *harness.Server, tab *browser.Tab, origin string, rec *recorder) string {
	key, consent := keyOf(tab), strings.Replace(s.Admin.Register("local app", rec.URL+"/callback").AuthorizeURL, s.URL, origin, 1)
	tab.Visit(consent)
	tab.Follow("[value=allow]")
	tab.Expect("connected")
	rec.Lock()
	cookies := rec.cookies
	rec.Unlock()
	tab.Visit(consent + "&response_type=twice")
	tab.Expect("connected")
	rec.Lock()
	defer rec.Unlock()
	if strings.Contains(rec.requests, key) || !strings.Contains(rec.requests, "error=invalid_request") {
		t.Errorf("with the key %s, the callback got:\n%s", key, rec.requests)
	}
	return cookies
}

// challenge finds the random part of the options for signing in with a passkey.
var challenge = regexp.MustCompile(`"challenge":"[^"]*"`)

func TestAStolenCookieReadsNothing(t *testing.T) {
	s, _ := toolShed(t)
	tab := openConsole(t, s, "/console/review")
	key, rec := keyOf(tab), startRecorder(t, httptest.NewServer)
	thief := s.Anonymous().With("Cookie", stealThroughConsent(t, s, tab, s.URL, rec))

	a, walk := apptest.New(t).App, &gateWalk{memberID: s.Admin.UserID, keyID: "1"}
	paths := []string{strings.TrimPrefix(s.Admin.Register("other app", rec.URL).AuthorizeURL, s.URL)}
	for _, pattern := range server.Routes(a, oauth.New(a, oauth.Config{}), server.Config{MCP: mcp.Config{Enabled: true}}).Patterns {
		if route, reads := strings.CutPrefix(pattern, "GET "); reads {
			paths = append(paths, walk.paths(strings.ReplaceAll(route, "{name}", "rental"))...)
		}
	}
	private := 0
	for _, path := range paths {
		stranger := s.Anonymous().Do("GET", path, nil)
		for _, c := range []*harness.Client{thief, thief.With("Service-Worker-Navigation-Preload", "true")} {
			got := c.Do("GET", path, nil)
			refused := got.Status == http.StatusUnauthorized && !strings.Contains(got.Body, harness.AdminEmail)
			if !refused && (got.Status != stranger.Status || challenge.ReplaceAllString(got.Body, "") != challenge.ReplaceAllString(stranger.Body, "")) {
				t.Errorf("%s tells the cookie more than a stranger: %v", path, got)
			}
		}
		if thief.With("X-Browser-Key", key).Do("GET", path, nil).Status == http.StatusOK && stranger.Status != http.StatusOK {
			private++
		}
	}
	if private < 30 {
		t.Errorf("the key opened only %d routes, so the walk proves little", private)
	}
}

func TestTheKeyWorksOverHTTPS(t *testing.T) {
	var target url.URL
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(&target))
	t.Cleanup(front.Close)
	origin := "https://" + front.Listener.Addr().String()
	s := harness.Start(t, "--public-url", origin)
	target = url.URL{Scheme: "http", Host: s.Addr}
	front.StartTLS()

	tab, rec := browser.Open(t, origin), startRecorder(t, httptest.NewTLSServer)
	tab.Visit("/console/account")
	wantLoaded(t, tab, tab.SignIn(harness.AdminEmail, harness.Password), http.StatusOK)
	tab.HardRefresh(".account")
	key := keyOf(tab)
	tab.Visit(rec.URL + "/callback")
	rec.Lock()
	defer rec.Unlock()
	thief := s.Anonymous().With("Cookie", rec.cookies)
	hasStatus(t, thief.Do("GET", "/api/v1/users", nil), http.StatusUnauthorized)
	thief.With("X-Browser-Key", key).Must("GET", "/api/v1/users", nil)
}

func TestEveryWayToAPageCarriesTheKey(t *testing.T) {
	s, _ := toolShed(t)
	const address = "/console/metadata/object/rental/json?from=bookmark#main"
	tab := browser.Open(t, s.URL)
	tab.Visit("/console/login")
	if browser.Eval[bool](tab, `document.querySelector(".unguarded").checkVisibility()`) {
		t.Error("a browser that can guard its session is warned")
	}
	tab.SignIn(harness.AdminEmail, harness.Password)
	at := func(tab *browser.Tab, how string) {
		t.Helper()
		if tab.URL() != s.URL+address || tab.Count("[name=definition]") != 1 {
			t.Fatalf("%s led to %s: %s", how, tab.URL(), tab.Text("main"))
		}
	}
	other := tab.Another()
	other.Visit(address)
	at(other, "a new tab")
	wantLoaded(t, other, other.Visit("/api/v1/users"), http.StatusOK)

	tab.Front().Visit(strings.Replace(startListener(t), "127.0.0.1", "localhost", 1))
	browser.Eval[bool](tab, fmt.Sprintf(`document.body.innerHTML = '<a href=%q>Review</a>', true`, s.URL+address))
	tab.Follow("a")
	at(tab, "a link on another site")

	tab.Fill("[name=definition]", "half typed")
	for range 2 {
		tab.HardRefresh("[name=definition]")
		at(tab, "a hard reload")
	}
	tab.Uncache()
	tab.Visit("/console/account")
	tab.GoBack()
	if at(tab, "Back"); tab.Value("[name=definition]") != "half typed" {
		t.Error("what was typed is lost")
	}

	tab.Visit(s.Admin.Register("local app", "http://127.0.0.1:1/callback").AuthorizeURL)
	tab.HardRefresh("[value=allow]")
}

func TestDownloadsCarryTheKey(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Publish(harness.NewItem("skill", "triage", `{"label":"Triage","surface":"ask","instructions":"Close what is answered.","tools":["aggregate_data"]}`))
	tab := openConsole(t, s, "/console/admin/audit")
	if got := tab.Download("[href*='format=csv']", "audit.csv"); !strings.Contains(got, "triage") {
		t.Errorf("the audit log is %q", got)
	}
	tab.Visit("/console/connect")
	browser.Eval[bool](tab, `document.querySelectorAll("details").forEach(part => (part.open = true)), true`)
	if !strings.Contains(tab.Download("[href*='mcp/skill']", "SKILL.md"), "Close what is answered.") {
		t.Error("the manual lacks the published skill")
	}
}

// dropWorker leaves the browser with its cookie and key alone, as one is that signed in before there was a worker.
func dropWorker(t *testing.T, tab *browser.Tab) {
	browser.Eval[bool](tab, `navigator.serviceWorker.ready.then(worker => worker.unregister()).then(() => (window.dropped = true)), true`)
	harness.Eventually(t, "the worker has gone", func() bool { return browser.Eval[bool](tab, "!!window.dropped") })
}

func settledConsole(t *testing.T, s *harness.Server) *browser.Tab {
	tab := openConsole(t, s, "/console/account")
	tab.WaitFor("[data-key=always]")
	return tab
}

func TestABrowserThatLosesPartOfItsStorageDoesNotLoop(t *testing.T) {
	s := harness.Start(t)
	tab := settledConsole(t, s)
	dropWorker(t, tab)
	tab.Reach("/console/connect", "[data-key=always] .account")

	dropWorker(t, tab)
	browser.Eval[bool](tab, "localStorage.clear(), true")
	tab.Reach("/console/releases", "[name=password]")
	tab.SignIn(harness.AdminEmail, harness.Password)
	if tab.WaitFor("[data-key=always]"); tab.URL() != s.URL+"/console/releases" {
		t.Errorf("signing in led to %s", tab.URL())
	}

	dropWorker(t, tab)
	tab.DisableWorkers()
	tab.Reach("/console/account", "[data-key=writes] [name=email]")
	wantLoaded(t, tab, tab.SignIn(harness.AdminEmail, harness.Password), http.StatusOK)
}

func TestABrowserWithoutWorkersOrScriptsIsWarnedAndWorks(t *testing.T) {
	s := harness.Start(t)
	for name, c := range map[string]struct {
		disable     func(*browser.Tab)
		stolenWrite int
	}{
		"workers": {(*browser.Tab).DisableWorkers, http.StatusUnauthorized},
		"scripts": {(*browser.Tab).DisableScripts, http.StatusCreated},
	} {
		tab := browser.Open(t, s.URL)
		c.disable(tab)
		tab.Visit("/console/connect")
		tab.WaitFor(".unguarded")
		tab.CheckUsable("sign-in-without-" + name)
		tab.SignIn(harness.AdminEmail, harness.Password)
		tab.Visit("/console/admin/timezone")
		tab.Fill("[list=zones]", "Asia/Tokyo")
		wantLoaded(t, tab, tab.Follow("main .primary"), http.StatusOK)
		tab.WaitFor(".notice.good")
		hasStatus(t, withCookiesOf(s, tab).Do("POST", "/api/v1/keys", `{"name":"minted"}`), c.stolenWrite)
	}
}

func TestSignOutWithoutTheKeyEndsTheSession(t *testing.T) {
	s := harness.Start(t)
	tab := settledConsole(t, s)
	session := withCookiesOf(s, tab).With("X-Browser-Key", keyOf(tab))
	session.Must("GET", "/api/v1/users", nil)
	hasStatus(t, session.With("Origin", "http://127.0.0.1:1").PostForm("/console/logout", nil), http.StatusForbidden)
	browser.Eval[bool](tab, "localStorage.clear(), true")
	wantLoaded(t, tab, tab.Follow(".account button"), http.StatusOK)
	tab.WaitFor("[name=password]")
	hasStatus(t, session.Do("GET", "/api/v1/users", nil), http.StatusUnauthorized, "not signed in")
}

func TestANoticeCannotBeReadOrForgedThroughItsCookie(t *testing.T) {
	s := harness.Start(t)
	noticeFor := func(c *harness.Client) string {
		return c.PostForm("/console/admin/secrets", url.Values{"name": {"billing"}, "secret": {"a secret value"}, "host": {"billing.example.com"}}).Cookie()
	}
	signedIn := s.Anonymous().PostForm("/console/login", url.Values{"email": {harness.AdminEmail}, "password": {harness.Password}, "browserKey": {"a browser's key"}})
	person := s.Anonymous().With("Cookie", signedIn.Cookie()).With("X-Browser-Key", "a browser's key")
	shows := func(c *harness.Client, notice string) bool {
		return strings.Contains(c.With("Cookie", c.Header.Get("Cookie")+"; "+notice).Do("GET", "/console/account", nil).Body, "billing")
	}
	own, keyless := noticeFor(person), noticeFor(s.Admin)
	if !shows(person, own) || !shows(s.Admin, keyless) {
		t.Error("a notice is not shown")
	}
	if strings.Contains(own, "billing") || shows(s.Admin, own) || shows(person, keyless) {
		t.Error("a notice can be read or made without the browser's key")
	}
}

func TestTwoServersOnOneHostKeepTheirOwnCookies(t *testing.T) {
	first, second := harness.Start(t), harness.Start(t)
	tab := openConsole(t, first, "/console/account")
	tab.Visit(second.URL + "/console/account")
	tab.SignIn(harness.AdminEmail, harness.Password)
	wantLoaded(t, tab, tab.Visit("/console/account"), http.StatusOK)
	tab.Expect("Your account")

	cookies := tab.Cookies(first.URL + "/console/")
	if strings.Count(cookies, "draftgate_zone") != 2 {
		t.Errorf("the servers share a cookie: %s", cookies)
	}
	notice := second.Admin.PostForm("/console/admin/secrets", url.Values{"name": {"billing"}, "secret": {"a secret value"}, "host": {"billing.example.com"}}).Cookie()
	got := first.Admin.With("Cookie", first.Admin.Header.Get("Cookie")+"; "+notice).Do("GET", "/console/account", nil)
	if strings.Contains(got.Body, "billing") || got.Cookie() != "" {
		t.Error("one server takes the other's notice")
	}

	tab.Visit(second.URL + "/console/account")
	tab.Follow(".account button")
	tab.Visit("/console/account")
	tab.Expect("Your account")
}
