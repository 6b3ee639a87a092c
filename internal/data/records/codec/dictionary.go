package codec

import (
	"encoding/binary"
	"hash/crc32"
	"unsafe"

	"github.com/draftgate/draftgate/internal/base/collation"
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

// AppendWordKey is like AppendKey, but for the order of CompareAsWords. The key part of a text is never
// exact: it holds only the first letters, and a checksum that keeps equal texts together. Texts that
// differ only in case or in the encoding of their accents get the same part.
func (v Value) AppendWordKey(dst []byte) (key []byte, exact bool) {
	if v.Kind() != KindText {
		return v.AppendKey(dst)
	}
	dst = v.AppendLetters(dst)
	// The spare capacity of dst serves as a scratch buffer for the folded text.
	sum := crc32.ChecksumIEEE(collation.AppendFold(dst[len(dst):], v.Str()))
	return binary.BigEndian.AppendUint32(dst, sum), false
}

// AppendLetters appends a text's word key without the checksum. Only this part of the key sorts in order.
func (v Value) AppendLetters(dst []byte) []byte {
	return append(collation.AppendLetters(append(dst, keyText), v.Str()), 0, 0)
}

// WordKeysFrom returns a range that contains the word key of every text that begins with v.
func (v Value) WordKeysFrom() store.Range {
	return store.Prefix(append([]byte{keyText}, collation.LettersOfPrefix(v.Str())...))
}
