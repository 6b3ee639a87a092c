package auth

import (
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
	"github.com/draftgate/draftgate/store"
)

func TestSetupLinkCreatesOneAdmin(t *testing.T) {
	f, ctx := newService(t, Config{PublicURL: "https://example.com"}), t.Context()
	form := func(link string) FirstAdmin {
		return FirstAdmin{Token: strings.TrimPrefix(link, "https://example.com/console/setup?token="), Email: adminEmail, Password: password}
	}
	stale := form(must(f.Bootstrap(ctx)))
	f.advance(setupLifetime)
	fresh := form(must(f.Bootstrap(ctx)))
	f.refused(errOf(f.Setup(ctx, home, stale)), problem.Forbidden, "expired")
	f.refused(errOf(f.Setup(ctx, home, form(""))), problem.Forbidden)
	weak := fresh
	weak.Password = "short"
	f.refused(errOf(f.Setup(ctx, home, weak)), problem.Invalid, "password: ")

	var racers sync.WaitGroup
	for _, email := range []string{"a@example.com", "b@example.com", "c@example.com"} {
		racers.Go(func() { _, _ = f.Setup(ctx, home, FirstAdmin{Token: fresh.Token, Email: email, Password: password}) })
	}
	racers.Wait()
	if all := must(view(ctx, f.db, AllUsers)); len(all) != 1 || all[0].Role != Admin {
		t.Fatalf("users: %+v", all)
	}
	f.refused(errOf(f.Setup(ctx, home, fresh)), problem.Forbidden, "exists already")
	if link := must(f.Bootstrap(ctx)); link != "" {
		t.Errorf("a later start offers %s", link)
	}
}

func TestConfiguredAdminIsOnlyForAnEmptyStore(t *testing.T) {
	half := newService(t, Config{AdminEmail: adminEmail})
	half.refused(errOf(half.Bootstrap(t.Context())), problem.Invalid, "DRAFTGATE_ADMIN_PASSWORD")

	f := newFixture(t)
	f.cfg.AdminPassword = "another password"
	must(f.Bootstrap(t.Context()))
	f.signIn(adminEmail)
}

func TestOnlyAnAdminAdministers(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	publisher, r := f.add(Publisher)
	before := f.stored("")
	for _, h := range []Human{{}, must(f.Human(r))} {
		for _, err := range []error{
			errOf(f.Users(ctx, h)),
			errOf(f.User(ctx, h, publisher.ID)),
			errOf(f.CreateUser(ctx, h, NewUser{Email: "x@example.com", Password: password, Role: Admin})),
			errOf(f.UpdateUser(ctx, h, publisher.ID, UserPatch{Role: new(Admin)})),
			errOf(f.Audit(ctx, h, audit.Query{})),
			f.ExportAudit(ctx, h, audit.Query{}, audit.CSV, io.Discard),
		} {
			f.refused(err, problem.Forbidden)
		}
	}
	for _, err := range []error{
		errOf(f.CreateKey(ctx, Human{}, NewKey{Name: "k"})), errOf(f.Keys(ctx, Human{})), f.RevokeKey(ctx, Human{}, "x"),
		errOf(f.Grants(ctx, Human{})), f.RevokeGrant(ctx, Human{}, "x"), f.SignOut(ctx, Human{}),
		f.ChangePassword(ctx, Human{}, home, PasswordChange{}),
		f.db.Update(ctx, func(tx store.Writer) error { return errOf(f.CreateGrant(tx, Human{}, Consent{})) }),
	} {
		f.refused(err, problem.Forbidden)
	}
	if strings.Join(before, "") != strings.Join(f.stored(""), "") {
		t.Error("a refused call wrote")
	}
}

func TestBadUserIsRefusedWithEveryMistake(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.refused(errOf(f.CreateUser(ctx, f.admin, NewUser{Email: "A <a@example.com>", Password: "1234567", Role: "root", Name: "a\nb"})),
		problem.Invalid, "email: ", "password: ", "role: ", "name: ")
	f.refused(errOf(f.CreateUser(ctx, f.admin, NewUser{Email: "a@" + strings.Repeat("b", 5000), Password: password, Role: Member})), problem.Invalid, "email: ")
	f.refused(errOf(f.CreateUser(ctx, f.admin, NewUser{Email: " Admin@Example.com", Password: password, Role: Member})), problem.Exists)
	f.refused(errOf(f.UpdateUser(ctx, f.admin, "nobody", UserPatch{})), problem.NotFound)
}

func TestChangedEmailFreesTheOldOne(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	user, _ := f.add(Member)
	f.refused(errOf(f.UpdateUser(ctx, f.admin, user.ID, UserPatch{Email: new(adminEmail)})), problem.Exists)
	must(f.UpdateUser(ctx, f.admin, user.ID, UserPatch{Email: new("New@example.com")}))
	f.signIn("NEW@example.com")
	if again, _ := f.add(Member); again.ID == user.ID {
		t.Error("the old address still names the first user")
	}
}

