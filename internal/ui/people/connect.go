package people

import (
	"net/url"
	"slices"
	"strconv"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/ui/page"
	"github.com/draftgate/draftgate/internal/web"
)

type connectView struct {
	Config
	Form      page.Form
	Minted    *auth.MintedKey
	Clients   []client
	Reachable bool
	// Drafts is set if the person's role lets their agents draft.
	Drafts      bool
	Scopes      []auth.Scope
	Packages    []string
	Credentials credentials
}

func (p *Pages) connectPage(r *page.Request) error { return p.renderConnect(r, newKeyForm(), nil) }

func newKeyForm() page.Form {
	return page.Form{Values: url.Values{"scopes": auth.DefaultScopes.Names(), "expiresInDays": {"90"}}}
}

func (p *Pages) renderConnect(r *page.Request, form page.Form, minted *auth.MintedKey) (err error) {
	key := "osk_YOUR_KEY"
	if minted != nil {
		key = minted.Key
	}
	view := connectView{
		Config: p.cfg, Form: form, Minted: minted, Clients: clients(p.cfg.PublicURL, key),
		Reachable: web.ReachableFromCloud(p.cfg.PublicURL), Scopes: r.Principal.Scopes.List(), Drafts: r.Principal.User.Role.AtLeast(auth.Author),
	}
	if view.Packages, err = p.app.Access.PackageChoices(r.Context(), r.Human); err != nil {
		return err
	}
	if view.Credentials, err = p.credentials(r, "/console/connect"); err != nil {
		return err
	}
	anothers := func(credential *auth.Credential) bool { return credential.UserID != r.Principal.User.ID }
	view.Credentials.Keys = slices.DeleteFunc(view.Credentials.Keys, anothers)
	view.Credentials.Grants = slices.DeleteFunc(view.Credentials.Grants, anothers)
	return pages.Render(r, page.Page{Template: "connect", Title: "Connect an Agent", Section: "/console/connect", Data: view})
}

func (p *Pages) mintKey(r *page.Request) error {
	key := auth.NewKey{Name: r.PostFormValue("name"), Scopes: r.Ticked("scopes"), PackageID: r.PostFormValue("packageId")}
	if text := r.PostFormValue("expiresInDays"); text != "" {
		days, err := strconv.Atoi(text)
		if err != nil {
			return p.renderConnect(r, r.Refused(problem.Refuse(problem.Invalid, "expiresInDays", "the days until the key expires are not a whole number; choose from the list")), nil)
		}
		key.ExpiresInDays = &days
	}
	minted, err := p.app.Access.CreateKey(r.Context(), r.Human, key)
	if err != nil {
		return p.renderConnect(r, r.Refused(err), nil)
	}
	return p.renderConnect(r, newKeyForm(), minted)
}
