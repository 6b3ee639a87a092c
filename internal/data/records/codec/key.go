package codec

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
)

// A key part starts with a byte that sorts as its kind does.
const (
	keyNull     = 0x01
	keyBool     = 0x02 // plus 1 for true
	keyNegative = 0x10
	keyZero     = 0x11
	keyPositive = 0x12
	keyInstant  = 0x20
	keyText     = 0x30
	keyList     = 0x40
	keyOther    = 0x50
)

// MaxPartBytes is the length at which a key part is cut. A digest of the whole part is then appended.
const MaxPartBytes = 100

const partDigestBytes = 16

// AppendKey appends the value as a part of an index key. No part is a prefix of another. Parts sort in the
// order of Compare, except that two parts which were cut (exact is false) and begin alike may sort either
// way.
func (v Value) AppendKey(dst []byte) (key []byte, exact bool) {
	start := len(dst)
	switch v.Kind() {
	case KindNull:
		dst = append(dst, keyNull)
	case KindBool:
		dst = append(dst, keyBool+v[0]-tagFalse)
	case KindNumber:
		dst = v.appendNumberKey(dst)
	case KindInstant:
		dst = append(append(dst, keyInstant), v[1:]...)
	case KindText:
		dst = appendTerminated(append(dst, keyText), v[1:])
	case KindList:
		dst = appendTerminated(append(dst, keyList), v)
	default:
		dst = appendTerminated(append(dst, keyOther), v)
	}
	if len(dst)-start <= MaxPartBytes {
		return dst, true
	}
	digest := sha256.Sum256(dst[start:])
	return append(dst[:start+MaxPartBytes], digest[:partDigestBytes]...), false
}

// KeyBounds returns the range of the first byte of a kind's key parts: at least from, and less than below.
func (k Kind) KeyBounds() (from, below byte) {
	starts := [...]byte{keyNull, keyBool, keyNegative, keyInstant, keyText, keyList, keyOther, keyOther + 1}
	return starts[k], starts[k+1]
}

// appendTerminated writes a zero byte as 00 ff, and ends with 00 01.
func appendTerminated(dst, raw []byte) []byte {
	for {
		before, after, found := bytes.Cut(raw, []byte{0})
		dst = append(dst, before...)
		if !found {
			return append(dst, 0, 1)
		}
		dst, raw = append(dst, 0, 0xff), after
	}
}

// appendNumberKey writes the sign, the position of the decimal point, the
// significant digits and a zero byte. A negative number has the rest inverted.
func (v Value) appendNumberKey(dst []byte) []byte {
	var buffer [48]byte
	digits, negative := bytes.CutPrefix(v.appendDigits(buffer[:0]), []byte("-"))
	point := wholeDigits(digits)
	if point < len(digits) {
		digits = append(digits[:point], digits[point+1:]...)
	}
	significant := bytes.TrimLeft(digits, "0")
	if len(significant) == 0 {
		return append(dst, keyZero)
	}
	point -= len(digits) - len(significant)
	start := len(dst)
	dst = binary.BigEndian.AppendUint16(append(dst, keyPositive), uint16(point+1<<15))
	dst = append(append(dst, bytes.TrimRight(significant, "0")...), 0)
	if negative {
		dst[start] = keyNegative
		for i := start + 1; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}
