package query

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/draftgate/draftgate/internal/data/records/codec"
	"github.com/draftgate/draftgate/store"
)

// chunkBytes is the size of the blocks in which a Listing keeps its entries.
const chunkBytes = 256 << 10

// Listing is the ids of all the records that matched, in the order that Find would give. It outlives its transaction.
// It packs each id with the values that it sorts by, and holds nothing else of the record.
type Listing struct {
	order        []Sort
	idDescending bool
	// ranks has, for each sort with an Order, the place of each of its values. An entry holds an index into it.
	ranks [][]int

	// An entry is the id and the values, each after its length, and then the record's size.
	chunks  [][]byte
	entries []entryRef
	sorted  bool
}

type entryRef struct{ chunk, offset uint32 }

// List finds every record that matches.
func (t *Table) List(tx store.Reader, where Cond, order []Sort) (*Listing, error) {
	r := newRanking(order, 0)
	l := &Listing{order: r.order, idDescending: r.idDescending, ranks: make([][]int, len(r.order))}
	distinct := make([]map[string]uint32, len(l.order))
	for i := range distinct {
		distinct[i] = map[string]uint32{}
	}
	var entry []byte
	err := t.Scan(tx, where, func(row Row) bool {
		entry = appendPart(entry[:0], row.ID())
		for i := range l.order {
			v := l.order[i].Column.Read(row)
			if l.order[i].Order != nil {
				index, known := distinct[i][string(v)]
				if !known {
					index = uint32(len(distinct[i]))
					distinct[i][string(v)] = index
				}
				v = binary.BigEndian.AppendUint32(nil, index)
			}
			entry = appendPart(entry, v)
		}
		entry = binary.AppendUvarint(entry, uint64(len(row.Data)))
		l.add(entry)
		return true
	})
	if err != nil {
		return nil, err
	}
	for i := range l.order {
		if l.order[i].Order != nil {
			l.ranks[i] = l.order[i].rank(distinct[i])
		}
	}
	return l, nil
}

// rank gives each value's place, by its index. An Order may read the store, so this cannot wait until the ids are taken.
func (s *Sort) rank(indexes map[string]uint32) []int {
	values := make([]codec.Value, 0, len(indexes))
	for v := range indexes {
		values = append(values, orMissing([]byte(v)))
	}
	s.Order.Learn(values)
	slices.SortFunc(values, s.Compare)
	ranks := make([]int, len(values))
	for place, v := range values {
		ranks[indexes[string(v)]] = place
	}
	return ranks
}

func orMissing(v codec.Value) codec.Value {
	if len(v) == 0 {
		return nil
	}
	return v
}

func appendPart(entry, part []byte) []byte {
	return append(binary.AppendUvarint(entry, uint64(len(part))), part...)
}

func cutPart(entry []byte) (part, rest []byte) {
	length, n := binary.Uvarint(entry)
	return entry[n:][:length], entry[n:][length:]
}

func (l *Listing) add(entry []byte) {
	last := len(l.chunks) - 1
	if last < 0 || len(l.chunks[last])+len(entry) > chunkBytes {
		l.chunks, last = append(l.chunks, nil), last+1
	}
	l.entries = append(l.entries, entryRef{uint32(last), uint32(len(l.chunks[last]))})
	l.chunks[last] = append(l.chunks[last], entry...)
}

func (l *Listing) open(at entryRef) (id, rest []byte) { return cutPart(l.chunks[at.chunk][at.offset:]) }

func (l *Listing) compare(a, b entryRef) int {
	aID, aRest := l.open(a)
	bID, bRest := l.open(b)
	for i := range l.order {
		var x, y []byte
		x, aRest = cutPart(aRest)
		y, bRest = cutPart(bRest)
		var order int
		if ranks := l.ranks[i]; ranks != nil {
			order = cmp.Compare(ranks[binary.BigEndian.Uint32(x)], ranks[binary.BigEndian.Uint32(y)])
		} else {
			order = l.order[i].Compare(orMissing(x), orMissing(y))
		}
		if order != 0 {
			return order
		}
	}
	return directed(bytes.Compare(aID, bID), l.idDescending)
}

// Len is how many ids have not been taken.
func (l *Listing) Len() int { return len(l.entries) }

// Take removes and returns the first n ids, or fewer once their records add up to maxBytes.
// The first call sorts them all, so make it outside the transaction.
func (l *Listing) Take(n, maxBytes int) (ids []string) {
	if !l.sorted {
		slices.SortFunc(l.entries, l.compare)
		l.sorted = true
	}
	for ; len(ids) < n && maxBytes > 0 && len(l.entries) > 0; l.entries = l.entries[1:] {
		id, rest := l.open(l.entries[0])
		for range l.order {
			_, rest = cutPart(rest)
		}
		size, _ := binary.Uvarint(rest)
		ids, maxBytes = append(ids, string(id)), maxBytes-int(size)
	}
	return ids
}
