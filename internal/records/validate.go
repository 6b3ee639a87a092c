package records

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/draftgate/draftgate/internal/check"
	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records/codec"
	"github.com/draftgate/draftgate/internal/records/query"
	"github.com/draftgate/draftgate/internal/shape"
	"github.com/draftgate/draftgate/internal/value"
)

// validate refuses a finished record that breaks a constraint, listing all that it breaks.
func (p *pending) validate() error {
	p.checkRequired()
	for _, step := range [...]func(*pending) error{(*pending).checkConditions, (*pending).checkUnique} {
		if err := step(p); err != nil {
			return err
		}
	}
	if len(p.rules) > 0 {
		p.checkRules()
	}
	return cmp.Or(p.full.failure, p.problems.Err())
}

// isMissing is whether a value fails a required field.
func isMissing(v codec.Value) bool {
	return isEmpty(v) || v.Kind() == codec.KindText && len(bytes.TrimSpace(v.Bytes())) == 0
}

// needsValue reports whether someone must give the field a value.
func (f *field) needsValue() bool { return f.IsRequired() && !f.IsServerSet() }

func (p *pending) checkRequired() {
	for _, f := range p.fields {
		if f.needsValue() && isMissing(p.next.Get(f.slot)) && (p.before == nil || p.changed(f)) {
			p.blame(f, "a value is required; give %s", f.Type.Info().Holds)
		}
	}
}

// env is what rules and conditions see of a version of the record. That includes
// its secrets, so that a rule can demand a long password, but never stored ones in a dry run.
// Lookups are followed as the system, so that a rule holds whatever its writer may see.
func (p *pending) env(data codec.Record) *expr.Env {
	see := func(data codec.Record) *Record {
		r := p.full.record(query.NewRow(p.id, data))
		if p.session.Actor.Reader == nil || p.before == nil {
			r.box = p.session.box
		}
		return r
	}
	vars := &expr.RecordVars{Record: see(data), User: p.user}
	if p.before != nil {
		vars.Previous = see(p.before)
	}
	return &expr.Env{Vars: vars, Now: p.now, Follow: p.full.follow}
}

// holds evaluates a field's condition, which also sees the master record.
func (p *pending) holds(f *field, condition *expr.Program, data codec.Record) (bool, error) {
	env := p.env(data)
	if master := p.def.Master(); master != nil && strings.Contains(condition.Source(), "parent") {
		if id := data.Get(p.byName[master.Name].slot); id != nil {
			parent, err := p.full.session.open(master.Target())
			if err != nil {
				return false, err
			}
			row, err := parent.get(string(id.Bytes()))
			if err != nil {
				return false, err
			}
			if row.Data != nil {
				env.Vars.(*expr.RecordVars).Parent = parent.record(row)
			}
		}
	}
	holds, err := condition.Test(env)
	if err != nil {
		p.blame(f, "%v", err)
	}
	return holds, nil
}

// checkConditions applies readonlyWhen, requiredWhen and the options' visibleWhen.
func (p *pending) checkConditions() error {
	for _, given := range p.given {
		if given.bySystem || !p.changed(given.field) {
			continue
		}
		if given.ReadonlyWhen != nil && p.before != nil {
			locked, err := p.holds(given.field, given.ReadonlyWhen, p.data())
			if err != nil {
				return err
			}
			if locked {
				p.problems.Add(problem.ReadOnly, problem.Path(given.Name), "the field is read-only while %s; leave it out", given.ReadonlyWhen.Source())
			}
		}
		if err := p.checkOptionsOffered(given.field); err != nil {
			return err
		}
	}
	for _, f := range p.fields {
		if f.RequiredWhen == nil || !isMissing(p.next.Get(f.slot)) {
			continue
		}
		breaks, err := p.holds(f, f.RequiredWhen, p.data())
		if breaks && p.before != nil && isMissing(p.before.Get(f.slot)) {
			var brokeAlready bool
			brokeAlready, err = p.holds(f, f.RequiredWhen, p.before)
			breaks = !brokeAlready
		}
		if err != nil {
			return err
		}
		if breaks {
			p.blame(f, "a value is required while %s; give %s", f.RequiredWhen.Source(), f.Type.Info().Holds)
		}
	}
	return nil
}

