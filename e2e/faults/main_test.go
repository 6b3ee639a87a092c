// Package faults tests the built binary under crashes, outages, floods and
// inputs at its limits, and as several nodes. docs/reliability.md gives the method.
package faults

import (
	"flag"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

var rounds = flag.Int("rounds", 5, "how often a crash test kills a server")

func TestMain(m *testing.M) {
	// Many of these tests spend most of their time waiting for a lease or a time-out to end.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	harness.RunTests(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
