package records

import (
	"iter"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// Origin is the kind of thing that began a chain of writes.
type Origin uint8

// The origins. They are stored, so their numbers never change.
const (
	// FromRequest is a call or a form, or else a schedule or a webhook that started a flow.
	FromRequest Origin = iota
	// FromChange is a data change, such as an import.
	FromChange
	// FromRelease is a publish or a rollback, which inserts seeds and builds summaries.
	FromRelease
	// FromClock is the passing of time, on which some summaries depend.
	FromClock
	// FromUndo is a data change that takes back earlier writes.
	FromUndo
)

// Cause says why a record is written: who or what began the chain of writes, and through which flows it led.
type Cause struct {
	Origin Origin `json:"origin,omitzero"`
	// ChangeID names the data change, if that is the origin.
	ChangeID string `json:"change,omitzero"`
	// UserID, Writer, Kind and Client describe the caller, if there was one. Writer is the id of their key or
	// grant, or of the person.
	UserID string    `json:"user,omitzero"`
	Writer string    `json:"writer,omitzero"`
	Kind   auth.Kind `json:"kind,omitzero"`
	Client string    `json:"client,omitzero"`
	// Flows are those that led to the write, outermost first. The last one made it, in the run with the id RunID.
	Flows []string `json:"flows,omitzero"`
	RunID string   `json:"run,omitzero"`
	// Records are the ids of the records whose changes triggered those flows.
	Records []string `json:"records,omitzero"`
}

// By returns the cause with p as its caller.
func (c Cause) By(p *auth.Principal) Cause {
	c.UserID, c.Writer, c.Kind, c.Client = p.User.ID, p.WriterID(), p.Kind, p.Client
	return c
}

// Flow names the flow that made the write, or is empty.
func (c Cause) Flow() string {
	if len(c.Flows) == 0 {
		return ""
	}
	return c.Flows[len(c.Flows)-1]
}

// FullCause returns the session's Cause. If that names neither a caller nor a flow, the actor's user is the caller.
func (s *Session) FullCause() Cause {
	if s.Cause.UserID == "" && len(s.Cause.Flows) == 0 && s.Actor.User != nil {
		return s.Cause.By(s.Actor.User)
	}
	return s.Cause
}

// BySystem reports whether the actor's writes rest on the system's rights rather than its user's.
func (a Actor) BySystem() bool { return a.System && !a.obeysLocks }

// Reason tells a write that was asked for from those that follow from it.
type Reason uint8

// The reasons. They are stored, so their numbers never change.
const (
	// Asked is a write that a caller or a flow's node made.
	Asked Reason = iota
	// Cascaded is the deletion of a record along with one that it points to.
	Cascaded
	// Unlinked is the clearing of a lookup whose record was deleted.
	Unlinked
	// Summarized is the refreshing of summaries.
	Summarized
	// Loaded is the insertion of a seed's or a test's record.
	Loaded
	// Restored is the return of a deleted record, under its id.
	Restored
	// Converted is the filling of a new key by a release that is not live yet, and may still fail. Its fields are those
	// of that release.
	Converted
)

// Write is one change of a stored record. It is valid only while an Observer is being told of it.
type Write struct {
	Object, ID string
	// ObjectID is the object's stable id, which survives a rename.
	ObjectID uint64
	// Before is nil for a new record, and After for a deleted one. They hold every field, whoever writes.
	Before, After codec.Record
	Reason        Reason
	// Stamp is as in a WriteRef.
	Stamp int64
	// Because is the deletion from which a Cascaded or Unlinked write follows.
	Because WriteRef

	// given are the values of a create or an update that was asked for.
	given  map[string]any
	handle *handle
}

// Ref names the write.
func (w *Write) Ref() WriteRef { return WriteRef{w.Stamp, w.ObjectID, w.ID} }

// Op returns the kind of write.
func (w *Write) Op() Op {
	switch {
	case w.Before == nil:
		return Create
	case w.After == nil:
		return Delete
	}
	return Update
}

// Given returns the fields that the caller gave, as they are stored, with secrets masked.
func (w *Write) Given() map[string]any { return w.handle.asStored(w.given) }

// FieldChange is what a write does to one field. A nil value is an empty field.
type FieldChange struct {
	Field         *metadata.Field
	Slot          codec.Slot
	Before, After codec.Value
}

// Changes yields the stored fields whose values differ, including system fields such as updated_at.
func (w *Write) Changes() iter.Seq[FieldChange] {
	return func(yield func(FieldChange) bool) {
		for _, f := range w.handle.fields {
			if f.isID() || f.Formula != nil {
				continue
			}
			before, after := w.Before.Get(f.slot), w.After.Get(f.slot)
			if !codec.Equal(before, after) && !yield(FieldChange{f.Field, f.slot, before, after}) {
				return
			}
		}
	}
}

// Record returns Before or After as the system sees it, in a form that outlives the transaction. It returns
// nil for nil.
func (w *Write) Record(data codec.Record) *Record {
	if data == nil {
		return nil
	}
	return w.handle.lasting(query.NewRow(w.ID, slices.Clone(data)))
}

// Observer is told of every write of a record, just after it is stored and before its after-triggers run.
//
// The write may yet be rolled back, as by a flow that catches a failure. What an observer puts into s.Tx is
// rolled back with it; what it keeps in memory is not. s has the system's rights. An error fails the write.
type Observer interface {
	Observe(s *Session, w *Write) error
}

// ObserverFunc makes a function an Observer.
type ObserverFunc func(s *Session, w *Write) error

// Observe implements Observer.
func (f ObserverFunc) Observe(s *Session, w *Write) error { return f(s, w) }

// Observers tells each of its elements in turn.
type Observers []Observer

// Observe implements Observer.
func (all Observers) Observe(s *Session, w *Write) error {
	for _, o := range all {
		if err := o.Observe(s, w); err != nil {
			return err
		}
	}
	return nil
}

// AddObserver has o told of the writes of all the service's sessions. Call it before the service is used.
func (s *Service) AddObserver(o Observer) { s.observers = append(s.observers, o) }

// asStored returns values that have been assigned in their stored form, with secrets masked.
func (h *handle) asStored(given map[string]any) map[string]any {
	stored := make(map[string]any, len(given))
	for name, v := range given {
		f := h.byName[name]
		if stored[name], _ = f.NormalizeIn(v, h.now.Location()); f.IsMasked() && v != nil {
			stored[name] = codec.Mask
		}
	}
	return stored
}
