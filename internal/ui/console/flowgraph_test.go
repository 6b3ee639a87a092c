package console

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestAPictureDrawsTheRegionsOfEachNodeType(t *testing.T) {
	const region = `{"nodes":[{"id":"inner","type":"end"}]}`
	const loop = `{"type":"loop","config":{"body":` + region + `}}`
	for name, c := range map[string]struct{ before, after, want string }{
		"a loop":           {"", loop, "for each item"},
		"a try_catch":      {"", `{"type":"try_catch","config":{"try":` + region + `,"catch":` + region + `}}`, "try, on failure"},
		"branches":         {"", `{"type":"parallel","config":{"branches":[{"name":"Desk"},` + region + `]}}`, "Desk, branch"},
		"a call's body":    {"", `{"type":"http","config":{"body":` + region + `}}`, ""},
		"a kept loop":      {loop, loop, "for each item"},
		"a removed loop":   {loop, "", "for each item"},
		"a change of type": {loop, `{"type":"end"}`, "for each item"},
	} {
		var titles []string
		for _, inner := range (flowPainter{}).node(pair{gjson.Parse(c.before), gjson.Parse(c.after)}).Inner {
			titles = append(titles, inner.Title)
		}
		if got := strings.Join(titles, ", "); got != c.want {
			t.Errorf("%s has the regions %q, want %q", name, got, c.want)
		}
	}
}
