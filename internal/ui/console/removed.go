package console

import (
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/ui/page"
)

const removedPath = "/console/admin/removed"

func (c *Console) removedPage(r *page.Request) error { return c.renderRemoved(r, page.Form{}) }

func (c *Console) renderRemoved(r *page.Request, form page.Form) error {
	list, err := c.app.History.Removed(r.Context(), r.Human)
	if err != nil {
		return err
	}
	return pages.Render(r, page.Page{Template: "removed", Title: "Removed data", Section: removedPath, Data: struct {
		page.Form
		Removed []*history.Removed
	}{form, list.Removed}})
}

func (c *Console) purge(r *page.Request) error {
	outcome, err := c.app.History.Purge(r.Context(), r.Human, r.PathValue("id"))
	switch {
	case err != nil:
		return c.renderRemoved(r, r.Refused(err))
	case !outcome.Complete:
		return r.Redirect(removedPath, "The purge has begun, and goes on in the background.")
	}
	return r.Redirect(removedPath, "The data is purged.")
}
