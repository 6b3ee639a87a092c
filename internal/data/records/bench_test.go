package records_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/draftgate/draftgate/internal/base/shape"
	"github.com/draftgate/draftgate/internal/data/records"
)

var statuses = []string{"todo", "doing", "review", "done"}

// tasks is an app with as many records in task as in indexed_task, and 50 of each in a project.
type tasks struct {
	client
	projects, ids []string
}

func newTasks(b *testing.B, count int) tasks {
	fields := `"sharingModel":"public_read_write","fields":{"title":{"type":"text","required":true,"maxLength":200},"notes":{"type":"textarea"},
		"contact":{"type":"email"},"status":{"type":"select","options":` + options(statuses...) + `},"points":{"type":"number","min":0},"cost":{"type":"number"},
		"due":{"type":"date"},"billable":{"type":"boolean"},"project":{"type":"lookup","reference":"project"}}`
	t := tasks{client: start(b, object("project", `{"fields":{"name":{"type":"text"}}}`), object("task", "{"+fields+"}"),
		object("indexed_task", "{"+fields+`,"indexes":[{"fields":["status","cost","points"]}]}`))}
	for _, id := range t.createMany("project", "["+strings.Repeat("{},", count/50-1)+"{}]").ok().Get("records.#.id").Array() {
		t.projects = append(t.projects, id.Str)
	}
	const batch = 5000
	for from := 0; from < count; from += batch {
		list := make([]string, min(batch, count-from))
		for i := range list {
			list[i] = t.task(from + i)
		}
		t.createMany("indexed_task", "["+strings.Join(list, ",")+"]").ok()
		for _, id := range t.createMany("task", "["+strings.Join(list, ",")+"]").ok().Get("records.#.id").Array() {
			t.ids = append(t.ids, id.Str)
		}
	}
	return t
}

func (t tasks) task(n int) string {
	r := rand.New(rand.NewPCG(uint64(n), 1))
	return fmt.Sprintf(`{"title":"Task %d","notes":"Call back, and ask what is left to do before the review.","contact":"name@example.com","status":%q,`+
		`"points":%d,"cost":%d.%02d,"due":"2027-%02d-%02d","billable":%t,"project":%q}`,
		n, statuses[r.IntN(4)], r.IntN(13), r.IntN(1000), r.IntN(100), 1+r.IntN(12), 1+r.IntN(28), r.IntN(2) == 0, t.projects[n%len(t.projects)])
}

func BenchmarkRead(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			t, ctx := newTasks(b, count), b.Context()
			task, indexed := records.ObjectRef{ObjectName: "task"}, records.ObjectRef{ObjectName: "indexed_task"}
			where := func(format string, args ...any) records.Selection {
				return records.Selection{Where: shape.Object(fmt.Sprintf(format, args...))}
			}
			top := func(object records.ObjectRef) func(int) (jsontext.Value, error) {
				return func(i int) (jsontext.Value, error) {
					selection := where(`{"status":%q,"points":{"$gte":%d}}`, statuses[i%4], i%5)
					return t.Records.Query(ctx, t.p, records.QueryInput{ObjectRef: object, Selection: selection, OrderBy: []records.Order{{Field: "cost", Order: "desc"}}})
				}
			}
			figures := func(by records.Group) func(int) (jsontext.Value, error) {
				return func(int) (jsontext.Value, error) {
					return t.Records.Aggregate(ctx, t.p, records.AggregateInput{ObjectRef: task, GroupBy: []records.Group{by},
						Aggregations: []records.Aggregation{{Function: "count", Alias: "n"}, {Function: "sum", Field: "cost", Alias: "cost"}, {Function: "avg", Field: "points", Alias: "points"}}})
				}
			}
			run := func(name string, read func(i int) (jsontext.Value, error)) {
				b.Run(name, func(b *testing.B) {
					b.ReportAllocs()
					for i := 0; b.Loop(); i++ {
						if _, err := read(i); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
			run("get", func(i int) (jsontext.Value, error) {
				return t.Records.Get(ctx, t.p, records.GetInput{ObjectRef: task, RecordID: t.ids[i*7919%count]})
			})
			run("50 by lookup", func(i int) (jsontext.Value, error) {
				return t.Records.Query(ctx, t.p, records.QueryInput{ObjectRef: task, Selection: where(`{"project":%q}`, t.projects[i%len(t.projects)])})
			})
			run("first 50", func(int) (jsontext.Value, error) {
				return t.Records.Query(ctx, t.p, records.QueryInput{ObjectRef: task})
			})
			run("newest 50", func(int) (jsontext.Value, error) {
				return t.Records.Query(ctx, t.p, records.QueryInput{ObjectRef: task, OrderBy: []records.Order{{Field: "created_at", Order: "desc"}}})
			})
			run("top 50 by index", top(indexed))
			run("top 50 by scan", top(task))
			run("aggregate", figures(records.Group{Field: "status"}))
			run("aggregate by month", figures(records.Group{Field: "due", DateGranularity: "month"}))
		})
	}
}

func BenchmarkCreate(b *testing.B) {
	t := newTasks(b, 10_000)
	for _, writers := range []int{1, 16} {
		b.Run(fmt.Sprint(writers, " writers"), func(b *testing.B) {
			b.ReportAllocs()
			var (
				started atomic.Int64
				group   sync.WaitGroup
			)
			for range writers {
				group.Go(func() {
					for n := int(started.Add(1)); n <= b.N; n = int(started.Add(1)) {
						in := records.CreateInput{ObjectRef: records.ObjectRef{ObjectName: "task"}, Data: shape.Object(t.task(n))}
						if _, err := t.Records.Create(context.Background(), t.p, in); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			group.Wait()
		})
	}
}

// BenchmarkMember reads details whose 2,000 masters are private, for a member who owns ten of them.
func BenchmarkMember(b *testing.B) {
	admin := start(b, object("project", `{"fields":{"name":{"type":"text"}}}`),
		object("step", `{"sharingModel":"controlled_by_parent","fields":{"project":{"type":"master_detail","reference":"project"}}}`),
		permission("staff", `{"objects":{"*":`+allFour+`}}`))
	member := admin.member("member", "staff")
	projects := admin.createMany("project", "["+strings.Repeat("{},", 1989)+"{}]").ok().Get("records.#.id").Array()
	projects = append(projects, member.createMany("project", "["+strings.Repeat("{},", 9)+"{}]").ok().Get("records.#.id").Array()...)
	steps := make([]string, len(projects))
	for i, id := range projects {
		steps[i] = `{"project":` + id.Raw + `}`
	}
	for range 50 {
		admin.createMany("step", "["+strings.Join(steps, ",")+"]").ok()
	}
	step, own := records.ObjectRef{ObjectName: "step"}, member.query("step").is("total", "500").Get("records.0.id").Str
	for name, read := range map[string]func() (jsontext.Value, error){
		"list": func() (jsontext.Value, error) {
			return member.Records.Query(b.Context(), member.p, records.QueryInput{ObjectRef: step})
		},
		"get": func() (jsontext.Value, error) {
			return member.Records.Get(b.Context(), member.p, records.GetInput{ObjectRef: step, RecordID: own})
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := read(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
