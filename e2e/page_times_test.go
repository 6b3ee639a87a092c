package e2e

import (
	"net/http"
	"testing"

	"github.com/draftgate/draftgate/internal/testing/harness"
)

func TestWithoutAScriptPagesShowTheDeploymentsTime(t *testing.T) {
	t.Parallel()
	s := harness.StartWith(t, &harness.Server{Flags: []string{"--timezone", "Asia/Tokyo"}})
	s.Admin.Publish(harness.NewItem("object", "visit", `{"label":"Visit","fields":{"at":{"type":"datetime"}}}`))
	id := s.Admin.Must("POST", "/api/v1/data/visit", `{"at":"2027-03-01T16:28:00Z"}`).Get("id").Str
	hasStatus(t, s.Admin.Do("GET", "/console/app/objects/visit/"+id, nil), http.StatusOK, ">2 Mar 2027, 01:28 JST</time>")
}
