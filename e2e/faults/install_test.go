package faults

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/corpus"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

// It installs what is committed, and so notices a needed file that git ignores.
func TestAnInstalledBinaryNeedsNoCheckout(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(filepath.Join(corpus.Root(), ".git")); err != nil {
		corpus.Missing(t, "a git checkout")
	}
	clone, bin := t.TempDir(), t.TempDir()
	for _, args := range [][]string{
		{"git", "clone", "--quiet", "--depth=1", "file://" + corpus.Root(), "."},
		{"go", "install", "./cmd/draftgate"},
	} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = clone, append(os.Environ(), "GOBIN="+bin)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", args, err, out)
		}
	}
	must(t, os.RemoveAll(clone))

	s := harness.StartWith(t, &harness.Server{Adjust: func(cmd *exec.Cmd) { cmd.Path, cmd.Dir = filepath.Join(bin, "draftgate"), bin }})
	agent := s.Admin.NewToken(harness.AllScopes...)
	agent.MustTool("describe_type", `{"type":"object"}`)
	agent.MustTool("create_metadata", textObject("ticket"))
	agent.MustTool("create_metadata", textObject("note"))
	agent.MustTool("register_flow", `{"flow":`+string(onCreate("copy", "ticket", createNode("note", `{"text":"{record.text}"}`)).Definition)+`}`)
	if answer := agent.Do("POST", "/api/v1/publish", agent.Pending()); answer.Status != http.StatusForbidden {
		t.Fatalf("an agent's publish: %v", answer)
	}
	if page := s.Admin.Do("GET", "/console/review", nil); !strings.Contains(page.Body, "ticket") {
		t.Fatalf("the review page: %v", page)
	}
	s.Admin.Publish()
	agent.MustTool("create_record", `{"objectName":"ticket","data":{"text":"installed"}}`)
	if notes := count(agent, "note", `{"text":"installed"}`); notes != 1 {
		t.Errorf("the flow wrote %d notes", notes)
	}
}
