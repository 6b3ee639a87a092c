package postgres

import (
	"bytes"
	"context"
	"encoding/binary"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/draftgate/draftgate/store"
)

// A node keeps memos of records, and must hear of every node's writes to them. So each commit that writes records adds
// a row to a log, under its transaction's id. A reader that wants memos first reads the rows that its snapshot shows and
// the node has not seen. Going by snapshots, it misses no transaction that began early and committed late.
//
// The log is in the store's table, after all keys, so that a role with only data rights can keep it. The row under the
// bare prefix holds the id below which rows have been deleted.
const (
	logPrefixSQL = `'\xffffffffffffffffffffffffffffffff'::bytea`
	// keptTransactions is how far back the log reaches, and trimEvery how many of a node's commits pass between trims.
	keptTransactions = 20_000
	trimEvery        = 1000
	// A node that is more than maxUnseen rows behind starts afresh, which is quicker than reading them.
	maxUnseen = 4000
	// maxLoggedRanges bounds a row. A larger commit logs ranges that also hold keys which it did not write.
	maxLoggedRanges = 64
)

var logPrefix = bytes.Repeat([]byte{0xff}, 16)

func logKey(id uint64) []byte { return binary.BigEndian.AppendUint64(slices.Clip(logPrefix), id) }

// readEndOfLog reads where each later writer of records adds its row. One that began before the reading transaction,
// and has read what that changes, must then run again. So no record is written under a catalog that is no longer live.
var readEndOfLog = step{selectLog, [][]byte{logKey(math.MaxInt64), logKey(math.MaxUint64), bigint(1)}, func([][]byte) {}}

// logRow returns the first and last key of each range of the sorted keys, each after its length in 2 bytes.
func logRow(keys [][]byte) (row []byte) {
	for run := range slices.Chunk(keys, (len(keys)+maxLoggedRanges-1)/maxLoggedRanges) {
		for _, key := range [...][]byte{run[0], run[len(run)-1]} {
			row = append(binary.BigEndian.AppendUint16(row, uint16(len(key))), key...)
		}
	}
	return row
}

func cutKey(row []byte) (key, rest []byte) {
	end := 2 + binary.BigEndian.Uint16(row)
	return row[2:end], row[end:]
}

// snapshot says which transactions a reader sees: those below next that are not open.
type snapshot struct {
	// server tells a database from its replica, and from itself before a restart or a restore. Each may reuse ids.
	server string
	next   uint64
	open   []uint64
}

// parseSnapshot reads the form xmin:xmax:xip,xip.
func parseSnapshot(server, text string) snapshot {
	s := snapshot{server: server}
	for i, field := range strings.FieldsFunc(text, func(r rune) bool { return r == ':' || r == ',' }) {
		if id, _ := strconv.ParseUint(field, 10, 64); i == 1 {
			s.next = id
		} else if i > 1 {
			s.open = append(s.open, id)
		}
	}
	return s
}

func (s snapshot) sees(id uint64) bool { return id < s.next && !slices.Contains(s.open, id) }

// isBefore reports whether other sees more. Of two snapshots on one server, one sees all that the other does.
func (s snapshot) isBefore(other snapshot) bool {
	return s.next < other.next || s.next == other.next && len(s.open) > len(other.open)
}

// follower keeps a node's memos true.
type follower struct {
	memos store.Memos
	// version counts the times that seen has advanced. It changes only once the memos know of all that seen shows.
	version atomic.Uint64
	commits atomic.Uint64

	mu   sync.Mutex
	seen snapshot
}

// Memos is for store.MemosOf. A writer has none, since the database must see all that it reads.
func (tx *transaction) Memos() *store.MemoView {
	if tx.memos == nil && tx.readOnly {
		tx.memos = tx.store.log.memos.Between(tx.version, tx.catchUp)
	}
	return tx.memos
}

// catchUp tells the memos of all writes that the transaction sees, and returns a version that has them.
func (tx *transaction) catchUp() (version uint64, ok bool) {
	f := &tx.store.log
	f.mu.Lock()
	before := f.seen
	f.mu.Unlock()

	var now snapshot
	var trimmed uint64
	rows := map[uint64][]byte{}
	named := [][]byte{logPrefix}
	for _, id := range before.open {
		named = append(named, logKey(id))
	}
	keep := func(key, row []byte) {
		if len(key) > len(logPrefix) {
			rows[binary.BigEndian.Uint64(key[len(logPrefix):])] = bytes.Clone(row)
		} else {
			trimmed = binary.BigEndian.Uint64(row)
		}
	}
	at := 0
	err := tx.send(
		step{statement: selectSnapshot, row: func(columns [][]byte) { now = parseSnapshot(string(columns[0]), string(columns[1])) }},
		step{selectKeys, [][]byte{byteaArray(named)}, func(columns [][]byte) {
			if columns[0] != nil {
				keep(named[at], columns[0])
			}
			at++
		}},
		step{selectLog, [][]byte{logKey(before.next), logKey(math.MaxInt64), bigint(maxUnseen)}, func(columns [][]byte) { keep(columns[0], columns[1]) }},
	)
	if err != nil || now.server == "" { // a replica's snapshots do not list what is open
		return 0, false
	}
	// A mark from the future came with a dump of another database.
	wasTrimmed := func(id uint64) bool { return id < trimmed && trimmed <= now.next && now.sees(id) }
	hasGap := len(rows) >= maxUnseen || before.next < trimmed && trimmed <= now.next || slices.ContainsFunc(before.open, wasTrimmed)

	f.mu.Lock()
	defer f.mu.Unlock()
	version = f.version.Load() + 1
	switch {
	case now.server != before.server || now.server != f.seen.server:
		f.memos.WrittenRange(nil, logPrefix, version)
	case !f.seen.isBefore(now):
		return version - 1, true
	case hasGap:
		f.memos.WrittenRange(nil, logPrefix, version)
	default:
		for id, row := range rows {
			for !f.seen.sees(id) && len(row) > 0 {
				var first, last []byte
				first, row = cutKey(row)
				last, row = cutKey(row)
				f.memos.WrittenRange(first, last, version)
			}
		}
	}
	f.seen = now
	f.version.Store(version)
	return version, true
}

// logged trims the log now and then.
func (s *Store) logged() {
	if s.log.commits.Add(1)%trimEvery == trimEvery/10 {
		s.background.Go(func() { s.trimLog(keptTransactions) })
	}
}

// trimLog runs in a transaction of its own, which conflicts with no writer.
func (s *Store) trimLog(kept int) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	conn, err := s.pool.acquire(ctx)
	if err == nil {
		defer release(conn)
		err = s.roundTrip(ctx, conn, step{statement: trimLog, parameters: [][]byte{bigint(kept)}})
	}
	if err != nil {
		slog.Debug("the log of writes will be trimmed later", "error", err)
	}
}
