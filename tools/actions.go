package tools

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/flow/action"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/services"
)

type actionInput struct {
	ObjectName string       `json:"objectName,omitzero"`
	RecordID   string       `json:"recordId,omitzero"`
	Params     shape.Object `json:"params,omitzero"`
}

// Action is run_action for one action: the tool by which a skill offers that action alone.
func Action(a *services.App, name string) *Tool {
	return actionTool(a, name, name, "")
}

func actionTool(a *services.App, name, title, description string) *Tool {
	return define(Tool{
		Name: metadata.ActionToolPrefix + name, Title: title, Description: description,
		Scopes: []auth.Scope{auth.ActionsExecute}, Hints: Hints{Destructive: true, OpenWorld: true},
	}, func(ctx context.Context, p *auth.Principal, in actionInput) (*action.Result, error) {
		return a.Actions.Run(ctx, p, action.RunInput{ActionName: name, ObjectName: in.ObjectName, RecordID: in.RecordID, Params: in.Params})
	})
}

// Actions returns the tool of each action that the caller may run. Actions of
// different objects that share a name share a tool.
func Actions(ctx context.Context, a *services.App, p *auth.Principal) (all []*Tool, err error) {
	var actions []action.Info
	for in := (action.ListInput{}); ; {
		page, err := a.Actions.List(ctx, p, in)
		if err != nil {
			return nil, err
		}
		if actions, in.Cursor = append(actions, page.Actions...), page.NextCursor; in.Cursor == "" {
			break
		}
	}
	var descriptions []string
	for i, action := range actions {
		description, err := describeAction(action)
		if err != nil {
			return nil, err
		}
		descriptions = append(descriptions, description)
		if i+1 == len(actions) || actions[i+1].Name != action.Name {
			all = append(all, actionTool(a, action.Name, action.Label, strings.Join(descriptions, "\nOr, by objectName: ")))
			descriptions = nil
		}
	}
	return all, nil
}

func describeAction(action action.Info) (string, error) {
	description := action.Description
	if action.RequiresConfirmation {
		description += " Ask the user before you run it."
	}
	if action.RequiresRecord {
		description += " recordId is a record of " + action.ObjectName + "."
	}
	params, err := json.Marshal(action.Params)
	return description + " params: " + string(params), err
}
