package records

import (
	"slices"
	"strings"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/compile"
	"github.com/draftgate/draftgate/internal/model/filter"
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
	return query.Column{Words: r.field != nil && r.hasWords(), Compute: func(row query.Row) codec.Value { return r.then(r.own.Read(row)) }}
}

// findJoined finds a field to sort, group or aggregate by, also by a path such as account.region. A path has no value
// where it leads to a record that the actor may not read. If it adds a problem, the result has no field.
func (h *handle) findJoined(path string, at problem.Path, problems *problem.List) reached {
	return h.along(path, at, problems, func(holder *handle, name string) reached {
		f := holder.testable(name, at, problems)
		if f == nil {
			return reached{}
		}
		return reached{field: f, own: holder.column(f)}
	})
}

// findShown finds a field to put in an answer. For a path it returns a stand-in, which reads the field at the path's end
// as that field's own record would show it.
func (h *handle) findShown(path string, at problem.Path, problems *problem.List) *field {
	if !strings.Contains(path, ".") {
		return h.visible(path, at, problems)
	}
	far := h.along(path, at, problems, func(holder *handle, name string) reached {
		f := holder.visible(name, at, problems)
		return reached{field: f, own: query.Column{Compute: func(row query.Row) codec.Value { return holder.record(row).read(f) }}}
	})
	if far.field == nil {
		return nil
	}
	column := far.column()
	return &field{CompiledField: &compile.CompiledField{Field: &metadata.Field{Name: path}}, member: `,"` + path + `":`, joined: column.Read}
}

// along follows a path's lookups, and has last find the field at its end.
func (h *handle) along(path string, at problem.Path, problems *problem.List, last func(holder *handle, name string) reached) reached {
	name, rest, goesOn := strings.Cut(path, ".")
	if !goesOn {
		return last(h, name)
	}
	link := h.testable(name, at, problems)
	switch {
	case link == nil:
	case strings.Count(path, ".") > filter.MaxLookups:
		problems.Add(problem.Invalid, at, "the path goes through more than %d lookups; shorten it", filter.MaxLookups)
	case link.Target() == "" || link.IsList():
		problems.Add(problem.Invalid, at, "a path goes only through lookups to one record, and %s is none; name it alone", called(link))
	default:
		target, err := h.openTarget(link.Target())
		readable := query.None()
		if err == nil {
			readable, err = target.readable(rowByRow)
		}
		if h.fail(err); err != nil {
			break
		}
		far := target.along(rest, at, problems, last)
		column := far.column()
		return reached{far.field, h.column(link), readingBehind(target, readable, func(row query.Row) codec.Value { return slices.Clone(column.Read(row)) })}
	}
	return reached{}
}

// openTarget opens an object that a caller's path leads to. The path reaches no more than a call on that object would.
func (h *handle) openTarget(name string) (*handle, error) {
	target, err := h.openBehind(h.session.openToRead, name)
	if err == nil && h.forAPI {
		err = target.offer("list")
	}
	return target, err
}

// pathTargets gives a caller's filter the objects behind its lookups. It keeps the refusal for one that is out of reach.
type pathTargets struct {
	from    *handle
	refusal error
}

// Object implements metadata.Objects.
func (p *pathTargets) Object(name string) *metadata.Object {
	target, err := p.from.openTarget(name)
	if err != nil {
		p.refusal = err
		return nil
	}
	return target.def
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
