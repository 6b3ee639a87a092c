package records

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
)

// Reverter is the Planner of an undo. It gives records the values that they once had, as they were stored, so a
// Create brings back a deleted record. It starts no flow, and keeps lookups, unique values and summaries true.
//
// An admin also reverts read-only fields and locked records. Validations hold an admin back only from a mixture of
// old values and other people's new ones, since any other result is what the record was before.
type Reverter struct {
	// own has the actor's rights. following has the system's, for the writes that followed from a deletion.
	own, following *Planner
	isAdmin        bool
}

// NewReverter returns a reverter that works for the user of s, for one transaction.
func NewReverter(s *Session) *Reverter {
	own, isAdmin := *s, s.Actor.User.IsAdmin()
	own.Triggers, own.Actor, own.waivesRules = nil, Actor{User: s.Actor.User, System: isAdmin}, isAdmin
	following := *own.system()
	following.waivesRules = true
	return &Reverter{NewPlanner(&own), NewPlanner(&following), isAdmin}
}

// Obstacle keeps a reversal, or one field of it, from being made.
type Obstacle struct {
	Problem problem.Problem
	// Slot is that of the field which cannot be reverted or, for a removal, of the other record's link.
	Slot codec.Slot
	// Object and ID name the other record that is missing or in the way. ID is empty if the actor lacks a right.
	Object uint64
	ID     string
	// Instead is what the field of a returning record can hold, unless Essential says that nothing else will do.
	// For a removal, Essential says that the other record would not simply lose its link.
	Instead   codec.Value
	Essential bool
}

// Obstacles is the error of a reversal that has some.
type Obstacles []Obstacle

func (all Obstacles) Error() string { return all[0].Problem.Message }

func (r *Reverter) open(w *Planned) (*Planner, *handle, error) {
	pl := r.own
	if w.Follows {
		pl = r.following
	}
	h, err := pl.open(NameOfObject(pl.session.Catalog, w.Object))
	return pl, h, err
}

// Stored returns a record as earlier reversals have left it, or nil.
func (r *Reverter) Stored(object uint64, id string) (codec.Record, error) {
	_, h, err := r.open(&Planned{Object: object})
	if err != nil {
		return nil, err
	}
	row, err := h.stored(id)
	return row.Data, err
}

// Reverts reports whether an object has a field in a slot whose value is written rather than computed.
func (r *Reverter) Reverts(object uint64, slot codec.Slot) bool {
	_, h, err := r.open(&Planned{Object: object})
	return err == nil && h.inSlot(slot) != nil && !h.inSlot(slot).IsServerSet()
}

// About returns a problem with a field for which Reverts holds.
func (r *Reverter) About(object uint64, slot codec.Slot, code problem.Code, message string) problem.Problem {
	_, h, _ := r.open(&Planned{Object: object}) // Reverts has opened it
	return h.about(h.inSlot(slot), code, message)
}

// about names the field only if the session's user may see it.
func (h *handle) about(f *field, code problem.Code, message string) problem.Problem {
	if h.viewFor(h.session.Rights(), h.session.Catalog).hides(f) {
		return problem.New(problem.Forbidden, "", "a field that you may not see stays as it is; an admin can undo it")
	}
	return problem.New(code, problem.Path(f.Name), "%s", message).About(f.Label.Or(plain.Name(f.Name)))
}

// Try makes a reversal, which belongs in an overlay, and completes its plan. The Written cells of w are the values
// that go back. To restore a record, kept is its last copy. mixed says that others' later edits stay in it.
// A removal is held up by each record that points to it, unless leaves says that that link goes anyway.
func (r *Reverter) Try(w *Planned, kept codec.Record, mixed bool, leaves func(Obstacle) bool) error {
	pl, h, err := r.open(w)
	if err != nil {
		return err
	}
	if w.Op == Delete {
		found, err := h.pointers(w.ID)
		if found = slices.DeleteFunc(found, leaves); err != nil {
			return err
		} else if len(found) > 0 {
			return found
		}
		planned, err := pl.Try(Delete, h.name, w.ID, nil, nil)
		if err == nil {
			w.Cells, w.Reach = planned.Cells, planned.Reach
		}
		return err
	}
	if w.Op == Create {
		w.Cells = h.withCopy(w.Cells, kept)
	}
	return r.write(pl, h, w, mixed)
}

