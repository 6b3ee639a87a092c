package api

import (
	"context"

	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
)

func historyRoutes(a *services.App) []route {
	const record = " /data/{objectName}/{recordId}"
	return []route{
		{pattern: "GET" + record + "/history", guard: caller, handle: withQuery(func(ctx context.Context, p *auth.Principal, in history.Input) (*history.Timeline, error) {
			in.Large = true
			return a.History.Timeline(ctx, p, in)
		}, "objectName", "recordId")},
		{pattern: "POST" + record + "/erase", handle: func(r *request) (any, error) {
			in, err := query[records.DeleteInput](r, "objectName", "recordId")
			if err != nil {
				return nil, err
			}
			return a.History.Erase(r.Context(), r.human, in)
		}},
		{pattern: "GET /removed", handle: func(r *request) (any, error) { return a.History.Removed(r.Context(), r.human) }},
		{pattern: "POST /removed/{id}/purge", handle: func(r *request) (any, error) {
			return a.History.Purge(r.Context(), r.human, r.PathValue("id"))
		}},
	}
}
