package jobs

import (
	"encoding/binary"

	"github.com/go-json-experiment/json"

	"github.com/draftgate/draftgate/store"
)

// joinLine stores a job behind the last of its line. Places are counted in the
// store, so they follow the order of the commits, whatever the nodes' clocks say.
func (q *Queue[T]) joinLine(tx store.Writer, id string, e *entry) error {
	prefix := byLine.Key(q.name, e.Line)
	line := store.Prefix(prefix)
	line.Reverse, line.Expect = true, 1
	err := tx.Scan(line, func(key, _ []byte) bool {
		e.Place = binary.BigEndian.Uint64(key[len(prefix):]) + 1
		return false
	})
	if err != nil {
		return err
	}
	tx.Put(byLine.Key(q.name, e.Line, store.Ordered(e.Place)), []byte(id))
	if e.Place == 0 {
		return q.store(tx, id, e)
	}
	return store.PutJSON(tx, byID.Key(q.name, id), e)
}

// leaveLine frees a job's place, and lets workers find the job that is then first.
func (q *Queue[T]) leaveLine(tx store.Writer, e *entry) error {
	tx.Delete(byLine.Key(q.name, e.Line, store.Ordered(e.Place)))
	ids, err := firstIDs(tx, store.Prefix(byLine.Key(q.name, e.Line)), 1)
	if len(ids) == 0 {
		return err
	}
	first, err := q.load(tx, ids[0])
	if first != nil {
		tx.Put(q.dueKey(ids[0], first), []byte(ids[0]))
	}
	return err
}

// PutAgain stores one batch of the existing jobs again, in the order of their ids, so that they join their
// lines. change may alter each payload. It returns where the next batch starts, or nil.
func (q *Queue[T]) PutAgain(tx store.Writer, from []byte, change func(*T)) (next []byte, err error) {
	prefix := byID.Key(q.name)
	return store.Batch(tx, prefix, from, func(key, raw []byte) error {
		var e entry
		var payload T
		if err := json.Unmarshal(raw, &e); err != nil {
			return err
		}
		if err := json.Unmarshal(e.Payload, &payload); err != nil {
			return err
		}
		change(&payload)
		return q.Put(tx, string(key[len(prefix):len(key)-1]), e.Due, payload)
	})
}
