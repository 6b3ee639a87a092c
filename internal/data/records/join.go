package records

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// reached is a field as a scan reads it, possibly through lookups. own is a column of the scanned records,
// and then turns that column's value into the field's.
type reached struct {
	*field
	own query.Column
	// then is nil if own is the value itself.
	then func(codec.Value) codec.Value
}

// followedBy returns r with a further step applied to its value. step is never called with nil.
func (r reached) followedBy(step func(codec.Value) codec.Value) reached {
	first := r.then
	r.then = func(v codec.Value) codec.Value {
		if first != nil {
			v = first(v)
		}
		if v == nil {
			return nil
		}
		return step(v)
	}
	return r
}

func (r reached) column() query.Column {
	if r.then == nil {
		return r.own
	}
	return query.Column{Words: r.hasWords(), Compute: func(row query.Row) codec.Value { return r.then(r.own.Read(row)) }}
}

// finder finds a field to group or aggregate by. If it adds a problem, the result has no field.
type finder func(name string, at problem.Path, problems *problem.List) reached

// findOwn is the finder of the object's own fields.
func (h *handle) findOwn(name string, at problem.Path, problems *problem.List) reached {
	f := h.testable(name, at, problems)
	if f == nil {
		return reached{}
	}
	return reached{field: f, own: h.column(f)}
}

// findJoined is the finder that also follows paths such as account.region.
// A path has no value where it leads to a record that the actor may not read.
func (h *handle) findJoined(path string, at problem.Path, problems *problem.List) reached {
	name, rest, isPath := strings.Cut(path, ".")
	link := h.findOwn(name, at, problems)
	if link.field == nil || !isPath {
		return link
	}
	target, err := h.openBehind(h.session.openToRead, link.Target())
	readable := query.None()
	if err == nil {
		readable, err = target.readable(rowByRow)
	}
	if err != nil {
		h.fail(err)
		return reached{}
	}
	far := target.findJoined(rest, at, problems)
	column := far.column()
	return reached{far.field, link.own, readingBehind(target, readable, func(row query.Row) codec.Value { return slices.Clone(column.Read(row)) })}
}

// maxRemembered limits how many related records' results one scan caches.
const maxRemembered = 1 << 14

// readingBehind returns a function that loads the record with a given id and returns read's result for it.
// The result is the zero value if the record is missing or does not match where.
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

// Reach follows a path such as account.region from records of an object. It returns the field at the end
// of the path and, for each record, the record that holds that field. An element is nil if a lookup is
// empty or leads to a record that the actor may not read. Both results are nil if the path uses an object
// or field that is hidden from the actor.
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
