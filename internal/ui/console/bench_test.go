package console

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/draftgate/draftgate/internal/authoring"
	"github.com/draftgate/draftgate/internal/model/metadata"
	"github.com/draftgate/draftgate/internal/testing/apptest"
)

// things returns items that refer to each other: objects, views and flows.
func things(count int) (items []authoring.Item) {
	for i := 0; len(items) < count; i++ {
		name := fmt.Sprint("thing_", i)
		items = append(items,
			apptest.Item(metadata.TypeObject, name, fmt.Sprintf(`{"label":"Thing","fields":{"name":{"type":"text","required":true},"amount":{"type":"number"},
				"due":{"type":"date"},"parent":{"type":"lookup","reference":"thing_%d"}}}`, i/2)),
			apptest.Item(metadata.TypeView, name, `{"list":{"columns":["name","amount","due"]}}`),
			apptest.Item(metadata.TypeFlow, name, `{"label":"Date it","type":"record_change","nodes":[
				{"id":"s","type":"start","label":"Start","config":{"objectName":"`+name+`","triggerType":"record-after-create"}},
				{"id":"u","type":"update_record","label":"Set","config":{"objectName":"`+name+`","filter":{"id":"{record.id}"},"fields":{"due":"{TODAY()}"}}}],
				"edges":[{"id":"e","source":"s","target":"u"}]}`))
	}
	return items[:count]
}

// repeat requests a page, which must hold a text, for as long as the benchmark runs.
func (v visitor) repeat(b *testing.B, path, text string) {
	b.SetBytes(int64(v.get(path).want(http.StatusOK, text).Body.Len()))
	b.ReportAllocs()
	for b.Loop() {
		if page := v.get(path); page.Code != http.StatusOK {
			b.Fatal(page.Code)
		}
	}
}

func BenchmarkReviewPage(b *testing.B) {
	for _, drafts := range []int{50, 500} {
		b.Run(fmt.Sprint(drafts), func(b *testing.B) {
			admin := newConsole(b)
			admin.app.Draft(things(drafts)...)
			admin.repeat(b, "/console/review", fmt.Sprintf("Publish %d drafts", drafts))
		})
	}
}

func BenchmarkMetadataPage(b *testing.B) {
	for _, items := range []int{100, 5000} {
		b.Run(fmt.Sprint(items), func(b *testing.B) {
			admin := newConsole(b)
			admin.app.Publish(things(items - 1)...)
			admin.repeat(b, "/console/metadata", fmt.Sprint(items, " items"))
		})
	}
}
