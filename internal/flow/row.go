package flow

import (
	"iter"
	"maps"
	"slices"

	"github.com/draftgate/draftgate/internal/filter"
	"github.com/draftgate/draftgate/internal/metadata"
	"github.com/draftgate/draftgate/internal/plain"
	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/value"
)

// row is a record in a run's variables. A waiting run stores only its id, so after
// a pause it is the record as it is then. It is a value.Row, whose fields have the
// names that the running flow knows.
type row struct {
	*source
	id   string
	size int
	// read is what a node got, which holds until the run pauses: while pauses is the segment's.
	read   snapshot
	pauses int
	// next follows it in its list, and is read along with it.
	next *row
}

// table is an object under the rights with which a run reads it.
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
	// Where selected the rows of a list, when the run had written Writes records of the object.
	Where  *filter.Stored `json:"where,omitzero"`
	Writes int            `json:"writes,omitzero"`

	g *segment
}

// snapshot is a record's values: in record under the live names, or else in values.
// It is zero for a record that is deleted, or that the run may no longer read.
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

// isFresh reports whether what the node got still holds.
func (r *row) isFresh() bool { return r.read.exists() && (r.Past || r.pauses == r.g.pauses) }

func (r *row) snapshot() snapshot {
	if r.isFresh() {
		return r.read
	}
	if now := r.g.reread(r); now.exists() {
		return now
	}
	return r.read // a pause that is only pretended follows nobody's deletion but the run's own
}

func errSubjectGone() error {
	return stopped(problem.Conflict, "cancelled because its record was deleted meanwhile, or its user may no longer read it")
}

// Field implements value.Row. The fields of a record that is gone are empty, as behind a
// lookup, but a run does not go on without the record that it is about.
func (r *row) Field(name string) (any, bool) {
	if name == metadata.ID {
		return r.id, true
	}
	g := r.g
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
	if about.record = about.previous; record != previous { // else it has been deleted
		about.record = (&source{table: from, Subject: true, g: g}).hold(about.id, record)
	}
	return about
}

// keepOriginals notes each flow's record as it was at first, before a pause brings it up to date.
func (g *segment) keepOriginals() {
	for _, f := range g.frames {
		if r, isRow := f.record.(*row); isRow && f.original == nil && r.snapshot().exists() {
			f.original = &row{source: &source{table: r.table, Chosen: r.Chosen, Past: true, g: g}, id: r.id, size: r.size, read: r.snapshot()}
		}
	}
}

// underFlowNames returns a record that no variable will hold, with the names that the running flow knows.
func (g *segment) underFlowNames(record *records.Record) value.Row {
	if g.names() == nil {
		return record
	}
	return (&source{table: table{Object: record.Object()}, Past: true, g: g}).hold(record.ID(), record)
}

// names returns the names that the running flow uses in place of the live ones.
func (g *segment) names() oldNames {
	if len(g.frames) == 0 {
		return nil
	}
	return g.top().names
}
