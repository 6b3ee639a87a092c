package action

import (
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/question"
)

// Page is the answer of List.
type Page struct {
	Actions    []Info `json:"actions"`
	TotalCount int    `json:"totalCount"`
	NextCursor string `json:"nextCursor,omitzero"`
}

// ListInput narrows the list of actions.
type ListInput struct {
	ObjectName string `json:"objectName,omitzero"`
	Cursor     string `json:"cursor,omitzero"`
}

// Info describes an action that the caller may run.
type Info struct {
	Name                 string           `json:"name"`
	ObjectName           string           `json:"objectName,omitzero"`
	Label                string           `json:"label"`
	Description          string           `json:"description"`
	Type                 string           `json:"type"`
	RequiresRecord       bool             `json:"requiresRecord"`
	RequiresConfirmation bool             `json:"requiresConfirmation"`
	Params               []question.Input `json:"params"`
}

// Result is the answer of Run and Resume.
type Result struct {
	OK         bool           `json:"ok"`
	Action     string         `json:"action,omitzero"`
	ObjectName string         `json:"objectName,omitzero"`
	RecordID   string         `json:"recordId,omitzero"`
	Result     flow.RunResult `json:"result"`
	// Warnings name the flows that the action's writes triggered, and that failed.
	Warnings []problem.Term `json:"warnings,omitzero"`
}
