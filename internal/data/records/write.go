package records

import (
	"cmp"
	"regexp"
	"sync"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

// maxRecordBytes bounds a stored record, which updates could otherwise grow without end.
const maxRecordBytes = 8 << 20

var errRecordTooLarge = problem.Refuse(problem.TooLarge, "", "the record would pass the limit of %d MiB; store less, or link to a file", maxRecordBytes>>20)

// pending is a create or update on its way to the store.
type pending struct {
	*handle
	// full is the same object as rules and triggers see it.
	full *handle
	id   string
	// before is the stored record, nil on create. next is before with the changes.
	before codec.Record
	next   codec.Builder
	// encoded is next as a record, until the next change.
	encoded codec.Record
	// given are the fields that a caller set, as opposed to defaults.
	given    []assignment
	problems problem.List
	warnings []problem.Term
	// brokenRules, in a replay, names the rule behind each of the problems that one caused, by its message.
	brokenRules map[string]string
	// loading is set for a seed's or a test's record, which may give its id and
	// times, and whose lookups are not checked.
	loading bool
	// twinID names a record that has one of this one's unique values. That refuses the write, unless bearsTwin is set.
	twinID    string
	bearsTwin bool
}

type assignment struct {
	*field
	bySystem bool
}

// Create stores a new record and returns it as the actor may see it, with the
// values from before its after-triggers ran.
func (s *Session) Create(object string, values map[string]any) (*Record, error) {
	h, err := s.open(object)
	if err != nil {
		return nil, err
	}
	return h.create(values)
}

func (h *handle) create(values map[string]any) (*Record, error) {
	if err := h.require(Create); err != nil {
		return nil, err
	}
	p, err := h.begin(codec.NewID(), nil)
	if err != nil {
		return nil, err
	}
	return p.save(values)
}

// Update changes some of a record's fields; nil clears one. It returns what Create does.
func (s *Session) Update(object, id string, values map[string]any) (*Record, error) {
	h, err := s.open(object)
	if err != nil {
		return nil, err
	}
	return h.update(id, values)
}

func (h *handle) update(id string, values map[string]any) (*Record, error) {
	if err := h.require(Update); err != nil {
		return nil, err
	}
	row, err := h.getToChange(id, Update)
	if err != nil {
		return nil, err
	}
	p, err := h.begin(id, row.Data)
	if err != nil {
		return nil, err
	}
	return p.save(values)
}

// Place stores a record as it is given, for trials. It may name its id, and
// replaces the record that has it. Values are checked and defaults apply, but
// no required field, rule or lookup is checked, and no trigger runs.
func (s *Session) Place(object string, values map[string]any) (*Record, error) {
	h, err := s.system().openToWrite(object, Create)
	if err != nil {
		return nil, err
	}
	h.session.settingUp = true
	id, err := chosenID(values[metadata.ID])
	if err != nil {
		return nil, err
	}
	replaced, err := h.stored(id)
	if err == nil && replaced.Data != nil {
		_, err = h.mustGet(id)
	}
	if err != nil {
		return nil, err
	}
	p, err := h.beginLoading(id, values)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(p.problems.Err(), p.number()); err != nil {
		return nil, err
	}
	if _, err := p.full.store(&Write{ID: id, Before: replaced.Data, After: p.data(), Reason: Loaded}); err != nil {
		return nil, err
	}
	placed := p.lasting(p.row())
	return placed, p.failure
}

var idPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_-]+$`) })

// chosenID checks the id that a seed or a test gives, or makes one if it gives none.
func chosenID(given any) (string, error) {
	if given == nil {
		return codec.NewID(), nil
	}
	if id, _ := given.(string); len(id) <= query.MaxIDBytes && idPattern().MatchString(id) {
		return id, nil
	}
	return "", problem.Refuse(problem.Invalid, metadata.ID, "this is not a record id; use 1 to %d letters, digits, _ and -, or leave it out", query.MaxIDBytes)
}

func (h *handle) begin(id string, before codec.Record) (*pending, error) {
	full := h
	if !h.session.Actor.System {
		var err error
		if full, err = h.session.system().open(h.name); err != nil {
			return nil, err
		}
	}
	p := &pending{handle: h, full: full, id: id, before: before, next: codec.Edit(before, min(len(h.fields), 32))}
	var userID codec.Value
	if h.user != nil && h.user.ID != "" { // a guest has no id
		userID = codec.Text(h.user.ID)
	}
	now := codec.Instant(h.now)
	if before == nil {
		p.set(codec.CreatedAt, now)
		p.set(codec.CreatedBy, userID)
		p.set(codec.Stamp, codec.NoStamp)
	}
	p.set(codec.UpdatedAt, now)
	p.set(codec.UpdatedBy, userID)
	return p, nil
}

// beginLoading returns a seed's or a test's record with its values and defaults.
func (h *handle) beginLoading(id string, values map[string]any) (*pending, error) {
	p, err := h.begin(id, nil)
	if err != nil {
		return nil, err
	}
	p.loading = true
	if err := p.assign(h, values); err != nil {
		return nil, err
	}
	if h.session.Actor.Reader != nil {
		h.session.Tx.Put(h.key(triedSpace, id), nil)
	}
	return p, p.fillDefaults()
}

func (p *pending) set(slot codec.Slot, v codec.Value) {
	p.next.Set(slot, v)
	p.encoded = nil
}

func (p *pending) data() codec.Record {
	if p.encoded == nil {
		p.encoded = p.next.Record()
	}
	return p.encoded
}

func (p *pending) row() query.Row { return query.NewRow(p.id, p.data()) }

// changed reports whether the write gives the field another value.
func (p *pending) changed(f *field) bool {
	return !codec.Equal(p.before.Get(f.slot), p.next.Get(f.slot))
}

// save takes a write through its steps, each of which may refuse it.
func (p *pending) save(values map[string]any) (*Record, error) {
	s := p.session
	if err := p.assign(p.handle, values); err != nil {
		return nil, err
	}
	if p.before == nil {
		if err := p.fillDefaults(); err != nil {
			return nil, err
		}
	}
	if len(p.problems) > 0 {
		if !p.firesTriggers() { // a before-trigger might still have supplied the missing values
			p.checkRequired()
		}
		return nil, p.refusal()
	}
	if err := p.takeSummaries(); err != nil {
		return nil, err
	}
	if err := p.runBeforeTriggers(); err != nil {
		return nil, err
	}
	if err := p.number(); err != nil {
		return nil, err
	}
	if err := p.checkRowRules(); err != nil {
		return nil, err
	}
	if err := p.validate(); err != nil {
		return nil, err
	}
	if err := p.checkNewMasters(); err != nil {
		return nil, err
	}
	if s.Actor.Reader != nil && p.before == nil {
		s.Tx.Put(p.key(triedSpace, p.id), nil)
	}
	changes, err := p.full.store(&Write{ID: p.id, Before: p.before, After: p.data(), given: values})
	if err != nil {
		return nil, err
	}
	saved, err := p.saved()
	if err != nil {
		return nil, err
	}
	return saved, s.runAfterTriggers(changes)
}

// saved is the written record as the actor sees it: its id alone, if they may not read it.
func (p *pending) saved() (*Record, error) {
	row := p.row()
	saved := p.lasting(row)
	saved.warnings = p.warnings
	readable, err := p.mayRead(row)
	if !readable {
		saved.decoder = &decoder{view: p.idOnly()}
	}
	return saved, err
}

// store writes a record and refreshes the summaries over it. It returns the changes, this one first, whose
// after-triggers are due. h has the system's rights.
func (h *handle) store(w *Write) ([]*Change, error) {
	stale := staleSummaries{}
	changes, err := h.put(w, stale)
	if err != nil {
		return nil, err
	}
	refreshed, err := h.session.settle(stale)
	return append(changes, refreshed...), err
}

// put is like store, but adds the summaries over the record to stale instead of refreshing them. Every write
// of a record passes through it.
func (h *handle) put(w *Write, stale staleSummaries) ([]*Change, error) {
	if len(w.After) > maxRecordBytes {
		return nil, errRecordTooLarge
	}
	w.Object, w.ObjectID, w.handle = h.name, h.id, h
	h.session.stamp(w)
	h.table.Write(h.session.Tx, w.ID, w.Before, w.After)
	h.noteForBuild(h.session.Tx, w.ID, w.Before)
	if err := h.session.Observer.Observe(h.session, w); err != nil {
		return nil, err
	}
	var changes []*Change
	if h.firesTriggers() {
		changes = append(changes, h.change(w.ID, w.Before, w.After))
	}
	return changes, h.outdate(w.ID, w.Before, w.After, stale)
}
