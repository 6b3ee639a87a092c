package tools

import (
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
)

func blueprintTools(a *services.App) []*Tool {
	write := []auth.Scope{auth.MetadataWrite}
	return []*Tool{
		define(Tool{
			Name: "propose_blueprint", Title: "Propose a blueprint", Scopes: write,
			Description: "For a vague or large goal: check a whole plan (objects, views, dashboards, flows, seeds, which may refer to each other) and put it before a person. Drafts nothing: give the user approveUrl.",
		}, a.Blueprints.Propose),
		define(Tool{
			Name: "apply_blueprint", Title: "Draft an approved blueprint", Scopes: write, Hints: Hints{Destructive: true, Idempotent: true},
			Description: "Draft a blueprint as a person approved it, all or nothing, and get their answers. A person still has to publish: give the user reviewUrl.",
		}, a.Blueprints.Apply),
	}
}
