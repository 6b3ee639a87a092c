package records

import (
	"bytes"
	"slices"

	"github.com/draftgate/draftgate/internal/base/problem"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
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

// locks finds out which records are locked, by themselves or through a master. It
// remembers its answers, since details share their masters.
type locks struct {
	session *Session
	known   map[recordRef]bool
}

func (s *Session) locks() *locks { return &locks{session: s} }

// apply reports whether locks hold against the session's actor.
func (l *locks) apply() bool { return !l.session.Actor.System || l.session.Actor.obeysLocks }

// cover reports whether a stored record is locked. If data is nil, it reads the record when needed.
func (l *locks) cover(ref recordRef, data codec.Record) (locked bool, err error) {
	locked, known := l.known[ref]
	if known || !l.apply() {
		return locked, nil
	}
	if l.known == nil {
		l.known = map[recordRef]bool{}
	}
	l.known[ref] = false // stops the recursion if masters form a cycle
	held, err := ref.lockedAmong(l.session.Tx, []string{ref.id})
	if locked = len(held) > 0; !locked && err == nil && len(ref.masters) > 0 {
		if data == nil {
			var row query.Row
			row, err = ref.table.Get(l.session.Tx, ref.id)
			data = row.Data
		}
		if err == nil {
			locked, err = l.coverMasters(ref.object, data)
		}
	}
	l.known[ref] = locked
	return locked, err
}

// coverMasters reports whether one of the masters that a record of o names is locked.
func (l *locks) coverMasters(o *object, data codec.Record) (bool, error) {
	for _, f := range o.masters {
		master := objectIn(l.session.Catalog, f.Target())
		for _, id := range idsIn(data.Get(f.slot)) {
			if master == nil {
				break
			}
			if locked, err := l.cover(recordRef{master, id}, nil); locked || err != nil {
				return locked, err
			}
		}
	}
	return false, nil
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
	if possible, err := l.anyAbove(o, map[*object]bool{}); !possible {
		return locked, err
	}
	for _, record := range records {
		if covered, err := l.coverMasters(o, record.row.Data); err != nil {
			return nil, err
		} else if covered {
			locked = append(locked, record.ID())
		}
	}
	return locked, nil
}

// anyAbove reports whether any record is locked in the master objects of o, at any depth. Usually none is,
// which saves a list one round trip for each row.
func (l *locks) anyAbove(o *object, seen map[*object]bool) (found bool, err error) {
	for _, f := range o.masters {
		master := objectIn(l.session.Catalog, f.Target())
		if master == nil || seen[master] {
			continue
		}
		seen[master] = true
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
	return s.locks().cover(recordRef{r.object, r.ID()}, r.row.Data)
}

var (
	errLocked       = problem.Refuse(problem.Conflict, "", "the record is locked while it, or the one that it belongs to, awaits approval; try again once that is decided")
	errLockedOthers = problem.Refuse(problem.Conflict, "", "this would change another record, which is locked while it awaits approval; try again once that is decided")
)

// check refuses a change to a stored record that is locked.
func (l *locks) check(ref recordRef, data codec.Record, refusal error) error {
	if locked, err := l.cover(ref, data); err != nil || !locked {
		return err
	}
	return refusal
}

// checkNewMasters refuses to put a record under a master that is locked.
func (p *pending) checkNewMasters() error {
	if !slices.ContainsFunc(p.masters, p.changed) {
		return nil
	}
	if locked, err := p.session.locks().coverMasters(p.object, p.data()); err != nil || !locked {
		return err
	}
	return errLockedOthers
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