// added returns the elements of a field's new value that the stored one lacks.
func (p *pending) added(f *field, v codec.Value) (texts []string) {
	if codec.Equal(v, p.before.Get(f.slot)) {
		return nil
	}
	known := map[string]bool{}
	for element := range p.before.Get(f.slot).Elements() {
		known[string(element)] = true
	}
	for element := range v.Elements() {
		if !known[string(element)] {
			texts = append(texts, string(element.Bytes()))
		}
	}
	return texts
}

func (p *pending) checkOptionsOffered(f *field) error {
	if len(f.OptionVisibleWhen) == 0 {
		return nil
	}
	for _, option := range p.added(f, p.next.Get(f.slot)) {
		condition := f.OptionVisibleWhen[option]
		if condition == nil {
			continue
		}
		offered, err := p.holds(f, condition, p.data())
		if err != nil {
			return err
		}
		if !offered {
			p.blame(f, "the option %s is offered only while %s; choose another", problem.Quote(option), condition.Source())
		}
	}
	return nil
}

// checkReference refuses a new link to a record that by cannot find. A hidden
// record gives the same answer as a missing one.
func (p *pending) checkReference(by *handle, f *field, v codec.Value) error {
	if f.slot == codec.Owner && !p.mayOwn(by, v) {
		p.problems.Add(problem.Forbidden, problem.Path(f.Name), "you may not choose the owner of %s records; leave it out, or ask an admin for allowTransfer", p.name)
		return nil
	}
	if f.Target() == "" || v == nil {
		return nil
	}
	target, err := by.session.open(f.Target())
	if err != nil {
		return err
	}
	for _, id := range p.added(f, v) {
		row, err := target.get(id)
		if err != nil {
			return err
		}
		if row.Data == nil {
			p.blame(f, "%s has no record with the id %s that you may see; find the id with query_records on %[1]s", target.name, problem.Quote(id))
			return nil
		}
	}
	if f.Target() == p.name && p.before != nil && (f.Type == metadata.FieldTree || f.Type == metadata.FieldMasterDetail) {
		return p.checkNoCycle(f, v)
	}
	return nil
}

// mayOwn reports whether by may leave the record with this owner.
func (p *pending) mayOwn(by *handle, owner codec.Value) bool {
	if p.before == nil {
		return by.granted.Transfer || owner == nil || codec.Equal(owner, p.next.Get(codec.CreatedBy))
	}
	return by.granted.Transfer || codec.Equal(owner, p.before.Get(codec.Owner))
}

func (p *pending) checkNoCycle(f *field, parent codec.Value) error {
	for seen := map[string]bool{}; parent != nil && !seen[string(parent)]; {
		if string(parent.Bytes()) == p.id {
			p.blame(f, "the record would be its own ancestor; choose a parent outside its branch")
			return nil
		}
		seen[string(parent)] = true
		row, err := p.stored(string(parent.Bytes()))
		if err != nil {
			return err
		}
		parent = row.Data.Get(f.slot)
	}
	return nil
}

func (p *pending) checkUnique() error {
	for _, fields := range p.uniques {
		if !slices.ContainsFunc(fields, p.changed) {
			continue
		}
		taken, err := p.isTaken(fields)
		switch {
		case err != nil:
			return err
		case taken && len(fields) == 1:
			p.problems.Add(problem.Exists, problem.Path(fields[0].Name), "another record has this value, which must be unique; use another, or update that record")
		case taken:
			p.problems.Add(problem.Exists, problem.Path(fields[0].Name), "another record has these values of %s, which must be unique together; change one, or update that record", fieldNames(fields))
		}
	}
	return nil
}

func fieldNames(fields []*field) string {
	return problem.Choices(slices.Collect(namesOf(fields)))
}

