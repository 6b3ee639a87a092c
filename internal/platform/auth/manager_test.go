package auth

import (
	"testing"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/audit"
)

func TestAManagerIsAnotherEnabledUser(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	boss, _ := f.add(Author)
	ann := must(f.CreateUser(ctx, f.admin, NewUser{Email: "ann@example.com", Password: password, Role: Member, Manager: boss.ID})).User
	set := func(user *User, manager string) (*User, error) {
		return f.UpdateUser(ctx, f.admin, user.ID, UserPatch{Manager: &manager})
	}
	f.refused(errOf(set(ann, ann.ID)), problem.Invalid, "their own manager")
	f.refused(errOf(set(ann, "nobody")), problem.Invalid, `manager: there is no user "nobody"`)

	must(f.UpdateUser(ctx, f.admin, boss.ID, UserPatch{Disabled: new(true)}))
	if kept := must(f.UpdateUser(ctx, f.admin, ann.ID, UserPatch{Name: new("Ann")})); kept.Manager != boss.ID {
		t.Errorf("another change left the manager %q", kept.Manager)
	}
	if cleared := must(set(ann, "")); cleared.Manager != "" || f.events(audit.UserUpdate)[0].Detail != "manager []" {
		t.Errorf("after clearing: %+v, %+v", cleared, f.events(audit.UserUpdate))
	}
	f.refused(errOf(set(ann, boss.ID)), problem.Invalid, "is disabled")
}
