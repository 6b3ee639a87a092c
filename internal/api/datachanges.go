package api

import (
	"net/http"

	"github.com/draftgate/draftgate/internal/data/datachange"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
)

func dataChangeRoutes(a *services.App) []route {
	const change = " /data-changes/{changeId}"
	changes := a.DataChanges
	return []route{
		{pattern: "POST /data-changes", guard: caller, bulk: true, handle: func(r *request) (any, error) {
			// The body may be large, so it is read only for a caller who may draft.
			if err := r.principal.Require(auth.DataDraft, auth.DataRead); err != nil {
				return nil, err
			}
			return withBody(changes.Draft)(r)
		}},
		{pattern: "GET" + change, guard: caller, handle: withQuery(changes.Get, "changeId")},
		{pattern: "DELETE" + change, guard: caller, handle: withQuery(changes.Discard, "changeId")},
		{pattern: "POST" + change + "/apply", status: http.StatusAccepted, handle: func(r *request) (any, error) {
			in, err := body[datachange.ApplyInput](r)
			if err != nil {
				return nil, err
			}
			return changes.Apply(r.Context(), r.human, r.PathValue("changeId"), in)
		}},
	}
}
