package console

import (
	"net/url"
	"strings"

	"github.com/draftgate/draftgate/internal/authoring/packages"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const packagesPath = "/console/admin/packages"

// packageChoiceLabels are the words for the values of a package's settings.
var packageChoiceLabels = map[string]string{"live": "Drafts on this server", "gitops": "Files to commit (gitops)", "json": "JSON", "ts": "TypeScript"}

type packageForm struct {
	*catalogs.Package
	Form page.Form
}

func (c *Console) packagesPage(r *page.Request) error { return c.renderPackages(r, page.Form{}) }

// renderPackages shows the packages. A refused form takes the place of the form that was posted.
func (c *Console) renderPackages(r *page.Request, refused page.Form) error {
	list, err := c.app.Packages.List(r.Context(), r.Principal, struct{}{})
	if err != nil {
		return err
	}
	view := struct {
		Packages []packageForm
		New      page.Form
	}{New: refused}
	for _, stored := range list.Packages {
		form := page.Stored(packageValues(stored))
		if refused.Get("do") == "update" && refused.Get("id") == stored.ID {
			form, view.New = refused, page.Form{}
		}
		view.Packages = append(view.Packages, packageForm{stored, form})
	}
	return pages.Render(r, page.Page{Template: "packages", Title: "Packages", Section: packagesPath, Data: view})
}

func packageValues(pkg *catalogs.Package) url.Values {
	return url.Values{"name": {pkg.Name}, "aiAuthoring": {pkg.AIAuthoring}, "sourceFormat": {pkg.SourceFormat}}
}

func packageSettings(form url.Values) packages.Settings {
	return packages.Settings{Name: strings.TrimSpace(form.Get("name")), AIAuthoring: form.Get("aiAuthoring"), SourceFormat: form.Get("sourceFormat")}
}

func (c *Console) savePackage(r *page.Request) error {
	save, in := c.app.Packages.Create, packages.Input{ID: r.PostFormValue("id"), Settings: packageSettings(r.PostForm)}
	if r.PostFormValue("do") == "update" {
		save, in.Narrow = c.app.Packages.Update, func(stored *catalogs.Package) (packages.Settings, error) {
			return changedSettings(r, stored)
		}
	}
	if _, err := save(r.Context(), r.Human, in); err != nil {
		return c.renderPackages(r, r.Refused(err))
	}
	return r.Redirect(packagesPath, "The package is saved.")
}

func changedSettings(r *page.Request, stored *catalogs.Package) (packages.Settings, error) {
	now := packageValues(stored)
	changed, err := r.Changes(now, func(input string) string {
		if input == "name" {
			return stored.Name
		}
		return packageChoiceLabels[now.Get(input)]
	})
	settings := packageSettings(changed)
	if err == nil && len(changed["name"]) > 0 && settings.Name == "" {
		err = problem.Refuse(problem.Invalid, "name", "a package needs a name; type one")
	}
	return settings, err
}
