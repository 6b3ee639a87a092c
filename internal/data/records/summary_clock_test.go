package records_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/model/metadata"
)

func (c client) sweep() {
	c.t.Helper()
	if err := c.Records.SweepSummaries(c.t.Context()); err != nil {
		c.t.Fatal(err)
	}
}

func clockApp(t *testing.T) client {
	summary := func(name, function, where string) string {
		return fmt.Sprintf(`%q:{"type":"summary","summaryOperations":{"object":"task","field":"cost","function":%q,"filter":%s}}`, name, function, where)
	}
	return start(t,
		object("task", `{"fields":{"plan":{"type":"lookup","reference":"plan"},"cost":{"type":"number"},"due":{"type":"date"},"at":{"type":"datetime"},
			"late":{"type":"formula","expression":"record.due < today()"}}}`),
		object("plan", `{"fields":{`+summary("overdue", "sum", `{"due":{"$lt":"{today}"}}`)+`,`+summary("dearest", "max", `{"late":true}`)+`,`+
			summary("ahead", "sum", `{"at":{"$gt":"{now}"}}`)+`}}`))
}

func TestSummariesOverTheClockAgreeWithQueriesAsTimePasses(t *testing.T) {
	c, random := clockApp(t), rand.New(rand.NewPCG(3, 4))
	plans := []string{c.add("plan", `{}`), c.add("plan", `{}`)}
	values := func() string {
		at := c.Now().Add(time.Duration(random.IntN(96)-24) * time.Hour).UTC()
		return fmt.Sprintf(`{"plan":%q,"cost":%d,"due":%q,"at":%q}`, plans[random.IntN(2)], 1+random.IntN(99), at.Format(time.DateOnly), at.Format(time.RFC3339))
	}
	var tasks []string
	for round := range 30 {
		// These writes meet shares that the clock has outdated and no sweep has corrected.
		c.Advance(time.Duration(1+random.IntN(12)) * time.Hour)
		tasks = append(tasks, c.add("task", "%s", values()), c.add("task", "%s", values()))
		c.update("task", tasks[random.IntN(len(tasks))], "%s", values()).ok()
		if round%3 == 0 {
			c.delete("task", tasks[0]).ok()
			tasks = tasks[1:]
		}
		if round == 15 {
			c.Patch(metadata.TypeObject, "plan", `{"fields":{"overdue":null}}`)
			c.Rollback(c.Publish())
		}
		c.sweep()
		for _, plan := range plans {
			figure := func(function, where string) string {
				return c.aggregate("task", fmt.Sprintf(`"where":{"plan":%q,%s},"aggregations":[{"function":%q,"field":"cost","alias":"n"}]`, plan, where, function)).ok().Get("rows.0.n").Raw
			}
			c.get("plan", plan).is("[overdue,dearest,ahead]",
				"["+figure("sum", `"due":{"$lt":"{today}"}`)+","+figure("max", `"late":true`)+","+figure("sum", `"at":{"$gt":"{now}"}`)+"]")
		}
	}
}

func TestAWriteUnderASummaryOverTheClockReadsNoSibling(t *testing.T) {
	c := clockApp(t)
	plan := c.add("plan", `{}`)
	reads := func() (n int) {
		err := c.Records.Write(c.t.Context(), c.Agent(c.Admin), func(s *records.Session) error {
			counter := &counting{Writer: s.Tx}
			s.Tx = counter
			_, err := s.Create("task", map[string]any{"plan": plan, "due": "2020-01-01"})
			n = counter.reads
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	first := reads()
	for range 50 {
		reads()
	}
	if last := reads(); last != first {
		t.Errorf("the first child's write read %d keys, and a later one's %d", first, last)
	}
}
