package store

import "bytes"

// One batch ends at this many keys, or once its keys and values pass this many bytes.
const (
	batchKeys  = 10_000
	batchBytes = 4 << 20
)

// Batch calls visit for a bounded number of the keys that begin with prefix,
// starting at from if that is not nil. Unlike in a Scan, visit may write and may
// keep the slices. It returns where the next batch starts, or nil after the last.
func Batch(tx Reader, prefix, from []byte, visit func(key, value []byte) error) (next []byte, err error) {
	keys := Prefix(prefix)
	keys.Expect = batchKeys + 1
	if from != nil {
		keys.Start = from
	}
	var pairs []write
	size := 0
	err = tx.Scan(keys, func(key, value []byte) bool {
		if len(pairs) == batchKeys || size >= batchBytes {
			next = bytes.Clone(key)
			return false
		}
		pairs, size = append(pairs, write{bytes.Clone(key), bytes.Clone(value)}), size+len(key)+len(value)
		return true
	})
	for i := 0; err == nil && i < len(pairs); i++ {
		err = visit(pairs[i].key, pairs[i].value)
	}
	return next, err
}
