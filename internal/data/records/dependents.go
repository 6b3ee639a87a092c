package records

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// dependents visits the records that point to the given records of o through links that follow accepts,
// then the records that point to those, and so on. It applies no rights. If visit returns true, the search
// continues from that record and does not visit it again. The row is valid only during the call.
func (s *Session) dependents(o *object, ids []string, follow func(link) bool, visit func(link, query.Row) bool) error {
	type level struct {
		*object
		ids []codec.Value
	}
	levels, seen := []level{{object: o}}, map[recordRef]bool{}
	for _, id := range ids {
		levels[0].ids, seen[recordRef{o, id}] = append(levels[0].ids, codec.Text(id)), true
	}
	for ; len(levels) > 0; levels = levels[1:] {
		for _, l := range levels[0].usage().links {
			if !follow(l) {
				continue
			}
			h, err := s.system().open(l.from.name)
			if err != nil {
				return err
			}
			next := level{object: l.from}
			err = h.scan(l.field.holds(l.field.stored(), levels[0].ids...), func(row query.Row) bool {
				if ref := (recordRef{l.from, string(row.ID())}); !seen[ref] && visit(l, row) {
					seen[ref], next.ids = true, append(next.ids, codec.Text(ref.id))
				}
				return true
			})
			if err != nil {
				return err
			}
			if len(next.ids) > 0 {
				levels = append(levels, next)
			}
		}
	}
	return nil
}

// Tally counts the records of one object.
type Tally struct {
	Object string `json:"object"`
	// Field is set if the count is of records that would lose their value in this lookup.
	Field string `json:"field,omitzero"`
	Count int    `json:"count"`
}

// Fallout is what deleting records does to others. It counts only those that the actor may read.
type Fallout struct {
	Deleted []Tally `json:"alsoDeleted,omitempty"`
	Cleared []Tally `json:"cleared,omitempty"`
	// Partial is set if the actor's rights could hide some affected records. It does not reveal whether
	// any are hidden.
	Partial bool `json:"mayOmitHidden,omitzero"`
}

// Fallout works out which other records would be deleted or changed by deleting the given ones. It ignores
// what flows would do.
func (s *Session) Fallout(object string, ids []string) (*Fallout, error) {
	h, err := s.open(object)
	if err != nil {
		return nil, err
	}
	found, err := s.GetMany(object, ids)
	if err != nil {
		return nil, err
	}
	ids = nil
	for _, record := range found {
		if record != nil {
			ids = append(ids, record.ID())
		}
	}
	var fallout Fallout
	shows := map[link]func(query.Row) bool{}
	follow := func(l link) bool {
		if shows[l] == nil {
			reader, _ := h.openBehind(s.open, l.from.name) // it can fail only if opening h did
			readable, err := reader.readable(rowByRow)
			if reader.fail(err); reader.hides(l.field) {
				readable = query.None()
			}
			shows[l] = readable.Matcher()
			fallout.Partial = fallout.Partial || !readable.IsAll() && l.field.OnDelete() == metadata.Cascade
		}
		return l.field.OnDelete() != metadata.Restrict
	}
	deleted, cleared := map[recordRef]bool{}, map[pointer]bool{}
	err = s.dependents(h.object, ids, follow, func(l link, row query.Row) bool {
		goes := l.field.OnDelete() == metadata.Cascade
		if goes {
			deleted[recordRef{l.from, string(row.ID())}] = shows[l](row)
		} else if shows[l](row) {
			cleared[pointer{l, string(row.ID())}] = true
		}
		return goes
	})
	for ref, shown := range deleted {
		if shown {
			fallout.Deleted = counted(fallout.Deleted, Tally{Object: ref.name})
		}
	}
	for p := range cleared {
		if _, goes := deleted[recordRef{p.from, p.id}]; !goes {
			fallout.Cleared = counted(fallout.Cleared, Tally{Object: p.from.name, Field: p.field.Name})
		}
	}
	return &fallout, cmp.Or(err, h.failure)
}

// counted adds one record to sorted tallies.
func counted(tallies []Tally, one Tally) []Tally {
	at, found := slices.BinarySearchFunc(tallies, one, func(a, b Tally) int {
		return cmp.Or(cmp.Compare(a.Object, b.Object), cmp.Compare(a.Field, b.Field))
	})
	if !found {
		tallies = slices.Insert(tallies, at, one)
	}
	tallies[at].Count++
	return tallies
}
