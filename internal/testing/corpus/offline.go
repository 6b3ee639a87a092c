package corpus

import (
	"regexp"
	"slices"
	"testing"
)

// Offline is Items less the flows that call a URL, for tests that run an app.
func Offline(t testing.TB, app string) []Item {
	t.Helper()
	calls := regexp.MustCompile(`"type":\s*"(http|http_request|http_call|webhook|connector_action)"`)
	return slices.DeleteFunc(Items(t, app), func(item Item) bool { return item.Type == "flow" && calls.Match(item.Definition) })
}
