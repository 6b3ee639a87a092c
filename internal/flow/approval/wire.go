package approval

import (
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/flow/question"
)

// List is what waits for a person.
type List struct {
	Approvals []Approval `json:"approvals"`
	// More is set when further approvals wait behind these.
	More bool `json:"more,omitzero"`
	// Submitted are the person's own requests that wait for others, newest first.
	Submitted []Progress `json:"submitted,omitempty"`
}

// Approval is a request for a decision, or for the submitter's rework.
type Approval struct {
	ID    string `json:"id"`
	RunID string `json:"runId"`
	Flow  string `json:"flow"`
	Node  string `json:"node"`
	Label string `json:"label"`
	// Status is pending, or revision while the submitter reworks the record.
	Status      string    `json:"status"`
	Object      string    `json:"object"`
	RecordID    string    `json:"recordId"`
	SubmitterID string    `json:"submitterId,omitzero"`
	RequestedAt time.Time `json:"requestedAt"`
	// Revision identifies the record and its details as this person sees them now. It is set while the
	// request is pending.
	Revision string `json:"revision,omitzero"`
	// Decisions are those that the person may give: approve, reject and revise, or resubmit and withdraw.
	Decisions []string         `json:"decisions"`
	Outputs   []question.Input `json:"outputs,omitzero"`
	// History is what was decided so far, earlier rounds included.
	History []Vote `json:"history,omitzero"`
}

// Vote is one person's decision.
type Vote struct {
	// UserID is empty if an escalation decided.
	UserID   string    `json:"userId"`
	Decision string    `json:"decision"`
	Comment  string    `json:"comment,omitzero"`
	Time     time.Time `json:"time"`
	// Outdated is set on a vote that no longer counts, because what its voter saw has changed.
	Outdated bool `json:"outdated,omitzero"`
}

// Decided is the answer of Decide.
type Decided struct {
	OK bool `json:"ok"`
	// Status is pending while others must still decide; else approved, rejected, revision, resubmitted or withdrawn.
	// It is failed, and OK false, if the run failed before the decision could take effect.
	Status    string `json:"status"`
	RunID     string `json:"runId"`
	RunStatus string `json:"runStatus"`
	// Warnings say what failed after the decision.
	Warnings []problem.Term `json:"warnings,omitzero"`
}
