package e2e

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hasStatus ends the test unless an answer has the status and each of the texts.
func hasStatus(t *testing.T, got harness.Response, status int, texts ...string) {
	t.Helper()
	if got.Status != status || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got.Body, text) }) {
		t.Fatalf("want %d with %q, got %v", status, texts, got)
	}
}

func wantJSONAt(t *testing.T, answer gjson.Result, path, want string) {
	t.Helper()
	if got := answer.Get(path).Raw; got != want {
		t.Errorf("%s is %s, want %s, in %.500s", path, got, want, answer.Raw)
	}
}

// expectCommand runs a command, and checks its exit code and some words of its output.
func expectCommand(t *testing.T, args []string, exitCode int, words ...string) {
	t.Helper()
	stdout, stderr, code := harness.CLI(t, args...)
	output := stdout + stderr
	if code != exitCode {
		t.Fatalf("%v ended with %d, want %d:\n%s", args, code, exitCode, output)
	}
	for _, word := range words {
		if !strings.Contains(output, word) {
			t.Errorf("%v: want %q in:\n%s", args, word, output)
		}
	}
}

// wantOneLine runs a command that must fail with a single line that names the cause.
func wantOneLine(t *testing.T, cause string, args ...string) string {
	t.Helper()
	stdout, stderr, exitCode := harness.CLI(t, args...)
	if exitCode != 1 || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, cause) {
		t.Errorf("%v: exit %d, want 1 and one line with %q:\n%s%s", args, exitCode, cause, stdout, stderr)
	}
	return stderr
}

// prints runs a command, which must succeed and print want.
func prints(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile(want).Match(out) {
		t.Fatalf("%v: %v; want %q in:\n%.5000s", cmd.Args[1:], err, want, out)
	}
}
