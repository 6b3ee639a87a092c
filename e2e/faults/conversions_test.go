package faults

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func billsWith(fields string) harness.Item {
	return harness.NewItem("object", "bill", `{"fields":{"check":{"type":"number"},`+fields+`}}`)
}

// rewriteBills gives bills new amounts, each with the same number as its check, until the server is gone or the
// returned function is called. Once the amount is a number, the text is refused and nothing changes.
func rewriteBills(c *harness.Client, ids []string) (stop func()) {
	var stopped atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for n := 0; !stopped.Load(); n++ {
			values := fmt.Sprintf(`{"amount":"%d.00","check":%[1]d}`, n)
			_, _ = c.Try("POST", "/api/v1/data/bill", values)
			if _, err := c.Try("PATCH", "/api/v1/data/bill/"+ids[n*37%len(ids)], values); err != nil {
				return
			}
		}
	})
	return func() { stopped.Store(true); writer.Wait() }
}

func TestACrashInAConversionLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	onBothBackEnds(t, func(t *testing.T, s *harness.Server) {
		t.Parallel()
		harness.StartWith(t, s).Admin.Publish(billsWith(`"amount":{"type":"text"}`))
		rows := make([]string, 2500)
		for i := range rows {
			rows[i] = fmt.Sprintf(`{"amount":"%d.00","check":%[1]d}`, i)
		}
		var ids []string
		for _, id := range s.Admin.Must("POST", "/api/v1/data/bill", "["+strings.Join(rows, ",")+"]").Get("records.#.id").Array() {
			ids = append(ids, id.Str)
		}
		converted := billsWith(`"amount":{"type":"number"},"number":{"type":"autonumber","autonumberFormat":"{0}"},
			"twice":{"type":"number","fill":{"dialect":"cel","source":"record.check * 2"}}`)
		all := func() []gjson.Result {
			return everyPage(s.Admin, "/api/v1/data/bill?limit=1000", "records", "nextOffset", "offset")
		}

		// A conversion may end before the kill reaches it. It is then rolled back, and tried again.
		for round := 0; ; round++ {
			if round == 20 {
				t.Fatal("no kill fell within a conversion")
			}
			s.Admin.Import(converted)
			pending, answered := s.Admin.Pending(), make(chan struct{})
			stop := rewriteBills(s.Admin, ids)
			go func() {
				defer close(answered)
				_, _ = s.Admin.Try("POST", "/api/v1/publish", pending) // the kill usually cuts it off
			}()
			for waiting := true; waiting; {
				select {
				case <-answered:
					waiting = false
				default:
					waiting = s.Admin.Do("GET", "/console/progress", nil).Body == ""
				}
			}
			s.Kill()
			stop()
			<-answered
			s.Restart()
			if s.Admin.Must("GET", "/api/v1/drafts", nil).Get("drafts.#").Int() == 1 {
				break
			}
			s.Admin.Must("POST", "/api/v1/releases/"+s.Admin.Must("GET", "/api/v1/releases", nil).Get("releases.0.release").Raw+"/rollback", `{}`)
		}
		before := all()
		for _, bill := range before {
			if bill.Get("amount").Str != bill.Get("check").Raw+".00" || bill.Get("number").Exists() {
				t.Fatalf("after the crash the old release should be live and whole: %s", bill.Raw)
			}
		}

		stop := rewriteBills(s.Admin, ids)
		s.Admin.Publish() // it waits until the dead one has been abandoned
		stop()
		after, numbers := all(), map[int64]bool{}
		for _, bill := range after {
			check, number := bill.Get("check"), bill.Get("number").Int()
			if bill.Get("amount").Raw != check.Raw || bill.Get("twice").Int() != 2*check.Int() || number < 1 || numbers[number] {
				t.Fatalf("a record is wrong, or repeats a number: %s", bill.Raw)
			}
			numbers[number] = true
		}
		if next := s.Admin.Must("POST", "/api/v1/data/bill", `{}`).Get("record.number").Int(); len(after) < len(before) || len(before) < len(ids) || int(next) != len(after)+1 {
			t.Errorf("%d records became %d and then %d, and the next number is %d", len(ids), len(before), len(after), next)
		}
		mustRun(t, s, "verify")
	})
}
