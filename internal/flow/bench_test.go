package flow_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/data/records"
)

// BenchmarkCreate has 16 writers create records, with and without a flow of three nodes.
func BenchmarkCreate(b *testing.B) {
	triage := newFlow("triage", "", onCreate, "", setOwn("mark", `{"status":"open"}`), node("end", "end", "{}"))
	crowd := []authoring.Item{triage}
	for i := range 500 {
		crowd = append(crowd, newFlow(fmt.Sprint("other_", i), "", `{"objectName":"note","triggerType":"record-after-create"}`, "", node("end", "end", "{}")))
	}
	for name, flows := range map[string][]authoring.Item{"plain": nil, "flow": {triage}, "flow_among_500": crowd} {
		b.Run(name, func(b *testing.B) {
			w := newWorld(b)
			if flows != nil {
				w.Publish(flows...)
			}
			b.ReportAllocs()
			b.SetParallelism(max(16/runtime.GOMAXPROCS(0), 1))
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					err := w.Records.Write(b.Context(), w.admin, func(s *records.Session) error {
						_, err := s.Create("ticket", map[string]any{"subject": "Printer"})
						return err
					})
					if err != nil {
						b.Error(err)
					}
				}
			})
		})
	}
}
