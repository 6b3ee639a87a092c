package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

type growthCommand struct{}

// cost measures the time that one piece of work takes.
type cost func() time.Duration

// ratio compares what two pieces of work cost; the second may cost limit times the first.
type ratio struct {
	name  string
	limit float64
	// prepare returns the two, with what they need set up.
	prepare func(b *bench) (first, second cost)
}

// app starts a server with the tasks app and more items published.
func (b *bench) app(more []harness.Item) (*harness.Server, credential) {
	s := b.startServer(&harness.Server{Data: filepath.Join(b.TempDir(), "data")})
	s.Admin.Publish(append(baseApp(), more...)...)
	return s, credentialOf(s.Admin.NewKey(harness.AllScopes...))
}

// costUnderLoad is the inverse of the rate.
func (b *bench) costUnderLoad(s *harness.Server, connections int, op operation) cost {
	return func() time.Duration {
		return time.Duration(float64(time.Second) / b.run("growth", targetOf(s), connections, op).rate)
	}
}

func againstPing(op func(*connection, credential) error) func(*bench) (cost, cost) {
	return func(b *bench) (cost, cost) {
		s, key := b.app(nil)
		ping := harness.Message("ping", nil)
		return b.costUnderLoad(s, 16, func(c *connection) error { return c.rpc(key, ping).err }),
			b.costUnderLoad(s, 16, func(c *connection) error { return op(c, key) })
	}
}

// bySize prepares the same work at two sizes.
func bySize(small, large int, prepare func(b *bench, size int) cost) func(*bench) (cost, cost) {
	return func(b *bench) (cost, cost) {
		return prepare(b, max(small/b.Shrink, 5)), prepare(b, max(large/b.Shrink, 5))
	}
}

func createIn(objectName string, key credential) operation {
	return func(c *connection) error {
		return c.tool(key, "create_record", `{"objectName":%q,"data":{"title":"Ticket %d","stage":"fresh"}}`, objectName, c.rand.Int()).has("Ticket ").err
	}
}

var ratios = []ratio{
	{"ping : describe_object", 1 / 0.6, againstPing(func(c *connection, key credential) error {
		name := []string{"bench_task", "bench_ticket"}[c.rand.IntN(2)]
		return c.tool(key, "describe_object", `{"objectName":%q}`, name).has(name).err
	})},
	{"ping : propose_flow of 10 nodes", 4, againstPing(proposing(tenNodeFlow))},
	{"ping : propose_flow of 10 dense nodes", 4, againstPing(proposing(denseFlow))},
	{"draft write in an app of 10 : 1,000 items", 1.5, bySize(10, 1000, func(b *bench, size int) cost {
		s, key := b.app(filler(size - len(baseApp())))
		s.Admin.NewKey().Import(draftedObject(0, 0))
		return b.costUnderLoad(s, 1, func(c *connection) error { return saveDraft(c, key, draftedObject(0, c.rand.Int())).err })
	})},
	{"draftgate check of 500 : 5,000 items", 12, bySize(500, 5000, func(b *bench, size int) cost {
		dir := b.TempDir()
		for _, item := range filler(size) {
			b.check(os.WriteFile(filepath.Join(dir, item.Name+"."+item.Type+".json"), item.Definition, 0o600))
		}
		return func() time.Duration { return timed(func() { b.cli("check", dir) }) }
	})},
	{"import and publish 500 : 5,000 items", 12, bySize(500, 5000, func(b *bench, size int) cost {
		return func() time.Duration {
			s, _ := b.app(nil)
			defer s.Stop()
			return timed(func() { s.Admin.Publish(filler(size)...) })
		}
	})},
	{"review page of 50 : 500 drafts", 12, bySize(50, 500, func(b *bench, size int) cost {
		s, _ := b.app(nil)
		s.Admin.Import(filler(size)...)
		person := credentialOf(s.Admin)
		return b.costUnderLoad(s, 1, func(c *connection) error { return c.rest(person, "GET", "/console/review", "").has("filler_0").err })
	})},
	{"create with 1 : 16 writers", 1.0 / 3, func(b *bench) (cost, cost) {
		s, key := b.app([]harness.Item{ticketObject("plain_ticket")})
		return b.costUnderLoad(s, 1, createIn("plain_ticket", key)), b.costUnderLoad(s, 16, createIn("plain_ticket", key))
	}},
	{"create, plain : triggering a flow of 3 nodes", 2, func(b *bench) (cost, cost) {
		s, key := b.app([]harness.Item{ticketObject("plain_ticket")})
		return b.costUnderLoad(s, 16, createIn("plain_ticket", key)), b.costUnderLoad(s, 16, createIn("bench_ticket", key))
	}},
	{"triggering create beside 3 : 500 other flows", 1.1, bySize(5, 835, func(b *bench, size int) cost {
		s, key := b.app(filler(size))
		return b.costUnderLoad(s, 16, createIn("bench_ticket", key))
	})},
	{"word search in 10,000 : 1,000,000 records", 2, bySize(10_000, 1_000_000, func(b *bench, size int) cost {
		d, words := b.withNotes(false, size, ""), soughtWords(size)
		search := b.costUnderLoad(d.server, 16, withWrites(defaultWriteEvery, d.update, func(c *connection) error { return d.search(c, pick(c, words)) }))
		return func() time.Duration {
			defer awaitIdle(d.target())
			return search()
		}
	})},
}

func (growthCommand) run(b *bench) {
	printHeader("Work", "First, µs", "Second, µs", "Cost ratio", "Target", "")
	for _, r := range slices.Concat(ratios, pageRatios) {
		if !b.wants(r.name) {
			continue
		}
		first, second := r.prepare(b)
		var firsts, seconds []float64
		for range b.Rounds {
			firsts, seconds = append(firsts, first().Seconds()*1e6), append(seconds, second().Seconds()*1e6)
		}
		slices.Sort(firsts)
		slices.Sort(seconds)
		one, other := firsts[b.Rounds/2], seconds[b.Rounds/2]
		printRow(r.name, one, other, other/one, fmt.Sprint("≤ ", figure(r.limit)), map[bool]string{true: "met", false: "missed"}[other/one <= r.limit])
	}
}
