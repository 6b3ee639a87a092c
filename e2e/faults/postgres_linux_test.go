package faults

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// underLoad runs a server on a database, and checks that no acknowledged write is lost while trouble runs.
func underLoad(t *testing.T, url string, trouble func(s *harness.Server, w *workload)) {
	s := harness.StartWith(t, &harness.Server{DatabaseURL: url})
	w := newWorkload(t, s)
	stop := w.start()
	w.awaitProgress()
	trouble(s, w)
	w.awaitProgress()
	awaitHealth(t, s, http.StatusOK, "")
	stop()
	survivedWhole(t, s, w)
}

func refusesToStart(t *testing.T, url, cause string) {
	t.Helper()
	if _, stderr, exitCode := harness.CLI(t, "serve", "--addr", "127.0.0.1:0", "--database-url", url); exitCode != 1 || !strings.Contains(stderr, cause) {
		t.Errorf("exit %d, want 1 and %q: %s", exitCode, cause, stderr)
	}
}

func TestPgBouncerServesInSessionMode(t *testing.T) {
	t.Parallel()
	db := startPostgres(t)
	db.sql("CREATE SCHEMA shop")
	refusesToStart(t, db.startPooler("transaction"), "pool_mode to session")
	underLoad(t, db.startPooler("session")+"&search_path=shop&pool_max_conns=8", func(*harness.Server, *workload) {})
	if got := db.sql("SELECT string_agg(schemaname, ',') FROM pg_tables WHERE tablename = 'draftgate_kv'"); got != "shop" {
		t.Errorf("the store is in the schemas %q, want shop", got)
	}
}

func TestARoleWithOnlyDataRightsServes(t *testing.T) {
	t.Parallel()
	db := startPostgres(t)
	db.sql("CREATE ROLE clerk LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	asClerk := strings.Replace(db.url(), "//postgres@", "//clerk@", 1)
	refusesToStart(t, asClerk, "start once as a role that may")
	harness.Launch(t, &harness.Server{DatabaseURL: db.url()}).Stop()
	db.sql("GRANT SELECT, INSERT, UPDATE, DELETE ON draftgate_kv, draftgate_epoch TO clerk")
	underLoad(t, asClerk, func(*harness.Server, *workload) {})
}

func TestAFailoverToAReplicaLosesNothing(t *testing.T) {
	t.Parallel()
	t.Run("the URL names both servers", func(t *testing.T) {
		t.Parallel()
		primary := startPostgres(t)
		replica := primary.startReplica()
		// The replica comes first, so the server must look for the one that takes writes.
		underLoad(t, replica.url()+","+primary.dir, func(_ *harness.Server, w *workload) {
			primary.control("stop", "-m", "immediate")
			w.awaitRefusals("the database cannot be reached")
			replica.control("promote")
		})
	})
	t.Run("one address moves", func(t *testing.T) {
		t.Parallel()
		primary := startPostgres(t)
		replica := primary.startReplica()
		address := filepath.Join(t.TempDir(), "db")
		leadTo := func(db *database) {
			must(t, os.Symlink(db.dir, address+".next"))
			must(t, os.Rename(address+".next", address))
		}
		leadTo(primary)
		underLoad(t, "postgres://postgres@/postgres?host="+address, func(s *harness.Server, w *workload) {
			// For a while the address leads to the replica, whose connections stay open.
			leadTo(replica)
			primary.control("restart", "-m", "fast", "-l", "log")
			w.awaitRefusals("the database is read-only, and nothing was saved")
			awaitHealth(t, s, http.StatusServiceUnavailable, "read-only")
			if count(w.agent, "entry", `{}`) == 0 {
				t.Error("the entries cannot be read from the replica")
			}
			leadTo(primary)
			w.awaitProgress()

			primary.control("stop", "-m", "immediate")
			replica.control("promote")
			leadTo(replica)
		})
	})
}

func TestAnIdleServerNoticesAReadOnlyDatabase(t *testing.T) {
	t.Parallel()
	db := startPostgres(t)
	s := harness.StartWith(t, &harness.Server{DatabaseURL: db.url()})
	db.set("default_transaction_read_only", "on")
	awaitHealth(t, s, http.StatusServiceUnavailable, "the database is read-only")
	db.set("default_transaction_read_only", "off")
	awaitHealth(t, s, http.StatusOK, "")
}

func TestARefusalInAnotherLanguageIsNotTakenForAnOutage(t *testing.T) {
	t.Parallel()
	db := startPostgres(t)
	db.control("stop")
	db.env = []string{"LANGUAGE=de"}
	db.start()
	db.set("lc_messages", "C.UTF-8")
	s := harness.StartWith(t, &harness.Server{DatabaseURL: db.url()})
	db.sql("ALTER TABLE draftgate_kv ADD CHECK (false) NOT VALID")
	refused := s.Admin.Do("POST", "/api/v1/keys", `{"name":"key"}`)
	if !strings.Contains(refused.Body, "the database refused the request, and nothing was saved") {
		t.Errorf("got %v", refused)
	}
	harness.Eventually(t, "the refusal is logged", func() bool { return strings.Contains(s.Output(), "SQLSTATE 23514") })
	if !strings.Contains(s.Output(), "FEHLER") {
		corpus.Missing(t, "a PostgreSQL that speaks German under LANGUAGE=de")
	}
}

func TestAHungDatabaseIsGivenUp(t *testing.T) {
	t.Parallel()
	db := startPostgres(t)
	underLoad(t, db.url(), func(s *harness.Server, w *workload) {
		db.signal(syscall.SIGSTOP)
		defer db.signal(syscall.SIGCONT)
		awaitHealth(t, s, http.StatusServiceUnavailable, "cannot be read")
		harness.Eventually(t, "the writers that were waiting are answered", func() bool {
			_, refusals := w.counts()
			answered := 0
			for _, n := range refusals {
				answered += n
			}
			return answered >= 6
		})
	})
}
