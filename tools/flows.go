package tools

import (
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
)

func flowTools(a *services.App) []*Tool {
	reading, acting := []auth.Scope{auth.MetadataRead}, []auth.Scope{auth.ActionsExecute}
	runs := Hints{Destructive: true, OpenWorld: true}
	return []*Tool{
		define(Tool{
			Name: "dry_run_flow", Title: "Try a flow", Scopes: reading, Hints: reads,
			Description: "Shows what a flow would do for one record or set of inputs: its path, writes, effects and outputs. Sees drafts. Changes and sends nothing.",
		}, a.Trials.DryRunBriefly),
		define(Tool{
			Name: "list_flow_runs", Title: "List flow runs", Scopes: reading, Hints: reads,
			Description: "Lists recent runs of published flows, newest first, with why any failed.",
		}, a.Flows.ListRuns),
		define(Tool{
			Name: "list_actions", Title: "List actions", Scopes: acting, Hints: reads,
			Description: "Lists the published actions that you may run, with their parameters.",
		}, a.Actions.List),
		define(Tool{
			Name: "run_action", Title: "Run an action", Scopes: acting, Hints: runs,
			Description: "Runs an action from list_actions on live data. Ask the user first if it requiresConfirmation. If result has a screen, answer it with resume_run.",
		}, a.Actions.Run),
		define(Tool{
			Name: "resume_run", Title: "Answer a screen", Scopes: acting, Hints: runs,
			Description: "Answers the screen at which your own run_action paused. It cannot decide an approval.",
		}, a.Actions.Resume),
	}
}
