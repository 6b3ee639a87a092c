package people

import (
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// credentials is the template data for the tables of keys and connected apps.
type credentials struct {
	Keys, Grants []*auth.Credential
	// Owners holds users by id. It is nil where all are the reader's own.
	Owners map[string]*auth.User
	// Back is the page to return to after revoking.
	Back string
}

func (p *Pages) credentials(r *page.Request, back string) (list credentials, err error) {
	list.Back = back
	if list.Keys, err = p.app.Access.Keys(r.Context(), r.Human); err != nil {
		return list, err
	}
	list.Grants, err = p.app.Access.Grants(r.Context(), r.Human)
	return list, err
}

func (p *Pages) credentialsPage(r *page.Request) error {
	const path = "/console/admin/credentials"
	list, err := p.credentials(r, path)
	if err != nil {
		return err
	}
	users, err := p.app.Access.Users(r.Context(), r.Human)
	if err != nil {
		return err
	}
	list.Owners = make(map[string]*auth.User, len(users))
	for _, user := range users {
		list.Owners[user.ID] = user
	}
	return pages.Render(r, page.Page{Template: "credentials", Title: "Keys and apps", Section: path, Data: list})
}

func (p *Pages) revokeKey(r *page.Request) error {
	if err := p.app.Access.RevokeKey(r.Context(), r.Human, r.PathValue("id")); err != nil {
		return err
	}
	return r.Redirect(localAddress(r.PostFormValue("back")), "The key is revoked.")
}

func (p *Pages) revokeGrant(r *page.Request) error {
	if err := p.app.Access.RevokeGrant(r.Context(), r.Human, r.PathValue("id")); err != nil {
		return err
	}
	return r.Redirect(localAddress(r.PostFormValue("back")), "The app is disconnected.")
}
