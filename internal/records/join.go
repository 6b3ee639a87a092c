package records

import (
	"cmp"
	"slices"
	"strings"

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
	target, err := h.session.openToRead(link.Target())
	readable := query.None()
	if err == nil {
		readable, err = target.readable()
	}
	if err != nil {
		h.failure = cmp.Or(h.failure, err)
		return nil, query.Column{}
	}
	f, column := target.joinedColumn(rest, at, problems)
	h.failure = cmp.Or(h.failure, target.failure)
	match, values := readable.Matcher(), map[string]codec.Value{}
	return f, query.Column{Compute: func(row query.Row) codec.Value {
		id := ids.Read(row)
		v, known := values[string(id)]
		if known || id.Kind() != codec.KindText {
			return v
		}
		related, err := target.stored(string(id.Bytes()))
		if related.Data != nil && match(related) {
			v = slices.Clone(column.Read(related))
		}
		h.failure = cmp.Or(h.failure, err, target.failure)
		if len(values) == maxRemembered {
			clear(values)
		}
		values[string(id)] = v
		return v
	}}
}
