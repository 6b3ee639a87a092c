package records

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/internal/model/expr"
	"github.com/draftgate/draftgate/store"
)

// Lock keeps everyone but the system from changing or deleting a record, until every holder has unlocked
// it. The lock also covers the record's details at any depth, and indirect changes through a summary or a
// cleared lookup.
func (s *Session) Lock(object, id, holder string) error {
	h, err := s.system().open(object)
	if err != nil {
		return err
	}
	s.Tx.Put(h.key(lockSpace, id, holder), nil)
	return nil
}

// Unlock ends one holder's lock, if it has one.
func (s *Session) Unlock(object, id, holder string) {
	if o := objectIn(s.Catalog, object); o != nil {
		s.Tx.Delete(o.key(lockSpace, id, holder))
	}
}

// lock says why a record is locked. The zero value means that it is not.
type lock struct {
	// pending is set while the record, or a master of it, awaits approval.
	pending bool
	// by is the object whose lockedWhen holds.
	by *object
}

func (l lock) holds() bool { return l != lock{} }

// refusal words the lock for a write to the locked record, or to another one if indirect is set. It is nil if the lock
// does not hold.
func (l lock) refusal(indirect bool) error {
	switch {
	case l.pending && indirect:
		return errLockedOthers
	case l.pending:
		return errLocked
	case l.by == nil:
		return nil
	}
	why := problem.ForAgents(": the lockedWhen of " + l.by.name + " holds, so only a flow that runs as the system can change it")
	if indirect {
		return problem.Refuse(problem.Conflict, "", "this would change another record, which is locked%s", why)
	}
	return problem.Refuse(problem.Conflict, "", "the record is locked, or belongs to one that is%s", why)
}

var (
	errLocked       = problem.Refuse(problem.Conflict, "", "the record is locked while it, or the one that it belongs to, awaits approval; try again once that is decided")
	errLockedOthers = problem.Refuse(problem.Conflict, "", "this would change another record, which is locked while it awaits approval; try again once that is decided")
)

// locks finds out which records are locked, by themselves or through a master. It
// remembers its answers, since details share their masters.
type locks struct {
	session *Session
	known   map[recordRef]lock
}

func (s *Session) locks() *locks { return &locks{session: s} }

// apply reports whether locks hold against the session's actor.
func (l *locks) apply() bool { return !l.session.Actor.System || l.session.Actor.obeysLocks }

// on returns the lock on a stored record. If data is nil, it reads the record when needed.
func (l *locks) on(ref recordRef, data codec.Record) (found lock, err error) {
	found, known := l.known[ref]
	if known || !l.apply() {
		return found, nil
	}
	if l.known == nil {
		l.known = map[recordRef]lock{}
	}
	l.known[ref] = lock{} // stops the recursion if masters form a cycle
	held, err := ref.lockedAmong(l.session.Tx, []string{ref.id})
	if found.pending = len(held) > 0; !found.pending && err == nil && (len(ref.masters) > 0 || ref.lockedWhen != nil) {
		if data == nil {
			var row query.Row
			row, err = ref.table.Get(l.session.Tx, ref.id)
			data = row.Data
		}
		if err == nil {
			found, err = l.byCondition(ref, data)
		}
		if err == nil && !found.holds() {
			found, err = l.onMasters(ref.object, data)
		}
	}
	l.known[ref] = found
	return found, err
}

// byCondition tests the object's lockedWhen with the system's rights, so that it binds everybody alike. A condition that
// cannot be evaluated does not hold: otherwise nobody could fill in the value that it lacks.
func (l *locks) byCondition(ref recordRef, data codec.Record) (lock, error) {
	if ref.lockedWhen == nil || data == nil {
		return lock{}, nil
	}
	h, err := l.session.system().open(ref.name)
	if err != nil {
		return lock{}, err
	}
	env := &expr.Env{Vars: &expr.RecordVars{Record: h.record(query.NewRow(ref.id, data))}, Now: h.now, Follow: h.follow, Spent: l.session.Spent}
	if holds, err := ref.lockedWhen.Test(env); holds && err == nil {
		return lock{by: ref.object}, h.failure
	}
	return lock{}, h.failure
}

