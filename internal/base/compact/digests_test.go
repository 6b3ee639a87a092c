package compact

import (
	"math/rand/v2"
	"testing"
)

func TestDigestsAgreeWithAMap(t *testing.T) {
	var d Digests
	first, random := map[uint64]int{}, rand.New(rand.NewPCG(1, 2))
	for i := range 5000 {
		digest := random.Uint64N(50)<<58 | random.Uint64N(20)<<20 | random.Uint64N(3) // few buckets, and many repeats
		if _, known := first[digest]; d.Has(digest) != known {
			t.Fatalf("has(%x) is %v", digest, !known)
		} else if !known {
			first[digest] = i
		}
		if got := d.Add(digest, i); got != first[digest] {
			t.Fatalf("%x has the number %d, want %d", digest, got, first[digest])
		}
	}
}
