package action

import (
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/flowplan"
)

// Button is an action of any kind as a page offers it to a session's user.
type Button struct {
	*compile.CompiledAction
	// Disabled is set if the action is shown but cannot be run.
	Disabled bool
	Params   []question.Input

	questions []question.Question
}

func (a *action) button() *Button {
	questions := a.questions()
	return &Button{CompiledAction: a.CompiledAction, Params: question.Describe(questions), questions: questions}
}

// RunsOnServer reports whether Service.Run runs the action. Any other leads to an address or a form.
func (b *Button) RunsOnServer() bool { return runsOnServer(b.Action) }

// Answer checks the parameters of an action that does not run on the server, and fills in their defaults.
func (b *Button) Answer(given map[string]any) (map[string]any, error) {
	return question.Check(b.questions, given, "params")
}

// ButtonFor returns an action of an object, or a global one, if it is visible
// for the record. Without a record it must need none.
func ButtonFor(data *records.Session, object, name string, record *records.Record) *Button {
	a := permitted(data, object, name)
	if a == nil || record == nil && a.RequiresRecord() {
		return nil
	}
	if a.ObjectName != "" {
		a.record = record
	}
	if !a.isVisible() {
		return nil
	}
	b := a.button()
	b.Disabled = a.isDisabled()
	return b
}

// ButtonsOn calls ButtonFor for each action of an object, or for each global action if object is empty.
func ButtonsOn(data *records.Session, object string, record *records.Record) (buttons []*Button) {
	for _, ref := range actionIndexOf(data.Live).byObject[object] {
		if b := ButtonFor(data, object, ref.name, record); b != nil {
			buttons = append(buttons, b)
		}
	}
	return buttons
}

// BulkButtonFor returns an action that Service.Run can run on several records in turn. Its visibility is not
// checked here; Service.Run checks it for each record.
func BulkButtonFor(data *records.Session, object, name string) *Button {
	if a := offered(data, object, name); a != nil {
		return a.button()
	}
	return nil
}

// InputsOf describes the inputs that StartFlow takes for a flow.
func InputsOf(data *records.Session, plan *flowplan.Plan) []question.Input {
	return question.Describe(question.ForInputs(data, plan))
}