// withCopy returns the cells that restore a record: the given ones, and those of its copy in all other slots.
func (h *handle) withCopy(given []Cell, kept codec.Record) []Cell {
	all := codec.Edit(kept, 0)
	all.Set(codec.UpdatedAt, codec.Instant(h.now)) // so that CarryRecord applies only the conversions still to come
	cells := slices.Clone(given)
	for slot, v := range all.Record().All() {
		if slices.ContainsFunc(given, func(c Cell) bool { return c.Slot == slot }) {
			continue
		}
		cell := Cell{Slot: slot, Role: Kept, Given: v, After: v}
		if f := h.inSlot(slot); f != nil && !f.IsServerSet() && !f.IsSystem() {
			cell.Role = Reviewed
		}
		cells = append(cells, cell)
	}
	return cells
}

// Redo carries out a reversal that was tried at a stamp. Like Planner.Redo, it may return a *StaleError.
func (r *Reverter) Redo(w *Planned, triedAt int64) error {
	pl, h, err := r.open(w)
	if err != nil {
		return err
	}
	if w.Op == Delete {
		return pl.Redo(w, nil)
	}
	row, err := h.stored(w.ID)
	if w.Op == Update && err == nil {
		err = pl.checkFresh(h, w, nil)
	}
	if err != nil {
		return err
	}
	for _, cell := range w.Cells {
		if f := h.inSlot(cell.Slot); f != nil && cell.Given.IsSealed() {
			if _, err := h.session.box.Open(cell.Given.Bytes(), h.sealContext(f)); err != nil {
				return errOtherKey(f)
			}
		}
	}
	return r.write(pl, h, w, row.Data.Stamp() > triedAt && !codec.Equal(row.Data.Get(codec.UpdatedBy), codec.Text(h.user.ID)))
}

// write restores or updates a record.
func (r *Reverter) write(pl *Planner, h *handle, w *Planned, mixed bool) error {
	defer pl.rollBack()
	pl.watch = func(*Write) error { return nil }
	p, err := h.beginReversal(w)
	if err != nil {
		return err
	}
	if found, err := p.obstacles(); err != nil {
		return err
	} else if len(found) > 0 {
		return found
	}
	if err := cmp.Or(p.checkRowRules(), p.checkNewMasters()); err != nil {
		return err
	}
	if w.Op == Update && !w.Follows && (mixed || !r.isAdmin) {
		if p.checkRequired(); len(p.problems) == 0 {
			if err := cmp.Or(p.checkConditions(), p.checkNewlyBroken()); err != nil {
				return err
			}
		}
	}
	if err := p.refusal(); err != nil {
		return err
	}
	made := &Write{ID: w.ID, Before: p.before, After: p.data()}
	if w.Op == Create {
		made.Reason = Restored
	}
	if _, err := p.full.store(made); err != nil {
		return err
	}
	pl.savepoint.Flush(pl.base)
	return nil
}

