package authoring_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/authoring/blueprint"
	"github.com/draftgate/draftgate/internal/testing/apptest"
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
			_, err := f.Releases.ReviewPart(b.Context(), f.agent, everyDraft)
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

// tenNodeFlow has conditions, a decision, data nodes and templates.
const tenNodeFlow = `{"name":"escalate","label":"Escalate","type":"record_change","nodes":[` +
	`{"id":"start","type":"start","label":"Start","config":{"objectName":"ticket","triggerType":"record-after-update","condition":"record.status == 'closed' && previous.status != 'closed' && record.amount > 1000"}},` +
	`{"id":"find","type":"get_record","label":"Find","config":{"objectName":"person","filter":{"id":"{record.owner}"},"outputVariable":"found"}},` +
	`{"id":"word","type":"assignment","label":"Word","config":{"assignments":{"heading":"Review {record.subject} of {found.name}"}}},` +
	`{"id":"size","type":"decision","label":"Large?"},` +
	`{"id":"raise","type":"update_record","label":"Raise","config":{"objectName":"ticket","filter":{"id":"{record.id}"},"fields":{"notes":"Large"}}},` +
	`{"id":"open","type":"create_record","label":"Open","config":{"objectName":"ticket","fields":{"subject":"{heading}","status":"open"}}},` +
	`{"id":"lower","type":"update_record","label":"Lower","config":{"objectName":"ticket","filter":{"id":"{record.id}"},"fields":{"notes":"Small"}}},` +
	`{"id":"tell","type":"notify","label":"Tell","config":{"recipients":"{record.owner_id}","title":"{heading}"}},` +
	`{"id":"date","type":"update_record","label":"Date","config":{"objectName":"ticket","filter":{"id":"{record.id}"},"fields":{"due":"{TODAY() + 7}"}}},` +
	`{"id":"end","type":"end","label":"End"}],"edges":[` +
	`{"id":"e1","source":"start","target":"find"},{"id":"e2","source":"find","target":"word"},{"id":"e3","source":"word","target":"size"},` +
	`{"id":"e4","source":"size","target":"raise","condition":"record.amount > 5000"},{"id":"e5","source":"size","target":"lower","isDefault":true},` +
	`{"id":"e6","source":"raise","target":"open"},{"id":"e7","source":"open","target":"tell"},{"id":"e8","source":"lower","target":"tell"},` +
	`{"id":"e9","source":"tell","target":"date"},{"id":"e10","source":"date","target":"end"}]}`

func BenchmarkProposeTenNodes(b *testing.B) {
	f := withTickets(b)
	propose, arguments := f.tools["propose_flow"], []byte(`{"flow":`+tenNodeFlow+`}`)
	b.ReportAllocs()
	for b.Loop() {
		if answer, err := propose.Call(b.Context(), f.agent, arguments); err != nil || !bytes.HasPrefix(answer, []byte(`{"ok":true`)) {
			b.Fatal(answer, err)
		}
	}
}

// BenchmarkTools times tools among a few drafts, in a small app and in a large one.
func BenchmarkTools(b *testing.B) {
	calls := func(toolsAndArguments ...string) func(*fixture, int) {
		return func(f *fixture, _ int) {
			for pair := range slices.Chunk(toolsAndArguments, 2) {
				f.call(pair[0], pair[1])
			}
		}
	}
	propose := func(f *fixture, i int) string {
		return f.call("propose_blueprint", fmt.Sprintf(`{"blueprint":{"summary":"Plan %d","items":[%s,%s]}}`, i,
			ref("object", "plan", fmt.Sprintf(`"definition":{"label":"Plan %d","fields":{"text":{"type":"text"}}}`, i)),
			ref("view", "plan", `"definition":{"list":{"columns":["text"]}}`))).Get("blueprintId").Str
	}
	bySize(b, []int{50, 5000}, func(b *testing.B, items []authoring.Item) {
		f := withTickets(b)
		f.Publish(items...)
		for i := range 16 {
			name := fmt.Sprint("drafted_", i)
			f.Draft(apptest.Item("object", name, ticket), apptest.Item("flow", name, strings.Replace(noteFlow, "note_due", name, 1)))
		}
		for _, c := range []struct {
			name string
			run  func(f *fixture, i int)
		}{
			{"get_context", calls("get_context", `{}`)},
			{"list_objects", calls("list_objects", `{}`)},
			{"list_objects_later_page", calls("list_objects", `{"cursor":"a"}`)},
			{"describe_type", calls("describe_type", `{"type":"object"}`)},
			{"verify_drafts", calls("verify_drafts", `{}`)},
			{"review", func(f *fixture, _ int) {
				_, err := f.Releases.ReviewPart(b.Context(), f.agent, everyDraft)
				f.check(err)
			}},
			{"delete_and_discard", calls("delete_metadata", ref("object", "object_1", ""), "discard_draft", ref("object", "object_1", ""))},
			{"propose_blueprint", func(f *fixture, i int) { propose(f, i) }},
			{"propose_approve_apply", func(f *fixture, i int) {
				id := propose(f, i)
				_, err := f.Blueprints.Approve(b.Context(), f.Admin, blueprint.Decision{BlueprintID: id})
				f.check(err)
				f.call("apply_blueprint", `{"blueprintId":"`+id+`"}`)
			}},
		} {
			b.Run(c.name, func(b *testing.B) {
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					c.run(f, i)
				}
			})
		}
	})
}
