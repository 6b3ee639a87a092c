package main

import (
	"fmt"
	"html"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

type fairnessCommand struct {
	Postgres bool `help:"Keep the store in the PostgreSQL database of TEST_DATABASE_URL."`
}

// flowOn returns a flow that runs one node after each new record of an object.
func flowOn(name, node, config string) harness.Item {
	return harness.NewItem("flow", name, fmt.Sprintf(`{"label":"Load","type":"record_change","status":"active","nodes":[
		{"id":"start","type":"start","label":"Start","config":{"objectName":%q,"triggerType":"record-after-create"}},
		{"id":"work","type":%q,"label":"Work","config":%s}],"edges":[{"id":"e","source":"start","target":"work"}]}`, name, node, config))
}

// run gives each load a server of its own, since the work of one goes on in the background.
func (cmd *fairnessCommand) run(b *bench) {
	rows := "[" + strings.Repeat(`{"title":"Row"},`, 1000/b.Shrink) + `{"title":"Row"}]`
	create := func(object, body string) func(*harness.Client) {
		return func(c *harness.Client) { c.Must("POST", "/api/v1/data/"+object, body) }
	}
	scan := func(c *harness.Client) {
		c.MustTool("query_records", fmt.Sprintf(`{"objectName":"bench_task","where":{"late":true,"points":{"$ne":%d}},"limit":5}`, rand.IntN(100)))
	}
	printHeader("Load", "Agents' calls", "Saves", "Save p50, ms", "Save p99, ms", "Page p50, ms", "Page p99, ms")
	for _, load := range []struct {
		name   string
		agents int
		call   func(*harness.Client)
	}{
		{"None", 0, nil},
		{"An agent repeats a write whose flow updates every record", 1, create("bench_sweep", `{"title":"Sweep"}`)},
		{"Five agents do so", 5, create("bench_sweep", `{"title":"Sweep"}`)},
		{"Twenty agents scan a formula that reads the clock", 20, scan},
		{"An agent inserts arrays whose flow does an unindexed lookup", 1, create("bench_probe", rows)},
		{"Five indexes are added and dropped", 1, nil},
	} {
		if !b.wants(load.name) {
			continue
		}
		s, tasks := b.withTasks(cmd.Postgres, 100_000/b.Shrink)
		fields := taskFields + `,"late":{"type":"formula","expression":"record.due_date < today()"}`
		s.Admin.Publish(object("bench_task", "Task", fields, ""), object("bench_sweep", "Sweep", titleField, ""), object("bench_probe", "Probe", titleField, ""),
			flowOn("bench_sweep", "update_record", `{"objectName":"bench_task","multi":true,"filter":{"points":{"$gte":0}},"fields":{"notes":"{record.id}"}}`),
			flowOn("bench_probe", "get_record", `{"objectName":"bench_task","filter":{"title":"{record.id}"},"outputVariable":"found"}`))
		if load.call == nil {
			publisher, indexes := s.SignIn(harness.AdminEmail), []string{fiveIndexes, ""}
			load.call = func(*harness.Client) {
				publisher.Publish(object("bench_task", "Task", fields, indexes[0]))
				slices.Reverse(indexes)
			}
		}
		var agents sync.WaitGroup
		var calls atomic.Int64
		var ended atomic.Bool
		for range load.agents {
			agent := s.Admin.NewKey(harness.AllScopes...)
			agents.Go(func() {
				for ; !ended.Load(); calls.Add(1) {
					load.call(agent)
				}
			})
		}
		time.Sleep(b.Duration / 2)
		saves, pages := b.editTasks(s.Admin, tasks, time.Duration(b.Rounds)*b.Duration)
		ended.Store(true)
		agents.Wait()
		s.Stop()
		printRow(load.name, int(calls.Load()), len(saves), saves[len(saves)/2], saves[len(saves)*99/100], pages[len(pages)/2], pages[len(pages)*99/100])
	}
}

// hiddenInput finds a form's token, and the version of the one value that is edited.
var hiddenInput = regexp.MustCompile(`name="(_form|was\.cost)" value="([^"]+)"`)

// editTasks opens and saves records' forms as a person would, and returns how long each took, in order.
func (b *bench) editTasks(person *harness.Client, tasks []string, duration time.Duration) (saves, pages []time.Duration) {
	for end := time.Now().Add(duration); len(saves) == 0 || time.Now().Before(end); time.Sleep(4 * probeEvery) {
		id, cost := tasks[rand.IntN(len(tasks))], rand.IntN(maxCost)
		path, start := "/console/app/objects/bench_task/"+id+"/edit", time.Now()
		form := person.Do("GET", path, nil)
		pages = append(pages, time.Since(start))
		values := url.Values{"f.cost": {fmt.Sprint(cost)}}
		for _, input := range hiddenInput.FindAllStringSubmatch(form.Body, -1) {
			values.Set(input[1], html.UnescapeString(input[2]))
		}
		start = time.Now()
		saved := person.PostForm(path, values)
		saves = append(saves, time.Since(start))
		if stored := person.Must("GET", "/api/v1/data/bench_task/"+id, nil); saved.Status != http.StatusSeeOther || !strings.Contains(stored.Raw, fmt.Sprintf(`"cost":%d,`, cost)) {
			b.Fatalf("the save gave %v and left %s", saved, stored)
		}
	}
	slices.Sort(saves)
	slices.Sort(pages)
	return saves, pages
}