// beginReversal returns the record with the values of w, if the actor may write it.
func (h *handle) beginReversal(w *Planned) (*pending, error) {
	if err := h.require(w.Op); err != nil {
		return nil, err
	}
	var row query.Row
	var err error
	if w.Op == Update {
		if row, err = h.getToChange(w.ID, Update); err != nil {
			return nil, err
		}
	}
	p, err := h.begin(w.ID, row.Data)
	if err != nil {
		return nil, err
	}
	author := p.next.Get(codec.UpdatedBy)
	if w.Op == Create {
		p.next = codec.Edit(nil, len(w.Cells))
	}
	for _, cell := range w.Cells {
		if p.set(cell.Slot, cell.Given); cell.Role == Written {
			p.given = append(p.given, assignment{h.inSlot(cell.Slot), h.session.Actor.System})
		}
	}
	if w.Op == Update {
		return p, nil
	}
	p.next = codec.Edit(h.session.CarryRecord(h.name, p.data()), 1)
	p.set(codec.UpdatedAt, codec.Instant(h.now))
	p.set(codec.UpdatedBy, author)
	p.set(codec.Stamp, codec.NoStamp)
	for _, f := range h.fields {
		if s := summaryOf(h.session.Catalog, h.object, f); s != nil {
			v, err := s.value(p.full.session, w.ID)
			if err != nil {
				return nil, err
			}
			p.set(f.slot, v)
		}
	}
	return p, p.number()
}

// obstacles finds the fields that the actor may not revert, the links whose records are gone, and the unique
// values that others have taken.
func (p *pending) obstacles() (found Obstacles, err error) {
	for _, given := range p.given {
		var denials problem.List
		if !p.mayWrite(given.field, &denials) || given.slot == codec.Owner && !p.mayOwn(p.handle, p.next.Get(given.slot)) {
			found = append(found, Obstacle{Problem: p.about(given.field, problem.Forbidden, "you may not edit this field, so it stays; an admin can undo it"), Slot: given.slot})
		}
	}
	for _, f := range p.fields {
		if f.Target() == "" || f.IsServerSet() || !p.changed(f) {
			continue
		}
		if found, err = p.addMissingTargets(found, f); err != nil {
			return nil, err
		}
	}
	for _, fields := range p.uniques {
		at := slices.IndexFunc(fields, p.changed)
		if at < 0 {
			continue
		}
		if taken, err := p.isTaken(fields); err != nil {
			return nil, err
		} else if taken {
			about := p.about(fields[at], problem.Exists, "another record now has the earlier value, which must be unique; change that record first")
			found = append(found, Obstacle{Problem: about, Slot: fields[at].slot, Object: p.object.id, ID: p.twinID, Essential: p.before == nil})
		}
	}
	return found, p.failure
}

func (p *pending) addMissingTargets(found Obstacles, f *field) (Obstacles, error) {
	target, err := p.full.session.open(f.Target())
	if err != nil {
		return nil, err
	}
	link := p.next.Get(f.slot)
	for _, id := range p.added(f, link) {
		row, err := target.stored(id)
		if err != nil {
			return nil, err
		}
		if row.Data == nil && (id != p.id || target.name != p.name) {
			link = without(link, id)
			about := p.about(f, problem.Conflict, "the record that it pointed to has been deleted; restore that one first")
			essential := p.before == nil && (f.IsRequired() || f.Type == metadata.FieldMasterDetail)
			found = append(found, Obstacle{about, f.slot, target.id, id, link, essential})
		}
	}
	if f.Target() == p.name && p.before != nil && (f.Type == metadata.FieldTree || f.Type == metadata.FieldMasterDetail) {
		err = p.checkNoCycle(f, link)
	}
	return found, err
}

var builtOn = problem.New(problem.Conflict, "", "other records have come to point to it, so it stays")

// pointers returns an obstacle for each link from another record to the one with an id.
func (h *handle) pointers(id string) (found Obstacles, err error) {
	for _, l := range h.usage().links {
		from, err := h.session.system().open(l.from.name)
		if err != nil {
			return nil, err
		}
		err = from.scan(l.field.holds(l.field.stored(), codec.Text(id)), func(row query.Row) bool {
			if l.from != h.object || string(row.ID()) != id {
				found = append(found, Obstacle{Problem: builtOn, Slot: l.field.slot, Object: l.from.id, ID: string(row.ID()), Essential: l.field.OnDelete() != metadata.SetNull})
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}
