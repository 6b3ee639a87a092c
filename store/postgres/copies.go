package postgres

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/draftgate/draftgate/store"
)

// Every request reads its credential, its user and the catalog's head. A node
// keeps copies of such read-mostly keys, labelled with the epoch: a number that
// each commit which changes one of them replaces. A reader may use the copies
// once a query that began after its request arrived has returned the same epoch,
// so a revocation or a publish on any node holds at once. Concurrent requests
// share that query.
const (
	maxCopies    = 4096
	maxCopyBytes = 4 << 10
)

var errStaleCopies = errors.New("read-mostly keys changed during the transaction")

type epoch struct {
	number string
	mu     sync.RWMutex
	values map[string][]byte
}

type copies struct {
	mu      sync.Mutex
	current *epoch
	// confirmed is the start time of the latest query that returned current.
	confirmed time.Time
	// lastWrite is when this node last wrote; a request must see its own writes.
	lastWrite time.Time
	querying  bool
	next      *epochQuery
}

// epochQuery is a query that has not started yet, so its result is fresh enough for every request that
// waits for it.
type epochQuery struct {
	done  chan struct{}
	epoch *epoch
	err   error
}

type arrivalKey struct{}

// WithArrival marks the start of a request, so that the node's copies are confirmed only once for all its
// transactions.
func WithArrival(ctx context.Context) context.Context {
	return context.WithValue(ctx, arrivalKey{}, time.Now())
}

func (c *copies) distrustBefore(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t.After(c.lastWrite) {
		c.lastWrite = t
	}
}

// of returns the copies for an epoch number. begun is the start time of the query that returned the number.
func (c *copies) of(number string, begun time.Time) *epoch {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.current
	if e == nil || e.number != number {
		e = &epoch{number: number, values: map[string][]byte{}}
	}
	if begun.After(c.confirmed) {
		c.current, c.confirmed = e, begun
	}
	return e
}

func (s *Store) freshEpoch(ctx context.Context) (*epoch, error) {
	c := &s.copies
	c.mu.Lock()
	if arrival, ok := ctx.Value(arrivalKey{}).(time.Time); ok && c.confirmed.After(arrival) && c.confirmed.After(c.lastWrite) {
		defer c.mu.Unlock()
		return c.current, nil
	}
	if c.next == nil {
		c.next = &epochQuery{done: make(chan struct{})}
	}
	query := c.next
	if !c.querying {
		c.querying = true
		go s.queryEpochs()
	}
	c.mu.Unlock()
	select {
	case <-query.done:
		return query.epoch, query.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Store) queryEpochs() {
	for c := &s.copies; ; {
		c.mu.Lock()
		query := c.next
		c.next, c.querying = nil, query != nil
		c.mu.Unlock()
		if query == nil {
			return
		}
		query.epoch, query.err = s.queryEpoch()
		close(query.done)
	}
}

func (s *Store) queryEpoch() (found *epoch, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	begun := time.Now()
	conn, err := s.pool.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release(conn)
	err = s.roundTrip(ctx, conn, step{statement: selectEpoch, row: func(columns [][]byte) { found = s.copies.of(string(columns[0]), begun) }})
	return found, err
}

// confirmEpoch reads the epoch of the transaction's snapshot, and fails the
// transaction if it has already used copies of another.
func (tx *transaction) confirmEpoch(columns [][]byte) {
	if number := string(columns[0]); tx.epoch == nil {
		tx.epoch = tx.store.copies.of(number, time.Time{})
	} else if tx.epoch.number != number {
		tx.err = errStaleCopies
	}
}

// known returns a key's value from the node's copies or from the transaction's earlier reads, if it is there.
func (tx *transaction) known(key []byte) (value []byte, ok bool) {
	if tx.keepsInSeen(key) {
		value, ok = tx.seen.values[string(key)]
		return value, ok && tx.err == nil
	}
	if !store.ReadMostly(key) || tx.err != nil {
		return nil, false
	}
	if tx.epoch == nil {
		if tx.epoch, tx.err = tx.store.freshEpoch(tx.ctx); tx.err != nil {
			return nil, false
		}
	}
	tx.epoch.mu.RLock()
	defer tx.epoch.mu.RUnlock()
	value, ok = tx.epoch.values[string(key)]
	return value, ok
}

func (tx *transaction) keepsInSeen(key []byte) bool {
	return !tx.usesCopies || tx.remembers && !store.ReadMostly(key)
}

func (tx *transaction) remember(key, value []byte) {
	switch {
	case tx.keepsInSeen(key):
		tx.seen.addValue(key, value)
	case store.ReadMostly(key) && len(value) <= maxCopyBytes:
		tx.epoch.mu.Lock()
		defer tx.epoch.mu.Unlock()
		if len(tx.epoch.values) >= maxCopies {
			clear(tx.epoch.values)
		}
		tx.epoch.values[string(key)] = value
	}
}
