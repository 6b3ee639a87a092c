package console

import (
	"github.com/draftgate/draftgate/examples"
	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/ui/page"
)

func (c *Console) loadExample(r *page.Request) error {
	items, err := examples.HelpDesk()
	if err != nil {
		return err
	}
	if _, err := c.app.Drafts.Import(r.Context(), r.Principal, draft.ImportInput{Bundle: authoring.Bundle{Items: items}}); err != nil {
		return err
	}
	return r.Redirect(reviewPath, "The help-desk example is drafted. Read it, then publish or discard it.")
}
