package datachange

import (
	"errors"
	"hash/maphash"
	"slices"

	"github.com/draftgate/draftgate/internal/base/compact"
	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/history"
	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/platform/auth"
	"github.com/draftgate/draftgate/store"
)

// undo works out the steps of an undo. It goes through the history, newest first, and gives each record one step
// that takes it all the way back. A step that another record is in the way of has that record go first.
type undo struct {
	*scope
	fromPage bool
	// after is the last entry that has been dealt with.
	after  records.WriteRef
	marks  compact.Digests
	client string
}

// mark is something that an undo remembers of a record.
type mark struct {
	history.RecordRef
	// putOff says that it is removed once the entry that created it is reached. Without it, the record has had its step.
	putOff bool
}

var markSeed = maphash.MakeSeed()

// maxDepth bounds a chain of records of which each is in the way of the one before.
const maxDepth = 1000

// undoRound is one batch. Nothing of it counts until commit is called.
type undoRound struct {
	*undo
	session  *records.Session
	stored   store.Reader
	reverter *records.Reverter
	try      func(Step) error

	next   records.WriteRef
	marked map[mark]bool
	// open has the records whose steps are under way, and those in queue, which have had a part of theirs.
	open  map[history.RecordRef]*turn
	queue []*turn
	// asked has the records that have been asked to make way since the last step that stood on its own, and
	// whether they are still waiting for another.
	asked map[history.RecordRef]bool
}

func (u *undo) newRound(session *records.Session, try func(Step) error) *undoRound {
	return &undoRound{
		undo: u, session: session, stored: session.Tx.(rehearsed).stored, reverter: records.NewReverter(session), try: try,
		marked: map[mark]bool{}, open: map[history.RecordRef]*turn{}, asked: map[history.RecordRef]bool{},
	}
}

func (r *undoRound) commit() {
	r.after = r.next
	for m := range r.marked {
		r.marks.Add(maphash.Comparable(markSeed, m), 0)
	}
}

func (r *undoRound) has(m mark) bool {
	return r.marked[m] || r.marks.Has(maphash.Comparable(markSeed, m))
}

func (r *undoRound) run() (err error) {
	var refs []history.RecordRef
	var creations []bool
	listed := map[mark]bool{}
	r.next, err = r.scan(r.stored, r.after, func(e *history.Entry) (bool, error) {
		if r.of.Writer != "" && e.Cause.Kind == auth.KindAgent {
			r.client = e.Cause.Client
		}
		ref, isCreation := history.RecordRef{ObjectID: e.ObjectID, ID: e.ID}, e.Op == records.Create
		if m := (mark{ref, isCreation}); !listed[m] && !r.has(mark{ref, false}) && (isCreation || !r.has(mark{ref, true})) && r.reaches(e.ObjectID) {
			listed[m], refs, creations = true, append(refs, ref), append(creations, isCreation)
		}
		return len(refs) < BatchSize, nil
	})
	if err != nil {
		return err
	}
	pasts, err := r.pastsOf(refs)
	if err != nil {
		return err
	}
	for i := range pasts {
		switch p := &pasts[i]; {
		case r.has(mark{refs[i], false}):
		case p.isRemoved() && !creations[i]: // reverting the writes in between may make records point to it
			r.marked[mark{refs[i], true}] = true
		default:
			if err := r.takeAll(&turn{past: p}); err != nil {
				return err
			}
		}
	}
	return nil
}

// reaches reports whether an object is still in the app.
func (r *undoRound) reaches(object uint64) bool {
	return records.NameOfObject(r.session.Live, object) != ""
}

// turn is the working out of one record's step.
type turn struct {
	*past
	// isReplay is set for a record that has had its step, which the overlay may have forgotten. Nothing is recorded again.
	isReplay bool
	// busy is set while others are asked to make way for it, and isLast for its final try.
	busy, isLast bool
}

// takeAll takes a turn, and then those that it has left unfinished, as happens where records point to each other.
func (r *undoRound) takeAll(first *turn) error {
	for r.queue = append(r.queue, first); len(r.queue) > 0; r.queue = r.queue[1:] {
		t := r.queue[0]
		if t.isLast = r.open[t.ref()] == t; !t.isLast && r.has(mark{t.ref(), false}) {
			continue
		}
		clear(r.asked)
		if _, err := r.take(t, 0); err != nil {
			return err
		}
	}
	return nil
}

