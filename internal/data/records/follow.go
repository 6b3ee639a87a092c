package records

import (
	"cmp"
	"errors"

	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records/query"
)

// Follow implements expr.Env.Follow. It returns nil for a record that is missing or that the actor may not read.
func (s *Session) Follow(object, id string) (value.Row, error) {
	record, err := s.Get(object, id)
	if err != nil {
		return nil, failureIn(err)
	}
	return record, nil
}

// follow is like Follow, but also saves a store error in h.failure, because a formula or a rule cannot return one.
func (h *handle) follow(object, id string) (value.Row, error) {
	row, err := h.session.Follow(object, id)
	h.fail(err)
	return row, err
}

var errUnreadable = errors.New("the record behind a lookup cannot be read")

// followForFormula returns an error if the record is missing or the reader may not read it. The formula
// then has no value, instead of the value that it would have for an empty lookup.
func (r *Record) followForFormula(object, id string) (value.Row, error) {
	key := [2]string{object, id}
	if far := r.behind[key]; far != nil {
		return far, nil
	}
	target, err := r.origin.openBehind(r.origin.session.openToRead, object)
	if err != nil {
		return nil, errUnreadable
	}
	row, err := target.get(id)
	if target.fail(err); row.Data == nil {
		return nil, cmp.Or(err, errUnreadable)
	}
	if r.behind == nil {
		r.behind = map[[2]string]*Record{}
	}
	far := target.record(row)
	far.behind, r.behind[key] = r.behind, far
	return far, nil
}

// lasting is like record, but the result may be used after the transaction, because the formulas that read
// other records are computed now. The caller must check h.failure.
func (h *handle) lasting(row query.Row) *Record {
	r := h.record(row)
	for _, f := range h.related {
		if !h.hides(f) {
			r.formula(f)
		}
	}
	r.behind = nil
	return r
}
