package app

import (
	"fmt"
	"net/http"
	"testing"
)

// busyTasks returns the admin of an app with some tasks that have every field, and the id of the parent of all.
func busyTasks(b *testing.B, count int) (p person, parent string) {
	p = publish(b, "object/task", task, "view/task", `{"list":{"columns":["title","parent","state","size","at"]}}`)
	parent = p.addOne("task", map[string]any{"title": "Parent"})
	for range count / 10_000 {
		p.add("task", 10_000, func(i int) map[string]any {
			values := numbered(i)
			values["parent"], values["state"], values["at"] = parent, "todo", "2027-03-01T23:30:00Z"
			return values
		})
	}
	return p, parent
}

// repeat requests a page, which must hold a text, for as long as the benchmark runs.
func (p person) repeat(b *testing.B, path, text string) {
	p.get(path, text)
	b.ReportAllocs()
	for b.Loop() {
		p.expect("GET", path, "", http.StatusOK)
	}
}

func BenchmarkListPage(b *testing.B) {
	for _, count := range []int{10_000, 200_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			p, _ := busyTasks(b, count)
			b.Run("unsorted", func(b *testing.B) { p.repeat(b, "/objects/task", "1–25 of 1,000+") })
			b.Run("sorted", func(b *testing.B) { p.repeat(b, "/objects/task?sort=title&order=desc", "T9999") })
		})
	}
}

func BenchmarkRecordPage(b *testing.B) {
	p, parent := busyTasks(b, 10_000)
	p.repeat(b, "/objects/task/"+parent, "See all")
}