// makeWay gives the record of an obstacle its step, and reports whether that waits for one that is under way.
// needed says that it is missing.
func (r *undoRound) makeWay(o records.Obstacle, needed bool, depth int) (waits bool, err error) {
	ref := history.RecordRef{ObjectID: o.Object, ID: o.ID}
	t := r.open[ref]
	if waits, known := r.asked[ref]; known || o.ID == "" || records.NameOfObject(r.session.Live, o.Object) == metadata.SysUserName {
		return waits, nil
	} else if depth == maxDepth || t != nil && t.busy {
		return true, nil
	}
	if t == nil {
		pasts, err := r.pastsOf([]history.RecordRef{ref})
		if err != nil || !pasts[0].isOwn {
			return false, err
		}
		// Someone else's record hangs on one that the scope has created and deleted, so that one returns as well.
		if t = (&turn{past: &pasts[0], isReplay: r.has(mark{ref, false})}); needed && t.revivable {
			t.life.value = present
		}
	}
	waits, err = r.take(t, depth+1)
	r.asked[ref] = waits
	return waits, err
}

// leaves reports whether a link to a record that is being removed is about to go anyway.
func (r *undoRound) leaves(link records.Obstacle) bool {
	t := r.open[history.RecordRef{ObjectID: link.Object, ID: link.ID}]
	return t != nil && (t.isRemoved() || !link.Essential && slices.ContainsFunc(t.fields, func(f track) bool {
		return f.slot == link.Slot && !codec.Equal(f.value, t.last.Get(f.slot))
	}))
}

// take does as much of a record's step as can be done, and reports whether the rest waits for another's.
func (r *undoRound) take(t *turn, depth int) (waits bool, err error) {
	ref, wasOpen := t.ref(), r.open[t.ref()] == t
	r.open[ref], t.busy = t, true
	o, err := r.attempt(t, depth)
	t.busy = false
	switch {
	case err != nil:
		return false, err
	case t.isReplay:
		delete(r.open, ref)
		return false, nil
	case o.waits:
		if !wasOpen {
			r.queue = append(r.queue, t)
		}
		if o.write == nil {
			return true, nil
		}
		return false, r.try(Step{tried: o.write})
	}
	delete(r.open, ref)
	if t.revivable && t.life.value == nil {
		return false, nil // it is left unmarked, in case another record needs it
	}
	r.marked[mark{ref, false}] = true
	return false, r.report(t, o, wasOpen)
}

// outcome is what came of a turn.
type outcome struct {
	// write is nil if there was nothing to write.
	write *records.Planned
	// left says why all or part of the record stays as it is.
	left    problem.List
	refused problem.List
	// waits is set if the rest is to be tried again later.
	waits bool
}

// attempt tries a record's step, without the fields that others are in the way of.
func (r *undoRound) attempt(t *turn, depth int) (o outcome, err error) {
	keep, instead := false, map[codec.Slot]codec.Value(nil)
	for asked := records.Op(""); ; {
		w, kept, err := r.reversal(t, keep, instead)
		if w == nil || err != nil {
			return o, err
		}
		if err = r.requireAPI(w); err == nil {
			err = r.reverter.Try(w, kept, t.othersChanged(), r.leaves)
		}
		obstacles, isBlocked := errors.AsType[records.Obstacles](err)
		switch {
		case err == nil:
			o.write, o.waits = w, o.waits && instead != nil
			return o, nil
		case isRefusal(err) && !isBlocked:
			o.refused = problemsIn(err)
			return o, nil
		case !isBlocked:
			return o, err
		case asked != w.Op:
			asked = w.Op
			for _, obstacle := range obstacles {
				waits, err := r.makeWay(obstacle, w.Op != records.Delete, depth)
				if o.waits = o.waits || waits && (!t.isLast || depth > 0); err != nil {
					return o, err
				}
			}
			continue
		}
		for _, obstacle := range obstacles {
			if w.Op == records.Delete && o.waits || w.Op == records.Create && obstacle.Essential {
				o.left = problem.List{obstacle.Problem}
				return o, nil
			}
			if o.left = append(o.left, obstacle.Problem); w.Op == records.Delete {
				keep = true
				break
			}
			if instead == nil {
				instead = map[codec.Slot]codec.Value{}
			}
			if instead[obstacle.Slot] = t.last.Get(obstacle.Slot); w.Op == records.Create && obstacle.ID != "" {
				instead[obstacle.Slot] = obstacle.Instead
			}
		}
	}
}

func (r *undoRound) requireAPI(w *records.Planned) error {
	if r.fromPage || w.Follows {
		return nil
	}
	return r.session.RequireAPI(records.NameOfObject(r.session.Live, w.Object), metadata.APIMethod(w.Op))
}

