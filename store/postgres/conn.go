package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// The store uses pgconn, the layer under pgx. Its few statements take and return only bytes, and pgx's
// type conversions would add 3 MB to every server.

// statement is an index into statements, the SQL that each connection prepares.
type statement int

const (
	beginRead statement = iota
	beginWrite
	lockWriters
	commit
	rollback
	selectKeys
	selectRange
	selectRangeBackwards
	deleteKeys
	putKeys
	selectEpoch
	advanceEpoch
	selectSnapshot
	selectLog
	addToLog
	trimLog
)

// selectRangeSQL gives NULL for a large value, so that a page has a bounded size. The scan fetches those that it reaches.
const selectRangeSQL = "SELECT k, CASE WHEN octet_length(v) <= 16384 THEN v END FROM draftgate_kv WHERE k >= $1 AND k < $2 ORDER BY "

var statements = [...]string{
	beginRead:  "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
	beginWrite: "BEGIN ISOLATION LEVEL SERIALIZABLE",
	// LOCK takes no snapshot, so the transaction sees all that committed while it waited.
	lockWriters:          "LOCK TABLE draftgate_kv IN EXCLUSIVE MODE",
	commit:               "COMMIT",
	rollback:             "ROLLBACK",
	selectKeys:           "SELECT (SELECT v FROM draftgate_kv WHERE k = wanted) FROM unnest($1::bytea[]) WITH ORDINALITY AS keys(wanted, n) ORDER BY n",
	selectRange:          selectRangeSQL + "k LIMIT $3",
	selectRangeBackwards: selectRangeSQL + "k DESC LIMIT $3",
	deleteKeys:           "DELETE FROM draftgate_kv WHERE k = ANY($1::bytea[])",
	putKeys:              "INSERT INTO draftgate_kv SELECT * FROM unnest($1::bytea[], $2::bytea[]) ON CONFLICT (k) DO UPDATE SET v = excluded.v",
	selectEpoch:          "SELECT epoch FROM draftgate_epoch WHERE one",
	// Not a counter, which would repeat after the database is restored to an earlier time.
	advanceEpoch: "UPDATE draftgate_epoch SET epoch = (random() * 9e18)::bigint WHERE one",

	selectSnapshot: "SELECT CASE WHEN pg_is_in_recovery() THEN '' ELSE pg_postmaster_start_time()::text END, txid_current_snapshot()::text",
	selectLog:      "SELECT k, v FROM draftgate_kv WHERE k >= $1 AND k < $2 ORDER BY k LIMIT $3",
	addToLog:       "INSERT INTO draftgate_kv VALUES (" + logPrefixSQL + " || int8send(txid_current()), $1) ON CONFLICT (k) DO UPDATE SET v = excluded.v",
	// The mark never goes back, unless it is from the future.
	trimLog: `WITH edge AS (SELECT int8send(greatest(txid_current() - $1::bigint, 0)) AS id),
		old AS (DELETE FROM draftgate_kv WHERE k > ` + logPrefixSQL + ` AND k < ` + logPrefixSQL + ` || (SELECT id FROM edge))
		INSERT INTO draftgate_kv AS mark SELECT ` + logPrefixSQL + `, id FROM edge
		ON CONFLICT (k) DO UPDATE SET v = excluded.v WHERE mark.v < excluded.v OR mark.v > int8send(txid_current())`,
}

func (s statement) name() string { return string(rune('a' + s)) }

// step is a statement with its parameters in binary form. If it gives rows, each
// goes to row, whose slices are valid only during the call.
type step struct {
	statement  statement
	parameters [][]byte
	row        func(columns [][]byte)
}

var binaryFormat = []int16{1}

func bigint(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// byteaArray encodes a one-dimensional bytea[] with no nulls.
func byteaArray(elements [][]byte) (array []byte) {
	const dimensions, hasNulls, byteaType, firstIndex = 1, 0, 17, 1
	for _, n := range [...]int{dimensions, hasNulls, byteaType, len(elements), firstIndex} {
		array = binary.BigEndian.AppendUint32(array, uint32(n))
	}
	for _, element := range elements {
		array = append(binary.BigEndian.AppendUint32(array, uint32(len(element))), element...)
	}
	return array
}

const (
	// answerTimeout is how long the database may be silent before it counts as hung. A statement that
	// waits for a lock returns sooner, because of lock_timeout.
	answerTimeout = 15 * time.Second
	// bytesPerSecond is the slowest transfer that does not count as hung.
	bytesPerSecond = 1 << 20
)

// roundTrip sends the steps together, and reads their results.
func (s *Store) roundTrip(ctx context.Context, conn *connection, steps ...step) error {
	begun, transferred := time.Now(), 0
	defer s.countRoundTrip(begun)
	allow := func(values [][]byte) {
		before := transferred / bytesPerSecond
		for _, v := range values {
			transferred += len(v)
		}
		if seconds := transferred / bytesPerSecond; seconds > before || values == nil {
			_ = conn.Value().Conn().SetDeadline(begun.Add(answerTimeout + time.Duration(seconds)*time.Second)) // a closed socket fails below
		}
	}
	allow(nil)
	pipeline := conn.Value().StartPipeline(ctx)
	for _, step := range steps {
		if step.parameters != nil {
			allow(step.parameters)
		}
		pipeline.SendQueryPrepared(step.statement.name(), step.parameters, binaryFormat, binaryFormat)
	}
	err := pipeline.Sync()
	for i := 0; err == nil && i < len(steps); i++ {
		var result any
		result, err = pipeline.GetResults()
		if rows, ok := result.(*pgconn.ResultReader); ok && err == nil {
			for rows.NextRow() {
				allow(rows.Values())
				steps[i].row(rows.Values())
			}
			_, err = rows.Close()
		}
	}
	return errors.Join(err, pipeline.Close())
}
