package audit

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/base/collation"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/store"
)

// Actions lists every action, for a filter's choices.
var Actions = []Action{
	DraftWrite, DraftDiscard, DraftComment, Publish, Rollback,
	BlueprintPropose, BlueprintApprove, BlueprintReturn, BlueprintApply, PackageCreate, PackageUpdate,
	RecordCreate, RecordUpdate, RecordDelete, RecordErase, CommentDelete, DataPurge,
	ActionRun, ActionResume, RunSignal, RunCancel, RunRetry, RunDismiss, ApprovalDecide, SecretSet, SecretDelete,
	DataDraft, DataApply, DataDiscard,
	SettingChange,
	Login, LoginFailed, Logout, UserCreate, UserUpdate, UserPassword, UserInvite, UserForgot, PasskeyAdd, PasskeyRemove, PasskeyReset, KeyCreate, KeyRevoke, GrantCreate, GrantRevoke,
}

// Query selects events. Each member that is set must match.
type Query struct {
	// Action is an action, or a subject such as "draft" for all of its actions.
	Action        string `json:"action,omitzero"`
	UserID        string `json:"userId,omitzero"`
	PrincipalKind string `json:"principalKind,omitzero" jsonschema:"enum=human,enum=agent,enum=system,enum=guest"`
	Client        string `json:"client,omitzero"`
	Type          string `json:"type,omitzero"`
	Name          string `json:"name,omitzero"`
	// Search has words that the subject's type, name and label must hold.
	Search string `json:"search,omitzero"`
	// Since and Until are inclusive: an RFC 3339 time, or a date for that whole day in Timezone.
	Since    string `json:"since,omitzero"`
	Until    string `json:"until,omitzero"`
	Timezone string `json:"timezone,omitzero"`
	Cursor   string `json:"cursor,omitzero"`
	Limit    int    `json:"limit,omitzero" jsonschema:"minimum=1,maximum=1000"`

	// label gives a subject's label, for Search. It may be nil.
	label func(subjectType, name string) string
}

// UseLabels lets Search find subjects by their labels.
func (q *Query) UseLabels(label func(subjectType, name string) string) { q.label = label }

// Page is some events, newest first. The list ends with the page that has no NextCursor.
type Page struct {
	Events     []Event `json:"events"`
	NextCursor string  `json:"nextCursor,omitzero"`
}

const (
	defaultLimit = 100
	maxLimit     = 1000
	// maxExamined keeps the transaction short when a filter matches little.
	maxExamined = 100_000
)

// List returns a page of the events that match.
func List(tx store.Reader, q Query) (*Page, error) {
	keys, err := q.keyRange()
	if err != nil {
		return nil, err
	}
	limit := min(q.Limit, maxLimit)
	if limit <= 0 {
		limit = defaultLimit
	}
	keys.Expect = limit + 1
	page := &Page{Events: []Event{}}
	examined := 0
	var last []byte
	err = store.ScanJSON(tx, keys, func(key []byte, e *Event) bool {
		matches := q.matches(e)
		if examined == maxExamined || matches && len(page.Events) == limit {
			page.NextCursor = base64.RawURLEncoding.EncodeToString(last)
			return false
		}
		if matches {
			page.Events = append(page.Events, *e)
		}
		last = key
		examined++
		return true
	})
	return page, err
}

func (q *Query) matches(e *Event) bool {
	allows := func(wanted, got string) bool { return wanted == "" || wanted == got }
	return (allows(q.Action, string(e.Action)) || allows(q.Action, e.Action.subject()) && !slices.Contains(Actions, Action(q.Action))) &&
		allows(q.UserID, e.UserID) && allows(q.PrincipalKind, e.PrincipalKind) && allows(q.Client, e.Client) &&
		allows(q.Type, e.Type) && allows(q.Name, e.Name) && (q.Search == "" || q.finds(e))
}

func (q *Query) finds(e *Event) bool {
	subject := e.Type + " " + e.Name
	if q.label != nil {
		subject += " " + q.label(e.Type, e.Name)
	}
	return collation.HasWords(subject, q.Search)
}

func (a Action) subject() string {
	subject, _, _ := strings.Cut(string(a), ".")
	return subject
}

// keyRange checks the query and returns the part of the log that it covers.
func (q *Query) keyRange() (store.Range, error) {
	keys := store.Prefix(events.Key())
	keys.Reverse = true
	var problems problem.List
	if q.Action != "" {
		var names []string
		for _, action := range Actions {
			names = append(names, string(action), action.subject())
		}
		if slices.Sort(names); !slices.Contains(names, q.Action) {
			problems.Add(problem.Invalid, "action", "unknown action %s; %s", problem.Quote(q.Action), problem.Either(problem.Suggest(q.Action, slices.Values(slices.Compact(names))), "choose from the list"))
		}
	}
	zone, ok := value.Zone(q.Timezone)
	if !ok {
		problems.Add(problem.Invalid, "timezone", `%s is not a time zone; give an IANA name such as "Europe/Berlin"`, problem.Quote(q.Timezone))
		zone = time.UTC
	}
	if q.Since != "" {
		start, _ := period(q.Since, zone, "since", &problems)
		keys.Start = events.Key(instant(start))
	}
	if q.Until != "" {
		_, end := period(q.Until, zone, "until", &problems)
		keys.End = events.Key(instant(end))
	}
	if q.Cursor != "" {
		key, err := base64.RawURLEncoding.DecodeString(q.Cursor)
		if err != nil || !bytes.HasPrefix(key, events.Key()) {
			problems.Add(problem.Invalid, "cursor", "%s", problem.Either("not a cursor of the audit log; pass nextCursor as it was given", "this link to older events is broken; start again from the newest"))
		} else if bytes.Compare(key, keys.End) < 0 {
			keys.End = key
		}
	}
	return keys, problems.Err()
}

// period returns the start of the day or instant that text names, and the first instant after it.
func period(text string, zone *time.Location, at problem.Path, problems *problem.List) (start, end time.Time) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return value.StartOf(day, zone), value.StartOf(day.AddDate(0, 0, 1), zone)
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		problems.Add(problem.Invalid, at, "%s is not a %s", problem.Quote(text), problem.Either("time; write 2027-01-31 or 2027-01-31T09:00:00Z", "day; write it as 2027-01-31"))
	}
	return t, t.Add(time.Microsecond)
}

// Before is the range of keys of the events older than t, for retention.
func Before(t time.Time) store.Range {
	return store.Range{Start: events.Key(), End: events.Key(instant(t))}
}
