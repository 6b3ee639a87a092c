package records

import (
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
)

func (h *handle) firesTriggers() bool { return h.session.Triggers != nil && h.usage().hasFlows }

// change describes a write to its triggers. h has the system's rights.
func (h *handle) change(id string, before, after codec.Record) *Change {
	c := &Change{Op: Create, Object: h.name, ID: id}
	if before != nil {
		c.Op, c.Previous = Update, h.lasting(query.NewRow(id, slices.Clone(before)))
	}
	if c.Record = h.lasting(query.NewRow(id, after)); after == nil {
		c.Op, c.Record = Delete, c.Previous
	}
	return c
}

func (p *pending) runBeforeTriggers() error {
	if !p.firesTriggers() {
		return nil
	}
	c := p.full.change(p.id, p.before, p.data())
	c.pending = p
	if err := p.session.Triggers.Before(p.session.atOnce(), c); err != nil {
		return err
	}
	if c.pending = nil; p.before == nil {
		return p.fillDefaults()
	}
	// A trigger may have written the stored record, as by adding to one of its summaries.
	current, err := p.stored(p.id)
	switch {
	case err != nil:
		return err
	case current.Data == nil:
		return problem.Refuse(problem.Conflict, "", "a flow deleted the record while it was being updated; have the flow run after the update")
	}
	for _, f := range p.fields {
		if !f.isID() && !p.changed(f) {
			p.set(f.slot, current.Data.Get(f.slot))
		}
	}
	p.before = current.Data
	return nil
}

// Set changes the pending record from a before-trigger, with the rights of s's
// actor, and replaces c.Record. If it fails, it changes nothing.
func (c *Change) Set(s *Session, values map[string]any) error {
	p := c.pending
	if p == nil {
		return problem.Refuse(problem.Invalid, "", "only a flow that runs before a create or an update can change the record in place; update it after the write")
	}
	by, err := s.openToWrite(c.Object, c.Op)
	if err != nil {
		return err
	}
	data, given := p.data(), p.given
	if err = p.assign(by, values); err == nil {
		err = p.refusal()
	}
	if err != nil {
		p.next, p.encoded, p.given, p.problems = codec.Edit(data, 0), data, given, nil
		return err
	}
	c.Record = p.full.lasting(p.row())
	return nil
}

// AsStored returns values that Set has taken in their stored form, with secrets masked.
func (c *Change) AsStored(values map[string]any) map[string]any { return c.pending.asStored(values) }

func (s *Session) runAfterTriggers(changes []*Change) error {
	if s.SkipAfterTriggers {
		return nil
	}
	if s.postponed != nil {
		s.postponed.add(changes)
		return nil
	}
	for _, c := range changes {
		if err := s.Triggers.After(s, c); err != nil {
			return err
		}
	}
	return nil
}
