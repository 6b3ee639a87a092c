package records

import (
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// Delete removes a record. Records that point to it are deleted too, lose the link, or block the deletion,
// as their fields specify.
func (s *Session) Delete(object, id string) error {
	h, err := s.openToWrite(object, Delete)
	if err != nil {
		return err
	}
	if _, err := h.getToChange(id, Delete); err != nil {
		return err
	}
	// The deletion is buffered, so that rights are judged on the records as they were.
	buffer, actor := store.NewOverlay(s.Tx), *s
	actor.Tx = buffer
	d := deletion{before: s, actor: &actor, system: actor.system(), locks: s.locks(), doomed: []*doomed{{recordRef: recordRef{h.object, id}}}}
	for i := 0; i < len(d.doomed); i++ {
		if err := d.remove(d.doomed[i]); err != nil {
			return err
		}
	}
	// Only after all cascades is it known which of the records that point to the deleted ones remain.
	if err := d.checkSpared(); err != nil {
		return err
	}
	for _, gone := range d.doomed {
		if err := d.release(gone); err != nil {
			return err
		}
	}
	buffer.Flush(s.Tx)
	return s.runAfterTriggers(d.changes)
}

// deletion is a delete with all that it cascades to.
type deletion struct {
	// before is the actor's session without the deletion's writes.
	before, actor, system *Session
	locks                 *locks
	doomed                []*doomed
	// spared are the records that a cascade reached but may not delete. They block the deletion, unless a
	// cascade from their master deletes them anyway.
	spared  []pointer
	changes []*Change
}

// doomed is a record that a deletion reaches.
type doomed struct {
	recordRef
	// because is the write that cascaded to it, if any, and deleted the write that removed it.
	because, deleted WriteRef
}

// pointer is a record that points to a deleted one through a link.
type pointer struct {
	link
	id string
}

type recordRef struct {
	*object
	id string
}

// remove deletes one record, and queues in d.doomed the records to which the deletion cascades.
func (d *deletion) remove(ref *doomed) error {
	h, err := d.system.open(ref.name)
	if err != nil {
		return err
	}
	row, err := h.stored(ref.id)
	if row.Data != nil && h.firesTriggers() {
		if err := d.actor.Triggers.Before(d.actor.atOnce(), h.change(ref.id, row.Data, nil)); err != nil {
			return err
		}
		row, err = h.stored(ref.id)
	}
	if row.Data == nil { // reached twice, or deleted by a trigger
		return err
	}
	write := &Write{ID: ref.id, Before: row.Data, Reason: Cascaded, Because: ref.because}
	if ref == d.doomed[0] {
		write.Reason = Asked
	}
	changes, err := h.store(write)
	if err != nil {
		return err
	}
	d.changes, ref.deleted = append(d.changes, changes...), write.Ref()
	if err := query.Clear(d.system.Tx, h.key(lockSpace, ref.id)); err != nil {
		return err
	}
	for _, l := range ref.usage().links {
		if l.field.OnDelete() != metadata.Cascade {
			continue
		}
		_, ids, err := d.pointing(l, ref.id)
		if err != nil {
			return err
		}
		for _, id := range ids {
			switch err := d.checkCascade(l, id); {
			case err == nil:
				d.doomed = append(d.doomed, &doomed{recordRef: recordRef{l.from, id}, because: ref.deleted})
			case isFailure(err):
				return err
			default:
				d.spared = append(d.spared, pointer{l, id})
			}
		}
	}
	return nil
}

// checkCascade returns an error if a deletion may not cascade to a record. A detail only has to be
// unlocked. For a lookup, the actor must be allowed to delete the record directly.
func (d *deletion) checkCascade(l link, id string) error {
	if l.isMasterDetail() {
		return d.locks.check(recordRef{l.from, id}, nil)
	}
	h, err := d.before.openToWrite(l.from.name, Delete)
	if err == nil {
		_, err = h.getToChange(id, Delete)
	}
	return err
}

func (d *deletion) checkSpared() error {
	for _, p := range d.spared {
		row, err := p.from.table.Get(d.system.Tx, p.id)
		if err != nil {
			return err
		}
		if row.Data != nil {
			return d.refuse(p, problem.Refuse(problem.Forbidden, "", "this would also delete %s, through %s, that are locked or not yours to delete; ask an admin", p.from.recordsTerm(), called(p.field)))
		}
	}
	return nil
}

// refuse returns refusal if the actor can see the record and field that cause it. Otherwise it returns a
// refusal that names neither.
func (d *deletion) refuse(cause pointer, refusal error) error {
	h, err := d.before.open(cause.from.name)
	if err != nil {
		return err
	}
	row, err := h.get(cause.id)
	if err == nil && (row.Data == nil || h.hides(cause.field)) {
		return problem.Refuse(problem.Forbidden, "", "you may not delete this record now; ask an admin")
	}
	return cmp.Or(err, refusal)
}

// release refuses if a remaining record restricts the deletion, and clears the other links.
func (d *deletion) release(gone *doomed) error {
	for _, l := range gone.usage().links {
		if l.field.OnDelete() == metadata.Cascade {
			continue
		}
		h, ids, err := d.pointing(l, gone.id)
		if err != nil {
			return err
		}
		if len(ids) > 0 && l.field.OnDelete() == metadata.Restrict {
			return d.refuse(pointer{l, ids[0]}, problem.Refuse(problem.Conflict, "", "%s still point to this %s through %s; delete them or point them elsewhere first", l.from.recordsTerm(), gone.term(), called(l.field)))
		}
		for _, id := range ids {
			if found, err := d.locks.on(recordRef{l.from, id}, nil); err != nil {
				return err
			} else if found.holds() {
				return d.refuse(pointer{l, id}, found.refusal(true))
			}
			stale := staleSummaries{}
			changes, err := h.amend(&Write{ID: id, Reason: Unlinked, Because: gone.deleted}, stale, func(record *codec.Builder) {
				record.Set(l.field.slot, without(record.Get(l.field.slot), gone.id))
			})
			if err != nil {
				return err
			}
			refreshed, err := d.system.settle(stale)
			if err != nil {
				return err
			}
			d.changes = append(append(d.changes, changes...), refreshed...)
		}
	}
	return nil
}

// without returns a link's value with an id taken out.
func without(link codec.Value, id string) codec.Value {
	if ids, isList := link.Decode().([]any); isList {
		return codec.Encode(slices.DeleteFunc(ids, func(other any) bool { return other == id }))
	}
	return nil
}

// pointing returns the records that point to id through a link.
func (d *deletion) pointing(l link, id string) (h *handle, ids []string, err error) {
	if h, err = d.system.open(l.from.name); err != nil {
		return nil, nil, err
	}
	readable, err := h.readable(rowByRow)
	if err != nil || h.hides(l.field) {
		return h, nil, err
	}
	oneIsEnough := l.field.OnDelete() == metadata.Restrict
	err = h.scan(query.And(l.field.holds(l.field.stored(), codec.Text(id)), readable), func(row query.Row) bool {
		ids = append(ids, string(row.ID()))
		return !oneIsEnough
	})
	return h, ids, err
}
