package faults

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/data/records"
	"github.com/draftgate/draftgate/internal/platform/catalogs"
	"github.com/draftgate/draftgate/internal/server/storage"
	"github.com/draftgate/draftgate/internal/testing/harness"
	"github.com/draftgate/draftgate/store"
)

func count(c *harness.Client, object, where string) int {
	return int(c.MustTool("query_records", `{"objectName":"`+object+`","limit":1,"where":`+where+`}`).Get("total").Int())
}

// everyPage follows a list's pages, where next names the member that gives the value of parameter.
func everyPage(c *harness.Client, path, list, next, parameter string) (all []gjson.Result) {
	for position := ""; ; {
		page := c.Must("GET", path+position, nil)
		all = append(all, page.Get(list).Array()...)
		if !page.Get(next).Exists() {
			return all
		}
		position = "&" + parameter + "=" + page.Get(next).String()
	}
}

func awaitRuns(t *testing.T, c *harness.Client) {
	t.Helper()
	harness.Eventually(t, "no run waits", func() bool {
		return c.MustTool("list_flow_runs", `{"status":"waiting"}`).Get("runs.#").Int() == 0
	})
	if failed := c.MustTool("list_flow_runs", `{"status":"failed"}`); failed.Get("runs.#").Int() > 0 {
		t.Fatalf("runs failed: %.2000s", failed.Raw)
	}
}

// verifyIndexes opens the server's store, so on bbolt the server must be down.
func verifyIndexes(t *testing.T, s *harness.Server) {
	t.Helper()
	db, err := storage.Location{Data: s.Data, DatabaseURL: s.DatabaseURL}.OpenExisting(t.Context())
	must(t, err)
	defer func() { must(t, db.Close()) }()
	must(t, db.View(t.Context(), func(tx store.Reader) error {
		live, err := catalogs.New().Live(tx)
		if err != nil {
			return err
		}
		return records.VerifyIndexes(tx, live)
	}))
}
