package main

import (
	"fmt"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

type evidenceCommand struct {
	Postgres bool  `help:"Keep the store in the PostgreSQL database of TEST_DATABASE_URL."`
	Sizes    []int `default:"10000,100000" help:"How many past changes are replayed."`
}

func (cmd *evidenceCommand) run(b *bench) {
	printHeader("Evidence", "Takes, ms", "Server's CPU, ms", "Peak memory, MB", "Writes", "Slowest write, ms", "Slowest read, ms")
	for _, size := range cmd.Sizes {
		s, tasks := b.withTasks(cmd.Postgres, size/b.Shrink)
		s.Admin.Import(harness.LineFlow("tell", `"type":"record_change"`, `{"objectName":"bench_task","triggerType":"record-after-create","condition":"record.points >= 0"}`,
			`"type":"notify","config":{"recipients":"`+harness.AdminEmail+`","title":"{record.points} points"}`,
			`"type":"update_record","config":{"objectName":"bench_task","filter":{"id":"{record.id}"},"fields":{"points":0}}`))
		s.Restart() // so that the memory of loading the tasks is not counted
		b.timeAmongOthers(s, fmt.Sprintf("Replay %d changes", len(tasks)), tasks, func() {
			if got := s.Admin.Must("GET", "/api/v1/impact", nil); !got.Get("complete").Bool() || int(got.Get("flows.0.drafted.writes").Int()) != len(tasks) {
				b.Fatalf("replay: %.1000s", got.Raw)
			}
		})
		s.Stop()
	}
}
