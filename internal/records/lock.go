package records

import (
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
	if h.session.Actor.System {
		return nil
	}
	locks, locked := store.Prefix(h.key(lockSpace, id)), false
	locks.Expect = 1
	if err := h.session.Tx.Scan(locks, func(_, _ []byte) bool { locked = true; return false }); err != nil || !locked {
		return err
	}
	return problem.Refuse(problem.Conflict, "", "the record is locked while it awaits approval; try again once it is decided")
}
