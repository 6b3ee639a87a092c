package records

import (
	"cmp"
	"iter"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/model/plain"
	"github.com/draftgate/draftgate/store"
)

// handle is one call's use of one object. Every right on records is enforced through it.
type handle struct {
	decoder
	// session is a copy, since the flow engine changes its own between calls.
	session *Session
	// table has only the indexes that are stored, which leaves out those that a draft adds.
	table *query.Table
	// reader is the view of a dry run's Actor.Reader.
	reader *view
	// failure is the store's error from inside a condition, which cannot return one.
	failure error
	// opener is the handle that opened this one, if any. A failure of this handle is recorded there too.
	opener *handle
	// forAPI is set for a call of the data API, which an object's definition can turn off.
	forAPI bool
}

// fail records a store error in h and its openers. It ignores nil.
func (h *handle) fail(err error) {
	for ; h != nil && err != nil; h = h.opener {
		h.failure = cmp.Or(h.failure, err)
	}
}

// openBehind opens the object behind a lookup, with Session.open or Session.openToRead.
func (h *handle) openBehind(open func(name string) (*handle, error), name string) (*handle, error) {
	target, err := open(name)
	if err == nil {
		target.opener = h
	}
	return target, err
}

// open returns a handle on an object, without checking that the actor has any right on it.
func (s *Session) open(name string) (*handle, error) {
	o, actor := objectIn(s.Catalog, name), s.Actor
	switch {
	case o == nil:
		return nil, s.noObject(name)
	case actor.User == nil && !actor.System:
		return nil, problem.Refuse(problem.Forbidden, "", "there is no user whose rights could reach %s", o.term())
	}
	session := *s
	h := &handle{decoder: decoder{view: o.systemView, now: s.Now}, session: &session, table: o.table}
	h.origin = h
	if all := s.Rights(); all != nil {
		if h.user = all.User(); !actor.System {
			h.view = o.viewFor(all, s.Catalog)
		}
	}
	if actor.Reader != nil {
		h.reader = o.viewFor(actor.Reader.User.Rights(s.Live), s.Catalog)
		h.view = h.seenBy(h.reader)
	}
	if s.Catalog != s.Live {
		h.table = o.table.SharedWith(objectIn(s.Live, name).tableOrNil())
		h.previews = s.previews(o)
	}
	return h, nil
}

func (s *Session) openToRead(name string) (*handle, error) {
	h, err := s.open(name)
	if err == nil && !h.granted.Read {
		return nil, h.forbidden("read", "allowRead")
	}
	return h, err
}

func (s *Session) openToWrite(name string, op Op) (*handle, error) {
	h, err := s.open(name)
	if err != nil {
		return nil, err
	}
	return h, h.require(op)
}

func (h *handle) require(op Op) error {
	switch {
	case h.isUsers():
		return problem.Refuse(problem.ReadOnly, "", "%s can only be read; an admin manages users in the console", problem.Either(h.name, "users"))
	case op == Create && !h.granted.Create:
		return h.forbidden("create", "allowCreate")
	case op == Update && !h.granted.Edit:
		return h.forbidden("update", "allowEdit")
	case op == Delete && !h.granted.Delete:
		return h.forbidden("delete", "allowDelete")
	}
	return nil
}

func (h *handle) forbidden(verb, grant string) error {
	return problem.Refuse(problem.Forbidden, "", "you may not %s %s; ask an admin%s", verb, h.recordsTerm(), problem.ForAgents(" for a permission set with "+grant+" on it"))
}

const awaitsPublishing = "is only drafted, and awaits publishing; a person can publish it on the console's review page"

func (s *Session) noObject(name string) error {
	if s.drafted(name) != nil {
		return problem.Refuse(problem.NotFound, "objectName", "the object %s %s", problem.Either(name, s.drafted(name).Label.Or(plain.Name(name))), awaitsPublishing)
	}
	known := slices.Collect(s.Catalog.Names(metadata.TypeObject))
	if p := cmp.Or(s.Actor.Reader, s.Actor.User); p != nil && !p.IsAdmin() {
		granted := p.User.Rights(s.Live)
		known = slices.DeleteFunc(known, func(name string) bool { return !granted.Object(name).Any() })
	}
	if slices.Contains(known, name) {
		return problem.Refuse(problem.Invalid, "objectName", "the object %s has errors; repair its draft first", problem.Either(name, plain.Item(s.Catalog, metadata.TypeObject, name)))
	}
	return problem.Reword(problem.Refuse(problem.NotFound, "objectName", "there is no object %s; %s", problem.Quote(name), problem.Suggest(name, slices.Values(known))),
		"these records are no longer part of the app, or you may not see them")
}

// drafted returns the draft of an object, or nil.
func (s *Session) drafted(object string) *metadata.Object {
	if s.drafts == nil {
		return nil
	}
	draft := s.drafts.Draft(metadata.Key{Type: metadata.TypeObject, Name: object})
	if draft == nil || draft.Raw == nil {
		return nil
	}
	def, _ := draft.Definition().(*metadata.Object)
	return def
}

