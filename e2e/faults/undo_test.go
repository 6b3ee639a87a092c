package faults

import (
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestACrashInAnUndoLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	onBothBackEnds(t, func(t *testing.T, s *harness.Server) {
		t.Parallel()
		harness.StartWith(t, s).Admin.Publish(
			harness.NewItem("object", "book", `{"fields":{"total":{"type":"summary","summaryOperations":{"object":"bill","field":"amount","function":"sum"}}}}`),
			harness.NewItem("object", "bill", `{"fields":{"amount":{"type":"number"},"book":{"type":"master_detail","reference":"book"}},"indexes":[{"fields":["amount"]}]}`))
		const size = 2000
		agent := s.Admin.NewKey(harness.AllScopes...)
		book := s.Admin.Must("POST", "/api/v1/data/book", `{}`).Get("id").Str
		bill := fmt.Sprintf(`{"amount":1,"book":%q}`, book)
		s.Admin.Must("POST", "/api/v1/data/bill", "["+strings.Repeat(bill+",", size-1)+bill+"]")
		agent.MustTool("delete_record", `{"objectName":"book","recordId":"`+book+`"}`)

		// An undo may end before the kill reaches it, and is then undone in turn.
		of := `{"writer":"me"}`
		for round, interrupted := 1, false; !interrupted; round++ {
			if round == 20 {
				t.Fatal("no kill fell within an undo")
			}
			drafted := agent.Must("POST", "/api/v1/data-changes", `{"op":"undo","of":`+of+`}`)
			path := "/api/v1/data-changes/" + drafted.Get("changeId").Str
			harness.Eventually(t, "the undo is drafted", func() bool {
				drafted = s.Admin.Must("GET", path, nil)
				return drafted.Get("status").Str == "drafted"
			})
			s.Admin.Must("POST", path+"/apply", fmt.Sprintf(`{"revision":%s}`, drafted.Get("revision").Raw))
			s.Kill()
			s.Restart()
			interrupted = s.Admin.Must("GET", path, nil).Get("status").Str == "running"
			harness.Eventually(t, "the undo is applied", func() bool { return s.Admin.Must("GET", path, nil).Get("status").Str == "applied" })

			left := round % 2
			counts, bills, books := s.Admin.Must("GET", path, nil).Get("counts"), count(agent, "bill", `{"amount":1}`), count(agent, "book", fmt.Sprintf(`{"total":%d}`, size))
			if counts.Get("create").Int()+counts.Get("delete").Int() != size+1 || counts.Get("skipped").Int() != 0 || bills != left*size || books != left {
				t.Fatalf("after undo %d there are %d bills and %d books with their total, and it counts %s", round, bills, books, counts.Raw)
			}
			of = `{"changeId":` + drafted.Get("changeId").Raw + `}`
		}
		mustRun(t, s, "verify")
	})
}
