package auth

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

const (
	adminEmail = "admin@example.com"
	password   = "correct horse battery"
	home       = "192.0.2.1:5000"
)

type fixture struct {
	*Service
	t       testing.TB
	elapsed atomic.Int64
	admin   Human
}

func newService(t testing.TB, cfg Config) *fixture {
	f := &fixture{t: t}
	now := func() time.Time {
		return time.Date(2027, 3, 10, 12, 0, 0, 0, time.UTC).Add(time.Duration(f.elapsed.Load()))
	}
	f.Service = New(storetest.Open(t), catalogs.New(), now, cfg)
	return f
}

// newFixture is a service with a signed-in admin.
func newFixture(t testing.TB) *fixture {
	f := newService(t, Config{AdminEmail: adminEmail, AdminPassword: password, PublicURL: "http://example.com"})
	must(f.Bootstrap(t.Context()))
	f.admin = must(f.Human(f.signIn(adminEmail)))
	return f
}

func (f *fixture) advance(d time.Duration) { f.elapsed.Add(int64(d)) }

// signIn returns a request that carries a new session.
func (f *fixture) signIn(email string) *http.Request {
	r := httptest.NewRequest("POST", "/", nil)
	r.AddCookie(f.Cookies(must(f.SignIn(f.t.Context(), home, Login{Email: email, Password: password})))[0])
	return r
}

// add creates a user named after their role, and signs them in.
func (f *fixture) add(role Role) (*User, *http.Request) {
	user := must(f.CreateUser(f.t.Context(), f.admin, NewUser{Email: string(role) + "2@example.com", Password: password, Role: role}))
	return user.User, f.signIn(user.Email)
}

func (f *fixture) events(action audit.Action) []audit.Event {
	return must(view(f.t.Context(), f.db, func(tx store.Reader) (*audit.Page, error) {
		return audit.List(tx, audit.Query{Action: string(action)})
	})).Events
}

// stored returns every key and value that begins with prefix.
func (f *fixture) stored(prefix store.Space) []string {
	return must(view(f.t.Context(), f.db, func(tx store.Reader) (all []string, err error) {
		err = tx.Scan(store.Prefix(prefix.Key()), func(key, value []byte) bool {
			all = append(all, string(key)+string(value))
			return true
		})
		return all, err
	}))
}

func (f *fixture) refused(err error, code problem.Code, texts ...string) {
	f.t.Helper()
	if problem.CodeOf(err) != code {
		f.t.Fatalf("got %q (%v), want %q", problem.CodeOf(err), err, code)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			f.t.Errorf("%q does not say %q", err, text)
		}
	}
}

func (f *fixture) ok(err error) {
	f.t.Helper()
	f.refused(err, "")
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errOf[T any](_ T, err error) error { return err }
