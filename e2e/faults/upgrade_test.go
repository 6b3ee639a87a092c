package faults

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/archive"
	"github.com/draftgate/draftgate/store/bolt"
	"github.com/draftgate/draftgate/store/postgres"
	"github.com/draftgate/draftgate/store/storetest"
)

// oldBackup is of format 1. It has companies and their contacts, with indexes on text, a
// summary that filters on text, and pairs of unique values that are now alike. Sixty
// contacts have notes of 200 kB, so that its upgrade takes many batches.
const oldBackup = "testdata/backups/v0.1.backup"

// onBothBackEnds runs a test with the settings of a server that has no store yet.
func onBothBackEnds(t *testing.T, test func(*testing.T, *harness.Server)) {
	t.Run("bbolt", func(t *testing.T) { test(t, &harness.Server{Data: t.TempDir()}) })
	t.Run("PostgreSQL", func(t *testing.T) {
		test(t, &harness.Server{Data: t.TempDir(), DatabaseURL: storetest.PostgresURL(t)})
	})
}

// withStoreAsItIs opens a server's store without upgrading it.
func withStoreAsItIs(t *testing.T, s *harness.Server, use func(store.Store) error) {
	t.Helper()
	var db store.Store
	var err error
	if s.DatabaseURL != "" {
		db, err = postgres.Open(t.Context(), s.DatabaseURL)
	} else {
		db, err = bolt.Open(filepath.Join(s.Data, storeFile))
	}
	must(t, err)
	defer func() { must(t, db.Close()) }()
	must(t, use(db))
}

// loadOldStore gives a server the store that oldBackup was made of.
func loadOldStore(t *testing.T, s *harness.Server) {
	file, err := os.Open(oldBackup)
	must(t, err)
	defer func() { must(t, file.Close()) }()
	withStoreAsItIs(t, s, func(db store.Store) error { return archive.Load(t.Context(), db, archive.Read(file)) })
}

func formatOf(t *testing.T, s *harness.Server) (format int) {
	withStoreAsItIs(t, s, func(db store.Store) error {
		return db.View(t.Context(), func(tx store.Reader) (err error) {
			format, err = store.FormatOf(tx)
			return err
		})
	})
	return format
}

func mustRun(t *testing.T, s *harness.Server, args ...string) {
	t.Helper()
	if _, stderr, code := harness.CLI(t, append(args, s.StorageFlags()...)...); code != 0 {
		t.Fatalf("%s ended with %d: %s", args[0], code, stderr)
	}
}

func TestAnOldBackupRestores(t *testing.T) {
	t.Parallel()
	onBothBackEnds(t, func(t *testing.T, s *harness.Server) {
		mustRun(t, s, "restore", oldBackup)
		if format := formatOf(t, s); format != store.FormatVersion {
			t.Errorf("the restored store has format %d", format)
		}
		checkUpgraded(t, harness.Launch(t, s))
	})
}

func TestAnUpgradeSurvivesBeingKilled(t *testing.T) {
	t.Parallel()
	onBothBackEnds(t, func(t *testing.T, s *harness.Server) {
		loadOldStore(t, s)
		mustRun(t, s, "backup", filepath.Join(t.TempDir(), "before"))
		if format := formatOf(t, s); format != 1 {
			t.Fatalf("a backup, which is the way back, left format %d", format)
		}
		halfway := 0
		for patience := time.Millisecond; ; patience += patience / 2 {
			log := killWhileUpgrading(t, s, patience)
			if strings.Contains(log, `"resumed":true`) {
				halfway++
			}
			if !strings.Contains(log, "upgrading the store") || strings.Contains(log, "upgraded the store") {
				break
			}
		}
		if halfway == 0 {
			t.Error("no kill came in the middle of the upgrade")
		}
		checkUpgraded(t, harness.Launch(t, s))
	})
}

