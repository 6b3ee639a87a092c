// Package value is the form in which records, expressions and flows pass data
// whose shape is known only at run time. A value is one of:
//
//	nil, bool, string  dates, instants and times are strings in their stored form
//	decimal.Decimal    a number, with all its digits
//	[]any, map[string]any
//	Row                a record whose fields are read on demand
package value

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"
)

// Row is a record whose fields are decoded only when they are asked for.
type Row interface {
	// Field returns a field's value, nil if it is unset. ok is false if the row has no such field.
	Field(name string) (v any, ok bool)
	// Fields yields every field in display order.
	Fields() iter.Seq2[string, any]
	// Size is roughly how many bytes the values take.
	Size() int
}

// Member returns a member of a map or a field of a Row.
func Member(v any, name string) (member any, ok bool) {
	switch v := v.(type) {
	case map[string]any:
		member, ok = v[name]
		return member, ok
	case Row:
		return v.Field(name)
	}
	return nil, false
}

// Convert returns a copy of a list or map with each of its members passed
// through convert, and any other value as it is.
func Convert(v any, convert func(member any) any) any {
	switch v := v.(type) {
	case []any:
		list := make([]any, len(v))
		for i, element := range v {
			list[i] = convert(element)
		}
		return list
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, member := range v {
			members[name] = convert(member)
		}
		return members
	}
	return v
}

// Int returns a count or a position as a value.
func Int(n int) decimal.Decimal { return decimal.NewFromInt(int64(n)) }

// Decimal returns v if it is a number.
func Decimal(v any) (d decimal.Decimal, ok bool) {
	d, ok = v.(decimal.Decimal)
	return d, ok
}

// Decode reads JSON, keeping each digit of its numbers. The input must have
// passed shape.Limits or come from the store.
func Decode(raw jsontext.Value) (any, error) {
	return decode(jsontext.NewDecoder(bytes.NewBuffer(raw)))
}

func decode(dec *jsontext.Decoder) (any, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case 't', 'f':
		return token.Bool(), nil
	case '"':
		return token.String(), nil
	case '0':
		return decimal.NewFromString(token.String())
	case '[':
		list := []any{}
		for dec.PeekKind() != ']' {
			element, err := decode(dec)
			if err != nil {
				return nil, err
			}
			list = append(list, element)
		}
		_, err := dec.ReadToken()
		return list, err
	case '{':
		members := map[string]any{}
		for dec.PeekKind() != '}' {
			key, err := dec.ReadToken()
			if err != nil {
				return nil, err
			}
			name := key.String()
			if members[name], err = decode(dec); err != nil {
				return nil, err
			}
		}
		_, err := dec.ReadToken()
		return members, err
	}
	return nil, nil
}

// AppendJSON appends v as JSON. Numbers have no exponent, and a map's keys are sorted.
func AppendJSON(dst []byte, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(dst, "null"...)
	case bool:
		return strconv.AppendBool(dst, v)
	case string:
		dst, _ = jsontext.AppendQuote(dst, v) // its only error is bad UTF-8, which it replaces
		return dst
	case decimal.Decimal:
		return append(dst, v.String()...)
	case []any:
		dst = append(dst, '[')
		for i, element := range v {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendJSON(dst, element)
		}
		return append(dst, ']')
	case map[string]any:
		dst = append(dst, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			dst = appendMember(dst, name, v[name])
		}
		return append(dst, '}')
	case Row:
		dst = append(dst, '{')
		for name, field := range v.Fields() {
			dst = appendMember(dst, name, field)
		}
		return append(dst, '}')
	}
	panic(fmt.Sprintf("value: %T is not a value", v))
}

func appendMember(dst []byte, name string, v any) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return AppendJSON(append(AppendJSON(dst, name), ':'), v)
}

// Text is v as it reads inside a sentence: nothing for nil, a string as it is,
// and anything else as JSON.
func Text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	}
	return string(AppendJSON(nil, v))
}

// JSON holds a value in a struct that is encoded or decoded as JSON.
type JSON struct{ V any }

// MarshalJSON implements json.Marshaler.
func (j JSON) MarshalJSON() ([]byte, error) { return AppendJSON(nil, j.V), nil }

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (j *JSON) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	j.V, err = decode(dec)
	return err
}
