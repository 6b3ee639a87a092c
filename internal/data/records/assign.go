package records

import (
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/expr"
)

// assign checks values against their fields and against the rights of the handle by. It sets the valid
// ones, and adds a problem for each of the others.
func (p *pending) assign(by *handle, values map[string]any) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		at, f := problem.Path(problem.Shorten(name, 128)), by.byName[name]
		switch {
		case len(p.problems) >= maxListedProblems:
			return nil
		case f == nil:
			p.problems.Add(problem.Invalid, at, "%s", by.lacks(name))
			continue
		case p.loading && (f.isID() || f.Formula != nil):
			continue // a record that was read may be placed as it is
		case !p.loading && !by.mayWrite(f, &p.problems):
			continue
		case f.IsMasked() && values[name] == codec.Mask && p.before != nil:
			continue // sending the mask back leaves the value unchanged
		case !p.loading && p.isMaskOf(by, f, values[name]):
			p.problems.Add(problem.Invalid, at, "this is the masked form, not a value; give the real value, or leave the field out")
			continue
		}
		v, err := f.NormalizeIn(values[name], p.now.Location())
		if err != nil {
			p.problems.Add(problem.Invalid, at, "%s", problem.WordsOf(err))
			continue
		}
		v, admitted, err := p.admitUploads(by, f, v)
		if err != nil {
			return err
		} else if !admitted {
			continue
		}
		encoded, err := p.encode(f, v)
		if err != nil {
			return err
		}
		if !p.loading {
			if err := p.checkReference(by, f, encoded); err != nil {
				return err
			}
		}
		p.set(f.slot, encoded)
		p.given = append(p.given, assignment{f, by.session.Actor.System})
	}
	return nil
}

// isMaskOf reports whether v is the masked form in which by's actor sees the field's value.
func (p *pending) isMaskOf(by *handle, f *field, v any) bool {
	if f.IsMasked() {
		return v == codec.Mask
	}
	if by.limits[f.index].Mask == nil || isEmpty(p.before.Get(f.slot)) {
		return false
	}
	return codec.Equal(codec.Encode(v), by.record(query.NewRow(p.id, p.before)).value(f))
}

// encode encrypts the value of a secret or password field.
func (p *pending) encode(f *field, v any) (codec.Value, error) {
	text, _ := v.(string)
	if !f.IsMasked() || text == "" {
		return f.encode(v), nil
	}
	sealed, err := p.session.box.Seal([]byte(text), p.sealContext(f))
	return codec.Sealed(sealed), err
}

// fillDefaults fills the empty fields of a new record. A default can read the defaults of earlier fields.
func (p *pending) fillDefaults() error {
	for _, f := range p.fields {
		var (
			v   codec.Value
			err error
		)
		switch {
		case p.next.Get(f.slot) != nil:
			continue
		case f.Summary != nil:
			v, err = p.firstSummary(f)
		case f.Default != nil:
			v, err = p.defaultOf(f)
		case f.slot == codec.Owner:
			v = p.next.Get(codec.CreatedBy)
		}
		if err != nil {
			return err
		}
		if v != nil {
			p.set(f.slot, v)
		}
	}
	return nil
}

func (p *pending) defaultOf(f *field) (codec.Value, error) {
	env := expr.Env{Now: p.now}
	if f.Default.Program != nil {
		// Formulas in the record follow lookups with the writer's rights, as the default's own paths do.
		whole := p.full.decoder
		whole.origin = p.handle
		env.Vars, env.Follow = &expr.RecordVars{Record: whole.record(p.row()), User: p.user}, p.follow
	}
	v, err := f.Default.Eval(&env)
	if err != nil {
		p.blame(f, "its default failed%s", problem.Either(": "+err.Error(), "; give a value, or tell an admin"))
	}
	if err != nil || p.failure != nil {
		return nil, p.failure
	}
	v, admitted, err := p.admitUploads(p.full, f, v)
	if !admitted {
		return nil, err
	}
	encoded, err := p.encode(f, v)
	if err == nil && !p.loading {
		err = p.checkReference(p.full, f, encoded)
	}
	return encoded, err
}

// blame adds a problem with a field, unless it has one already.
func (p *pending) blame(f *field, format string, args ...any) {
	at := problem.Path(f.Name)
	if !slices.ContainsFunc(p.problems, func(known problem.Problem) bool { return known.Path == at }) {
		p.problems.Add(problem.Invalid, at, format, args...)
	}
}
