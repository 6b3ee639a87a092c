package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/draftgate/draftgate/store"
)

const createTables = `
SELECT pg_advisory_xact_lock(hashtext('draftgate schema'));
CREATE TABLE IF NOT EXISTS draftgate_kv (k bytea PRIMARY KEY, v bytea NOT NULL);
CREATE TABLE IF NOT EXISTS draftgate_epoch (one boolean PRIMARY KEY DEFAULT true CHECK (one), epoch bigint NOT NULL);
INSERT INTO draftgate_epoch (epoch) VALUES (0) ON CONFLICT DO NOTHING;`

// findTables looks in the first schema only, since a later one may hold another deployment.
const findTables = `SELECT to_regclass(quote_ident(current_schema()) || '.draftgate_epoch') IS NOT NULL`

// Open connects, and creates the tables in a database that has none. No error holds the password.
func Open(ctx context.Context, url string) (*Store, error) { return open(ctx, url, true) }

// OpenExisting is Open that refuses a database without the tables, and leaves it as it is.
func OpenExisting(ctx context.Context, url string) (*Store, error) { return open(ctx, url, false) }

func open(ctx context.Context, url string, create bool) (*Store, error) {
	pool, err := newPool(url)
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool}
	if err = s.prepareTables(ctx, create); err == nil {
		err = s.prepareFormat(ctx)
	}
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("cannot open the database: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return s, nil
}

// prepareTables creates only what is missing, so that a role with no more than data rights can serve.
func (s *Store) prepareTables(ctx context.Context, create bool) error {
	conn, err := s.pool.connect(ctx)
	if err != nil {
		return err
	}
	defer disconnect(conn)
	if err := s.requireOwnSession(ctx, conn); err != nil {
		return err
	}
	if found, err := selectText(ctx, conn, findTables); err != nil || found == "t" {
		return err
	}
	if !create {
		return errors.New("there is no store in it; name the server's database with --database-url")
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	err = conn.Exec(ctx, createTables).Close()
	if database, ok := errors.AsType[*pgconn.PgError](err); ok && database.Code == noPrivilege {
		return errors.New("it has no tables yet, and this role may not create them; start once as a role that may")
	}
	return err
}

// requireOwnSession refuses a pooler that lends one session to several
// connections in turn, which would lose their settings and prepared statements.
func (s *Store) requireOwnSession(ctx context.Context, conn *pgconn.PgConn) error {
	const session = "SELECT pg_backend_pid()"
	own, err := selectText(ctx, conn, session)
	if direct := own == fmt.Sprint(conn.PID()); err != nil || direct || s.pool.Stat().MaxResources() == 1 {
		return err
	}
	second, err := s.pool.connect(ctx)
	if err != nil {
		return err
	}
	defer disconnect(second)
	other, err := selectText(ctx, second, session)
	if err == nil && other == own {
		err = errors.New("its pooler shares sessions between connections; set the pooler's pool_mode to session, or connect to the database itself")
	}
	return err
}

// prepareFormat stamps a new store. It does not write to any other, which may be read-only.
func (s *Store) prepareFormat(ctx context.Context) error {
	isNew := false
	err := s.View(ctx, func(tx store.Reader) (err error) {
		isNew, err = store.CheckFormat(tx)
		return err
	})
	if err != nil || !isNew {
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
