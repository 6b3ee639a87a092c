package flowplan

import (
	"time"

	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// Step is what a node does: a pointer to one of the structs below, with defaults
// filled in. An Output names the variable that gets the result, and may be empty.
// A *Value that was not given is nil, and evaluates to null.
type Step interface{ describe(w Vocabulary) string }

// Start does nothing: the Trigger has its config.
type Start struct{}

// End stops its own path, or if it is Refused the whole run.
type End struct {
	Refused bool
	Message *Value
}

// Decision picks the first of Branches that holds. With none, its edges decide.
type Decision struct{ Branches []Branch }

// Branch is one labelled condition of a Decision.
type Branch struct {
	Label     string
	Condition *expr.Program
}

// Assignment sets variables in order.
type Assignment struct{ Set []Member }

// GetRecord reads records. Its outputs are records for a list, else record and id.
type GetRecord struct {
	Object string
	// Filter is nil only if Limit is above 1.
	Filter *filter.Filter
	// Fields is empty for all fields. The id is always read.
	Fields []string
	// Limit is 1 for one record or null, and above 1 for a list.
	Limit  int
	Output string
}

// CreateRecord creates a record. Its outputs are id and record; Output gets the record.
type CreateRecord struct {
	Object string
	Fields []Member
	Output string
}

// Selection is the records that a node changes.
type Selection struct {
	Object string
	// Filter names one id unless Multi is set. It is nil, for every record, only with Multi.
	Filter *filter.Filter
	Multi  bool
}

// UpdateRecord updates records. Its output result is how many.
type UpdateRecord struct {
	Selection
	Fields []Member
	// Pending is set in a before-trigger when the filter is just {"id": "{record.id}"}: the
	// node changes the record that is being written.
	Pending bool
}

// DeleteRecord deletes records. Its output result is how many.
type DeleteRecord struct{ Selection }

// Iteration is a walk over a list.
type Iteration struct {
	Collection *Value
	// Item and Index name variables; Index may be empty, and counts from 0.
	Item, Index string
	// Max is the most items that the collection may have.
	Max int
}

// Loop runs Body for each item. Its output iterations is how many there were.
type Loop struct {
	Iteration
	Body *Region
}

// Subflow runs another flow on the same record. Its outputs are that flow's, which Output gets as a map.
type Subflow struct {
	Flow   string
	Input  []Member
	Output string
}

// Map runs another flow for each item. Its outputs are results and count; Output gets the results.
type Map struct {
	Iteration
	Subflow
	// ItemObject is the object of an item that has an id and so becomes the called flow's record.
	// It is empty if that is not known.
	ItemObject string
}

// Parallel runs every branch, in order.
type Parallel struct{ Branches []*Region }

// TryCatch runs Try, and if that still fails after Retry, Catch. Catch and Retry may be nil,
// and Catch may have no nodes.
// Its outputs are attempts, caught and error (the message).
type TryCatch struct {
	Try, Catch *Region
	// ErrorVariable gets {nodeId, message} before Catch runs.
	ErrorVariable string
	Retry         *Retry
}

// Wait pauses the run for a Duration, or until it is resumed from outside. Its output is then payload.
type Wait struct {
	Duration time.Duration
	// Event is signal, webhook, manual or condition, and empty for a timer.
	Event, Signal string
	// Secret names the key of a request that may resume the run. With none, only a person can.
	Secret string
}

// Screen asks the user. Each answer becomes a variable of its field's name.
type Screen struct {
	Title, Description *Value
	// Pauses is false for a screen that is skipped; its fields then take their defaults.
	Pauses bool
	Fields []Question
	// Form is set for a screen on which the client saves a record.
	Form *Form
}

// Question is something that a person enters on a screen or with a decision.
type Question struct {
	// Field has the name, label, type, options and whether it is required. Field.Normalize checks an answer.
	Field       *metadata.Field
	Placeholder string
	Default     *Value
	// VisibleWhen may read the other answers. It is nil if the question is always shown.
	VisibleWhen *expr.Program
}

// Form is a screen on which the client creates or edits a record, and then resumes with its id.
type Form struct {
	Object     string
	Edit       bool
	RecordID   *Value
	Defaults   []Member
	IDVariable string
}

// Approval waits for people to decide on the run's record, and leaves by the branch Approve,
// Reject or Revise. Its outputs are decision (the branch) and the answers to Questions.
type Approval struct {
	Approvers []Approver
	// Behavior is first_response, unanimous, quorum or per_group.
	Behavior     string
	MinApprovals int
	LockRecord   bool
	// AllowSubmitter lets the user who started the run decide, if they are among the approvers.
	AllowSubmitter bool
	// StatusField, if set, takes pending, approved and rejected.
	StatusField string
	// OnEmpty is admin_rescue, fail or auto_approve.
	OnEmpty string
	// CanRevise is set if an edge leads on from the branch Revise.
	CanRevise    bool
	MaxRevisions int
	Questions    []Question
}

// Approver names people by exactly one of User, Position, Field and Expression.
type Approver struct {
	// User gives a user's id or e-mail address.
	User     *Value
	Position string
	// Field is a field of the record that holds users' ids or e-mail addresses.
	Field string
	// Expression gives one or a list of users, or of positions if Positions is set. Besides
	// the variables it reads current (the record now) and trigger (the record at the start).
	Expression *expr.Program
	Positions  bool
	Group      string
}

// ApprovalRevise waits for the submitter to resubmit.
type ApprovalRevise struct{}

// Notify sends a notification.
type Notify struct {
	// Recipients gives a string or a list, in which lists may nest. Each string is a user's id,
	// an e-mail address, user:<id>, role:<role or position>, position:<name> or owner_of:<object>:<id>.
	Recipients     *Value
	Title, Message *Value
	Inbox, Email   bool
	// Severity is info, warning or critical.
	Severity                                     string
	SourceObject                                 string
	Topic, SourceID, ActionURL, ActorID, Payload *Value
}

// HTTP calls a URL. Its outputs are response and status, or if it is Durable deliveryId.
// Only its values may read $secret.
type HTTP struct {
	Method string
	// A token that begins URL gives the address as it is. The values of the others must be escaped.
	URL *Value
	// FixedHost is set if no token is part of the host.
	FixedHost bool
	Headers   []Member
	Body      *Value
	// Timeout is zero if none is given.
	Timeout time.Duration
	Durable bool
	// SigningSecret names a secret, or is empty.
	SigningSecret string
	// Secrets names the secrets that URL, Headers and Body read.
	Secrets []string
}
