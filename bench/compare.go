package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

type compareCommand struct {
	Peer        bool   `default:"true" negatable:"" help:"Install and run ObjectStack, which needs Node 22."`
	PeerDir     string `type:"path" help:"Keep ObjectStack's installation in this folder for the next run."`
	Connections []int  `default:"1,16" help:"The numbers of connections to try."`
}

// contender is a server, with the steps that the two do differently.
type contender struct {
	name        string
	agent       *harness.Client
	as          credential
	target      func() target
	stop, start func()
	// fill stores the tables' tasks, and returns their ids by table.
	fill      func(tables []*taskTable, projectID string) map[string][]string
	saveDraft func(c *connection, item harness.Item) answer
	publish   func(c *connection, item harness.Item, saved answer) error

	ids       map[string][]string
	projectID string
	startup   time.Duration
	idle      memory
	loaded    memory
}

func (b *bench) startServer(s *harness.Server) *harness.Server {
	if b.Profile != "" {
		s.Flags = append(s.Flags, "--metrics-addr", b.Profile)
	}
	return harness.StartWith(b, s)
}

func targetOf(s *harness.Server) target { return target{s.Addr, s.PID()} }

// saveDraft sends a whole definition, as a save in ObjectStack does.
func saveDraft(c *connection, as credential, item harness.Item) answer {
	if item.Type == "flow" {
		return c.tool(as, "register_flow", `{"flow":%s}`, []byte(item.Definition)).has("drafted")
	}
	return c.tool(as, "update_metadata", `{"type":%q,"name":%q,"patch":%s}`, item.Type, item.Name, []byte(item.Definition)).has("drafted")
}

func publishDraft(c *connection, person credential, item harness.Item, saved answer) error {
	return c.rest(person, "POST", "/api/v1/publish", fmt.Sprintf(`{"items":[{"type":%q,"name":%q,"revision":%q}]}`, item.Type, item.Name, saved.value("revision"))).has(`"release"`).err
}

func newDraftgate(b *bench, items []harness.Item, connections int) *contender {
	s := b.startServer(&harness.Server{Data: filepath.Join(b.TempDir(), "data")})
	s.Admin.Publish(items...)
	agent := s.Admin.NewKey(harness.AllScopes...)
	for i := range connections {
		agent.Import(draftedObject(i, 0), publishedObject(i, 0))
	}
	as, person := credentialOf(agent), credentialOf(s.Admin)
	return &contender{
		name: "Draftgate", agent: agent, as: as,
		target: func() target { return targetOf(s) },
		stop:   s.Stop, start: s.Restart,
		fill: func(tables []*taskTable, projectID string) map[string][]string {
			ids := map[string][]string{}
			for _, table := range tables {
				ids[table.name] = insert(s.Admin, table.name, table.size, func(i int) string { return taskAt(i).json(projectID) })
			}
			return ids
		},
		saveDraft: func(c *connection, item harness.Item) answer { return saveDraft(c, as, item) },
		publish: func(c *connection, item harness.Item, saved answer) error {
			return publishDraft(c, person, item, saved)
		},
	}
}

// Each connection has items of its own, whose label changes with every save.
func draftedObject(connection, version int) harness.Item {
	return object(fmt.Sprint("bench_drafted_", connection), fmt.Sprint("Version ", version), taskFields, "")
}

func publishedObject(connection, version int) harness.Item {
	return object(fmt.Sprint("bench_published_", connection), fmt.Sprint("Version ", version), taskFields, "")
}

func draftedFlow(connection, version int) harness.Item {
	return triageFlow(fmt.Sprint("bench_flow_", connection), fmt.Sprint("Version ", version), "bench_ticket")
}

type scenario struct {
	name string
	run  func(s *contender, c *connection) error
}

func scenarios(tables []*taskTable) []scenario {
	smallIndexed, largeIndexed, small, large := tables[0], tables[1], tables[2], tables[3]
	listTools := harness.Message("tools/list", nil)
	all := []scenario{
		{"tools/list", func(s *contender, c *connection) error { return c.rpc(s.as, listTools).has(`"run_action"`).err }},
		{"describe_object", func(s *contender, c *connection) error {
			name := tables[c.rand.IntN(len(tables))].name
			return c.tool(s.as, "describe_object", `{"objectName":%q}`, name).has(name).has("due_date").err
		}},
		{"get_record", func(s *contender, c *connection) error { return small.get(c, s.as, s.ids[small.name]) }},
	}
	for _, table := range []*taskTable{smallIndexed, largeIndexed, small, large} {
		all = append(all, scenario{"query_records, " + table.String(), func(s *contender, c *connection) error { return table.query(c, s.as) }})
	}
	for _, table := range []*taskTable{small, large} {
		all = append(all, scenario{fmt.Sprintf("aggregate_records, %d", table.size), func(s *contender, c *connection) error { return table.aggregate(c, s.as) }})
	}
	for _, table := range []*taskTable{smallIndexed, small, large} {
		all = append(all, scenario{"mixed, " + table.String(), func(s *contender, c *connection) error { return table.mixed(c, s.as, s.ids[table.name]) }})
	}
	return append(all, []scenario{
		{"create_record", func(s *contender, c *connection) error { return createTask(c, s.as, s.projectID) }},
		{"create_record, triggering a flow", func(s *contender, c *connection) error { return createTicket(c, s.as) }},
		{"save a draft, flow", func(s *contender, c *connection) error { return s.saveDraft(c, draftedFlow(c.index, c.rand.Int())).err }},
		{"save a draft, object", func(s *contender, c *connection) error {
			return s.saveDraft(c, draftedObject(c.index, c.rand.Int())).err
		}},
		{"save and publish an object", func(s *contender, c *connection) error {
			item := publishedObject(c.index, c.rand.Int())
			saved := s.saveDraft(c, item)
			if saved.err != nil {
				return saved.err
			}
			return s.publish(c, item, saved)
		}},
	}...)
}

