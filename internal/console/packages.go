package console

import (
	"net/url"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/console/page"
)

const packagesPath = "/console/admin/packages"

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
