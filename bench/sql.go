package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"
)

type sqlCommand struct {
	Peer        bool `default:"true" negatable:"" help:"Also ask a typed table in plain SQL."`
	Connections int  `default:"4" help:"Connections of each run."`
	WriteEvery  int  `default:"20" help:"One operation in so many of a read scenario is an update; 0 for none."`
}

func (cmd *sqlCommand) run(b *bench) {
	size := max(300_000/b.Shrink, 500)
	d := b.withNotes(true, size, "")
	var table *sqlTable
	if cmd.Peer {
		table = newSQLTable(b, size, cmd.Connections)
	}
	model, lists := newTaskTable("bench_task", size, false), listings(size, "priority")
	printSidesHeader()
	for _, sc := range []struct {
		name         string
		ours, theirs operation
	}{
		{"Unindexed aggregate", func(c *connection) error { return checkSums(c, model, d.sums) }, func(c *connection) error { return checkSums(c, model, table.sums) }},
		{"Unindexed list with its total", func(c *connection) error { return d.list(c, pick(c, lists)) }, func(c *connection) error { return table.list(c, pick(c, lists)) }},
	} {
		sides := []side{{"Draftgate", func() result {
			return b.run("Draftgate: "+sc.name, d.target(), cmd.Connections, withWrites(cmd.WriteEvery, d.update, sc.ours))
		}}}
		if cmd.Peer {
			sides = append(sides, side{"SQL", func() result {
				return b.run("SQL: "+sc.name, target{}, cmd.Connections, withWrites(cmd.WriteEvery, table.update, sc.theirs))
			}})
		}
		if b.wants(sc.name) {
			b.alternate(sc.name, cmd.Connections, sides)
		}
	}
	cmd.besideOthers(b, d)
}

// besideOthers measures updates while as many other writers work. Those take processor time whatever they write,
// so the ratio is of writers that meet on one record to writers that do not.
func (cmd *sqlCommand) besideOthers(b *bench, d *notesServer) {
	const name = "Unrelated updates"
	if !b.wants(name) {
		return
	}
	scattered := d.restTasks
	scattered.as = newWorker(d.server, "other")
	meeting := scattered
	meeting.ids = d.ids[:1]
	alone := func() result { return b.run(name, d.target(), cmd.Connections, d.update) }
	beside := func(others restTasks) func() result {
		return func() result {
			var running sync.WaitGroup
			defer running.Wait()
			running.Go(func() { b.run(name, d.target(), cmd.Connections, others.update) })
			return alone()
		}
	}
	b.alternate(name, cmd.Connections, []side{{"beside writers of one record", beside(meeting)}, {"beside writers of any record", beside(scattered)}, {"alone", alone}})
}

// statusSums is a row of the aggregate.
type statusSums struct {
	Status        string
	Tasks, Points int
}

// checkSums has the tasks from some cost on, which are nine tenths or more, counted and summed by status.
func checkSums(c *connection, model *taskTable, ask func(c *connection, from int) ([]statusSums, error)) error {
	from := c.rand.IntN(maxCost / 10)
	rows, err := ask(c, from)
	for status, costs := range model.costs {
		first, _ := slices.BinarySearch(costs, from)
		if want := (statusSums{statuses[status], len(costs) - first, model.pointsFrom[status][first]}); err == nil && !slices.Contains(rows, want) {
			err = fmt.Errorf("wrong answer: want %v in %v", want, rows)
		}
	}
	return err
}

func (d *notesServer) sums(c *connection, from int) (rows []statusSums, err error) {
	a := c.rest(d.as, "GET", "/api/v1/aggregate/bench_task"+queryOf("where", fmt.Sprintf(`{"cost":{"$gte":%d}}`, from), "groupBy", `["status"]`,
		"aggregations", `[{"function":"count"},{"function":"sum","field":"points"}]`), "")
	for _, row := range gjson.GetBytes(a.body, "rows").Array() {
		rows = append(rows, statusSums{row.Get("status").Str, int(row.Get("count").Int()), int(row.Get("sum_points").Int())})
	}
	return rows, a.err
}

// sqlTable is the tasks in a hand-made table, asked directly with prepared statements.
type sqlTable struct {
	size int
	// conns has one for each connection of a run.
	conns []*pgx.Conn
}

func newSQLTable(b *bench, size, connections int) *sqlTable {
	progress("filling a typed table with %d records", size)
	ctx, url, t := context.Background(), b.newDatabase(), &sqlTable{size: size}
	for range connections {
		conn, err := pgx.Connect(ctx, url)
		b.check(err)
		b.Cleanup(func() { _ = conn.Close(ctx) })
		t.conns = append(t.conns, conn)
	}
	exec := func(statement string, args ...any) {
		_, err := t.conns[0].Exec(ctx, statement, args...)
		b.check(err)
	}
	exec(`CREATE TABLE tasks (id bigint PRIMARY KEY, title text NOT NULL, notes text, contact text, status text, priority text,
		points integer, cost integer, due_date date, billable boolean, project bigint, updated_at timestamptz DEFAULT now());
		CREATE INDEX ON tasks (project)`)
	for first := 0; first < size; first += 5000 {
		batch := make([]string, min(5000, size-first))
		for n := range batch {
			batch[n] = fmt.Sprintf(`{"id":%d,"updated_at":"now",%s`, first+n, taskAt(first+n).withNotes(notesAt(first+n), "1")[1:])
		}
		exec("INSERT INTO tasks SELECT * FROM json_populate_recordset(NULL::tasks, $1)", "["+strings.Join(batch, ",")+"]")
	}
	exec("VACUUM ANALYZE tasks")
	return t
}

func (t *sqlTable) sums(c *connection, from int) ([]statusSums, error) {
	rows, _ := t.conns[c.index].Query(context.Background(), "SELECT status, count(*), sum(points) FROM tasks WHERE cost >= $1 GROUP BY status", from) // rows has the error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[statusSums])
}

func (t *sqlTable) list(c *connection, l listing) error {
	matches := "FROM tasks WHERE " + l.field + " = $1 AND cost >= $2"
	rows, _ := t.conns[c.index].Query(context.Background(), // rows has the error
		fmt.Sprintf("SELECT (SELECT count(*) %s), cost, tasks.* %[1]s ORDER BY tasks.cost LIMIT %d", matches, pageSize), l.value, l.from)
	page, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) ([]any, error) { return row.Values() })
	if err == nil && (len(page) != min(pageSize, l.total) || page[0][0] != int64(l.total) || page[0][1] != int32(l.cheapest)) {
		err = fmt.Errorf("wrong answer: want %+v in %.900v", l, page)
	}
	return err
}

func (t *sqlTable) update(c *connection) error {
	i, notes := edit(c, t.size)
	var title string
	err := t.conns[c.index].QueryRow(context.Background(), "UPDATE tasks SET notes = $1, updated_at = now() WHERE id = $2 RETURNING title", notes, i).Scan(&title)
	return answer{[]byte(title), err}.has(taskAt(i).title()).err
}
