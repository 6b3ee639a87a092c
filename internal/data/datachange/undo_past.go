package datachange

import (
	"slices"

	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
)

// verdict is what an undo makes of one entry of a record's history.
type verdict uint8

const (
	// reverted is a write in the scope, and followed one that came of a deletion in it.
	reverted verdict = iota
	followed
	// denied is in the scope, but needs an admin.
	denied
	// foreign is someone else's edit, which stays.
	foreign
	// undone is a write of another undo. It and the edits before it count only if they have left another value, so
	// that writers can be undone one after the other.
	undone
	// unlinked is someone else's deletion of a record to which this one pointed.
	unlinked
)

// Two values that no field holds.
var (
	present       = codec.Value("\xffpresent")
	unconvertible = codec.Value("\xffunconvertible")
)

// track follows one field back through a record's history, newest first.
type track struct {
	slot codec.Slot
	// value is what the undo leaves. earliest is the value before the last entry passed, and wanted that before the
	// last one in the scope, if touched says that there was one.
	value, earliest, wanted codec.Value
	touched                 bool
	// held is set once an edit that stays has been passed, and edited once anyone else's has.
	held, edited bool
	// afterUndo is set between the write of another undo and the next one in the scope.
	afterUndo bool
	// direct is set if a write that was asked for is reverted, and denied if one needs an admin.
	direct, denied bool
}

func (t *track) pass(v verdict, before, after codec.Value) {
	switch t.earliest = before; v {
	case reverted, followed:
		// Changing the server's key encrypts each copy of a secret differently.
		if !t.held && (codec.Equal(t.value, after) || t.value.IsSealed() && after.IsSealed()) {
			t.value, t.direct = before, t.direct || v == reverted
		}
		t.wanted, t.touched, t.afterUndo = before, true, false
	case denied:
		t.wanted, t.touched, t.denied, t.held = before, true, true, t.held || !t.afterUndo
	case foreign:
		t.edited, t.held = true, t.held || !t.afterUndo
	case undone:
		t.edited, t.afterUndo = true, true
	}
}

// stays reports whether the field does not go all the way back.
func (t *track) stays() bool {
	return t.touched && (!codec.Equal(t.value, t.wanted) || codec.Equal(t.value, unconvertible))
}

// othersChanged reports whether someone else's edit has lasted.
func (t *track) othersChanged() bool {
	return t.edited && (t.held || !codec.Equal(t.value, t.earliest))
}

// past is what an undo makes of one record's whole history.
type past struct {
	history.Head
	// last is the record as it is stored, or as it was deleted.
	last codec.Record
	// life holds present while the record exists.
	life   track
	fields []track
	// revivable is set if the scope has both created and deleted the record.
	revivable bool
	// isOwn is set if the person may undo any of the entries.
	isOwn bool
}

func (p *past) ref() history.RecordRef { return history.RecordRef{ObjectID: p.ObjectID, ID: p.ID} }

func (p *past) track(slot codec.Slot) *track {
	at := slices.IndexFunc(p.fields, func(t track) bool { return t.slot == slot })
	if at < 0 {
		at, p.fields = len(p.fields), append(p.fields, track{slot: slot, value: p.last.Get(slot)})
	}
	return &p.fields[at]
}

func (p *past) othersChanged() bool {
	return slices.ContainsFunc(p.fields, func(t track) bool { return t.othersChanged() })
}

// isRemoved reports whether the undo deletes the record, unless others point to it.
func (p *past) isRemoved() bool { return p.Stored != nil && p.life.value == nil }

// pastsOf reads the histories of some records as they are stored, whatever earlier steps have done to them.
func (r *undoRound) pastsOf(refs []history.RecordRef) ([]past, error) {
	heads, err := history.Heads(r.stored, refs)
	if err != nil {
		return nil, err
	}
	pasts := make([]past, len(heads))
	for i, head := range heads {
		if pasts[i] = (past{Head: head, last: head.Stored}); head.Stored != nil {
			pasts[i].life.value = present
		}
	}
	return pasts, history.WalkAll(r.stored, heads, r.span.Since, func(i int, e *history.Entry) error { return r.pass(&pasts[i], e) })
}

func (r *undoRound) pass(p *past, e *history.Entry) error {
	if e.Reason == records.Summarized {
		return nil
	}
	v, err := r.verdictOn(e)
	p.isOwn = p.isOwn || v == reverted || v == followed
	object := records.NameOfObject(r.session.Live, e.ObjectID)
	switch e.Op {
	case records.Create:
		p.revivable = p.Stored == nil && p.life.value != nil
		p.life.held = p.life.held || p.othersChanged()
		p.life.pass(v, nil, present)
	case records.Delete:
		if p.last == nil {
			p.last = r.session.CarryRecord(object, e.Copy())
		}
		p.life.pass(v, present, nil)
	case records.Update:
		carry := func(slot codec.Slot, v codec.Value) (codec.Slot, codec.Value) {
			now, carried, ok := r.session.Carry(object, slot, v)
			if !ok {
				return now, unconvertible
			}
			return now, carried
		}
		for c := range e.Changes() {
			if slot, before := carry(c.Slot, c.Before); r.reverter.Reverts(e.ObjectID, slot) {
				_, after := carry(c.Slot, c.After)
				t := p.track(slot)
				t.pass(v, before, after)
				// What a system flow wrote on the person's behalf does not keep them from removing their own record.
				t.edited = t.edited || v == denied && e.Cause.UserID != r.user.User.ID
			}
		}
	}
	return err
}

func (r *undoRound) verdictOn(e *history.Entry) (verdict, error) {
	switch selected, err := r.selects(r.stored, e); {
	case selected && !r.allows(e):
		return denied, nil
	case selected && e.Because.Stamp != 0:
		return followed, nil
	case selected:
		return reverted, nil
	case e.Cause.Origin == records.FromUndo:
		return undone, err
	case e.Reason == records.Unlinked:
		return unlinked, err
	default:
		return foreign, err
	}
}