// onMasters returns the lock on one of the masters that a record of o names.
func (l *locks) onMasters(o *object, data codec.Record) (lock, error) {
	for _, f := range o.masters {
		master := objectIn(l.session.Catalog, f.Target())
		for _, id := range idsIn(data.Get(f.slot)) {
			if master == nil {
				break
			}
			if found, err := l.on(recordRef{master, id}, nil); found.holds() || err != nil {
				return found, err
			}
		}
	}
	return lock{}, nil
}

// among returns the ids of the given records of o that are locked.
func (l *locks) among(o *object, records []*Record) (locked []string, err error) {
	if !l.apply() {
		return nil, nil
	}
	ids := make([]string, len(records))
	for i, record := range records {
		ids[i] = record.ID()
	}
	slices.Sort(ids)
	if locked, err = o.lockedAmong(l.session.Tx, ids); err != nil {
		return nil, err
	}
	above, err := l.anyAbove(o, map[*object]bool{})
	if err != nil || !above && o.lockedWhen == nil {
		return locked, err
	}
	for _, record := range records {
		found, err := l.byCondition(recordRef{o, record.ID()}, record.row.Data)
		if err == nil && above && !found.holds() {
			found, err = l.onMasters(o, record.row.Data)
		}
		if err != nil {
			return nil, err
		} else if found.holds() {
			locked = append(locked, record.ID())
		}
	}
	return locked, nil
}

// anyAbove reports whether any record may be locked in the master objects of o, at any depth. Usually none is,
// which saves a list one round trip for each row.
func (l *locks) anyAbove(o *object, seen map[*object]bool) (found bool, err error) {
	for _, f := range o.masters {
		master := objectIn(l.session.Catalog, f.Target())
		if master == nil || seen[master] {
			continue
		}
		if seen[master] = true; master.lockedWhen != nil {
			return true, nil
		}
		all := store.Prefix(master.key(lockSpace))
		all.Expect = 1
		if err = l.session.Tx.Scan(all, func(_, _ []byte) bool { found = true; return false }); !found && err == nil {
			found, err = l.anyAbove(master, seen)
		}
		if found || err != nil {
			break
		}
	}
	return found, err
}

// Locked reports whether a lock keeps the actor from changing a record, and so from adding details to it.
func (s *Session) Locked(r *Record) (bool, error) {
	found, err := s.locks().on(recordRef{r.object, r.ID()}, r.row.Data)
	return found.holds(), err
}

// check refuses a change to a stored record that is locked.
func (l *locks) check(ref recordRef, data codec.Record) error {
	found, err := l.on(ref, data)
	return cmp.Or(err, found.refusal(false))
}

// checkNewMasters refuses to put a record under a master that is locked.
func (p *pending) checkNewMasters() error {
	if !slices.ContainsFunc(p.masters, p.changed) {
		return nil
	}
	found, err := p.session.locks().onMasters(p.object, p.data())
	return cmp.Or(err, found.refusal(true))
}

// locksPerScan is how many lock keys one scan reads before it is cheaper to start a new scan at the next id.
const locksPerScan = 256

// lockedAmong returns the ids whose records have a lock of their own. ids must be sorted.
func (o *object) lockedAmong(tx store.Reader, ids []string) (locked []string, err error) {
	for visited := locksPerScan; visited == locksPerScan && len(ids) > 0 && err == nil; {
		next := o.key(lockSpace, ids[0])
		locks := store.Range{Start: next, End: store.Prefix(o.key(lockSpace, ids[len(ids)-1])).End, Expect: locksPerScan}
		visited = 0
		err = tx.Scan(locks, func(key, _ []byte) bool {
			for bytes.Compare(next, key) <= 0 {
				if bytes.HasPrefix(key, next) {
					locked = append(locked, ids[0])
				}
				if ids = ids[1:]; len(ids) == 0 {
					return false
				}
				next = o.key(lockSpace, ids[0])
			}
			visited++
			return visited < locksPerScan
		})
	}
	return locked, err
}
