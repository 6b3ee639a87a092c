package records

import (
	"cmp"
	"errors"

	"github.com/draftgate/draftgate/internal/records/codec"
	"github.com/draftgate/draftgate/internal/records/query"
	"github.com/draftgate/draftgate/internal/value"
)

// Follow is an expr.Env's Follow: it gives nil for a record that is gone or
// that the actor may not read.
func (s *Session) Follow(object, id string) (value.Row, error) {
	record, err := s.Get(object, id)
	switch {
	case err == nil:
		return record, nil
	case !isFailure(err):
		return nil, nil
	}
	return nil, err
}

// follow is Follow that also keeps the store's error, which a formula or a rule cannot return.
func (h *handle) follow(object, id string) (value.Row, error) {
	row, err := h.session.Follow(object, id)
	h.failure = cmp.Or(h.failure, err)
	return row, err
}

var errUnreadable = errors.New("the record behind a lookup cannot be read")

// followForFormula fails where the reader cannot go on, so that the formula has
// no value rather than the one it would have for an empty lookup.
// The far record's own formulas through lookups have no value, since records may
// point at each other.
func (h *handle) followForFormula(object, id string) (value.Row, error) {
	target, err := h.session.openToRead(object)
	if err != nil {
		return nil, errUnreadable
	}
	row, err := target.get(id)
	if h.failure = cmp.Or(h.failure, err); row.Data == nil {
		return nil, cmp.Or(err, errUnreadable)
	}
	far := target.record(row)
	far.formulas = make(map[*field]codec.Value, len(target.related))
	for _, f := range target.related {
		far.formulas[f] = nil
	}
	return far, nil
}

// lasting is record for one that outlives the transaction: the formulas that
// read other records are computed now. The caller checks h.failure.
func (h *handle) lasting(row query.Row) *Record {
	r := h.record(row)
	for _, f := range h.related {
		if !h.hides(f) {
			r.formula(f)
		}
	}
	return r
}
