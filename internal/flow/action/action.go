// Package action lists the actions that a caller may use, runs them, and lets the caller follow and answer
// the runs that they have started.
package action

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/flow"
	"github.com/draftgate/draftgate/internal/flow/internal/txn"
	"github.com/draftgate/draftgate/internal/flow/question"
	"github.com/draftgate/draftgate/internal/model/catalog"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/store"
)

// Service runs actions.
type Service struct {
	txn   txn.Opener
	flows *flow.Service
}

// New returns the service.
func New(db store.Store, catalogs *catalogs.Cache, data *records.Service, flows *flow.Service) *Service {
	return &Service{txn: txn.Opener{DB: db, Catalogs: catalogs, Data: data}, flows: flows}
}

// action is a published action, together with the caller and the record that it would run on.
type action struct {
	*compile.CompiledAction
	// data has the caller's own rights.
	data *records.Session
	// record is nil unless the action is run on one.
	record *records.Record
}

// offered returns an action if the session's user may run it on the server, and otherwise nil.
func offered(data *records.Session, object, name string) *action {
	if a := permitted(data, object, name); a != nil && runsOnServer(a.Action) {
		return a
	}
	return nil
}

func runsOnServer(a *metadata.Action) bool {
	return a.Kind() == metadata.ActionFlow || a.Kind() == metadata.ActionUpdate
}

// permitted returns an action of any kind if the session's user may use it, and otherwise nil.
func permitted(data *records.Session, object, name string) *action {
	compiled, may := publishedAction(data.Live, object, name), data.Rights()
	switch {
	case compiled == nil,
		data.Actor.User.Kind != auth.KindHuman && !compiled.AI.Exposed,
		!may.HoldsAny() || !may.Has(compiled.RequiredPermissions...),
		compiled.ObjectName != "" && !may.Object(compiled.ObjectName).Any():
		return nil
	case compiled.Kind() == metadata.ActionFlow:
		if plan := data.Live.Flow(compiled.Target); plan == nil || !plan.Def.Enabled() || !may.Has(plan.Def.RequiredPermissions...) {
			return nil
		}
	}
	return &action{CompiledAction: compiled, data: data}
}

// List lists the actions that p may run. An agent may run only exposed ones.
func (s *Service) List(ctx context.Context, p *auth.Principal, in ListInput) (page *Page, err error) {
	if err := p.Require(auth.ActionsExecute); err != nil {
		return nil, err
	}
	err = s.txn.View(ctx, func(tx store.Reader, live *catalog.Catalog) error {
		data, refs := s.txn.Reading(tx, live, p), actionIndexOf(live).all
		if in.ObjectName != "" {
			refs = actionIndexOf(live).byObject[in.ObjectName]
		}
		page = &Page{Actions: []Info{}}
		var last actionRef
		size := 0
		for _, ref := range refs {
			a := offered(data, ref.object, ref.name)
			if a == nil {
				continue
			}
			if page.TotalCount++; page.NextCursor != "" || ref.cursor() <= in.Cursor {
				continue
			}
			info := a.describe()
			if size += shape.EncodedSize(info); size > shape.MaxAnswerBytes && len(page.Actions) > 0 {
				page.NextCursor = last.cursor()
			} else {
				page.Actions, last = append(page.Actions, info), ref
			}
		}
		return nil
	})
	return page, err
}

func (a *action) describe() Info {
	return Info{
		Name: a.Name, ObjectName: a.ObjectName, Label: string(a.Label), Type: a.Kind(),
		Description:    problem.Shorten(cmp.Or(a.AI.Description, string(a.Description)), 4<<10),
		RequiresRecord: a.RequiresRecord(), RequiresConfirmation: a.RequiresConfirmation(),
		Params: question.Describe(a.questions()),
	}
}

func (a *action) env() *expr.Env {
	vars := &expr.RecordVars{User: a.data.Actor.User.ExprUser()}
	if a.record != nil {
		vars.Record = a.record
	}
	return &expr.Env{Vars: vars, Now: a.data.Now, Follow: a.data.Follow}
}

func (a *action) isVisible() bool { return a.allows(a.VisibleWhen) }

// allows reports whether a condition is absent or true. A condition that cannot be evaluated counts as false.
func (a *action) allows(condition *expr.Program) bool {
	if condition == nil {
		return true
	}
	holds, err := a.holds(condition)
	return holds && err == nil
}

func (a *action) isDisabled() bool {
	if a.DisabledWhen == nil {
		return false
	}
	holds, err := a.holds(a.DisabledWhen)
	return holds || err != nil
}

// holds tests a condition on the whole record, since a field that is hidden from the user must still guard the action.
func (a *action) holds(condition *expr.Program) (bool, error) {
	whole := action{data: a.data.As(records.Actor{User: a.data.Actor.User, System: true})}
	if a.record != nil {
		var err error
		if whole.record, err = whole.data.Get(a.ObjectName, a.record.ID()); err != nil {
			return false, err
		}
	}
	return condition.Test(whole.env())
}

// questions returns the action's parameters. A flow action that declares none asks for its flow's inputs,
// except those that the record supplies.
func (a *action) questions() []question.Question {
	var questions []question.Question
	for _, input := range a.Inputs {
		if !a.asks(input.VisibleWhen) {
			continue
		}
		q := question.Question{Field: input.Field, Help: input.Help, Zone: a.data.Now.Location(), Data: a.data}
		if a.Kind() == metadata.ActionFlow {
			q.Field = a.data.Live.Flow(a.Target).Asking(q.Field.Name, q.Field, a.data.Live.Flow)
		}
		if input.FromRow != "" && a.record != nil {
			q.Default, _ = a.record.Field(input.FromRow)
		}
		if q.Default == nil && input.Default != nil {
			q.Default, _ = input.Default.Eval(a.env()) // a default that needs a missing record stays empty
		}
		questions = append(questions, q)
	}
	if len(a.Inputs) > 0 || a.Kind() != metadata.ActionFlow {
		return questions
	}
	object := a.data.Live.Objects().Object(a.ObjectName)
	return slices.DeleteFunc(question.ForInputs(a.data, a.data.Live.Flow(a.Target)), func(q question.Question) bool {
		return object != nil && (object.Field(q.Field.Name) != nil || slices.Contains(idInputs(a.Action), q.Field.Name))
	})
}

// asks reports whether a parameter with this condition applies. If the action belongs to an object but has
// no record yet, as in a list of actions, every parameter applies.
func (a *action) asks(visibleWhen *expr.Program) bool {
	return a.record == nil && a.ObjectName != "" || a.allows(visibleWhen)
}

// idInputs names the inputs under which an action's flow gets the record's id.
func idInputs(a *metadata.Action) []string {
	words := strings.Split(a.ObjectName, "_")
	for i := 1; i < len(words); i++ {
		if word := words[i]; word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return []string{"recordId", strings.Join(words, "") + "Id", a.RecordIDParam}
}

// RecordInputs are the inputs that name an action's record.
func RecordInputs(a *metadata.Action, record *records.Record) map[string]any {
	inputs := map[string]any{}
	for _, name := range idInputs(a) {
		inputs[name] = record.ID()
	}
	inputs[a.RecordIDParam], _ = value.Member(record, cmp.Or(a.RecordIDField, metadata.ID))
	delete(inputs, "")
	return inputs
}
