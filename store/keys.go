package store

import (
	"encoding/binary"
	"fmt"

	"github.com/go-json-experiment/json"
)

// Space is the prefix of one kind of key. Its first byte says which package
// owns it, and its second, which that package chooses, the kind.
// docs/storage-format.md lists them.
//
// Spaces are part of the stored format, so one is never renamed or reused.
type Space string

// Key joins parts under the space. Each part ends in a zero byte, so a key made of leading parts is a
// prefix of exactly the keys that add further parts. Only the last part and Ordered parts may contain a
// zero byte.
func (s Space) Key(parts ...string) []byte {
	size := len(s)
	for _, part := range parts {
		size += len(part) + 1
	}
	key := append(make([]byte, 0, size), s...)
	for _, part := range parts {
		key = append(append(key, part...), 0)
	}
	return key
}

// Ordered is n as a key part that sorts numerically.
func Ordered(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

// GetJSON decodes the value of key. It returns nil if the key is absent.
func GetJSON[T any](tx Reader, key []byte) (*T, error) {
	raw, err := tx.Get(key)
	if raw == nil || err != nil {
		return nil, err
	}
	return decodeJSON[T](key, raw)
}

// PutJSON stores v as JSON.
func PutJSON(tx Writer, key []byte, v any) error {
	raw, err := json.Marshal(v)
	if err != nil {
		return fmt.Errorf("encode %q: %w", key, err)
	}
	tx.Put(key, raw)
	return nil
}

// ScanJSON is Scan with each value decoded.
func ScanJSON[T any](tx Reader, r Range, visit func(key []byte, v *T) bool) error {
	var decodeErr error
	err := tx.Scan(r, func(key, raw []byte) bool {
		var v *T
		v, decodeErr = decodeJSON[T](key, raw)
		return decodeErr == nil && visit(key, v)
	})
	if err != nil {
		return err
	}
	return decodeErr
}

func decodeJSON[T any](key, raw []byte) (*T, error) {
	v := new(T)
	if err := json.Unmarshal(raw, v); err != nil {
		return nil, fmt.Errorf("decode %q: %w", key, err)
	}
	return v, nil
}

// ReadMostly reports whether nearly every request reads keys like this one, and
// few write them: credentials, users and the catalog. A remote back end keeps
// copies of such keys for as long as it can prove that none has changed.
func ReadMostly(key []byte) bool { return len(key) > 0 && (key[0] == 'a' || key[0] == 'c') }

// HasMemos reports whether readers may keep memos of a range with this key, which is so for records.
func HasMemos(key []byte) bool { return len(key) > 0 && key[0] == 'r' }
