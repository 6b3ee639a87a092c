package authoring_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/app/apptest"
	"github.com/draftgate/draftgate/internal/authoring"
)

// manyItems returns n items: objects, each with a view.
func manyItems(n int) (items []authoring.Item) {
	for i := range n / 2 {
		name := fmt.Sprint("object_", i)
		items = append(items, apptest.Item("object", name, memo), apptest.Item("view", name, `{"list":{"columns":["text"]}}`))
	}
	return items
}

func bySize(b *testing.B, sizes []int, run func(b *testing.B, items []authoring.Item)) {
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.ReportAllocs()
			run(b, manyItems(size))
		})
	}
}

func BenchmarkDraftWrite(b *testing.B) {
	bySize(b, []int{10, 1000}, func(b *testing.B, items []authoring.Item) {
		f := withTickets(b)
		f.Publish(items...)
		for i := 0; b.Loop(); i++ {
			f.call("update_metadata", ref("object", "object_1", fmt.Sprintf(`"patch":{"label":"Label %d"}`, i)))
		}
	})
}

// Many flows on one object are the worst case for the search for trigger loops.
func BenchmarkRegisterFlowAmongFlows(b *testing.B) {
	for _, size := range []int{10, 1000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			f := withTickets(b)
			named := func(name string) string { return strings.Replace(noteFlow, "note_due", name, 1) }
			items := make([]authoring.Item, size)
			for i := range items {
				items[i] = apptest.Item("flow", fmt.Sprint("flow_", i), named(fmt.Sprint("flow_", i)))
			}
			f.Publish(items...)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				f.call("register_flow", `{"flow":`+strings.Replace(noteFlow, "Has a date", fmt.Sprint("Note ", i), 1)+`}`)
			}
		})
	}
}

func BenchmarkDraftAndPublishOne(b *testing.B) {
	bySize(b, []int{10, 1000}, func(b *testing.B, items []authoring.Item) {
		f := withTickets(b)
		f.Publish(items...)
		for i := 0; b.Loop(); i++ {
			f.Patch("object", "ticket", fmt.Sprintf(`{"label":"Label %d"}`, i))
			f.Publish()
		}
	})
}

func BenchmarkImportAndPublish(b *testing.B) {
	bySize(b, []int{500, 5000}, func(b *testing.B, items []authoring.Item) {
		for b.Loop() {
			b.StopTimer()
			f := newFixture(b)
			b.StartTimer()
			f.Publish(items...)
		}
	})
}

func BenchmarkReview(b *testing.B) {
	bySize(b, []int{50, 500}, func(b *testing.B, items []authoring.Item) {
		f := newFixture(b)
		f.Draft(items...)
		for b.Loop() {
			_, err := f.Authoring.Review(b.Context(), f.agent)
			f.check(err)
		}
	})
}

func BenchmarkDescribeObject(b *testing.B) {
	f := withTickets(b)
	b.ReportAllocs()
	for b.Loop() {
		f.call("describe_object", `{"objectName":"ticket"}`)
	}
}

func BenchmarkProposeFlow(b *testing.B) {
	f := withTickets(b)
	b.ReportAllocs()
	for b.Loop() {
		f.call("propose_flow", `{"flow":`+noteFlow+`}`)
	}
}
