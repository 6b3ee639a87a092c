// Package e2e tests the built binary through the interfaces that users call.
package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/draftgate/draftgate/internal/harness"
	"github.com/draftgate/draftgate/internal/harness/browser"
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "draftgate-e2e")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = harness.Build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer browser.Stop()
	m.Run()
}
