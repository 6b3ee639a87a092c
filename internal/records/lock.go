package records

import (
	"bytes"

	"github.com/draftgate/draftgate/internal/problem"
	"github.com/draftgate/draftgate/store"
)

// Lock keeps everyone but the system from changing or deleting a record, until
// each holder has unlocked it.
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

func (h *handle) checkUnlocked(id string) error {
	if locked, err := h.lockedAmong([]string{id}); err != nil || len(locked) == 0 {
		return err
	}
	return problem.Refuse(problem.Conflict, "", "the record is locked while it awaits approval; try again once it is decided")
}

// locksPerScan is how many locks are worth passing to save a round trip.
const locksPerScan = 256

// lockedAmong returns those of some sorted ids whose records are locked against the actor.
func (h *handle) lockedAmong(ids []string) (locked []string, err error) {
	if h.session.Actor.System {
		return nil, nil
	}
	for visited := locksPerScan; visited == locksPerScan && len(ids) > 0 && err == nil; {
		next := h.key(lockSpace, ids[0])
		locks := store.Range{Start: next, End: store.Prefix(h.key(lockSpace, ids[len(ids)-1])).End, Expect: locksPerScan}
		visited = 0
		err = h.session.Tx.Scan(locks, func(key, _ []byte) bool {
			for bytes.Compare(next, key) <= 0 {
				if bytes.HasPrefix(key, next) {
					locked = append(locked, ids[0])
				}
				if ids = ids[1:]; len(ids) == 0 {
					return false
				}
				next = h.key(lockSpace, ids[0])
			}
			visited++
			return visited < locksPerScan
		})
	}
	return locked, err
}
