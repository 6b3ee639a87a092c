package postgres

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/puddle/v2"
)

// maxWait is how long a transaction waits for a free connection, or for a lock.
const maxWait = 30 * time.Second

var errNoConnection = errors.New("no connection became free")

// defaultSettings are what each connection sets, unless the URL gives another value.
var defaultSettings = map[string]string{
	// Every statement is a primary-key probe or range. A sequential scan, which the
	// planner prefers while the table is small, would make all writers conflict.
	"enable_seqscan": "off", "enable_bitmapscan": "off", "plan_cache_mode": "force_generic_plan", "jit": "off",
	// A statement that waits for a lock must return before answerTimeout, or the database would seem hung.
	"lock_timeout": "5s",
	// A node that freezes in a transaction must not hold the others up for ever.
	"idle_in_transaction_session_timeout": "5min",
	// If a node's machine vanishes, its connections stay open and keep their locks until the database notices.
	"tcp_keepalives_idle": "10", "tcp_keepalives_interval": "5", "tcp_keepalives_count": "3", "tcp_user_timeout": "25s",
}

type connection = puddle.Resource[*pgconn.PgConn]

// pool is a node's connections to the database.
type pool struct {
	*puddle.Pool[*pgconn.PgConn]
	config   *pgconn.Config
	settings map[string]string
	// readOnly is set while the newest connection cannot write.
	readOnly atomic.Bool
}

func newPool(url string) (*pool, error) {
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		// pgx quotes the URL, and cannot always tell which part of a malformed one is the password.
		return nil, errors.New("the database URL is malformed; write it as postgres://user:password@host:5432/database, with the password percent-encoded")
	}
	size, err := strconv.ParseInt(cmp.Or(config.RuntimeParams["pool_max_conns"], "16"), 10, 32)
	if err != nil || size < 1 {
		return nil, errors.New("pool_max_conns in the database URL must be a positive number")
	}
	delete(config.RuntimeParams, "pool_max_conns")
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 5*time.Second)
	otherServer := func(other *pgconn.FallbackConfig) bool { return other.Host != config.Host || other.Port != config.Port }
	if config.ValidateConnect == nil && slices.ContainsFunc(config.Fallbacks, otherServer) {
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}

	// A pooler refuses settings among the start-up parameters, so they are set by a query.
	p := &pool{config: config, settings: maps.Clone(defaultSettings)}
	maps.Copy(p.settings, config.RuntimeParams)
	config.RuntimeParams = map[string]string{"application_name": cmp.Or(p.settings["application_name"], "draftgate")}
	if options, given := p.settings["options"]; given {
		config.RuntimeParams["options"] = options
		delete(p.settings, "options")
	}
	p.Pool, err = puddle.NewPool(&puddle.Config[*pgconn.PgConn]{MaxSize: int32(size), Constructor: p.connectPrepared, Destructor: disconnect})
	return p, err
}

// connect opens a connection with the settings applied.
func (p *pool) connect(ctx context.Context) (*pgconn.PgConn, error) {
	conn, err := pgconn.ConnectConfig(ctx, p.config)
	if err != nil {
		return nil, err
	}
	query, parameters := []string{"SELECT current_setting('transaction_read_only')"}, [][]byte{}
	for name, setting := range p.settings {
		parameters = append(parameters, []byte(name), []byte(setting))
		query = append(query, "set_config($"+strconv.Itoa(len(parameters)-1)+", $"+strconv.Itoa(len(parameters))+", false)")
	}
	readOnly, err := selectText(ctx, conn, strings.Join(query, ", "), parameters...)
	if err != nil {
		disconnect(conn)
		return nil, err
	}
	// The database is writable again. Older connections lead to a replica, whose readers would miss new writes.
	if wasReadOnly := p.readOnly.Swap(readOnly == "on"); wasReadOnly && readOnly != "on" {
		p.Reset()
	}
	return conn, nil
}

func (p *pool) connectPrepared(ctx context.Context) (*pgconn.PgConn, error) {
	conn, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for s, sql := range statements {
		if _, err := conn.Prepare(ctx, statement(s).name(), sql, nil); err != nil {
			disconnect(conn)
			return nil, err
		}
	}
	return conn, nil
}

// selectText returns the first column of a query that gives one row.
func selectText(ctx context.Context, conn *pgconn.PgConn, query string, parameters ...[]byte) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	result := conn.ExecParams(ctx, query, parameters, nil, nil, nil).Read()
	if result.Err != nil {
		return "", result.Err
	}
	return string(result.Rows[0][0]), nil
}

func disconnect(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed either way
}

// acquire returns a connection. It pings one that has been idle, so that a commit is not sent on a dead
// connection.
func (p *pool) acquire(ctx context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxWait, errNoConnection)
	defer cancel()
	for {
		conn, err := p.Acquire(ctx)
		if err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		if conn.IdleDuration() < time.Second || p.answers(ctx, conn.Value()) {
			return conn, nil
		}
		conn.Destroy()
		if ctx.Err() == nil {
			p.Reset() // the other idle connections are probably dead too, and each would take as long to detect
		}
	}
}

func (p *pool) answers(ctx context.Context, conn *pgconn.PgConn) bool {
	_ = conn.Conn().SetDeadline(time.Now().Add(p.config.ConnectTimeout)) // a closed socket fails the ping
	return conn.Ping(ctx) == nil
}

func release(conn *connection) {
	if pg := conn.Value(); pg.IsClosed() || pg.IsBusy() || pg.TxStatus() != 'I' {
		conn.Destroy()
	} else {
		conn.Release()
	}
}
