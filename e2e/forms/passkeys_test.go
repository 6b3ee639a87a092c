package forms

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/internal/testing/passkey"
)

func TestPasskeysInTheBrowser(t *testing.T) {
	w := newWorld(t).signIn()
	w.tab.Expect("Passkeys need a host name")
	w.tab.CheckUsable("passkeys-on-an-address")
	w.Admin.Import(memo)
	callback := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "connected") }))
	t.Cleanup(callback.Close)
	app := w.Admin.Register("Desk", callback.URL+"/callback")

	named := strings.Replace(w.URL, "127.0.0.1", "localhost", 1)
	tab := browser.Open(t, named)
	key := tab.PlugIn()
	w.tab = tab
	w.signIn()
	tab.Fill("#passkeys [name=name]", "Laptop")
	tab.Through("#add-passkey", ".notice.good")
	tab.Expect("The passkey is added", "Laptop")
	tab.CheckUsable("passkeys")

	// Whoever drives the browser gets no further than the question, however recent the last touch.
	key.SetOwnerPresent(false)
	tab.Visit("/console/review")
	tab.Fill("[name=note]", "Signed")
	tab.Through("#publish", "#touch [data-fault]:not([hidden])")
	tab.Expect("Use your passkey to publish 1 draft")
	tab.CheckUsable("touch")
	w.want("releases", "releases.#", "0")
	key.SetOwnerPresent(true)
	tab.Through("#use-passkey", "#proof")
	tab.Expect("Release 1 is live", "Signed with the passkey")
	tab.CheckUsable("release-signed")
	tab.GoBack()
	w.want("releases", "releases.#.note", `["Signed"]`)

	tab.Visit("/console/releases/1")
	tab.Click("#rollback > summary")
	tab.Through("#rollback button", ".notice.good")
	tab.Expect("Release 1 is rolled back", "Signed with the passkey")

	// A password in a form outlasts the question.
	tab.Visit("/console/admin/users/new")
	tab.Fill("[name=email]", "second@example.com")
	tab.Fill("[name=password]", harness.Password)
	tab.Click("[name=role][value=admin]")
	tab.Through(saveUser, ".notice.good")
	second, other := w.SignIn("second@example.com"), passkey.New(named)
	answer := other.Answer(second.Do("POST", "/api/v1/passkeys", `{}`).Get("touch.publicKey").Raw)
	second.With("X-Passkey-Touch", answer).Must("POST", "/api/v1/passkeys", `{}`)
	tab.Visit("/console/admin/users/" + second.UserID)
	tab.CheckUsable("user-passkeys")
	tab.Through("#reset-passkeys", ".notice.good")
	w.want("users", "users.#.hasPasskey", "[true]")

	tab.Follow(signOut)
	w.signIn()
	tab.Reach(strings.TrimPrefix(app.AuthorizeURL, w.URL), "[value=allow]")
	tab.Follow("[value=allow]")
	tab.Expect("connected")

	tab.Visit("/console/account")
	tab.Follow(signOut)
	tab.Visit("/console/login?next=/console/account")
	tab.CheckUsable("login-passkey")
	tab.Through("#passkey-sign-in", "#passkeys")
	tab.Through("[data-remove-passkey]", ".notice.good")
	tab.Expect("The passkey is removed")
}
