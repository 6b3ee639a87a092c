// Package compact holds millions of ids or hashes in a fraction of the memory that a slice or a map would take.
package compact

import (
	"cmp"
	"slices"
)

// Digests holds a number for each of up to millions of hashes, in a third of the memory that a map takes.
// Each bucket is a short sorted list. The zero value is empty.
type Digests struct{ buckets [][]digestEntry }

// digestEntry splits the hash, so that it needs no padding.
type digestEntry struct {
	high, low uint32
	number    int32
}

const digestBuckets = 4096

func (d *Digests) find(digest uint64) (bucket *[]digestEntry, at int, found bool) {
	if d.buckets == nil {
		d.buckets = make([][]digestEntry, digestBuckets)
	}
	bucket = &d.buckets[digest%digestBuckets]
	at, found = slices.BinarySearchFunc(*bucket, digest, func(e digestEntry, digest uint64) int {
		return cmp.Compare(uint64(e.high)<<32|uint64(e.low), digest)
	})
	return bucket, at, found
}

// Has reports whether a digest has been added.
func (d *Digests) Has(digest uint64) bool {
	_, _, found := d.find(digest)
	return found
}

// Add gives a digest a number unless it has one, and returns the one that it then has.
func (d *Digests) Add(digest uint64, number int) int {
	bucket, at, found := d.find(digest)
	if !found {
		if n := len(*bucket); n == cap(*bucket) { // append would double it
			*bucket = append(make([]digestEntry, 0, n+n/8+4), *bucket...)
		}
		*bucket = slices.Insert(*bucket, at, digestEntry{uint32(digest >> 32), uint32(digest), int32(number)})
	}
	return int((*bucket)[at].number)
}
