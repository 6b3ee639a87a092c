package console

import (
	"net/url"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/flow"
)

const (
	secretsPath  = "/console/admin/secrets"
	packagesPath = "/console/admin/packages"
)

func (c *Console) secretsPage(r *page.Request) error { return c.renderSecrets(r, page.Form{}) }

func (c *Console) renderSecrets(r *page.Request, form page.Form) error {
	secrets, err := c.app.Flows.Secrets(r.Context(), r.Human)
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "secrets", Title: "Secrets", Section: secretsPath, Data: struct {
		page.Form
		Secrets []flow.SecretInfo
	}{form, secrets}})
}

func (c *Console) setSecret(r *page.Request) error {
	_, err := c.app.Flows.SetSecret(r.Context(), r.Human, r.PostFormValue("name"), flow.SecretInput{Value: r.PostFormValue("secret"), Host: r.PostFormValue("host")})
	if err != nil {
		return c.renderSecrets(r, r.Refused(err))
	}
	return r.Redirect(secretsPath, "The secret is saved.")
}

func (c *Console) deleteSecret(r *page.Request) error {
	if err := c.app.Flows.DeleteSecret(r.Context(), r.Human, r.PathValue("name")); err != nil {
		return err
	}
	return r.Redirect(secretsPath, "The secret is deleted.")
}

func (c *Console) packagesPage(r *page.Request) error { return c.renderPackages(r, page.Form{}) }

func (c *Console) renderPackages(r *page.Request, form page.Form) error {
	list, err := c.app.Authoring.Packages(r.Context(), r.Principal, struct{}{})
	if err != nil {
		return err
	}
	if form.Get("do") == "update" { // show a refused change where it was typed, not in the form for a new package
		for i, stored := range list.Packages {
			if edited := *stored; stored.ID == form.Get("id") {
				edited.Name, edited.AIAuthoring, edited.SourceFormat = form.Get("name"), form.Get("aiAuthoring"), form.Get("sourceFormat")
				list.Packages[i] = &edited
			}
		}
		form.Values = nil
	}
	return pages.Render(r, page.Page{Template: "packages", Title: "Packages", Section: packagesPath, Data: struct {
		*authoring.PackageList
		Form page.Form
		New  authoring.PackageSettings
	}{list, form, packageSettings(form.Values)}})
}

func packageSettings(form url.Values) authoring.PackageSettings {
	return authoring.PackageSettings{Name: form.Get("name"), AIAuthoring: form.Get("aiAuthoring"), SourceFormat: form.Get("sourceFormat")}
}

func (c *Console) savePackage(r *page.Request) error {
	save := c.app.Authoring.CreatePackage
	if r.PostFormValue("do") == "update" {
		save = c.app.Authoring.UpdatePackage
	}
	if _, err := save(r.Context(), r.Human, authoring.PackageInput{ID: r.PostFormValue("id"), PackageSettings: packageSettings(r.PostForm)}); err != nil {
		return c.renderPackages(r, r.Refused(err))
	}
	return r.Redirect(packagesPath, "The package is saved.")
}
