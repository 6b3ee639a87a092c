package store

import (
	"bytes"
	"encoding/binary"
)

// A batch ends at this many keys, or once its keys and values exceed this many bytes. Batches are kept
// small because each key may dirty a bbolt page, and a long list of free pages slows every later commit.
const (
	batchKeys  = 2000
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

// Pass is some work on each key that begins with a prefix.
type Pass struct {
	Prefix []byte
	Visit  func(tx Writer, key, value []byte) error
}

// Clearing is the pass that deletes its keys.
func Clearing(prefix []byte) Pass {
	return Pass{prefix, func(tx Writer, key, _ []byte) error { tx.Delete(key); return nil }}
}

// BatchOf is like Batch, but works through a list of passes, which must be the same in each call. Short
// passes share a batch.
func BatchOf(tx Writer, passes []Pass, from []byte) (next []byte, err error) {
	var at uint32
	if from != nil {
		if at, next = binary.BigEndian.Uint32(from), from[4:]; len(next) == 0 {
			next = nil
		}
	}
	for size := 0; int(at) < len(passes); at++ {
		if size >= batchBytes/16 {
			return binary.BigEndian.AppendUint32(nil, at), nil
		}
		next, err = Batch(tx, passes[at].Prefix, next, func(key, value []byte) error {
			size += len(key) + len(value)
			return passes[at].Visit(tx, key, value)
		})
		if next != nil || err != nil {
			return append(binary.BigEndian.AppendUint32(nil, at), next...), err
		}
	}
	return nil, nil
}
