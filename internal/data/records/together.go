package records

import (
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
)

// postponed is the work that waits for the end of Together.
type postponed struct {
	stale   staleSummaries
	changes []*Change
}

// Together makes the writes of fn count as one save, as for a record and its lines. Summaries are refreshed at the
// end, or by an update of the record that holds them, so no rule judges a half-done state. After-triggers run last,
// once for each record.
func (s *Session) Together(fn func() error) error {
	later := &postponed{stale: staleSummaries{}}
	s.postponed = later
	err := fn()
	if s.postponed = nil; err != nil {
		return err
	}
	refreshed, err := s.system().refreshAll(later.stale)
	if err != nil {
		return err
	}
	later.add(refreshed)
	return s.runAfterTriggers(later.changes)
}

// atOnce returns the session for a before-trigger, whose own writes do not wait for the end of Together.
func (s *Session) atOnce() *Session {
	if s.postponed == nil {
		return s
	}
	other := *s
	other.postponed = nil
	return &other
}

// add keeps changes for their triggers. An update is merged with an earlier write of the same record.
func (p *postponed) add(changes []*Change) {
	for _, c := range changes {
		at := slices.IndexFunc(p.changes, func(earlier *Change) bool { return earlier.Object == c.Object && earlier.ID == c.ID })
		if at >= 0 && c.Op == Update {
			c.Op, c.Previous = p.changes[at].Op, p.changes[at].Previous
			p.changes = slices.Delete(p.changes, at, at+1)
		}
		p.changes = append(p.changes, c)
	}
}

// settle refreshes the summaries that a write has outdated, now or at the end of Together.
func (s *Session) settle(stale staleSummaries) ([]*Change, error) {
	if s.postponed == nil {
		return s.refreshAll(stale)
	}
	for parent, summaries := range stale {
		for _, summary := range summaries {
			s.postponed.stale.add(parent, summary)
		}
	}
	return nil, nil
}

// takeSummaries makes the write also refresh those of its record's summaries that Together has left outdated.
func (p *pending) takeSummaries() error {
	if p.session.postponed == nil {
		return nil
	}
	stale, self := p.session.postponed.stale, recordRef{p.object, p.id}
	for _, summary := range stale[self] {
		v, err := summary.value(p.full.session, p.id)
		if err != nil {
			return err
		}
		p.set(summary.field.slot, v)
	}
	delete(stale, self)
	return nil
}

// Sketch returns a record as it would read with some values, formulas included, without checking or storing it.
// stored is nil for a new record. A value that does not fit its field counts as empty.
func (s *Session) Sketch(object string, stored *Record, values map[string]any) (*Record, error) {
	h, err := s.open(object)
	if err != nil {
		return nil, err
	}
	id, before := codec.NewID(), codec.Record(nil)
	if stored != nil {
		id, before = stored.ID(), stored.row.Data
	}
	p, err := h.begin(id, before)
	if err != nil {
		return nil, err
	}
	for name, given := range values {
		if f := h.byName[name]; f != nil && !f.IsServerSet() && !f.IsMasked() && h.limits[f.index].Edit {
			v, err := f.NormalizeIn(given, p.now.Location())
			if err != nil {
				v = nil
			}
			p.set(f.slot, f.encode(v))
		}
	}
	if stored == nil {
		if err := p.fillDefaults(); err != nil {
			return nil, err
		}
	}
	return h.lasting(p.row()), h.failure
}
