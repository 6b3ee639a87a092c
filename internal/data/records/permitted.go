package records

import (
	"cmp"

	"github.com/draftgate/draftgate/internal/base/problem"
)

// ReadsAll reports whether the actor may read every record and field of an object.
func (s *Session) ReadsAll(object string) bool {
	h, err := s.openToRead(object)
	if err != nil {
		return false
	}
	readable, err := h.readable(rowByRow)
	return err == nil && readable.IsAll() && h.granted.ReadsAll() && (h.reader == nil || h.reader.granted.ReadsAll())
}

// RequireRead refuses an object that the actor may not read.
func (s *Session) RequireRead(object string) error {
	_, err := s.openToRead(object)
	return err
}

// Editable names the fields to which the actor may give a value.
func (s *Session) Editable(object string) ([]string, error) {
	h, err := s.open(object)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, f := range h.fields {
		if h.limits[f.index].Edit && !f.IsServerSet() && (!f.Readonly || s.Actor.System) && (!f.IsSystem() || h.granted.Transfer) {
			names = append(names, f.Name)
		}
	}
	return names, nil
}

// Changeable reports, by id, whether the actor may now update, or ask to delete,
// each of some records of an object that the session has read.
func (s *Session) Changeable(object string, op Op, records ...*Record) (map[string]bool, error) {
	h, err := s.openToWrite(object, op)
	if err != nil {
		return nil, failureIn(err)
	}
	rule, err := h.rule(h.rowsTo(op), rowByRow)
	if err != nil {
		return nil, failureIn(err)
	}
	passes, changeable := rule.Matcher(), make(map[string]bool, len(records))
	for _, record := range records {
		if passes(record.row) {
			changeable[record.ID()] = true
		}
	}
	locked, err := s.locks().among(h.object, records)
	for _, id := range locked {
		delete(changeable, id)
	}
	return changeable, cmp.Or(err, h.failure)
}

// isFailure reports whether err is a server error rather than a refusal of the request.
func isFailure(err error) bool {
	code := problem.CodeOf(err)
	return code == problem.Internal || code == problem.Unavailable
}

// failureIn returns err unless it is a refusal.
func failureIn(err error) error {
	if isFailure(err) {
		return err
	}
	return nil
}
