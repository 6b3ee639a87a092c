package faults

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/server"
	"github.com/draftgate/draftgate/internal/server/storage"
	"github.com/draftgate/draftgate/internal/services"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/mcp"
	"github.com/draftgate/draftgate/oauth"
	"github.com/draftgate/draftgate/store"
	"github.com/draftgate/draftgate/store/archive"
)

// Each folder in storesDir is a store as some release wrote it. None is ever rewritten after that release.
const (
	storesDir    = "testdata/stores"
	storeFile    = "draftgate.db"
	manifestFile = "written.json"
	storeOrigin  = "http://localhost:8787"
)

// written is what the writer of a store knew.
type written struct {
	At           time.Time `json:"at"`
	Cookie       string    `json:"cookie"`
	AdminKey     string    `json:"adminKey"`
	MemberKey    string    `json:"memberKey"`
	RevokedKey   string    `json:"revokedKey"`
	ClientID     string    `json:"clientId"`
	AccessToken  string    `json:"accessToken"`
	RefreshToken string    `json:"refreshToken"`
	SampleID     string    `json:"sampleId"`
	ScreenRunID  string    `json:"screenRunId"`
	BlueprintID  string    `json:"blueprintId"`
	// Answers are what the admin read, by route.
	Answers map[string]jsontext.Value `json:"answers"`
}

func TestStoresOfEveryReleaseOpenWhole(t *testing.T) {
	t.Parallel()
	folders, err := os.ReadDir(storesDir)
	must(t, err)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			source := filepath.Join(storesDir, folder.Name())
			raw, err := os.ReadFile(filepath.Join(source, manifestFile))
			must(t, err)
			var w written
			must(t, json.Unmarshal(raw, &w))
			t.Run("on the day it was written", func(t *testing.T) {
				onBothBackEnds(t, func(t *testing.T, s *harness.Server) {
					if s.Data = unpack(t, source); s.DatabaseURL != "" {
						copyToDatabase(t, s)
					}
					carryOn(t, storage.Location{Data: s.Data, DatabaseURL: s.DatabaseURL}, &w)
				})
			})
			t.Run("in the binary", func(t *testing.T) {
				onBothBackEnds(t, func(t *testing.T, s *harness.Server) {
					if s.Data = unpack(t, source); s.DatabaseURL != "" {
						mustRun(t, s, "migrate")
					}
					harness.Launch(t, s).SignIn(harness.AdminEmail).Publish()
					s.Anonymous().With("X-Api-Key", w.AdminKey).MustTool("update_record", `{"objectName":"sample","recordId":"`+w.SampleID+`","data":{"drafted":"now live"}}`)
					s.Stop()
					verifyIndexes(t, s)
				})
			})
		})
	}
}

func unpack(t *testing.T, source string) (data string) {
	data = t.TempDir()
	must(t, os.CopyFS(data, os.DirFS(source)))
	packed, err := os.Open(filepath.Join(data, storeFile+".gz"))
	must(t, err)
	defer func() { must(t, packed.Close()) }()
	reader, err := gzip.NewReader(packed)
	must(t, err)
	content, err := io.ReadAll(reader)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(data, storeFile), content, 0o600))
	return data
}

// copyToDatabase fills a server's database as the release that wrote its folder would have.
func copyToDatabase(t *testing.T, s *harness.Server) {
	withStoreAsItIs(t, &harness.Server{Data: s.Data}, func(from store.Store) error {
		return from.View(t.Context(), func(tx store.Reader) error {
			withStoreAsItIs(t, s, func(to store.Store) error { return archive.Load(t.Context(), to, archive.Of(tx)) })
			return nil
		})
	})
}

