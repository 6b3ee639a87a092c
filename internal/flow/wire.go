package flow

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/flow/question"
)

// Status is where a run stands.
type Status string

// The statuses of a run. One whose start condition does not hold is skipped, and leaves no history.
const (
	Completed Status = "completed"
	Failed    Status = "failed"
	Refused   Status = "refused"
	Waiting   Status = "waiting"
	Skipped   Status = "skipped"
)

// Undone is the status of a step that ran, but whose writes, notifications and queued calls were taken back.
const Undone Status = "undone"

// ListRunsInput narrows the run history.
type ListRunsInput struct {
	Flow     string `json:"flow,omitzero" jsonschema_description:"A flow's name."`
	Status   Status `json:"status,omitzero" jsonschema:"enum=completed,enum=failed,enum=refused,enum=waiting"`
	RecordID string `json:"recordId,omitzero" jsonschema_description:"The runs about one record."`
	RunID    string `json:"runId,omitzero" jsonschema_description:"One run, with each node's result."`
	Limit    int    `json:"limit,omitzero" jsonschema:"minimum=1,maximum=1000" jsonschema_description:"50 by default."`
	Cursor   string `json:"cursor,omitzero"`
}

// Runs is a page of the history, newest first.
type Runs struct {
	Runs       []RunLog `json:"runs"`
	NextCursor string   `json:"nextCursor,omitzero"`
	Warnings   []string `json:"warnings,omitzero"`
}

// RunLog is what the history knows of one run.
type RunLog struct {
	ID     string `json:"id"`
	Flow   string `json:"flow"`
	Status Status `json:"status"`
	// Error says why the run failed or was refused.
	Error     string    `json:"error,omitzero"`
	StartedAt time.Time `json:"startedAt"`
	// Trigger is record, schedule, webhook, action or person; or delivery, for a queued call or mail that was given up.
	Trigger  string `json:"trigger"`
	UserID   string `json:"userId,omitzero"`
	Object   string `json:"object,omitzero"`
	RecordID string `json:"recordId,omitzero"`
	// WaitingFor is timer, signal, http, screen, approval, revision, retry or turn.
	WaitingFor string `json:"waitingFor,omitzero"`
	// CanSignal is set if the caller may end the wait for a signal.
	CanSignal bool `json:"canSignal,omitzero"`
	// Retryable is set if an admin can retry the failed run. Retries counts how often one has.
	Retryable bool `json:"retryable,omitzero"`
	Retries   int  `json:"retries,omitzero"`
	// Steps is filled only when one run is asked for. A long run keeps its first and last steps.
	Steps        []Step `json:"steps,omitzero"`
	StepsOmitted int    `json:"stepsOmitted,omitzero"`
}

// Step is the result of one node.
type Step struct {
	Node  string `json:"node"`
	Label string `json:"label,omitzero"`
	// Flow is set for a node of a subflow.
	Flow string `json:"flow,omitzero"`
	// Status is completed, undone, failed, refused or waiting.
	Status Status `json:"status"`
	Error  string `json:"error,omitzero"`
	// Note says what a node that succeeded could not do, such as reach a recipient.
	Note string `json:"note,omitzero"`
}

// DryRun is what a flow would do.
type DryRun struct {
	OK        bool   `json:"ok"`
	Triggered bool   `json:"triggered"`
	Status    Status `json:"status"`
	Error     string `json:"error,omitzero"`
	// Path lists the flow's own nodes as they are entered.
	Path    []string   `json:"path"`
	Writes  []Write    `json:"writes"`
	Effects []Effect   `json:"effects"`
	Outputs value.JSON `json:"outputs"`
	// FailsInTurn is set if a flow that the run's writes trigger fails. A warning says which.
	FailsInTurn bool `json:"failsInTurn,omitzero"`
	// Setbacks are the first steps that failed or were undone, also where the flow went on.
	Setbacks []Setback `json:"setbacks,omitzero"`
	// Warnings say what was assumed or left out.
	Warnings []string `json:"warnings,omitzero"`
}

// Setback is a step of a dry run that did not simply complete.
type Setback struct {
	Node string `json:"node"`
	Flow string `json:"flow,omitzero"`
	// Status is failed, refused or undone.
	Status Status `json:"status"`
	Error  string `json:"error,omitzero"`
}

// Write is a change that a flow makes to a record.
type Write struct {
	// Op is create, update or delete.
	Op     string     `json:"op"`
	Object string     `json:"object"`
	ID     string     `json:"id,omitzero"`
	Fields value.JSON `json:"fields"`
	// Flow is set when a subflow, or a flow that was triggered in turn, makes the write.
	Flow string `json:"flow,omitzero"`
}

// Effect is something that a dry run records instead of doing.
type Effect struct {
	// Type is http, notify, wait, screen or approval.
	Type string `json:"type"`
	Node string `json:"node"`
	Flow string `json:"flow,omitzero"`

	Method  string            `json:"method,omitzero"`
	URL     string            `json:"url,omitzero"`
	Headers map[string]string `json:"headers,omitzero"`
	Body    jsontext.Value    `json:"body,omitzero"`

	// Recipients are those of a notification, or the approvers, as the flow names them.
	Recipients []string `json:"recipients,omitzero"`
	Title      string   `json:"title,omitzero"`
	Message    string   `json:"message,omitzero"`
	// HTML is the mail of a template, and Files are the names of a mail's attachments.
	HTML     string   `json:"html,omitzero"`
	Files    []string `json:"files,omitzero"`
	Duration string   `json:"duration,omitzero"`
}

// RunResult is where a run stands when it hands back to its caller.
type RunResult struct {
	Success bool `json:"success"`
	// Status is completed, skipped or paused.
	Status  string     `json:"status"`
	RunID   string     `json:"runId,omitzero"`
	Message string     `json:"message,omitzero"`
	Output  value.JSON `json:"output,omitzero"`
	// WaitingFor is as in RunLog. Screen is set when it is screen.
	WaitingFor string  `json:"waitingFor,omitzero"`
	Screen     *Screen `json:"screen,omitzero"`
	// Step counts how far the run has come.
	Step int `json:"-"`
}

// Screen is what a paused run asks its user. With ObjectName it is a record's
// form: the caller saves the record, and answers with its id under IDVariable.
type Screen struct {
	Node        string           `json:"nodeId"`
	Title       string           `json:"title,omitzero"`
	Description string           `json:"description,omitzero"`
	Fields      []question.Input `json:"fields"`
	ObjectName  string           `json:"objectName,omitzero"`
	Mode        string           `json:"mode,omitzero"`
	RecordID    string           `json:"recordId,omitzero"`
	Defaults    value.JSON       `json:"defaults,omitzero"`
	IDVariable  string           `json:"idVariable,omitzero"`
}
