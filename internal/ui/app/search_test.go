package app

import (
	"strings"
	"testing"
)

func TestTheSearchBoxCoversEveryObject(t *testing.T) {
	admin := publish(t,
		"object/vendor", `{"label":"Vendor","fields":{"name":{"type":"text"}}}`,
		"object/note", `{"label":"Note","fields":{"title":{"type":"text"},"body":{"type":"textarea"}}}`)
	vendor := admin.addOne("vendor", map[string]any{"name": "Acme <b>Tools"})
	admin.addOne("note", map[string]any{"title": "Call", "body": "Ask Acme for a quote"})
	admin.addOne("note", map[string]any{"title": "Lunch"})

	page := admin.expect("GET", "/search?q=acm", "", 200, "Call", "Ask Acme for a quote").Body.String()
	if !strings.Contains(page, "/objects/vendor/"+vendor) || !strings.Contains(page, "Acme &lt;b&gt;Tools") || strings.Contains(page, "Lunch") {
		t.Error(page)
	}
	admin.get("/search?q=%3F%21", "Nothing found")
	admin.get("/search", "Search")
}
