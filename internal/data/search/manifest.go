package search

import (
	"encoding/binary"
	"slices"
	"time"

	"github.com/draftgate/draftgate/store"
)

const (
	manifestSpace store.Space = "xm" // object -> manifest
	queueSpace    store.Space = "xq" // object, the write's stamp, record id -> 1 if the write replaced some text, else 0
)

// manifest is the state of one object's index.
type manifest struct {
	// Version grows with each change. It also numbers new segments.
	Version   uint64 `json:"version"`
	Signature uint64 `json:"signature"`
	// Segments are in use, oldest first. Replaced are in use until the walk ends, and Dropped wait to be deleted.
	Segments []segment `json:"segments,omitzero"`
	Replaced []segment `json:"replaced,omitzero"`
	Dropped  []segment `json:"dropped,omitzero"`

	// Walking is set while all records are being indexed, in the order of their ids, and Cursor is the last one done.
	// Partial is set if those after it are in no segment.
	Walking bool   `json:"walking,omitzero"`
	Partial bool   `json:"partial,omitzero"`
	Cursor  string `json:"cursor,omitzero"`

	// Outdated counts the texts that were changed or deleted since the last walk began, at WalkedAt.
	Outdated int       `json:"outdated,omitzero"`
	WalkedAt time.Time `json:"walkedAt"`
}

func manifestKey(object uint64) []byte { return manifestSpace.Key(store.Ordered(object)) }

func readManifest(tx store.Reader, object uint64) (*manifest, error) {
	return store.GetJSON[manifest](tx, manifestKey(object))
}

func (m *manifest) save(tx store.Writer, object uint64) error {
	next := *m
	next.Version++
	return store.PutJSON(tx, manifestKey(object), &next)
}

// reset empties the index, which is then built anew.
func (m *manifest) reset(signature uint64, now time.Time) {
	*m = manifest{Version: m.Version, Signature: signature, Dropped: slices.Concat(m.Dropped, m.Replaced, m.Segments), Walking: true, Partial: true, WalkedAt: now}
}

// renew begins a walk whose segments will replace the present ones.
func (m *manifest) renew(now time.Time) {
	m.Replaced, m.Segments, m.Walking, m.Cursor, m.Outdated, m.WalkedAt = m.Segments, nil, true, "", 0, now
}

// needsRenewal reports whether old words slow searches down, or have been kept for a day.
func (m *manifest) needsRenewal(now time.Time) bool {
	indexed := 0
	for _, s := range m.Segments {
		indexed += s.Records
	}
	return !m.Walking && (m.Outdated > indexed/3+plenty || m.Outdated > 0 && now.Sub(m.WalkedAt) > 24*time.Hour)
}

// toMerge returns the segments that should become one. Each record is so indexed a few times, while the segments stay few.
func (m *manifest) toMerge() []segment {
	open := slices.DeleteFunc(slices.Clone(m.Segments), func(s segment) bool { return s.Load >= fullLoad*2/3 })
	first, newer := len(open), 0
	for i, s := range slices.Backward(open) {
		if newer+s.Load >= fullLoad {
			return open[i:]
		}
		if newer >= 5*s.Load {
			first = i
		}
		newer += s.Load
	}
	return open[first:]
}

// queuedWrite says that a record's text has changed.
type queuedWrite struct {
	stamp    int64
	id       string
	replaces bool
}

func queuePrefix(object uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 48), queueSpace...), object)
}

func (w queuedWrite) key(object uint64) []byte {
	return append(binary.BigEndian.AppendUint64(queuePrefix(object), uint64(w.stamp)), w.id...)
}

func (w queuedWrite) put(tx store.Writer, object uint64) {
	if w.replaces {
		tx.Put(w.key(object), []byte{1})
	} else {
		tx.Put(w.key(object), []byte{0})
	}
}

// readQueue returns an object's oldest queued writes, or with a limit of 0 all.
func readQueue(tx store.Reader, object uint64, limit int) (writes []queuedWrite, err error) {
	keys := store.Prefix(queuePrefix(object))
	keys.Expect = limit
	err = tx.Scan(keys, func(key, value []byte) bool {
		key = key[len(keys.Start):]
		writes = append(writes, queuedWrite{int64(binary.BigEndian.Uint64(key)), string(key[8:]), value[0] == 1})
		return len(writes) != limit
	})
	return writes, err
}

// idsOf returns the writes' records, in order and each once.
func idsOf(writes []queuedWrite) []string {
	ids := make([]string, len(writes))
	for i, w := range writes {
		ids[i] = w.id
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
