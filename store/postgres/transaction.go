package postgres

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/draftgate/draftgate/store"
)

var (
	beginRead  = []string{"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}
	beginWrite = []string{"BEGIN ISOLATION LEVEL SERIALIZABLE"}
	// LOCK takes no snapshot, so the transaction sees all that committed while it waited.
	beginWriteAlone = []string{beginWrite[0], "LOCK TABLE draftgate_kv IN EXCLUSIVE MODE"}
)

const (
	firstPageRows = 128
	maxPageRows   = 16 << 10
	pageBytes     = 2 << 20
	flushRows     = 8 << 10
)

// transaction takes a connection only when it must, and sends its BEGIN and its
// COMMIT in the same round trips as its first read and its writes.
type transaction struct {
	ctx   context.Context
	store *Store
	begin []string
	conn  *pgxpool.Conn
	// err is the first failure of the database; every later step repeats it.
	err        error
	commitSent bool

	// read remembers the few keys that every layer asks for again.
	read map[string][]byte
	// usesCopies lets a reader take read-mostly keys from the node's copies of epoch.
	usesCopies bool
	epoch      *epoch
}

// send runs the batch that fill builds, in one round trip.
func (tx *transaction) send(fill func(*pgx.Batch)) error {
	if tx.err != nil {
		return tx.err
	}
	batch := new(pgx.Batch)
	if tx.conn == nil {
		if tx.conn, tx.err = tx.store.pool.Acquire(tx.ctx); tx.err != nil {
			return tx.err
		}
		for _, statement := range tx.begin {
			batch.Queue(statement)
		}
		if tx.usesCopies {
			batch.Queue(selectEpoch).QueryRow(tx.confirmEpoch)
		}
	}
	fill(batch)
	defer tx.store.countRoundTrip(time.Now())
	tx.err = tx.conn.SendBatch(tx.ctx, batch).Close()
	return tx.err
}

func (tx *transaction) end() {
	if tx.conn == nil {
		return
	}
	if tx.conn.Conn().PgConn().TxStatus() != 'I' {
		start := time.Now()
		_, _ = tx.conn.Exec(tx.ctx, "ROLLBACK") // Release closes a connection on which this failed
		tx.store.countRoundTrip(start)
	}
	tx.conn.Release()
}

// Get implements store.Reader.
func (tx *transaction) Get(key []byte) ([]byte, error) {
	values, err := tx.GetMany([][]byte{key})
	if err != nil {
		return nil, err
	}
	return values[0], nil
}

// GetMany implements store.Reader.
func (tx *transaction) GetMany(keys [][]byte) ([][]byte, error) {
	values := make([][]byte, len(keys))
	var missing [][]byte
	var places []int
	for i, key := range keys {
		var known bool
		if values[i], known = tx.known(key); !known {
			missing, places = append(missing, key), append(places, i)
		}
	}
	if len(missing) == 0 {
		return values, tx.err
	}
	err := tx.send(func(batch *pgx.Batch) {
		batch.Queue("SELECT (SELECT v FROM draftgate_kv WHERE k = wanted) FROM unnest($1::bytea[]) WITH ORDINALITY AS keys(wanted, n) ORDER BY n", missing).Query(func(rows pgx.Rows) error {
			for i := 0; rows.Next(); i++ {
				values[places[i]] = bytes.Clone(rows.RawValues()[0])
			}
			return rows.Err()
		})
	})
	if err != nil {
		return nil, err
	}
	for i, key := range missing {
		tx.remember(key, values[places[i]])
	}
	return values, nil
}

// Scan implements store.Reader. It fetches pages of growing size rather than one
// stream, which leaves the connection free for visit's own reads.
func (tx *transaction) Scan(r store.Range, visit func(key, value []byte) bool) error {
	statement := "SELECT k, v FROM draftgate_kv WHERE k >= $1 AND k < $2 ORDER BY k LIMIT $3"
	if r.Reverse {
		statement = "SELECT k, v FROM draftgate_kv WHERE k >= $1 AND k < $2 ORDER BY k DESC LIMIT $3"
	}
	start, end := append([]byte{}, r.Start...), r.End
	if end == nil {
		end = bytes.Repeat([]byte{0xff}, store.MaxKeyBytes+1)
	}
	var page [][2][]byte
	for limit := min(cmp.Or(r.Expect, firstPageRows), maxPageRows); ; {
		page = page[:0]
		size := 0
		err := tx.send(func(batch *pgx.Batch) {
			batch.Queue(statement, start, end, limit).Query(func(rows pgx.Rows) error {
				for rows.Next() {
					key, value := rows.RawValues()[0], rows.RawValues()[1]
					row := slices.Concat(key, value)
					page, size = append(page, [2][]byte{row[:len(key):len(key)], row[len(key):]}), size+len(row)
				}
				return rows.Err()
			})
		})
		if err != nil {
			return err
		}
		for _, row := range page {
			if !visit(row[0], row[1]) {
				return tx.err
			}
		}
		if len(page) < limit {
			return tx.err
		}
		if last := page[len(page)-1][0]; r.Reverse {
			end = last
		} else {
			start = append(last, 0)
		}
		limit = max(1, min(8*limit, maxPageRows, pageBytes*len(page)/size))
	}
}

func (tx *transaction) commit(writes *store.Overlay) error {
	if writes.Len() == 0 && tx.conn == nil {
		return tx.err
	}
	var keys, values, deleted [][]byte
	flush := func(batch *pgx.Batch) {
		if len(deleted) > 0 {
			batch.Queue("DELETE FROM draftgate_kv WHERE k = ANY($1)", deleted)
		}
		if len(keys) > 0 {
			batch.Queue("INSERT INTO draftgate_kv SELECT * FROM unnest($1::bytea[], $2::bytea[]) ON CONFLICT (k) DO UPDATE SET v = excluded.v", keys, values)
		}
		keys, values, deleted = nil, nil, nil
	}
	changesCopies := false
	for key, value := range writes.Writes {
		changesCopies = changesCopies || store.ReadMostly(key)
		if value == nil {
			deleted = append(deleted, key)
		} else {
			keys, values = append(keys, key), append(values, value)
		}
		if len(keys)+len(deleted) == flushRows && tx.send(flush) != nil {
			return tx.err
		}
	}
	return tx.send(func(batch *pgx.Batch) {
		flush(batch)
		if changesCopies {
			batch.Queue(advanceEpoch)
		}
		batch.Queue("COMMIT")
		tx.commitSent = true
	})
}
