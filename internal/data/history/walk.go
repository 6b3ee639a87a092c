package history

import (
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/internal/data/records/query"
	"github.com/draftgate/draftgate/store"
)

// Head is a record's last write, with the record if it exists.
type Head struct {
	records.WriteRef
	Stored codec.Record
}

// Heads is Latest for several records, in a few round trips.
func Heads(tx store.Reader, refs []RecordRef) ([]Head, error) {
	heads, ids, tables := make([]Head, len(refs)), map[uint64][]string{}, map[uint64]*query.Table{}
	for _, ref := range refs {
		ids[ref.ObjectID] = append(ids[ref.ObjectID], ref.ID)
	}
	for object, some := range ids {
		tables[object] = query.NewTable(object)
		if err := tables[object].Touch(tx, some); err != nil {
			return nil, err
		}
	}
	var deleted []*Head
	var keys [][]byte
	for i, ref := range refs {
		row, err := tables[ref.ObjectID].Get(tx, ref.ID)
		if err != nil {
			return nil, err
		}
		if heads[i] = (Head{records.WriteRef{Stamp: row.Data.Stamp(), ObjectID: ref.ObjectID, ID: ref.ID}, row.Data}); row.Data == nil {
			deleted, keys = append(deleted, &heads[i]), append(keys, deletedKey(ref.ObjectID, ref.ID))
		}
	}
	stamps, err := tx.GetMany(keys)
	for i, raw := range stamps {
		if raw != nil {
			deleted[i].Stamp = stampIn(raw)
		}
	}
	return heads, err
}

// WalkAll is Walk for several records, back to an instant, with one round trip for each entry of the longest
// history. visit is told the place of the entry's record in heads.
func WalkAll(tx store.Reader, heads []Head, since time.Time, visit func(int, *Entry) error) error {
	var places []int
	var keys [][]byte
	next := func(place int, stamp int64) {
		if ref := heads[place].WriteRef; stamp != 0 && stamp >= since.UnixMicro() {
			ref.Stamp = stamp
			places, keys = append(places, place), append(keys, logKey(ref))
		}
	}
	for place, head := range heads {
		next(place, head.Stamp)
	}
	var d decoder
	for len(keys) > 0 {
		raws, err := tx.GetMany(keys)
		if err != nil {
			return err
		}
		visited, visitedKeys := places, keys
		places, keys = nil, nil
		for i, raw := range raws {
			if raw == nil {
				continue
			}
			ref := heads[visited[i]].WriteRef
			ref.Stamp = stampIn(visitedKeys[i][len(logSpace):])
			e := d.decode(ref, raw)
			if err := visit(visited[i], e); err != nil {
				return err
			}
			next(visited[i], e.Previous)
		}
	}
	return nil
}
