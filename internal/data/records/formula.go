package records

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

const (
	// maxFormulaBytes limits the total size of one record's formula values, since each formula can double
	// the size of the one before.
	maxFormulaBytes = 2 * maxRecordBytes
	// smallFormulaBytes is the size that each formula may always have, however large the others are.
	smallFormulaBytes = maxFormulaBytes / metadata.MaxFields
)

// formulaValues caches the computed formulas of a record, since one formula may read another many times.
type formulaValues struct {
	values map[*field]codec.Value
	bytes  int
	// largeBytes is the total size of the values above smallFormulaBytes. It is counted only once inOrder
	// is set, which means that all formulas are being computed in field order.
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
	case f.FollowsLookups: // gets a fixed share, since computing the others could load record after record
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
