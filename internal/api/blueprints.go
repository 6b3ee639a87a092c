package api

import (
	"context"

	"github.com/draftgate/draftgate/internal/authoring/blueprint"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
)

func blueprintRoutes(a *services.App) []route {
	s := a.Blueprints
	decide := func(run func(context.Context, auth.Human, blueprint.Decision) (*blueprint.Stored, error)) handler {
		return func(r *request) (any, error) {
			in, err := body[blueprint.Decision](r)
			if err != nil {
				return nil, err
			}
			in.BlueprintID = r.PathValue("blueprintId")
			return run(r.Context(), r.human, in)
		}
	}
	return []route{
		{pattern: "GET /blueprints", guard: caller, handle: withQuery(s.List)},
		{pattern: "GET /blueprints/{blueprintId}", guard: caller, handle: withQuery(s.Get, "blueprintId")},
		{pattern: "POST /blueprints/{blueprintId}/approve", guard: person, handle: decide(s.Approve)},
		{pattern: "POST /blueprints/{blueprintId}/return", guard: person, handle: decide(s.Return)},
	}
}
