package main

import (
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

type changesCommand struct {
	Postgres bool  `help:"Keep the store in the PostgreSQL database of TEST_DATABASE_URL."`
	Sizes    []int `default:"100000,1000000" help:"How many records are changed."`
}

func (cmd *changesCommand) run(b *bench) {
	printHeader("Data change", "Takes, ms", "Server's CPU, ms", "Peak memory, MB", "Writes", "Slowest write, ms", "Slowest read, ms")
	for _, size := range cmd.Sizes {
		s, tasks := b.withTasks(cmd.Postgres, size/b.Shrink)
		points := func() int64 {
			return s.Admin.NewKey().MustTool("aggregate_records", `{"objectName":"bench_task","aggregations":[{"function":"sum","field":"points","alias":"points"}]}`).Get("rows.0.points").Int()
		}
		before := points()
		s.Restart() // so that the memory of the sum is not counted
		id := b.timeChange(s, "updates", tasks, `{"op":"update","objectName":"bench_task","where":{},"set":{"points":{"dialect":"cel","source":"record.points + 1"}}}`)
		if gained := points() - before; gained != int64(len(tasks)) {
			b.Fatalf("%d tasks gained %d points", len(tasks), gained)
		}
		s.Restart()
		b.timeChange(s, "updates undone", tasks, `{"op":"undo","of":{"changeId":"`+id+`"}}`)
		if gained := points() - before; gained != 0 {
			b.Fatalf("after the undo, %d tasks still have %d points more", len(tasks), gained)
		}
		s.Stop()
	}
}

// timeChange drafts and applies a change that updates every task, while others use them, and returns its id.
func (b *bench) timeChange(s *harness.Server, what string, tasks []string, draft string) string {
	var change gjson.Result
	path := func() string { return "/api/v1/data-changes/" + change.Get("changeId").Str }
	await := func(passing, want string) {
		for change.Get("status").Str == passing {
			time.Sleep(10 * probeEvery)
			change = s.Admin.Must("GET", path(), nil)
		}
		if change.Get("status").Str != want || int(change.Get("counts.update").Int()) != len(tasks) {
			b.Fatalf("%s: %s", what, change.Raw)
		}
	}
	b.timeAmongOthers(s, fmt.Sprintf("Draft %d %s", len(tasks), what), tasks, func() {
		change = s.Admin.Must("POST", "/api/v1/data-changes", draft)
		await("drafting", "drafted")
	})
	b.timeAmongOthers(s, fmt.Sprintf("Apply %d %s", len(tasks), what), tasks, func() {
		change = s.Admin.Must("POST", path()+"/apply", `{"revision":`+change.Get("revision").Raw+`}`)
		await("running", "applied")
	})
	return change.Get("changeId").Str
}
