package e2e

import (
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/draftgate/draftgate/internal/server"
	"github.com/draftgate/draftgate/internal/testing/apptest"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/oauth"
)

// The manual's table must name each route, and say truly who is turned away from it.
func TestRESTReferenceIsTrue(t *testing.T) {
	page, err := os.ReadFile("../docs/rest.md")
	if err != nil {
		t.Fatal(err)
	}
	s := harness.Start(t)
	documented := map[string]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([A-Z]+ /.*?)` \\| (.*?) \\|").FindAllStringSubmatch(string(page), -1) {
		who := strings.Trim(row[2], "`")
		forPerson := strings.HasPrefix(who, "Person")
		others := slices.DeleteFunc(slices.Clone(harness.AllScopes), func(scope string) bool {
			return scope == who || who == "data:draft" && scope == "data:write" // which includes it
		})
		turnedAway := s.Admin.NewKey(others...)
		for route := range strings.SplitSeq(row[1], "`<br>`") {
			documented[routeWildcard.ReplaceAllString(route, "*")] = true
			if !forPerson && !slices.Contains(harness.AllScopes, who) {
				continue
			}
			method, path, _ := strings.Cut(routeWildcard.ReplaceAllString(route, "1"), " ")
			got := turnedAway.Do(method, "/api/v1"+path, nil)
			// A route that needs a scope may fault its arguments first.
			if got.Status != http.StatusForbidden && (forPerson || got.Status != http.StatusUnprocessableEntity) {
				t.Errorf("%s, for %s alone: %v", route, who, got)
			}
		}
	}
	a := apptest.New(t).App
	for _, pattern := range server.Routes(a, oauth.New(a, oauth.Config{}), server.Config{}).Patterns {
		if method, path, ok := strings.Cut(pattern, " /api/v1"); ok && !documented[method+" "+routeWildcard.ReplaceAllString(path, "*")] {
			t.Errorf("docs/rest.md lacks %s", pattern)
		}
	}
}