func (cmd *compareCommand) run(b *bench) {
	tables := []*taskTable{
		newTaskTable("bench_small_indexed", max(10_000/b.Shrink, 500), true), newTaskTable("bench_large_indexed", max(100_000/b.Shrink, 1000), true),
		newTaskTable("bench_small", max(10_000/b.Shrink, 500), false), newTaskTable("bench_large", max(100_000/b.Shrink, 1000), false),
	}
	items := baseApp()
	for _, table := range tables {
		items = append(items, taskObject(table.name, table.indexed))
	}
	servers := []*contender{newDraftgate(b, items, slices.Max(cmd.Connections))}
	if cmd.Peer {
		servers = append(servers, newObjectStack(b, cmp.Or(cmd.PeerDir, b.TempDir()), items))
	}
	for _, s := range servers {
		progress("filling %s", s.name)
		s.projectID = s.agent.MustTool("create_record", `{"objectName":"bench_project","data":{"title":"Project"}}`).Get("id").Str
		s.ids = s.fill(tables, s.projectID)
		s.measureStart(b)
	}

	printSidesHeader()
	for _, sc := range scenarios(tables) {
		for _, connections := range cmd.Connections {
			if b.wants(sc.name) {
				compare(b, servers, sc, connections)
			}
		}
	}
	printHeader("Server", "Start to first answer, ms", "Idle, MB", "Of it anonymous", "Under load, MB", "Of it anonymous", "Mapped store pages, MB")
	for _, s := range servers {
		checkTriaged(b, s.agent)
		printRow(s.name, s.startup, s.idle.own, s.idle.anonymous, s.loaded.own, s.loaded.anonymous, s.loaded.mappedStore)
	}
	if ours, theirs := servers[0], servers[len(servers)-1]; cmd.Peer {
		printRow("Ratio", float64(theirs.startup)/float64(ours.startup), theirs.idle.own/ours.idle.own, theirs.idle.anonymous/ours.idle.anonymous,
			theirs.loaded.own/ours.loaded.own, theirs.loaded.anonymous/ours.loaded.anonymous, "")
	}
}

func compare(b *bench, servers []*contender, sc scenario, connections int) {
	var sides []side
	for _, s := range servers {
		sides = append(sides, side{s.name, func() result {
			defer func() { s.loaded = s.loaded.max(memoryOf(s.target().pid)) }()
			return b.run(s.name+": "+sc.name, s.target(), connections, func(c *connection) error { return sc.run(s, c) })
		}})
	}
	b.alternate(sc.name, connections, sides)
}

// side is one of the things that a scenario compares.
type side struct {
	name string
	run  func() result
}

func printSidesHeader() {
	printHeader("Operation", "Connections", "Server", "Rate, /s", "p50, ms", "p99, ms", "CPU, µs", "Ratio")
}

// alternate lets the sides take turns, so that a change in the machine meets all. The ratio is of the first to the second.
func (b *bench) alternate(name string, connections int, sides []side) {
	runs := make([][]result, len(sides))
	for range b.Rounds {
		for i, s := range sides {
			runs[i] = append(runs[i], s.run())
		}
	}
	for i, s := range sides {
		r, ratio := median(runs[i]), any("")
		if i == 0 && len(sides) > 1 {
			ratio = r.rate / median(runs[1]).rate
		}
		printRow(name, connections, s.name, r.rate, r.p50, r.p99, r.cpu.Microseconds(), ratio)
	}
}

// measureStart times restarts on the filled store up to a tool's answer, then reads the idle memory.
func (s *contender) measureStart(b *bench) {
	if s.name == "Draftgate" {
		awaitIdle(s.target()) // it is not idle while it indexes the words of the new records
	}
	times := make([]time.Duration, b.Rounds)
	for i := range times {
		s.stop()
		start := time.Now()
		s.start()
		s.agent.MustTool("describe_object", `{"objectName":"bench_task"}`)
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	time.Sleep(b.Duration)
	s.startup, s.idle = times[len(times)/2], memoryOf(s.target().pid)
}
