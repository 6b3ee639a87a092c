package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store/storetest"
)

type buildsCommand struct {
	Postgres bool `help:"Keep the store in the PostgreSQL database of TEST_DATABASE_URL."`
}

// probeEvery is the pause between the requests that measure how long others wait.
const probeEvery = 5 * time.Millisecond

func (cmd *buildsCommand) run(b *bench) {
	s := &harness.Server{Data: filepath.Join(b.TempDir(), "data")}
	if cmd.Postgres {
		if os.Getenv(storetest.PostgresVariable) == "" {
			b.Fatalf("--postgres needs %s", storetest.PostgresVariable)
		}
		s.DatabaseURL = storetest.NewDatabase(b)
	}
	b.startServer(s).Admin.Publish(object("bench_project", "Project", titleField, ""), taskObject("bench_task", false))
	size := 300_000 / b.Shrink
	progress("filling a deployment with %d records", size)
	projects := insert(s.Admin, "bench_project", size/100+1, func(i int) string { return fmt.Sprintf(`{"title":"Project %d"}`, i) })
	tasks := insert(s.Admin, "bench_task", size, func(i int) string { return taskAt(i).json(projects[i%len(projects)]) })
	s.Restart() // so that the memory of the inserts is not counted

	printHeader("Release", "Takes, ms", "Server's CPU, ms", "Peak memory, MB", "Writes", "Slowest write, ms", "Slowest read, ms")
	for _, release := range []struct {
		name string
		item harness.Item
	}{
		{"Add five indexes", object("bench_task", "Task", taskFields, `,"indexes":[{"fields":["title"]},{"fields":["cost"]},{"fields":["due_date"]},{"fields":["status","points"]},{"fields":["points","cost"]}]`)},
		{"Add a summary", object("bench_project", "Project", titleField+`,"cost":{"type":"summary","summaryOperations":{"object":"bench_task","function":"sum","field":"cost"}}`, "")},
		{"Drop five indexes", taskObject("bench_task", false)},
	} {
		if b.wants(release.name) {
			b.timeRelease(s, release.name, release.item, tasks)
		}
	}
	s.Stop()
	if _, stderr, code := harness.CLI(b, append([]string{"verify"}, s.StorageFlags()...)...); code != 0 {
		b.Fatalf("%s", stderr)
	}
}

// timeRelease publishes an item, while one client updates the records and another reads them.
func (b *bench) timeRelease(s *harness.Server, name string, item harness.Item, tasks []string) {
	s.Admin.Import(item)
	pending := s.Admin.Pending()
	var (
		peak                      memory
		slowestWrite, slowestRead time.Duration
		writes                    int
		probes                    sync.WaitGroup
	)
	published := make(chan struct{})
	repeat := func(pause time.Duration, probe func()) {
		probes.Go(func() {
			for {
				probe()
				select {
				case <-published:
					return
				case <-time.After(pause):
				}
			}
		})
	}
	timed := func(method string, body any) time.Duration {
		start := time.Now()
		if answer := s.Admin.Do(method, "/api/v1/data/bench_task/"+tasks[rand.IntN(len(tasks))], body); answer.Status != http.StatusOK {
			b.Fatalf("%s: %v", name, answer)
		}
		return time.Since(start)
	}
	repeat(10*probeEvery, func() { peak = peak.max(memoryOf(s.PID())) })
	repeat(probeEvery, func() { slowestRead = max(slowestRead, timed("GET", nil)) })
	repeat(probeEvery, func() {
		slowestWrite = max(slowestWrite, timed("PATCH", fmt.Sprintf(`{"cost":%d}`, rand.IntN(maxCost))))
		writes++
	})
	start, cpuBefore := time.Now(), cpuTime(s.PID())
	s.Admin.Must("POST", "/api/v1/publish", pending)
	took, cpu := time.Since(start), cpuTime(s.PID())-cpuBefore
	close(published)
	probes.Wait()
	printRow(name, took, cpu, peak.own, writes, slowestWrite, slowestRead)
}
