package people

import (
	"net/url"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const usersPath = "/console/admin/users"

func (p *Pages) usersPage(r *page.Request) error {
	users, err := p.app.Access.Users(r.Context(), r.Human)
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "users", Title: "Users", Section: usersPath, Data: users})
}

func (p *Pages) newUserPage(r *page.Request) error {
	return p.renderUser(r, page.Form{Values: url.Values{"role": {string(auth.Member)}}})
}

func (p *Pages) userPage(r *page.Request) error {
	user, err := p.app.Access.User(r.Context(), r.Human, r.PathValue("id"))
	if err != nil {
		return err
	}
	return p.renderUser(r, page.Stored(userValues(user)))
}

func userValues(user *auth.User) url.Values {
	values := url.Values{
		"email": {user.Email}, "name": {user.Name}, "role": {string(user.Role)},
		"permissionSets": user.PermissionSets, "positions": user.Positions, "manager": {user.Manager}, "disabled": {""},
	}
	if user.Disabled {
		values.Set("disabled", "on")
	}
	return values
}

func (p *Pages) renderUser(r *page.Request, form page.Form) error {
	snapshot, err := p.app.Drafts.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	// Assignments that are no longer published are offered too, or saving would silently drop them.
	choices := func(t metadata.Type, held []string) []string {
		names := slices.AppendSeq(slices.Clone(held), snapshot.Live.Names(t))
		slices.Sort(names)
		return slices.Compact(names)
	}
	managers, err := p.app.Access.Users(r.Context(), r.Human)
	if err != nil {
		return err
	}
	managers = slices.DeleteFunc(managers, func(u *auth.User) bool {
		return u.ID == r.PathValue("id") || u.Disabled && u.ID != form.Get("manager")
	})
	title := "Add user"
	var other *auth.User
	if id := r.PathValue("id"); id != "" {
		user, err := p.app.Access.User(r.Context(), r.Human, id)
		if err != nil {
			return err
		}
		title = user.Email
		if id != r.Principal.User.ID {
			other = user
		}
	}
	view := struct {
		page.Form
		ID, Title                 string
		IsNew, IsOwn              bool
		PermissionSets, Positions []string
		Managers                  []*auth.User
		// Other is the stored user, unless that is the admin themselves.
		Other           *auth.User
		RequiresPasskey bool
	}{form, r.PathValue("id"), title, r.PathValue("id") == "", r.PathValue("id") == r.Principal.User.ID, choices(metadata.TypePermission, form.Values["permissionSets"]), choices(metadata.TypePosition, form.Values["positions"]), managers, other, p.app.Access.Passkeys.Required()}
	return pages.Render(r, page.Page{Template: "user", Title: "User", Section: usersPath, Data: view})
}

func (p *Pages) createUser(r *page.Request) error {
	added, err := p.app.Access.CreateUser(r.Context(), r.Human, auth.NewUser{
		Email: r.PostFormValue("email"), Name: r.PostFormValue("name"), Password: r.PostFormValue("password"),
		Role: auth.Role(r.PostFormValue("role")), PermissionSets: r.Ticked("permissionSets"), Positions: r.Ticked("positions"),
		Manager: r.PostFormValue("manager"),
	})
	if err != nil {
		return p.renderUser(r, r.Refused(err))
	}
	if added.InviteURL != "" {
		return p.renderInvitation(r, added)
	}
	return r.Redirect(usersPath, "The user is added.")
}

func (p *Pages) updateUser(r *page.Request) error {
	users, err := p.app.Access.Users(r.Context(), r.Human)
	if err != nil {
		return err
	}
	patch := auth.UserPatch{
		CurrentPassword: r.PostFormValue("currentPassword"), RemoteAddr: r.RemoteAddr,
		Narrow: func(stored *auth.User) (auth.UserPatch, error) { return userChanges(r, stored, users) },
	}
	if password := r.PostFormValue("password"); password != "" {
		patch.Password = &password
	}
	saved, err := p.app.Access.UpdateUser(r.Context(), r.Human, r.PathValue("id"), patch)
	switch {
	case err != nil:
		return p.renderUser(r, r.Refused(err))
	case saved.ID == r.Principal.User.ID && saved.Disabled:
		r.SetSession(nil)
		return r.Redirect("/console/login", "")
	case saved.ID == r.Principal.User.ID && saved.Role != auth.Admin:
		return r.Redirect("/console/account", "Your account is saved, and you are no longer an admin.")
	}
	return r.Redirect(usersPath, "The user is saved.")
}

// userChanges returns what the person changed in a user's form. An admin who disables or demotes their own account must
// confirm it.
func userChanges(r *page.Request, stored *auth.User, users []*auth.User) (patch auth.UserPatch, err error) {
	now := userValues(stored)
	changed, err := r.Changes(now, func(input string) string {
		if at := slices.IndexFunc(users, func(u *auth.User) bool { return u.ID == stored.Manager }); input == "manager" && at >= 0 {
			return users[at].Email
		}
		return strings.Join(now[input], ", ")
	})
	if err != nil {
		return patch, err
	}
	patch.PermissionSets, patch.Positions = changed["permissionSets"], changed["positions"]
	if changed.Has("email") {
		patch.Email = new(changed.Get("email"))
	}
	if changed.Has("name") {
		patch.Name = new(changed.Get("name"))
	}
	if changed.Has("manager") {
		patch.Manager = new(changed.Get("manager"))
	}
	if changed.Has("role") {
		patch.Role = new(auth.Role(changed.Get("role")))
	}
	if changed.Has("disabled") {
		patch.Disabled = new(changed.Get("disabled") != "")
	}
	if stored.ID != r.Principal.User.ID || r.PostForm.Has("sure") {
		return patch, nil
	}
	if changed.Has("disabled") {
		return patch, problem.Refuse(problem.Invalid, "sure", "this disables your own account and signs you out. Only another admin can undo it.")
	}
	if changed.Has("role") {
		return patch, problem.Refuse(problem.Invalid, "sure", "this takes away your own role of admin. Only another admin can give it back.")
	}
	return patch, nil
}
