package auth

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

func TestKeyIsAnAgentWithTheDefaultScopes(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	first, second := must(f.CreateKey(ctx, f.admin, NewKey{Name: "ci"})), must(f.CreateKey(ctx, f.admin, NewKey{Name: "ci"}))
	p := must(f.KeyPrincipal(ctx, first.Key))
	if p.Kind != KindAgent || p.Client != "ci" || p.Scopes.String() != "metadata:read metadata:write automation:flow:write data:read data:draft" {
		t.Errorf("got %+v", p)
	}
	if p.Writer == must(f.KeyPrincipal(ctx, second.Key)).Writer || p.Writer == f.admin.Principal().Writer {
		t.Error("a key is not a writer of its own")
	}
	f.ok(p.RequireAny(DataWrite, DataRead))
	err := p.Require(DataRead, DataWrite)
	f.refused(err, problem.Forbidden, "the scope data:write;")
	if lacking, ok := errors.AsType[*ScopeError](err); !ok || lacking.Needed != ScopesOf(DataRead, DataWrite) {
		t.Errorf("got %#v", err)
	}
}

func TestNoSecretIsStored(t *testing.T) {
	f := newFixture(t)
	key := must(f.CreateKey(t.Context(), f.admin, NewKey{Name: "k"})).Key
	cookie := f.signIn(adminEmail).Cookies()[0].Value
	everything := strings.Join(f.stored(""), "")
	for _, secret := range []string{password, key[len(key)-10:], cookie[len(cookie)-10:]} {
		if strings.Contains(everything, secret) {
			t.Errorf("the store holds %q", secret)
		}
	}
}

func TestBadKeyRequestMintsNothing(t *testing.T) {
	f := newFixture(t)
	for want, in := range map[string]NewKey{
		`scopes.1: unknown scope "data:raed"; did you mean "data:read"?`: {Name: "k", Scopes: []string{"metadata:read", "data:raed"}},
		`unknown scope "*"`: {Name: "k", Scopes: []string{"*"}},
		"scopes: is empty":  {Name: "k", Scopes: []string{}},
		"name: is empty":    {Name: " "},
		"name: is too long": {Name: strings.Repeat("n", 201)},
		"expiresInDays: ":   {Name: "k", ExpiresInDays: new(0)},
	} {
		f.refused(errOf(f.CreateKey(t.Context(), f.admin, in)), problem.Invalid, want)
	}
	f.refused(errOf(f.CreateKey(t.Context(), f.admin, NewKey{Name: "k", PackageID: "defualt"})), problem.NotFound, `did you mean "default"`)
	if len(f.stored(apiKeys)) > 0 {
		t.Error("a key was minted")
	}
}

func TestKeyEndsAtExpiryOrRevocation(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	_, r := f.add(Member)
	member := must(f.Human(r))
	admins := must(f.CreateKey(ctx, f.admin, NewKey{Name: "admin's", ExpiresInDays: new(1)}))
	members := must(f.CreateKey(ctx, member, NewKey{Name: "member's"}))
	if own, all := must(f.Keys(ctx, member)), must(f.Keys(ctx, f.admin)); len(own) != 1 || own[0].ID != members.ID || len(all) != 2 {
		t.Errorf("the member lists %d keys and the admin %d", len(own), len(all))
	}
	f.refused(f.RevokeKey(ctx, member, admins.ID), problem.NotFound)

	must(f.KeyPrincipal(ctx, members.Key))
	f.ok(f.RevokeKey(ctx, f.admin, members.ID))
	f.ok(f.uses.save(ctx, f.db)) // must not bring the key back
	f.refused(errOf(f.KeyPrincipal(ctx, members.Key)), problem.Unauthorized)
	if len(f.events(audit.KeyCreate)) != 2 || f.events(audit.KeyRevoke)[0].Name != "member's" {
		t.Error("keys are not audited")
	}

	for _, bad := range []string{"", KeyPrefix, admins.Key[:len(admins.Key)-1], admins.Key + "A", KeyPrefix + admins.UserID + admins.ID, KeyPrefix + strings.Repeat("\x00", 5000)} {
		f.refused(errOf(f.KeyPrincipal(ctx, bad)), problem.Unauthorized)
	}
	must(f.KeyPrincipal(ctx, admins.Key))
	f.advance(24 * time.Hour)
	f.refused(errOf(f.KeyPrincipal(ctx, admins.Key)), problem.Unauthorized)
}

func TestLastUseIsSavedAtMostOnceAMinute(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	key := must(f.CreateKey(ctx, f.admin, NewKey{Name: "k"}))
	saved := func() time.Time {
		f.ok(f.uses.save(ctx, f.db))
		return must(view(ctx, f.db, func(tx store.Reader) (*Credential, error) { return store.GetJSON[Credential](tx, key.key(apiKeys)) })).LastUsedAt
	}
	if !saved().IsZero() {
		t.Error("an unused key has a last use")
	}
	first := f.now()
	must(f.KeyPrincipal(ctx, key.Key))
	if listed := must(f.Keys(ctx, f.admin))[0].LastUsedAt; !listed.Equal(first) || !saved().Equal(first) {
		t.Errorf("listed %v, saved %v", listed, saved())
	}
	for _, want := range []time.Time{first, first.Add(time.Minute)} {
		f.advance(30 * time.Second)
		must(f.KeyPrincipal(ctx, key.Key))
		if !saved().Equal(want) {
			t.Errorf("saved %v, want %v", saved(), want)
		}
	}
}

func BenchmarkKeyPrincipal(b *testing.B) {
	f, ctx := newFixture(b), b.Context()
	key := must(f.CreateKey(ctx, f.admin, NewKey{Name: "k"})).Key
	must(f.KeyPrincipal(ctx, key))
	f.ok(f.uses.save(ctx, f.db))
	b.ReportAllocs()
	for b.Loop() {
		must(f.KeyPrincipal(ctx, key))
	}
}
