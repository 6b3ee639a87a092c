package console

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/console/page"
	"github.com/draftgate/draftgate/internal/risk"
)

const releasesPath = "/console/releases"

func releasePath(n uint64) string { return releasesPath + "/" + strconv.FormatUint(n, 10) }

func (c *Console) releasesPage(r *page.Request) error {
	releases, err := c.app.Authoring.Releases(r.Context(), r.Principal, authoring.PageInput{Cursor: r.FormValue("cursor")})
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "releases", Title: "Releases", Section: releasesPath, Data: struct {
		*authoring.ReleasePage
		Users directory
	}{releases, c.directory(r)}})
}

func (c *Console) releasePage(r *page.Request) error { return c.renderRelease(r, page.Form{}) }

func (c *Console) renderRelease(r *page.Request, form page.Form) error {
	n, err := strconv.ParseUint(r.PathValue("n"), 10, 64)
	if err != nil {
		return notFound(r)
	}
	release, err := c.app.Authoring.Release(r.Context(), r.Principal, authoring.ReleaseInput{Release: n})
	if err != nil {
		return err
	}
	view := releaseView{ReleaseDetail: release, Form: form, Users: c.directory(r)}
	if view.CanRollBack = r.Principal.User.Role.AtLeast(access.Publisher) && len(release.Superseded) == 0; view.CanRollBack {
		review, err := c.app.Authoring.ReviewRollback(r.Context(), r.Principal, authoring.ReleaseInput{Release: n})
		if err != nil {
			return err
		}
		view.NeedsAdmin = !r.Principal.IsAdmin() && slices.ContainsFunc(review.Items, func(item authoring.ItemRisks) bool {
			return risk.NeedsAdmin(item.Risks)
		})
		view.Risks, view.Errors = groupRisks(review.Items...), review.Errors.Strings()
	}
	return pages.Render(r, page.Page{Template: "release", Title: fmt.Sprint("Release ", n), Section: releasesPath, Data: view})
}

// releaseView is a release, with the risks and errors of rolling it back.
type releaseView struct {
	*authoring.ReleaseDetail
	Form                    page.Form
	Users                   directory
	CanRollBack, NeedsAdmin bool
	Risks                   []riskGroup
	Errors                  []string
}

func (c *Console) rollBack(r *page.Request) error {
	n, err := strconv.ParseUint(r.PathValue("n"), 10, 64)
	if err != nil {
		return notFound(r)
	}
	published, err := c.app.Authoring.Rollback(r.Context(), r.Human, authoring.RollbackInput{Release: n, Note: r.PostFormValue("note")})
	if err != nil {
		return c.renderRelease(r, r.Refused(err))
	}
	return r.Redirect(releasePath(published.Release), fmt.Sprintf("Release %d is rolled back. Release %d is live.", n, published.Release))
}
