package datachange

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/compact"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/internal/platform/auth"
)

// selection is an update or a delete of the records that match a filter.
type selection struct {
	op     records.Op
	object string
	where  *filter.Filter
	// literals and computed are the values of an update.
	literals map[string]any
	computed []*compile.Value
}

// selected returns the steps for the records that match now.
func (s *Service) selected(ctx context.Context, p *auth.Principal, in DraftInput, drafted *plan) (Source, error) {
	var sel *selection
	var ids *compact.IDs
	err := s.data.Read(ctx, p, false, func(session *records.Session) (err error) {
		session.Viewer = in.Viewer
		if sel, err = newSelection(session, in); err != nil {
			return err
		}
		drafted.Object, drafted.Where = session.Live.Object(sel.object).ID, storeFilter(session.Live, sel.object, sel.where)
		// In the order of their keys, a batch's records share pages of the store. Deleting goes from the newest,
		// so that a record usually goes before those that it points to.
		if ids = (&compact.IDs{Compare: strings.Compare}); sel.op == records.Delete {
			ids.Compare = func(a, b string) int { return strings.Compare(b, a) }
		}
		return session.Scan(sel.object, sel.where, func(record *records.Record) bool {
			ids.Add(record.ID())
			return ids.Len() <= MaxSteps
		})
	})
	if err != nil {
		return nil, err
	}
	if ids.Len() > MaxSteps {
		return nil, errTooMany
	}
	return func(yield func(Batch, error) bool) {
		for some := ids.Take(BatchSize); some != nil; some = ids.Take(BatchSize) {
			if !yield(func(session *records.Session, try func(Step) error) error { return sel.propose(session, some, try) }, nil) {
				return
			}
		}
	}, nil
}

func newSelection(session *records.Session, in DraftInput) (*selection, error) {
	sel := &selection{op: records.Op(in.Op), object: in.ObjectName, where: in.Filter}
	if !in.FromPage {
		if err := cmp.Or(session.RequireAPI(sel.object, "list"), session.RequireAPI(sel.object, metadata.APIMethod(sel.op))); err != nil {
			return nil, err
		}
	}
	if err := session.RequireWrite(sel.object, sel.op); err != nil {
		return nil, err
	}
	var problems problem.List
	if in.Where != nil {
		var err error
		if sel.where, err = session.ParseWhere(sel.object, in.Where); !isRefusal(err) && err != nil {
			return nil, err
		}
		problems = problemsIn(err)
	}
	if sel.op == records.Update {
		problems = append(problems, sel.readValues(session, in).Under("set")...)
	}
	if len(problems) > 0 {
		return nil, problems.Err()
	}
	var err error
	sel.where, err = sel.where.Bind(&filter.Env{Env: expr.Env{Now: session.ViewerNow()}, User: session.Rights().User()})
	return sel, err
}

// problemsIn returns the problems of a refusal, or none.
func problemsIn(err error) problem.List {
	if refusal, is := errors.AsType[*problem.Refusal](err); is {
		return refusal.Problems
	}
	return nil
}

// decodeValues reads a JSON object of fields and values.
func decodeValues(raw []byte) map[string]any {
	values, _ := value.DecodeObject(raw) // decoding the arguments has proved it valid
	return values
}

// readValues checks and compiles what an update sets, so that a mistake is reported once rather than for each record.
func (sel *selection) readValues(session *records.Session, in DraftInput) (problems problem.List) {
	given := in.Values
	if given == nil {
		given = decodeValues(in.Set)
	}
	if len(given) == 0 {
		return problem.List{problem.New(problem.Invalid, "", "no field is given; name at least one to change")}
	}
	names := slices.Sorted(maps.Keys(given))
	if problems = problemsIn(session.RequireWrite(sel.object, records.Update, names...)); problems != nil {
		return problems
	}
	objects := plainlyRead{session}
	if objects.Object(sel.object) == nil {
		return problemsIn(session.RequireRead(sel.object))
	}
	def := session.Live.Object(sel.object).Def
	sel.literals = map[string]any{}
	for _, name := range names {
		field, at := def.Field(name), problem.Path(name)
		switch e, isEnvelope := metadata.Envelope(given[name]); {
		case !isEnvelope || in.Values != nil:
			if _, err := field.NormalizeIn(given[name], session.Now.Location()); err != nil {
				problems = append(problems, about(field, problem.WordsOf(err)))
			}
			sel.literals[name] = given[name]
		case e.Dialect != "cel":
			problems.Add(problem.Invalid, at.Key("dialect"), `the dialect %s cannot be used here; write CEL, with "dialect": "cel"`, problem.Quote(e.Dialect))
		default:
			program, mistakes := expr.Compile(e.Source, expr.FormulaScope(objects, objects.Object(sel.object)), expr.FieldType(field))
			if len(mistakes) == 0 {
				mistakes = checkFollowed(session, program)
			}
			problems = append(problems, mistakes.Under(at)...)
			sel.computed = append(sel.computed, &compile.Value{Field: field, Program: program})
		}
	}
	return problems
}

