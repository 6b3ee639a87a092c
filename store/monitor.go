package store

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/base/problem"
)

const (
	// trialEvery is the shortest time between trial writes, since anyone may ask for a store's health.
	trialEvery = time.Second
	// trialBytes is the size of a large trial write, too large to fit in the gaps of a store on a full disk.
	trialBytes = 256 << 10
)

var trialKey = Space("!h").Key()

// Monitor is a Store that can tell whether it takes writes.
type Monitor struct {
	Store

	mu sync.Mutex
	// failure is the error of the last failed write. Only a large trial clears it, since a small write can
	// succeed on a full disk.
	failure error
	tried   time.Time
	// trial is closed when the trial in progress ends, and nil if there is none.
	trial chan struct{}
}

// Update implements Store.
func (m *Monitor) Update(ctx context.Context, fn func(Writer) error) error {
	return m.note(m.Store.Update(ctx, fn))
}

// UpdateAlone implements Store.
func (m *Monitor) UpdateAlone(ctx context.Context, fn func(Writer) error) error {
	return m.note(m.Store.UpdateAlone(ctx, fn))
}

func (m *Monitor) note(err error) error {
	if problem.CodeOf(err) == problem.Unavailable {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.failure = err
	}
	return err
}

// Health returns why the store cannot be read or written, or nil. A store whose
// writers merely wait, as behind a long publish, is healthy.
func (m *Monitor) Health(ctx context.Context) error {
	err := m.View(ctx, func(tx Reader) error {
		_, err := CheckFormat(tx)
		return err
	})
	if err != nil {
		return Unavailable("the store cannot be read", err)
	}
	if trial := m.startTrial(); trial != nil {
		select {
		case <-trial:
		case <-time.After(trialEvery):
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.failure
}

// startTrial returns the trial in progress, after starting one if it is due.
func (m *Monitor) startTrial() chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.trial != nil || time.Since(m.tried) < trialEvery {
		return m.trial
	}
	done, large := make(chan struct{}), m.failure != nil
	m.trial = done
	go func() {
		err := m.tryWriting(large)
		m.mu.Lock()
		defer m.mu.Unlock()
		if large || err != nil {
			m.failure = err
		}
		m.trial, m.tried = nil, time.Now()
		close(done)
	}()
	return done
}

func (m *Monitor) tryWriting(large bool) error {
	var err error
	if large {
		filler := make([]byte, trialBytes)
		rand.Read(filler) // so that the database cannot compress it
		err = m.Store.Update(context.Background(), func(tx Writer) error { tx.Put(trialKey, filler); return nil })
	}
	return errors.Join(err, m.Store.Update(context.Background(), func(tx Writer) error { tx.Delete(trialKey); return nil }))
}
