package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

// The app that both servers run: tasks of ten fields, and tickets that trigger a flow.

var (
	statuses   = []string{"todo", "doing", "review", "done"}
	priorities = []string{"low", "normal", "high"}
)

func selectField(values []string) string {
	options := make([]string, len(values))
	for i, v := range values {
		options[i] = fmt.Sprintf(`{"label":%q,"value":%q}`, v, v)
	}
	return `{"type":"select","label":"Choice","options":[` + strings.Join(options, ",") + `]}`
}

func object(name, label, fields, more string) harness.Item {
	return harness.NewItem("object", name, fmt.Sprintf(`{"name":%q,"label":%q,"sharingModel":"public_read_write","fields":{%s}%s}`, name, label, fields, more))
}

const titleField = `"title":{"type":"text","label":"Title","required":true,"maxLength":200}`

var taskFields = titleField + `,"notes":{"type":"textarea","label":"Notes"},"contact":{"type":"email","label":"Contact"},` +
	`"status":` + selectField(statuses) + `,"priority":` + selectField(priorities) +
	`,"points":{"type":"number","label":"Points","min":0},"cost":{"type":"number","label":"Cost"},"due_date":{"type":"date","label":"Due"},` +
	`"billable":{"type":"boolean","label":"Billable"},"project":{"type":"lookup","label":"Project","reference":"bench_project"}`

func taskObject(name string, indexed bool) harness.Item {
	if indexed {
		return object(name, "Task", taskFields, `,"indexes":[{"fields":["status","cost","points"]}]`)
	}
	return object(name, "Task", taskFields, "")
}

// triageFlow has three nodes, and marks each new record of an object.
func triageFlow(name, label, objectName string) harness.Item {
	return harness.NewItem("flow", name, fmt.Sprintf(`{"name":%q,"label":%q,"type":"record_change","status":"active","nodes":[`+
		`{"id":"start","type":"start","label":"Start","config":{"objectName":%[3]q,"triggerType":"record-after-create"}},`+
		`{"id":"mark","type":"update_record","label":"Mark","config":{"objectName":%[3]q,"filter":{"id":"{record.id}"},"fields":{"stage":"triaged"}}},`+
		`{"id":"end","type":"end","label":"End"}],`+
		`"edges":[{"id":"e1","source":"start","target":"mark"},{"id":"e2","source":"mark","target":"end"}]}`, name, label, objectName))
}

func ticketObject(name string) harness.Item {
	return object(name, "Ticket", titleField+`,"stage":`+selectField([]string{"fresh", "triaged"}), "")
}

// baseApp is what every deployment of the benchmark starts with.
func baseApp() []harness.Item {
	return []harness.Item{
		object("bench_project", "Project", titleField, ""),
		taskObject("bench_task", false),
		ticketObject("bench_ticket"),
		triageFlow("bench_triage", "Triage", "bench_ticket"),
	}
}

// task is the record numbered i. Its values are scattered, so that no index is in insertion order.
type task struct{ i, status, points, cost int }

const maxCost = 100_000

func taskAt(i int) task {
	scatter := int(uint32(i+1) * 2654435761 >> 4)
	return task{i: i, status: scatter % 4, points: scatter / 4 % 13, cost: scatter / 64 % maxCost}
}

func (t task) title() string { return fmt.Sprintf("Task %d.", t.i) }

func (t task) json(projectID string) string {
	return t.withNotes(fmt.Sprintf("Check part %d of the order and report back.", t.i), projectID)
}

