package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/platform/seal"
	"github.com/draftgate/draftgate/internal/server/storage"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/storetest"
)

// vault has a rule that holds only while its secret field can be decrypted.
func vault(withPin bool) harness.Item {
	if !withPin {
		return harness.NewItem("object", "vault", `{"fields":{"name":{"type":"text"}}}`)
	}
	return harness.NewItem("object", "vault", `{"fields":{"name":{"type":"text"},"pin":{"type":"secret"}},
		"validations":[{"type":"script","name":"opens","condition":"record.pin != null && record.pin != 'open sesame'","message":"The pin is lost."}]}`)
}

// withSecrets is a data folder whose generated key encrypts a flow's secret, and a field that has been removed since.
type withSecrets struct {
	*harness.Server
	key      []byte
	recordID string
	removal  int
}

func newWithSecrets(t *testing.T) withSecrets {
	s := withSecrets{Server: harness.StartWith(t, &harness.Server{Data: t.TempDir()})}
	s.Admin.Publish(vault(true), harness.LineFlow("intake", `"type":"api"`, `{"triggerType":"api","secret":"{$secret.hook}"}`))
	s.Admin.Must("PUT", "/api/v1/secrets/hook", `{"value":"key"}`)
	s.recordID = s.Admin.Must("POST", "/api/v1/data/vault", `{"pin":"open sesame"}`).Get("id").Str
	s.removal = s.Admin.Publish(vault(false))
	s.Stop()
	var err error
	s.key, err = os.ReadFile(filepath.Join(s.Data, seal.KeyFile))
	noError(t, err)
	return s
}

func hookStatus(s *harness.Server) int {
	return s.Anonymous().With("X-Signature", harness.Signature("key", "{}")).Do("POST", "/api/v1/hooks/intake", "{}").Status
}

func (original withSecrets) wantOpened(t *testing.T, s *harness.Server) {
	t.Helper()
	if status := hookStatus(s); status != http.StatusAccepted {
		t.Errorf("the webhook's secret does not open: %d", status)
	}
	admin := s.SignIn(harness.AdminEmail)
	admin.Must("POST", fmt.Sprintf("/api/v1/releases/%d/rollback", original.removal), `{}`)
	admin.Must("PATCH", "/api/v1/data/vault/"+original.recordID, `{"name":"checked"}`)
	admin.Must("PUT", "/api/v1/secrets/another", `{"value":"new"}`)
}

func dumpHolds(t *testing.T, url string, text []byte) (holds bool) {
	db, err := storage.Location{DatabaseURL: url}.OpenExisting(t.Context())
	noError(t, err)
	noError(t, errors.Join(db.View(t.Context(), func(tx store.Reader) error {
		return tx.Scan(store.Range{}, func(_, value []byte) bool {
			holds = bytes.Contains(value, text)
			return !holds
		})
	}), db.Close()))
	return holds
}

func TestADatabaseTakesNoSecretWithoutAKey(t *testing.T) {
	s := harness.StartWith(t, &harness.Server{DatabaseURL: storetest.PostgresURL(t)})
	s.Admin.Publish(vault(true))
	set := func() []harness.Response {
		return []harness.Response{s.Admin.Do("PUT", "/api/v1/secrets/hook", `{"value":"key"}`), s.Admin.Do("POST", "/api/v1/data/vault", `{"pin":"open sesame"}`)}
	}
	for _, answer := range set() {
		if answer.Status != http.StatusUnprocessableEntity || !strings.Contains(answer.Body, "--secret-key") {
			t.Errorf("without a key: %s", answer)
		}
	}
	s.Admin.Must("POST", "/api/v1/data/vault", `{"name":"no pin"}`)
	s.Env = append(s.Env, harness.SecretKeyEnv)
	s.Restart()
	for _, answer := range set() {
		if answer.Status/100 != 2 {
			t.Errorf("with a key: %s", answer)
		}
	}
}

func TestAGivenKeyTakesTheGeneratedOneOutOfTheDatabase(t *testing.T) {
	url, original := storetest.PostgresURL(t), newWithSecrets(t)
	expectCommand(t, []string{"migrate", "--data", original.Data, "--database-url", url}, 0, "--secret-key")
	keyless := harness.Launch(t, &harness.Server{DatabaseURL: url})
	if status := hookStatus(keyless); status != http.StatusAccepted || !dumpHolds(t, url, original.key) {
		t.Fatalf("before a key is given the webhook answers %d", status)
	}
	if answer := keyless.SignIn(harness.AdminEmail).Do("PUT", "/api/v1/secrets/another", `{"value":"new"}`); answer.Status/100 == 2 {
		t.Error("a new secret was stored beside its key")
	}
	original.wantOpened(t, harness.Launch(t, &harness.Server{DatabaseURL: url, Env: []string{harness.SecretKeyEnv}}))
	if dumpHolds(t, url, original.key) {
		t.Error("the database still holds the generated key")
	}
	if status := hookStatus(keyless); status != http.StatusServiceUnavailable {
		t.Errorf("the node with no key answers %d, and should have the sender try again", status)
	}
}

func TestAGivenKeyTakesTheGeneratedOneOutOfTheFolder(t *testing.T) {
	s := newWithSecrets(t)
	s.Env = append(s.Env, harness.SecretKeyEnv)
	s.Restart()
	s.wantOpened(t, s.Server)
	if _, err := os.Stat(filepath.Join(s.Data, seal.KeyFile)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the generated key is still there: %v", err)
	}
}
