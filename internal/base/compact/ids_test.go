package compact

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestIDsComeBackSortedAcrossRuns(t *testing.T) {
	t.Parallel()
	ids := &IDs{Compare: strings.Compare}
	var want, got []string
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(2*runLength + 7) {
		want = append(want, strconv.Itoa(n))
		ids.Add(strconv.Itoa(n))
	}
	for some := ids.Take(500); some != nil; some = ids.Take(500) {
		got = append(got, some...)
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("%d ids came back of %d, or out of order", len(got), len(want))
	}
}