// checkFollowed keeps an expression, like a query's path, from objects that the data API does not list.
func checkFollowed(session *records.Session, program *expr.Program) problem.List {
	for _, far := range program.Followed() {
		if err := session.RequireAPI(far.Object, "list"); err != nil {
			return problemsIn(err)
		}
	}
	return nil
}

// plainlyRead is the objects with only the fields whose values the session reads unmasked. An expression on
// any other would write a wrong value.
type plainlyRead struct{ session *records.Session }

// Object implements metadata.Objects.
func (v plainlyRead) Object(name string) *metadata.Object {
	object := v.session.Live.Objects().Object(name)
	if object == nil || v.session.RequireRead(name) != nil {
		return nil
	} else if object == metadata.SysUser {
		return object
	}
	shown := &metadata.Object{Item: object.Item}
	for fieldName, field := range object.Fields.All() {
		if v.session.Rights().Object(name).Field(fieldName).Plain() && !field.IsMasked() {
			shown.Fields.Set(fieldName, field)
		}
	}
	return shown
}

// about returns a problem with a field.
func about(field *metadata.Field, message problem.Term) problem.Problem {
	return problem.New(problem.Invalid, problem.Path(field.Name), "%s", message).About(field.Label.Or(plain.Name(field.Name)))
}

// propose passes over a record that has been deleted or has stopped matching since it was selected.
func (sel *selection) propose(session *records.Session, ids []string, try func(Step) error) error {
	matches, err := session.Matcher(sel.object, sel.where)
	if err != nil {
		return err
	}
	if err := session.ReadAhead(sel.object, ids); err != nil {
		return err
	}
	for _, id := range ids {
		record, err := session.Get(sel.object, id)
		if problem.CodeOf(err) == problem.NotFound {
			continue
		} else if err != nil {
			return err
		}
		if still, err := matches(record); err != nil {
			return err
		} else if !still {
			if err := sel.noteDisplaced(session, id, try); err != nil {
				return err
			}
			continue
		}
		step := Step{Op: sel.op, Object: sel.object, ID: id, Values: sel.literals}
		if err := sel.compute(session, record, &step); err != nil {
			return err
		}
		if err := try(step); err != nil {
			return err
		}
	}
	return nil
}

// noteDisplaced refuses a record that would still match but for the change's own earlier steps.
func (sel *selection) noteDisplaced(session *records.Session, id string, try func(Step) error) error {
	untouched := withoutSteps(session)
	matches, err := untouched.Matcher(sel.object, sel.where)
	if err != nil {
		return err
	}
	record, err := untouched.Get(sel.object, id)
	if isRefusal(err) {
		return nil
	} else if err != nil {
		return err
	}
	if matched, err := matches(record); !matched || err != nil {
		return err
	}
	return try(Step{Op: sel.op, Object: sel.object, ID: id, Problems: problem.List{
		problem.New(problem.Conflict, "", "changing the records before it makes it stop matching the filter; change it separately"),
	}})
}

// operand is a record as an expression reads it: as it is stored, so that the order of the steps does not
// matter. What applying must find unchanged is the record as the earlier steps leave it.
type operand struct {
	value.Row
	afterSteps value.Row
}

// Field implements value.Row.
func (o operand) Field(name string) (any, bool) {
	o.afterSteps.Field(name)
	return o.Row.Field(name)
}

// compute adds the values of the expressions to a step, with what they read.
func (sel *selection) compute(session *records.Session, record *records.Record, step *Step) (failure error) {
	if len(sel.computed) == 0 {
		return nil
	}
	untouched := withoutSteps(session)
	see := func(now *records.Record) value.Row {
		watched := step.Inputs.Watch(now)
		stored, err := untouched.Get(now.Object(), now.ID())
		if err != nil {
			if !isRefusal(err) {
				failure = err
			}
			return watched
		}
		return operand{stored, watched}
	}
	env := &expr.Env{Now: session.Now, Vars: &expr.RecordVars{Record: see(record), User: session.Rights().User()}}
	env.Follow = func(object, id string) (value.Row, error) {
		far, err := session.Get(object, id)
		if isRefusal(err) {
			// Reading it as empty would write a wrong value.
			return nil, problem.Refuse(problem.Forbidden, "", "the expression reads a record through a lookup that you may not see")
		} else if err != nil {
			failure = err
			return nil, err
		}
		return see(far), nil
	}
	step.Values = maps.Clone(sel.literals)
	for _, computed := range sel.computed {
		var err error
		if step.Values[computed.Field.Name], err = computed.Eval(env); err != nil {
			step.Problems = append(step.Problems, about(computed.Field, problem.WordsOf(err)))
		}
	}
	return failure
}
