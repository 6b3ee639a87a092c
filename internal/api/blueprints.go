package api

import (
	"context"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
)

func blueprintRoutes(a *services.App) []route {
	s := a.Authoring
	decide := func(run func(context.Context, auth.Human, authoring.Decision) (*authoring.StoredBlueprint, error)) handler {
		return func(r *request) (any, error) {
			in, err := body[authoring.Decision](r)
			if err != nil {
				return nil, err
			}
			in.BlueprintID = r.PathValue("blueprintId")
			return run(r.Context(), r.human, in)
		}
	}
	return []route{
		{pattern: "GET /blueprints", guard: caller, handle: withQuery(s.Blueprints)},
		{pattern: "GET /blueprints/{blueprintId}", guard: caller, handle: withQuery(s.Blueprint, "blueprintId")},
		{pattern: "POST /blueprints/{blueprintId}/approve", guard: person, handle: decide(s.ApproveBlueprint)},
		{pattern: "POST /blueprints/{blueprintId}/return", guard: person, handle: decide(s.ReturnBlueprint)},
	}
}
