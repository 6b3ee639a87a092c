package forms

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/oauth2-proxy/mockoidc"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

const signOut = `[action="/console/logout"] button`

func TestGettingInByInvitationMailAndSingleSignOn(t *testing.T) {
	t.Parallel()
	provider, err := mockoidc.Run()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = provider.Shutdown() })
	box, link := harness.NewMailbox(t), regexp.MustCompile(`http\S+token=\w+`)
	// The provider is on 127.0.0.1, so the browser comes back from another site.
	w := &world{t: t, Server: harness.Start(t)}
	public := strings.Replace(w.URL, "127.0.0.1", "localhost", 1)
	w.Flags = append([]string{"--public-url=" + public, "--oidc-issuer=" + provider.Issuer(), "--oidc-client-id=" + provider.ClientID, "--oidc-client-secret=" + provider.ClientSecret}, box.Flags...)
	w.Restart()
	tab := browser.Open(t, public)
	w.tab = tab

	const kim, lee = "kim@example.com", "lee@example.com"
	w.signIn().tab.Visit("/console/admin/users/new")
	tab.Fill(named("email"), kim)
	w.press(saveUser, http.StatusOK, "The invitation is mailed to "+kim)
	tab.Expect(link.FindString(box.Await(kim, 1)))
	tab.CheckUsable("invitation")
	tab.Follow(signOut)
	tab.Visit(link.FindString(box.Await(kim, 1)))
	tab.CheckUsable("join")
	tab.Fill(named("name"), "Kim")
	tab.Fill(named("password"), "short")
	w.press("#join button", http.StatusUnprocessableEntity, "too short")
	tab.Fill(named("password"), "the first password")
	w.press("#join button", http.StatusOK, "Your password is set", "Kim")

	tab.Follow(signOut)
	tab.CheckUsable("login-sign-on")
	tab.Follow("#forgotten")
	tab.CheckUsable("forgot")
	tab.Fill(named("email"), kim)
	tab.PressTwice("#forgot button")
	tab.Expect("Check your mail")
	tab.Visit(link.FindString(box.Await(kim, 2)))
	tab.Fill(named("password"), harness.Password)
	w.press("#join button", http.StatusOK, "Your password is set")
	if w.signsIn(kim, "the first password") || !w.signsIn(kim, harness.Password) || len(box.Received(kim)) != 2 {
		t.Errorf("the password is not replaced, or not by one mail: %q", box.Received(kim))
	}

	tab.Follow(signOut)
	if invited := w.Admin.Must("POST", "/api/v1/users", `{"email":"`+lee+`","role":"author"}`); invited.Get("inviteUrl").Str != link.FindString(box.Await(lee, 1)) || !invited.Get("id").Exists() {
		t.Errorf("invited %s", invited.Raw)
	}
	tab.Visit("/console/login?next=/console/account")
	provider.QueueUser(&mockoidc.MockUser{Subject: "1", Email: lee})
	tab.Through("#sign-on", "[action='/console/login'] .notice.bad")
	tab.Expect("has not verified your email address")
	provider.QueueUser(&mockoidc.MockUser{Subject: "2", Email: lee, EmailVerified: true})
	tab.Through("#sign-on", "#passkeys")
	tab.Expect(lee, "You sign in without a password")
	tab.CheckUsable("account-sign-on")
	if got := w.Anonymous().With("Cookie", tab.Cookies(public+"/console/")).Do("GET", "/api/v1/keys", nil); !strings.Contains(got.Body, "only in the browser") {
		t.Errorf("the session is not bound to the browser: %v", got)
	}

	// An attempt is finished only by the browser that began it.
	provider.QueueUser(&mockoidc.MockUser{Subject: "2", Email: lee, EmailVerified: true})
	begun := w.Anonymous().PostForm("/console/login/sso", url.Values{"browserKey": {"one"}})
	back, err := url.Parse(harness.NewClient(t, "").Do("GET", begun.Header.Get("Location"), nil).Header.Get("Location"))
	if err != nil {
		t.Fatal(err)
	}
	for i, key := range []string{"another", "one"} {
		form := back.Query()
		form.Set("browserKey", key)
		if got := w.Anonymous().With("Cookie", begun.Cookie()).PostForm(back.Path, form); got.Status != []int{http.StatusUnauthorized, http.StatusSeeOther}[i] {
			t.Errorf("with the key %q: %v", key, got)
		}
	}
}
