package main

import (
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

type wideCommand struct {
	Postgres    bool `help:"Keep the stores in the PostgreSQL database of TEST_DATABASE_URL, and report its work."`
	Connections int  `default:"16" help:"Connections of each run."`
}

// deployment is a server with both apps, filler items and sales.
type deployment struct {
	*harness.Server
	key, token, person, member credential
	agent                      *harness.Client
	// authors has a key for each connection, since only a user's newest blueprints are kept.
	authors          []credential
	customers, sales []string
}

func (cmd *wideCommand) deploy(b *bench, items, sales int) *deployment {
	progress("filling a deployment with %d items and %d records", items, sales)
	s := &harness.Server{Data: filepath.Join(b.TempDir(), "data"), Flags: []string{"--metrics-addr", "127.0.0.1:0"}}
	if cmd.Postgres {
		s.DatabaseURL = b.newDatabase()
	}
	harness.StartWith(b, s)
	app := slices.Concat(baseApp(), ordersApp())
	app = append(app, filler(items-len(app))...)
	for i := range cmd.Connections {
		app = append(app, removableObject(i))
	}
	s.Admin.Publish(app...)
	d := &deployment{Server: s, agent: s.Admin.NewKey(harness.AllScopes...)}
	d.key, d.token, d.person = credentialOf(d.agent), credentialOf(s.Admin.NewToken()), credentialOf(s.Admin)
	d.member = credentialOf(s.NewUser("member", "member", "northern").NewKey("data:read"))
	d.customers = insert(s.Admin, "customer", sales/ordersEach+1, func(i int) string { return fmt.Sprintf(`{"name":"Customer %d"}`, i) })
	d.sales = insert(s.Admin, "sale", sales, func(i int) string { return saleJSON(i, saleCode(i), d.customers[i/ordersEach]) })
	for i := range cmd.Connections {
		d.agent.Import(draftedObject(i, 0), publishedObject(i, 0))
		d.authors = append(d.authors, credentialOf(s.NewUser(fmt.Sprint("author", i), "author").NewKey()))
	}
	progress("its metrics and profiles are at %s", d.metricsURL())
	return d
}

// customer picks one that has ordersEach sales. The last is kept for the sales that runs add.
func (d *deployment) customer(c *connection) string {
	return d.customers[c.rand.IntN(len(d.customers)-1)]
}

func (d *deployment) sale(c *connection) (id, code string) {
	i := c.rand.IntN(len(d.sales))
	return d.sales[i], saleCode(i)
}

func (d *deployment) newSale(c *connection) string {
	return saleJSON(c.rand.IntN(1000), fmt.Sprint("N-", c.rand.Int()), d.customers[len(d.customers)-1])
}

func (d *deployment) getSale(c *connection, as credential) error {
	id, code := d.sale(c)
	return c.tool(as, "get_record", `{"objectName":"sale","recordId":%q}`, id).has(code).err
}

func (d *deployment) salesOfCustomer(c *connection, as credential, visible int) error {
	return c.tool(as, "query_records", `{"objectName":"sale","where":{"customer":%q}}`, d.customer(c)).is("total", visible).rows("placed_at", visible).err
}

func (d *deployment) revenue(c *connection, as credential, groups int) error {
	return c.tool(as, "aggregate_records", `{"objectName":"sale","where":{"amount":{"$gte":%d}},"groupBy":["region"],"aggregations":[{"function":"sum","field":"amount","alias":"revenue"}]}`, c.rand.IntN(100)).
		is("totalGroups", groups).err
}

func removableObject(connection int) harness.Item {
	return ticketObject(fmt.Sprint("bench_removable_", connection))
}

// draftByBlueprint plans an object with a flow, and drafts both.
func (d *deployment) draftByBlueprint(c *connection) error {
	planned := ticketObject(fmt.Sprint("bench_planned_", c.index))
	flow := triageFlow(planned.Name, fmt.Sprint("Version ", c.rand.Int()), planned.Name)
	proposed := c.tool(d.authors[c.index], "propose_blueprint", `{"blueprint":{"summary":"Tickets","assumptions":[],"items":[{"type":"object","name":%q,"definition":%s},{"type":"flow","name":%[1]q,"definition":%[3]s}]}}`,
		planned.Name, []byte(planned.Definition), []byte(flow.Definition)).has("approveUrl")
	if proposed.err != nil {
		return proposed.err
	}
	id := proposed.value("blueprintId")
	if err := c.rest(d.person, "POST", "/api/v1/blueprints/"+id+"/approve", "{}").err; err != nil {
		return err
	}
	return c.tool(d.authors[c.index], "apply_blueprint", `{"blueprintId":%q}`, id).has("drafted").err
}

type wideScenario struct {
	name string
	run  func(d *deployment, c *connection) error
}

// call is the scenario of a tool with fixed arguments, whose answer holds want.
func call(tool, arguments, want string) wideScenario {
	return wideScenario{tool, func(d *deployment, c *connection) error { return c.tool(d.key, tool, "%s", arguments).has(want).err }}
}

// fetch is the scenario of a route or page that a person gets.
func fetch(path, want string) wideScenario {
	return wideScenario{"GET " + path, func(d *deployment, c *connection) error { return c.rest(d.person, "GET", path, "").has(want).err }}
}

// Reads come first, while the numbers of records are as they were filled.
var wideScenarios = []wideScenario{
	{"ping", func(d *deployment, c *connection) error { return c.rpc(d.key, harness.Message("ping", nil)).err }},
	call("get_context", `{}`, harness.AdminEmail),
	call("list_objects", `{}`, "totalCount"),
	call("describe_object", `{"objectName":"sale"}`, "placed_at"),
	call("describe_type", `{"type":"object"}`, "sharingModel"),
	call("describe_metadata", `{"type":"object","name":"sale"}`, "usedBy"),
	call("list_metadata", `{"type":"dashboard"}`, "overview"),
	call("validate_expression", `{"objectName":"sale","expression":"record.amount * 2"}`, `"ok":true`),
	call("verify_drafts", `{}`, `"ok":true`),
	call("list_actions", `{}`, "flag_sale"),
	call("dry_run_flow", `{"name":"bench_triage","record":{"title":"Try"}}`, "triaged"),
	{"propose_flow, 10 nodes", func(d *deployment, c *connection) error { return proposing(tenNodeFlow)(c, d.key) }},
	{"get_record", func(d *deployment, c *connection) error { return d.getSale(c, d.key) }},
	{"get_record, OAuth token", func(d *deployment, c *connection) error { return d.getSale(c, d.token) }},
	{"query_records, indexed, 50 matches", func(d *deployment, c *connection) error { return d.salesOfCustomer(c, d.key, ordersEach) }},
	{"query_records, either of two indexed fields", func(d *deployment, c *connection) error {
		_, code := d.sale(c)
		return c.tool(d.key, "query_records", `{"objectName":"sale","where":{"$or":[{"code":%q},{"customer":%q}]},"limit":51}`, code, d.customer(c)).has(code).err
	}},
	{"query_records, indexed, member under a row rule", func(d *deployment, c *connection) error {
		return d.salesOfCustomer(c, d.member, ordersEach/len(regions))
	}},
	{"query_records, scan for text", func(d *deployment, c *connection) error {
		return c.tool(d.key, "query_records", `{"objectName":"sale","where":{"remark":{"$contains":%q}},"orderBy":[{"field":"amount","order":"desc"}]}`, remarkWords[c.rand.IntN(4)]).rows("placed_at", 50).err
	}},
	{"query_records, scan for a range", func(d *deployment, c *connection) error {
		return c.tool(d.key, "query_records", `{"objectName":"sale","where":{"amount":{"$lt":%d}},"orderBy":[{"field":"created_at","order":"desc"}]}`, 200+c.rand.IntN(800)).rows("placed_at", 50).err
	}},
	{"query_records, scan for a formula", func(d *deployment, c *connection) error {
		return c.tool(d.key, "query_records", `{"objectName":"sale","where":{"gross":{"$gt":%d}}}`, c.rand.IntN(800)).rows("placed_at", 50).err
	}},
	{"aggregate_records, scan", func(d *deployment, c *connection) error { return d.revenue(c, d.key, len(regions)) }},
	{"aggregate_records, scan, member under a row rule", func(d *deployment, c *connection) error { return d.revenue(c, d.member, 1) }},
	{"search_knowledge", func(d *deployment, c *connection) error {
		word := remarkWords[c.rand.IntN(4)]
		return c.tool(d.key, "search_knowledge", `{"query":"%s refund","objectName":"sale"}`, word).has(word).err
	}},
	{"GET /api/v1/data/sale/{id}", func(d *deployment, c *connection) error {
		id, code := d.sale(c)
		return c.rest(d.key, "GET", "/api/v1/data/sale/"+id, "").has(code).err
	}},
	{"GET /api/v1/data/sale, indexed", func(d *deployment, c *connection) error {
		return c.rest(d.key, "GET", "/api/v1/data/sale?where="+url.QueryEscape(`{"customer":"`+d.customer(c)+`"}`), "").has(`"total":50`).err
	}},
	fetch("/api/v1/drafts", "bench_drafted_0"),
	fetch("/api/v1/audit", "principalKind"),
	fetch("/api/v1/export", "filler_0"),
	fetch("/console/review", "bench_drafted_0"),
	fetch("/console/metadata", "bench_task"),
	fetch("/console/app/objects/sale", "S-0"),
	{"GET /console/app/objects/sale/{id}", func(d *deployment, c *connection) error {
		id, code := d.sale(c)
		return c.rest(d.person, "GET", "/console/app/objects/sale/"+id, "").has(code).err
	}},
	fetch("/console/app/dashboards/overview", "abroad"),

	{"create_record, plain", func(d *deployment, c *connection) error {
		return c.tool(d.key, "create_record", `{"objectName":"customer","data":{"name":"New %d"}}`, c.rand.Int()).has("New ").err
	}},
	{"create_record, unique field and roll-up", func(d *deployment, c *connection) error {
		return c.tool(d.key, "create_record", `{"objectName":"sale","data":%s}`, d.newSale(c)).has("N-").err
	}},
	{"create_record, triggering a flow", func(d *deployment, c *connection) error { return createTicket(c, d.key) }},
	call("list_flow_runs", `{"flow":"bench_triage"}`, "runs"),
	{"update_record", func(d *deployment, c *connection) error {
		id, code := d.sale(c)
		return c.tool(d.key, "update_record", `{"objectName":"sale","recordId":%q,"data":{"amount":%d}}`, id, c.rand.IntN(1000)).has(code).err
	}},
	{"POST /api/v1/data/sale, then delete_record", func(d *deployment, c *connection) error {
		created := c.rest(d.key, "POST", "/api/v1/data/sale", d.newSale(c))
		if created.err != nil {
			return created.err
		}
		return c.tool(d.key, "delete_record", `{"objectName":"sale","recordId":%q}`, created.value("id")).has(`"success":true`).err
	}},
	{"run_action", func(d *deployment, c *connection) error {
		id, _ := d.sale(c)
		return c.tool(d.key, "run_action", `{"actionName":"flag_sale","recordId":%q}`, id).has(`"ok":true`).err
	}},
	{"run_action, then resume_run", func(d *deployment, c *connection) error {
		paused := c.tool(d.key, "run_action", `{"actionName":"ask_name"}`)
		if paused.err != nil {
			return paused.err
		}
		return c.tool(d.key, "resume_run", `{"runId":%q,"inputs":{"answer":"yes"}}`, paused.value("runId")).has("completed").err
	}},
	{"update_metadata", func(d *deployment, c *connection) error {
		return saveDraft(c, d.key, draftedObject(c.index, c.rand.Int())).err
	}},
	{"register_flow", func(d *deployment, c *connection) error {
		return saveDraft(c, d.key, draftedFlow(c.index, c.rand.Int())).err
	}},
	{"create_metadata, then discard_draft", func(d *deployment, c *connection) error {
		item := ticketObject(fmt.Sprint("bench_passing_", c.index))
		if err := c.tool(d.key, "create_metadata", `{"type":"object","name":%q,"definition":%s}`, item.Name, []byte(item.Definition)).has("drafted").err; err != nil {
			return err
		}
		return c.tool(d.key, "discard_draft", `{"type":"object","name":%q}`, item.Name).has("discarded").err
	}},
	{"delete_metadata, then discard_draft", func(d *deployment, c *connection) error {
		name := removableObject(c.index).Name
		if err := c.tool(d.key, "delete_metadata", `{"type":"object","name":%q}`, name).has("drafted").err; err != nil {
			return err
		}
		return c.tool(d.key, "discard_draft", `{"type":"object","name":%q}`, name).has("discarded").err
	}},
	{"propose_blueprint, approve, then apply_blueprint", (*deployment).draftByBlueprint},
	{"update_metadata, then publish", func(d *deployment, c *connection) error {
		item := publishedObject(c.index, c.rand.Int())
		saved := saveDraft(c, d.key, item)
		if saved.err != nil {
			return saved.err
		}
		return publishDraft(c, d.person, item, saved)
	}},
}

func (cmd *wideCommand) run(b *bench) {
	small, large := cmd.deploy(b, 20, max(10_000/b.Shrink, 500)), cmd.deploy(b, max(5000/b.Shrink, 20), max(1_000_000/b.Shrink, 500))
	columns := []any{"Operation", "Small, /s", "Large, /s", "Large p50, ms", "Large CPU, ms", "Cost ratio"}
	if cmd.Postgres {
		columns = append(columns, "Round trips", "Retries", "Database, ms")
	}
	printHeader(columns...)
	for _, sc := range wideScenarios {
		if b.wants(sc.name) {
			cmd.measure(b, sc, small, large)
		}
	}

	printHeader("Command", "Small, ms", "Large, ms")
	both := func(name string, run func(d *deployment)) {
		if b.wants(name) {
			printRow(name, timed(func() { run(small) }), timed(func() { run(large) }))
		}
	}
	exported := map[*deployment]string{small: b.TempDir(), large: b.TempDir()}
	both("draftgate export, check and import", func(d *deployment) {
		b.cli("export", exported[d], "--url", d.URL, "--key", d.agent.Key)
		b.cli("check", exported[d])
		b.cli("import", exported[d], "--dry-run", "--url", d.URL, "--key", d.agent.Key)
	})
	both("draftgate backup", func(d *deployment) {
		b.cli(append([]string{"backup", filepath.Join(b.TempDir(), "backup")}, d.StorageFlags()...)...)
	})
	printHeader("Memory", "Small, MB", "Large, MB")
	printRow("after the runs", memoryOf(small.PID()).own, memoryOf(large.PID()).own)
	printHeader("Start", "Small, ms", "Large, ms")
	small.Stop()
	large.Stop()
	both("start to first answer", func(d *deployment) {
		d.Restart()
		d.agent.MustTool("describe_object", `{"objectName":"sale"}`)
	})
}

func (cmd *wideCommand) measure(b *bench, sc wideScenario, small, large *deployment) {
	var operations atomic.Int64
	on := func(d *deployment) result {
		return b.run(sc.name, targetOf(d.Server), cmd.Connections, func(c *connection) error {
			if d == large {
				operations.Add(1)
			}
			return sc.run(d, c)
		})
	}
	before := large.databaseWork(b)
	var smallRuns, largeRuns []result
	for range b.Rounds {
		smallRuns, largeRuns = append(smallRuns, on(small)), append(largeRuns, on(large))
	}
	s, l := median(smallRuns), median(largeRuns)
	row := []any{sc.name, s.rate, l.rate, l.p50, l.cpu, s.rate / l.rate}
	for i, after := range large.databaseWork(b) {
		row = append(row, (after-before[i])/float64(operations.Load()))
	}
	printRow(row...)
}

func (d *deployment) metricsURL() string {
	return "http://" + regexp.MustCompile(`"serving metrics","addr":"([^"]+)"`).FindStringSubmatch(d.Output())[1]
}

var databaseCounters = regexp.MustCompile(`(?m)^draftgate_database_(\w+)_total (.*)$`)

// databaseWork returns the round trips, retries and milliseconds of waiting so far, or nothing on bbolt.
func (d *deployment) databaseWork(b *bench) []float64 {
	counters := map[string]float64{}
	for _, match := range databaseCounters.FindAllStringSubmatch(harness.NewClient(b, d.metricsURL()).Do("GET", "/metrics", nil).Body, -1) {
		counters[match[1]], _ = strconv.ParseFloat(match[2], 64)
	}
	if len(counters) == 0 {
		return nil
	}
	return []float64{counters["round_trips"], counters["retries"], counters["wait_seconds"] * 1000}
}

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func (b *bench) cli(args ...string) {
	if stdout, stderr, exitCode := harness.CLI(b, args...); exitCode != 0 {
		b.Fatalf("draftgate %s: %.2000s%.2000s", args[0], stdout, stderr)
	}
}
