// Package store is the storage contract: transactions over ordered keys.
// Everything else, indexes and the query planner included, is written once above it.
package store

import (
	"bytes"
	"context"
	"slices"
)

// MaxKeyBytes is the longest key that every back end can index.
const MaxKeyBytes = 2000

// Store is a database. A transaction function may run more than once, so it must have no outside effects,
// and must reset any results that it passes to its caller. It must not start another transaction. If it
// returns an error, nothing is written.
type Store interface {
	// View runs fn on a consistent snapshot.
	View(ctx context.Context, fn func(Reader) error) error
	// Update runs fn serializably, and returns once its writes are durable.
	// It may share a commit with other waiting writers.
	Update(ctx context.Context, fn func(Writer) error) error
	// UpdateAlone is Update in a commit of its own, for large writes.
	UpdateAlone(ctx context.Context, fn func(Writer) error) error
	Close() error
}

// Reader reads within a transaction, from one goroutine. The slices that it
// returns are read-only, and valid until the transaction ends.
type Reader interface {
	// Get returns a key's value, or nil if the key is absent. An empty value is not nil.
	Get(key []byte) ([]byte, error)
	// GetMany is Get for several keys in one round trip.
	GetMany(keys [][]byte) ([][]byte, error)
	// Scan calls visit for each key of the range, in order, until it returns
	// false. visit may read, but must not write.
	Scan(r Range, visit func(key, value []byte) bool) error
}

// Writer also writes, and reads its own writes. It keeps the slices that it is
// given, so the caller must not change them afterwards.
type Writer interface {
	Reader
	Put(key, value []byte)
	Delete(key []byte)
	// AfterCommit runs fn once the writes are durable, and never if they are dropped.
	AfterCommit(fn func())
}

// Remember asks a read transaction to keep what it reads, as a write transaction does. That spares a remote
// back end the round trips of work that reads ahead.
func Remember(tx Reader) {
	if remote, can := tx.(interface{ Remember() }); can {
		remote.Remember()
	}
}

// Range is the keys from Start up to but not including End. A nil End has no bound.
type Range struct {
	Start, End []byte
	Reverse    bool
	// Expect is about how many keys the caller will visit, 0 if unknown. It
	// only sizes a remote back end's first fetch.
	Expect int
}

// Prefix is the range of the keys that begin with prefix.
func Prefix(prefix []byte) Range {
	for last := len(prefix) - 1; last >= 0; last-- {
		if prefix[last] != 0xff {
			end := bytes.Clone(prefix[:last+1])
			end[last]++
			return Range{Start: prefix, End: end}
		}
	}
	return Range{Start: prefix}
}

// Contains reports whether key is in the range.
func (r Range) Contains(key []byte) bool {
	return bytes.Compare(key, r.Start) >= 0 && (r.End == nil || bytes.Compare(key, r.End) < 0)
}

// Around returns the parts of r that a scan visits before and after inner.
func (r Range) Around(inner Range) (before, after Range) {
	low, high := r, r
	low.End, high.Start = inner.Start, inner.End
	if r.Reverse {
		return high, low
	}
	return low, high
}

// CutAfter returns the part of r that a scan has passed once it has visited key, and the rest.
func (r Range) CutAfter(key []byte) (passed, rest Range) {
	if !r.Reverse {
		key = append(slices.Clip(key), 0)
	}
	return r.Around(Range{Start: key, End: key})
}
