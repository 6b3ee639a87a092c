package records

import (
	"slices"

	"github.com/draftgate/draftgate/internal/expr"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records/codec"
)

const (
	// maxFormulaBytes bounds the values of one record's formulas together, since each can double the one before.
	maxFormulaBytes = 2 * maxRecordBytes
	// smallFormulaBytes is what each formula may take whatever the others do.
	smallFormulaBytes = maxFormulaBytes / metadata.MaxFields
)

// formulaValues are the formulas of a record that have been computed, since one may read another many times.
type formulaValues struct {
	values map[*field]codec.Value
	bytes  int
	// largeBytes counts the large values, once all formulas are being computed in order.
	largeBytes int
	inOrder    bool
	// overLimit are those that have no value because they pass a limit.
	overLimit []*field
}

func (v *formulaValues) reset() {
	clear(v.values)
	*v = formulaValues{values: v.values}
}

// formula evaluates a formula. One that fails on this record has no value.
func (r *Record) formula(f *field) codec.Value {
	known := &r.formulas
	if v, ok := known.values[f]; ok {
		return v
	}
	v, overLimit := r.evaluate(f)
	switch {
	case len(v) <= smallFormulaBytes:
	case f.FollowsLookups: // computing the others here could lead on from record to record
		overLimit = len(v) > maxFormulaBytes/len(r.related)
	case known.inOrder:
		if overLimit = known.largeBytes+len(v) > maxFormulaBytes; !overLimit {
			known.largeBytes += len(v)
		}
	default:
		// Which large values fit must not depend on which was asked for first, or a
		// filter would see a value that the record does not show.
		known.inOrder = true
		for _, other := range r.fields {
			if other.Formula != nil && !other.FollowsLookups {
				r.formula(other)
			}
		}
	}
	if settled, ok := known.values[f]; ok {
		return settled
	}
	if overLimit {
		v, known.overLimit = nil, append(known.overLimit, f)
	}
	if known.values == nil {
		known.values = map[*field]codec.Value{}
	}
	known.values[f], known.bytes = v, known.bytes+len(v)
	return v
}

func (r *Record) evaluate(f *field) (v codec.Value, overLimit bool) {
	if f.TooDeep {
		return nil, true
	}
	env := &expr.Env{Vars: &expr.RecordVars{Record: r, User: r.user}, Now: r.now, Spent: r.origin.session.Spent}
	if f.FollowsLookups {
		env.Follow = r.followForFormula
	}
	result, err := f.Formula.Eval(env)
	if err == nil {
		result, err = f.NormalizeComputed(result, r.now.Location())
	}
	if err != nil {
		return nil, problem.CodeOf(err) == problem.TooLarge
	}
	return f.encode(result), false
}

// emptiedFormulas lists the formulas that the reader may see and that have passed a limit so far.
func (r *Record) emptiedFormulas() []*field {
	return slices.DeleteFunc(slices.Clone(r.formulas.overLimit), r.hides)
}
