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

const fiveIndexes = `,"indexes":[{"fields":["title"]},{"fields":["cost"]},{"fields":["due_date"]},{"fields":["status","points"]},{"fields":["points","cost"]}]`

// newDatabase returns the URL of an empty schema, which is dropped at the end.
func (b *bench) newDatabase() string {
	if os.Getenv(storetest.PostgresVariable) == "" {
		b.Fatalf("set %s to a PostgreSQL database", storetest.PostgresVariable)
	}
	return storetest.NewDatabase(b)
}

func (b *bench) emptyServer(postgres bool) *harness.Server {
	s := &harness.Server{Data: filepath.Join(b.TempDir(), "data")}
	if postgres {
		s.DatabaseURL = b.newDatabase()
	}
	return b.startServer(s)
}

// withTasks starts a server that has so many tasks, and returns their ids.
func (b *bench) withTasks(postgres bool, size int) (*harness.Server, []string) {
	s := b.emptyServer(postgres)
	s.Admin.Publish(object("bench_project", "Project", titleField, ""), taskObject("bench_task", false))
	progress("filling a deployment with %d records", size)
	projects := insert(s.Admin, "bench_project", size/100+1, func(i int) string { return fmt.Sprintf(`{"title":"Project %d"}`, i) })
	tasks := insert(s.Admin, "bench_task", size, func(i int) string { return taskAt(i).json(projects[i%len(projects)]) })
	s.Restart() // so that the memory of the inserts is not counted
	return s, tasks
}

func (cmd *buildsCommand) run(b *bench) {
	s, tasks := b.withTasks(cmd.Postgres, 300_000/b.Shrink)
	printHeader("Release", "Takes, ms", "Server's CPU, ms", "Peak memory, MB", "Writes", "Slowest write, ms", "Slowest read, ms")
	for _, release := range []struct {
		name string
		item harness.Item
	}{
		{"Add five indexes", object("bench_task", "Task", taskFields, fiveIndexes)},
		{"Add a summary", object("bench_project", "Project", titleField+`,"cost":{"type":"summary","summaryOperations":{"object":"bench_task","function":"sum","field":"cost"}}`, "")},
		{"Drop five indexes", taskObject("bench_task", false)},
	} {
		if b.wants(release.name) {
			s.Admin.Import(release.item)
			pending := s.Admin.Pending()
			b.timeAmongOthers(s, release.name, tasks, func() { s.Admin.Must("POST", "/api/v1/publish", pending) })
		}
	}
	s.Stop()
	if _, stderr, code := harness.CLI(b, append([]string{"verify"}, s.StorageFlags()...)...); code != 0 {
		b.Fatalf("%s", stderr)
	}
}

// timeAmongOthers prints what some work costs, while one client updates the records and another reads them.
func (b *bench) timeAmongOthers(s *harness.Server, name string, tasks []string, work func()) {
	var (
		peak                      memory
		slowestWrite, slowestRead time.Duration
		writes                    int
		probes                    sync.WaitGroup
	)
	ended := make(chan struct{})
	repeat := func(pause time.Duration, probe func()) {
		probes.Go(func() {
			for {
				probe()
				select {
				case <-ended:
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
	work()
	took, cpu := time.Since(start), cpuTime(s.PID())-cpuBefore
	close(ended)
	probes.Wait()
	printRow(name, took, cpu, peak.own, writes, slowestWrite, slowestRead)
}
