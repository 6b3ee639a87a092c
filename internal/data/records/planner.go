package records

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/filter"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/store"
)

// StaleError says why a planned write no longer fits its record.
type StaleError struct{ Reason problem.Term }

func (e *StaleError) Error() string { return e.Reason.Agent }

func stale(format string, args ...any) error { return &StaleError{problem.Termf(format, args...)} }

var (
	errGone         = stale("the record has been deleted, or may no longer be seen")
	errInputChanged = stale("a value from which this was worked out has changed since")
	errNoMatch      = stale("the record no longer matches the filter")
	errUnshownReach = stale("deleting it would also delete or change records that were not shown")
)

// Planner tries writes, and carries out those that were tried earlier. Both take the ordinary write path. A
// write that fails leaves nothing behind, so the next can follow. A Planner lasts for one transaction.
type Planner struct {
	// session writes to savepoint, which lies over base.
	session   Session
	savepoint *store.Overlay
	base      store.Writer
	handles   map[string]*handle
	// watch is told of the writes that the current one causes directly, without a flow.
	watch func(*Write) error
}

// NewPlanner returns a planner that works as s does.
func NewPlanner(s *Session) *Planner {
	pl := &Planner{session: *s, savepoint: store.NewOverlay(s.Tx), base: s.Tx, handles: map[string]*handle{}}
	pl.session.Tx = pl.savepoint
	pl.session.Observer = Observers{s.Observer, ObserverFunc(func(s *Session, w *Write) error {
		if len(s.Cause.Flows) > 0 {
			return nil
		}
		return pl.watch(w)
	})}
	return pl
}

func (pl *Planner) open(name string) (h *handle, err error) {
	if h = pl.handles[name]; h == nil {
		if h, err = pl.session.open(name); err == nil {
			pl.handles[name] = h
		}
	}
	return h, err
}

func (pl *Planner) rollBack() { *pl.savepoint = *store.NewOverlay(pl.base) }

// write takes one write through the ordinary path.
func (pl *Planner) write(h *handle, op Op, id string, values map[string]any, watch func(*Write) error) (err error) {
	pl.watch = watch
	switch op {
	case Create:
		var p *pending
		if p, err = h.begin(id, nil); err == nil {
			_, err = p.save(values)
		}
	case Update:
		_, err = h.update(id, values)
	case Delete:
		err = pl.session.Delete(h.name, id)
	}
	return err
}

// Try makes a write, which belongs in an overlay, and returns its plan. That is nil if an update would change
// nothing. With an error, the plan only names the record. Its values are valid until the transaction ends.
func (pl *Planner) Try(op Op, object, id string, values map[string]any, inputs Inputs) (*Planned, error) {
	defer pl.rollBack()
	w := &Planned{Op: op, ID: id}
	h, err := pl.open(object)
	if err != nil {
		return w, err
	}
	w.Object = h.id
	var row query.Row
	if err := h.require(op); err != nil {
		return w, err
	} else if op == Create {
		w.ID = cmp.Or(id, codec.NewID())
	} else if row, err = h.get(id); row.Data == nil {
		return w, cmp.Or(err, errGone)
	}
	changes, same := h.differences(row, values)
	if op == Update && len(changes) == 0 {
		return nil, h.failure
	}
	var after codec.Record
	var reach []Reached
	err = pl.write(h, op, w.ID, changes, func(made *Write) error {
		if made.Reason == Asked {
			after = made.After
		} else if other, reached := made.reached(); reached {
			reach = append(reach, other)
		}
		return nil
	})
	if err != nil {
		return w, err
	}
	if w.Cells, err = h.cells(row.Data, after, changes, same); err != nil {
		return w, err
	}
	for _, input := range inputs {
		if input.Object == w.Object && input.ID == id {
			input.ID = ""
		}
		if input.ID != "" || !slices.ContainsFunc(w.Cells, func(c Cell) bool { return c.Slot == input.Slot && c.Role != Kept }) {
			w.Inputs = append(w.Inputs, input)
		}
	}
	w.Reach = reach
	for key, value := range pl.savepoint.Writes {
		switch {
		case bytes.HasPrefix(key, []byte(triedSpace)): // every later read would go through all of these
		case value == nil:
			pl.base.Delete(key)
		default:
			pl.base.Put(key, value)
		}
	}
	return w, nil
}

