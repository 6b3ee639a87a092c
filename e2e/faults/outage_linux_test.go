package faults

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestAFullDiskRefusesWritesUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	t.Run("bbolt", func(t *testing.T) {
		t.Parallel()
		disk, enlarge := smallDisk(t, nil, t.TempDir())
		fillDisk(t, harness.StartWith(t, &harness.Server{Data: disk}), enlarge)
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		db := startPostgres(t)
		mountPoint := filepath.Join(db.dir, "small")
		db.run("mkdir", mountPoint)
		disk, enlarge := smallDisk(t, db.owner, mountPoint)
		db.sql("CREATE TABLESPACE small LOCATION '" + disk + "'")
		fillDisk(t, harness.StartWith(t, &harness.Server{DatabaseURL: db.url() + "&default_tablespace=small"}), enlarge)
	})
}

func fillDisk(t *testing.T, s *harness.Server, enlarge func()) {
	w := newWorkload(t, s)
	w.memo = strings.Repeat("filler ", 200)
	stop := w.start()
	w.awaitRefusals("disk is full, and nothing was saved")
	if count(w.agent, "entry", `{}`) == 0 {
		t.Error("the entries cannot be read while the disk is full")
	}
	awaitHealth(t, s, http.StatusServiceUnavailable, "disk is full")
	enlarge()
	w.awaitProgress()
	awaitHealth(t, s, http.StatusOK, "")
	stop()
	survivedWhole(t, s, w)
}

func TestARestartOfPostgreSQLIsOutlived(t *testing.T) {
	t.Parallel()
	db := startPostgres(t)
	s := harness.StartWith(t, &harness.Server{DatabaseURL: db.url()})
	w := newWorkload(t, s)
	stop := w.start()
	w.awaitProgress()
	for round := range max(2, *rounds/10) {
		// An immediate stop is a crash, from which PostgreSQL recovers by its log.
		db.control("stop", "-m", []string{"fast", "immediate"}[round%2])
		w.awaitRefusals("the database cannot be reached")
		if health := s.Anonymous().Do("GET", "/healthz", nil); health.Status != http.StatusServiceUnavailable {
			t.Errorf("health with no database: %v", health)
		}
		db.start()
		w.awaitProgress()
		awaitHealth(t, s, http.StatusOK, "")
	}
	stop()
	survivedWhole(t, s, w)
}

func awaitHealth(t *testing.T, s *harness.Server, status int, words string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("/healthz answers %d %s", status, words), func() bool {
		health := s.Anonymous().Do("GET", "/healthz", nil)
		return health.Status == status && strings.Contains(health.Body, words)
	})
}

func TestAStoreOpensInALimitedAddressSpace(t *testing.T) {
	t.Parallel()
	prlimit, err := exec.LookPath("prlimit")
	if err != nil {
		corpus.Missing(t, "prlimit, from util-linux")
	}
	// The race detector cannot start within such a limit, so this test builds without it.
	binary := filepath.Join(t.TempDir(), "draftgate")
	must(t, exec.Command("go", "build", "-race=false", "-o", binary, "github.com/draftgate/draftgate/cmd/draftgate").Run())
	s := harness.StartWith(t, &harness.Server{Data: t.TempDir(), Adjust: func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = prlimit, append([]string{prlimit, "--as=4000000000", binary}, cmd.Args[1:]...)
	}})
	w := newWorkload(t, s)
	stop := w.start()
	w.awaitProgress()
	stop()
	s.Restart()
	survivedWhole(t, s, w)
}

func survivedWhole(t *testing.T, s *harness.Server, w *workload) {
	t.Helper()
	w.checkAll()
	if w.unanswered > 0 {
		t.Errorf("%d requests got no answer", w.unanswered)
	}
	s.Stop()
	verifyIndexes(t, s)
}

// smallDisk mounts 2 MiB in a mount namespace of its own, and returns the path
// by which the owner's processes reach it from outside.
func smallDisk(t *testing.T, owner *syscall.SysProcAttr, mountPoint string) (path string, enlarge func()) {
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-ec",
		`mount -t tmpfs -o size=2m,mode=700 tmpfs "$0"; echo; read line; mount --options-mode ignore -o remount,size=1g "$0"; echo; read line`, mountPoint)
	holder.SysProcAttr, holder.Dir, holder.Stderr = owner, "/", os.Stderr
	orders, err := holder.StdinPipe()
	must(t, err)
	output, err := holder.StdoutPipe()
	must(t, err)
	done := bufio.NewScanner(output)
	if holder.Start() != nil || !done.Scan() {
		corpus.Missing(t, "unshare, and the right to make a user namespace")
	}
	t.Cleanup(func() {
		_ = orders.Close()
		_ = holder.Wait() // its last read fails
	})
	return fmt.Sprintf("/proc/%d/root%s", holder.Process.Pid, mountPoint), func() {
		_, err := io.WriteString(orders, "\n")
		if err != nil || !done.Scan() {
			t.Fatalf("the disk was not enlarged: %v", err)
		}
	}
}
