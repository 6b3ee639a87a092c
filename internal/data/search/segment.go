package search

import (
	"encoding/binary"
	"math"
	"sort"

	"github.com/draftgate/draftgate/store"
)

const (
	pieceSpace store.Space = "xp" // object, segment, number -> a piece of the segment

	// A segment's first piece is its directory, which gives the last word and the piece of each block of words. Its
	// records' ids come next, and then the blocks and the long lists of postings.
	directoryPiece = 0
	firstIDPiece   = 1
	idsInPiece     = 128

	maxSegmentRecords = 1 << 16
	// maxWordBytes is where a word is cut in the index.
	maxWordBytes = 40
)

// segment is the index of some records. It is written once, and never changes.
type segment struct {
	ID     uint64 `json:"id"`
	Pieces int    `json:"pieces"`
	// Records are numbered from 0, and Bytes is the length of their text.
	Records int `json:"records"`
	Bytes   int `json:"bytes"`
	// Load is a measure of the time and memory that building it takes.
	Load int `json:"load"`
}

func piecePrefix(object uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, len(pieceSpace)+20), pieceSpace...), object)
}

func (s segment) pieceKey(object uint64, piece int) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(piecePrefix(object), s.ID), uint32(piece))
}

func (s segment) remove(tx store.Writer, object uint64) {
	for piece := range s.Pieces {
		tx.Delete(s.pieceKey(object, piece))
	}
}

// table is a list of keys with values that is read in place. Each entry is the length of its key as a byte, the key
// and the value. Then come the end of each entry, and their number, in 4 bytes each.
type table []byte

func (t table) len() int { return int(binary.LittleEndian.Uint32(t[len(t)-4:])) }

func (t table) entry(i int) (key, value []byte) {
	ends := t[len(t)-4-4*t.len():]
	var start uint32
	if i > 0 {
		start = binary.LittleEndian.Uint32(ends[4*i-4:])
	}
	entry := t[start:binary.LittleEndian.Uint32(ends[4*i:])]
	return entry[1 : 1+entry[0]], entry[1+entry[0]:]
}

// seek returns the position of the first key that is not less than the given one.
func (t table) seek(key []byte) int {
	return sort.Search(t.len(), func(i int) bool {
		at, _ := t.entry(i)
		return string(at) >= string(key)
	})
}

// tableWriter makes tables.
type tableWriter struct{ entries, ends []byte }

func (w *tableWriter) add(key string, value []byte) {
	w.entries = append(append(append(w.entries, byte(len(key))), key...), value...)
	w.ends = binary.LittleEndian.AppendUint32(w.ends, uint32(len(w.entries)))
}

func (w *tableWriter) size() int { return len(w.entries) + len(w.ends) }

// finish returns the table, and leaves the writer empty.
func (w *tableWriter) finish() table {
	t := append(append(make([]byte, 0, w.size()+4), w.entries...), w.ends...)
	t = binary.LittleEndian.AppendUint32(t, uint32(len(w.ends)/4))
	w.entries, w.ends = w.entries[:0], w.ends[:0]
	return t
}

// A block's key is a word, a zero byte and the position of a field in 2 bytes. Its value is the word's postings in
// that field, or the number of the piece that holds them. That takes 3 bytes, which tells the two apart.
const (
	fieldBytes   = 3
	pointerBytes = 3
)

func appendWordKey(key, word []byte, field int) []byte {
	return append(append(key, cutWord(word)...), 0, byte(field>>8), byte(field))
}

func cutWord(word []byte) []byte { return word[:min(len(word), maxWordBytes)] }

func splitWordKey(key []byte) (word []byte, field int) {
	return key[:len(key)-fieldBytes], int(binary.BigEndian.Uint16(key[len(key)-2:]))
}

func pointerTo(piece int) []byte { return []byte{byte(piece >> 16), byte(piece >> 8), byte(piece)} }

func pieceAt(pointer []byte) int { return int(pointer[0])<<16 | int(pointer[1])<<8 | int(pointer[2]) }

// postings lists the occurrences of a word, by record. Each is the record's number in 2 bytes, the class of its
// length, and the tag of the next word. The methods read the first.
type postings []byte

const postingBytes = 4

func (p postings) number() uint16 { return binary.LittleEndian.Uint16(p) }
func (p postings) length() byte   { return p[2] }
func (p postings) next() byte     { return p[3] }

// classOfLength rounds a length up to a square, so a score from the index is never above the record's own.
func classOfLength(length int) byte {
	return byte(min(math.Ceil(math.Sqrt(float64(length)*classesPerSquare)), math.MaxUint8))
}

func longestOfClass(class byte) float64 { return float64(class) * float64(class) / classesPerSquare }

// classesPerSquare makes the last class begin at 16 KB.
const classesPerSquare = 4
