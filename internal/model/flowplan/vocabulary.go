package flowplan

import (
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
)

// Vocabulary supplies the words for the things in a description: names for agents, and labels for people.
type Vocabulary interface {
	// One, Each and Several are as in "create a Deal", "every Deal" and "5 Deals".
	One(object string) string
	Each(object string) string
	Several(object string) string
	// The describes the single record that a filter selects.
	The(object string, where *filter.Filter) string
	Filter(object string, f *filter.Filter) string
	// Field names a field of an object. If object is empty, it is a field of the flow's record.
	Field(object, name string) string
	// Value describes a value that goes to a field. object and field are empty if it goes to none.
	Value(object, field string, v *Value) string
	Condition(p *expr.Program) string
	Flow(name string) string
	Position(name string) string
	// Change says on which change to a record a trigger fires, with its condition.
	Change(t *Trigger) string
}

// asWritten is the Vocabulary for agents. It calls things by their names, and shows conditions as code.
type asWritten struct{}

func (asWritten) One(object string) string     { return "a record of " + object }
func (asWritten) Each(object string) string    { return "record of " + object }
func (asWritten) Several(object string) string { return "records of " + object }

func (w asWritten) The(object string, f *filter.Filter) string {
	return "the record of " + object + where(w, object, f)
}

func (asWritten) Filter(_ string, f *filter.Filter) string { return f.String() }
func (asWritten) Field(_, name string) string              { return name }
func (asWritten) Value(_, _ string, v *Value) string       { return v.String() }
func (asWritten) Condition(p *expr.Program) string         { return code(p) }
func (asWritten) Flow(name string) string                  { return name }
func (asWritten) Position(name string) string              { return name }

func (w asWritten) Change(t *Trigger) string {
	return when(t.Before, "before") + when(!t.Before, "after") + " " + w.One(t.Object) + " is " + t.Events() + when(t.Condition != nil, ", if "+code(t.Condition))
}

// Events says what must happen to a record for the trigger to fire, as in: created or updated.
func (t *Trigger) Events() string {
	return when(t.Create, "created") + when(t.Create && t.Update, " or ") + when(t.Update, "updated") + when(t.Delete, "deleted")
}