// isTaken reports whether another record has the pending values in all the fields.
// An empty value clashes with nothing.
func (p *pending) isTaken(fields []*field) (taken bool, err error) {
	conds := make([]query.Cond, len(fields)+1)
	for i, f := range fields {
		v := p.next.Get(f.slot)
		if isEmpty(v) || !p.full.limits[f.index].Plain() { // a dry run must not probe what its reader cannot see
			return false, nil
		}
		conds[i] = query.In(f.stored(), v)
	}
	if conds[len(fields)], err = p.full.readable(rowByRow); err != nil {
		return false, err
	}
	err = p.full.scan(query.And(conds...), func(row query.Row) bool {
		taken = string(row.ID()) != p.id
		return !taken
	})
	return taken, err
}

func (p *pending) checkRules() {
	event, env := metadata.Insert, p.env(p.data())
	if p.before != nil {
		event = metadata.Update
	}
	for _, rule := range p.rules {
		if !rule.AppliesTo(event) {
			continue
		}
		broken, detail := p.broken(rule, event, env)
		if broken == nil {
			continue
		}
		at := broken.Field
		if len(broken.Fields) > 0 {
			at = broken.Fields[0]
		}
		finding := problem.New(problem.Invalid, problem.Path(at), "%s (rule %s%s)", broken.Message, broken.Name, detail)
		if rule.Refuses() && broken.Refuses() {
			p.problems = append(p.problems, finding)
		} else {
			p.warnings = append(p.warnings, finding.String())
		}
	}
}

// broken returns the rule, or the one nested in it, that the record breaks, with
// what there is to add to its message. One that cannot be evaluated is broken.
func (p *pending) broken(rule *check.Rule, event metadata.WriteEvent, env *expr.Env) (broken *check.Rule, detail string) {
	var (
		fails bool
		err   error
	)
	if rule.Test != nil {
		fails, err = rule.Test.Test(env)
	} else if f := p.byName[rule.Field]; f != nil && (p.before == nil || f.Formula != nil || p.changed(f)) {
		v, _ := value.Member(env.Vars.(*expr.RecordVars).Record, f.Name)
		fails, err = p.breaksFieldRule(rule, f, v)
	}
	switch {
	case err != nil:
		return rule, ": " + err.Error()
	case rule.Type == metadata.RuleConditional:
		nested := rule.IfFalse
		if fails {
			nested = rule.IfTrue
		}
		if nested != nil && nested.AppliesTo(event) {
			return p.broken(nested, event, env)
		}
	case fails:
		return rule, ""
	}
	return nil, ""
}

// breaksFieldRule tests a written value. An error also breaks the rule, and says why.
func (p *pending) breaksFieldRule(rule *check.Rule, f *field, v any) (bool, error) {
	switch {
	case rule.Type == metadata.RuleStateMachine:
		return false, p.checkTransition(rule, f, value.Text(v))
	case v == nil || v == "":
		return false, nil
	case rule.Type == metadata.RuleFormat:
		text := value.Text(v)
		return rule.Pattern != nil && !rule.Pattern.MatchString(text) || !metadata.HasFormat(text, rule.Format), nil
	}
	// A text field holds its JSON as text.
	if text, isText := v.(string); isText && f.kind == metadata.KindText {
		if document, err := jsonschema.UnmarshalJSON(strings.NewReader(text)); err == nil && shape.Limits([]byte(text)) == nil {
			return rule.JSONSchema.Validate(document) != nil, nil
		}
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(value.AppendJSON(nil, v)))
	return cmp.Or(err, rule.JSONSchema.Validate(document)) != nil, nil
}

func (p *pending) checkTransition(rule *check.Rule, f *field, to string) error {
	allowed, limited := rule.InitialStates, len(rule.InitialStates) > 0 && to != ""
	if p.before != nil {
		from, _ := p.full.record(query.NewRow(p.id, p.before)).Field(f.Name)
		allowed, limited = rule.Transitions.Get(value.Text(from))
	}
	switch {
	case p.loading || !limited || slices.Contains(allowed, to):
		return nil
	case !p.limits[f.index].Plain():
		return errors.New("this change is not allowed")
	case len(allowed) == 0:
		return errors.New("its state is final")
	}
	return fmt.Errorf("the next state may be %s", problem.Choices(allowed))
}
