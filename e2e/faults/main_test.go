// Package faults tests the built binary under crashes, outages, floods and
// inputs at its limits, and as several nodes. docs/reliability.md gives the method.
package faults

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/draftgate/draftgate/internal/catalogstore"
	"github.com/draftgate/draftgate/internal/harness"
	"github.com/draftgate/draftgate/internal/records"
	"github.com/draftgate/draftgate/internal/storage"
	"github.com/draftgate/draftgate/store"
)

var rounds = flag.Int("rounds", 5, "how often a crash test kills a server")

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "draftgate-faults")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		err = harness.Build(dir)
	}
	if err == nil {
		// Many of these tests spend most of their time waiting for a lease or a time-out to end.
		err = flag.Set("test.parallel", "6")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// lineFlow is a flow whose nodes, given as their members other than id and label, follow a start node in a line.
func lineFlow(name, members, start string, nodes ...string) harness.Item {
	written, edges := []string{`{"id":"n0","label":"Start","type":"start","config":` + start + `}`}, []string{}
	for i, node := range nodes {
		written = append(written, fmt.Sprintf(`{"id":"n%d","label":"Step",%s}`, i+1, node))
		edges = append(edges, fmt.Sprintf(`{"id":"e%d","source":"n%[1]d","target":"n%d"}`, i, i+1))
	}
	return harness.NewItem("flow", name, fmt.Sprintf(`{"name":%q,"label":"Flow",%s,"nodes":[%s],"edges":[%s]}`,
		name, members, strings.Join(written, ","), strings.Join(edges, ",")))
}

func onCreate(name, object string, nodes ...string) harness.Item {
	return lineFlow(name, `"type":"record_change"`, `{"objectName":"`+object+`","triggerType":"record-after-create"}`, nodes...)
}

func createNode(object, fields string) string {
	return `"type":"create_record","config":{"objectName":"` + object + `","fields":` + fields + `}`
}

func waitNode(duration string) string {
	return `"type":"wait","waitEventConfig":{"eventType":"timer","timerDuration":"` + duration + `"}`
}

func textObject(name string) harness.Item {
	return harness.NewItem("object", name, `{"label":"Object","fields":{"text":{"type":"text"}}}`)
}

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
		live, err := catalogstore.New().Live(tx)
		if err != nil {
			return err
		}
		return records.VerifyIndexes(tx, live)
	}))
}