// carryOn serves the store in this process, whose clock it can set: sessions, tokens and timers age.
func carryOn(t *testing.T, at storage.Location, w *written) {
	db, err := at.OpenExisting(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	var elapsed atomic.Int64
	cfg := server.Config{PublicURL: storeOrigin, MCP: mcp.Config{Enabled: true, PublicURL: storeOrigin}}
	cfg.App.Locate(storeOrigin, at.Data)
	a := services.New(db, func() time.Time { return w.At.Add(time.Duration(elapsed.Add(int64(time.Microsecond)))) }, cfg.App)
	auth := oauth.New(a, oauth.Config{PublicURL: storeOrigin, TokenLifetime: time.Hour})
	must(t, a.Start(t.Context()))
	must(t, auth.Start(t.Context()))
	site := httptest.NewServer(server.Routes(a, auth, cfg))
	defer site.Close()
	anyone := harness.NewClient(t, site.URL)
	person, agent := anyone.With("Cookie", w.Cookie), anyone.With("X-Api-Key", w.AdminKey)

	for route, answer := range w.Answers {
		wantContained(t, route, gjson.ParseBytes(answer), person.Must("GET", "/api/v1"+route, nil))
	}

	anyone.With("Authorization", "Bearer "+w.AccessToken).MustTool("get_context", nil)
	if answer := anyone.PostForm("/oauth/token", url.Values{"grant_type": {"refresh_token"}, "client_id": {w.ClientID}, "refresh_token": {w.RefreshToken}}); answer.Status != http.StatusOK {
		t.Errorf("the refresh token: %v", answer)
	}
	if answer := anyone.With("X-Api-Key", w.RevokedKey).Do("GET", "/api/v1/drafts", nil); answer.Status != http.StatusUnauthorized {
		t.Errorf("the revoked key: %v", answer)
	}
	if member := anyone.With("X-Api-Key", w.MemberKey); count(member, "shelf", `{}`) != 2 || !member.Tool("query_records", `{"objectName":"sample"}`).IsError {
		t.Error("the member's position no longer gives the shelves and nothing else")
	}
	anyone.With("X-Signature", harness.Signature(hookKey, hookBody)).Must("POST", "/api/v1/hooks/intake", hookBody)

	// A rule compares the decrypted secret field with its text.
	agent.MustTool("update_record", `{"objectName":"sample","recordId":"`+w.SampleID+`","data":{"a_text":"changed"}}`)
	if again := agent.Tool("create_record", `{"objectName":"shelf","data":{"name":"seeded"}}`); again.Get("code").Str != "exists" {
		t.Errorf("a repeated unique value: %s", again.Raw)
	}
	shelf := agent.MustTool("query_records", `{"objectName":"shelf","where":{"name":"seeded"}}`).Get("records.0.id").Raw
	if number := agent.MustTool("create_record", `{"objectName":"sample","data":{"a_secret":"hidden","a_number":1,"a_master_detail":`+shelf+`}}`).Get("record.a_autonumber").Str; number != "S-003" {
		t.Errorf("the next autonumber is %q", number)
	}
	if got := agent.MustTool("get_record", `{"objectName":"shelf","recordId":`+shelf+`}`).Get("[samples,largest]").Raw; got != `[3,12345678901234567890.125]` {
		t.Errorf("the summaries are %s", got)
	}

	agent.MustTool("resume_run", `{"runId":"`+w.ScreenRunID+`","inputs":{"answer":"answered"}}`)
	person.Must("POST", "/api/v1/approvals/"+person.Must("GET", "/api/v1/approvals", nil).Get("approvals.0.id").Str, `{"decision":"approve"}`)
	person.Must("POST", "/api/v1/blueprints/"+w.BlueprintID+"/approve", `{}`)
	agent.MustTool("apply_blueprint", `{"blueprintId":"`+w.BlueprintID+`"}`)
	elapsed.Add(int64(49 * time.Hour))
	must(t, a.Flows.RunDue(t.Context()))
	for _, text := range []string{"hooked", "answered", "approved", "waited", "scheduled"} {
		if notes := count(agent, "note", `{"text":"`+text+`"}`); notes != 1 {
			t.Errorf("there are %d notes %q", notes, text)
		}
	}
	// The queued call is tried again, and now refused, since its host is no longer allowed.
	if failed := person.Must("GET", "/api/v1/runs?status=failed", nil); failed.Get("runs.#.flow").Raw != `["call"]` || !strings.Contains(failed.Raw, "--allow-egress") {
		t.Errorf("the failed runs are %s", failed)
	}

	// The last release removed a field, and its value is still there.
	person.Must("POST", fmt.Sprintf("/api/v1/releases/%d/rollback", person.Must("GET", "/api/v1/releases", nil).Get("releases.0.release").Int()), `{}`)
	if notes := count(agent, "note", `{"removed":"kept"}`); notes != 1 {
		t.Errorf("%d notes have the removed field's value", notes)
	}
}

// wantContained checks that got has all of want. A later release may add members to an object.
func wantContained(t *testing.T, path string, want, got gjson.Result) {
	t.Helper()
	switch {
	case want.IsObject():
		members := got.Map()
		for name, member := range want.Map() {
			wantContained(t, path+"."+name, member, members[name])
		}
	case want.IsArray() && got.IsArray() && len(want.Array()) == len(got.Array()):
		for i, element := range got.Array() {
			wantContained(t, fmt.Sprint(path, ".", i), want.Array()[i], element)
		}
	case want.Raw != got.Raw:
		t.Errorf("%s is %.300s, and was %.300s", path, got.Raw, want.Raw)
	}
}