// reversal returns the write that takes a record from where earlier steps have left it to where the undo wants it, or
// nil if it is there. keep spares it from removal, and instead has the values of the fields that cannot go back. For
// a record that returns, kept has the values besides the cells.
func (r *undoRound) reversal(t *turn, keep bool, instead map[codec.Slot]codec.Value) (w *records.Planned, kept codec.Record, err error) {
	now, err := r.reverter.Stored(t.ObjectID, t.ID)
	w = &records.Planned{Op: records.Update, Object: t.ObjectID, ID: t.ID, Follows: true}
	switch goes := t.life.value == nil && !keep; {
	case err != nil || goes && now == nil || now == nil && t.Stored != nil:
		return nil, nil, err
	case goes:
		w.Op, w.Follows = records.Delete, false
		return w, nil, nil
	case now == nil:
		copied := codec.Edit(t.last, 0)
		for slot, v := range instead {
			copied.Set(slot, v)
		}
		w.Op, w.Follows, kept = records.Create, !t.life.direct, copied.Record()
		w.Inputs = []records.Input{{Object: t.ObjectID, Slot: codec.Stamp, Digest: uint64(t.Stamp)}}
	}
	set := func(slot codec.Slot, v codec.Value) bool {
		_, isLeft := instead[slot]
		if isLeft || codec.Equal(v, unconvertible) || now != nil && codec.Equal(v, now.Get(slot)) {
			return false
		}
		w.Cells = append(w.Cells, records.Cell{Slot: slot, Before: now.Get(slot), Given: v, After: v})
		return true
	}
	for _, f := range t.fields {
		if !codec.Equal(f.value, t.last.Get(f.slot)) && set(f.slot, f.value) && f.direct {
			w.Follows = false
		}
	}
	if t.Stored == nil && now != nil { // it has returned without the links to records that were still to come
		for slot, v := range t.last.All() {
			if codec.Equal(v, t.track(slot).value) && r.reverter.Reverts(t.ObjectID, slot) {
				set(slot, v)
			}
		}
	}
	if w.Op == records.Update && len(w.Cells) == 0 {
		return nil, nil, nil
	}
	return w, kept, nil
}

const needsAdmin = "someone else, or a flow that runs as the system, wrote this; only an admin may undo it"

// report records a finished turn: its write, and what stays and why.
func (r *undoRound) report(t *turn, o outcome, wasOpen bool) error {
	left := append(o.left, r.whatStays(t, o.write)...)
	step := Step{Op: records.Update, Object: records.NameOfObject(r.session.Live, t.ObjectID), ID: t.ID, tried: o.write, Problems: o.refused}
	for _, found := range left {
		if found.Code == problem.Forbidden {
			step.Problems = append(step.Problems, found)
		} else {
			step.left = append(step.left, found)
		}
	}
	if !t.isOwn { // the person learns of others' writes only where they may read the record
		if _, err := history.GetRecord(r.session, step.Object, t.ID); isRefusal(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if step.tried != nil || len(step.Problems)+len(step.left) > 0 {
		return r.try(step)
	} else if wasOpen {
		return nil
	}
	return r.try(Step{amend: func(p *plan) { p.Counts.Unchanged++ }})
}

// whatStays says which of the scope's writes to a record its history keeps from being reverted.
func (r *undoRound) whatStays(t *turn, w *records.Planned) (left problem.List) {
	isGone := t.life.value == nil && (t.Stored == nil || w != nil && w.Op == records.Delete)
	switch stays := t.life.stays(); {
	case stays && t.life.denied:
		left.Add(problem.Forbidden, "", needsAdmin)
	case stays && t.life.wanted == nil:
		left.Add(problem.Conflict, "", "others have built on it since it was created, so it stays")
	case stays, isGone && !t.life.touched:
		left.Add(problem.Conflict, "", "someone else has deleted it since")
	}
	for _, f := range t.fields {
		switch {
		case isGone || !f.stays():
		case f.denied:
			left = append(left, r.reverter.About(t.ObjectID, f.slot, problem.Forbidden, needsAdmin))
		case codec.Equal(f.value, unconvertible):
			left = append(left, r.reverter.About(t.ObjectID, f.slot, problem.Conflict, "the earlier value does not convert to the field's present type, so this one stays"))
		default:
			left = append(left, r.reverter.About(t.ObjectID, f.slot, problem.Conflict, "someone else has changed it since, so their value stays"))
		}
	}
	return left
}
