package console

import (
	"cmp"

	"github.com/draftgate/draftgate/examples"
	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/draft"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/ui/page"
)

// exampleNotices says, by an example's folder, what to do once it is drafted.
var exampleNotices = map[string]string{
	"helpdesk":   "The help-desk example is drafted. Read it, then publish or discard it.",
	"purchasing": "The purchasing example is drafted. Once you have published it, give people their managers under Users, and someone the position Finance.",
}

func (c *Console) loadExample(r *page.Request) error {
	folder := cmp.Or(r.PostFormValue("example"), "helpdesk")
	notice, known := exampleNotices[folder]
	if !known {
		return problem.Refuse(problem.NotFound, "example", "there is no such example")
	}
	items, err := examples.Items(folder)
	if err != nil {
		return err
	}
	if _, err := c.app.Drafts.Import(r.Context(), r.Principal, draft.ImportInput{Bundle: authoring.Bundle{Items: items}}); err != nil {
		return err
	}
	return r.Redirect(reviewPath, notice)
}
