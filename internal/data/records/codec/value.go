package codec

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/value"
)

// Value is a tag byte and its payload; nil is no value. A value has exactly one
// encoding, so equal values have equal bytes.
type Value []byte

const (
	tagNull        = 0x00 // only as an element of a list
	tagFalse       = 0x01
	tagTrue        = 0x02
	tagInstant     = 0x03 // Unix milliseconds: 8 bytes, big-endian, sign bit flipped
	tagText        = 0x04 // UTF-8 that JSON needs no escapes for
	tagEscapedText = 0x05 // any other text
	tagList        = 0x06 // for each element, its length as a uvarint, then the element
	tagObject      = 0x07 // JSON with sorted keys
	tagSealed      = 0x08 // ciphertext
	tagStamp       = 0x09 // only in the slot Stamp: 8 bytes, big-endian
	tagLongNumber  = 0x1f // decimal digits, with no exponent
	tagNumber      = 0x20 // plus the scale; a little-endian coefficient of 4 or 8 bytes
)

// Kind is a class of values that compare with each other. Kinds sort in this order.
type Kind uint8

// The kinds of value.
const (
	KindNull Kind = iota
	KindBool
	KindNumber
	KindInstant
	KindText
	KindList
	KindOther
)

var kinds = [tagLongNumber]Kind{
	tagFalse: KindBool, tagTrue: KindBool, tagInstant: KindInstant, tagText: KindText,
	tagEscapedText: KindText, tagList: KindList, tagObject: KindOther, tagSealed: KindOther,
}

// Kind returns the value's kind.
func (v Value) Kind() Kind {
	switch {
	case len(v) == 0:
		return KindNull
	case v[0] >= tagLongNumber:
		return KindNumber
	}
	return kinds[v[0]]
}

// Mask is what a sealed value reads as.
const Mask = "••••••••"

// Encode encodes a value of package value. NaN and the infinities are no value.
func Encode(v any) Value {
	switch v := v.(type) {
	case nil:
		return nil
	case bool:
		if v {
			return Value{tagTrue}
		}
		return Value{tagFalse}
	case string:
		return Text(v)
	case []any:
		list := Value{tagList}
		for _, element := range v {
			encoded := Encode(element)
			if encoded == nil {
				encoded = Value{tagNull}
			}
			list = append(binary.AppendUvarint(list, uint64(len(encoded))), encoded...)
		}
		return list
	case map[string]any, value.Row:
		return value.AppendJSON([]byte{tagObject}, v)
	}
	if d, ok := value.Decimal(v); ok {
		return Number(d)
	}
	return nil
}

// Text encodes text.
func Text[T string | []byte](text T) Value {
	v := append(append(make(Value, 0, 1+len(text)), tagText), text...)
	for _, c := range v[1:] {
		if c < ' ' || c == '"' || c == '\\' {
			v[0] = tagEscapedText
			return v
		}
	}
	if !utf8.Valid(v[1:]) { // AppendJSON repairs invalid UTF-8 only in escaped text
		v[0] = tagEscapedText
	}
	return v
}

// Instant encodes a time to the millisecond.
func Instant(t time.Time) Value {
	return binary.BigEndian.AppendUint64(append(make(Value, 0, 9), tagInstant), uint64(t.UnixMilli())^1<<63)
}

// Sealed wraps ciphertext.
func Sealed(ciphertext []byte) Value { return append(Value{tagSealed}, ciphertext...) }

// IsSealed reports whether the value is ciphertext.
func (v Value) IsSealed() bool { return len(v) > 0 && v[0] == tagSealed }

// Bytes returns the text of a text value, or the ciphertext of a sealed one.
func (v Value) Bytes() []byte { return v[1:] }

// UnixMilli returns an instant's milliseconds since 1970.
func (v Value) UnixMilli() int64 { return int64(binary.BigEndian.Uint64(v[1:]) ^ 1<<63) }

// Elements yields the elements of a list, or a single value itself.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if v.Kind() != KindList {
			_ = v == nil || yield(v)
			return
		}
		for rest := v[1:]; len(rest) > 0; {
			size, n := binary.Uvarint(rest)
			if !yield(rest[n : n+int(size)]) {
				return
			}
			rest = rest[n+int(size):]
		}
	}
}

// Decode returns the value in the form of package value.
func (v Value) Decode() any {
	switch v.Kind() {
	case KindNull:
		return nil
	case KindBool:
		return v[0] == tagTrue
	case KindNumber:
		return v.Decimal()
	case KindInstant:
		return string(appendInstant(make([]byte, 0, 32), v.UnixMilli()))
	case KindText:
		return string(v[1:])
	case KindList:
		list := []any{}
		for element := range v.Elements() {
			list = append(list, element.Decode())
		}
		return list
	}
	if v.IsSealed() {
		return Mask
	}
	object, err := value.Decode(v.Bytes())
	if err != nil {
		panic(fmt.Sprintf("codec: a stored value is damaged: %v", err))
	}
	return object
}

// AppendJSON appends the value as JSON.
func (v Value) AppendJSON(dst []byte) []byte {
	if len(v) == 0 {
		return append(dst, "null"...)
	}
	switch v[0] {
	case tagText:
		return append(append(append(dst, '"'), v[1:]...), '"')
	case tagEscapedText:
		dst, _ = jsontext.AppendQuote(dst, v.Bytes()) // its only error is bad UTF-8, which it replaces
		return dst
	case tagNull:
		return append(dst, "null"...)
	case tagFalse:
		return append(dst, "false"...)
	case tagTrue:
		return append(dst, "true"...)
	case tagInstant:
		return append(appendInstant(append(dst, '"'), v.UnixMilli()), '"')
	case tagList:
		return v.appendList(dst)
	case tagObject:
		return append(dst, v[1:]...)
	case tagSealed:
		return append(dst, `"`+Mask+`"`...)
	}
	return v.appendDigits(dst)
}

func (v Value) appendList(dst []byte) []byte {
	dst = append(dst, '[')
	first := len(dst)
	for element := range v.Elements() {
		if len(dst) > first {
			dst = append(dst, ',')
		}
		dst = element.AppendJSON(dst)
	}
	return append(dst, ']')
}

// appendInstant writes 2006-01-02T15:04:05.000Z, several times faster than a layout does.
func appendInstant(dst []byte, unixMilli int64) []byte {
	t := time.UnixMilli(unixMilli).UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	milli := t.Nanosecond() / 1e6
	digit := func(n int) byte { return '0' + byte(uint(n)%10) }
	return append(dst,
		digit(year/1000), digit(year/100), digit(year/10), digit(year), '-',
		digit(int(month)/10), digit(int(month)), '-', digit(day/10), digit(day), 'T',
		digit(hour/10), digit(hour), ':', digit(minute/10), digit(minute), ':', digit(second/10), digit(second), '.',
		digit(milli/100), digit(milli/10), digit(milli), 'Z')
}

// Equal reports whether two values are the same.
func Equal(a, b Value) bool { return string(a) == string(b) }

// Compare orders values: no value first, then by kind, numbers by size and text by its bytes.
func Compare(a, b Value) int {
	if x, ok := a.Billionths(); ok {
		if y, ok := b.Billionths(); ok {
			return cmp.Compare(x, y)
		}
	}
	switch kind := a.Kind(); {
	case kind != b.Kind() || kind == KindNull:
		return cmp.Compare(kind, b.Kind())
	case kind == KindText:
		return bytes.Compare(a[1:], b[1:])
	case kind == KindNumber:
		return compareNumbers(a, b)
	}
	return bytes.Compare(a, b)
}
