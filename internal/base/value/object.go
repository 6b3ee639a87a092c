package value

import "bytes"

// DecodeObject reads a JSON object. It returns nil for no JSON, or JSON of another kind.
func DecodeObject(raw []byte) (map[string]any, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	v, err := Decode(raw)
	members, _ := v.(map[string]any)
	return members, err
}

// SameJSON reports whether two values are written as the same JSON.
func SameJSON(a, b any) bool { return bytes.Equal(AppendJSON(nil, a), AppendJSON(nil, b)) }