func TestOneAdminAlwaysRemains(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	first := f.admin.Principal().User.ID
	f.refused(errOf(f.UpdateUser(ctx, f.admin, first, UserPatch{Disabled: new(true)})), problem.Conflict, "last admin")
	f.refused(errOf(f.UpdateUser(ctx, f.admin, first, UserPatch{Role: new(Publisher)})), problem.Conflict, "last admin")

	second, r := f.add(Admin)
	other := must(f.Human(r))
	var racers sync.WaitGroup
	racers.Go(func() { _, _ = f.UpdateUser(ctx, f.admin, second.ID, UserPatch{Role: new(Member)}) })
	racers.Go(func() { _, _ = f.UpdateUser(ctx, other, first, UserPatch{Disabled: new(true)}) })
	racers.Wait()
	if admins := must(view(ctx, f.db, func(tx store.Reader) ([]*User, error) { return UsersWithRole(tx, Admin) })); len(admins) != 1 {
		t.Errorf("%d admins remain", len(admins))
	}
}

func TestRoleChangeAndDisablingHoldAtOnce(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	user, r := f.add(Author)
	key := must(f.CreateKey(ctx, must(f.Human(r)), NewKey{Name: "k"})).Key
	f.ok(must(f.KeyPrincipal(ctx, key)).Require(MetadataWrite))

	must(f.UpdateUser(ctx, f.admin, user.ID, UserPatch{Role: new(Member)}))
	f.refused(must(f.KeyPrincipal(ctx, key)).Require(MetadataWrite), problem.Forbidden, "role member")
	f.refused(errOf(must(f.Human(r)).Require(Author)), problem.Forbidden)
	if detail := f.events(audit.UserUpdate)[0].Detail; detail != "role member" {
		t.Errorf("audited as %q", detail)
	}

	must(f.UpdateUser(ctx, f.admin, user.ID, UserPatch{Disabled: new(true)}))
	f.refused(errOf(f.KeyPrincipal(ctx, key)), problem.Unauthorized)
	f.refused(errOf(f.SignIn(ctx, home, Login{Email: user.Email, Password: password})), problem.Unauthorized)

	must(f.UpdateUser(ctx, f.admin, user.ID, UserPatch{Disabled: new(false)}))
	must(f.KeyPrincipal(ctx, key))
	f.refused(errOf(f.Human(r)), problem.Unauthorized)
}

func TestNewPasswordEndsOtherSessions(t *testing.T) {
	const next = "a different password"
	for name, change := range map[string]func(f *fixture, self Human) (keepsOwn bool, err error){
		"by the user": func(f *fixture, self Human) (bool, error) {
			f.refused(f.ChangePassword(t.Context(), self, home, PasswordChange{"wrong", next}), problem.Invalid, "currentPassword: ")
			return true, f.ChangePassword(t.Context(), self, home, PasswordChange{password, next})
		},
		"by an admin": func(f *fixture, self Human) (bool, error) {
			return false, errOf(f.UpdateUser(t.Context(), f.admin, self.Principal().User.ID, UserPatch{Password: new(next)}))
		},
		"by the operator": func(f *fixture, self Human) (bool, error) {
			f.refused(errOf(f.ResetPassword(t.Context(), "nobody@example.com", next)), problem.NotFound)
			return false, errOf(f.ResetPassword(t.Context(), self.Principal().User.Email, next))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			user, own := f.add(Member)
			other := f.signIn(user.Email)
			keepsOwn, err := change(f, must(f.Human(own)))
			f.ok(err)
			if err := errOf(f.Human(own)); (err == nil) != keepsOwn {
				t.Errorf("own session: %v", err)
			}
			f.refused(errOf(f.Human(other)), problem.Unauthorized)
			f.refused(errOf(f.SignIn(t.Context(), home, Login{Email: user.Email, Password: password})), problem.Unauthorized)
			must(f.SignIn(t.Context(), home, Login{Email: user.Email, Password: next}))
			if len(f.events(audit.UserPassword)) != 1 {
				t.Error("the change is not audited once")
			}
		})
	}
}

func TestExpireLeavesOnlyWhatIsStillOfUse(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.cfg.AuditRetention = 100 * 24 * time.Hour
	must(f.CreateKey(ctx, f.admin, NewKey{Name: "lasting"}))
	must(f.CreateKey(ctx, f.admin, NewKey{Name: "brief", ExpiresInDays: new(1)}))
	f.ok(f.db.Update(ctx, func(tx store.Writer) error {
		for range 2500 {
			f.ok(audit.Append(tx, SystemEvent(f.now(), audit.Publish, "", "")))
		}
		return errOf(f.CreateGrant(tx, f.admin, Consent{ExpiresAt: f.now().Add(time.Hour)}))
	}))
	for _, step := range []struct {
		days                   int
		sessions, grants, keys int
		audited                bool
	}{{0, 1, 1, 2, true}, {8, 0, 0, 2, true}, {30, 0, 0, 1, true}, {70, 0, 0, 1, false}} {
		f.advance(time.Duration(step.days) * 24 * time.Hour)
		f.ok(f.Expire(ctx))
		s, g, k, events := len(f.stored(sessions)), len(f.stored(grants)), len(f.stored(apiKeys)), len(f.events(""))
		if s != step.sessions || g != step.grants || k != step.keys || (events > 0) != step.audited {
			t.Errorf("%+v: left %d sessions, %d grants, %d keys, %d events", step, s, g, k, events)
		}
	}
}
