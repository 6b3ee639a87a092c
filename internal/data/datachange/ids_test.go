package datachange

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestIDsComeBackSortedAcrossRuns(t *testing.T) {
	t.Parallel()
	ids := &sortedIDs{compare: strings.Compare}
	var want, got []string
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(2*runLength + 7) {
		want = append(want, strconv.Itoa(n))
		ids.add(strconv.Itoa(n))
	}
	for some := ids.take(BatchSize); some != nil; some = ids.take(BatchSize) {
		got = append(got, some...)
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("%d ids came back of %d, or out of order", len(got), len(want))
	}
}
