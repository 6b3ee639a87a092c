// Package apptest gives tests the services on a real temporary store, with a clock that they move.
package apptest

import (
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

// The admin that New creates. Every user of a test has this password.
const (
	AdminEmail = "admin@example.com"
	Password   = "correct horse battery staple"
)

// Epoch is when the clock starts: a Wednesday.
var Epoch = time.Date(2027, time.March, 10, 12, 0, 0, 0, time.UTC)

// App is a started app with no background work.
type App struct {
	*services.App
	// Admin is signed in.
	Admin auth.Human

	t       testing.TB
	elapsed atomic.Int64
}

// New returns an empty app. Each configure function may change its settings first.
func New(t testing.TB, configure ...func(*services.Config)) *App {
	t.Helper()
	return On(t, storetest.Open(t), configure...)
}

// On is New on another store, which must be empty.
func On(t testing.TB, db store.Store, configure ...func(*services.Config)) *App {
	t.Helper()
	var cfg services.Config
	cfg.Access.AdminEmail, cfg.Access.AdminPassword = AdminEmail, Password
	cfg.Access.HashKiB = 8
	cfg.Settings.Timezone = "UTC" // not the machine's
	cfg.Locate("http://127.0.0.1:8787", t.TempDir())
	for _, change := range configure {
		change(&cfg)
	}
	a := &App{t: t}
	a.App = services.New(db, func() time.Time { return Epoch.Add(time.Duration(a.elapsed.Load())) }, cfg)
	a.check(a.Start(t.Context()))
	_, err := a.Access.Bootstrap(t.Context())
	a.check(err)
	a.Admin = a.SignIn(AdminEmail)
	return a
}

func (a *App) check(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

// Advance moves the clock on.
func (a *App) Advance(d time.Duration) { a.elapsed.Add(int64(d)) }

// SignIn returns a user as the session check would.
func (a *App) SignIn(email string) auth.Human {
	a.t.Helper()
	r := httptest.NewRequest("GET", "/", nil)
	session, err := a.Access.SignIn(a.t.Context(), r.RemoteAddr, auth.Login{Email: email, Password: Password})
	a.check(err)
	r.AddCookie(a.Access.Cookies(session)[0])
	person, err := a.Access.Human(r)
	a.check(err)
	return person
}

// NewUser creates <name>@example.com with a role and permission sets, and signs them in.
func (a *App) NewUser(name string, role auth.Role, permissionSets ...string) auth.Human {
	a.t.Helper()
	return a.AddUser(auth.NewUser{Email: name + "@example.com", Role: role, PermissionSets: permissionSets})
}

// AddUser creates a user and signs them in.
func (a *App) AddUser(user auth.NewUser) auth.Human {
	a.t.Helper()
	user.Password = Password
	_, err := a.Access.CreateUser(a.t.Context(), a.Admin, user)
	a.check(err)
	return a.SignIn(user.Email)
}

// Agent mints a key for a person, with all of their role's scopes if none are given.
func (a *App) Agent(person auth.Human, scopes ...auth.Scope) *auth.Principal {
	a.t.Helper()
	granted := auth.ScopesOf(scopes...)
	if len(scopes) == 0 {
		granted = person.Principal().Scopes
	}
	key, err := a.Access.CreateKey(a.t.Context(), person, auth.NewKey{Name: "test key", Scopes: granted.Names()})
	a.check(err)
	agent, err := a.Access.KeyPrincipal(a.t.Context(), key.Key)
	a.check(err)
	return agent
}
