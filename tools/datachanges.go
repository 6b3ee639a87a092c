package tools

import (
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
)

func dataChangeTools(a *services.App) []*Tool {
	draft := []auth.Scope{auth.DataDraft}
	return []*Tool{
		define(Tool{
			Name: "draft_data_change", Title: "Draft a change to many records", Scopes: draft,
			Description: "Plan an update, delete or import of more than a few records. Nothing changes until the user applies it: give them its reviewUrl. While its status is drafting, poll get_data_change.",
		}, a.DataChanges.Draft),
		define(Tool{
			Name: "get_data_change", Title: "Get a data change", Scopes: draft, Hints: reads,
			Description: "Read a data change's status, counts and problems.",
		}, a.DataChanges.Get),
	}
}
