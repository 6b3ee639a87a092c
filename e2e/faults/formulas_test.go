//go:build linux && !race

package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestDraftsOfLongFormulasAreRefusedBeforeMemoryRunsOut(t *testing.T) {
	t.Parallel()
	object := func(n int) string {
		fields, last := fmt.Sprintf(`"n":{"type":"number"},"up":{"type":"lookup","reference":"o%d"}`, max(n-1, 0)), "record.n"
		if n > 0 {
			last = "record.up.f989"
		}
		for i := range 990 {
			fields += fmt.Sprintf(`,"f%d":{"type":"formula","expression":"%s%s+(1%[3]s)"}`, i, last, strings.Repeat("+1", 190))
			last = fmt.Sprint("record.f", i)
		}
		return fmt.Sprintf(`{"type":"object","name":"o%d","definition":{"label":"Long","fields":{%s}}}`, n, fields)
	}
	s := startCapped(t)
	agent := s.Admin.NewKey()
	within(t, s, "12,000 long formulas", usage{700, 40 * time.Second}, func() {
		var accepted int
		var answer harness.Result
		for ; accepted < 12; accepted++ {
			if answer = agent.Tool("create_metadata", object(accepted)); answer.IsError {
				break
			}
		}
		if accepted == 0 || !strings.Contains(answer.Raw, "too_large") || !strings.Contains(answer.Raw, "publish or discard some drafts") {
			t.Fatalf("after %d objects: %.500s", accepted, answer.Raw)
		}
		// Discarding one makes room for another.
		agent.MustTool("discard_draft", fmt.Sprintf(`{"type":"object","name":"o%d"}`, accepted-1))
		agent.MustTool("create_metadata", object(accepted-1))
	})
}
