package records

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/expr"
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
	return cmp.Or(p.full.failure, p.refusal())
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
			p.blame(f, "a value is required%s", problem.ForAgents("; give "+f.Type.Info().Holds))
		}
	}
}

// env returns the environment in which rules and conditions see a version of the record. Secrets are
// readable, so that a rule can demand a long password, but a dry run never sees stored ones. Lookups are
// followed as the system, so that a rule's result does not depend on the writer's rights.
func (p *pending) env(data codec.Record) *expr.Env {
	see := func(data codec.Record) *Record {
		r := p.full.record(query.NewRow(p.id, data))
		if p.session.Actor.Reader == nil || p.before == nil && !p.isReplay() {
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

// test evaluates a rule or a condition. In a dry run the result is not known if it depends on something that
// the reader may not see, since that reads as empty there.
func (p *pending) test(program *expr.Program, env *expr.Env) (holds, known bool, err error) {
	if known = true; p.reader != nil {
		granted := p.session.Actor.Reader.User.Rights(p.session.Live).On(p.session.Catalog)
		known = !slices.ContainsFunc(program.Fields(p.name), func(name string) bool {
			f := p.byName[name]
			return f != nil && slices.ContainsFunc(p.sources(f), func(f *field) bool { return !p.reader.limits[f.index].Plain() || f.IsMasked() && p.isReplay() })
		})
		watched := *env
		env, watched.Follow = &watched, func(object, id string) (value.Row, error) {
			far, err := p.full.follow(object, id)
			known = known && far != nil && !slices.ContainsFunc(program.Followed(), func(f expr.Followed) bool { return !granted.Object(f.Object).Field(f.Name).Plain() })
			return far, err
		}
	}
	holds, err = program.Test(env)
	return holds, known, err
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
	holds, known, err := p.test(condition, env)
	if !known {
		return false, nil
	}
	if err != nil {
		p.blame(f, "%s", problem.Either(err.Error(), "a condition on this field could not be checked; a value that it needs may be empty"))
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
				p.problems.Add(problem.ReadOnly, problem.Path(given.Name), "the field is read-only %s%s", p.while(given.ReadonlyWhen), leaveItOut)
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
			p.blame(f, "a value is required %s%s", p.while(f.RequiredWhen), problem.ForAgents("; give "+f.Type.Info().Holds))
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
			p.blame(f, "the option %s is %s; choose another", problem.Either(problem.Quote(option), problem.Quote(f.optionLabel(option))),
				problem.Either("offered only while "+condition.Source(), "not offered for this record"))
		}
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
		case p.bearsTwin:
		case taken && len(fields) == 1:
			p.problems.Add(problem.Exists, problem.Path(fields[0].Name), "another record has this value, which must be unique; use another, or update that record")
		case taken:
			p.problems.Add(problem.Exists, problem.Path(fields[0].Name), "another record has these values of %s, which must be unique together; change one, or update that record", called(fields...))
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
	// Stored records may already be alike without being equal. If a write only respells such a value, only
	// an exact duplicate counts.
	respelled := !slices.ContainsFunc(fields, func(f *field) bool {
		return !codec.Equal(f.plain(p.before.Get(f.slot)), f.plain(p.next.Get(f.slot)))
	})
	conds := make([]query.Cond, len(fields)+1)
	for i, f := range fields {
		v := p.next.Get(f.slot)
		if isEmpty(v) || !p.full.limits[f.index].Plain() { // a dry run must not probe what its reader cannot see
			return false, nil
		}
		if conds[i] = f.alike(v); respelled {
			conds[i] = query.In(f.stored(), v)
		}
	}
	if conds[len(fields)], err = p.full.readable(rowByRow); err != nil {
		return false, err
	}
	err = p.full.scan(query.And(conds...), func(row query.Row) bool {
		if taken = string(row.ID()) != p.id; taken {
			p.twinID = string(row.ID())
		}
		return !taken
	})
	return taken, err
}
