package flow

import (
	"iter"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/value"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// row is a record in a run's variables. A waiting run stores only the id, so after a pause the row shows
// the record's current values. It implements value.Row with the field names that the running flow knows.
type row struct {
	*source
	id   string
	size int
	// read holds the values that the node read. They are valid while pauses equals the segment's count of pauses.
	read   snapshot
	pauses int
	// next is the following row of the same list, which is reread together with this one.
	next *row
}

// table is an object, together with the rights that a run reads it with.
type table struct {
	Object string `json:"object"`
	System bool   `json:"system,omitzero"`
}

// source is what the rows of one read share.
type source struct {
	table
	// Chosen are the fields that a node asked for, or nil for all.
	Chosen []fieldID `json:"fields,omitzero"`
	// Subject marks the record that the run is about.
	Subject bool `json:"subject,omitzero"`
	// Past marks a record as it once was, such as previous. Its values are stored.
	Past bool `json:"past,omitzero"`
	// Where is the filter that found the rows of a list. Writes is how many records of the object the run
	// had written by then.
	Where  *filter.Stored `json:"where,omitzero"`
	Writes int            `json:"writes,omitzero"`

	g *segment
}

// snapshot holds a record's values, either in record by live name or in values by field id. It is zero if
// the record is deleted or the run may no longer read it.
type snapshot struct {
	record value.Row
	values map[fieldID]any
}

func (s snapshot) exists() bool { return s.record != nil || s.values != nil }

// hold makes a row of a record that has just been read.
func (s *source) hold(id string, record value.Row) *row {
	r := &row{source: s, id: id, size: record.Size(), read: snapshot{record: record}, pauses: s.g.pauses}
	if s.Chosen != nil {
		live := namingIn(s.g.data.Catalog, s.Object)
		r.read = snapshot{values: make(map[fieldID]any, len(s.Chosen))}
		for _, field := range s.Chosen {
			r.read.values[field], _ = record.Field(live.name(field))
		}
		r.size = maxHeldBytes - value.Remaining(r.read.values, maxHeldBytes)
	}
	return r
}

// isFresh reports whether the values that the node read are still valid.
func (r *row) isFresh() bool { return r.read.exists() && (r.Past || r.pauses == r.g.pauses) }

func (r *row) snapshot() snapshot {
	if r.isFresh() {
		return r.read
	}
	if now := r.g.reread(r); now.exists() {
		return now
	}
	return r.read // after a simulated pause only the run itself can have deleted it, so keep its values
}

func errSubjectGone() error {
	f := stopped(problem.Conflict, "cancelled because its record was deleted meanwhile, or its user may no longer read it")
	f.cancels = true
	return f
}

// Field implements value.Row. The fields of a deleted record read as empty, as they do through a lookup.
// If the deleted record is the run's subject, the run fails instead.
func (r *row) Field(name string) (any, bool) {
	if name == metadata.ID {
		return r.id, true
	}
	g := r.g
	g.quote(r.id)
	old := g.names()
	if old == nil && r.read.record != nil && r.isFresh() {
		return r.read.record.Field(name)
	}
	id := old.in(g.data.Catalog, r.Object).id(name)
	if r.Chosen != nil && !slices.Contains(r.Chosen, id) || id == name && metadata.SystemField(name) == nil && r.Object != metadata.SysUserName {
		return nil, false
	}
	live := namingIn(g.data.Catalog, r.Object).name(id)
	switch now := r.snapshot(); {
	case now.values != nil:
		v, ok := now.values[id]
		return v, ok
	case live == "":
		g.misread(stopped(problem.Conflict, "the field %s of %s was removed while the run waited",
			problem.Either(name, plain.Name(name)), problem.Either(r.Object, plain.Item(g.data.Catalog, metadata.TypeObject, r.Object))))
	case now.record != nil:
		return now.record.Field(live)
	case r.Subject:
		g.misread(errSubjectGone())
	}
	return nil, true
}

// Fields implements value.Row.
func (r *row) Fields() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		r.g.quote(r.id)
		names, now := r.g.names().in(r.g.data.Catalog, r.Object), r.snapshot()
		if now.record != nil && r.Chosen == nil {
			live := namingIn(r.g.data.Catalog, r.Object)
			for name, v := range now.record.Fields() {
				if !yield(names.name(live.id(name)), v) {
					return
				}
			}
			return
		}
		ids := r.Chosen
		if ids == nil {
			ids = slices.Collect(maps.Keys(now.values))
		}
		if !now.exists() && r.Subject {
			r.g.misread(errSubjectGone())
		}
		shown := []string{metadata.ID}
		for _, id := range ids {
			shown = append(shown, names.name(id))
		}
		slices.Sort(shown)
		for _, name := range slices.Compact(shown) {
			if v, ok := r.Field(name); ok && !yield(name, v) {
				return
			}
		}
	}
}

// Size implements value.Row.
func (r *row) Size() int { return r.size }

// valuesByID returns the snapshot in the form that is stored.
func (s snapshot) valuesByID(live *naming) map[fieldID]any {
	if s.record != nil {
		return live.byID(s.record.Fields())
	}
	return s.values
}

// holdSubject makes rows of the record that a run is about, and of its previous values.
func (g *segment) holdSubject(about subject, asSystem bool) subject {
	record, isStored := about.record.(*records.Record)
	if !isStored || g.change != nil { // a before-trigger never waits
		return about
	}
	from := table{about.object, asSystem}
	previous, hasPrevious := about.previous.(*records.Record)
	if hasPrevious {
		about.previous = (&source{table: from, Past: true, g: g}).hold(about.id, previous)
	}
	if about.record = about.previous; record != previous { // the two are the same if the record was deleted
		about.record = (&source{table: from, Subject: true, g: g}).hold(about.id, record)
	}
	return about
}

// keepOriginals saves each flow's record as it was at the start, before a pause refreshes it.
func (g *segment) keepOriginals() {
	for _, f := range g.frames {
		if r, isRow := f.record.(*row); isRow && f.original == nil && r.snapshot().exists() {
			f.original = &row{source: &source{table: r.table, Chosen: r.Chosen, Past: true, g: g}, id: r.id, size: r.size, read: r.snapshot()}
		}
	}
}

// underFlowNames wraps a record so that its fields have the names that the running flow knows. The result
// is for immediate use, not for storing in a variable.
func (g *segment) underFlowNames(record *records.Record) value.Row {
	if g.names() == nil {
		return record
	}
	return (&source{table: table{Object: record.Object()}, Past: true, g: g}).hold(record.ID(), record)
}
