package flow

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/access"
	"github.com/draftgate/draftgate/internal/catalog"
	"github.com/draftgate/draftgate/internal/check"
	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/shape"
	"github.com/draftgate/draftgate/internal/value"
	"github.com/draftgate/draftgate/store"
)

// action is a published action as one caller meets it.
type action struct {
	*check.CompiledAction
	// data has the caller's own rights.
	data *records.Session
	// record is nil unless the action is run on one.
	record *records.Record
}

// offered returns an action if the session's user may run it, and otherwise nil.
func offered(data *records.Session, name string) *action {
	item := data.Live.Get(metadata.Key{Type: metadata.TypeAction, Name: name})
	if item == nil || len(item.Errors) > 0 {
		return nil
	}
	compiled, _ := item.Compiled.(*check.CompiledAction)
	may := data.Rights()
	switch kind := compiled.Kind(); {
	case kind != metadata.ActionFlow && kind != metadata.ActionUpdate,
		data.Actor.User.Kind != access.KindHuman && !compiled.AI.Exposed,
		!may.HoldsAny() || !may.Has(compiled.RequiredPermissions...),
		compiled.ObjectName != "" && !may.Object(compiled.ObjectName).Any():
		return nil
	case kind == metadata.ActionFlow:
		if plan := data.Live.Flow(compiled.Target); plan == nil || !plan.Def.Enabled() {
			return nil
		}
	}
	return &action{CompiledAction: compiled, data: data}
}

// actionsOf names the actions of an object, or with no object the global ones.
func actionsOf(live *catalog.Catalog, object string) []string {
	type byObject struct{}
	return catalog.Memo(live, byObject{}, func() map[string][]string {
		names := map[string][]string{}
		for item := range live.All(metadata.TypeAction) {
			if def, ok := item.Definition().(*metadata.Action); ok {
				names[def.ObjectName] = append(names[def.ObjectName], item.Name)
			}
		}
		return names
	})[object]
}

// ListActions lists the actions that p may run. An agent may run only exposed ones.
func (s *Service) ListActions(ctx context.Context, p *access.Principal, in ListActionsInput) (page *Actions, err error) {
	if err := p.Require(access.ActionsExecute); err != nil {
		return nil, err
	}
	err = s.view(ctx, func(tx store.Reader, live *catalog.Catalog) error {
		data, names := s.reading(tx, live, p), live.Names(metadata.TypeAction)
		if in.ObjectName != "" {
			names = slices.Values(actionsOf(live, in.ObjectName))
		}
		page = &Actions{Actions: []ActionInfo{}}
		size := 0
		for name := range names {
			a := offered(data, name)
			if a == nil {
				continue
			}
			if page.TotalCount++; name <= in.Cursor || page.NextCursor != "" {
				continue
			}
			info := a.describe()
			if size += sizeOf(info); size > shape.MaxAnswerBytes && len(page.Actions) > 0 {
				page.NextCursor = page.Actions[len(page.Actions)-1].Name
			} else {
				page.Actions = append(page.Actions, info)
			}
		}
		return nil
	})
	return page, err
}

// ActionsOn lists an object's actions that p may run and that are visible for
// the record. Without a record it lists those that need none.
func (s *Service) ActionsOn(ctx context.Context, p *access.Principal, object, recordID string) (list []ActionInfo, err error) {
	if err := p.Require(access.ActionsExecute); err != nil {
		return nil, err
	}
	err = s.view(ctx, func(tx store.Reader, live *catalog.Catalog) (err error) {
		list = nil
		data := s.reading(tx, live, p)
		var record *records.Record
		if recordID != "" {
			if record, err = data.Get(object, recordID); err != nil {
				return err
			}
		}
		for _, name := range actionsOf(live, object) {
			a := offered(data, name)
			if a == nil || record == nil && a.RequiresRecord() {
				continue
			}
			if a.record = record; a.isVisible() {
				info := a.describe()
				info.Disabled = a.isDisabled()
				list = append(list, info)
			}
		}
		return nil
	})
	return list, err
}

func (a *action) describe() ActionInfo {
	return ActionInfo{
		Name: a.Name, ObjectName: a.ObjectName, Label: string(a.Label), Type: a.Kind(),
		Description:    problem.Shorten(cmp.Or(a.AI.Description, string(a.Description)), 4<<10),
		RequiresRecord: a.RequiresRecord(), RequiresConfirmation: a.RequiresConfirmation(),
		Params: describeQuestions(a.questions()),
	}
}

func (a *action) env() *expr.Env {
	vars := &expr.RecordVars{User: exprUser(a.data.Actor.User)}
	if a.record != nil {
		vars.Record = a.record
	}
	return &expr.Env{Vars: vars, Now: a.data.Now, Follow: a.data.Follow}
}

// A condition that cannot be evaluated keeps the action from running.
func (a *action) isVisible() bool {
	if a.VisibleWhen == nil {
		return true
	}
	holds, err := a.holds(a.VisibleWhen)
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

// questions are the action's parameters. One that declares none takes its flow's
// inputs, other than those that the record supplies.
func (a *action) questions() []question {
	var questions []question
	for _, input := range a.Inputs {
		q := question{field: input.Field, help: input.Help}
		if input.FromRow != "" && a.record != nil {
			q.preset, _ = a.record.Field(input.FromRow)
		}
		if q.preset == nil && input.Default != nil {
			q.preset, _ = input.Default.Eval(a.env()) // one that needs the record gives none without it
		}
		questions = append(questions, q)
	}
	if len(questions) > 0 || a.Kind() != metadata.ActionFlow {
		return questions
	}
	object := a.data.Live.Objects().Object(a.ObjectName)
	for _, variable := range a.data.Live.Flow(a.Target).Variables {
		fromRecord := object != nil && (object.Field(variable.Name) != nil || slices.Contains(idInputs(a.Action), variable.Name))
		if variable.Input && !fromRecord {
			fieldType := metadata.FieldType(variable.Kind)
			if fieldType == "" || fieldType == "list" || fieldType == "object" {
				fieldType = "json"
			}
			questions = append(questions, question{field: &metadata.Field{Name: variable.Name, Type: fieldType}})
		}
	}
	return questions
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

// recordInputs are the inputs that name an action's record.
func recordInputs(a *metadata.Action, record *records.Record) map[string]any {
	inputs := map[string]any{}
	for _, name := range idInputs(a) {
		inputs[name] = record.ID()
	}
	inputs[a.RecordIDParam], _ = value.Member(record, cmp.Or(a.RecordIDField, metadata.ID))
	delete(inputs, "")
	return inputs
}
