// Package e2e tests the built binary through the interfaces that users call.
package e2e

import (
	"testing"

	"github.com/draftgate/draftgate/internal/testing/browser"
	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestMain(m *testing.M) {
	defer browser.Stop()
	harness.RunTests(m)
}
