//go:build linux && !race

// The race detector multiplies memory and time, which this file bounds.

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// usage is a bound on a server's peak resident memory, and on its processor time, which a busy machine does not stretch.
type usage struct {
	mib int
	cpu time.Duration
}

// startCapped starts a server that the kernel ends long before it can harm the machine.
func startCapped(t *testing.T, flags ...string) *harness.Server {
	if _, err := exec.LookPath("prlimit"); err != nil {
		corpus.Missing(t, "prlimit, from util-linux")
	}
	s := harness.StartWith(t, &harness.Server{Data: t.TempDir(), Flags: flags})
	must(t, exec.Command("prlimit", "--pid", strconv.Itoa(s.PID()), "--data="+strconv.Itoa(3000*mib), "--cpu=120").Run())
	return s
}

// within fails if the server uses more than most while work runs.
func within(t *testing.T, s *harness.Server, what string, most usage, work func()) {
	t.Helper()
	proc := fmt.Sprintf("/proc/%d/", s.PID())
	measure := func() (used usage) {
		status, err := os.ReadFile(proc + "status")
		must(t, err)
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(peak, &used.mib)
		must(t, err)
		stat, err := os.ReadFile(proc + "stat")
		must(t, err)
		var user, system time.Duration // in hundredths of a second
		_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
		must(t, err)
		return usage{used.mib / kib, (user + system) * 10 * time.Millisecond}
	}
	must(t, os.WriteFile(proc+"clear_refs", []byte("5"), 0)) // forgets the peak so far
	before := measure()
	work()
	used := measure()
	used.cpu -= before.cpu
	t.Logf("%s: %d MiB, %v", what, used.mib, used.cpu)
	if used.mib > most.mib || used.cpu > most.cpu {
		t.Errorf("%s took %d MiB and %v of processor time; the most is %d MiB and %v", what, used.mib, used.cpu, most.mib, most.cpu)
	}
}
