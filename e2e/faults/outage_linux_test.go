package faults

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/draftgate/draftgate/internal/corpus"
	"github.com/draftgate/draftgate/internal/harness"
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
		conn, err := pgx.Connect(t.Context(), db.url())
		must(t, err)
		_, err = conn.Exec(t.Context(), "CREATE TABLESPACE small LOCATION '"+disk+"'")
		must(t, err)
		must(t, conn.Close(t.Context()))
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
	enlarge()
	w.awaitProgress()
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
		s.Anonymous().Must("GET", "/healthz", nil)
	}
	stop()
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

// database is a PostgreSQL server that one test may stop.
type database struct {
	t   *testing.T
	dir string
	// owner is set under root, as whom PostgreSQL does not run.
	owner *syscall.SysProcAttr
}

func startPostgres(t *testing.T) *database {
	if _, err := exec.LookPath("pg_ctl"); err != nil {
		corpus.Missing(t, "PostgreSQL's initdb and pg_ctl on the PATH")
	}
	dir, err := os.MkdirTemp("", "draftgate-postgres") // another user cannot enter t.TempDir
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	db := &database{t: t, dir: dir}
	if os.Geteuid() == 0 {
		account, err := user.Lookup("postgres")
		must(t, err)
		uid, _ := strconv.Atoi(account.Uid) // always numbers on Linux
		gid, _ := strconv.Atoi(account.Gid)
		must(t, os.Chown(dir, uid, gid))
		db.owner = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
	}
	db.run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "--no-sync", "--no-locale")
	db.start()
	t.Cleanup(func() {
		if _, err := os.Stat(filepath.Join(dir, "data", "postmaster.pid")); err == nil {
			db.control("stop", "-m", "immediate")
		}
	})
	return db
}

func (db *database) url() string { return "postgres://postgres@/postgres?host=" + db.dir }

func (db *database) start() {
	db.control("start", "-l", "log", "-o", "-c listen_addresses='' -c recovery_init_sync_method=syncfs -k "+db.dir)
}

func (db *database) control(args ...string) {
	db.run("pg_ctl", append([]string{"-D", "data", "-w"}, args...)...)
}

func (db *database) run(program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = db.dir, db.owner
	if out, err := cmd.CombinedOutput(); err != nil {
		db.t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
}
