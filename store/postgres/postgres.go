// Package postgres is the back end of the store for several nodes: one table of
// keys and values, under serializable transactions.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"

	"github.com/draftgate/draftgate/store"
)

const createTables = `
SELECT pg_advisory_xact_lock(hashtext('draftgate schema'));
CREATE TABLE IF NOT EXISTS draftgate_kv (k bytea PRIMARY KEY, v bytea NOT NULL);
CREATE TABLE IF NOT EXISTS draftgate_epoch (one boolean PRIMARY KEY DEFAULT true CHECK (one), epoch bigint NOT NULL);
INSERT INTO draftgate_epoch (epoch) VALUES (0) ON CONFLICT DO NOTHING;`

const requireTables = `SELECT FROM draftgate_kv LIMIT 0`

// optimisticAttempts is how often a writer races others before it locks them out, so that none starves.
const optimisticAttempts = 2

// Store is a store.Store in a PostgreSQL database, which any number of nodes may share.
type Store struct {
	pool   *puddle.Pool[*pgconn.PgConn]
	copies copies

	roundTrips, retries, waited atomic.Int64
}

// Stats counts the work that a Store has asked of its database.
type Stats struct {
	RoundTrips int64
	// Retries counts the transactions that ran again after a conflict.
	Retries int64
	// Waited is the time spent in round trips.
	Waited time.Duration
}

// Stats returns the counts since Open.
func (s *Store) Stats() Stats {
	return Stats{s.roundTrips.Load(), s.retries.Load(), time.Duration(s.waited.Load())}
}

func (s *Store) countRoundTrip(start time.Time) {
	s.roundTrips.Add(1)
	s.waited.Add(int64(time.Since(start)))
}

// Open connects, and creates the tables in a database that has none. No error holds the password.
func Open(ctx context.Context, url string) (*Store, error) { return open(ctx, url, createTables) }

// OpenExisting is Open that refuses a database without the tables, and leaves it as it is.
func OpenExisting(ctx context.Context, url string) (*Store, error) {
	return open(ctx, url, requireTables)
}

func open(ctx context.Context, url, setUp string) (*Store, error) {
	cfg, err := pgconn.ParseConfig(url)
	if err != nil {
		// pgx quotes the URL, and cannot always tell which part of a malformed one is the password.
		return nil, errors.New("the database URL is malformed; write it as postgres://user:password@host:5432/database, with the password percent-encoded")
	}
	poolSize, err := strconv.ParseInt(cmp.Or(cfg.RuntimeParams["pool_max_conns"], "16"), 10, 32)
	if err != nil || poolSize < 1 {
		return nil, errors.New("pool_max_conns in the database URL must be a positive number")
	}
	delete(cfg.RuntimeParams, "pool_max_conns")
	cfg.ConnectTimeout = cmp.Or(cfg.ConnectTimeout, 5*time.Second)
	// Every statement is a primary-key probe or range. A sequential scan, which the
	// planner prefers while the table is small, would make all writers conflict.
	for name, setting := range map[string]string{
		"application_name": "draftgate", "enable_seqscan": "off", "enable_bitmapscan": "off",
		"plan_cache_mode": "force_generic_plan", "jit": "off",
		// A node that freezes in a transaction must not hold the others up for ever.
		"idle_in_transaction_session_timeout": "5min",
		// One whose machine vanishes closes no connection, and its locks go only once the database notices.
		"tcp_keepalives_idle": "10", "tcp_keepalives_interval": "5", "tcp_keepalives_count": "3", "tcp_user_timeout": "25s",
	} {
		if _, given := cfg.RuntimeParams[name]; !given {
			cfg.RuntimeParams[name] = setting
		}
	}
	pool, err := newPool(cfg, int32(poolSize))
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool}
	if err := s.prepare(ctx, cfg, setUp); err != nil {
		pool.Close()
		return nil, fmt.Errorf("cannot open the database: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return s, nil
}

func (s *Store) prepare(ctx context.Context, cfg *pgconn.Config, setUp string) error {
	conn, err := pgconn.ConnectConfig(ctx, cfg)
	if err != nil {
		return err
	}
	defer disconnect(conn)
	if err := conn.Exec(ctx, setUp).Close(); err != nil {
		if database, ok := errors.AsType[*pgconn.PgError](err); ok && database.Code == undefinedTable {
			return errors.New("there is no store in it; name the server's database with --database-url")
		}
		return err
	}
	return s.Update(ctx, func(tx store.Writer) error {
		isNew, err := store.CheckFormat(tx)
		if isNew {
			store.StampFormat(tx)
		}
		return err
	})
}

// Close waits for open transactions and disconnects.
func (s *Store) Close() error {
	s.pool.Close()
	return nil
}

// View implements store.Store.
func (s *Store) View(ctx context.Context, fn func(store.Reader) error) error {
	return s.retry(ctx, func(conflicts int) (*transaction, error) {
		tx := &transaction{ctx: ctx, store: s, begin: []step{{statement: beginRead}}, usesCopies: conflicts == 0}
		defer tx.end()
		return tx, fn(tx)
	})
}

// Update implements store.Store.
func (s *Store) Update(ctx context.Context, fn func(store.Writer) error) error {
	return s.update(ctx, optimisticAttempts, fn)
}

// UpdateAlone implements store.Store. Other writers wait at their commit until it has ended.
func (s *Store) UpdateAlone(ctx context.Context, fn func(store.Writer) error) error {
	return s.update(ctx, 0, fn)
}

func (s *Store) update(ctx context.Context, optimistic int, fn func(store.Writer) error) error {
	var writes *store.Overlay
	err := s.retry(ctx, func(conflicts int) (*transaction, error) {
		tx := &transaction{ctx: ctx, store: s, begin: []step{{statement: beginWrite}}}
		if conflicts >= optimistic {
			tx.begin = append(tx.begin, step{statement: lockWriters})
		}
		defer tx.end()
		writes = store.NewOverlay(tx)
		if err := fn(writes); err != nil {
			return tx, err
		}
		if err := store.CheckKeys(writes); err != nil {
			return tx, err
		}
		return tx, tx.commit(writes)
	})
	s.copies.distrustBefore(time.Now())
	if err == nil {
		writes.Committed()
	}
	return err
}

// retry runs attempt again after a conflict, and once after a lost connection.
// It goes by the transaction's own error, which the function may have dropped.
func (s *Store) retry(ctx context.Context, attempt func(conflicts int) (*transaction, error)) error {
	reconnected := false
	for conflicts := 0; ctx.Err() == nil; {
		tx, err := attempt(conflicts)
		database, answered := errors.AsType[*pgconn.PgError](tx.err)
		switch {
		case tx.err == nil:
			return err
		case ctx.Err() != nil:
		case errors.Is(tx.err, errStaleCopies), answered && (database.Code == serializationFailure || database.Code == deadlock):
			s.retries.Add(1)
			time.Sleep(rand.N(time.Duration(min(conflicts, 50)+1) * 200 * time.Microsecond))
			conflicts++
		case answered && database.Code == diskFull:
			return store.Unavailable("the database's disk is full, and nothing was saved", tx.err)
		case answered && database.Severity == "ERROR":
			return store.Unavailable("the database refused the request, and nothing was saved", tx.err)
		case tx.commitSent:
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
	undefinedTable       = "42P01"
	diskFull             = "53100"
)