func (h *handle) isOnlyDrafted(field string) bool {
	draft := h.session.drafted(h.name)
	return draft != nil && h.byName[field] == nil && draft.Field(field) != nil
}

// noField returns the message for a missing or hidden field. It is the same for both, so that it does not
// reveal hidden fields.
func (h *handle) noField(name string) string {
	if h.isOnlyDrafted(name) {
		return "the field " + name + " " + awaitsPublishing
	}
	if len(h.shown) == len(h.fields) {
		return h.def.NoField(name)
	}
	return h.name + " has no field " + problem.Quote(name) + "; " + problem.Suggest(name, namesOf(h.shown))
}

// lacks is noField, with a wording for people.
func (h *handle) lacks(name string) problem.Term {
	return problem.Either(h.noField(name), "this uses a field that "+h.recordsTerm().Person+" do not have, or that you may not see")
}

var leaveItOut = problem.ForAgents("; leave it out")

func namesOf(fields []*field) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, f := range fields {
			if !yield(f.Name) {
				return
			}
		}
	}
}

// visible returns a field that the actor may see, or adds a problem.
func (h *handle) visible(name string, at problem.Path, problems *problem.List) *field {
	f := h.byName[name]
	if f == nil || h.hides(f) {
		problems.Add(problem.Invalid, at, "%s", h.lacks(name))
		return nil
	}
	return f
}

// testable is like visible, for a field to filter, sort, group or aggregate by. It also refuses masked fields.
func (h *handle) testable(name string, at problem.Path, problems *problem.List) *field {
	f := h.visible(name, at, problems)
	if f != nil && (f.IsMasked() || !h.limits[f.index].Plain()) {
		problems.Add(problem.Forbidden, at, "the values of %s are masked, so they cannot be filtered, sorted or aggregated; use another field", called(f))
		return nil
	}
	return f
}

// mayWrite reports whether the actor may give the field a value, and if not adds a problem.
func (h *handle) mayWrite(f *field, problems *problem.List) bool {
	at := problem.Path(f.Name)
	switch limit := h.limits[f.index]; {
	case !limit.Read && (!limit.Edit || f.IsComputed()) && h.reader == nil:
		problems.Add(problem.Invalid, at, "%s", h.lacks(f.Name))
	case f.IsServerSet():
		problems.Add(problem.ReadOnly, at, "the field is read-only, since the server sets it%s", leaveItOut)
	case f.Readonly && !h.session.Actor.System:
		problems.Add(problem.ReadOnly, at, "the field is read-only%s", problem.ForAgents("; leave it out, or write it from a flow that runs as the system"))
	case !limit.Edit:
		problems.Add(problem.Forbidden, at, "you may not edit this field; %sask an admin", problem.ForAgents("leave it out, or "))
	default:
		return true
	}
	return false
}

// source is the store in which the object's table is.
func (h *handle) source() (store.Reader, error) {
	if h.isUsers() {
		return allUsers(h.session.Tx)
	}
	return h.session.Tx, nil
}

// scan applies no rights beyond those in where.
func (h *handle) scan(where query.Cond, visit func(query.Row) bool) error {
	source, err := h.source()
	if err == nil {
		err = h.table.Scan(source, where, visit)
	}
	return cmp.Or(err, h.failure)
}

// stored returns a record without checking the actor's rights. Its Data is nil if there is none.
func (h *handle) stored(id string) (query.Row, error) {
	if h.isUsers() {
		return userRow(h.session.Tx, id)
	}
	if p := h.session.unsaved; p != nil && p.id == id && p.name == h.name {
		return p.row(), nil
	}
	return h.table.Get(h.session.Tx, id)
}

// get is like stored, but treats a record that the actor may not read as missing.
func (h *handle) get(id string) (query.Row, error) {
	row, err := h.stored(id)
	if row.Data == nil {
		return query.Row{}, err
	}
	if readable, err := h.mayRead(row); !readable || err != nil {
		return query.Row{}, err
	}
	return row, nil
}

func (h *handle) mustGet(id string) (query.Row, error) {
	row, err := h.get(id)
	if row.Data == nil && err == nil {
		err = problem.Reword(problem.Refuse(problem.NotFound, "recordId", "%s has no record with the id %s that you may see; find the id with query_records", h.name, problem.Quote(id)),
			"this %s has been deleted, or you may not see it", h.term())
	}
	return row, err
}

// getToChange returns a record that the actor may update or delete now.
func (h *handle) getToChange(id string, op Op) (query.Row, error) {
	row, err := h.mustGet(id)
	if err != nil {
		return row, err
	}
	return row, h.checkChangeable(row, op)
}

// checkChangeable applies the row rules and the locks to a record that the actor may read.
func (h *handle) checkChangeable(row query.Row, op Op) error {
	allowed, err := h.passes(row, h.rowsTo(op))
	switch {
	case err != nil:
		return err
	case !allowed:
		return problem.Refuse(problem.Forbidden, "", "you may read this %s record, but not %s it; ask its owner or an admin", h.term(), op)
	}
	return h.session.locks().check(recordRef{h.object, string(row.ID())}, row.Data)
}