func (t task) withNotes(notes, projectID string) string {
	due := time.Date(2027, 1, 1+t.i%365, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	return fmt.Sprintf(`{"title":%q,"notes":"%s","contact":"user%d@example.com","status":%q,"priority":%q,"points":%d,"cost":%d,"due_date":%q,"billable":%t,"project":%q}`,
		t.title(), notes, t.i%1000, statuses[t.status], priorities[t.i%3], t.points, t.cost, due, t.i%2 == 0, projectID)
}

// taskTable is an object filled with tasks, and the model from which right answers come.
type taskTable struct {
	name    string
	size    int
	indexed bool
	// costs holds each status's costs in order, and pointsFrom the sum of points from each place on.
	costs, pointsFrom [4][]int
}

func newTaskTable(name string, size int, indexed bool) *taskTable {
	table := &taskTable{name: name, size: size, indexed: indexed}
	tasks := make([]task, size)
	for i := range tasks {
		tasks[i] = taskAt(i)
	}
	slices.SortFunc(tasks, func(a, b task) int { return a.cost - b.cost })
	for _, t := range tasks {
		table.costs[t.status] = append(table.costs[t.status], t.cost)
		table.pointsFrom[t.status] = append(table.pointsFrom[t.status], t.points)
	}
	for _, points := range table.pointsFrom {
		for i := len(points) - 2; i >= 0; i-- {
			points[i] += points[i+1]
		}
	}
	return table
}

func (t *taskTable) String() string {
	if t.indexed {
		return fmt.Sprint(t.size, ", indexed")
	}
	return fmt.Sprint(t.size, ", no index")
}

// query asks for the 50 cheapest tasks of a status from some cost on, of which there are
// an eighth to a quarter of the table.
func (t *taskTable) query(c *connection, as credential) error {
	status, from := c.rand.IntN(4), c.rand.IntN(maxCost/2)
	first, _ := slices.BinarySearch(t.costs[status], from)
	total := len(t.costs[status]) - first
	return c.tool(as, "query_records", `{"objectName":%q,"where":{"status":%q,"cost":{"$gte":%d}},"orderBy":[{"field":"cost","order":"asc"}],"limit":50}`, t.name, statuses[status], from).
		is("total", total).is("cost", t.costs[status][first]).rows("due_date", min(50, total)).err
}

// aggregate counts and sums nine tenths or more of the table by status.
func (t *taskTable) aggregate(c *connection, as credential) error {
	from := c.rand.IntN(maxCost / 10)
	a := c.tool(as, "aggregate_records", `{"objectName":%q,"where":{"cost":{"$gte":%d}},"groupBy":["status"],"aggregations":[{"function":"count","alias":"tasks"},{"function":"sum","field":"points","alias":"effort"}]}`, t.name, from)
	for status, costs := range t.costs {
		first, _ := slices.BinarySearch(costs, from)
		a = a.has(fmt.Sprint(len(costs) - first)).has(fmt.Sprint(t.pointsFrom[status][first]))
	}
	return a.is("totalGroups", 4).err
}

func (t *taskTable) get(c *connection, as credential, ids []string) error {
	i := c.rand.IntN(len(ids))
	return c.tool(as, "get_record", `{"objectName":%q,"recordId":%q}`, t.name, ids[i]).has(taskAt(i).title()).err
}

// mixed is two queries and two gets to each update of a record anywhere in the table.
func (t *taskTable) mixed(c *connection, as credential, ids []string) error {
	switch c.rand.IntN(5) {
	case 0:
		notes := fmt.Sprint("Edit ", c.rand.Int())
		return c.tool(as, "update_record", `{"objectName":%q,"recordId":%q,"data":{"notes":%q}}`, t.name, ids[c.rand.IntN(len(ids))], notes).has(notes).err
	case 1, 2:
		return t.query(c, as)
	}
	return t.get(c, as, ids)
}

func createTask(c *connection, as credential, projectID string) error {
	t := taskAt(c.rand.IntN(1e9))
	return c.tool(as, "create_record", `{"objectName":"bench_task","data":%s}`, t.json(projectID)).has(t.title()).err
}

func createTicket(c *connection, as credential) error {
	title := fmt.Sprint("Ticket ", c.rand.Int())
	return c.tool(as, "create_record", `{"objectName":"bench_ticket","data":{"title":%q,"stage":"fresh"}}`, title).has(title).err
}

// checkTriaged ends the benchmark unless the flow has run for every ticket.
func checkTriaged(b *bench, agent *harness.Client) {
	if left := agent.MustTool("query_records", `{"objectName":"bench_ticket","where":{"stage":"fresh"},"limit":1}`).Get("total"); left.Raw != "0" {
		b.Fatalf("the flow did not run for %s tickets", left.Raw)
	}
}

// insert stores count records through Draftgate's bulk route, and returns their ids.
func insert(admin *harness.Client, objectName string, count int, record func(i int) string) (ids []string) {
	for len(ids) < count {
		batch := make([]string, min(5000, count-len(ids)))
		for i := range batch {
			batch[i] = record(len(ids) + i)
		}
		created := admin.Must("POST", "/api/v1/data/"+objectName, "["+strings.Join(batch, ",")+"]").Get("records.#.id").Array()
		for i := range batch {
			ids = append(ids, strings.Clone(created[i].Str))
		}
	}
	return ids
}
