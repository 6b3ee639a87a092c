package postgres

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/draftgate/draftgate/store"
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
	begin []step
	conn  *connection
	// err is the first failure of the database; every later step repeats it.
	err        error
	commitSent bool

	seen seen
	// usesCopies lets a reader take read-mostly keys from the node's copies of epoch.
	usesCopies bool
	epoch      *epoch
	// remembers makes a reader that uses copies fill seen too.
	remembers bool

	// readOnly is set for a reader, whose snapshot shows at least the writes of a version of the node's memos.
	readOnly bool
	version  uint64
	memos    *store.MemoView
}

// Remember implements store.Remember.
func (tx *transaction) Remember() { tx.remembers = true }

// send runs the steps in one round trip.
func (tx *transaction) send(steps ...step) error {
	if tx.err != nil {
		return tx.err
	}
	if tx.conn == nil {
		if tx.conn, tx.err = tx.store.pool.acquire(tx.ctx); tx.err != nil {
			return tx.err
		}
		if tx.usesCopies {
			tx.begin = append(tx.begin, step{statement: selectEpoch, row: tx.confirmEpoch})
		}
		steps = append(tx.begin, steps...)
	}
	tx.commitSent = steps[len(steps)-1].statement == commit
	if err := tx.store.roundTrip(tx.ctx, tx.conn, steps...); err != nil {
		tx.err = err
	}
	return tx.err
}

func (tx *transaction) end() {
	if tx.conn == nil {
		return
	}
	if pg := tx.conn.Value(); !pg.IsClosed() && !pg.IsBusy() && pg.TxStatus() != 'I' {
		_ = tx.store.roundTrip(tx.ctx, tx.conn, step{statement: rollback}) // release drops a connection on which this failed
	}
	release(tx.conn)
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
	next := 0
	err := tx.send(step{selectKeys, [][]byte{byteaArray(missing)}, func(columns [][]byte) {
		values[places[next]] = bytes.Clone(columns[0])
		next++
	}})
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
	statement := selectRange
	if r.Reverse {
		statement = selectRangeBackwards
	}
	start, end := append([]byte{}, r.Start...), r.End
	if end == nil || bytes.Compare(end, logPrefix) > 0 {
		end = logPrefix
	}
	if rows, known := tx.seen.rangeOf(start, end); known && !r.Reverse && tx.err == nil {
		for _, row := range rows {
			if r.Contains(row[0]) && !visit(row[0], row[1]) {
				break
			}
		}
		return tx.err
	}
	var page [][2][]byte
	for limit := min(cmp.Or(r.Expect, firstPageRows), maxPageRows); ; {
		page = page[:0]
		size, whole := 0, true
		err := tx.send(step{statement, [][]byte{start, end, bigint(limit)}, func(columns [][]byte) {
			row, keyBytes := slices.Concat(columns...), len(columns[0])
			value := row[keyBytes:]
			if columns[1] == nil {
				value, whole = nil, false
			}
			page, size = append(page, [2][]byte{row[:keyBytes:keyBytes], value}), size+len(row)
		}})
		if err != nil {
			return err
		}
		if whole && len(page) < limit && size <= maxSeenRangeBytes && !r.Reverse && (!tx.usesCopies || tx.remembers) {
			tx.seen.addRange(start, end, page)
		}
		for i := range page {
			if page[i][1] == nil {
				if err := tx.fetchLarge(page[i:]); err != nil {
					return err
				}
			}
			if !visit(page[i][0], page[i][1]) {
				return tx.err
			}
			if !whole {
				page[i][1] = nil // so that the large values do not pile up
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

// fetchLarge fills in the first few values that a page came without.
func (tx *transaction) fetchLarge(page [][2][]byte) error {
	const atOnce = 8
	var keys [][]byte
	var values []*[]byte
	for i := 0; i < len(page) && len(keys) < atOnce; i++ {
		if page[i][1] == nil {
			keys, values = append(keys, page[i][0]), append(values, &page[i][1])
		}
	}
	return tx.send(step{selectKeys, [][]byte{byteaArray(keys)}, func(columns [][]byte) {
		*values[0], values = bytes.Clone(columns[0]), values[1:]
	}})
}

func (tx *transaction) commit(writes *store.Overlay) error {
	if tx.err != nil || writes.Len() == 0 && tx.conn == nil {
		return tx.err
	}
	var keys, values, deleted, logged [][]byte
	flush := func() (steps []step) {
		if len(deleted) > 0 {
			steps = append(steps, step{statement: deleteKeys, parameters: [][]byte{byteaArray(deleted)}})
		}
		if len(keys) > 0 {
			steps = append(steps, step{statement: putKeys, parameters: [][]byte{byteaArray(keys), byteaArray(values)}})
		}
		keys, values, deleted = nil, nil, nil
		return steps
	}
	changesCopies := false
	for key, value := range writes.Writes {
		changesCopies = changesCopies || store.ReadMostly(key)
		if store.HasMemos(key) {
			logged = append(logged, key)
		}
		if value == nil {
			deleted = append(deleted, key)
		} else {
			keys, values = append(keys, key), append(values, value)
		}
		if len(keys)+len(deleted) == flushRows && tx.send(flush()...) != nil {
			return tx.err
		}
	}
	steps := flush()
	if changesCopies {
		steps = append(steps, step{statement: advanceEpoch})
	}
	if len(logged) > 0 {
		steps = append(steps, step{statement: addToLog, parameters: [][]byte{logRow(logged)}})
		defer tx.store.logged()
	}
	return tx.send(append(steps, step{statement: commit})...)
}
