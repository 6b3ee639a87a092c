package records

import (
	"errors"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/store"
)

// lookupTest is how a condition tests the record behind a lookup. Both ways select the same rows.
type lookupTest uint8

const (
	// rowByRow reads that record for each row, which suits a few rows.
	rowByRow lookupTest = iota
	// byIndex first lists the records that pass, if they are few and quickly found,
	// so that the lookup's index can serve the condition.
	byIndex
)

const (
	// maxListed is how many records behind a lookup count as few.
	maxListed = 1000
	// maxSearched is how many keys are worth visiting to find them.
	maxSearched = 4 * maxListed
)

// narrows reports whether a filter selects a few records by id, unique field or parent, so that no other
// index is needed.
func (o *object) narrows(f *filter.Filter) bool {
	return slices.ContainsFunc(f.Conjuncts(), func(test *filter.Filter) bool {
		field := o.byName[test.Field]
		return test.Op == filter.OpIn && field != nil && (field.isID() || field.IsUnique() || field.Target() != "" && !field.IsServerSet())
	})
}

// lowerRelated returns a condition on the record that a lookup points to. In a caller's filter, a record
// that the actor may not read counts as missing.
func (l lowering) lowerRelated(f *filter.Filter, lookup query.Column) (query.Cond, error) {
	if f.Children[0].IsAll() { // nearly every record passes
		l.lookups = rowByRow
	}
	target, passing, err := l.lowerBehind(f)
	if err != nil {
		return query.None(), err
	}
	if l.lookups == byIndex && !target.isUsers() {
		ids, err := target.listFew(passing)
		if !errors.Is(err, errMany) {
			return query.In(lookup, ids...), err
		}
	}
	return query.Test(lookup, readingBehind(target, passing, every)), nil
}

// lowerBehind returns the object of an OpRelated, and the condition on its records.
func (l lowering) lowerBehind(f *filter.Filter) (target *handle, passing query.Cond, err error) {
	if l.requested {
		if target, err = l.openBehind(l.session.openToRead, f.Object); err == nil {
			passing, err = target.selectingBy(l.lookups, f.Children[0])
		}
	} else if target, err = l.openBehind(l.session.open, f.Object); err == nil {
		passing, err = lowering{handle: target, lookups: l.lookups}.lower(f.Children[0])
	}
	return target, passing, err
}

var errMany = errors.New("the records are too many to list")

// listFew returns the ids of the records that match, or errMany.
func (h *handle) listFew(where query.Cond) (ids []codec.Value, err error) {
	err = h.table.Scan(&rationedReader{h.session.Tx, maxSearched}, where, func(row query.Row) bool {
		ids = append(ids, codec.Text(row.ID()))
		return len(ids) <= maxListed
	})
	if err == nil && len(ids) > maxListed {
		return nil, errMany
	}
	return ids, err
}

// rationedReader fails with errMany once its scans have visited too many keys.
type rationedReader struct {
	store.Reader
	left int
}

func (r *rationedReader) Scan(keys store.Range, visit func(key, value []byte) bool) error {
	err := r.Reader.Scan(keys, func(key, value []byte) bool {
		r.left--
		return r.left >= 0 && visit(key, value)
	})
	if err == nil && r.left < 0 {
		return errMany
	}
	return err
}
