package bolt

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"syscall"
	"time"

	"go.etcd.io/bbolt"

	"github.com/draftgate/draftgate/store"
)

// maxGroupTime limits how long a commit takes on more writers, so that slow writers at the back do not
// delay the quick ones at the front.
const maxGroupTime = 50 * time.Millisecond

// update is one caller's transaction on its way to a commit.
type update struct {
	ctx   context.Context
	fn    func(store.Writer) error
	alone bool

	writes *store.Overlay
	err    error
	done   chan struct{}
}

// Update implements store.Store. Writers that arrive during one commit share the
// next, so there is no timer, and a lone writer waits for nothing but its fsync.
func (s *Store) Update(ctx context.Context, fn func(store.Writer) error) error {
	return s.submit(&update{ctx: ctx, fn: fn})
}

// UpdateAlone implements store.Store.
func (s *Store) UpdateAlone(ctx context.Context, fn func(store.Writer) error) error {
	return s.submit(&update{ctx: ctx, fn: fn, alone: true})
}

func (s *Store) submit(u *update) error {
	u.done = make(chan struct{})
	s.mu.Lock()
	s.waiting = append(s.waiting, u)
	if !s.committing {
		s.committing = true
		go s.commitWaiting()
	}
	s.mu.Unlock()
	<-u.done
	if u.err == nil {
		u.writes.Committed()
	}
	return u.err
}

func (s *Store) commitWaiting() {
	for first := s.next(true); first != nil; first = s.next(true) {
		group, err := s.commit(first)
		for _, u := range group {
			// Fail the refused updates too, since a refusal may depend on writes that were just lost.
			if err != nil {
				u.err = commitFailure(err)
			}
			close(u.done)
		}
	}
}

// next takes the first waiting update, unless it cannot join a group in progress.
func (s *Store) next(opensGroup bool) *update {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) == 0 {
		s.committing = !opensGroup
		return nil
	}
	u := s.waiting[0]
	if u.alone && !opensGroup {
		return nil
	}
	s.waiting[0] = nil
	s.waiting = s.waiting[1:]
	return u
}

// commit runs first and the updates waiting behind it in one bbolt transaction.
func (s *Store) commit(first *update) (group []*update, err error) {
	group = []*update{first}
	defer recoverInto(&err)
	tx, err := s.db.Begin(true)
	if err != nil {
		return group, err
	}
	defer func() { _ = tx.Rollback() }() // fails only after Commit
	bucket, err := tx.CreateBucketIfNotExists(bucketName)
	if err != nil {
		return group, err
	}
	bucket.FillPercent = 0.9 // most keys are appended, so full pages stay full
	changed := false
	for u, start := first, time.Now(); ; {
		if u.err = u.run(bucket); u.err == nil {
			changed = changed || u.writes.Len() > 0
			if err := s.apply(u.writes, bucket); err != nil {
				return group, err
			}
		}
		if u.alone || time.Since(start) > maxGroupTime {
			break
		}
		if u = s.next(false); u == nil {
			break
		}
		group = append(group, u)
	}
	if !changed {
		return group, nil
	}
	return group, tx.Commit()
}

// run calls the function in an overlay, so that its failure does not affect the rest of the group.
func (u *update) run(bucket *bbolt.Bucket) (err error) {
	defer recoverInto(&err)
	if err := u.ctx.Err(); err != nil {
		return err
	}
	u.writes = store.NewOverlay(reader{bucket})
	if err := u.fn(u.writes); err != nil {
		return err
	}
	return store.CheckKeys(u.writes)
}

func (s *Store) apply(writes *store.Overlay, bucket *bbolt.Bucket) (err error) {
	version := uint64(bucket.Tx().ID())
	for key, value := range writes.Writes {
		s.memos.Written(key, version)
		if value == nil {
			err = bucket.Delete(key)
		} else {
			err = bucket.Put(key, value)
		}
		if err != nil {
			break
		}
	}
	return err
}

func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("panic in a transaction: %v\n%s", cause, debug.Stack())
	}
}

func commitFailure(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return store.Unavailable("the server's disk is full, and nothing was saved", err)
	}
	return store.Unavailable("the store could not save the change", err)
}
