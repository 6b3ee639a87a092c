// Package postgres is the back end of the store for several nodes: one table of
// keys and values, under serializable transactions.
package postgres

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/draftgate/draftgate/store"
)

// A writer that loses a conflict takes a turn on its keys, which settles those within a node. If it goes on losing,
// for optimisticAttempts and for maxLostTime, it locks all others out, so that none starves.
const (
	optimisticAttempts = 3
	maxLostTime        = 100 * time.Millisecond
)

var errNotItsTurn = errors.New("another writer has its turn on a key")

// Store is a store.Store in a PostgreSQL database, which any number of nodes may share.
type Store struct {
	pool       *pool
	copies     copies
	turns      turns
	log        follower
	background sync.WaitGroup

	roundTrips, retries, locks, waited atomic.Int64
}

// Stats counts the work that a Store has asked of its database.
type Stats struct {
	RoundTrips int64
	// Retries counts the transactions that ran again after a conflict.
	Retries int64
	// Locks counts the transactions that shut all other writers out.
	Locks int64
	// Waited is the time spent in round trips.
	Waited time.Duration
}

// Stats returns the counts since Open.
func (s *Store) Stats() Stats {
	return Stats{s.roundTrips.Load(), s.retries.Load(), s.locks.Load(), time.Duration(s.waited.Load())}
}

func (s *Store) countRoundTrip(start time.Time) {
	s.roundTrips.Add(1)
	s.waited.Add(int64(time.Since(start)))
}

// Close waits for open transactions and disconnects.
func (s *Store) Close() error {
	s.background.Wait()
	s.pool.Close()
	return nil
}

// View implements store.Store.
func (s *Store) View(ctx context.Context, fn func(store.Reader) error) error {
	return s.retry(ctx, func(conflicts int) (*transaction, error) {
		tx := &transaction{ctx: ctx, store: s, begin: []step{{statement: beginRead}}, usesCopies: conflicts == 0, readOnly: true, version: s.log.version.Load()}
		defer tx.end()
		return tx, fn(tx)
	})
}

// Update implements store.Store.
func (s *Store) Update(ctx context.Context, fn func(store.Writer) error) error {
	return s.update(ctx, false, fn)
}

// UpdateAlone implements store.Store. Other writers wait at their commit until it has ended.
func (s *Store) UpdateAlone(ctx context.Context, fn func(store.Writer) error) error {
	return s.update(ctx, true, fn)
}

func (s *Store) update(ctx context.Context, alone bool, fn func(store.Writer) error) error {
	var (
		writes *store.Overlay
		keys   []string
		own    *turn
		lost   time.Duration
	)
	defer func() { s.turns.end(own) }()
	err := s.retry(ctx, func(conflicts int) (*transaction, error) {
		if own == nil && conflicts > 0 && len(keys) > 0 {
			own = s.turns.take(ctx, keys)
		}
		defer func(begun time.Time) { lost += time.Since(begun) }(time.Now())
		tx := &transaction{ctx: ctx, store: s, begin: []step{{statement: beginWrite}}}
		locks := alone || conflicts >= optimisticAttempts && lost > maxLostTime
		if locks {
			s.locks.Add(1)
			tx.begin = append(tx.begin, step{statement: lockWriters})
		}
		if alone {
			tx.begin = append(tx.begin, readEndOfLog)
		}
		defer tx.end()
		writes = store.NewOverlay(tx)
		if err := fn(writes); err != nil {
			return tx, err
		}
		if err := store.CheckKeys(writes); err != nil {
			return tx, err
		}
		if own == nil && !locks {
			keys = keys[:0]
			for key := range writes.Writes {
				keys = append(keys, string(key))
			}
			if tx.err == nil && s.turns.holdsAny(keys) {
				tx.err = errNotItsTurn
			}
		}
		return tx, tx.commit(writes)
	})
	s.turns.end(own)
	own = nil
	s.copies.distrustBefore(time.Now())
	if err == nil {
		writes.Committed()
	}
	return err
}

// retry runs attempt again after a conflict, and once after a lost connection. It decides by the
// transaction's own error, because the caller's function may have dropped that.
func (s *Store) retry(ctx context.Context, attempt func(conflicts int) (*transaction, error)) error {
	reconnected := false
	for conflicts, begun := 0, time.Now(); ctx.Err() == nil; {
		tx, err := attempt(conflicts)
		database, answered := errors.AsType[*pgconn.PgError](tx.err)
		switch {
		case tx.err == nil:
			return err
		case ctx.Err() != nil:
		case errors.Is(tx.err, errStaleCopies), errors.Is(tx.err, errNotItsTurn), answered && (database.Code == serializationFailure || database.Code == deadlock):
			s.retries.Add(1)
			time.Sleep(rand.N(time.Duration(min(conflicts, 4)+1) * 200 * time.Microsecond))
			conflicts++
		case answered && database.Code == lockNotAvailable && time.Since(begun) < maxWait:
		case answered && database.Code == lockNotAvailable, errors.Is(tx.err, errNoConnection):
			return store.Unavailable("the database is too busy, and nothing was saved", tx.err)
		case answered && (database.Code == readOnlyTransaction || database.Code == notOnStandby):
			if reconnected {
				return store.Unavailable("the database is read-only, and nothing was saved", tx.err)
			}
			// After a failover the address may lead to the new primary by now.
			s.pool.Reset()
			reconnected = true
		case answered && database.Code == diskFull:
			return store.Unavailable("the database's disk is full, and nothing was saved", tx.err)
		case answered && database.SeverityUnlocalized == "ERROR":
			return store.Unavailable("the database refused the request, and nothing was saved", tx.err)
		case tx.commitSent:
			s.pool.Reset()
			return store.Unavailable("the database went away while saving, so the change may or may not be stored", tx.err)
		case reconnected:
			return store.Unavailable("the database cannot be reached", tx.err)
		default:
			// After a restart of the database every pooled connection is dead.
			s.pool.Reset()
			reconnected = true
		}
	}
	return ctx.Err()
}

// SQLSTATE codes.
const (
	serializationFailure = "40001"
	deadlock             = "40P01"
	lockNotAvailable     = "55P03"
	readOnlyTransaction  = "25006"
	notOnStandby         = "0A000"
	noPrivilege          = "42501"
	diskFull             = "53100"
)