func (w *Write) reached() (Reached, bool) {
	return Reached{w.ObjectID, w.ID, w.Reason == Cascaded}, w.Reason == Cascaded || w.Reason == Unlinked
}

// differences separates the values that would change a record from the fields that have their value
// already. It compares with what the actor sees, so it tells nothing of what they do not.
func (h *handle) differences(row query.Row, values map[string]any) (changes map[string]any, same []*field) {
	if row.Data == nil {
		return values, nil
	}
	record, changes := h.record(row), make(map[string]any, len(values))
	for name, v := range values {
		if f := h.byName[name]; f != nil && !h.hides(f) && record.has(f, v) {
			same = append(same, f)
		} else {
			changes[name] = v
		}
	}
	return changes, same
}

// has reports whether a field that is not hidden reads as v.
func (r *Record) has(f *field, v any) bool {
	stored := r.value(f)
	if stored.IsSealed() {
		return v == codec.Mask
	}
	if normal, err := f.NormalizeIn(v, r.now.Location()); err == nil {
		v = normal
	}
	if f.kind == metadata.KindFile {
		v, stored = withUploadIDs(v), f.encode(withUploadIDs(stored.Decode()))
	}
	given := f.encode(v)
	return codec.Equal(given, stored) || isEmpty(given) && isEmpty(stored)
}

// cells describes a write that has succeeded. before is nil for a create, and after for a delete.
func (h *handle) cells(before, after codec.Record, given map[string]any, same []*field) (cells []Cell, err error) {
	for _, f := range h.fields {
		if f.isID() || f.Formula != nil {
			continue
		}
		cell := Cell{Slot: f.slot, Role: Reviewed, Before: before.Get(f.slot), After: after.Get(f.slot)}
		v, isGiven := given[f.Name]
		switch reviewed := !f.IsServerSet() && !h.hides(f); {
		case isGiven:
			cell.Role = Written
			if v, err = f.NormalizeIn(v, h.now.Location()); err == nil {
				cell.Given, err = (&pending{handle: h}).encode(f, v)
			}
			if err != nil {
				return nil, err
			}
		case after == nil && !reviewed:
			cell.Role = Kept
		case after == nil:
		case !reviewed, before == nil && f.IsSystem(), codec.Equal(cell.Before, cell.After) && !slices.Contains(same, f):
			continue
		}
		cells = append(cells, cell)
	}
	return cells, nil
}

// Claim is a value that a planned write gives to a field that must be unique, or to several together.
type Claim struct {
	Field  *metadata.Field
	Digest uint64
}

// Claims returns what a write that has just been tried keeps every other from having.
func (pl *Planner) Claims(w *Planned) (claims []Claim, err error) {
	h, err := pl.open(NameOfObject(pl.session.Catalog, w.Object))
	if err != nil {
		return nil, err
	}
	isGiven := func(f *field) bool {
		return slices.ContainsFunc(w.Cells, func(c Cell) bool { return c.Slot == f.slot && c.Role == Written })
	}
	for i, fields := range h.uniques {
		if !slices.ContainsFunc(fields, isGiven) || slices.ContainsFunc(fields, func(f *field) bool { return f.IsServerSet() || !h.limits[f.index].Plain() }) {
			continue
		}
		row, err := h.stored(w.ID)
		if err != nil {
			return nil, err
		}
		values := []codec.Value{codec.Value(h.key("", store.Ordered(uint64(i))))}
		for _, f := range fields {
			values = append(values, f.plain(row.Data.Get(f.slot)))
		}
		if !slices.ContainsFunc(values, isEmpty) {
			claims = append(claims, Claim{fields[0].Field, digest(values...)})
		}
	}
	return claims, nil
}

// Matcher returns a test of whether a record that the session has read matches a filter.
func (s *Session) Matcher(object string, where *filter.Filter) (func(*Record) (bool, error), error) {
	h, err := s.openToRead(object)
	if err != nil {
		return nil, err
	}
	cond, err := h.lowerRequested(where)
	matches := cond.Matcher()
	return func(r *Record) (bool, error) { return matches(r.row), h.failure }, err
}

