package codec

import (
	"encoding/binary"
	"hash/crc32"
	"unsafe"

	"github.com/draftgate/draftgate/internal/collation"
	"github.com/draftgate/draftgate/store"
)

// Str returns the text of a text value without copying it, so it lasts only as long as the value.
func (v Value) Str() string { return unsafe.String(unsafe.SliceData(v[1:]), len(v)-1) }

// CompareAsWords is Compare with text in the order of a dictionary.
func CompareAsWords(a, b Value) int {
	if a.Kind() == KindText && b.Kind() == KindText {
		return collation.Compare(a.Str(), b.Str())
	}
	return Compare(a, b)
}

// AppendWordKey is AppendKey for the order of CompareAsWords. The part of a text is
// short and so never exact: its first letters, and a checksum that keeps equal texts
// together. Texts that differ only in case or in the form of their accents share a part.
func (v Value) AppendWordKey(dst []byte) (key []byte, exact bool) {
	if v.Kind() != KindText {
		return v.AppendKey(dst)
	}
	dst = v.AppendLetters(dst)
	// The room after the key holds the folded text for a moment.
	sum := crc32.ChecksumIEEE(collation.AppendFold(dst[len(dst):], v.Str()))
	return binary.BigEndian.AppendUint32(dst, sum), false
}

// AppendLetters appends the start of a text's word key, which alone is in order.
func (v Value) AppendLetters(dst []byte) []byte {
	return append(collation.AppendLetters(append(dst, keyText), v.Str()), 0, 0)
}

// WordKeysFrom returns a range that has the word key of each text that begins with this one.
func (v Value) WordKeysFrom() store.Range {
	return store.Prefix(append([]byte{keyText}, collation.LettersOfPrefix(v.Str())...))
}
