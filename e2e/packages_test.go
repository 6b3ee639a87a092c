package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

const (
	libraryBook = `{"label":"Bücher 书","fields":{"title":{"type":"text"},"lent":{"type":"boolean"}}}`
	libraryView = `{"list":{"columns":["title"]}}`
	libraryFlow = `{"name":"mark_lent","label":"Mark","type":"record_change","nodes":[
		{"id":"begin","type":"start","label":"Start","config":{"objectName":"book","triggerType":"record-after-create"}},
		{"id":"mark","type":"update_record","label":"Mark","config":{"objectName":"book","filter":{"id":"{record.id}"},"fields":{"lent":true}}}],
		"edges":[{"id":"e1","source":"begin","target":"mark"}]}`
)

// saveFiles writes pairs of path and content under dir, and returns dir.
func saveFiles(t *testing.T, dir string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(dir, pairs[i])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(pairs[i+1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func through(agent *harness.Client, args ...string) []string {
	return append(args, "--url", agent.URL, "--key", agent.Key)
}

func expectDrafts(t *testing.T, c *harness.Client, want string) {
	t.Helper()
	if got := c.Must("GET", "/api/v1/drafts", nil).Get("drafts.#.[op,type,name]").Raw; got != want {
		t.Errorf("the drafts are %s, want %s", got, want)
	}
}

func TestPromotionBetweenTwoServers(t *testing.T) {
	staging, production := harness.Start(t), harness.Start(t)
	from, to := staging.Admin.NewKey(), production.Admin.NewKey()
	expectCommand(t, through(from, "import", corpus.Dir(t, "crm")), 1, "--skip-unsupported", ".page.json: unsupported")
	expectCommand(t, through(from, "import", corpus.Dir(t, "crm"), "--skip-unsupported"), 0, "skipped page/", "create  object/crm_account", "/console/review")
	expectCommand(t, through(from, "import", corpus.Dir(t, "todo"), "--skip-unsupported"), 0, "create  object/todo_task", "skipped flow/task_reminder", "for mistakes")
	staging.Admin.Publish()

	dir := filepath.Join(t.TempDir(), "app")
	expectCommand(t, through(from, "export", dir), 0, " 0 unchanged")
	expectCommand(t, through(from, "export", dir), 0, " 0 written")
	expectCommand(t, through(from, "import", dir), 0, "Nothing to draft")

	expectCommand(t, through(to, "import", dir, "--dry-run"), 0, "would be drafted")
	expectDrafts(t, to, "[]")
	expectCommand(t, through(to, "import", dir), 0, "Drafted")
	if live := to.Must("GET", "/api/v1/export", nil).Get("items.#").Int(); live != 0 {
		t.Fatalf("%d items went live with no person", live)
	}
	production.Admin.Publish()
	if a, b := from.Must("GET", "/api/v1/export", nil).Raw, to.Must("GET", "/api/v1/export", nil).Raw; a != b {
		t.Error("the servers export different things")
	}

	to.MustTool("update_metadata", `{"type":"object","name":"crm_account","patch":{"label":"Drifted"}}`)
	to.MustTool("delete_metadata", `{"type":"seed","name":"todo_task"}`)
	production.Admin.Publish()
	expectCommand(t, through(to, "import", dir, "--dry-run"), 0, "update  object/crm_account: label", "create  seed/todo_task")
	expectCommand(t, through(to, "export", dir), 0, "1 written", "todo_task.seed.json is not in the export")
	expectCommand(t, through(to, "export", dir, "--prune"), 0, "todo_task.seed.json is deleted")
	expectCommand(t, through(to, "import", dir), 0, "Nothing to draft")

	// Drift also shows where an import would be refused, or would leave it.
	production.Admin.Publish(harness.NewItem("object", "book", libraryBook))
	production.Admin.NewKey().MustTool("update_metadata", `{"type":"object","name":"crm_account","patch":{"label":"Another's"}}`)
	expectCommand(t, through(to, "import", dir, "--dry-run"), 0, "object/crm_account: label", "would be refused: another writer", "extra   object/book")
	expectCommand(t, through(to, "import", dir), 1, "another writer")
}

func TestImportListsEveryErrorWithItsFile(t *testing.T) {
	agent := harness.Start(t).Admin.NewKey()
	dir := saveFiles(t, t.TempDir(),
		"book.object.json", "\ufeff"+strings.ReplaceAll(libraryBook, ",", ",\r\n"),
		"book.view.json", `{"list":{"columns":["titel"]}}`,
		"deep/shelf.object.json", "{\n\"fields\": }",
		"deep/shelf.view.json", libraryView,
		"memo.object.json", "["+libraryBook+"]")
	expectCommand(t, through(agent, "import", dir), 1, `book.view.json: error: list.columns.0`, `did you mean "title"`, "shelf.object.json: error", "line 2",
		"memo.object.json: error: the definition is not a JSON object", "3 errors")
	expectDrafts(t, agent, "[]")

	saveFiles(t, dir, "book.view.json", libraryView, "deep/shelf.object.json", libraryBook, "memo.object.json", libraryBook)
	expectCommand(t, through(agent, "import", dir), 0, "Drafted 5 items")
	if got := agent.MustTool("describe_metadata", `{"type":"object","name":"book"}`).Get("definition").Raw; got != libraryBook {
		t.Errorf("a file saved on Windows became %s", got)
	}
	agent.Key = "osk_wrong"
	expectCommand(t, through(agent, "import", dir), 1, "the server refused")
}

func TestGitOpsRoundTrip(t *testing.T) {
	for _, format := range []string{"json", "ts"} {
		t.Run(format, func(t *testing.T) { gitOpsRoundTrip(t, format) })
	}
}

func gitOpsRoundTrip(t *testing.T, format string) {
	manifest := `{"id":"org.example.library","aiAuthoring":"gitops","sourceFormat":"` + format + `"}`
	dir := saveFiles(t, t.TempDir(), "library.manifest.json", manifest, "model/book.object.json", libraryBook)
	s := harness.Start(t, "--package", dir)
	s.Admin.Publish()
	agent := s.Admin.NewKey(harness.AllScopes...)

	answer := agent.MustTool("register_flow", `{"packageId":"org.example.library","flow":`+libraryFlow+`}`)
	if answer.Get("status").Str != "gitops" || answer.Get("path").Str != "src/flows/mark_lent.flow."+format {
		t.Fatalf("got %s", answer.Raw)
	}
	saveFiles(t, dir, answer.Get("path").Str, answer.Get("content").Str)
	expectCommand(t, through(agent, "import", dir, "--package-id", "org.example.library"), 1, "nothing was drafted", "gitops")
	expectDrafts(t, agent, "[]")
	changed := agent.MustTool("update_metadata", `{"type":"object","name":"book","patch":{"label":"Book"}}`)
	saveFiles(t, dir, changed.Get("path").Str, changed.Get("content").Str)
	expectCommand(t, []string{"check", dir}, 0, "3 items")

	s.Restart()
	expectDrafts(t, agent, `[["create","flow","mark_lent"],["update","object","book"]]`)
	s.Admin.Publish()
	expectCommand(t, through(agent, "export", dir), 0, "1 written, 2 unchanged") // the manifest is laid out anew
	id := agent.MustTool("create_record", `{"objectName":"book","data":{"title":"A"}}`).Get("id").Raw
	if !agent.MustTool("get_record", `{"objectName":"book","recordId":`+id+`}`).Get("lent").Bool() {
		t.Error("the flow did not run")
	}
}

func TestFilePackageArrivesAsReadOnlyDrafts(t *testing.T) {
	dir := saveFiles(t, filepath.Join(t.TempDir(), "library"), "book.object.json", libraryBook, "book.view.json", libraryView)
	s := harness.Start(t, "--package", dir)
	agent := s.Admin.NewKey()
	expectDrafts(t, agent, `[["create","object","book"],["create","view","book"]]`)
	for tool, arguments := range map[string]string{
		"update_metadata": `{"type":"object","name":"book","patch":{"label":"X"}}`,
		"delete_metadata": `{"type":"view","name":"book"}`,
		"discard_draft":   `{"type":"view","name":"book"}`,
		"register_flow":   `{"packageId":"library","flow":` + libraryFlow + `}`,
	} {
		if answer := agent.Tool(tool, arguments); answer.Get("code").Str != "read_only" {
			t.Errorf("%s: got %s", tool, answer.Raw)
		}
	}
	s.Admin.Publish()
	s.Restart()
	expectDrafts(t, agent, "[]")
	agent.Must("POST", "/api/v1/import", agent.Must("GET", "/api/v1/export", nil).Raw)

	s.Stop()
	saveFiles(t, dir, "book.object.json", strings.Replace(libraryBook, "title", "name", 1))
	expectCommand(t, append([]string{"serve", "--addr", s.Addr, "--package", dir}, s.StorageFlags()...), 1, "book.view.json", "nothing was changed")
	s.Flags = nil
	s.Restart()
	expectDrafts(t, agent, "[]")

	if err := os.Remove(filepath.Join(dir, "book.view.json")); err != nil {
		t.Fatal(err)
	}
	s.Flags = []string{"--package", dir}
	s.Restart()
	expectDrafts(t, agent, `[["update","object","book"],["delete","view","book"]]`)
}

func TestDatabasePackages(t *testing.T) {
	s := harness.Start(t)
	s.Admin.Must("POST", "/api/v1/packages", `{"id":"library"}`)
	s.Admin.Publish(harness.NewItem("object", "book", libraryBook))
	key := s.Admin.Must("POST", "/api/v1/keys", `{"name":"bound","packageId":"library"}`).Get("key").Str
	bound := s.Anonymous().With("X-Api-Key", key)

	if got := bound.MustTool("register_flow", `{"flow":`+libraryFlow+`}`).Get("packageId").Str; got != "library" {
		t.Errorf("the flow went to %s", got)
	}
	for tool, arguments := range map[string]string{
		"update_metadata": `{"type":"object","name":"book","patch":{"label":"X"}}`,
		"create_metadata": `{"type":"view","name":"book","packageId":"default","definition":` + libraryView + `}`,
	} {
		if answer := bound.Tool(tool, arguments); answer.Get("code").Str != "forbidden" {
			t.Errorf("%s: got %s", tool, answer.Raw)
		}
	}

	s.Admin.Must("PATCH", "/api/v1/packages/library", `{"aiAuthoring":"gitops","sourceFormat":"ts"}`)
	answer := bound.MustTool("update_metadata", `{"type":"flow","name":"mark_lent","patch":{"label":"Lend"}}`)
	if answer.Get("path").Str != "src/flows/mark_lent.flow.ts" || !strings.Contains(answer.Get("content").Str, "export const MarkLentFlow: Flow = {") {
		t.Errorf("got %s", answer.Raw)
	}
	if got := bound.MustTool("describe_metadata", `{"type":"flow","name":"mark_lent"}`).Get("definition.label").Str; got != "Mark" {
		t.Errorf("gitops mode stored the label %s", got)
	}
}

func TestFourEyesAndTheAuditTrail(t *testing.T) {
	s := harness.Start(t, "--four-eyes")
	agent, reviewer := s.Admin.NewKey(), s.NewUser("reviewer", "publisher")
	expectStatus := func(c *harness.Client, path, body string, want int) {
		t.Helper()
		hasStatus(t, c.Do("POST", "/api/v1"+path, body), want)
	}
	agent.MustTool("create_metadata", `{"type":"object","name":"book","definition":`+libraryBook+`}`)
	shown := reviewer.Pending()
	expectStatus(s.Admin, "/publish", shown, http.StatusForbidden)
	expectStatus(agent, "/publish", shown, http.StatusForbidden)

	expectStatus(reviewer, "/drafts/object/book/comments", `{"comment":"Call it Book","requestChanges":true}`, http.StatusCreated)
	asked := agent.MustTool("get_context", `{}`).Get("feedback.0.comment").Str
	agent.MustTool("update_metadata", fmt.Sprintf(`{"type":"object","name":"book","patch":{"label":%q}}`, strings.TrimPrefix(asked, "Call it ")))
	expectStatus(reviewer, "/publish", shown, http.StatusConflict)
	expectStatus(reviewer, "/publish", reviewer.Pending(), http.StatusOK)
	if got := agent.MustTool("describe_object", `{"objectName":"book"}`).Get("label").Str; got != "Book" {
		t.Errorf("the label is %s", got)
	}
	expectStatus(reviewer, "/releases/1/rollback", "", http.StatusOK)

	got := s.Admin.Must("GET", "/api/v1/audit", nil).Get(`events.#(name=="book")#.[action,principalKind]`).Raw
	if want := `[["rollback","human"],["publish","human"],["draft.write","agent"],["draft.comment","human"],["draft.write","agent"]]`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
