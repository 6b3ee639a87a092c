package flow

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/internal/timeid"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

const (
	keptSteps  = 50 // at each end of a long run
	labelBytes = 120
)

// entry is a run in the history. Every triggered write stores one, so it is kept small.
type entry struct {
	ID         string   `json:"-"`
	Flow       string   `json:"flow"`
	Status     Status   `json:"status"`
	At         int64    `json:"at"` // the Unix time of the last segment
	Trigger    string   `json:"by"`
	UserID     string   `json:"user,omitzero"`
	Object     string   `json:"object,omitzero"`
	RecordID   string   `json:"record,omitzero"`
	WaitingFor string   `json:"waitingFor,omitzero"`
	Awaited    *awaited `json:"awaited,omitzero"`

	Error string `json:"error,omitzero"`
	// PlainError is Error in a person's words, if those differ.
	PlainError  string       `json:"plainError,omitzero"`
	Code        problem.Code `json:"code,omitzero"`
	FailedNode  string       `json:"failedNode,omitzero"`
	PublicError bool         `json:"publicError,omitzero"`
	// Retryable is set while a failed run has a checkpoint. Retries counts how often an admin has gone on from one.
	Retryable bool `json:"retryable,omitzero"`
	Retries   int  `json:"retries,omitzero"`
	// Objects are those, besides Object, whose values may appear in the entry.
	Objects []string `json:"objects,omitzero"`
	// Quoted are the records, besides that of RecordID, whose values may be in the entry or in the run's variables.
	Quoted history.Quoted `json:"quoted,omitzero"`
	// System is set once the run has used the system's rights.
	System bool `json:"system,omitzero"`
	// Indirect is set if another run's write triggered this one, whose user may then not know of the record.
	Indirect bool `json:"indirect,omitzero"`

	Steps   []loggedStep `json:"steps,omitzero"`
	Omitted int          `json:"omitted,omitzero"`
	// lastingSteps is the number of steps that a later failure cannot undo. It includes the step at which
	// the run last waited, because that call has been made or that answer given.
	lastingSteps int

	// The remaining fields hold the result for the caller, if an action or a person started the run.
	Action  string         `json:"action,omitzero"`
	Writer  string         `json:"writer,omitzero"`
	Message string         `json:"message,omitzero"`
	Output  jsontext.Value `json:"output,omitzero"`
	Screen  *Screen        `json:"screen,omitzero"`
	// ScreenRename is the number of the latest rename when the screen's defaults were computed.
	ScreenRename uint64 `json:"screenRename,omitzero"`
}

// loggedStep is the stored form of a Step. An empty Status is Completed.
type loggedStep struct {
	Node       string `json:"n"`
	Label      string `json:"l,omitzero"`
	Flow       string `json:"f,omitzero"`
	Status     Status `json:"s,omitzero"`
	Error      string `json:"e,omitzero"`
	PlainError string `json:"p,omitzero"`
	Note       string `json:"o,omitzero"`
}

func (g *segment) logStep(f *frame, status Status, message string) {
	if status == Completed {
		status = ""
	}
	if len(g.Steps) == 3*keptSteps {
		g.Steps = slices.Delete(g.Steps, keptSteps, 2*keptSteps)
		g.Omitted += keptSteps
	}
	g.Steps = append(g.Steps, loggedStep{
		Node: problem.Shorten(f.node.ID, labelBytes), Label: problem.Shorten(f.node.Label, labelBytes),
		Flow: g.nameOf(f.call), Status: status, Error: problem.Shorten(message, 300),
	})
}

func (e *entry) stepCount() int { return e.Omitted + len(e.Steps) }

// undoSteps marks the completed steps as undone, except the first kept steps and the lasting steps.
func (e *entry) undoSteps(kept int) {
	for i := range e.Steps {
		number := i
		if i >= keptSteps {
			number += e.Omitted
		}
		if step := &e.Steps[i]; number >= max(kept, e.lastingSteps) && step.Status == "" {
			step.Status, step.Note = Undone, ""
		}
	}
}

// note adds a remark to the step that was logged last.
func (r *run) note(text string) {
	if last := len(r.Steps) - 1; last >= 0 {
		r.Steps[last].Note = problem.Shorten(text, 300)
	}
}

// nameOf returns the name of a call's flow, or "" for the main flow of the run or dry run.
func (g *segment) nameOf(c *call) string {
	if len(g.frames) > 0 && c == g.frames[0].call && (g.dry == nil || g.parent == nil && !g.dry.ofWrites) {
		return ""
	}
	return c.plan.Def.Name
}

// touch notes that values of an object have entered the run.
func (e *entry) touch(object string) {
	if object != "" && object != e.Object && !slices.Contains(e.Objects, object) {
		e.Objects = append(e.Objects, object)
	}
}

// readableIn reports whether data's actor may read every value that the entry can hold.
func (e *entry) readableIn(data *records.Session) bool {
	return (e.Object == "" || data.ReadsAll(e.Object)) &&
		!slices.ContainsFunc(e.Objects, func(object string) bool { return !data.ReadsAll(object) })
}

var withheld = problem.Termf("the details may quote records that you cannot read, so ask an admin%s", problem.ForAgents("; an agent also needs the scope data:read"))

// mayQuoteTo reports whether p's scopes let the entry's error quote records.
func (e *entry) mayQuoteTo(p *auth.Principal) bool {
	return p == nil || p.Scopes.Has(auth.DataRead) || e.Object == "" && len(e.Objects) == 0
}

// failedLabel is the label of the node at which the run failed, or "".
func (e *entry) failedLabel() string {
	for _, step := range slices.Backward(e.Steps) {
		if step.Node == e.FailedNode && step.Status == Failed {
			return step.Label
		}
	}
	return ""
}

// refusal returns the error that tells the caller why a run failed or was refused.
func (e *entry) refusal(live *catalog.Catalog, authorsMessage string, readable bool) error {
	flow := flowTerm(live, e.Flow)
	if e.Status == Refused {
		if message := cmp.Or(e.Error, authorsMessage); message != "" {
			return problem.Refuse(problem.Invalid, "", "%s", message)
		}
		return problem.Refuse(problem.Invalid, "", "the flow %s refused this", flow)
	}
	var where problem.Term
	if e.FailedNode != "" {
		where.Agent = " at the node " + e.FailedNode
	}
	if label := e.failedLabel(); label != "" {
		where.Person = " at “" + label + "”"
	}
	why := problem.Termf("; %s", withheld)
	if readable || e.PublicError {
		why = problem.Term{Agent: ": " + e.Error, Person: ": " + cmp.Or(e.PlainError, e.Error)}
	}
	code := e.Code
	if code == problem.NotFound || code == problem.Exists { // these codes describe the flow's records, not the caller's request
		code = problem.Invalid
	}
	return problem.Refuse(code, "", "%s flow %s failed%s%s", strings.TrimSpace(authorsMessage+" the"), flow, where, why)
}

func (s *Service) log(tx store.Writer, e *entry, now time.Time) error {
	e.At = now.Unix()
	raw, err := json.Marshal(e, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	tx.Put(runLog.Key(e.ID), raw)
	if s.keeper.logged.Add(1) == trimAfter {
		s.keeper.wakeUp()
	}
	return nil
}

func findEntry(tx store.Reader, id string) (*entry, error) {
	if len(id) != timeid.Digits {
		return nil, nil
	}
	e, err := store.GetJSON[entry](tx, runLog.Key(id))
	if e != nil {
		e.ID = id
	}
	return e, err
}
