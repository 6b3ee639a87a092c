package console

import (
	"net/url"
	"slices"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/metadata"
)

const usersPath = "/console/admin/users"

func (c *Console) usersPage(r *page.Request) error {
	users, err := c.app.Access.Users(r.Context(), r.Human)
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "users", Title: "Users", Section: usersPath, Data: users})
}

func (c *Console) newUserPage(r *page.Request) error {
	return c.renderUser(r, page.Form{Values: url.Values{"role": {string(access.Member)}}})
}

func (c *Console) userPage(r *page.Request) error {
	user, err := c.app.Access.User(r.Context(), r.Human, r.PathValue("id"))
	if err != nil {
		return err
	}
	values := url.Values{
		"email": {user.Email}, "name": {user.Name}, "role": {string(user.Role)},
		"permissionSets": user.PermissionSets, "positions": user.Positions,
	}
	if user.Disabled {
		values.Set("disabled", "on")
	}
	return c.renderUser(r, page.Form{Values: values})
}

func (c *Console) renderUser(r *page.Request, form page.Form) error {
	snapshot, err := c.app.Authoring.Snapshot(r.Context(), r.Principal)
	if err != nil {
		return err
	}
	// What the user holds is offered even if it is no longer published, or saving would drop it unseen.
	choices := func(t metadata.Type, held []string) []string {
		names := slices.AppendSeq(slices.Clone(held), snapshot.Live.Names(t))
		slices.Sort(names)
		return slices.Compact(names)
	}
	view := struct {
		page.Form
		IsNew                     bool
		PermissionSets, Positions []string
	}{form, r.PathValue("id") == "", choices(metadata.TypePermission, form.Values["permissionSets"]), choices(metadata.TypePosition, form.Values["positions"])}
	return pages.Render(r, page.Page{Template: "user", Title: "User", Section: usersPath, Data: view})
}

func (c *Console) createUser(r *page.Request) error {
	_, err := c.app.Access.CreateUser(r.Context(), r.Human, access.NewUser{
		Email: r.PostFormValue("email"), Name: r.PostFormValue("name"), Password: r.PostFormValue("password"),
		Role: access.Role(r.PostFormValue("role")), PermissionSets: ticked(r, "permissionSets"), Positions: ticked(r, "positions"),
	})
	if err != nil {
		return c.renderUser(r, r.Refused(err))
	}
	return r.Redirect(usersPath, "The user is added.")
}

func (c *Console) updateUser(r *page.Request) error {
	patch := access.UserPatch{
		Email: new(r.PostFormValue("email")), Name: new(r.PostFormValue("name")), Role: new(access.Role(r.PostFormValue("role"))),
		PermissionSets: ticked(r, "permissionSets"), Positions: ticked(r, "positions"), Disabled: new(r.PostForm.Has("disabled")),
	}
	if password := r.PostFormValue("password"); password != "" {
		patch.Password = &password
	}
	if _, err := c.app.Access.UpdateUser(r.Context(), r.Human, r.PathValue("id"), patch); err != nil {
		return c.renderUser(r, r.Refused(err))
	}
	return r.Redirect(usersPath, "The user is saved.")
}