// Redo carries out a planned write. It returns a *StaleError if the record is no longer as it was reviewed,
// or fails matches, which may be nil.
func (pl *Planner) Redo(w *Planned, matches func(*Record) (bool, error)) error {
	defer pl.rollBack()
	h, err := pl.open(NameOfObject(pl.session.Catalog, w.Object))
	if err != nil {
		return err
	}
	if err := h.require(w.Op); err != nil {
		return err
	}
	if w.Op != Create {
		if err := pl.checkFresh(h, w, matches); err != nil {
			return err
		}
	}
	values, err := h.givenValues(w)
	if err != nil {
		return err
	}
	shown := make(map[Reached]bool, len(w.Reach))
	for _, other := range w.Reach {
		shown[other] = true
	}
	err = pl.write(h, w.Op, w.ID, values, func(made *Write) error {
		if other, reached := made.reached(); reached && !shown[other] {
			return errUnshownReach
		}
		return nil
	})
	if err == nil {
		pl.savepoint.Flush(pl.base)
	}
	return err
}

func (pl *Planner) checkFresh(h *handle, w *Planned, matches func(*Record) (bool, error)) error {
	row, err := h.get(w.ID)
	if row.Data == nil {
		return cmp.Or(err, errGone)
	}
	for _, cell := range w.Cells {
		f := h.inSlot(cell.Slot)
		// A field that the actor cannot see was not reviewed, and that it has changed is not for them to know.
		if f != nil && cell.Role != Kept && !h.hides(f) && !codec.Equal(row.Data.Get(f.slot), cell.Before) {
			return stale("%s has changed since this was drafted", called(f))
		}
	}
	for _, input := range w.Inputs {
		if err := pl.checkInput(input, w.ID); err != nil {
			return err
		}
	}
	if matches != nil {
		if still, err := matches(h.record(row)); !still || err != nil {
			return cmp.Or(err, errNoMatch)
		}
	}
	return nil
}

func (pl *Planner) checkInput(input Input, ownID string) error {
	h, err := pl.open(NameOfObject(pl.session.Catalog, input.Object))
	if err != nil {
		return cmp.Or(failureIn(err), errInputChanged)
	}
	row, err := h.get(cmp.Or(input.ID, ownID))
	if f := h.inSlot(input.Slot); row.Data == nil || f == nil || h.hides(f) || digest(h.record(row).value(f)) != input.Digest {
		return cmp.Or(err, h.failure, errInputChanged)
	}
	return nil
}

func (h *handle) givenValues(w *Planned) (map[string]any, error) {
	values := make(map[string]any, len(w.Cells))
	for _, cell := range w.Cells {
		switch f := h.inSlot(cell.Slot); {
		case cell.Role != Written:
		case f == nil:
			return nil, problem.Refuse(problem.Conflict, "", "a field that this sets is no longer part of the app; draft the change again")
		case cell.Given.IsSealed():
			plain, err := h.session.box.Open(cell.Given.Bytes(), h.sealContext(f))
			if err != nil {
				return nil, errOtherKey(f)
			}
			values[f.Name] = string(plain)
		default:
			values[f.Name] = cell.Given.Decode()
		}
	}
	return values, nil
}

func errOtherKey(f *field) error {
	return problem.Refuse(problem.Conflict, problem.Path(f.Name), "the server's secret key has changed; draft the change again")
}

// ParseWhere reads a caller's filter on an object.
func (s *Session) ParseWhere(object string, where shape.Object) (*filter.Filter, error) {
	h, err := s.openToRead(object)
	if err != nil {
		return nil, err
	}
	h.forAPI = true
	parsed, problems := h.parseWhere(where)
	return parsed, problems.Err()
}

// RequireWrite refuses unless the actor may write the object's records in this way, and give these fields.
func (s *Session) RequireWrite(object string, op Op, fields ...string) error {
	h, err := s.openToWrite(object, op)
	if err != nil {
		return err
	}
	p := &pending{handle: h}
	for _, name := range fields {
		if f := h.byName[name]; f == nil {
			p.problems.Add(problem.Invalid, problem.Path(problem.Shorten(name, 128)), "%s", h.lacks(name))
		} else {
			h.mayWrite(f, &p.problems)
		}
	}
	return p.refusal()
}
