package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store/storetest"
)

// backedUp is a deployment with something of each kind that a copy must carry.
type backedUp struct {
	*harness.Server
	key, token *harness.Client
	file       string
}

func newBackedUp(t *testing.T, s *harness.Server) backedUp {
	harness.StartWith(t, s)
	s.Admin.Publish(
		harness.NewItem("object", "note", `{"fields":{"title":{"type":"text","unique":true}}}`),
		harness.LineFlow("intake", `"type":"api","runAs":"system"`, `{"triggerType":"api","secret":"{$secret.hook}"}`))
	s.Admin.Must("PUT", "/api/v1/secrets/hook", `{"value":"key"}`)
	s.Admin.Must("POST", "/api/v1/data/note", `[{"title":"größe"},{"title":"审批"}]`)
	s.Admin.Import(harness.NewItem("object", "memo", `{"fields":{"title":{"type":"text"}}}`))
	return backedUp{s, s.Admin.NewKey(harness.AllScopes...), s.Admin.NewToken(), upload(s.Admin, "a.pdf", pdf(300_000))}
}

// wantCopy serves a copy at the original's address, where the same credentials must work.
func (original backedUp) wantCopy(t *testing.T, s *harness.Server) {
	original.Stop()
	s.Addr = original.Addr
	harness.Launch(t, s)
	if got := original.token.MustTool("query_records", `{"objectName":"note","where":{"title":"审批"}}`); got.Get("total").Int() != 1 {
		t.Errorf("records: %s", got)
	}
	if got := original.key.Tool("create_record", `{"objectName":"note","data":{"title":"größe"}}`); !got.IsError {
		t.Errorf("the unique index is gone: %s", got.Raw)
	}
	if got := original.key.Do("GET", "/api/v1/files/"+original.file, nil); got.Body != pdf(300_000) {
		t.Errorf("the upload: %.200s", got)
	}
	// Checking the signature needs the decrypted secret.
	s.Anonymous().With("X-Signature", harness.Signature("key", "{}")).Must("POST", "/api/v1/hooks/intake", "{}")
	if release := original.Admin.Publish(); release != 2 {
		t.Errorf("the draft became release %d", release)
	}
}

func mustCopy(t *testing.T, args ...string) {
	t.Helper()
	expectCommand(t, args, 0, "verified")
}

func TestBackupAndRestoreBetweenBackEnds(t *testing.T) {
	location := func(t *testing.T, backEnd string) *harness.Server {
		s := &harness.Server{Data: filepath.Join(t.TempDir(), strings.Repeat("deep", 30))} // too long for a socket's name
		if backEnd == "postgres" {
			s.DatabaseURL = storetest.PostgresURL(t)
		}
		return s
	}
	for _, pair := range [][2]string{{"bbolt", "bbolt"}, {"bbolt", "postgres"}, {"postgres", "bbolt"}} {
		t.Run(fmt.Sprint(pair), func(t *testing.T) {
			source, restored := location(t, pair[0]), location(t, pair[1])
			if source.DatabaseURL != "" {
				source.Env, restored.Env = []string{harness.SecretKeyEnv}, []string{harness.SecretKeyEnv}
			}
			original := newBackedUp(t, source)
			file := filepath.Join(t.TempDir(), "backup")
			mustCopy(t, append([]string{"backup", file}, original.StorageFlags()...)...)
			if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
				t.Errorf("the backup is not private: %v %v", info, err)
			}
			mustCopy(t, append([]string{"restore", file}, restored.StorageFlags()...)...)
			original.wantCopy(t, restored)
		})
	}
}

func TestMigrate(t *testing.T) {
	url := storetest.PostgresURL(t)
	wantOneLine(t, "there is no store", "backup", filepath.Join(t.TempDir(), "backup"), "--database-url", url)
	original := newBackedUp(t, &harness.Server{Data: t.TempDir()})
	migrate := []string{"migrate", "--data", original.Data, "--database-url", url}
	wantOneLine(t, "another process has it open", migrate...)
	original.Stop()
	mustCopy(t, migrate...)
	wantOneLine(t, "already holds data", migrate...)
	original.wantCopy(t, &harness.Server{DatabaseURL: url})
}

func TestBadRestoreChangesNothing(t *testing.T) {
	original := newBackedUp(t, &harness.Server{Data: t.TempDir()})
	dir := t.TempDir()
	file, unused := filepath.Join(dir, "backup"), filepath.Join(dir, "unused")
	wantOneLine(t, "there is no store", "backup", file, "--data", unused)
	original.Stop()
	mustCopy(t, "backup", file, "--data", original.Data)
	wantOneLine(t, "already exists", "backup", file, "--data", original.Data)
	whole, err := os.ReadFile(file)
	noError(t, err)
	flipped := bytes.Clone(whole)
	flipped[len(flipped)/2] ^= 1
	for _, damaged := range [][]byte{whole[:len(whole)/2], whole[:len(whole)-1], flipped, nil, []byte("not a backup")} {
		bad := filepath.Join(dir, "bad")
		noError(t, os.WriteFile(bad, damaged, 0o600))
		wantOneLine(t, "cannot restore", "restore", bad, "--data", unused)
	}
	if _, err := os.Stat(unused); err == nil {
		t.Error("a refused restore made a data folder")
	}

	other := saveFiles(t, t.TempDir(), "secret.key", "the key of a store that was moved away")
	wantOneLine(t, "secret.key is not this backup's key", "restore", file, "--data", other)
	if left, err := os.ReadDir(other); err != nil || len(left) != 1 {
		t.Errorf("a refused restore left %v, %v", left, err)
	}

	original.Restart()
	original.key.MustTool("create_record", `{"objectName":"note","data":{"title":"after the backup"}}`)
	wantOneLine(t, "another process has it open", "restore", file, "--data", original.Data)
	original.Stop()
	wantOneLine(t, "already holds data", "restore", file, "--data", original.Data)
	original.Restart()
	if got := original.key.MustTool("query_records", `{"objectName":"note"}`); got.Get("total").Int() != 3 {
		t.Errorf("records: %s", got)
	}
}
