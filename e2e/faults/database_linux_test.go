package faults

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// database is a PostgreSQL server that one test may stop.
type database struct {
	t   *testing.T
	dir string
	// owner is set under root, as whom PostgreSQL does not run.
	owner *syscall.SysProcAttr
	// env is added to the environment of its programs.
	env []string
}

func startPostgres(t *testing.T) *database {
	db := newDatabase(t)
	db.run("initdb", "-D", "data", "-U", "postgres", "-A", "trust", "--no-sync", "--no-locale")
	db.start()
	return db
}

// startReplica starts a copy that has each commit before the primary acknowledges it.
func (db *database) startReplica() *database {
	replica := newDatabase(db.t)
	replica.run("pg_basebackup", "-D", "data", "-h", db.dir, "-U", "postgres", "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	replica.start()
	db.set("synchronous_standby_names", "*")
	return replica
}

// newDatabase makes the folder of a server, which is stopped when the test ends.
func newDatabase(t *testing.T) *database {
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

// sql runs a statement as the superuser, and returns the text in its first row, if any.
func (db *database) sql(statement string) (text string) {
	db.t.Helper()
	conn, err := pgx.Connect(db.t.Context(), db.url())
	must(db.t, err)
	results, err := conn.PgConn().Exec(db.t.Context(), statement).ReadAll()
	must(db.t, err)
	must(db.t, conn.Close(db.t.Context()))
	if rows := results[0].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

// set changes a setting of the whole server, and waits until it holds.
func (db *database) set(name, setting string) {
	db.sql("ALTER SYSTEM SET " + name + " = '" + setting + "'")
	db.control("reload")
	harness.Eventually(db.t, name+" is set", func() bool { return db.sql("SHOW "+name) == setting })
}

// signal sends a signal to the server and to each of its processes.
func (db *database) signal(signal syscall.Signal) {
	pidFile, err := os.ReadFile(filepath.Join(db.dir, "data", "postmaster.pid"))
	must(db.t, err)
	server, _, _ := strings.Cut(string(pidFile), "\n")
	send := func(process string) {
		pid, err := strconv.Atoi(process)
		must(db.t, err)
		_ = syscall.Kill(pid, signal) // it may have ended
	}
	send(server)
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	must(db.t, err)
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), "\nPPid:\t"+server+"\n") {
			send(filepath.Base(filepath.Dir(path)))
		}
	}
}

// startPooler runs PgBouncer before the server, and returns the URL that leads through it.
func (db *database) startPooler(mode string) string {
	if _, err := exec.LookPath("pgbouncer"); err != nil {
		corpus.Missing(db.t, "pgbouncer on the PATH")
	}
	dir := filepath.Join(db.dir, mode)
	db.run("mkdir", dir)
	must(db.t, os.WriteFile(filepath.Join(dir, "pgbouncer.ini"), []byte("[databases]\npostgres = host="+db.dir+" user=postgres\n"+
		"[pgbouncer]\nauth_type = any\nlisten_port = 5432\nunix_socket_dir = "+dir+"\npool_mode = "+mode+"\n"), 0o644))
	pooler := exec.Command("pgbouncer", "pgbouncer.ini")
	pooler.Dir, pooler.SysProcAttr = dir, db.owner
	must(db.t, pooler.Start())
	db.t.Cleanup(func() {
		_ = pooler.Process.Kill()
		_ = pooler.Wait() // it was killed
	})
	harness.Eventually(db.t, "PgBouncer listens", func() bool {
		_, err := os.Stat(filepath.Join(dir, ".s.PGSQL.5432"))
		return err == nil
	})
	return "postgres://postgres@/postgres?host=" + dir
}

func (db *database) control(args ...string) {
	db.run("pg_ctl", append([]string{"-D", "data", "-w"}, args...)...)
}

func (db *database) run(program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr, cmd.Env = db.dir, db.owner, append(os.Environ(), db.env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		db.t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
}
