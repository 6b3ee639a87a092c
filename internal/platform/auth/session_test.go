package auth

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

func TestOnlyASessionCookieMakesAHuman(t *testing.T) {
	f := newFixture(t)
	key := must(f.CreateKey(t.Context(), f.admin, NewKey{Name: "k"})).Key
	signedIn := f.signIn(adminEmail)
	for _, test := range []struct {
		header, value string
		want          problem.Code
	}{
		{"X-Api-Key", key, problem.Forbidden},
		{"X-Api-Key", "", problem.Forbidden},
		{"Authorization", "Bearer nonsense", problem.Forbidden},
		{"Origin", "https://other.example", problem.Forbidden},
		{"Sec-Fetch-Site", "same-site", problem.Forbidden},
		{"Cookie", "", problem.Unauthorized},
		{"Cookie", "draftgate_session=", problem.Unauthorized},
		{"Cookie", "draftgate_session=" + key[len(KeyPrefix):], problem.Unauthorized},
		{"Origin", "http://example.com", ""},
		{"Authorization", "Basic cHJveHk6cHJveHk=", ""},
	} {
		r := signedIn.Clone(t.Context())
		r.Header.Set(test.header, test.value)
		if h, err := f.Human(r); problem.CodeOf(err) != test.want || (h.Principal() != nil) != (err == nil) {
			t.Errorf("%s: %s gave %v, want %q", test.header, test.value, err, test.want)
		}
	}
	f.refused(errOf(f.KeyPrincipal(t.Context(), KeyPrefix+signedIn.Cookies()[0].Value)), problem.Unauthorized)
}

func TestSessionEndsAtSignOutOrWithAge(t *testing.T) {
	f := newFixture(t)
	first, second := f.signIn(adminEmail), f.signIn(adminEmail)
	f.ok(f.SignOut(t.Context(), must(f.Human(first))))
	f.refused(errOf(f.Human(first)), problem.Unauthorized)
	must(f.Human(second))
	f.advance(sessionLifetime)
	f.refused(errOf(f.Human(second)), problem.Unauthorized)
}

func TestSessionsOfOneUserAreBounded(t *testing.T) {
	f := newFixture(t)
	active := f.signIn(adminEmail)
	for range 3 {
		f.advance(time.Hour)
		must(f.Human(active))
		f.ok(f.db.Update(t.Context(), func(tx store.Writer) (err error) {
			for range maxPerUser / 2 {
				err = errors.Join(err, errOf(f.startSession(tx, f.admin.Principal().User, home, BrowserKey{}, byPassword)))
			}
			return err
		}))
	}
	if held := len(f.stored(sessions)); held != maxPerUser {
		t.Errorf("%d sessions", held)
	}
	must(f.Human(active))
}

func TestCookieIsHiddenFromScriptsAndSecureOverHTTPS(t *testing.T) {
	f := newService(t, Config{PublicURL: "https://example.com"})
	w, r := httptest.NewRecorder(), httptest.NewRequest("GET", "https://example.com/", nil)
	f.SetCookies(w, r, &Session{secret: "s"})
	f.SetCookies(w, r, nil)
	set, cleared := w.Result().Cookies()[0], w.Result().Cookies()[1]
	if set.Name != "__Host-draftgate_session" || !set.HttpOnly || !set.Secure || set.SameSite != http.SameSiteLaxMode || cleared.MaxAge >= 0 {
		t.Errorf("set %v, cleared %v", set, cleared)
	}
}

func TestFailedSignInsLookAlikeAndAreThrottled(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	for _, email := range []string{adminEmail, "nobody@example.com"} {
		for range freeFailures {
			if err := errOf(f.SignIn(ctx, home, Login{Email: email, Password: "wrong"})); !errors.Is(err, errBadLogin) {
				t.Fatal(err)
			}
		}
		f.refused(errOf(f.SignIn(ctx, home, Login{Email: email, Password: "wrong"})), problem.RateLimited, "in 2 s")
	}
	f.refused(errOf(f.SignIn(ctx, home, Login{Email: adminEmail, Password: password})), problem.RateLimited)
	must(f.SignIn(ctx, "192.0.2.2:5000", Login{Email: adminEmail, Password: password}))
	f.advance(2 * time.Second)
	f.signIn(adminEmail)
	if logged := f.events(audit.LoginFailed); len(logged) != freeFailures+1 || logged[0].Detail != "from 192.0.2.1" {
		t.Errorf("audited %+v", logged)
	}
}

func TestFloodsNeitherLockOutNorGrow(t *testing.T) {
	f := newService(t, Config{})
	var tried atomic.Int64
	attempt := func(addr, email string, right bool) error {
		return errOf(f.throttle.attempt(t.Context(), addr, email, func() (bool, error) { tried.Add(1); return right, nil }))
	}

	var flood sync.WaitGroup
	for range 100 {
		flood.Go(func() { _ = attempt(home, "target@example.com", false) })
	}
	flood.Wait()
	if tried.Swap(0) != freeFailures+1 {
		t.Error("parallel guesses outran the count")
	}
	for range 3600 {
		f.advance(time.Second)
		_ = attempt(home, "target@example.com", false)
	}
	if guesses := tried.Load(); guesses > 70 {
		t.Errorf("%d guesses in an hour", guesses)
	}

	for i := range 10_000 {
		_ = attempt(home, fmt.Sprint(i, "@example.com"), false)
		_ = attempt(fmt.Sprintf("[2001:db8:%x::1]:1", i), adminEmail, false)
	}
	f.refused(attempt(home, "next@example.com", false), problem.RateLimited)
	f.refused(attempt("192.0.2.9:1", adminEmail, false), problem.RateLimited)
	f.ok(attempt(home, adminEmail, true))
	if held := f.throttle.failures.Len(); held > 4096 {
		t.Errorf("the throttle holds %d entries", held)
	}
}

func TestNetworkGroupsWhatOneCallerControls(t *testing.T) {
	for addr, want := range map[string]string{
		"192.0.2.1:80": "192.0.2.1/32", "192.0.2.1": "192.0.2.1/32", "[::ffff:192.0.2.1]:80": "192.0.2.1/32",
		"[2001:db8::5:6]:80": "2001:db8::/64", "[fe80::1%eth0]:80": "fe80::/64",
	} {
		if got := Network(addr).String(); got != want {
			t.Errorf("%s is in %s, want %s", addr, got, want)
		}
	}
}
