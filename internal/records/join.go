package records

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records/codec"
	"github.com/draftgate/draftgate/internal/records/query"
)

// columnFinder returns a field to group or aggregate by and its column, or adds a problem and returns nil.
type columnFinder func(name string, at problem.Path, problems *problem.List) (*field, query.Column)

// ownColumn is the columnFinder of the object's own fields.
func (h *handle) ownColumn(name string, at problem.Path, problems *problem.List) (*field, query.Column) {
	f := h.testable(name, at, problems)
	if f == nil {
		return nil, query.Column{}
	}
	return f, h.column(f)
}

// joinedColumn is the columnFinder that also follows paths such as account.region.
// A path has no value where it leads to a record that the actor may not read.
func (h *handle) joinedColumn(path string, at problem.Path, problems *problem.List) (*field, query.Column) {
	name, rest, isPath := strings.Cut(path, ".")
	link, ids := h.ownColumn(name, at, problems)
	if link == nil || !isPath {
		return link, ids
	}
	target, err := h.openBehind(h.session.openToRead, link.Target())
	readable := query.None()
	if err == nil {
		readable, err = target.readable(rowByRow)
	}
	if err != nil {
		h.fail(err)
		return nil, query.Column{}
	}
	f, column := target.joinedColumn(rest, at, problems)
	behind := readingBehind(target, readable, func(row query.Row) codec.Value { return slices.Clone(column.Read(row)) })
	return f, query.Column{Compute: func(row query.Row) codec.Value { return behind(ids.Read(row)) }}
}

// maxRemembered bounds the related records whose outcome one scan remembers.
const maxRemembered = 1 << 14

// readingBehind returns a function from a lookup's value to what read makes of
// its record. That is zero unless the record exists and meets where.
func readingBehind[T any](target *handle, where query.Cond, read func(query.Row) T) func(id codec.Value) T {
	match, outcomes := where.Matcher(), map[string]T{}
	return func(id codec.Value) T {
		outcome, known := outcomes[string(id)]
		if known || id.Kind() != codec.KindText {
			return outcome
		}
		row, err := target.stored(string(id.Bytes()))
		if target.fail(err); row.Data != nil && match(row) {
			outcome = read(row)
		}
		if len(outcomes) == maxRemembered {
			clear(outcomes)
		}
		outcomes[string(id)] = outcome
		return outcome
	}
}

// Reach follows a path such as account.region from records of an object. It
// returns the field at its end, and for each record the one that holds that field:
// nil where a lookup is empty or the actor may not read on. If the path leads
// through an object or a field that is hidden from them, both are nil.
func (s *Session) Reach(object, path string, from []*Record) (*metadata.Field, []*Record, error) {
	h, err := s.openToRead(object)
	if err != nil {
		return nil, nil, failureIn(err)
	}
	name, rest, goesOn := strings.Cut(path, ".")
	f := h.byName[name]
	switch {
	case f == nil || h.hides(f) || goesOn && !h.limits[f.index].Plain():
		return nil, nil, nil
	case !goesOn:
		return f.Field, from, nil
	}
	ids := make([]string, len(from))
	for i, record := range from {
		if record != nil {
			id, _ := record.Field(name)
			ids[i], _ = id.(string)
		}
	}
	behind, err := s.GetMany(f.Target(), ids)
	if err != nil {
		return nil, nil, failureIn(err)
	}
	return s.Reach(f.Target(), rest, behind)
}
