package records

import (
	"sync/atomic"
	"time"
)

// WriteRef names one write of one record.
type WriteRef struct {
	// Stamp is the time of the write in Unix microseconds, made later than the record's last stamp. It is 0 for a
	// write that leaves no history: one in a dry run, or one that only recomputes values for a release or the clock.
	Stamp int64 `json:"stamp,omitzero"`
	// ObjectID is the object's stable id, which survives a rename.
	ObjectID uint64 `json:"object"`
	ID       string `json:"id"`
}

// stamps hands out stamps that grow, so that the order of a server's writes can be told from them.
type stamps struct {
	now  func() time.Time
	last atomic.Int64
}

// maxLead is how far stamps may run ahead of the clock. Past that the clock has been set back, and stamps follow it.
const maxLead = int64(time.Minute / time.Microsecond)

func (s *stamps) next() int64 {
	for now := s.now().UnixMicro(); ; {
		last := s.last.Load()
		next := max(now, last+1)
		if next > now+maxLead {
			next = now
		}
		if s.last.CompareAndSwap(last, next) {
			return next
		}
	}
}

// NextStamp returns a stamp that is later than those of the server's writes so far.
func (s *Service) NextStamp() int64 { return s.stamps.next() }

// NextStamp is Service.NextStamp, but 0 in a session that keeps no history, such as a dry run's.
func (s *Session) NextStamp() int64 {
	if s.stamps == nil || s.Actor.Reader != nil {
		return 0
	}
	return s.stamps.next()
}

// stamp gives a write its stamp, and stores that in the record, where it leads to the record's history.
func (s *Session) stamp(w *Write) {
	if s.stamps == nil || s.Actor.Reader != nil || s.settingUp && w.Reason != Loaded {
		return
	}
	if w.Stamp = max(s.stamps.next(), w.Before.Stamp()+1); w.After != nil {
		w.After = w.After.WithStamp(w.Stamp)
	}
}
