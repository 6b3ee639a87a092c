package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

// Binary is the program that Build made.
var Binary string

// Build compiles the server into dir, with the race detector if the caller has it.
// If E2E_BINARY names a program, such as an installed release, that one is used.
func Build(dir string) error {
	if Binary = os.Getenv("E2E_BINARY"); Binary != "" {
		return nil
	}
	Binary = filepath.Join(dir, "draftgate")
	args := []string{"build", "-o", Binary}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	if out, err := exec.Command("go", append(args, "github.com/draftgate/draftgate/cmd/draftgate")...).CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// RunTests is a TestMain: it builds the binary, and runs the tests.
func RunTests(m interface{ Run() int }) {
	dir, err := os.MkdirTemp("", "draftgate-test")
	if err == nil {
		err = Build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
	_ = os.RemoveAll(dir)
}

// Command returns a run of the binary that no setting of the caller's environment reaches.
func Command(args ...string) *exec.Cmd {
	cmd := exec.Command(Binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "DRAFTGATE_") || strings.HasPrefix(setting, "OS_MCP_")
	})
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0", "TZ=UTC")
	return cmd
}

// CLI runs a command to its end, and returns its output and exit code.
func CLI(t T, args ...string) (stdout, stderr string, exitCode int) {
	t.Helper()
	var out, errOut bytes.Buffer
	cmd := Command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatalf("draftgate %v: %v", args, err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}