// killWhileUpgrading starts a server, kills it some time into its upgrade, and returns its log.
func killWhileUpgrading(t *testing.T, s *harness.Server, after time.Duration) (log string) {
	cmd := harness.Command(append([]string{"serve", "--addr", "127.0.0.1:0"}, s.StorageFlags()...)...)
	stderr, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		log += lines.Text() + "\n"
		if strings.Contains(lines.Text(), `"upgrading the store"`) || strings.Contains(lines.Text(), `"listening"`) {
			time.AfterFunc(after, func() { _ = cmd.Process.Kill() }) // it may be dead already
		}
	}
	if _ = cmd.Wait(); cmd.ProcessState.Exited() {
		t.Fatalf("the server ended by itself:\n%s", log)
	}
	return log
}

func TestNodesThatStartTogetherShareTheUpgrade(t *testing.T) {
	t.Parallel()
	url := storetest.PostgresURL(t)
	loadOldStore(t, &harness.Server{DatabaseURL: url})
	nodes := make([]*harness.Server, 3)
	var starting sync.WaitGroup
	for i := range nodes {
		starting.Go(func() { nodes[i] = harness.Launch(t, &harness.Server{DatabaseURL: url}) })
	}
	if starting.Wait(); !t.Failed() {
		checkUpgraded(t, nodes[1])
	}
}

// checkUpgraded uses a running server whose store came from oldBackup, and stops it.
func checkUpgraded(t *testing.T, s *harness.Server) {
	admin := s.SignIn(harness.AdminEmail)
	agent := admin.NewKey(harness.AllScopes...)
	want := func(object, arguments, path, want string) {
		t.Helper()
		if got := agent.MustTool("query_records", fmt.Sprintf(`{"objectName":%q,"fields":["name"],%s}`, object, arguments)).Get(path).Raw; got != want {
			t.Errorf("%s with %s: %s, want %s", object, arguments, got, want)
		}
	}
	want("contact", `"orderBy":[{"field":"name"}],"limit":5`, "[records.#.name,total]", `[["acorn","Birch","Éclair","eMarket","Zenith"],65]`)
	want("contact", `"orderBy":[{"field":"priority","order":"desc"}],"limit":3`, "records.#.name", `["Birch","acorn","Zenith"]`)
	want("contact", `"orderBy":[{"field":"company"}],"limit":1`, "records.#.name", `["Birch"]`)
	want("contact", `"where":{"email":"Ann@X.com"}`, "records.#.name", `["Zenith"]`)
	want("company", `"where":{"early":4,"contacts":5}`, "records.#.name", `["acorn"]`) // by bytes, only Birch was below F

	// The values that are now alike stay, and stop neither an edit nor a release. No more can join them.
	second := agent.MustTool("query_records", `{"objectName":"contact","where":{"name":"Zenith"}}`).Get("records.0.id").Str
	for _, data := range []string{`{"email":"Ann@X.com","priority":"high"}`, `{"email":"ANN@x.com"}`} {
		agent.Must("PATCH", "/api/v1/data/contact/"+second, data)
	}
	for _, refused := range []harness.Response{
		agent.Do("PATCH", "/api/v1/data/contact/"+second, `{"email":"ann@x.com"}`),
		agent.Do("POST", "/api/v1/data/contact", `{"email":"aNN@x.com"}`),
		agent.Do("POST", "/api/v1/data/contact", `{"email":"ZZ59@x.com"}`),
	} {
		if refused.Get("code").Str != "exists" {
			t.Errorf("a repeated address: %v", refused)
		}
	}
	for _, object := range []string{"contact", "company"} {
		agent.MustTool("update_metadata", `{"type":"object","name":"`+object+`","patch":{"fields":{"name":{"label":"Full name"},"added":{"type":"text"}}}}`)
	}
	admin.Publish()
	for _, object := range []string{"contact", "company"} {
		agent.MustTool("delete_metadata", `{"type":"object","name":"`+object+`"}`)
	}
	admin.Must("POST", fmt.Sprintf("/api/v1/releases/%d/rollback", admin.Publish()), `{}`)
	want("contact", `"where":{"email":{"$icontains":"ann@"}}`, "total", "2")

	if s.SignIn("zoé@example.com").UserID == s.SignIn("zoe\u0301@example.com").UserID {
		t.Error("two users whose addresses are alike have become one")
	}
	s.Stop()
	verifyIndexes(t, s)
}
