package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestACrashInADataChangeLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	onBothBackEnds(t, func(t *testing.T, s *harness.Server) {
		t.Parallel()
		harness.StartWith(t, s).Admin.Publish(
			harness.NewItem("object", "bill", `{"fields":{"amount":{"type":"number"}},"indexes":[{"fields":["amount"]}]}`), textObject("trace"),
			harness.LineFlow("trace", `"type":"record_change"`, `{"objectName":"bill","triggerType":"record-after-update"}`, createNode("trace", `{}`)))
		const size = 2000
		agent := s.Admin.NewKey()
		s.Admin.Must("POST", "/api/v1/data/bill", "["+strings.Repeat(`{"amount":0},`, size-1)+`{"amount":0}]`)

		// A change may end before the kill reaches it, and another is then tried.
		for round, interrupted := 1, false; !interrupted; round++ {
			if round == 20 {
				t.Fatal("no kill fell within a data change")
			}
			drafted := agent.Must("POST", "/api/v1/data-changes", `{"op":"update","objectName":"bill","where":{},"set":{"amount":{"dialect":"cel","source":"record.amount + 1"}}}`)
			path := "/api/v1/data-changes/" + drafted.Get("changeId").Str
			first := s.Admin.Must("POST", path+"/apply", fmt.Sprintf(`{"revision":%s}`, drafted.Get("revision").Raw))
			harness.Eventually(t, "the change is under way", func() bool {
				now := s.Admin.Must("GET", path, nil)
				return now.Get("status").Str != "running" || now.Get("done").Int() > first.Get("done").Int()
			})
			s.Kill()
			s.Restart()
			interrupted = s.Admin.Must("GET", path, nil).Get("status").Str == "running"
			harness.Eventually(t, "the change is applied", func() bool { return s.Admin.Must("GET", path, nil).Get("status").Str == "applied" })

			counts := s.Admin.Must("GET", path, nil).Get("counts")
			bills, traces := count(agent, "bill", fmt.Sprintf(`{"amount":%d}`, round)), count(agent, "trace", `{}`)
			if counts.Get("update").Int() != size || bills != size || traces != round*size {
				t.Fatalf("after change %d, %d of %d bills have its amount, flows have run %d times, and it counts %s", round, bills, size, traces, counts.Raw)
			}
		}
		mustRun(t, s, "verify")
	})
}
