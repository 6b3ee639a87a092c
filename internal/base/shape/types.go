package shape

import (
	"iter"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/invopop/jsonschema"
)

// Object is a JSON object, kept as written.
type Object []byte

// JSONSchema allows any object.
func (Object) JSONSchema() *jsonschema.Schema { return &jsonschema.Schema{Type: "object"} }

// MarshalJSONTo implements json.MarshalerTo.
func (o Object) MarshalJSONTo(enc *jsontext.Encoder) error {
	if o == nil {
		return enc.WriteToken(jsontext.Null)
	}
	return enc.WriteValue(jsontext.Value(o))
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (o *Object) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	raw, err := dec.ReadValue()
	if *o = nil; raw.Kind() != 'n' {
		*o = Object(raw.Clone())
	}
	return err
}

// OneOrMany is a list of which a single element may be written without brackets.
type OneOrMany[T any] []T

// JSONSchema allows both spellings.
func (OneOrMany[T]) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "array", Items: Inline[T]()}, Inline[T]()}}
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (list *OneOrMany[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if kind := dec.PeekKind(); kind == '[' || kind == 'n' {
		return json.UnmarshalDecode(dec, (*[]T)(list))
	}
	*list = make([]T, 1)
	return json.UnmarshalDecode(dec, &(*list)[0])
}

// Map is a JSON object that keeps the order of its keys. The zero Map is empty.
// Copies share their members, so only one of them may be changed.
type Map[T any] struct {
	keys   []string
	values []T
	// positions is nil while searching the keys is faster.
	positions map[string]int
}

const maxSearchedKeys = 8

// Len is the number of keys.
func (m Map[T]) Len() int { return len(m.keys) }

// IsZero reports whether the map is empty, for omitzero.
func (m Map[T]) IsZero() bool { return len(m.keys) == 0 }

// Get returns a key's value.
func (m Map[T]) Get(key string) (v T, ok bool) {
	if i, ok := m.position(key); ok {
		return m.values[i], true
	}
	return v, false
}

func (m Map[T]) position(key string) (i int, ok bool) {
	if m.positions == nil {
		i = slices.Index(m.keys, key)
		return i, i >= 0
	}
	i, ok = m.positions[key]
	return i, ok
}

// Keys returns the keys in order. The caller must not change the slice.
func (m Map[T]) Keys() []string { return m.keys }

// All yields the members in order.
func (m Map[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for i, key := range m.keys {
			if !yield(key, m.values[i]) {
				return
			}
		}
	}
}

// Set replaces a key's value, or adds the key at the end.
func (m *Map[T]) Set(key string, v T) { *m.slot(key) = v }

func (m *Map[T]) slot(key string) *T {
	if i, ok := m.position(key); ok {
		return &m.values[i]
	}
	if m.keys == nil {
		m.keys, m.values = make([]string, 0, 4), make([]T, 0, 4)
	}
	var zero T
	m.keys, m.values = append(m.keys, key), append(m.values, zero)
	if len(m.keys) > maxSearchedKeys {
		if m.positions == nil {
			m.positions = map[string]int{}
		}
		for i := len(m.positions); i < len(m.keys); i++ {
			m.positions[m.keys[i]] = i
		}
	}
	return &m.values[len(m.values)-1]
}

func (*Map[T]) valueType() reflect.Type        { return reflect.TypeFor[T]() }
func (m *Map[T]) add(key string) reflect.Value { return reflect.ValueOf(m.slot(key)).Elem() }

// JSONSchema allows any keys, each with a T.
func (Map[T]) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "object", AdditionalProperties: Inline[T]()}
}

// MarshalJSONTo implements json.MarshalerTo.
func (m Map[T]) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for key, v := range m.All() {
		if err := enc.WriteToken(jsontext.String(key)); err != nil {
			return err
		}
		if err := json.MarshalEncode(enc, v); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (m *Map[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*m = Map[T]{}
	if dec.PeekKind() != '{' {
		return json.UnmarshalDecode(dec, new(map[string]T)) // accepts null, and words the error for the rest
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() != '}' {
		name, err := dec.ReadToken()
		if err != nil {
			return err
		}
		key := name.String()
		var v T
		if err := json.UnmarshalDecode(dec, &v); err != nil {
			return err
		}
		m.Set(key, v)
	}
	_, err := dec.ReadToken()
	return err
}
