// Package audit is the append-only log of who did what. An event is written in
// the transaction that makes the change, so neither exists without the other.
package audit

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/store"
)

// Action names what happened, as "subject.verb" or a verb alone.
type Action string

// The actions that are logged.
const (
	DraftWrite       Action = "draft.write"
	DraftDiscard     Action = "draft.discard"
	DraftComment     Action = "draft.comment"
	Publish          Action = "publish"
	Rollback         Action = "rollback"
	BlueprintPropose Action = "blueprint.propose"
	BlueprintApprove Action = "blueprint.approve"
	BlueprintReturn  Action = "blueprint.return"
	BlueprintApply   Action = "blueprint.apply"
	PackageCreate    Action = "package.create"
	PackageUpdate    Action = "package.update"
	RecordCreate     Action = "record.create"
	RecordUpdate     Action = "record.update"
	RecordDelete     Action = "record.delete"
	RecordErase      Action = "record.erase"
	CommentDelete    Action = "comment.delete"
	DataPurge        Action = "data.purge"
	DataDraft        Action = "data.draft"
	DataApply        Action = "data.apply"
	DataDiscard      Action = "data.discard"
	ActionRun        Action = "action.run"
	ActionResume     Action = "action.resume"
	RunSignal        Action = "run.signal"
	RunRetry         Action = "run.retry"
	RunDismiss       Action = "run.dismiss"
	RunCancel        Action = "run.cancel"
	ApprovalDecide   Action = "approval.decide"
	SecretSet        Action = "secret.set"
	SecretDelete     Action = "secret.delete"
	SettingChange    Action = "setting.change"
	Login            Action = "login"
	LoginFailed      Action = "login.failed"
	Logout           Action = "logout"
	UserCreate       Action = "user.create"
	UserUpdate       Action = "user.update"
	UserPassword     Action = "user.password"
	UserInvite       Action = "user.invite"
	UserForgot       Action = "user.forgot"
	PasskeyAdd       Action = "passkey.add"
	PasskeyRemove    Action = "passkey.remove"
	PasskeyReset     Action = "passkey.reset"
	KeyCreate        Action = "key.create"
	KeyRevoke        Action = "key.revoke"
	GrantCreate      Action = "grant.create"
	GrantRevoke      Action = "grant.revoke"
)

// Event is one entry of the log.
type Event struct {
	Time          time.Time `json:"time"`
	Action        Action    `json:"action"`
	UserID        string    `json:"userId"`
	PrincipalKind string    `json:"principalKind"`
	Client        string    `json:"client"`
	// Type and Name say what was acted on: an item's type and name, an object's
	// name and a record's id, or "user" and an email address.
	Type string `json:"type,omitzero"`
	Name string `json:"name,omitzero"`
	// Detail is a few words for a reader. It holds no secret and no record's values.
	Detail string `json:"detail,omitzero"`
}

// WithDetail returns the event with its Detail formatted.
func (e Event) WithDetail(format string, args ...any) Event {
	e.Detail = fmt.Sprintf(format, args...)
	return e
}

const events store.Space = "le" // time, sequence -> Event

const maxDetailBytes = 2000

// An event's sequence orders this process's events of one instant. It starts at
// random, so that nodes need no shared counter to keep their keys apart.
var (
	firstSequence = rand.Uint64() >> 1
	appended      atomic.Uint64
)

// Append adds an event to the log.
func Append(tx store.Writer, e Event) error {
	e.Time = e.Time.UTC()
	e.Detail = problem.Shorten(e.Detail, maxDetailBytes)
	raw, err := json.Marshal(&e, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return fmt.Errorf("encode audit event: %w", err)
	}
	tx.Put(events.Key(instant(e.Time), store.Ordered(firstSequence+appended.Add(1))), raw)
	return nil
}

// instant is t as a key part.
func instant(t time.Time) string { return store.Ordered(uint64(max(t.UnixMicro(), 0))) }
